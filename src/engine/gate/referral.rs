//! Puts to a controller what would otherwise be put to a person.

use serde_json::{Value, json};

use super::records::Call;
use super::{Attempt, Gate, Step, binding};
use crate::engine::call::{Action, ToolCall};
use crate::engine::class::Class;
use crate::engine::digest::Digest;
use crate::engine::mask;
use crate::engine::store::Durability;
use crate::engine::verdict::{Allowance, Code, Denial, Verdict};

/// Room for the excerpt of an unrecognised answer, and for what is said about it.
const DETAIL_UNITS: usize = 1400;

/// How far a call has got with its controller.
pub(super) enum Referral {
    Unneeded,
    /// These classes ask. Until the controller answers, the call stands denied.
    Needed(Vec<Class>),
    Answered {
        controller: String,
        /// The hash of the agent's own call, when the controller rewrote it.
        original: Option<Digest>,
    },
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

    /// What each record of the call says about its controller.
    pub(super) fn referral_fields(&self) -> Value {
        match &self.referral {
            Some(Referral::Answered {
                controller,
                original,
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

impl Gate {
    /// Decides the call here, and calls `ask` with the classes that need a person, if any do.
    ///
    /// No lock is held while `ask` runs, so what it allows is judged and charged anew.
    pub fn refer(
        &self,
        mut attempt: Attempt,
        ask: impl FnOnce(&ToolCall, &[Class]) -> Referred,
    ) -> Verdict {
        attempt.referral = Some(Referral::Unneeded);
        let local = self.verdict_now(&mut attempt);
        let Some(Referral::Needed(classes)) = &attempt.referral else {
            return local;
        };
        let Referred { controller, answer } = ask(&attempt.call, classes);
        attempt.referral = Some(Referral::Answered {
            controller: controller.clone(),
            original: None,
        });
        match answer.and_then(|rewritten| self.follow(&mut attempt, controller, rewritten)) {
            Ok(verdict) => verdict,
            Err(denial) => {
                // The call is denied whether or not that can be written.
                let _ = self.record_denial(&attempt, &denial);
                Verdict::Deny(denial)
            }
        }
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
        controller: String,
        rewritten: Option<ToolCall>,
    ) -> Result<Verdict, Denial> {
        let reason = format!("allowed by the controller {controller}");
        let updated_input = rewritten.as_ref().map(|call| call.input.clone());
        if let Some(mut call) = rewritten {
            let original = binding::payload(&attempt.call, &self.store.location.root)?;
            attempt.referral = Some(Referral::Answered {
                controller,
                original: Some(original.hash()),
            });
            // An inert call would pass with no record, and with no word of the rewrite.
            if call.action == Action::Inert {
                call.action = Action::Unknown;
            }
            attempt.call = call;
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
                match denial.code {
                    Code::NotAttested | Code::Interrupted => Err(denial),
                    _ => Ok(Verdict::Deny(denial)),
                }
            }
        }
    }

    fn record_denial(&self, attempt: &Attempt, denial: &Denial) -> Result<(), Denial> {
        let policy = self
            .store
            .policy()
            .map_err(|error| self.unloadable(&error))?;
        let judged = &self.judge(attempt, &policy)?;
        let mut draft = Call { attempt, judged }.registration(&judged.task, Some(denial.code));
        let detail = json!({ "detail": mask::line(&denial.detail, DETAIL_UNITS) });
        draft.payload = super::records::with(draft.payload, detail);
        let mut ledger = self.lock()?;
        let mut batch = ledger.batch();
        batch.push(draft)?;
        Ok(ledger.append(batch, Durability::Synced)?)
    }
}
