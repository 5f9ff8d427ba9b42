//! Each harness's dialect, on events captured from the real clients or shaped by their documents.

mod captured;
mod documented;
mod replies;

use std::path::Path;

use approval_gate::engine::call::{Action, Dialect, Outcome, ToolCall};
use approval_gate::engine::harness::{Event, Harness};
use approval_gate::engine::verdict::Code;
use serde_json::Value;

const CODEX_VERSION: Option<&str> = Some("0.177.4");

/// An event that a real client sent, if it has that tool.
pub fn captured(harness: Harness, name: &str) -> Option<Value> {
    let events = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/events");
    let text = std::fs::read(events.join(format!("{harness}/{name}.json"))).ok()?;
    serde_json::from_slice(&text).ok()
}

fn call(harness: Harness, event: &Value) -> ToolCall {
    match harness.read(event, CODEX_VERSION) {
        Ok(Event::Pre(call)) => call,
        other => panic!("{harness} read {other:?} in {event}"),
    }
}

fn refusal(harness: Harness, event: &Value) -> Option<Code> {
    harness
        .read(event, CODEX_VERSION)
        .err()
        .map(|denial| denial.code)
}

/// Whether the call failed, and its exit code.
fn outcome(harness: Harness, event: &Value) -> Option<(bool, Option<i32>)> {
    match harness.read(event, None) {
        Ok(Event::Post { outcome, .. }) => {
            outcome.map(|Outcome { failed, exit_code }| (failed, exit_code))
        }
        other => panic!("{harness} read {other:?} in {event}"),
    }
}

fn shell(command: &str) -> Action {
    Action::Shell {
        command: command.into(),
        dialect: Dialect::Posix,
    }
}

/// `event` with `key` set.
fn with(mut event: Value, key: &str, value: impl Into<Value>) -> Value {
    event[key] = value.into();
    event
}

#[test]
fn the_manual_has_a_row_for_each_harness() {
    let manual = include_str!("../../../docs/harnesses.md");
    for harness in Harness::ALL {
        let row = format!("\n| `{harness}` | {} |", harness.title());
        assert!(manual.contains(&row), "{row}");
    }
}
