//! Calls that are decided, and calls that wait.

use std::fs::File;
use std::io::Read;
use std::net::Shutdown;
use std::os::unix::fs::symlink;

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::eventually;

/// Whether a call holds the payload of the first question.
pub fn is_awaited(project: &Project) -> bool {
    let request = &project.events("approval.requested")[0];
    let path = format!(
        ".approval/payloads/{}.json",
        request["payload"]["payload_hash"].as_str().unwrap()
    );
    File::open(project.root.join(path))
        .unwrap()
        .try_lock()
        .is_err()
}

#[test]
fn a_hook_s_question_is_answered_at_the_server() {
    let ((project, token), agent) = (controller(), Project::new());
    let server = Server::start(&project, &[]);
    let hook = referred(agent.shell(PUBLISH), &server.url, &token);
    let waiting = hook.spawn();
    let id = project.question();
    assert!(project.ok(&["show", &id]).stdout.contains("build-1"));
    project.ok(&["grant", &id]);
    waiting.answer().allows();
    assert_eq!(
        project.events("execution.started")[0]["actor"],
        "agent:builder"
    );

    let waiting = hook.spawn();
    project.ok(&["reject", &project.question(), "--note", "not today"]);
    waiting
        .answer()
        .denies("permission-denied")
        .says("hook-rejected")
        .says("not today");
    assert!(
        agent.events("approval.granted").is_empty() && agent.events("approval.rejected").is_empty()
    );
}

#[test]
fn a_retry_adopts_the_question_after_a_timeout_or_a_crash() {
    let ((project, token), agent) = (controller(), Project::new());
    let server = Server::start(&project, &[]);
    let hook = referred(agent.shell(PUBLISH), &server.url, &token);
    let waiting = hook.spawn();
    let id = project.question();
    drop(server);
    waiting.answer().denies(OUTAGE).says("broke off");
    hook.now().denies(OUTAGE).says("cannot be reached");

    let _server = Server::start(&project, &[]);
    hook.clone()
        .with(&["--timeout", "3s"])
        .now()
        .denies(OUTAGE)
        .says("Retry exactly the same call");
    let waiting = hook.spawn();
    project.ok(&["grant", &id]);
    waiting.answer().allows();
    assert_eq!(project.events("approval.requested").len(), 1);
}

#[test]
fn a_client_that_leaves_neither_withdraws_nor_spends() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    let mut stream = server.send("POST /decision", &bearer(&token), shell(PUBLISH));
    let id = project.question();
    stream.shutdown(Shutdown::Write).unwrap();
    stream.read_to_end(&mut Vec::new()).unwrap();
    eventually("the call to end", || (!is_awaited(&project)).then_some(()));
    project.ok(&["grant", &id]);
    assert!(project.events("execution.started").is_empty());

    let other = issue(&project, &["other", "--root", ROOT]);
    server
        .call("POST /decision", &other, shell(PUBLISH))
        .refuses(504, "hook-timeout");
    assert_eq!(
        server.call("POST /decision", &token, shell(PUBLISH)).body,
        json!({ "behavior": "allow" })
    );
    server
        .call("POST /decision", &token, shell(PUBLISH))
        .refuses(504, "hook-timeout");
}

#[test]
fn revoking_a_token_ends_its_waiting_call_and_no_other() {
    let (project, token) = controller();
    let other = issue(&project, &["other"]);
    let server = Server::start(&project, &[]);
    let kept = server.send("POST /decision", &bearer(&other), shell(PUBLISH));
    let id = project.question();
    let ended = server.send("POST /decision", &bearer(&token), shell(PUBLISH));
    eventually("two questions", || project.pending().get(1).cloned());
    project.ok(&["serve", "token", "revoke", "builder"]);
    Response::read(ended).refuses(401, "serve-unauthorized");
    assert_eq!(project.question(), id);
    project.ok(&["grant", &id]);
    assert_eq!(Response::read(kept).body["behavior"], "allow");
}

#[test]
fn a_grant_that_follows_a_revocation_is_not_spent() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    let stream = server.send("POST /decision", &bearer(&token), shell(PUBLISH));
    let id = project.question();
    project.ok(&["serve", "token", "revoke", "builder"]);
    project.run(&["grant", &id]);
    Response::read(stream).refuses(401, "serve-unauthorized");
    assert!(project.events("execution.started").is_empty());
}

#[test]
fn an_outcome_that_cannot_be_read_blocks_nothing() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    let cut = r#"{"hook_event_name":"PostToolUse","tool_response":"\ud83d"}"#;
    let response = server.call("POST /http-hook/claude-code", &token, cut);
    assert_eq!(response.body, json!({}));
}

#[test]
fn a_server_that_stops_denies_in_the_harness_s_dialect() {
    let (project, token) = controller();
    let mut server = Server::start(&project, &[]);
    let stream = server.send(
        "POST /http-hook/claude-code",
        &bearer(&token),
        project.shell(PUBLISH).event,
    );
    let id = project.question();
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert!(
        Response::read(stream)
            .native_denial()
            .starts_with("hook-interrupted")
    );
    assert!(server.child.wait().unwrap().success());
    assert_eq!(project.pending(), [id]);
}

#[test]
fn scopes_come_from_the_token_and_paths_are_read_as_text() {
    let (project, token) = controller();
    let server = Server::start(&project, &["--remote-root", "/srv/all"]);
    let general = issue(&project, &["general"]);
    let write = |path: &str| decision("Write", json!({ "file_path": path, "content": "x" }));
    let mut elsewhere = write("notes.txt");
    elsewhere["cwd"] = json!("/srv/other");
    let ours = project.root.join("notes.txt");
    for (token, request, expected) in [
        (&token, write("/home/ci/app/src/main.rs"), "allow"),
        (
            &token,
            decision("Read", json!({ "file_path": "README.md" })),
            "allow",
        ),
        (&token, shell("git status && cargo test"), "allow"),
        (&token, shell("cat ~/app/README.md"), "allow"),
        (&token, decision("TodoWrite", json!({})), "allow"),
        (&general, write("/srv/all/a.txt"), "allow"),
        (&general, write("/home/ci/app/src/main.rs"), "ask"),
        (&token, write("/srv/all/a.txt"), "ask"),
        (&token, elsewhere, "ask"),
        (&token, write("/home/ci/app/APPROVAL.md"), "ask"),
        (&token, shell("cat ~/.ssh/id_ed25519"), "ask"),
        (&token, shell("git push"), "ask"),
        (&token, shell("rm .approval/log/events.jsonl"), "deny"),
        (
            &token,
            write(
                ours.with_file_name(".approval/log/events.jsonl")
                    .to_str()
                    .unwrap(),
            ),
            "deny",
        ),
        (&token, shell("approval grant 7f3a9c21"), "deny"),
    ] {
        let response = server.call("POST /decision", token, &request);
        let outcome = if response.status == 504 {
            Some("ask")
        } else {
            response.body["behavior"].as_str()
        };
        assert_eq!(outcome, Some(expected), "{request}: {response:?}");
    }
}

#[test]
fn what_only_the_host_can_see_still_asks() {
    let (project, agent) = (Project::new(), Project::new());
    let token = issue(
        &project,
        &["builder", "--root", agent.root.to_str().unwrap()],
    );
    let server = Server::start(&project, &[]);
    symlink(&agent.home, agent.root.join("link")).unwrap();
    let hook = agent.tool(
        "Write",
        json!({ "file_path": agent.root.join("link/notes.txt"), "content": "x" }),
    );
    let _waiting = referred(hook, &server.url, &token).spawn();
    project.question();
    assert_eq!(
        project.events("approval.requested")[0]["payload"]["class"],
        "files.write.out_of_scope"
    );
}

#[test]
fn a_gate_that_cannot_decide_is_an_outage() {
    let ((project, token), agent) = (controller(), Project::new());
    let server = Server::start(&project, &[]);
    project.write_policy("defaults: { autonomy: autonomous }");
    referred(agent.shell(PUBLISH), &server.url, &token)
        .now()
        .denies(OUTAGE)
        .says("policy-not-attested");
}

#[test]
fn a_hook_route_takes_events_and_their_outcomes() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    let hook = project.shell("cargo test").set("cwd", ROOT);
    let relayed = server
        .call("POST /hook/claude-code", &token, &hook.event)
        .body;
    let native = server
        .call("POST /http-hook/claude-code", &token, &hook.event)
        .body;
    assert_eq!(native["hookSpecificOutput"]["permissionDecision"], "allow");
    assert_eq!(
        relayed,
        json!({ "exit_code": 0, "stdout": format!("{native}\n"), "stderr": "", "stdout_truncated": false, "stderr_truncated": false })
    );
    let post = hook
        .set("hook_event_name", "PostToolUse")
        .set("tool_response", json!({ "interrupted": false }));
    assert_eq!(
        server
            .call("POST /http-hook/claude-code", &token, post.event)
            .body,
        json!({})
    );
    assert_eq!(project.events("execution.completed").len(), 1);

    let asks = project.shell(PUBLISH).event;
    let response = server.call(
        "POST /http-hook/claude-code?timeout=0&harness-cap=10m",
        &token,
        &asks,
    );
    assert!(response.native_denial().starts_with("hook-timeout"));
    let cap = project.events("approval.requested")[0]["payload"]["harness_cap_ms"]
        .as_u64()
        .unwrap();
    assert!((60_001..=600_000).contains(&cap));
}

#[test]
fn a_full_waiting_room_stops_no_autonomous_call() {
    let (project, token) = controller();
    let server = Server::start(&project, &["--max-waiting", "1"]);
    let _seated = server.send("POST /decision", &bearer(&token), shell(PUBLISH));
    project.question();
    let refused = eventually("the seat to be taken", || {
        Some(server.call("POST /decision", &token, shell(PUBLISH)))
            .filter(|response| response.status != 504)
    });
    refused.refuses(503, "serve-hook-saturated");
    assert_eq!(
        server.call("POST /decision", &token, shell("ls")).body["behavior"],
        "allow"
    );
}

#[test]
fn a_call_with_side_effects_is_on_disk_before_it_is_allowed() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    let send = |_| server.send("POST /decision", &bearer(&token), shell("cargo test"));
    for stream in (0..20).map(send).collect::<Vec<_>>() {
        assert_eq!(Response::read(stream).body["behavior"], "allow");
    }
    let anchor: Value =
        serde_json::from_slice(&std::fs::read(project.kept().join("anchor")).unwrap()).unwrap();
    assert_eq!(anchor["synced"]["seq"], project.records().len());
    assert_eq!(project.events("execution.started").len(), 20);
}

#[test]
fn a_run_of_failures_on_the_host_reaches_a_person() {
    let (project, agent) = (Project::new(), Project::new());
    let token = issue(
        &project,
        &["laptop", "--root", agent.root.to_str().unwrap()],
    );
    let server = Server::start(&project, &[]);
    for _ in 0..3 {
        let call = agent.shell("touch a");
        call.now().allows();
        call.finish(true);
    }
    let waiting = referred(agent.shell("touch a"), &server.url, &token).spawn();
    let id = project.question();
    let request = &project.events("approval.requested")[0]["payload"];
    assert_eq!(request["class"], "files.write.workspace");
    assert!(
        request["call"]["floor"]
            .as_str()
            .unwrap()
            .contains("failed in a row")
    );
    project.ok(&["grant", &id]);
    waiting.answer().allows();
}

#[test]
fn the_server_s_temporary_folder_is_not_the_host_s() {
    let (project, token) = controller();
    let mut command = project.command(&["serve", "--listen", "unix:../gate.sock"]);
    let server = Server::run(command.env("TMPDIR", "/data"));
    let response = server.call("POST /decision", &token, shell("rm -rf /data/orders"));
    response.refuses(504, "hook-timeout");
}

#[test]
fn an_http_hook_on_the_relayed_route_is_still_denied() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    let event = project.shell("approval grant 7f3a9c21").event;
    let response = server.call("POST /hook/claude-code", &token, event);
    assert!(
        response
            .native_denial()
            .starts_with("hook-class-human-only")
    );
}

#[test]
fn a_token_cannot_share_the_actor_of_a_local_hook() {
    let ran = Project::new().run(&["serve", "token", "add", "agent:claude-code"]);
    assert!(ran.exits(2).stderr.contains("this machine's own hook"));
}

#[test]
fn a_call_is_in_the_project_only_if_it_says_so() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    let status = |request: &Value| server.call("POST /decision", &token, request).status;
    let write = |path: &str| decision("Write", json!({ "file_path": path, "content": "x" }));
    for cwd in [json!(""), json!(null), json!("app"), json!(r"C:\app")] {
        for (mut request, expected) in [
            (shell("rm notes.txt"), 504),
            (shell("cat credentials"), 504),
            (write("notes.txt"), 504),
            (write("/home/ci/app/notes.txt"), 200),
            (shell("echo hello"), 200),
            (shell("cd /home/ci/app && cargo test"), 200),
        ] {
            request["cwd"] = cwd.clone();
            assert_eq!(status(&request), expected, "{request}");
        }
    }
    let mut moved = decision(
        "run_shell_command",
        json!({ "command": "rm notes.txt", "dir_path": "/opt/shop" }),
    );
    moved["runtime"] = json!("gemini");
    assert_eq!(status(&moved), 504);
    // Our own hook has put the folder in `cwd` already, and other hosts have not.
    for (cwd, folder, expected) in [
        (ROOT, "../shop", 504),
        ("/home/ci/app/../shop", "../shop", 504),
        ("/home/ci/app/src/..", "src/..", 200),
        (ROOT, "src", 200),
    ] {
        moved["cwd"] = json!(cwd);
        moved["toolInput"] = json!({ "command": "touch notes.txt", "dir_path": folder });
        assert_eq!(status(&moved), expected, "{moved}");
    }
}
