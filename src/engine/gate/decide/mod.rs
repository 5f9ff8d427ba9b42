//! The decision, made under the lock: refuse, run, spend a grant, or ask.

mod ask;
mod question;
mod refuse;
mod start;

pub(super) use refuse::turned_down;

use std::io;

use super::attempt::Held;
use super::judge::{Judged, Part};
use super::limits::{Limits, Stage};
use super::records::Call;
use super::referral::{self, Need, Referral};
use super::{Attempt, Gate, Step, Syncing, Wait, draw, signed};
use crate::engine::call::Action;
use crate::engine::class::Class;
use crate::engine::log::Batch;
use crate::engine::policy::Level;
use crate::engine::state::Status;
use crate::engine::store::{Durability, Ledger};
use crate::engine::verdict::{Allowance, Code, Denial, Verdict};

/// What a decision comes to, once its records are written.
enum Conclusion {
    Allow(String),
    Deny(Denial),
    /// The controller is to be asked.
    Refer(Need),
    Wait {
        task: String,
        seq: u64,
        adopted: bool,
    },
}

impl From<io::Error> for Denial {
    fn from(cause: io::Error) -> Self {
        Self::new(
            Code::AppendFailed,
            format!("the call could not be recorded: {cause}. Try again, or tell a person"),
        )
    }
}

impl Gate {
    pub(super) fn decide(&self, attempt: &mut Attempt) -> Result<Step, Denial> {
        if attempt.call.action == Action::Inert {
            return Ok(Step::Done(Verdict::Pass));
        }
        let policy = self
            .store
            .policy()
            .map_err(|error| self.unloadable(&error))?;
        let judged = self.judge_contained(attempt, &policy)?;
        let mut ledger = self.lock()?;
        if attempt.is_cancelled() {
            return Err(Attempt::interruption());
        }
        let attested = ledger.state().attests(&policy);
        if !attested
            && self
                .store
                .policy()
                .is_ok_and(|newer| newer.digest != policy.digest)
        {
            drop(ledger);
            return self.decide(attempt);
        }

        let mut decision = Decision::new(self, &ledger, attempt, &judged);
        let conclusion = if attested {
            decision.conclude()?
        } else {
            decision.refuse_unattested()?
        };
        let (grounds, in_window) = (
            decision.grounds(),
            ledger.state().open_window(ledger.now()).is_some(),
        );
        let Decision { batch, asking, .. } = decision;
        let unasked = asking.is_empty() && matches!(conclusion, Conclusion::Allow(_));
        let durability = if unasked && judged.parts.iter().all(|part| part.class.is_read()) {
            Durability::Written
        } else if unasked && attempt.syncing == Syncing::Deferred {
            attempt.syncing = Syncing::Owed;
            Durability::Written
        } else {
            Durability::Synced
        };
        ledger.append(batch, durability)?;

        match conclusion {
            Conclusion::Allow(reason) => {
                // Without its ticket, `approval run` asks again.
                let _ = self.hand_over(&ledger, attempt, &judged);
                Ok(Step::Done(Verdict::Allow(Allowance {
                    reason,
                    updated_input: attempt.wrapped_input(),
                })))
            }
            Conclusion::Deny(denial) => {
                drop(ledger);
                Err(denial)
            }
            Conclusion::Refer(need) => {
                attempt.referral = Some(Referral::Needed(need));
                Err(referral::unasked())
            }
            Conclusion::Wait { task, seq, adopted } => {
                let question = ledger
                    .questions()?
                    .get(&task, seq)
                    .ok_or_else(|| io::Error::other("its question is not in the log"))?;
                let expires_in = question
                    .expires(policy.approval_ttl)
                    .map(|end| end.since(ledger.now()));
                let wait = Wait {
                    id: question.id.clone(),
                    adopted,
                    expires_in,
                };
                let _presence = self.store.await_payload(judged.payload.hash()).ok();
                attempt.held = Some(Held {
                    wait: wait.clone(),
                    task,
                    seq,
                    grounds,
                    in_window,
                    _presence,
                });
                if policy.unattended {
                    Ok(Step::Done(Verdict::Deny(unattended_floor(attempt, &wait))))
                } else {
                    Ok(Step::Wait(wait))
                }
            }
        }
    }
}

/// Only a call that completes lifts a floor, so even with nobody there a person must be able to allow one.
fn unattended_floor(attempt: &Attempt, wait: &Wait) -> Denial {
    let grounds = attempt.held.as_ref().map_or("", |held| &held.grounds);
    Denial::new(
        Code::Unattended,
        format!(
            "{grounds}, and nobody is there to answer. Stop; once a person grants question {}, the same call runs",
            wait.id
        ),
    )
}

struct Decision<'a> {
    gate: &'a Gate,
    ledger: &'a Ledger<'a>,
    attempt: &'a Attempt,
    judged: &'a Judged<'a>,
    /// Why failures send this call's side effects to a person, if they do.
    floor: Option<String>,
    /// The classes that need a person.
    asking: Vec<&'a Part<'a>>,
    batch: Batch,
}

impl<'a> Decision<'a> {
    fn new(
        gate: &'a Gate,
        ledger: &'a Ledger<'a>,
        attempt: &'a Attempt,
        judged: &'a Judged<'a>,
    ) -> Self {
        let has_effects = judged.parts.iter().any(|part| !part.class.is_read());
        let streak = ledger
            .state()
            .runs
            .floor(attempt.caller.actor.as_str(), &judged.task)
            .filter(|_| has_effects);
        let floor = streak.map(|streak| {
            format!("{} calls with side effects failed in a row ({}), so side effects need a person until one completes", streak.failures, streak.scope)
        });
        let floor = floor.or_else(|| {
            (has_effects && attempt.caller.after_failures).then(|| "calls with side effects failed in a row on its machine, so side effects need a person until one completes".into())
        });
        let asks = |part: &&Part| match part.ruling.level {
            Level::Manual | Level::HumanOnly => true,
            _ if floor.is_some() && !part.class.is_read() => true,
            Level::SupervisedLive => draw::asks_live(&gate.host, judged, part),
            Level::Autonomous | Level::Supervised => false,
        };
        let asking = judged.parts.iter().filter(asks).collect();
        Self {
            gate,
            ledger,
            attempt,
            judged,
            floor,
            asking,
            batch: ledger.batch(),
        }
    }

    fn call(&self) -> Call<'a> {
        Call {
            attempt: self.attempt,
            judged: self.judged,
        }
    }

    /// What asks, and why.
    fn grounds(&self) -> String {
        let classes = self.judged.explain(self.asking.iter().copied());
        match &self.floor {
            Some(floor) => format!("It needs a person for {classes}: {floor}"),
            None => format!("It needs a person for {classes}"),
        }
    }

    fn conclude(&mut self) -> Result<Conclusion, Denial> {
        let parts = &self.judged.parts;
        let refused = parts
            .iter()
            .filter(|part| part.ruling.refusal.is_some())
            .max_by_key(|part| part.ruling.level);
        if let Some(code) = refused.and_then(|part| part.ruling.refusal) {
            return self.refuse(
                code,
                &parts
                    .iter()
                    .filter(|part| part.ruling.refusal == Some(code))
                    .collect::<Vec<_>>(),
            );
        }
        // An edit to the gate's own files would outlast the window.
        let outlasts = self
            .asking
            .iter()
            .any(|part| part.class == Class::POLICY_CORE);
        let window = self
            .ledger
            .state()
            .open_window(self.ledger.now())
            .filter(|_| !outlasts);
        if self.attempt.held.is_some() || (!self.asking.is_empty() && window.is_none()) {
            if let Some(conclusion) = self.by_questions(window.is_some())? {
                return Ok(conclusion);
            }
            self.supersede()?;
        }
        let Some(window) = window else {
            return self.run(&[]);
        };
        signed::verify_window(self.ledger, &self.judged.policy.signers, window)?;
        if !self.asking.is_empty() {
            self.store_payload()?;
        }
        self.batch.push(self.call().bypass(window))?;
        Ok(Conclusion::Allow(format!(
            "{} opened the gate until {}",
            window.by, window.until
        )))
    }

    fn over_limits(&mut self, stage: Stage) -> Result<Option<Denial>, Denial> {
        let (policy, actor) = (self.judged.policy, &self.attempt.caller.actor);
        let limits = Limits {
            policy,
            state: self.ledger.state(),
            now: self.ledger.now(),
        };
        let unasked_tool =
            |part: &Part| part.class == Class::TOOL_UNMAPPED && stage == Stage::Execution;
        let charges: Vec<_> = self
            .judged
            .parts
            .iter()
            .map(|part| (&part.class, 0, !unasked_tool(part)))
            .collect();
        if let Some(excess) = limits.excess(&charges) {
            let draft = excess.record(actor, &self.judged.task, stage);
            self.batch.push(self.call().described(draft))?;
            return Ok(Some(excess.denial()));
        }
        if stage == Stage::Execution {
            return Ok(None);
        }
        let questions = self.ledger.questions()?;
        let pending = || {
            questions
                .all()
                .into_iter()
                .filter(|question| self.status(question) == Status::Pending)
                .collect()
        };
        Ok(limits.crowding(
            self.asking.iter().map(|part| &part.class),
            actor.as_str(),
            questions,
            &pending,
        ))
    }

    fn store_payload(&self) -> Result<(), Denial> {
        let payloads = self.gate.store.payloads();
        let mut forms = self.attempt.unwrapped.iter().chain([&self.judged.payload]);
        forms
            .try_for_each(|payload| payloads.put(payload))
            .map_err(|cause| {
                let folder = payloads.folder().display();
                Denial::new(
                    Code::PayloadStoreFailed,
                    format!("cannot write to {folder}: {cause}. A person must fix that"),
                )
            })
    }
}
