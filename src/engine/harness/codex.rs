//! Codex.

use std::time::Duration;

use serde_json::json;

use super::envelope::Envelope;
use super::input::Input;
use super::install::setup::{Setup, Timeout, UserFile};
use super::reply::{Answers, decision, nested};
use super::{Adapter, Waits};
use crate::engine::call::{Action, Dialect, ToolCall};
use crate::engine::class::Class;
use crate::engine::json::with;
use crate::engine::verdict::{Code, Denial};

pub(super) const ADAPTER: Adapter = Adapter {
    logged: true,
    admit,
    // A command that fails and one that succeeds give the same event.
    outcome: |_| None,
    answers: Answers {
        // An allow without `updatedInput` counts as a failure of the hook.
        allow: |_, _| None,
        rewrite: Some(|_, reason, input| {
            let fields = with(decision("allow", reason), json!({ "updatedInput": input }));
            Some(nested(fields))
        }),
        ..Answers::NESTED
    },
    waits: Waits::of(Duration::from_mins(9)),
    ..Adapter::of("Codex", action, SETUP)
};

const SETUP: Setup = Setup {
    user_file: Some(UserFile {
        variable: Some("CODEX_HOME"),
        folder: ".codex",
        name: "hooks.json",
    }),
    shared_files: &[".codex/hooks.json"],
    post: &["PostToolUse"],
    timeout: Timeout::seconds(Some(Duration::from_secs(600))),
    fail_closed: Some(("onFailure", || "block".into())),
    noisy_shell: true,
    activation: Some(
        "Start Codex and trust the new hooks under /hooks. Until then it skips them silently",
    ),
    ..Setup::of("codex", "Bash")
};

/// The first version seen to put a call's own directory in `cwd`.
const REPORTS_DIRECTORY: [u32; 3] = [0, 177, 4];

#[rustfmt::skip]
const INERT: &[&str] = &[
    "close_agent", "curr_time", "followup_task", "get_goal", "interrupt_agent",
    "list_agent_models", "list_agents", "list_mcp_resource_templates", "list_mcp_resources",
    "request_user_input", "request_user_input_async", "resume_agent", "send_input", "send_message",
    "send_message_to_user_async", "sleep", "spawn_agent", "tool_search", "update_goal",
    "update_plan", "wait", "wait_agent",
];

fn action(input: &Input) -> Result<Action, Denial> {
    // A built-in tool's namespace is joined to its name with nothing between them.
    let mut namespaces = ["clock", "collaboration"].into_iter();
    let bare = namespaces.find_map(|namespace| input.tool.strip_prefix(namespace));
    match input.tool {
        "Bash" => input.shell(Dialect::Posix),
        "apply_patch" => input.patch(&["command"]),
        "view_image" => input.read(&["path"]),
        "web_search" => Ok(Action::Classed(Class::READ_WEB)),
        tool if INERT.contains(&bare.unwrap_or(tool)) => Ok(Action::Inert),
        _ => Ok(Action::Unknown),
    }
}

fn admit(event: &Envelope, call: &ToolCall, installed: Option<&str>) -> Result<(), Denial> {
    let is_shell = matches!(call.action, Action::Shell { .. });
    let detail = if event.flag(&["/tool_target_is_remote"]) {
        "the call acts on another machine, whose files the gate cannot see. Work locally".into()
    } else if is_shell && !installed.is_some_and(reports_directory) {
        let [major, minor, patch] = REPORTS_DIRECTORY;
        format!(
            "Codex before {major}.{minor}.{patch} hides the directory that a command runs in, and the hook is installed for {}. Ask a person to update Codex and run `approval install codex`, or to uninstall the hook and use `approval codex bridge`",
            installed.unwrap_or("no stated version"),
        )
    } else if is_shell && !call.cwd.starts_with('/') {
        "the event does not say where the command runs. Retry with an absolute `workdir`".into()
    } else {
        return Ok(());
    };
    Err(Denial::new(Code::UnsupportedContext, detail))
}

/// Whether this version says where a command runs. Also takes what `codex --version` prints.
pub fn reports_directory(version: &str) -> bool {
    let version = version.split_whitespace().next_back().unwrap_or_default();
    let (release, preview) = version.split_once('-').unwrap_or((version, ""));
    let numbers: Result<Vec<u32>, _> = release.split('.').map(str::parse).collect();
    let numbers = numbers.ok().and_then(|all| <[u32; 3]>::try_from(all).ok());
    numbers.is_some_and(|numbers| (numbers, preview.is_empty()) >= (REPORTS_DIRECTORY, true))
}
