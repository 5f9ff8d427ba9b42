//! Each harness's dialect: its events in, its verdicts out.

mod adapter;
pub mod bridge;
mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod envelope;
mod gemini;
mod grok;
mod hermes;
mod input;
pub mod install;
mod muse;
mod outcome;
pub mod patch;
mod qwen;
mod reply;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde_json::Value;

use super::call::{Action, Outcome, ToolCall};
use super::gate::Patience;
use super::verdict::{Code, Denial};
use adapter::{Adapter, Version, Waits};
pub use codex::reports_directory as codex_reports_directory;
pub use envelope::is_post_event;
use envelope::{Envelope, Phase};
use input::Input;
pub use reply::Reply;

/// Environment variables that harnesses set in an agent's shell, and a person's shell lacks.
pub const AGENT_MARKERS: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "COPILOT_AGENT_SESSION_ID",
    "COPILOT_CLI",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "HERMES_SESSION_ID",
    "QWEN_CODE",
    "QWEN_CODE_SESSION_ID",
];

macro_rules! harnesses {
    ($($variant:ident $module:ident $name:literal,)*) => {
        /// A program that runs an agent and calls the hook.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Harness { $($variant,)* }

        impl Harness {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn adapter(self) -> &'static Adapter {
                match self { $(Self::$variant => &$module::ADAPTER,)* }
            }
        }
    };
}

harnesses! {
    ClaudeCode claude_code "claude-code",
    Codex codex "codex",
    Cursor cursor "cursor",
    Grok grok "grok",
    Muse muse "muse",
    Hermes hermes "hermes",
    Gemini gemini "gemini",
    Copilot copilot "copilot",
    Qwen qwen "qwen",
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A call that waits for a verdict.
    Pre(ToolCall),
    /// A call that is over. There is no outcome when the event does not say how it ended.
    Post {
        call: ToolCall,
        outcome: Option<Outcome>,
    },
    /// Nothing waits for a verdict, and there is nothing to record.
    Ignored,
}

impl Harness {
    /// The product's name, for people.
    pub fn title(self) -> &'static str {
        self.adapter().title
    }

    /// Translates a hook event. A post-tool event is never refused.
    ///
    /// A hook asks [`Self::stands_aside`] first, which also serves its `--project-only` flag.
    pub fn read(self, event: &Value, installed_version: Option<&str>) -> Result<Event, Denial> {
        let (adapter, envelope) = (self.adapter(), Envelope(event));
        let sender = self.sender(event);
        match envelope.phase() {
            Phase::Pre if sender != self => Err(Denial::new(
                Code::ForeignEnvelope,
                format!(
                    "{} called the hook that is installed for {}. Ask a person to run `approval install {sender}`",
                    sender.title(),
                    self.title(),
                ),
            )),
            Phase::Pre => {
                let call = envelope.call(adapter)?;
                (adapter.admit)(&envelope, &call, installed_version)?;
                Ok(Event::Pre(call))
            }
            Phase::Post | Phase::Failure if sender == self => {
                let outcome = (adapter.outcome)(&envelope);
                let post = |call| Event::Post { call, outcome };
                Ok(envelope.call(adapter).map_or(Event::Ignored, post))
            }
            Phase::Unknown => Err(Denial::new(
                Code::Io,
                "the event is about a tool, but is neither a pre-tool nor a post-tool event. Ask a person to run `approval doctor`",
            )),
            Phase::Post | Phase::Failure | Phase::Unrelated => Ok(Event::Ignored),
        }
    }

    /// The version that the harness states. It is for the record, and no verdict may rest on it.
    pub fn stated_version(
        self,
        event: &Value,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Option<String> {
        match self.adapter().version {
            Version::Unstated => None,
            Version::InEvent(pointer) => Envelope(event).text(&[pointer]).map(String::from),
            Version::InVariable(name, read) => read(&variable(name)?),
        }
    }

    /// Who sent an event to this harness's hook. Some harnesses load the hooks of others.
    fn sender(self, event: &Value) -> Self {
        Envelope(event).sender(self)
    }

    /// What `tool` does with `input`.
    pub fn action(self, tool: &str, input: &Value) -> Result<Action, Denial> {
        (self.adapter().action)(&Input { tool, value: input })
    }

    /// Where a shell tool with this `input` runs, for a host that may have worked that into `cwd`.
    pub fn directory(self, input: &Value, cwd: &str) -> Result<String, Denial> {
        let setup = &self.adapter().setup;
        let input = Input {
            tool: setup.shell_tool,
            value: input,
        };
        let named = self.adapter().directory.map(|key| key.of(&input));
        Ok(match named.transpose()?.flatten() {
            Some(folder) if !cwd.ends_with(&format!("/{folder}")) => input::join(cwd, folder),
            _ => cwd.into(),
        })
    }

    /// Whether the harness runs a rewritten input in place of the agent's.
    pub fn can_rewrite(self) -> bool {
        self.adapter().answers.rewrite.is_some()
    }

    /// The longest timeout that the harness honours.
    fn max_cap(self) -> Option<Duration> {
        self.adapter().waits.max_cap
    }

    /// The longest safe wait, where the harness's timeout is fixed and too short to serve as a cap.
    pub fn max_wait(self) -> Option<Duration> {
        self.adapter().waits.longest
    }

    /// How long a hook with this `--timeout` and `--harness-cap` waits, within the harness's limits.
    pub fn patience(self, timeout: Option<Duration>, cap: Option<Duration>) -> Patience {
        self.adapter().waits.patience(timeout, cap)
    }

    /// The name for a record's `harness` field, if the log format accepts it.
    pub fn logged_name(self) -> Option<&'static str> {
        self.adapter().logged.then(|| self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a harness: choose one of {names}", names = names())]
pub struct UnknownHarness(String);

fn names() -> String {
    let names: Vec<_> = Harness::ALL.iter().map(|harness| harness.name()).collect();
    names.join(", ")
}

impl FromStr for Harness {
    type Err = UnknownHarness;

    fn from_str(name: &str) -> Result<Self, UnknownHarness> {
        let found = Self::ALL.iter().find(|harness| harness.name() == name);
        found.copied().ok_or_else(|| UnknownHarness(name.into()))
    }
}

impl fmt::Display for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
