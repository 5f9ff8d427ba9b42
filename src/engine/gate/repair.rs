//! A person starts a damaged log again from its intact records.

use serde_json::json;

use super::answer::checked_note;
use super::attest::signers_field;
use super::{Gate, Person, Refusal, records};
use crate::engine::digest::Digest;
use crate::engine::json::with;
use crate::engine::log::{Batch, Draft, Event};
use crate::engine::policy::Policy;
use crate::engine::signing::{self, Signers};
use crate::engine::state::Questions;
use crate::engine::store::Damage;

impl Gate {
    /// Repairs a damaged log. The lost records may have spent or ended anything that the intact
    /// ones left open, so all of that is closed.
    pub fn repair(&self, person: &Person, note: Option<&str>) -> Result<Option<Damage>, Refusal> {
        let note = checked_note(note)?;
        self.store.repair(self.moment(), |damage, mut batch| {
            let signers = self.signers_before(damage)?;
            let vouchers = vouchers(person, &damage.kept.state.signers, &signers)?;
            let policy = Policy::read(&self.store.location.policy).ok();
            let policy = policy.filter(|bytes| Some(Digest::of(bytes)) == damage.policy);
            let attestation = policy.map(|bytes| self.attestation(&bytes)).transpose()?;
            let saved_as = damage.saved_as.as_ref().and_then(|path| path.file_name());
            let repair = json!({ "note": note, "repair": {
                "cause": damage.cause,
                "kept_records": damage.kept.state.position.records(),
                "anchored": damage.anchored,
                "dropped_bytes": damage.dropped_bytes,
                "saved_as": saved_as.map(|name| name.to_string_lossy()),
            }});
            let restored = with(signers_field(&signers), attestation.unwrap_or_default());
            let payload = with(repair, restored);
            person.write(
                &mut batch,
                Draft::new(Event::PolicyUpdated, &person.actor, payload),
            )?;
            close_all(person, &mut batch, &damage.kept.questions)?;
            // Calls wait while the key does, but a damaged log would allow none of them.
            person.sign(batch, None, |record| {
                vouchers.clone().filter(|_| signing::widens(record))
            })
        })
    }

    /// The signers at the time of the damage, whom a repair keeps.
    fn signers_before(&self, damage: &Damage) -> Result<Signers, Refusal> {
        let on_disk = self.store.policy().map(|policy| policy.signers).ok();
        let known = [Signers::default(), damage.kept.state.signers.clone()];
        let found = known
            .into_iter()
            .chain(on_disk)
            .find(|signers| signers.digest() == damage.signers);
        found.ok_or_else(|| {
            Refusal::new(
                "signers-unknown",
                "the log had signers, and neither its intact records nor the policy name them. Restore the policy that was attested, then repair",
            )
        })
    }
}

/// The keys that can sign the repair. Readers go by the signers of the `intact` records, which a
/// forger may have chosen, so the key must be one of the `latest` too.
fn vouchers(
    person: &Person,
    intact: &Signers,
    latest: &Signers,
) -> Result<Option<Signers>, Refusal> {
    let lists = [latest, intact]
        .into_iter()
        .filter(|signers| !signers.is_empty());
    let keys = lists.map(|signers| person.keys_among(signers).unwrap_or_default());
    let Some(shared) = keys.reduce(|first, second| &first & &second) else {
        return Ok(None);
    };
    if shared.is_empty() {
        if !latest.is_empty() {
            person.keys_among(latest)?;
        }
        return Err(Refusal::new(
            "actor-not-signer",
            "the intact records name other signers, so no repair of yours could follow them. Move the log away, then repair",
        ));
    }
    let mut vouchers = Signers::default();
    for key in shared {
        vouchers.enrol(person.actor.id(), key);
    }
    Ok(Some(vouchers))
}

/// Our own fold voids these at the repair. approval.md's needs a record for each.
fn close_all(person: &Person, batch: &mut Batch, questions: &Questions) -> Result<(), Refusal> {
    let closing = json!({ "note": "the log was repaired" });
    for question in questions.all() {
        let drafts: Vec<_> = if question.settlement.is_some() {
            continue;
        } else if question.is_granted() {
            let revocation = |_: &_| Draft::new(Event::Revoked, &person.actor, closing.clone());
            records::each_ask(question, revocation).collect()
        } else {
            let terms = json!({ "reason": "superseded", "abandoned": true });
            records::withdrawals(question, &person.actor, with(terms, closing.clone())).collect()
        };
        for draft in drafts {
            person.write(batch, draft)?;
        }
    }
    Ok(())
}
