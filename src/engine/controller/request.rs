//! The question, as a host writes it and a controller reads it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::call::{Action, Dialect, Subagent, ToolCall};
use crate::engine::class::Class;
use crate::engine::gate::Need;
use crate::engine::harness::Harness;
use crate::engine::verdict::Denial;

const NO_ID: &str = "(no tool_use_id)";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    tool_name: String,
    tool_use_id: Option<String>,
    tool_input: Value,
    session_key: Option<String>,
    session_id: Option<String>,
    cwd: Option<String>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    runtime: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shell_dialect: Option<String>,
    /// Our addition: the classes that made the host ask. It has seen links and branches that the
    /// controller cannot.
    #[serde(default)]
    pub classes: Vec<Class>,
    /// Our addition: a run of failures made the host ask. The controller hears of no outcomes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub after_failures: bool,
}

impl Request {
    pub fn new(call: &ToolCall, harness: Harness, session_key: String, need: &Need) -> Self {
        let kind = match &call.action {
            Action::Shell { .. } => "shell",
            Action::Read { .. } => "file_read",
            Action::Write { .. } => "file_write",
            Action::Edit { .. } | Action::Patch { .. } | Action::Change { .. } => "file_edit",
            Action::Fetch { .. } => "web",
            Action::Classed(class) if *class == Class::READ_WEB => "web",
            _ if call.tool.starts_with("mcp_") => "mcp",
            _ => "other",
        };
        let dialect = match call.action {
            Action::Shell {
                dialect: Dialect::Posix,
                ..
            } => Some("posix"),
            Action::Shell { .. } => Some("powershell"),
            _ => None,
        };
        let subagent = call.subagent.as_ref();
        Self {
            tool_name: call.tool.clone(),
            tool_use_id: Some(call.id.as_deref().unwrap_or(NO_ID).into()),
            tool_input: call.input.clone(),
            session_key: Some(session_key),
            session_id: Some(call.session.clone().unwrap_or_default()),
            cwd: Some(call.cwd.clone()),
            agent_id: subagent.map(|agent| agent.id.clone()),
            agent_type: subagent.and_then(|agent| agent.kind.clone()),
            tool_kind: Some(kind.into()),
            runtime: Some(harness.name().into()),
            shell_dialect: dialect.map(String::from),
            classes: need.classes.clone(),
            after_failures: need.after_failures,
        }
    }

    /// Whose tools the request names. The protocol began with Claude Code's.
    pub fn harness(&self) -> Harness {
        let runtime = self.runtime.as_deref().unwrap_or_default().to_lowercase();
        let mut all = Harness::ALL.iter().copied();
        all.find(|harness| runtime.contains(harness.name()))
            .unwrap_or(Harness::ClaudeCode)
    }

    pub fn into_call(mut self) -> Result<ToolCall, Denial> {
        let harness = self.harness();
        let mut action = harness.action(&self.tool_name, &self.tool_input)?;
        let mut claim = None;
        match &mut action {
            Action::Shell { dialect, .. } => {
                let description = self.tool_input.get("description");
                claim = description.and_then(Value::as_str).map(String::from);
                self.cwd =
                    Some(harness.directory(&self.tool_input, &self.cwd.unwrap_or_default())?);
                if self.shell_dialect.is_some_and(|name| name != "posix") {
                    *dialect = Dialect::PowerShell;
                }
            }
            Action::Inert if !self.classes.is_empty() => action = Action::Unknown,
            _ => {}
        }
        // A grant for a session must end with the agent's, and never reach another key's.
        let names = [self.session_key, self.session_id].into_iter().flatten();
        let session: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        let (cwd, kind) = (self.cwd.unwrap_or_default(), self.agent_type);
        Ok(ToolCall {
            session: (!session.is_empty()).then(|| session.join(":")),
            id: self.tool_use_id.filter(|id| id != NO_ID),
            subagent: self.agent_id.map(|id| Subagent { id, kind }),
            claim,
            ..ToolCall::new(self.tool_name, self.tool_input, action, cwd)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(extra: Value) -> ToolCall {
        let mut body = json!({ "toolName": "Bash", "toolUseId": NO_ID, "toolInput": { "command": "ls" }, "sessionKey": "job-9", "sessionId": "", "cwd": "/srv", "agentId": null, "agentType": "main" });
        let fields = body.as_object_mut().unwrap();
        fields.extend(extra.as_object().unwrap().clone());
        let request: Request = serde_json::from_value(body).unwrap();
        request.into_call().unwrap()
    }

    #[test]
    fn placeholders_name_no_call_and_no_subagent() {
        let session = Some("job-9".into());
        let expected = ToolCall {
            session,
            ..ToolCall::shell("ls", "/srv")
        };
        assert_eq!(read(json!({})), expected);
    }

    #[test]
    fn only_posix_text_is_read_as_posix() {
        for name in ["powershell", "cmd"] {
            let (command, dialect) = ("ls".into(), Dialect::PowerShell);
            let call = read(json!({ "shellDialect": name, "runtime": "codex" }));
            assert_eq!(call.action, Action::Shell { command, dialect });
        }
    }

    #[test]
    fn each_harness_is_known_by_the_name_that_we_send() {
        for harness in Harness::ALL {
            let request = Request::new(
                &ToolCall::shell("ls", "/"),
                *harness,
                "k".into(),
                &Need::default(),
            );
            assert_eq!(request.harness(), *harness);
        }
    }
}
