//! A call that every policy denies at once, for proving that a registered hook works.

use std::path::Path;

use serde_json::{Value, json};

use super::Registration;
use super::command::unguarded;
use super::setup::{Layout, Sessions};
use crate::engine::call::{Action, ToolCall};
use crate::engine::harness::Harness;
use crate::engine::json::with;

/// A verb that is a person's, whatever the policy says. So no approver is asked.
const COMMAND: &str = "approval grant doctor-probe";
const SESSION: &str = "approval-doctor";

/// Whom a probe tests.
#[derive(Clone, Copy)]
pub enum Probed {
    Hook,
    /// The hook hands the call on, though it has refused it.
    Controller,
}

impl Probed {
    fn id(self) -> &'static str {
        match self {
            Self::Hook => "probe",
            Self::Controller => "controller-probe",
        }
    }

    pub fn is_tested_by(self, call: &ToolCall) -> bool {
        is_probe(call) && call.id.as_deref() == Some(self.id())
    }
}

/// Whether `call` is a probe, whose refusal says nothing of any agent.
pub fn is_probe(call: &ToolCall) -> bool {
    call.session.as_deref() == Some(SESSION)
        && matches!(&call.action, Action::Shell { command, .. } if command == COMMAND)
}

/// How the harness would run a hook for a session in the project's root.
pub struct Probe {
    pub arguments: Vec<String>,
    /// The environment variable that would hold the root.
    pub root_variable: Option<&'static str>,
    pub event: Value,
}

impl Harness {
    /// Whether a shell would run this program for `hook`, and nothing else.
    pub fn runs_only_the_gate(self, hook: &Registration, binary: &Path) -> bool {
        let mut line = unguarded(&hook.line, self).unwrap_or(&hook.line).to_owned();
        if let Sessions::Variable(name) = self.adapter().setup.sessions {
            line = line.replace(&format!("\"${name}\""), "");
        }
        let program = &hook.command.program;
        let is_plain = |letter: char| letter.is_alphanumeric() || " /._-:=".contains(letter);
        (program == "approval" || binary == Path::new(program))
            && line.starts_with(&format!("{program} hook "))
            && line.chars().all(is_plain)
    }

    pub fn probe(self, hook: &Registration, root: &Path, probed: Probed) -> Probe {
        let (adapter, root) = (self.adapter(), root.to_string_lossy());
        let mut input = json!({ "command": COMMAND });
        if let Some(directory) = adapter.directory {
            input = with(input, json!({ directory.key(): root }));
        }
        Probe {
            arguments: match adapter.setup.layout {
                Layout::Hermes => shlex::split(&hook.line).unwrap_or_default(),
                Layout::Grouped | Layout::Versioned { .. } => {
                    vec!["/bin/sh".into(), "-c".into(), hook.line.clone()]
                }
            },
            root_variable: match adapter.setup.sessions {
                Sessions::Variable(name) => Some(name),
                Sessions::Directory | Sessions::Everywhere => None,
            },
            event: json!({
                "hook_event_name": adapter.setup.pre,
                "session_id": SESSION,
                "tool_use_id": probed.id(),
                "model": "none",
                "cwd": root,
                "tool_name": adapter.setup.shell_tool,
                "tool_input": input,
            }),
        }
    }

    /// The reason in what a hook printed, if that is exactly this harness's denial.
    pub fn denial_in(self, stdout: &[u8]) -> Option<String> {
        let body: Value = serde_json::from_slice(stdout).ok()?;
        let fields = body
            .get("hookSpecificOutput")
            .unwrap_or(&body)
            .as_object()?;
        let mut texts = fields.values().filter_map(Value::as_str);
        texts
            .find(|text| (self.adapter().answers.deny)(text) == body)
            .map(String::from)
    }
}
