//! Takes a session's requests to the gate, and tells the user what came of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::cli::output::{note, print_quoted};
use crate::cli::waiting::Waiter;
use crate::engine::call::{Outcome, ToolCall};
use crate::engine::gate::{Attempt, Caller, Gate, summary};
use crate::engine::harness::bridge::{Answer, Host};
use crate::engine::verdict::{Allowance, Code, Denial, Verdict};

pub(super) struct Relay {
    pub gate: Gate,
    pub caller: Caller,
    pub interval: Duration,
    pub cancelled: Arc<AtomicBool>,
    /// Set when the server is no longer there to hear an answer.
    pub is_deserted: Arc<AtomicBool>,
    /// Whether what happens is kept for a report, and not printed.
    pub quiet: bool,
    pub answers: Vec<Value>,
    pub messages: Vec<String>,
}

impl Host for Relay {
    fn decide(&mut self, call: &ToolCall) -> Result<(), Denial> {
        // Where the hook is installed too, it has been asked about this call a moment ago.
        if self.gate.has_started(call, &self.caller.actor)? {
            return Ok(());
        }
        let is_deserted =
            || self.is_deserted.load(Ordering::Relaxed) || self.cancelled.load(Ordering::Relaxed);
        let attempt = Attempt::new(call.clone(), self.caller.clone());
        attempt.cancelled.store(is_deserted(), Ordering::Relaxed);
        let waiter = Waiter {
            started: Instant::now(),
            interval: self.interval,
            is_deserted: &is_deserted,
        };
        match waiter.verdict(&self.gate, attempt) {
            Verdict::Allow(Allowance {
                updated_input: None,
                ..
            })
            | Verdict::Pass => Ok(()),
            Verdict::Allow(_) => Err(Denial::new(
                Code::ControllerUnrecognised,
                "the call was allowed with a changed input, which the bridge cannot convey. Ask a person how to change it",
            )),
            Verdict::Deny(denial) => Err(denial),
        }
    }

    fn answered(
        &mut self,
        Answer {
            method,
            call,
            decline,
        }: Answer,
    ) {
        let subject = call.as_ref().map_or_else(|| method.clone(), summary);
        match &decline {
            _ if self.quiet => self.answers.push(json!({
                "method": method,
                "itemId": call.and_then(|call| call.id),
                "summary": subject,
                "decision": if decline.is_none() { "accept" } else { "decline" },
                "code": decline.as_ref().map(|decline| decline.code()),
                "detail": decline.as_ref().map(ToString::to_string),
            })),
            None => note(format_args!("accepted: {subject}")),
            Some(decline) => note(format_args!(
                "declined: {subject}: {}: {decline}",
                decline.code()
            )),
        }
    }

    fn ended(&mut self, call: &ToolCall, outcome: Outcome) {
        if let Err(denial) = self.gate.report(call, &self.caller.actor, outcome) {
            note(format_args!("an outcome was not recorded: {denial}"));
        }
    }

    fn said(&mut self, message: &str) {
        if self.quiet {
            self.messages.push(message.into());
        } else {
            // The turn goes on even if nobody reads it.
            let _ = print_quoted(message);
        }
    }
}
