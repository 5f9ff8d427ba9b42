//! Decisions that open a question, and close those that it outdates.

use super::{Conclusion, Decision};
use crate::engine::gate::details::Circumstances;
use crate::engine::gate::limits::Stage;
use crate::engine::gate::records::{self};
use crate::engine::gate::referral::Need;
use crate::engine::state::Status;
use crate::engine::verdict::Denial;

impl Decision<'_> {
    pub(super) fn ask(&mut self) -> Result<Conclusion, Denial> {
        if let Some(denial) = self.over_limits(Stage::Request)? {
            return Ok(Conclusion::Deny(denial));
        }
        self.supersede()?;
        self.store_payload()?;
        let (call, questions, own) = (self.call(), self.ledger.questions()?, &self.judged.task);
        let mut names = [own.clone()]
            .into_iter()
            .chain((2..).map(|count| format!("{own}~{count}")));
        let task = names
            .find(|task| !questions.uses_task(task))
            .unwrap_or_default();
        let seq = self.batch.push(call.registration(&task, None))?.seq + 1;
        let mut circumstances = Some(Circumstances::of(
            self.attempt,
            self.judged,
            &self.asking,
            self.floor.clone(),
        ));
        for part in &self.asking {
            self.batch
                .push(call.request(&task, &part.class, circumstances.take()))?;
        }
        Ok(Conclusion::Wait {
            task,
            seq,
            adopted: false,
        })
    }

    pub(super) fn refer(&mut self) -> Result<Conclusion, Denial> {
        let classes: Vec<_> = self.asking.iter().map(|part| part.class.clone()).collect();
        if self.attempt.controller_covers(&classes) {
            self.supersede()?;
            return self.run(&[]);
        }
        if let Some(denial) = self.over_limits(Stage::Request)? {
            return Ok(Conclusion::Deny(denial));
        }
        self.store_payload()?;
        Ok(Conclusion::Refer(Need {
            classes,
            after_failures: self.floor.is_some(),
        }))
    }

    /// Closes this actor's questions that nobody could still use.
    pub(super) fn sweep(&mut self) -> Result<(), Denial> {
        let actor = &self.attempt.caller.actor;
        for question in self.ledger.questions()?.all() {
            if question.actor == actor.as_str() && question.payload_hash.is_some() {
                let status = self.status(question);
                records::close_dead(
                    &mut self.batch,
                    question,
                    status,
                    self.judged.policy.approval_ttl,
                    Some(actor),
                )?;
            }
        }
        Ok(())
    }

    /// Withdraws a pending question about these bytes, which the call is not going to use.
    pub(super) fn supersede(&mut self) -> Result<(), Denial> {
        let actor = &self.attempt.caller.actor;
        for question in self
            .ledger
            .questions()?
            .about(actor.as_str(), self.judged.payload.hash())
        {
            if self.status(question) == Status::Pending {
                records::abandon(&mut self.batch, question, actor, "superseded")?;
            }
        }
        Ok(())
    }
}
