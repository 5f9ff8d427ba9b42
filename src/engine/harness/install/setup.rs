//! Where and how a harness takes its hooks.

use std::time::Duration;

use serde_json::Value;

use super::Syntax;

pub struct Setup {
    /// The harness's executable.
    pub program: &'static str,
    pub shell_tool: &'static str,
    /// The file in the project that the hook goes in.
    pub project_file: Option<&'static str>,
    /// The user's file. The hook goes there when the project's is shared or does not reach.
    pub user_file: Option<UserFile>,
    /// Other files in the project that the harness takes hooks and switches from.
    pub shared_files: &'static [&'static str],
    pub syntax: Syntax,
    pub layout: Layout,
    pub pre: &'static str,
    pub post: &'static [&'static str],
    pub timeout: Timeout,
    /// The key and value that make the harness block a call when its hook fails.
    pub fail_closed: Option<Switch>,
    /// Whether hooks run in a shell that may read a start-up file. Anything that such a file prints
    /// hides a JSON denial from the harness, and the call runs.
    pub noisy_shell: bool,
    /// What a person has to do before the harness runs the hook.
    pub activation: Option<&'static str>,
    pub sessions: Sessions,
}

impl Setup {
    /// Settings in Claude Code's form, in no file yet.
    pub const fn of(program: &'static str, shell_tool: &'static str) -> Self {
        Self {
            program,
            shell_tool,
            project_file: None,
            user_file: None,
            shared_files: &[],
            syntax: Syntax::STRICT,
            layout: Layout::Grouped,
            pre: "PreToolUse",
            post: &["PostToolUse", "PostToolUseFailure"],
            timeout: Timeout::seconds(None),
            fail_closed: None,
            noisy_shell: false,
            activation: None,
            sessions: Sessions::Directory,
        }
    }
}

pub type Switch = (&'static str, fn() -> Value);

pub struct UserFile {
    /// The environment variable that moves `folder` out of the home folder.
    pub variable: Option<&'static str>,
    pub folder: &'static str,
    pub name: &'static str,
}

/// How a hook learns where its session started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sessions {
    /// The harness runs hooks there.
    Directory,
    Variable(&'static str),
    /// A session belongs to no project, so one store gates them all.
    Everywhere,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Each event lists groups, and each group lists handlers under `hooks`.
    Grouped,
    /// Each event lists handlers, and the file has `"version": 1`.
    Versioned { command_key: &'static str },
    /// Each event lists handlers whose commands run with no shell, once the user has consented.
    Hermes,
}

pub struct Timeout {
    pub key: &'static str,
    pub unit: Unit,
    /// What applies when a handler states none, where that is known.
    pub default: Option<Duration>,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Milliseconds,
    /// Seconds below 1000, and milliseconds from there on.
    BySize,
}

impl Timeout {
    pub const fn seconds(default: Option<Duration>) -> Self {
        Self {
            key: "timeout",
            unit: Unit::Seconds,
            default,
        }
    }

    pub fn number(&self, timeout: Duration) -> u64 {
        match self.unit {
            Unit::Seconds => timeout.as_secs(),
            Unit::BySize if timeout.as_secs() < 1000 => timeout.as_secs(),
            Unit::Milliseconds | Unit::BySize => timeout.as_secs() * 1000,
        }
    }

    /// How long the harness lets `handler` run, unless that cannot be told.
    pub fn of(&self, handler: &Value) -> Option<Duration> {
        let Some(stated) = handler.get(self.key) else {
            return self.default;
        };
        let number = stated.as_f64()?;
        let seconds = match self.unit {
            Unit::Seconds => number,
            Unit::BySize if number < 1000.0 => number,
            Unit::Milliseconds | Unit::BySize => number / 1000.0,
        };
        Duration::try_from_secs_f64(seconds).ok()
    }
}

impl Layout {
    pub fn command_key(self) -> &'static str {
        match self {
            Self::Versioned { command_key } => command_key,
            Self::Grouped | Self::Hermes => "command",
        }
    }
}
