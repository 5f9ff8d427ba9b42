use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::protocol::{command, item, turn, working};
use crate::support::{Project, Waiting};

const PUSH: &str = "/bin/bash -lc 'git push origin main'";
/// Keeps what the bridge sends, until the bridge leaves.
const LISTEN: &str = "cat script; cat > heard";

/// Starts the bridge on a server that has a turn of `lines`.
fn bridge(project: &Project, lines: Vec<Value>, server: &str) -> Waiting {
    project.write(
        "script",
        working(lines)
            .iter()
            .map(|line| format!("{line}\n"))
            .collect::<String>(),
    );
    let arguments = [
        "codex",
        "bridge",
        "--json",
        "--prompt",
        "Go",
        "--interval",
        "20ms",
        "--",
        "sh",
        "-c",
        server,
    ];
    Waiting::start(project.command(&arguments), b"")
}

fn running(project: &Project, id: &str, line: &str) -> Value {
    command(id, json!({ "cwd": project.root, "command": line }))
}

/// The decisions after the probe's.
fn decisions(project: &Project) -> Vec<Value> {
    let heard = fs::read_to_string(project.root.join("heard")).unwrap();
    let messages = heard
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages
        .filter_map(|message| message.pointer("/result/decision").cloned())
        .skip(1)
        .collect()
}

#[test]
fn requests_go_through_the_gate() {
    let project = Project::new();
    let done = item(
        "completed",
        json!({ "type": "commandExecution", "id": "a", "status": "completed", "exitCode": 0 }),
    );
    let lines = vec![
        running(&project, "a", "ls"),
        done,
        running(&project, "b", PUSH),
        running(&project, "c", PUSH),
        turn("work", "completed"),
    ];
    let mut bridge = bridge(&project, lines, LISTEN);
    project.ok(&["grant", &bridge.next_question()]);
    project.ok(&["deny", &bridge.next_question(), "--note", "once is enough"]);
    assert_eq!(
        bridge.output().exits(0).json()["answers"][2]["code"],
        "hook-rejected"
    );
    assert_eq!(decisions(&project), ["accept", "accept", "decline"]);
    assert!(
        fs::read_to_string(project.root.join("heard"))
            .unwrap()
            .contains("once is enough")
    );
    assert_eq!(project.events("execution.completed").len(), 1);
}

#[test]
fn what_the_hook_allowed_is_not_asked_again_unless_it_differs() {
    let project = Project::new();
    for (id, line) in [("a", "git push origin main"), ("b", "ls")] {
        let hook = project
            .shell(line)
            .set("session_id", "t")
            .set("tool_use_id", id)
            .with(&["--as", "agent:codex"]);
        let waiting = hook.spawn();
        if id == "a" {
            project.ok(&["grant", &project.question()]);
        }
        waiting.answer().allows();
    }
    let lines = vec![
        running(&project, "a", PUSH),
        running(&project, "b", "approval grant 1"),
        turn("work", "completed"),
    ];
    bridge(&project, lines, LISTEN).output().exits(0);
    assert_eq!(decisions(&project), ["accept", "decline"]);
    assert_eq!(project.events("approval.requested").len(), 1);
}

#[test]
fn a_signal_or_the_servers_end_withdraws_the_question() {
    for code in ["bridge-interrupted", "bridge-server-exited"] {
        let project = Project::new();
        let server = "cat script; until [ -e end ]; do sleep 0.05; done";
        let mut bridge = bridge(&project, vec![running(&project, "a", PUSH)], server);
        bridge.next_question();
        match code {
            "bridge-interrupted" => bridge.signal(Signal::TERM),
            _ => project.write("end", ""),
        }
        assert_eq!(bridge.output().exits(1).json()["error"]["code"], code);
        assert_eq!(project.events("approval.withdrawn").len(), 1);
    }
}

#[test]
fn a_server_that_does_not_answer_is_reported() {
    let project = Project::new();
    let refusal = |server: &[&str]| {
        project.refusal(
            &[
                &[
                    "codex",
                    "bridge",
                    "--prompt",
                    "Go",
                    "--lifecycle-timeout",
                    "100ms",
                    "--",
                ],
                server,
            ]
            .concat(),
        )
    };
    assert_eq!(refusal(&["/gone/codex"]), "bridge-server-exited");
    assert_eq!(
        refusal(&["sh", "-c", "cat > heard"]),
        "bridge-server-silent"
    );
}

#[test]
fn code_that_needs_the_sandbox_is_declined_with_the_command_to_use() {
    let project = Project::new();
    project.amend_policy("# sandbox: auto", "sandbox: auto");
    let lines = vec![
        running(&project, "a", "cargo test"),
        turn("work", "completed"),
    ];
    let report = bridge(&project, lines, LISTEN).output().exits(0).json();
    assert_eq!(report["answers"][0]["code"], "hook-sandbox-required");
    assert_eq!(project.events("execution.started").len(), 0);
}
