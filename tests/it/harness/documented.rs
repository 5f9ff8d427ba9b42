use approval_gate::engine::harness::Harness::{ClaudeCode, Copilot, Cursor, Grok, Muse};
use serde_json::json;

use super::*;

pub fn cursor() -> Value {
    json!({
        "hook_event_name": "preToolUse", "conversation_id": "c1", "cursor_version": "3.11.0",
        "workspace_roots": ["/srv/app"], "cwd": "", "tool_use_id": "t1", "tool_name": "Shell",
        "tool_input": { "command": "make", "working_directory": "lib" },
    })
}

pub fn grok() -> Value {
    json!({
        "hookEventName": "pre_tool_use", "sessionId": "s1", "cwd": "/srv/app", "workspaceRoot": "/srv/app",
        "toolUseId": "t1", "toolName": "run_terminal_command", "toolInput": { "command": "make" },
        "toolInputTruncated": false,
    })
}

pub fn muse() -> Value {
    json!({
        "hook_event_name": "PreToolUse", "session_id": "s1", "tool_use_id": "t1", "cwd": "/srv/app",
        "model": "muse-spark-1.3", "tool_name": "bash", "tool_input": { "command": "make", "workdir": "lib" },
    })
}

#[test]
fn each_places_a_command_by_its_own_rule() {
    let copilot =
        json!({ "cwd": "/srv/app", "toolName": "bash", "toolArgs": r#"{"command":"make"}"# });
    for (harness, event, cwd) in [
        (Cursor, cursor(), "/srv/app/lib"),
        (Grok, grok(), "/srv/app"),
        (
            Grok,
            with(
                with(grok(), "toolName", "Bash"),
                "hook_event_name",
                "PreToolUse",
            ),
            "/srv/app",
        ),
        (Muse, muse(), "/srv/app"),
        (
            Muse,
            with(
                muse(),
                "tool_input",
                json!({ "command": "make", "workdir": "/srv" }),
            ),
            "/srv",
        ),
        (Copilot, copilot, "/srv/app"),
    ] {
        let call = call(harness, &event);
        assert_eq!((call.action, &*call.cwd), (shell("make"), cwd), "{harness}");
    }
}

#[test]
fn grok_refuses_a_truncated_input() {
    assert_eq!(
        refusal(Grok, &with(grok(), "toolInputTruncated", true)),
        Some(Code::Io)
    );
}

#[test]
fn muse_refuses_every_tool_of_a_model_that_may_train_on_it() {
    let reminder = with(muse(), "tool_name", "submit_reminder_decision");
    assert_eq!(call(Muse, &reminder).action, Action::Inert);
    for model in [
        json!("muse-spark-Contributor "),
        json!(" "),
        json!(null),
        json!(1),
    ] {
        for event in [muse(), reminder.clone()] {
            assert_eq!(
                refusal(Muse, &with(event, "model", model.clone())),
                Some(Code::MuseContributor)
            );
        }
    }
}

#[test]
fn outcomes_come_from_each_result() {
    let cursor = with(cursor(), "hook_event_name", "postToolUse");
    assert_eq!(
        outcome(Cursor, &with(cursor, "tool_output", r#"{"exitCode":2}"#)),
        Some((true, Some(2)))
    );
    let grok = with(
        with(grok(), "hookEventName", "post_tool_use"),
        "toolResult",
        json!({ "exit_code": 1 }),
    );
    assert_eq!(outcome(Grok, &grok), Some((true, Some(1))));
    assert_eq!(outcome(Grok, &with(grok, "isBackgrounded", true)), None);
    let muse = |status| {
        let result = json!({ "terminal_status": status, "exit_code": 0 }).to_string();
        outcome(
            Muse,
            &with(
                with(muse(), "hook_event_name", "PostToolUse"),
                "tool_response",
                result,
            ),
        )
    };
    assert_eq!(
        (muse("completed"), muse("running")),
        (Some((false, Some(0))), None)
    );
}

#[test]
fn a_foreign_envelope_is_refused() {
    for event in [cursor(), grok(), captured(Copilot, "pre-shell").unwrap()] {
        assert_eq!(refusal(ClaudeCode, &event), Some(Code::ForeignEnvelope));
    }
    assert_eq!(refusal(Cursor, &grok()), Some(Code::ForeignEnvelope));
}
