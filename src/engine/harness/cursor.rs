//! Cursor.

use std::time::Duration;

use serde_json::{Value, json};

use super::envelope::{Directory, Envelope, decoded};
use super::input::Input;
use super::install::Syntax;
use super::install::setup::{Layout, Sessions, Setup, Timeout, UserFile};
use super::reply::Answers;
use super::{Adapter, Version, admit_all, outcome};
use crate::engine::call::{Action, Dialect, Outcome, Reach};
use crate::engine::class::Class;
use crate::engine::verdict::Denial;

pub(super) const ADAPTER: Adapter = Adapter {
    title: "Cursor",
    logged: true,
    version: Version::InEvent("/cursor_version"),
    action,
    directory: Some(Directory::At("working_directory")),
    admit: admit_all,
    outcome,
    answers: Answers {
        allow: |_, _| allow(),
        // With `failClosed`, silence blocks.
        pass: allow,
        deny: |reason| json!({ "permission": "deny", "user_message": reason, "agent_message": reason }),
        ..Answers::NESTED
    },
    default_wait: Duration::from_secs(55),
    max_wait: None,
    assumed_cap: None,
    max_cap: None,
    setup: Setup {
        program: "cursor-agent",
        shell_tool: "Shell",
        project_file: None,
        user_file: Some(UserFile {
            variable: None,
            folder: ".cursor",
            name: "hooks.json",
        }),
        shared_files: &[".cursor/hooks.json"],
        syntax: Syntax::STRICT,
        layout: Layout::Versioned {
            command_key: "command",
        },
        pre: "preToolUse",
        post: &["postToolUse", "postToolUseFailure"],
        timeout: Timeout::seconds(None),
        fail_closed: Some(("failClosed", || true.into())),
        noisy_shell: false,
        activation: None,
        sessions: Sessions::Variable("CURSOR_PROJECT_DIR"),
    },
};

fn allow() -> Option<Value> {
    Some(json!({ "permission": "allow" }))
}

fn action(input: &Input) -> Result<Action, Denial> {
    const FILE: &[&str] = &["file_path", "path"];
    const FOLDER: &[&str] = &["file_path", "path", "target_directory"];
    match input.tool {
        "Shell" => input.shell(Dialect::Posix),
        "Write" => input.write(FILE, "content"),
        "Edit" | "StrReplace" => input.edit(FILE, "replace_all"),
        "Delete" => input.delete(FILE),
        "Read" => input.read(FILE),
        "Grep" => input.search(FOLDER, &["glob"], Reach::Tree),
        "Glob" => input.search(FOLDER, &["pattern", "glob_pattern"], Reach::Names),
        "WebFetch" => input.fetch(&["url"]),
        "WebSearch" => Ok(Action::Classed(Class::READ_WEB)),
        "AskQuestion" | "TodoWrite" => Ok(Action::Inert),
        _ => Ok(Action::Unknown),
    }
}

fn outcome(event: &Envelope) -> Option<Outcome> {
    if event.text(&["/failure_type"]) == Some("permission_denied") {
        return None;
    }
    let output = event.value(&["/tool_output"]).and_then(decoded);
    let exit_code = output.and_then(|output| outcome::code_at(&output, "exitCode"));
    outcome::reported(event, exit_code)
}
