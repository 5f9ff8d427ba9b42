//! Records that time alone calls for. No decision waits on them.

use std::collections::HashSet;
use std::fs;

use serde_json::json;

use super::{Gate, Refusal, records};
use crate::engine::actor::Actor;
use crate::engine::files;
use crate::engine::log::{Draft, Event};
use crate::engine::store::Durability;
use crate::engine::time::exact;

impl Gate {
    /// Records the end of each unanswered question that has expired, or that a new policy voided.
    pub fn close_dead_questions(&self) -> Result<(), Refusal> {
        let mut ledger = self.lock()?;
        let policy = self.attested_policy(&ledger).ok();
        let ttl = policy.as_ref().and_then(|policy| policy.approval_ttl);
        let mut batch = ledger.batch();
        for question in ledger.questions()?.all() {
            records::close_dead(
                &mut batch,
                question,
                self.status(&ledger, policy.as_ref(), question),
                ttl,
                None,
            )?;
        }
        Ok(ledger.append(batch, Durability::Synced)?)
    }

    /// Deletes the payloads that have been out of use for `payload_retention`, and counts them.
    pub fn prune_payloads(&self) -> Result<usize, Refusal> {
        if self
            .store
            .policy()
            .is_ok_and(|policy| policy.payload_retention.is_none())
        {
            return Ok(0);
        }
        let mut ledger = self.lock()?;
        let Some(retention) = self.attested_policy(&ledger)?.payload_retention else {
            return Ok(0);
        };
        let questions = ledger.questions()?;
        let open = questions.all().into_iter().filter(|question| {
            question
                .settlement
                .as_ref()
                .is_none_or(|end| end.ts + retention >= ledger.now())
        });
        let mut needed: HashSet<_> = open.filter_map(|question| question.payload_hash).collect();
        needed.extend(
            ledger
                .state()
                .attestation
                .as_ref()
                .and_then(|attestation| attestation.text_hash),
        );
        for sample in questions.samples() {
            needed.extend(self.sample_details(sample)?.payload_hash);
        }
        let payloads = self.store.payloads();
        let mut old = payloads.list()?;
        old.retain(|(hash, used)| *used + retention < ledger.now() && !needed.contains(hash));
        let mut batch = ledger.batch();
        for (hash, used) in &old {
            let payload = json!({ "payload_hash": hash, "reason": "payload_retention", "retention": exact(retention), "terminal_ts": used });
            batch.push(Draft::new(Event::PayloadPruned, &Actor::gate(), payload))?;
        }
        ledger.append(batch, Durability::Synced)?;
        for (hash, _) in &old {
            files::if_present(fs::remove_file(payloads.path(*hash)))?;
        }
        Ok(old.len())
    }
}
