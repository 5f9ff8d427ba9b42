//! A person opens or closes a window, in which calls pass without a question.

use std::time::Duration;

use serde_json::json;

use super::answer::checked_note;
use super::{Gate, Person, Refusal};
use crate::engine::log::{Draft, Event, Head};
use crate::engine::policy::{Policy, Rule};
use crate::engine::state::{LONGEST_WINDOW, Window};
use crate::engine::time::exact;

impl Gate {
    /// Lets calls pass without a question for a time.
    pub fn open_window(
        &self,
        person: &Person,
        duration: Duration,
        reason: &str,
    ) -> Result<Window, Refusal> {
        if duration.is_zero() || duration > LONGEST_WINDOW {
            return Err(Refusal::new(
                "gate-duration-invalid",
                "a window lasts more than no time, and at most 24h",
            ));
        }
        let reason = checked_note(Some(reason))?
            .ok_or_else(|| Refusal::new("gate-reason-required", "say why, with `--reason`"))?;
        self.record_as(person, |ledger, batch| {
            check_approvers(&self.attested_policy(ledger)?, person)?;
            let until = ledger.now() + duration;
            let payload = json!({
                "duration": exact(duration),
                "expires_at": until,
                "reason": reason,
                "scope": "hook",
            });
            let opening = Draft::new(Event::GateOpened, &person.actor, payload);
            Ok(Window {
                seq: person.write(batch, opening)?.seq,
                by: person.actor.to_string(),
                reason: reason.into(),
                until,
            })
        })
    }

    pub fn close_window(&self, person: &Person, note: Option<&str>) -> Result<Head, Refusal> {
        let note = checked_note(note)?;
        self.record_as(person, |ledger, batch| {
            let window = ledger.state().open_window(ledger.now());
            let window =
                window.ok_or_else(|| Refusal::new("gate-not-open", "no window is open"))?;
            let payload = json!({ "opened_seq": window.seq, "note": note });
            person.write(batch, Draft::new(Event::GateClosed, &person.actor, payload))
        })
    }
}

/// A window grants every class at once, so each list of approvers must allow it.
fn check_approvers(policy: &Policy, person: &Person) -> Result<(), Refusal> {
    let excludes = |rule: &&Rule| !rule.admits(person.actor.as_str());
    policy.rules.iter().find(excludes).map_or(Ok(()), |rule| {
        let (pattern, approvers) = (&rule.pattern, rule.approvers.join(", "));
        let message =
            format!("a window would let {pattern} pass, which only {approvers} can grant");
        Err(Refusal::new("actor-not-approver", message))
    })
}
