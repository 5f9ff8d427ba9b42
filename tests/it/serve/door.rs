//! Tokens, limits, and what the server refuses by itself.

use std::fs;

use super::*;

#[test]
fn a_token_is_checked_before_the_route_and_has_one_role() {
    let (project, agent) = controller();
    let auditor = issue(&project, &["compliance", "--auditor"]);
    let server = Server::start(&project, &[]);
    let event = project.shell("ls").event;
    for (request, token, status, code) in [
        ("POST /decision", "wrong", 401, "serve-unauthorized"),
        ("GET /nothing", "", 401, "serve-unauthorized"),
        (
            "GET /decision",
            agent.get(..40).unwrap(),
            401,
            "serve-unauthorized",
        ),
        ("POST /decision", &auditor, 403, "serve-tenant-forbidden"),
        (
            "POST /hook/claude-code",
            &auditor,
            403,
            "serve-tenant-forbidden",
        ),
        ("GET /status", &agent, 403, "serve-agent-forbidden"),
        ("GET /log/follow", &agent, 403, "serve-agent-forbidden"),
        ("POST /verb/grant", &agent, 404, "serve-unknown-path"),
        ("POST /verb/grant", &auditor, 404, "serve-unknown-path"),
        ("POST /hook/nobody", &agent, 404, "serve-unknown-harness"),
        ("GET /decision", &agent, 405, "serve-method-not-allowed"),
        ("POST /decision", &agent, 400, "serve-body-unreadable"),
        (
            "POST /hook/claude-code?timeout=soon",
            &agent,
            400,
            "serve-malformed-url",
        ),
    ] {
        server.call(request, token, &event).refuses(status, code);
    }
    let twice = server.send("POST /decision", &bearer(&agent).repeat(2), shell("ls"));
    Response::read(twice).refuses(401, "serve-unauthorized");
    assert!(project.events("execution.started").is_empty());
}

#[test]
fn a_refusal_is_spoken_in_the_harness_s_dialect() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    let (large, twice) = (
        "x".repeat(17 << 20),
        r#"{"tool_name":"Read","tool_name":"Bash"}"#,
    );
    for (method, token, body, status, code) in [
        ("POST", "wrong", &*large, 401, "serve-unauthorized"),
        ("POST", &token, &large, 413, "serve-body-too-large"),
        ("POST", &token, twice, 400, "serve-body-unreadable"),
        ("PUT", &token, "{}", 405, "serve-method-not-allowed"),
    ] {
        let native = server.call(&format!("{method} /http-hook/claude-code"), token, body);
        assert!(
            native
                .native_denial()
                .starts_with(&format!("{OUTAGE}: {code}: "))
        );
        let relayed = server
            .call(&format!("{method} /hook/gemini"), token, body)
            .refuses(status, code)
            .body;
        let stdout: Value = serde_json::from_str(relayed["stdout"].as_str().unwrap()).unwrap();
        assert_eq!(
            (&stdout["decision"], &relayed["exit_code"]),
            (&json!("deny"), &json!(2))
        );
    }
    for mistyped in ["POST /http-hook/claude", "POST /http-hook/claude-code/"] {
        assert!(
            server
                .call(mistyped, &token, "{}")
                .native_denial()
                .contains("serve-unknown-")
        );
    }
}

#[test]
fn a_token_is_kept_as_a_hash_and_revoked_at_once() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    assert!(
        !fs::read_to_string(project.kept().join("tokens.json"))
            .unwrap()
            .contains(&token)
    );
    assert!(
        project
            .ok(&["serve", "token", "list"])
            .stdout
            .contains(ROOT)
    );
    assert_eq!(
        project.refusal(&["serve", "token", "add", "builder"]),
        "serve-token-exists"
    );
    assert_eq!(
        server.call("POST /decision", &token, shell("ls")).status,
        200
    );
    project.ok(&["serve", "token", "revoke", "builder"]);
    server
        .call("POST /decision", &token, shell("ls"))
        .refuses(401, "serve-unauthorized");
    assert_eq!(
        project.refusal(&["serve", "token", "revoke", "builder"]),
        "serve-token-unknown"
    );
}

#[test]
fn tokens_from_the_environment_must_be_long_and_differ() {
    let (project, long) = (Project::new(), "a".repeat(24));
    let serve = |agent: &str, auditor: &str| {
        let mut command = project.command(&[
            "serve",
            "--listen",
            "unix:../gate.sock",
            "--as",
            "agent:box",
        ]);
        command
            .env("APPROVAL_SERVE_AGENT_TOKEN", agent)
            .env("APPROVAL_SERVE_TENANT_TOKEN", auditor);
        command
    };
    for (agent, auditor, words) in [
        ("", "", "serve-no-token"),
        ("short", "", "at least 24"),
        (&long, &long, "must differ"),
    ] {
        let ran = crate::support::Ran::from(serve(agent, auditor).output().unwrap()).exits(2);
        assert!(ran.stderr.contains(words), "{ran:?}");
    }
    let server = Server::run(&mut serve(&long, ""));
    server.call("POST /decision", &long, shell("echo hello"));
    assert_eq!(project.events("execution.started")[0]["actor"], "agent:box");
}

#[test]
fn an_agent_can_neither_serve_nor_issue_a_token() {
    let (project, _) = controller();
    for verb in [
        ["serve", "--listen", "unix:../gate.sock", "--json"],
        ["serve", "token", "add", "x"],
    ] {
        let output = project
            .command(&verb)
            .env("CLAUDECODE", "1")
            .output()
            .unwrap();
        assert!(format!("{output:?}").contains("actor-not-human"));
    }
}

#[test]
fn only_a_dead_server_s_socket_is_replaced() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    for taken in ["unix:../gate.sock", "unix:APPROVAL.md"] {
        assert!(
            project
                .run(&["serve", "--listen", taken])
                .exits(4)
                .stderr
                .contains("cannot listen")
        );
    }
    assert_eq!(
        server.call("POST /decision", &token, shell("ls")).status,
        200
    );
}

#[test]
fn slow_clients_are_dropped() {
    let (project, token) = controller();
    let server = Server::start(&project, &[]);
    let (mut slow_head, mut slow_body) = (server.connect(), server.connect());
    write!(slow_head, "POST /decision HTTP/1.1\r\n").unwrap();
    write!(
        slow_body,
        "POST /decision HTTP/1.1\r\ncontent-length: 9\r\n{}\r\n{{",
        bearer(&token)
    )
    .unwrap();
    assert_eq!(
        server.call("POST /decision", &token, shell("ls")).status,
        200
    );
    assert_eq!(slow_head.read(&mut [0]).unwrap(), 0);
    Response::read(slow_body).refuses(408, "serve-body-unreadable");
}
