//! Muse Code. One output key that it does not know voids a verdict, and the tool runs.

use super::envelope::{Directory, Envelope, decoded};
use super::input::Input;
use super::install::setup::Setup;
use super::{Adapter, outcome};
use crate::engine::call::{Action, Dialect, Outcome, Reach, ToolCall};
use crate::engine::verdict::{Code, Denial};

pub(super) const ADAPTER: Adapter = Adapter {
    logged: true,
    directory: Some(Directory::IfAbsolute("workdir")),
    admit,
    outcome,
    ..Adapter::of("Muse Code", action, SETUP)
};

const SETUP: Setup = Setup {
    project_file: Some(".muse/hooks.json"),
    post: &["PostToolUse"],
    activation: Some(
        "Start Muse at the top of a checkout, and install again after adding a worktree",
    ),
    ..Setup::of("muse", "bash")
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
