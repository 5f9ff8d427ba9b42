//! A tool call in the one form that every harness is translated into.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::class::Class;

/// One call that an agent is about to make.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    /// The harness's own name for the tool.
    pub tool: String,
    /// The tool's input as the harness sent it.
    pub input: Value,
    pub action: Action,
    /// The directory that the call acts in, or empty when the event names none.
    pub cwd: String,
    pub session: Option<String>,
    /// The harness's id for this call, which its post-tool event repeats.
    pub id: Option<String>,
    pub subagent: Option<Subagent>,
    /// What the agent says the call is for. Shown as a claim, never judged.
    pub claim: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subagent {
    pub id: String,
    pub kind: Option<String>,
}

/// What a call does. Paths are as the agent wrote them: absolute, or relative to the call's `cwd`.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Shell {
        command: String,
        dialect: Dialect,
    },
    /// Replaces text in one file.
    Edit {
        file: String,
        before: String,
        after: String,
        replace_all: Option<bool>,
    },
    /// Sets one file's whole content.
    Write {
        file: String,
        content: String,
    },
    /// Applies text in the `*** Begin Patch` format.
    Patch {
        text: String,
        changes: Vec<FileChange>,
    },
    /// Changes files in some other way, which only the tool's input describes.
    Change {
        changes: Vec<FileChange>,
    },
    /// Reads each path, or `cwd` when there is none. A path may hold a glob.
    Read {
        paths: Vec<String>,
        reach: Reach,
    },
    /// Gets each URL.
    Fetch {
        urls: Vec<String>,
    },
    /// A tool whose class the harness fixes, such as a web search.
    Classed(Class),
    /// A tool that the adapter does not know. The policy's `tools` may map it.
    Unknown,
    /// Bookkeeping that touches nothing.
    Inert,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Posix,
    PowerShell,
}

/// How much of a path a read tool sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// File names only.
    Names,
    /// The file's content.
    File,
    /// The content of everything beneath.
    Tree,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileChange {
    Write(String),
    Delete(String),
}

impl FileChange {
    pub fn path(&self) -> &str {
        let (Self::Write(path) | Self::Delete(path)) = self;
        path
    }
}

/// How a call that ran came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub failed: bool,
    pub exit_code: Option<i32>,
}

impl ToolCall {
    /// A call with no session, id or claim.
    pub fn new(
        tool: impl Into<String>,
        input: Value,
        action: Action,
        cwd: impl Into<String>,
    ) -> Self {
        let (tool, cwd) = (tool.into(), cwd.into());
        Self {
            tool,
            input,
            action,
            cwd,
            session: None,
            id: None,
            subagent: None,
            claim: None,
        }
    }

    /// A POSIX shell command, as Claude Code's `Bash` tool sends it.
    pub fn shell(command: impl Into<String>, cwd: impl Into<String>) -> Self {
        let command = command.into();
        let input = serde_json::json!({ "command": command });
        Self::new(
            "Bash",
            input,
            Action::Shell {
                command,
                dialect: Dialect::Posix,
            },
            cwd,
        )
    }
}
