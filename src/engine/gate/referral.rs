//! Puts to a controller what would otherwise be put to a person.

use std::mem;

use serde_json::{Value, json};

use super::records::Call;
use super::{Attempt, Gate, Step, binding};
use crate::engine::call::{Action, ToolCall};
use crate::engine::class::Class;
use crate::engine::digest::Digest;
use crate::engine::json::with;
use crate::engine::mask;
use crate::engine::policy::Policy;
use crate::engine::store::Durability;
use crate::engine::verdict::{Allowance, Code, Denial, Verdict};

/// Room for the excerpt of an unrecognised answer, and for what is said about it.
const DETAIL_UNITS: usize = 1400;

/// How far a call has got with its controller.
pub(super) enum Referral {
    Unneeded,
    /// Until the controller answers, the call stands denied.
    Needed(Need),
    Answered {
        controller: String,
        /// The classes that it was asked about.
        asked: Vec<Class>,
        /// The hash of the agent's own call, when the controller rewrote it.
        original: Option<Digest>,
    },
}

/// Why a call needs a person.
#[derive(Clone, Debug, Default)]
pub struct Need {
    pub classes: Vec<Class>,
    /// Whether a run of failures sends its side effects to one, whatever their classes.
    pub after_failures: bool,
}

/// What came of asking a controller.
pub struct Referred {
    /// Its address, with nothing secret in it.
    pub controller: String,
    /// An allow may bring a call to run in place of the agent's.
    pub answer: Result<Option<ToolCall>, Denial>,
}

impl Attempt {
    pub(super) fn is_allowed_by_controller(&self) -> bool {
        matches!(self.referral, Some(Referral::Answered { .. }))
    }

    /// An allow covers what the controller was asked about, and all of a call that it wrote itself.
    pub(super) fn controller_covers(&self, classes: &[Class]) -> bool {
        matches!(&self.referral, Some(Referral::Answered { asked, original, .. })
            if original.is_some() || classes.iter().all(|class| asked.contains(class)))
    }

    fn note_original(&mut self, hash: Option<Digest>) {
        if let Some(Referral::Answered { original, .. }) = &mut self.referral {
            *original = hash;
        }
    }

    /// What each record of the call says about its controller.
    pub(super) fn referral_fields(&self) -> Value {
        match &self.referral {
            Some(Referral::Answered {
                controller,
                original,
                ..
            }) => json!({ "controller": controller, "original_payload_hash": original }),
            _ => Value::Null,
        }
    }
}

pub(super) fn unasked() -> Denial {
    Denial::new(
        Code::ControllerUnavailable,
        "the controller was not asked. Make the call again",
    )
}

/// Whether a step that ends in this refusal writes a record of it.
fn is_recorded(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        HumanOnly
            | Opaque
            | Unclassified
            | LaunchUnruled
            | Unattended
            | SandboxRequired
            | BudgetExceeded
    )
}

impl Gate {
    /// Decides the call here, and calls `ask` if it needs a person.
    ///
    /// No lock is held while `ask` runs, so what it allows is judged and charged anew. If the call
    /// has come to need a person for more by then, `ask` is called again.
    pub fn refer(
        &self,
        mut attempt: Attempt,
        ask: impl Fn(&ToolCall, &Need) -> Referred,
    ) -> Verdict {
        attempt.referral = Some(Referral::Unneeded);
        let mut verdict = self.verdict_now(&mut attempt);
        while let Some(Referral::Needed(need)) = attempt.referral.take() {
            // Read now, so that the outcome can be recorded whatever becomes of the file.
            let policy = match self.store.policy() {
                Ok(policy) => policy,
                Err(error) => return Verdict::Deny(self.unloadable(&error)),
            };
            let Referred { controller, answer } = ask(&attempt.call, &need);
            let reason = format!("allowed by the controller {controller}");
            attempt.referral = Some(Referral::Answered {
                controller,
                asked: need.classes,
                original: None,
            });
            let followed =
                answer.and_then(|rewritten| self.follow(&mut attempt, reason, rewritten));
            verdict = followed.unwrap_or_else(|denial| {
                // The call is denied whether or not that can be written.
                let _ = self.record_denial(&attempt, &policy, &denial);
                Verdict::Deny(denial)
            });
        }
        verdict
    }

    /// An attempt with a controller opens no question, so one step decides it.
    fn verdict_now(&self, attempt: &mut Attempt) -> Verdict {
        match self.step(attempt) {
            Step::Done(verdict) => verdict,
            Step::Wait(_) => Verdict::Deny(unasked()),
        }
    }

    /// Starts what the controller allowed. An error is a denial that is not on record yet.
    fn follow(
        &self,
        attempt: &mut Attempt,
        reason: String,
        rewritten: Option<ToolCall>,
    ) -> Result<Verdict, Denial> {
        let updated_input = rewritten.as_ref().map(|call| call.input.clone());
        let mut agents_own = None;
        if let Some(mut call) = rewritten {
            let original = binding::payload(&attempt.call, &self.store.location.root)?;
            attempt.note_original(Some(original.hash()));
            // An inert call would pass with no record, and with no word of the rewrite.
            if call.action == Action::Inert {
                call.action = Action::Unknown;
            }
            agents_own = Some(mem::replace(&mut attempt.call, call));
        }
        match self.verdict_now(attempt) {
            // The gate may have wrapped the call in the sandbox, and that is what must run.
            Verdict::Allow(allowance) => Ok(Verdict::Allow(Allowance {
                reason,
                updated_input: allowance.updated_input.or(updated_input),
            })),
            Verdict::Pass => Ok(Verdict::Allow(Allowance {
                reason,
                updated_input: attempt.wrapped_input().or(updated_input),
            })),
            Verdict::Deny(mut denial) => {
                if updated_input.is_some() {
                    denial
                        .detail
                        .insert_str(0, "as the controller rewrote the call, ");
                }
                if matches!(attempt.referral, Some(Referral::Needed(_))) || is_recorded(denial.code)
                {
                    return Ok(Verdict::Deny(denial));
                }
                // A rewrite that cannot be judged cannot be described in a record either.
                let is_unjudged =
                    matches!(denial.code, Code::Unparseable | Code::Deadline | Code::Io);
                if let Some(call) = agents_own.filter(|_| is_unjudged) {
                    attempt.call = call;
                    attempt.note_original(None);
                }
                Err(denial)
            }
        }
    }

    fn record_denial(
        &self,
        attempt: &Attempt,
        policy: &Policy,
        denial: &Denial,
    ) -> Result<(), Denial> {
        let judged = &self.judge(attempt, policy)?;
        let mut draft = Call { attempt, judged }.registration(&judged.task, Some(denial.code));
        let detail = json!({ "detail": mask::line(&denial.detail, DETAIL_UNITS) });
        draft.payload = with(draft.payload, detail);
        let mut ledger = self.lock()?;
        let mut batch = ledger.batch();
        batch.push(draft)?;
        Ok(ledger.append(batch, Durability::Synced)?)
    }
}
