//! What earlier questions about the same bytes mean for a call.

use std::time::Duration;

use super::{Conclusion, Decision};
use crate::engine::policy::Level;
use crate::engine::state::{Ending, Question, Status};
use crate::engine::time::MINUTE;
use crate::engine::verdict::{Code, Denial};

/// How long a denial answers for the same bytes.
const DENIAL_STANDS: Duration = MINUTE;

impl Decision<'_> {
    /// Gives `None` when no question is needed after all.
    pub(super) fn by_questions(&mut self, in_window: bool) -> Result<Option<Conclusion>, Denial> {
        let (questions, now) = (self.ledger.questions()?, self.ledger.now());
        let mine = questions.about(
            self.attempt.caller.actor.as_str(),
            self.judged.payload.hash(),
        );
        let needs_person = !self.asking.is_empty() && !in_window;
        for question in mine.iter().rev() {
            let lately_denied = question
                .settlement
                .as_ref()
                .is_some_and(|end| end.how == Ending::Rejected && now <= end.ts + DENIAL_STANDS);
            if (self.holds(question) || (lately_denied && needs_person))
                && let Some(denial) = self.ended(question)?
            {
                return Ok(Some(Conclusion::Deny(denial)));
            }
        }
        let usable = |status| {
            mine.iter()
                .copied()
                .rfind(|question| self.status(question) == status && self.answers_call(question))
        };
        let (granted, pending) = (usable(Status::Granted), usable(Status::Pending));
        let standing = self.standing_cover()?;
        if needs_person && granted.is_none() && pending.is_none() && standing.is_none() {
            let policy_asks = self
                .asking
                .iter()
                .any(|part| part.ruling.level >= Level::SupervisedLive);
            if self.judged.policy.unattended && policy_asks {
                return self.refuse(Code::Unattended, &[]).map(Some);
            }
            if self.attempt.referral.is_none() {
                self.check_room()?;
            }
        }
        self.sweep()?;
        Ok(Some(match (granted, standing, pending) {
            (Some(question), ..) => self.spend(question)?,
            _ if !needs_person => return Ok(None),
            (_, Some(standing), _) => {
                self.supersede()?;
                self.run(&standing)?
            }
            _ if self.attempt.referral.is_some() => self.refer()?,
            (.., Some(question)) => {
                self.store_payload()?;
                let adopted = !self.opened(question);
                Conclusion::Wait {
                    task: question.task.clone(),
                    seq: question.seq,
                    adopted,
                }
            }
            (None, None, None) => self.ask()?,
        }))
    }

    fn holds(&self, question: &Question) -> bool {
        self.attempt
            .held
            .as_ref()
            .is_some_and(|held| held.seq == question.seq)
    }

    pub(super) fn opened(&self, question: &Question) -> bool {
        self.holds(question)
            && self
                .attempt
                .held
                .as_ref()
                .is_some_and(|held| !held.wait.adopted)
    }

    /// A question lapses by the patience of the call that asked, or of this one if that is less.
    pub(super) fn status(&self, question: &Question) -> Status {
        let (now, epoch) = (self.ledger.now(), self.ledger.state().epoch);
        let is_awaited = || self.holds(question) || self.gate.store.awaits_answer(question);
        let status = question.status(now, epoch, self.judged.policy.approval_ttl, is_awaited);
        let judged_by_caller =
            question.retry.is_some() || question.payload_hash != Some(self.judged.payload.hash());
        let too_late =
            judged_by_caller && now > question.lapses(self.attempt.caller.patience.retry());
        if matches!(status, Status::Pending | Status::Granted) && too_late && !is_awaited() {
            Status::Lapsed
        } else {
            status
        }
    }

    /// Whether it asks about every class that needs a person now, and no grant is a stranger's.
    fn answers_call(&self, question: &Question) -> bool {
        let admitted = question.asks.iter().all(|ask| {
            ask.grant
                .as_ref()
                .is_none_or(|grant| self.judged.policy.resolve(&ask.class).admits(&grant.by))
        });
        admitted
            && self
                .asking
                .iter()
                .all(|part| question.classes().any(|class| *class == part.class))
    }
}
