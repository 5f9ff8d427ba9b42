//! Claude Code.

use std::time::Duration;

use serde_json::{Value, json};

use super::envelope::Envelope;
use super::input::Input;
use super::install::Syntax;
use super::install::setup::{Sessions, Setup, Timeout, UserFile};
use super::reply::{Answers, decision, nested};
use super::{Adapter, Version, outcome};
use crate::engine::call::{Action, Dialect, Outcome, Reach};
use crate::engine::class::Class;
use crate::engine::json::with;
use crate::engine::verdict::Denial;

pub(super) const ADAPTER: Adapter = Adapter {
    logged: true,
    version: Version::InVariable("AI_AGENT", version),
    outcome,
    answers: Answers {
        allow: |event, reason| allow(event, reason, &event.input()).map(nested),
        rewrite: Some(|event, reason, input| {
            let fields = allow(event, reason, input).unwrap_or_else(|| json!({}));
            Some(nested(with(fields, json!({ "updatedInput": input }))))
        }),
        can_interrupt: true,
        ..Answers::NESTED
    },
    ..Adapter::of("Claude Code", action, SETUP)
};

const SETUP: Setup = Setup {
    project_file: Some(".claude/settings.local.json"),
    user_file: Some(UserFile {
        variable: Some("CLAUDE_CONFIG_DIR"),
        folder: ".claude",
        name: "settings.json",
    }),
    shared_files: &[".claude/settings.json"],
    syntax: Syntax::Json {
        comments: false,
        byte_order_mark: true,
    },
    timeout: Timeout::seconds(Some(Duration::from_secs(600))),
    fail_closed: Some(("onFailure", || "block".into())),
    sessions: Sessions::Variable("CLAUDE_PROJECT_DIR"),
    ..Setup::of("claude", "Bash")
};

/// Reads `claude-code_2-1-358_harness`.
fn version(agent: &str) -> Option<String> {
    let (version, _) = agent.strip_prefix("claude-code_")?.split_once('_')?;
    Some(version.replace('-', "."))
}

/// Tools that touch nothing, or whose effects are tool calls that fire the hook themselves.
#[rustfmt::skip]
const INERT: &[&str] = &[
    "Agent", "AgentOutputTool", "AskUserQuestion", "BashOutput", "CronCreate", "CronDelete",
    "CronList", "EnterPlanMode", "ExitPlanMode", "ExitWorktree", "KillBash", "KillShell",
    "ListAgents", "ListMcpResourcesTool", "ProposeGoal", "ReadNotifications", "RefreshMcpTools",
    "ReportFindings", "ScheduleWakeup", "SendMessage", "Skill", "SlashCommand", "Sleep",
    "StructuredOutput", "Task", "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop",
    "TaskUpdate", "TodoRead", "TodoWrite", "ToolSearch", "Workflow",
];

pub(super) fn action(input: &Input) -> Result<Action, Denial> {
    const FILE: &[&str] = &["file_path"];
    match input.tool {
        "Bash" => input.shell(Dialect::Posix),
        "Monitor" if input.get("ws").is_none() => input.shell(Dialect::Posix),
        "PowerShell" => input.shell(Dialect::PowerShell),
        "Write" => input.write(FILE, "content"),
        "Edit" => input.edit(FILE, "replace_all"),
        "MultiEdit" => input.change(FILE),
        "NotebookEdit" => input.change(&["notebook_path"]),
        "Read" => input.read(FILE),
        "NotebookRead" => input.read(&["notebook_path"]),
        "LSP" => input.read(&["filePath"]),
        "LS" => input.search(&["path"], &[], Reach::Names),
        "Glob" => input.search(&["path"], &["pattern"], Reach::Names),
        "Grep" => input.search(&["path"], &["glob"], Reach::Tree),
        "WebFetch" => input.fetch(&["url"]),
        "WebSearch" => Ok(Action::Classed(Class::READ_WEB)),
        "EnterWorktree" => Ok(Action::Classed(Class::VCS_COMMIT)),
        "ExitWorktree" if !input.says("action", &["keep"]) => Ok(leave_worktree(input)),
        // No hook of ours sees what a remote agent does, or a job that outlives the session.
        "Agent" | "Task" if input.says("isolation", &["remote"]) => Ok(Action::Unknown),
        "CronCreate" if input.is_set("durable") => Ok(Action::Unknown),
        tool if INERT.contains(&tool) => Ok(Action::Inert),
        _ => Ok(Action::Unknown),
    }
}

/// Removing a worktree fails if it holds work, unless the call says to discard that.
pub(super) fn leave_worktree(input: &Input) -> Action {
    Action::Classed(if input.is_set("discard_changes") {
        Class::VCS_DISCARD
    } else {
        Class::VCS_COMMIT
    })
}

/// An explicit allow skips Claude Code's own prompt, so it is given only for what the gate judged.
fn allow(event: &Envelope, reason: &str, input: &Value) -> Option<Value> {
    let tool = event.tool()?;
    let planning = event.text(&["/permission_mode"]) == Some("plan");
    let unjudged = |keys: &[&str]| {
        let mut fields = input.as_object().into_iter().flatten();
        fields.any(|(key, value)| value != false && !keys.contains(&key.as_str()))
    };
    (!planning && !known_keys(tool).is_some_and(unjudged)).then(|| decision("allow", reason))
}

/// The keys that the gate judges or knows to be harmless, for tools that it reads only in part.
#[rustfmt::skip]
fn known_keys(tool: &str) -> Option<&'static [&'static str]> {
    Some(match tool {
        "Bash" | "PowerShell" => &["command", "description", "timeout", "run_in_background"],
        "Monitor" => &["command", "description", "timeout_ms", "persistent"],
        "Write" => &["file_path", "content"],
        "Edit" => &["file_path", "old_string", "new_string", "replace_all"],
        "MultiEdit" => &["file_path", "edits"],
        "NotebookEdit" => &["notebook_path", "cell_id", "new_source", "cell_type", "edit_mode"],
        "Read" => &["file_path", "offset", "limit", "pages", "allow_large"],
        "NotebookRead" => &["notebook_path", "cell_id"],
        "LSP" => &["filePath", "operation", "line", "character", "query"],
        "LS" => &["path", "ignore"],
        "Glob" => &["path", "pattern"],
        "Grep" => &[
            "path", "pattern", "glob", "type", "output_mode", "context", "head_limit", "offset",
            "multiline", "-A", "-B", "-C", "-i", "-n", "-o",
        ],
        "WebFetch" => &["url", "prompt"],
        "WebSearch" => &["query", "allowed_domains", "blocked_domains"],
        "EnterWorktree" => &["name"],
        "ExitWorktree" => &["action", "discard_changes"],
        _ => return None,
    })
}

fn outcome(event: &Envelope) -> Option<Outcome> {
    let first_line = event
        .text(&["/error"])
        .and_then(|error| error.lines().next());
    let exit_code = first_line.and_then(|line| line.strip_prefix("Exit code ")?.parse().ok());
    outcome::reported(event, exit_code)
}
