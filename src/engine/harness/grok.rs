//! Grok Build.

use std::time::Duration;

use serde_json::json;

use super::envelope::Envelope;
use super::input::Input;
use super::install::setup::{Sessions, Setup, Timeout, UserFile};
use super::reply::Answers;
use super::{Adapter, Waits, claude_code, outcome};
use crate::engine::call::{Action, Dialect, Outcome, Reach};
use crate::engine::class::Class;
use crate::engine::verdict::Denial;

pub(super) const ADAPTER: Adapter = Adapter {
    logged: true,
    outcome,
    answers: Answers {
        allow: |_, _| Some(json!({ "decision": "allow" })),
        deny: |reason| json!({ "decision": "deny", "reason": reason }),
        // Older builds obey only the exit code.
        deny_by_exit_code: true,
        ..Answers::NESTED
    },
    waits: Waits::of(Duration::from_secs(3)),
    ..Adapter::of("Grok Build", action, SETUP)
};

const SETUP: Setup = Setup {
    user_file: Some(UserFile {
        variable: Some("GROK_HOME"),
        folder: ".grok",
        name: "hooks/approval.json",
    }),
    shared_files: &[".grok/hooks/approval.json"],
    timeout: Timeout::seconds(Some(Duration::from_secs(5))),
    sessions: Sessions::Variable("GROK_WORKSPACE_ROOT"),
    ..Setup::of("grok", "run_terminal_command")
};

fn action(input: &Input) -> Result<Action, Denial> {
    // Not every tool's key is documented, so each of these that is present is judged.
    const PATH: &[&str] = &[
        "file_path",
        "filePath",
        "path",
        "target_file",
        "target_directory",
    ];
    match input.tool {
        "run_terminal_command" | "run_terminal_cmd" => input.shell(Dialect::Posix),
        "search_replace" => input.edit(PATH, "replace_all"),
        "write" => input.write(PATH, "content"),
        "read_file" => input.read(PATH),
        "grep" => input.search(PATH, &["glob"], Reach::Tree),
        "list_dir" => input.search(PATH, &[], Reach::Names),
        "web_fetch" => input.fetch(&["url"]),
        "web_search" => Ok(Action::Classed(Class::READ_WEB)),
        "todo_write" => Ok(Action::Inert),
        "Bash" | "Edit" | "MultiEdit" | "Write" | "Read" | "Glob" | "Grep" => {
            claude_code::action(input)
        }
        _ => Ok(Action::Unknown),
    }
}

fn outcome(event: &Envelope) -> Option<Outcome> {
    if event.flag(&["/toolResultTruncated", "/isBackgrounded"]) {
        return None;
    }
    let result = event.value(&["/toolResult"]);
    let exit_code = result.and_then(|result| outcome::code_at(result, "exit_code"));
    outcome::reported(event, exit_code)
}
