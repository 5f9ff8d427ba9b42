//! Finds the question that an answer is for, and says why it cannot take one.

use std::ops::ControlFlow;

use super::Subject;
use crate::engine::digest::Digest;
use crate::engine::gate::{Gate, Refusal};
use crate::engine::log::{self, Event};
use crate::engine::policy::Policy;
use crate::engine::state::{Question, Status};
use crate::engine::store::Ledger;

impl Gate {
    pub(in crate::engine::gate) fn attested_policy(
        &self,
        ledger: &Ledger,
    ) -> Result<Policy, Refusal> {
        let policy = self
            .store
            .policy()
            .ok()
            .filter(|policy| ledger.state().attests(policy));
        let path = self.store.location.policy.display();
        policy.ok_or_else(|| {
            Refusal::new(
                "policy-not-attested",
                format!(
                    "{path} is not the attested policy. Read it, then run `approval policy attest`"
                ),
            )
        })
    }

    pub(in crate::engine::gate) fn status(
        &self,
        ledger: &Ledger,
        policy: Option<&Policy>,
        question: &Question,
    ) -> Status {
        let is_awaited = || self.store.awaits_answer(question);
        question.status(
            ledger.now(),
            ledger.state().epoch,
            policy.and_then(|policy| policy.approval_ttl),
            is_awaited,
        )
    }

    pub(super) fn find<'l>(
        &self,
        ledger: &'l Ledger,
        Subject { id, shown }: Subject,
    ) -> Result<&'l Question, Refusal> {
        match ledger.questions()?.named(id).as_slice() {
            [question] if shown.is_none() || shown == question.payload_hash => Ok(question),
            [_] => Err(Refusal::new(
                "payload-mismatch",
                "the question is not the one that was shown. Look at it again",
            )),
            [] => Err(self.long_over(ledger, id)?),
            _ => Err(Refusal::new(
                "ambiguous-id",
                format!(
                    "`{id}` names several questions. Give the short id that `approval queue` prints"
                ),
            )),
        }
    }

    /// What became of a question that the state has forgotten.
    fn long_over(&self, ledger: &Ledger, id: &str) -> Result<Refusal, Refusal> {
        let mut code = None;
        log::read_back(&self.store.open_log()?, ledger.state().position, |record| {
            let named = record.is_named(id);
            code = match record.event {
                Event::Expired if named => Some("expired"),
                Event::Withdrawn if named => Some("request-withdrawn"),
                Event::Granted | Event::Rejected if named => Some("already-decided"),
                Event::Requested if named && Digest::is_prefix(id) => Some("already-decided"),
                _ => return ControlFlow::Continue(()),
            };
            ControlFlow::Break(())
        })?;
        Ok(match code {
            Some(code) => Refusal::new(
                code,
                format!("question {id} is over. `approval show {id}` tells how it ended"),
            ),
            None => Refusal::new(
                "not-requested",
                format!("no question is named `{id}`. `approval queue` lists those that wait"),
            ),
        })
    }
}

pub(super) fn wrong_state(question: &Question, status: Status) -> Refusal {
    let by = question.settlement.as_ref().map_or("", |end| &end.by);
    let (code, state) = match status {
        Status::Expired => ("expired", "has expired. The agent can ask again".into()),
        Status::Lapsed => (
            "expired",
            "has lapsed: no retry could still use an answer. The agent can ask again".into(),
        ),
        Status::Void => (
            "policy-drift",
            "was asked under another policy, or before the clock was set back. The agent can ask again".into(),
        ),
        Status::Withdrawn => ("request-withdrawn", format!("was withdrawn by {by}")),
        Status::Rejected | Status::Revoked => ("already-decided", format!("was {status} by {by}")),
        Status::Spent => ("already-decided", "was granted, and the call ran".into()),
        Status::Granted | Status::Pending => (
            "already-decided",
            "is granted already. `approval revoke` takes that back".into(),
        ),
    };
    Refusal::new(code, format!("question {} {state}", question.id))
}
