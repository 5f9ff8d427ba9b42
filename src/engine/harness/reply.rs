//! A verdict as the bytes and the exit code that a harness obeys.

use serde_json::{Value, json};

use super::Harness;
use super::envelope::{Directory, Envelope, Phase};
use crate::engine::call::ToolCall;
use crate::engine::json::with;
use crate::engine::verdict::{Allowance, Code, Denial, Verdict};

#[must_use]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: u8,
    /// The reason, if it is a denial.
    reason: Option<String>,
}

/// How one harness is answered.
pub(super) struct Answers {
    /// Lets a call run, for this reason. `None` prints nothing.
    pub allow: fn(&Envelope, &str) -> Option<Value>,
    /// Leaves a call to the harness.
    pub pass: fn() -> Option<Value>,
    pub deny: fn(&str) -> Value,
    pub deny_by_exit_code: bool,
    /// Whether `"continue": false` ends the agent's turn.
    pub can_interrupt: bool,
    pub rewrite: Option<Rewrite>,
}

/// Lets a call run with another input, for this reason. `None` when that input cannot be conveyed.
type Rewrite = fn(&Envelope, &str, &Value) -> Option<Value>;

impl Answers {
    /// Claude Code's shape, which several harnesses took over.
    pub const NESTED: Self = Self {
        allow: |_, reason| Some(nested(decision("allow", reason))),
        pass: || None,
        deny: |reason| nested(decision("deny", reason)),
        deny_by_exit_code: false,
        can_interrupt: false,
        rewrite: None,
    };
}

pub(super) fn decision(word: &str, reason: &str) -> Value {
    json!({ "permissionDecision": word, "permissionDecisionReason": reason })
}

pub(super) fn nested(fields: Value) -> Value {
    json!({ "hookSpecificOutput": with(fields, json!({ "hookEventName": "PreToolUse" })) })
}

impl Reply {
    /// Gives a denial exit code 2, for which harnesses show the model stderr.
    pub fn by_exit_code(self) -> Self {
        match &self.reason {
            Some(reason) => Self {
                stderr: format!("{reason}\n"),
                exit_code: 2,
                ..self
            },
            None => self,
        }
    }
}

impl Harness {
    /// Answers `event` in its sender's dialect. There is no event when the input was unreadable.
    pub fn reply(self, verdict: &Verdict, event: Option<&Value>) -> Reply {
        let envelope = Envelope(event.unwrap_or(&Value::Null));
        if !matches!(envelope.phase(), Phase::Pre | Phase::Unknown) {
            return Reply::default();
        }
        let sender = envelope.sender(self);
        match verdict {
            Verdict::Allow(allowance) => sender.allow(allowance, &envelope),
            Verdict::Pass => printing((sender.adapter().answers.pass)()),
            Verdict::Deny(denial) => sender.deny(denial),
        }
    }

    /// `call`, which `event` brought, with another input. Fails if the harness would not run that.
    pub fn rewritten(
        self,
        event: &Value,
        call: &ToolCall,
        input: Value,
    ) -> Result<ToolCall, Denial> {
        self.rewrite(&Envelope(event), "", &input)?;
        let action = self.action(&call.tool, &input).map_err(|cause| {
            let detail = format!(
                "the call was allowed with a changed input that is not valid: {}",
                cause.detail
            );
            Denial::new(Code::ControllerUnrecognised, detail)
        })?;
        Ok(ToolCall {
            input,
            action,
            ..call.clone()
        })
    }

    fn allow(self, allowance: &Allowance, event: &Envelope) -> Reply {
        let reason = &allowance.reason;
        match &allowance.updated_input {
            None => printing((self.adapter().answers.allow)(event, reason)),
            Some(input) => self
                .rewrite(event, reason, input)
                .map_or_else(|denial| self.deny(&denial), |body| printing(Some(body))),
        }
    }

    fn rewrite(self, event: &Envelope, reason: &str, input: &Value) -> Result<Value, Denial> {
        let (adapter, title) = (self.adapter(), self.title());
        // The rewritten call was judged in the directory of the original.
        let moves = |at: Directory| input.get(at.key()) != event.input().get(at.key());
        let rewritten = (adapter.answers.rewrite)
            .filter(|_| !adapter.directory.is_some_and(moves))
            .and_then(|rewrite| rewrite(event, reason, input));
        rewritten.ok_or_else(|| Denial::new(
            Code::ControllerUnrecognised,
            format!("the call was allowed with a changed input that {title} cannot be made to run. Ask a person how to change the call"),
        ))
    }

    fn deny(self, denial: &Denial) -> Reply {
        let (answers, reason) = (&self.adapter().answers, denial.to_string());
        let mut body = (answers.deny)(&reason);
        if denial.interrupt && answers.can_interrupt {
            body = with(body, json!({ "continue": false, "stopReason": reason }));
        }
        let reply = Reply {
            reason: Some(reason),
            ..printing(Some(body))
        };
        if answers.deny_by_exit_code {
            reply.by_exit_code()
        } else {
            reply
        }
    }
}

fn printing(body: Option<Value>) -> Reply {
    Reply {
        stdout: body.map(|body| format!("{body}\n")).unwrap_or_default(),
        ..Reply::default()
    }
}
