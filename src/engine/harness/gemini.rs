//! Gemini CLI.

use std::time::Duration;

use serde_json::{Value, json};

use super::Adapter;
use super::envelope::{Directory, Envelope};
use super::input::Input;
use super::install::Syntax;
use super::install::setup::{Setup, Timeout, Unit, UserFile};
use super::reply::Answers;
use crate::engine::call::{Action, Dialect, Reach};
use crate::engine::class::Class;
use crate::engine::verdict::Denial;

pub(super) const ADAPTER: Adapter = Adapter {
    directory: Some(Directory::At("dir_path")),
    answers: Answers {
        allow: |_, _| Some(json!({ "decision": "allow" })),
        deny: |reason| json!({ "decision": "deny", "reason": reason }),
        can_interrupt: true,
        rewrite: Some(rewrite),
        ..Answers::NESTED
    },
    ..Adapter::of("Gemini CLI", action, SETUP)
};

const SETUP: Setup = Setup {
    user_file: Some(UserFile {
        variable: Some("GEMINI_CLI_HOME"),
        folder: "",
        name: ".gemini/settings.json",
    }),
    shared_files: &[".gemini/settings.json"],
    syntax: Syntax::Json {
        comments: true,
        byte_order_mark: false,
    },
    pre: "BeforeTool",
    post: &["AfterTool"],
    timeout: Timeout {
        key: "timeout",
        unit: Unit::Milliseconds,
        default: Some(Duration::from_secs(60)),
    },
    noisy_shell: true,
    ..Setup::of("gemini", "run_shell_command")
};

#[rustfmt::skip]
const INERT: &[&str] = &[
    "activate_skill", "ask_user", "complete_task", "enter_plan_mode", "exit_plan_mode",
    "get_internal_docs", "invoke_agent", "list_background_processes", "list_mcp_resources",
    "read_background_output", "tracker_add_dependency", "tracker_create_task", "tracker_get_task",
    "tracker_list_tasks", "tracker_update_task", "tracker_visualize", "update_topic", "write_todos",
];

fn action(input: &Input) -> Result<Action, Denial> {
    const FILE: &[&str] = &["file_path"];
    const FOLDER: &[&str] = &["dir_path"];
    match input.tool {
        "run_shell_command" => input.shell(Dialect::Posix),
        "write_file" => input.write(FILE, "content"),
        "replace" => input.edit(FILE, "allow_multiple"),
        "read_file" => input.read(FILE),
        "read_many_files" => input.search(&["include", "paths"], &[], Reach::Tree),
        "list_directory" => input.search(FOLDER, &[], Reach::Names),
        "glob" => input.search(FOLDER, &["pattern"], Reach::Names),
        "grep_search" | "search_file_content" => {
            input.search(FOLDER, &["include_pattern", "include"], Reach::Tree)
        }
        "web_fetch" => fetch(input),
        "google_web_search" => Ok(Action::Classed(Class::READ_WEB)),
        tool if INERT.contains(&tool) => Ok(Action::Inert),
        _ => Ok(Action::Unknown),
    }
}

/// Gemini takes each word of the prompt that holds `://` as a URL.
fn fetch(input: &Input) -> Result<Action, Denial> {
    let prompt = input.optional("prompt")?.unwrap_or_default();
    let named = prompt
        .split_whitespace()
        .filter(|word| word.contains("://"));
    let mut urls = input.list(&["url"])?;
    urls.extend(named.map(str::to_owned));
    Ok(if urls.is_empty() {
        Action::Unknown
    } else {
        Action::Fetch { urls }
    })
}

/// Gemini lays the new input over the old one, so a rewrite cannot remove a key.
fn rewrite(event: &Envelope, _: &str, input: &Value) -> Option<Value> {
    let original = event.input();
    let keeps_keys = original
        .as_object()?
        .keys()
        .all(|key| input.get(key).is_some());
    let output = json!({ "hookEventName": "BeforeTool", "tool_input": input });
    keeps_keys.then(|| json!({ "decision": "allow", "hookSpecificOutput": output }))
}
