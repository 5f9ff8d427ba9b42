//! The part of an event that surrounds the tool's input. Harnesses differ only in its spelling.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::input::{Input, join};
use super::{Adapter, Harness};
use crate::engine::call::{Action, Subagent, ToolCall};
use crate::engine::verdict::{Code, Denial};

const TOOL: &[&str] = &["/toolName", "/tool_name"];
const INPUT: &[&str] = &["/toolInput", "/toolArgs", "/tool_input"];

pub(super) struct Envelope<'a>(pub &'a Value);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Pre,
    Post,
    /// The separate post-tool event that some harnesses send for a failed call.
    Failure,
    /// About a tool, under a name that we do not know.
    Unknown,
    /// Not about a tool.
    Unrelated,
}

/// The key of a shell tool's input that moves the call to another directory.
#[derive(Clone, Copy)]
pub(super) enum Directory {
    At(&'static str),
    /// The harness ignores a relative path there.
    IfAbsolute(&'static str),
}

impl Directory {
    pub fn key(self) -> &'static str {
        let (Self::At(key) | Self::IfAbsolute(key)) = self;
        key
    }

    pub fn of<'a>(self, input: &Input<'a>) -> Result<Option<&'a str>, Denial> {
        let honoured = |path: &&str| matches!(self, Self::At(_)) || path.starts_with('/');
        Ok(input.optional(self.key())?.filter(honoured))
    }
}

impl<'a> Envelope<'a> {
    /// The first of these JSON pointers that leads to anything but null.
    pub fn value(&self, pointers: &[&str]) -> Option<&'a Value> {
        let mut values = pointers.iter().filter_map(|at| self.0.pointer(at));
        values.find(|value| !value.is_null())
    }

    /// The first of these JSON pointers that leads to some text.
    pub fn text(&self, pointers: &[&str]) -> Option<&'a str> {
        let mut texts = pointers
            .iter()
            .filter_map(|at| self.0.pointer(at)?.as_str());
        texts.find(|text| !text.is_empty())
    }

    /// Whether any of these JSON pointers leads to `true`.
    pub fn flag(&self, pointers: &[&str]) -> bool {
        let is_true = |at: &&str| self.0.pointer(at) == Some(&Value::Bool(true));
        pointers.iter().any(is_true)
    }

    pub fn tool(&self) -> Option<&'a str> {
        self.text(TOOL)
    }

    /// The tool's input, decoded if it came as a JSON object inside a string.
    pub fn input(&self) -> Value {
        let input = self.value(INPUT).unwrap_or(&Value::Null);
        decoded(input).unwrap_or_else(|| input.clone())
    }

    /// Every directory that the event places the session in.
    pub fn directories(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let roots = self.0.get("workspace_roots").and_then(Value::as_array);
        let named = ["cwd", "workspaceRoot"].map(|key| self.0.get(key));
        (named
            .into_iter()
            .flatten()
            .chain(roots.into_iter().flatten()))
        .filter_map(Value::as_str)
    }

    fn name(&self) -> Option<&'a str> {
        self.text(&["/hookEventName", "/hook_event_name"])
    }

    pub fn phase(&self) -> Phase {
        let Some(name) = self.name() else {
            // Copilot names no event.
            return match (self.value(&["/toolResult"]), self.value(&["/error"])) {
                _ if self.value(&["/toolArgs"]).is_none() => Phase::Pre,
                (Some(_), _) => Phase::Post,
                (None, Some(_)) => Phase::Failure,
                (None, None) => Phase::Pre,
            };
        };
        match name.replace('_', "").to_ascii_lowercase().as_str() {
            "pretooluse" | "pretoolcall" | "beforetool" => Phase::Pre,
            "posttooluse" | "posttoolcall" | "aftertool" => Phase::Post,
            "posttoolusefailure" => Phase::Failure,
            _ if self.value(TOOL).or(self.value(&["/command"])).is_some() => Phase::Unknown,
            _ => Phase::Unrelated,
        }
    }

    /// The harness whose marks the event bears, or else `installed`.
    pub fn sender(&self, installed: Harness) -> Harness {
        let has = |key| self.0.get(key).is_some();
        match self.name() {
            _ if has("cursor_version") => Harness::Cursor,
            _ if has("workspaceRoot") => Harness::Grok,
            _ if has("toolArgs") => Harness::Copilot,
            Some("BeforeTool" | "AfterTool") => Harness::Gemini,
            Some("pre_tool_call" | "post_tool_call") => Harness::Hermes,
            Some("PreToolUse") if matches!(installed, Harness::Gemini | Harness::Hermes) => {
                Harness::ClaudeCode
            }
            // Through Claude Code's hooks, Copilot speaks as Claude Code does, less the ids.
            Some(_)
                if installed == Harness::ClaudeCode
                    && has("timestamp")
                    && !has("tool_use_id")
                    && !has("transcript_path") =>
            {
                Harness::Copilot
            }
            _ => installed,
        }
    }

    pub fn call(&self, adapter: &Adapter) -> Result<ToolCall, Denial> {
        let tool = self.tool().ok_or_else(|| {
            let detail = "the event names no tool. Ask a person to run `approval doctor`";
            Denial::new(Code::Io, detail)
        })?;
        if self.flag(&["/toolInputTruncated", "/tool_input_truncated"]) {
            return Err(Denial::new(
                Code::Io,
                "the harness truncated the tool's input, so it cannot be judged. Split the call into smaller ones",
            ));
        }
        let value = self.input();
        let input = Input {
            tool,
            value: &value,
        };
        let action = (adapter.action)(&input)?;
        let is_shell = matches!(action, Action::Shell { .. });
        let directory = match adapter.directory {
            Some(directory) if is_shell => directory.of(&input)?,
            _ => None,
        };
        let cwd = self.text(&["/cwd", "/workspace_roots/0", "/workspaceRoot"]);
        let cwd = cwd.unwrap_or_default();
        let owned = |pointers| self.text(pointers).map(str::to_owned);
        Ok(ToolCall {
            tool: tool.into(),
            action,
            cwd: directory.map_or_else(|| cwd.into(), |directory| join(cwd, directory)),
            session: owned(&["/conversation_id", "/session_id", "/sessionId"]),
            id: owned(&["/tool_use_id", "/toolUseId", "/extra/tool_call_id"]),
            subagent: owned(&["/agent_id"]).map(|id| Subagent {
                id,
                kind: owned(&["/agent_type"]),
            }),
            claim: (input.get("description").and_then(Value::as_str))
                .filter(|_| is_shell)
                .map(str::to_owned),
            input: value,
        })
    }
}

/// The JSON object inside a string, as several harnesses send inputs and results.
pub(super) fn decoded(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?)
        .ok()
        .filter(Value::is_object)
}

/// Whether an event that cannot be read whole still says that its call is over. A tool's output may
/// be cut in the middle of a character, and a denial would only hide it from the model.
pub fn is_post_event(bytes: &[u8]) -> bool {
    #[derive(Deserialize, Serialize)]
    struct Names {
        hook_event_name: Option<String>,
        #[serde(rename = "hookEventName")]
        camel_case: Option<String>,
    }
    let names = serde_json::from_slice::<Names>(bytes).and_then(serde_json::to_value);
    names.is_ok_and(|names| matches!(Envelope(&names).phase(), Phase::Post | Phase::Failure))
}
