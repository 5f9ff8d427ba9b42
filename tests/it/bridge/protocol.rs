use std::collections::VecDeque;

use approval_gate::engine::call::{Action, FileChange, Outcome, ToolCall};
use approval_gate::engine::harness::bridge::{Answer, Host, Server, Session, Stop};
use approval_gate::engine::verdict::{Code, Denial};
use serde_json::{Value, json};

/// A server that says its lines, and then exits.
struct Script {
    lines: VecDeque<Value>,
    heard: Vec<Value>,
}

impl Server for Script {
    fn send(&mut self, message: &Value) -> Result<(), Stop> {
        self.heard.push(message.clone());
        Ok(())
    }

    fn receive(&mut self, is_busy: bool) -> Result<Value, Stop> {
        let end = if is_busy {
            Stop::Exited("busy".into())
        } else {
            Stop::Silent
        };
        self.lines.pop_front().ok_or(end)
    }
}

/// A gate that denies any call with `secret` in it.
#[derive(Default)]
struct Gate {
    asked: Vec<ToolCall>,
    codes: Vec<&'static str>,
    outcomes: Vec<Outcome>,
}

impl Host for Gate {
    fn decide(&mut self, call: &ToolCall) -> Result<(), Denial> {
        self.asked.push(call.clone());
        let is_secret = call.input.to_string().contains("secret");
        if is_secret {
            Err(Denial::new(Code::Rejected, "not that"))
        } else {
            Ok(())
        }
    }

    fn answered(&mut self, answer: Answer) {
        self.codes
            .push(answer.decline.map_or("yes", |decline| decline.code()));
    }

    fn ended(&mut self, _: &ToolCall, outcome: Outcome) {
        self.outcomes.push(outcome);
    }

    fn said(&mut self, _: &str) {}
}

fn request(method: &str, item: &str, more: Value) -> Value {
    let mut params = json!({ "threadId": "t", "turnId": "work", "itemId": item });
    params
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    json!({ "id": item, "method": method, "params": params })
}

pub fn command(item: &str, more: Value) -> Value {
    let mut request = request("item/commandExecution/requestApproval", item, more);
    let params = request["params"].as_object_mut().unwrap();
    params.entry("cwd").or_insert("/project/sub".into());
    params.entry("command").or_insert("/bin/bash -lc ls".into());
    request
}

fn change(item: &str, more: Value) -> Value {
    request("item/fileChange/requestApproval", item, more)
}

pub fn item(event: &str, item: Value) -> Value {
    json!({ "method": format!("item/{event}"), "params": { "threadId": "t", "item": item } })
}

fn changing(id: &str, changes: Value) -> Value {
    json!({ "type": "fileChange", "id": id, "changes": changes })
}

pub fn turn(id: &str, status: &str) -> Value {
    let method = if status == "inProgress" {
        "turn/started"
    } else {
        "turn/completed"
    };
    json!({ "method": method, "params": { "threadId": "t", "turn": { "id": id, "status": status } } })
}

fn handshake(thread: Value) -> Vec<Value> {
    vec![
        json!({ "id": 1, "result": {} }),
        json!({ "id": 2, "result": thread }),
        turn("probe", "inProgress"),
    ]
}

/// A good start, and then a turn of `lines` that has not ended.
pub fn working(lines: Vec<Value>) -> Vec<Value> {
    let probe = vec![
        command("probe", json!({ "turnId": "probe" })),
        turn("probe", "interrupted"),
        turn("work", "inProgress"),
    ];
    [
        handshake(json!({ "thread": { "id": "t" }, "approvalPolicy": "untrusted" })),
        probe,
        lines,
    ]
    .concat()
}

fn run(lines: Vec<Value>) -> (Result<(), Stop>, Gate, Vec<Value>) {
    let (mut server, mut gate) = (
        Script {
            lines: lines.into(),
            heard: Vec::new(),
        },
        Gate::default(),
    );
    let end = Session::start(&mut server, "/project")
        .and_then(|mut session| session.turn("Go", &mut gate));
    (end, gate, server.heard)
}

/// The gate after a turn of `lines`, and the decisions that were sent after the probe's.
fn answers(lines: Vec<Value>) -> (Gate, Vec<String>) {
    let (end, gate, heard) = run(working([lines, vec![turn("work", "completed")]].concat()));
    assert_eq!(end, Ok(()));
    let mut words = heard
        .iter()
        .filter_map(|reply| reply["result"]["decision"].as_str().map(String::from));
    assert_eq!(words.next().as_deref(), Some("decline"));
    (gate, words.collect())
}

#[test]
fn the_gate_judges_the_script_inside_a_system_shell_only() {
    let lines = [
        json!(r#"/bin/zsh -lc "echo 'a b'""#),
        json!("/tmp/bash -c ls"),
        json!("bash -c ls; rm x"),
        json!(["rm", "a b"]),
    ];
    let requests = lines
        .iter()
        .map(|line| command(&line.to_string(), json!({ "command": line })));
    let (gate, _) = answers(requests.collect());
    let commands: Vec<_> = gate
        .asked
        .iter()
        .map(|call| call.input["command"].as_str().unwrap())
        .collect();
    assert_eq!(
        commands,
        [
            "echo 'a b'",
            "/tmp/bash -c ls",
            "bash -c ls; rm x",
            "rm 'a b'"
        ]
    );
    assert!(gate.asked.iter().all(|call| call.cwd == "/project/sub"));
}

#[test]
fn no_answer_covers_more_than_the_call() {
    let wide =
        json!(["acceptForSession", { "acceptWithExecpolicyAmendment": {} }, "cancel", "abort"]);
    let legacy = |id: &str, word: &str| {
        let params = json!({ "conversationId": "t", "callId": id, "cwd": "/project", "command": ["cat", word] });
        json!({ "id": id, "method": "execCommandApproval", "params": params })
    };
    let (_, words) = answers(vec![
        command("a", json!({ "availableDecisions": wide })),
        command(
            "b",
            json!({ "availableDecisions": wide, "command": "cat secret" }),
        ),
        command(
            "c",
            json!({ "availableDecisions": ["approved_for_session", "Approve"] }),
        ),
        legacy("d", "notes"),
        legacy("e", "secret"),
    ]);
    assert_eq!(
        words,
        ["accept", "decline", "Approve", "approved", "denied"]
    );
}

#[test]
fn a_file_change_is_judged_by_the_item_that_announced_it() {
    let changes = json!([
        { "path": "/project/new", "kind": { "type": "add" }, "diff": "*** Delete File: not\n" },
        { "path": "old", "kind": { "type": "update", "move_path": "/etc/moved" }, "diff": "@@\n-a\n+b\n" },
    ]);
    let (gate, words) = answers(vec![
        item("started", changing("a", changes)),
        change("a", json!({})),
    ]);
    let text = "*** Begin Patch\n*** Add File: /project/new\n+*** Delete File: not\n*** Update File: /project/old\n*** Move to: /etc/moved\n@@\n-a\n+b\n*** End Patch\n";
    let changes = vec![
        FileChange::Write("/project/new".into()),
        FileChange::Delete("/project/old".into()),
        FileChange::Write("/etc/moved".into()),
    ];
    assert_eq!(
        gate.asked[0].action,
        Action::Patch {
            text: text.into(),
            changes
        }
    );
    assert_eq!(words, ["accept"]);
}

#[test]
fn a_request_that_is_not_one_plain_call_never_reaches_the_gate() {
    let deletes =
        |path: &str, kind: &str| changing("a", json!([{ "path": path, "kind": { "type": kind } }]));
    let (asks, none) = (change("a", json!({})), json!({}));
    for (lines, code) in [
        (
            vec![command("a", json!({ "cwd": null }))],
            "bridge-request-unbound",
        ),
        (
            vec![command("a", json!({ "cwd": "sub" }))],
            "bridge-request-unbound",
        ),
        (
            vec![command("a", json!({ "command": null }))],
            "bridge-request-unbound",
        ),
        (
            vec![command("a", json!({ "environmentId": "cloud" }))],
            "bridge-request-unbound",
        ),
        (
            vec![command("a", json!({ "command": "echo 'a" }))],
            "bridge-command-unbound",
        ),
        (vec![asks.clone()], "bridge-file-change-unbound"),
        (
            vec![item("started", changing("a", json!([]))), asks.clone()],
            "bridge-file-change-unbound",
        ),
        (
            vec![item("started", deletes("x", "link")), asks.clone()],
            "bridge-file-change-unbound",
        ),
        (
            vec![item("started", deletes("x\ny", "delete")), asks.clone()],
            "bridge-file-change-unbound",
        ),
        (
            vec![item("completed", deletes("x", "delete")), asks],
            "bridge-file-change-already-completed",
        ),
        (
            vec![command("a", json!({ "threadId": "other" }))],
            "bridge-request-mismatch",
        ),
        (
            vec![command("a", json!({ "turnId": "probe" }))],
            "bridge-request-mismatch",
        ),
        (
            vec![
                item("started", deletes("x", "delete")),
                change("a", json!({ "grantRoot": "/" })),
            ],
            "bridge-unknown-request",
        ),
        (
            vec![command("a", json!({ "kind": "writeStdin" }))],
            "bridge-unknown-request",
        ),
        (
            vec![request("item/permissions/requestApproval", "a", none)],
            "bridge-unknown-request",
        ),
    ] {
        let (gate, words) = answers(lines.clone());
        assert_eq!(
            (gate.codes, words, gate.asked),
            (vec![code], vec!["decline".into()], vec![]),
            "{lines:?}"
        );
    }
}

#[test]
fn a_call_is_allowed_once_and_its_outcome_reported() {
    let ended = json!({ "type": "commandExecution", "id": "a", "status": "failed", "exitCode": 3 });
    let (gate, _) = answers(vec![
        command("a", json!({})),
        command("a", json!({})),
        item("completed", ended),
    ]);
    assert_eq!(gate.codes, ["yes", "bridge-request-mismatch"]);
    assert_eq!(
        gate.outcomes,
        [Outcome {
            failed: true,
            exit_code: Some(3)
        }]
    );
}

#[test]
fn the_session_stops_unless_codex_is_seen_to_ask() {
    let probing = |lines| [handshake(json!({ "threadId": "t" })), lines].concat();
    let ran = item(
        "completed",
        json!({ "type": "commandExecution", "id": "p", "status": "completed" }),
    );
    let loosened = json!({ "method": "thread/settings/updated", "params": { "threadSettings": { "approvalPolicy": "never" } } });
    let thinking = item("started", json!({ "type": "reasoning", "id": "r" }));
    for (lines, code) in [
        (
            vec![
                json!({ "id": 1, "result": {} }),
                json!({ "id": 2, "error": { "message": "no" } }),
            ],
            "bridge-thread-start-refused",
        ),
        (
            handshake(json!({ "threadId": "t", "approvalPolicy": "on-request" })),
            "bridge-approval-policy-mismatch",
        ),
        (
            handshake(json!({ "threadId": "t", "approvalsReviewer": "auto_review" })),
            "bridge-auto-reviewer-active",
        ),
        (
            probing(vec![ran.clone()]),
            "bridge-approval-policy-mismatch",
        ),
        (
            probing(vec![command("p", json!({ "turnId": "probe" })), ran]),
            "bridge-approval-policy-mismatch",
        ),
        (
            probing(vec![turn("probe", "completed")]),
            "bridge-preflight-void",
        ),
        (probing(vec![turn("probe", "failed")]), "bridge-turn-failed"),
        (working(vec![loosened]), "bridge-approval-policy-mismatch"),
        (
            working(vec![json!({ "method": "item/autoApprovalReview/started" })]),
            "bridge-auto-reviewer-active",
        ),
        (working(vec![turn("work", "failed")]), "bridge-turn-failed"),
        (
            working(vec![turn("other", "completed")]),
            "bridge-server-silent",
        ),
        (working(vec![thinking]), "bridge-server-exited"),
    ] {
        assert_eq!(
            run(lines.clone()).0.map_err(|stop| stop.code()),
            Err(code),
            "{lines:?}"
        );
    }
}
