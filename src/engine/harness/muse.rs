//! Muse Code. One output key that it does not know voids a verdict, and the tool runs.

use std::time::Duration;

use super::envelope::{Directory, Envelope, decoded};
use super::input::Input;
use super::install::Syntax;
use super::install::setup::{Layout, Sessions, Setup, Timeout};
use super::reply::Answers;
use super::{Adapter, Version, outcome};
use crate::engine::call::{Action, Dialect, Outcome, Reach, ToolCall};
use crate::engine::verdict::{Code, Denial};

pub(super) const ADAPTER: Adapter = Adapter {
    title: "Muse Code",
    logged: true,
    version: Version::Unstated,
    action,
    directory: Some(Directory::IfAbsolute("workdir")),
    admit,
    outcome,
    answers: Answers::NESTED,
    default_wait: Duration::from_secs(55),
    max_wait: None,
    assumed_cap: None,
    max_cap: None,
    setup: Setup {
        program: "muse",
        shell_tool: "bash",
        project_file: Some(".muse/hooks.json"),
        user_file: None,
        shared_files: &[],
        syntax: Syntax::STRICT,
        layout: Layout::Grouped,
        pre: "PreToolUse",
        post: &["PostToolUse"],
        timeout: Timeout::seconds(None),
        fail_closed: None,
        noisy_shell: false,
        activation: Some(
            "Start Muse at the top of a checkout, and install again after adding a worktree",
        ),
        sessions: Sessions::Directory,
    },
};

fn action(input: &Input) -> Result<Action, Denial> {
    match input.tool {
        "bash" => input.shell(Dialect::Posix),
        "write_file" => input.write(&["path"], "content"),
        "read_file" => input.read(&["path"]),
        "search" => input.search(&["paths", "path"], &["glob"], Reach::Tree),
        "submit_reminder_decision" => Ok(Action::Inert),
        _ => Ok(Action::Unknown),
    }
}

fn admit(event: &Envelope, _: &ToolCall, _: Option<&str>) -> Result<(), Denial> {
    let model = event.text(&["/model"]).unwrap_or_default().trim();
    let fault = if model.is_empty() {
        "the event names no model, so it may be one that trains on its input"
    } else if model.to_lowercase().contains("contributor") {
        "models of the contributor tier train on their input"
    } else {
        return Ok(());
    };
    let detail = format!("{fault}. Ask a person to choose another model");
    Err(Denial::new(Code::MuseContributor, detail))
}

fn outcome(event: &Envelope) -> Option<Outcome> {
    if event.tool() != Some("bash") {
        return outcome::reported(event, None);
    }
    let result = decoded(event.value(&["/tool_response"])?)?;
    let exit_code = outcome::code_at(&result, "exit_code")?;
    (result.get("terminal_status")? == "completed").then(|| outcome::ended(false, Some(exit_code)))
}
