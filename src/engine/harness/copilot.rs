//! GitHub Copilot CLI.

use std::time::Duration;

use serde_json::json;

use super::envelope::Envelope;
use super::input::Input;
use super::install::setup::{Layout, Setup, Timeout, Unit, UserFile};
use super::reply::{Answers, decision};
use super::{Adapter, Waits, outcome};
use crate::engine::call::{Action, Dialect, Outcome, Reach};
use crate::engine::class::Class;
use crate::engine::verdict::Denial;

pub(super) const ADAPTER: Adapter = Adapter {
    outcome,
    answers: Answers {
        // An explicit allow would override the user's own `--deny-tool`.
        allow: |_, _| None,
        deny: |reason| decision("deny", reason),
        rewrite: Some(|_, _, input| Some(json!({ "modifiedArgs": input }))),
        ..Answers::NESTED
    },
    waits: Waits::of(Duration::from_secs(25)),
    ..Adapter::of("Copilot CLI", action, SETUP)
};

const SETUP: Setup = Setup {
    user_file: Some(UserFile {
        variable: Some("COPILOT_HOME"),
        folder: ".copilot",
        name: "hooks/approval.json",
    }),
    shared_files: &[
        ".github/hooks/approval.json",
        ".github/hooks/hooks.json",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
    ],
    layout: Layout::Versioned {
        command_key: "bash",
    },
    pre: "preToolUse",
    post: &["postToolUse", "postToolUseFailure"],
    timeout: Timeout {
        key: "timeoutSec",
        unit: Unit::Seconds,
        default: Some(Duration::from_secs(30)),
    },
    ..Setup::of("copilot", "bash")
};

#[rustfmt::skip]
const INERT: &[&str] = &[
    "ask_user", "exit_plan_mode", "fetch_copilot_cli_documentation", "list_agents", "list_bash",
    "read_agent", "read_bash", "report_intent", "session_store_sql", "skill", "sql", "stop_bash",
    "task", "task_complete", "update_todo", "write_agent",
];

fn action(input: &Input) -> Result<Action, Denial> {
    const FILE: &[&str] = &["path"];
    const FOLDERS: &[&str] = &["paths", "path"];
    match input.tool {
        "bash" => input.shell(Dialect::Posix),
        "powershell" => input.shell(Dialect::PowerShell),
        "create" => input.write(FILE, "file_text"),
        "edit" => input.replace(FILE, ["old_str", "new_str", "replace_all"]),
        "str_replace_editor" if input.says("command", &["view"]) => input.read(FILE),
        "str_replace_editor" => input.change(FILE),
        "apply_patch" => input.patch(&["input", "patch"]),
        "view" => input.read(FILE),
        "glob" => input.search(FOLDERS, &["pattern"], Reach::Names),
        "grep" | "rg" => input.search(FOLDERS, &["glob"], Reach::Tree),
        "web_fetch" => input.fetch(&["url"]),
        "web_search" => Ok(Action::Classed(Class::READ_WEB)),
        tool if INERT.contains(&tool) => Ok(Action::Inert),
        _ => Ok(Action::Unknown),
    }
}

fn outcome(event: &Envelope) -> Option<Outcome> {
    match event.text(&["/toolResult/resultType"]) {
        None | Some("success") => outcome::reported(event, exit_code(event)),
        Some("failure") => Some(outcome::ended(true, exit_code(event))),
        Some(_) => None,
    }
}

/// The shell's report ends in `<shellId: 1 completed with exit code 3>`.
fn exit_code(event: &Envelope) -> Option<i32> {
    let report = event.text(&["/toolResult/textResultForLlm"])?;
    let (_, code) = report.strip_suffix('>')?.rsplit_once(" with exit code ")?;
    code.parse().ok()
}
