//! What a grant must pass, and its records.

use super::Desk;

use serde_json::{Value, json};

use crate::engine::digest::Digest;
use crate::engine::gate::limits::{Limits, Stage};
use crate::engine::gate::{Refusal, records};
use crate::engine::json::with;
use crate::engine::log::{Batch, Draft, Event, Field};
use crate::engine::money::dollars;
use crate::engine::policy::{Level, Policy};
use crate::engine::state::{Question, Standing, Status, Terms};

impl Desk<'_> {
    /// The hash of the payload, if this person can grant `question`.
    fn check_grant(&self, policy: &Policy, question: &Question) -> Result<Digest, Refusal> {
        let Self { person, .. } = *self;
        let foreign = || {
            Refusal::new(
                "not-delegated",
                "approval.md asked this for a token of its own, which only it can issue",
            )
        };
        let hash = question.payload_hash.ok_or_else(foreign)?;
        for class in question.classes() {
            let ruling = policy.resolve(class);
            if ruling.level == Level::HumanOnly {
                return Err(Refusal::new(
                    "class-human-only",
                    format!("{class} is for people only, so no agent can be granted it"),
                ));
            }
            if !ruling.admits(person.actor.as_str()) {
                let approvers = ruling
                    .rule
                    .map(|rule| rule.approvers.join(", "))
                    .unwrap_or_default();
                return Err(Refusal::new(
                    "actor-not-approver",
                    format!(
                        "only {approvers} can grant {class}, and you are {}",
                        person.actor
                    ),
                ));
            }
        }
        let unseen = |cause| {
            Refusal::new(
                "payload-mismatch",
                format!(
                    "question {} cannot be granted: {cause}. Deny it, or let the agent retry",
                    question.id
                ),
            )
        };
        self.gate.store.payloads().get(hash).map_err(unseen)?;
        Ok(hash)
    }

    /// The first record also gets the members of `first`.
    pub(super) fn grant(
        &self,
        batch: &mut Batch,
        policy: &Policy,
        question: &Question,
        mut first: Value,
        note: Option<&str>,
    ) -> Result<(), Refusal> {
        let Self { ledger, person, .. } = *self;
        let hash = self.check_grant(policy, question)?;
        let ungranted = || question.asks.iter().filter(|ask| ask.grant.is_none());
        let earlier: Vec<_> = batch
            .records()
            .iter()
            .filter_map(|record| record.parsed(Field::Class))
            .collect();
        let charges: Vec<_> = ungranted()
            .map(|ask| (&ask.class, ask.cost, true))
            .chain(earlier.iter().map(|class| (class, 0, true)))
            .collect();
        if let Some(excess) = (Limits {
            policy,
            state: ledger.state(),
            now: ledger.now(),
        })
        .excess(&charges)
        {
            if earlier.is_empty() {
                person.write(
                    batch,
                    excess.record(&person.actor, &question.task, Stage::Grant),
                )?;
            }
            return Err(Refusal::new("budget-exceeded", excess.to_string()));
        }
        self.gate.store.payloads().sync(hash)?;
        for ask in ungranted() {
            let payload = json!({
                "class": ask.class,
                "est_cost_usd": dollars(ask.cost.into()),
                "execution": "harness",
                "payload_hash": hash,
                "policy_sha256": policy.digest,
                "note": note,
            });
            let payload = with(payload, first.take());
            person.write(
                batch,
                Draft::new(Event::Granted, &person.actor, payload)
                    .about(&question.task, &ask.action_key),
            )?;
        }
        Ok(())
    }

    /// Grants each waiting question that the `terms` of grant `seq` cover. One that cannot be
    /// granted keeps waiting.
    ///
    /// A request's findings are not signed, and nobody is shown these. So with signers each is
    /// withdrawn instead, and its call meets the terms on what it really does.
    pub(super) fn grant_covered(
        &self,
        batch: &mut Batch,
        policy: &Policy,
        question: &Question,
        (terms, seq): (&Terms, u64),
    ) -> Result<Vec<String>, Refusal> {
        let Self { ledger, person, .. } = *self;
        let (log, note) = (
            self.gate.store.open_log()?,
            format!("covered by standing grant {}", question.id),
        );
        let mut granted = Vec::new();
        for other in ledger.questions()?.all() {
            if self.gate.status(ledger, Some(policy), other) == Status::Pending
                && self.gate.covers(&log, question, terms, other)
            {
                let settled = if policy.signers.is_empty() {
                    let first = json!({ "standing_seq": seq });
                    self.grant(batch, policy, other, first, Some(&note))
                } else {
                    let terms = json!({ "reason": "superseded", "abandoned": true, "note": note });
                    records::withdrawals(other, &person.actor, terms)
                        .try_for_each(|draft| person.write(batch, draft).map(drop))
                };
                match settled {
                    Ok(()) => granted.push(other.id.clone()),
                    Err(Refusal::Refused { .. }) => {}
                    Err(failure) => return Err(failure),
                }
            }
        }
        Ok(granted)
    }

    /// The unspent grants that [`Self::grant_covered`] made along with `standing`.
    pub(super) fn granted_with(&self, standing: &Standing) -> Result<Vec<&Question>, Refusal> {
        let mut found = Vec::new();
        for question in self.ledger.questions()?.all() {
            let mut grants = question.asks.iter().filter_map(|ask| ask.grant.as_ref());
            if let Some(grant) = grants.find(|grant| grant.seq > standing.seq)
                && question.settlement.is_none()
                && self
                    .ledger
                    .record(grant.line.clone())?
                    .raw(Field::StandingSeq)
                    == Some(&standing.seq.to_string())
            {
                found.push(question);
            }
        }
        Ok(found)
    }
}
