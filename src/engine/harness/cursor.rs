//! Cursor.

use serde_json::{Value, json};

use super::envelope::{Directory, Envelope, decoded};
use super::input::Input;
use super::install::setup::{Layout, Sessions, Setup, UserFile};
use super::reply::Answers;
use super::{Adapter, Version, outcome};
use crate::engine::call::{Action, Dialect, Outcome, Reach};
use crate::engine::class::Class;
use crate::engine::verdict::Denial;

pub(super) const ADAPTER: Adapter = Adapter {
    logged: true,
    version: Version::InEvent("/cursor_version"),
    directory: Some(Directory::At("working_directory")),
    outcome,
    answers: Answers {
        allow: |_, _| allow(),
        // With `failClosed`, silence blocks.
        pass: allow,
        deny: |reason| json!({ "permission": "deny", "user_message": reason, "agent_message": reason }),
        ..Answers::NESTED
    },
    ..Adapter::of("Cursor", action, SETUP)
};

const SETUP: Setup = Setup {
    user_file: Some(UserFile {
        variable: None,
        folder: ".cursor",
        name: "hooks.json",
    }),
    shared_files: &[".cursor/hooks.json"],
    layout: Layout::Versioned {
        command_key: "command",
    },
    pre: "preToolUse",
    post: &["postToolUse", "postToolUseFailure"],
    fail_closed: Some(("failClosed", || true.into())),
    sessions: Sessions::Variable("CURSOR_PROJECT_DIR"),
    ..Setup::of("cursor-agent", "Shell")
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
