use approval_gate::engine::harness::Harness::*;
use approval_gate::engine::harness::Reply;
use approval_gate::engine::verdict::{Allowance, Denial, Verdict};
use serde_json::json;

use super::documented::{cursor, grok, muse};
use super::*;
use crate::support::{Project, Waiting};

const REASON: &str = "hook-rejected: no";

fn event(harness: Harness) -> Value {
    match harness {
        Cursor => cursor(),
        Grok => grok(),
        Muse => muse(),
        _ => captured(harness, "pre-shell").unwrap(),
    }
}

/// What is printed, as null if nothing is, and the exit code.
fn printed(reply: Reply) -> (Value, u8) {
    let body = Some(reply.stdout).filter(|text| !text.is_empty());
    (
        body.map(|text| serde_json::from_str(&text).unwrap())
            .unwrap_or_default(),
        reply.exit_code,
    )
}

fn nested(decision: &str, reason: &str) -> Value {
    json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
    } })
}

fn allow(updated_input: Option<Value>) -> Verdict {
    Verdict::Allow(Allowance {
        reason: "yes".into(),
        updated_input,
    })
}

fn deny() -> Verdict {
    Verdict::Deny(Denial::new(Code::Rejected, "no"))
}

fn denial(harness: Harness) -> (Value, u8) {
    match harness {
        ClaudeCode | Codex | Muse | Qwen => (nested("deny", REASON), 0),
        Cursor => (
            json!({ "permission": "deny", "user_message": REASON, "agent_message": REASON }),
            0,
        ),
        Grok => (json!({ "decision": "deny", "reason": REASON }), 2),
        Hermes => (json!({ "action": "block", "message": REASON }), 2),
        Gemini => (json!({ "decision": "deny", "reason": REASON }), 0),
        Copilot => (
            json!({ "permissionDecision": "deny", "permissionDecisionReason": REASON }),
            0,
        ),
    }
}

#[test]
fn each_harness_gets_its_exact_allow_and_deny() {
    for &harness in Harness::ALL {
        let allowed = match harness {
            ClaudeCode | Muse | Qwen => nested("allow", "yes"),
            Codex | Copilot => Value::Null,
            Cursor => json!({ "permission": "allow" }),
            Grok | Gemini => json!({ "decision": "allow" }),
            Hermes => json!({}),
        };
        let event = event(harness);
        assert_eq!(
            printed(harness.reply(&allow(None), Some(&event))),
            (allowed, 0),
            "{harness}"
        );
        assert_eq!(
            printed(harness.reply(&deny(), Some(&event))),
            denial(harness),
            "{harness}"
        );
        assert_eq!(
            printed(harness.reply(&deny(), None)),
            denial(harness),
            "{harness}"
        );
    }
}

#[test]
fn a_foreign_sender_is_denied_in_its_own_dialect() {
    for sender in [Cursor, Grok, Copilot, Gemini, Hermes] {
        assert_eq!(
            printed(ClaudeCode.reply(&deny(), Some(&event(sender)))),
            denial(sender)
        );
    }
}

#[test]
fn muse_gets_no_key_that_would_void_the_denial() {
    let verdict = Verdict::Deny(Denial {
        interrupt: true,
        ..Denial::new(Code::Rejected, "no")
    });
    assert_eq!(printed(Muse.reply(&verdict, Some(&muse()))), denial(Muse));
    assert_eq!(
        printed(ClaudeCode.reply(&verdict, None)).0["continue"],
        false
    );
}

#[test]
fn claude_code_keeps_its_own_prompt_for_what_the_gate_did_not_judge() {
    let unsandboxed = json!({ "command": "ls", "dangerouslyDisableSandbox": true });
    for (key, value) in [
        ("permission_mode", json!("plan")),
        ("tool_input", unsandboxed),
    ] {
        let event = with(event(ClaudeCode), key, value);
        assert_eq!(
            ClaudeCode.reply(&allow(None), Some(&event)),
            Reply::default()
        );
    }
}

#[test]
fn a_rewrite_is_conveyed_or_else_the_call_is_denied() {
    let verdict = allow(Some(json!({ "command": "make -n", "description": "Run" })));
    for &harness in Harness::ALL {
        let stdout = harness.reply(&verdict, Some(&event(harness))).stdout;
        assert_eq!(
            stdout.contains("make -n"),
            harness.can_rewrite(),
            "{harness}"
        );
        assert_eq!(
            stdout.contains("permission-decision-unrecognised"),
            !harness.can_rewrite(),
            "{harness}"
        );
    }
}

#[test]
fn a_post_event_gets_no_answer() {
    for harness in [ClaudeCode, Codex, Gemini, Copilot, Qwen, Hermes] {
        assert_eq!(
            harness.reply(&deny(), captured(harness, "post-shell").as_ref()),
            Reply::default()
        );
    }
}

#[test]
fn an_unreadable_event_is_denied_unless_its_call_is_over() {
    let project = Project::new();
    let answer = |names: &str| {
        let event = format!(r#"{{{names},"tool_name":"read_file","tool_response":"\ud83d"}}"#);
        let hook = project.command(&["hook", "gemini"]);
        Waiting::start(hook, event.as_bytes()).output()
    };
    let over = answer(r#""hook_event_name":"AfterTool""#).exits(0);
    assert_eq!(over.stdout, "");
    assert!(over.stderr.contains("nothing was recorded"), "{over:?}");
    for names in [
        r#""hook_event_name":"BeforeTool""#,
        r#""hook_event_name":"BeforeTool","hook_event_name":"AfterTool""#,
        r#""cwd":"/""#,
    ] {
        assert_eq!(answer(names).json()["decision"], "deny", "{names}");
    }
}

#[test]
fn the_version_that_a_harness_states_is_recorded() {
    let project = Project::new();
    let push = project.shell("git push origin main");
    let push = push.env("AI_AGENT", "claude-code_2-1-358_harness");
    push.now().asks();
    let event = serde_json::json!({
        "hook_event_name": "preToolUse", "cursor_version": "3.11.0", "cwd": project.root,
        "tool_name": "Shell", "tool_input": { "command": "git push origin main" },
    });
    let hook = project.command(&["hook", "cursor", "--timeout", "0"]);
    Waiting::start(hook, event.to_string().as_bytes()).output();
    let stated = |record: &serde_json::Value| {
        let payload = &record["payload"];
        format!("{} {}", payload["harness"], payload["harness_version"])
    };
    let stated: Vec<_> = project
        .events("task.registered")
        .iter()
        .map(stated)
        .collect();
    assert_eq!(
        stated,
        [r#""claude-code" "2.1.358""#, r#""cursor" "3.11.0""#]
    );
}
