//! The ways in which post-tool events say how a call ended.

use serde_json::Value;

use super::envelope::{Envelope, Phase};
use crate::engine::call::Outcome;

/// The outcome of a call that the harness reports as `failed` or not, and that gave `exit_code`.
pub(super) fn ended(failed: bool, exit_code: Option<i32>) -> Outcome {
    let failed = failed || exit_code.is_some_and(|code| code != 0);
    Outcome { failed, exit_code }
}

/// The outcome in an event that follows Claude Code's rules.
pub(super) fn reported(event: &Envelope, exit_code: Option<i32>) -> Option<Outcome> {
    let failed = event.phase() == Phase::Failure
        || event.text(&["/tool_response/type"]) == Some("error")
        || (event.value(&["/tool_response/error"])).is_some_and(|error| error != "");
    let interrupted = event.flag(&["/is_interrupt", "/tool_response/interrupted"]);
    (!interrupted).then(|| ended(failed, exit_code))
}

/// The exit code at `key` of a result.
pub(super) fn code_at(result: &Value, key: &str) -> Option<i32> {
    result.get(key)?.as_i64()?.try_into().ok()
}

/// The exit code in a shell tool's report: the command's output, then a line `Exit Code: N`.
pub(super) fn code_in_report(event: &Envelope) -> Option<i32> {
    event.tool().filter(|tool| *tool == "run_shell_command")?;
    let report = event.text(&["/tool_response/llmContent", "/error"])?;
    let mut codes = report
        .lines()
        .filter_map(|line| line.strip_prefix("Exit Code: "));
    codes.next_back()?.parse().ok()
}
