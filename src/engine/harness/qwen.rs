//! Qwen Code.

use std::time::Duration;

use super::envelope::Directory;
use super::input::Input;
use super::install::Syntax;
use super::install::setup::{Setup, Timeout, Unit, UserFile};
use super::reply::Answers;
use super::{Adapter, Waits, claude_code};
use crate::engine::call::{Action, Dialect, Reach};
use crate::engine::class::Class;
use crate::engine::verdict::Denial;

/// Qwen runs the tool 60 s after calling a hook, whatever timeout its settings give.
const WAIT: Duration = Duration::from_secs(50);

pub(super) const ADAPTER: Adapter = Adapter {
    directory: Some(Directory::At("directory")),
    answers: Answers {
        can_interrupt: true,
        ..Answers::NESTED
    },
    waits: Waits {
        longest: Some(WAIT),
        ..Waits::of(WAIT)
    },
    ..Adapter::of("Qwen Code", action, SETUP)
};

const SETUP: Setup = Setup {
    user_file: Some(UserFile {
        variable: Some("QWEN_HOME"),
        folder: ".qwen",
        name: "settings.json",
    }),
    shared_files: &[".qwen/settings.json"],
    syntax: Syntax::Json {
        comments: true,
        byte_order_mark: true,
    },
    timeout: Timeout {
        key: "timeout",
        unit: Unit::BySize,
        default: Some(Duration::from_secs(60)),
    },
    noisy_shell: true,
    activation: Some("Qwen Code lets a call wait for 50 s. After that the agent has to retry it"),
    ..Setup::of("qwen", "run_shell_command")
};

#[rustfmt::skip]
const INERT: &[&str] = &[
    "agent", "ask_user_question", "cron_delete", "cron_list", "enter_plan_mode", "exit_plan_mode",
    "exit_worktree", "get_goal", "list_agents", "loop_wakeup", "propose_goal", "report_findings",
    "send_message", "skill", "structured_output", "task_create", "task_list", "task_stop",
    "task_update", "todo_write", "tool_search", "update_goal",
];

fn action(input: &Input) -> Result<Action, Denial> {
    const FILE: &[&str] = &["file_path"];
    const FOLDER: &[&str] = &["path"];
    match input.tool {
        "run_shell_command" | "monitor" => input.shell(Dialect::Posix),
        "write_file" => input.write(FILE, "content"),
        "edit" => input.edit(FILE, "replace_all"),
        "notebook_edit" => input.change(&["notebook_path"]),
        "read_file" => input.read(FILE),
        "list_directory" => input.search(FOLDER, &[], Reach::Names),
        "glob" => input.search(FOLDER, &["pattern"], Reach::Names),
        "grep_search" => input.search(FOLDER, &["glob"], Reach::Tree),
        "web_fetch" => input.fetch(&["url"]),
        "web_search" => Ok(Action::Classed(Class::READ_WEB)),
        "enter_worktree" => Ok(Action::Classed(Class::VCS_COMMIT)),
        "exit_worktree" if !input.says("action", &["keep"]) => {
            Ok(claude_code::leave_worktree(input))
        }
        tool if INERT.contains(&tool) => Ok(Action::Inert),
        _ => Ok(Action::Unknown),
    }
}
