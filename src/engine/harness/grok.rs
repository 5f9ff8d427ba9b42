//! Grok Build.

use std::time::Duration;

use serde_json::json;

use super::envelope::Envelope;
use super::input::Input;
use super::install::Syntax;
use super::install::setup::{Layout, Sessions, Setup, Timeout, UserFile};
use super::reply::Answers;
use super::{Adapter, Version, admit_all, claude_code, outcome};
use crate::engine::call::{Action, Dialect, Outcome, Reach};
use crate::engine::class::Class;
use crate::engine::verdict::Denial;

pub(super) const ADAPTER: Adapter = Adapter {
    title: "Grok Build",
    logged: true,
    version: Version::Unstated,
    action,
    directory: None,
    admit: admit_all,
    outcome,
    answers: Answers {
        allow: |_, _| Some(json!({ "decision": "allow" })),
        deny: |reason| json!({ "decision": "deny", "reason": reason }),
        // Older builds obey only the exit code.
        deny_by_exit_code: true,
        ..Answers::NESTED
    },
    default_wait: Duration::from_secs(3),
    max_wait: None,
    assumed_cap: None,
    max_cap: None,
    setup: Setup {
        program: "grok",
        shell_tool: "run_terminal_command",
        project_file: None,
        user_file: Some(UserFile {
            variable: Some("GROK_HOME"),
            folder: ".grok",
            name: "hooks/approval.json",
        }),
        shared_files: &[".grok/hooks/approval.json"],
        syntax: Syntax::STRICT,
        layout: Layout::Grouped,
        pre: "PreToolUse",
        post: &["PostToolUse", "PostToolUseFailure"],
        timeout: Timeout::seconds(Some(Duration::from_secs(5))),
        fail_closed: None,
        noisy_shell: false,
        activation: None,
        sessions: Sessions::Variable("GROK_WORKSPACE_ROOT"),
    },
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
