//! What a person does to the gate as a whole: attest, open a window and review samples.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::answer::checked_note;
use super::{Gate, Person, Refusal};
use crate::engine::actor::Actor;
use crate::engine::digest::Digest;
use crate::engine::json::with;
use crate::engine::log::{self, Draft, Event, Field, Head, Payload};
use crate::engine::policy::Policy;
use crate::engine::signing::Signers;
use crate::engine::state::{Attestation, LONGEST_WINDOW, Sample, Window};
use crate::engine::store::Durability;
use crate::engine::time::{Timestamp, exact};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Review {
    Ok,
    Denied,
}

/// What a sample's record says of the start that was drawn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleDetails {
    /// The sample's own `seq`, by which it is reviewed.
    #[serde(default)]
    pub seq: u64,
    pub subject_seq: u64,
    pub subject_hash: Digest,
    pub subject_ts: Option<Timestamp>,
    pub class: Option<String>,
    pub agent: Option<String>,
    pub summary: Option<String>,
    pub payload_hash: Option<Digest>,
    pub task: Option<String>,
    pub action_key: Option<String>,
}

/// An attestation repeats the policy's signers, so that the log alone says whose keys count.
pub(super) fn signers_field(signers: &Signers) -> Value {
    json!({ "signers": (!signers.is_empty()).then_some(signers) })
}

impl Gate {
    /// Attests the policy on disk, which must load, and must be the one `shown` if any was.
    pub fn attest(
        &self,
        person: &Person,
        shown: Option<Digest>,
    ) -> Result<(Head, Digest), Refusal> {
        let path = &self.store.location.policy;
        let unloadable = |error| {
            Refusal::new(
                "policy-invalid",
                format!(
                    "{} does not load, so it cannot be attested: {error}",
                    path.display()
                ),
            )
        };
        let bytes = Policy::read(path).map_err(unloadable)?;
        let policy = Policy::parse(&bytes).map_err(unloadable)?;
        if shown.is_some_and(|shown| shown != policy.digest) {
            return Err(Refusal::new(
                "policy-drift",
                "the policy changed again after it was shown. Look at it again",
            ));
        }
        let payload = with(self.attestation(&bytes)?, signers_field(&policy.signers));
        let head = self.record(person, Event::PolicyUpdated, &payload)?;
        Ok((head, policy.digest))
    }

    /// Stores the policy's text, so that a later change can be shown against it.
    pub(super) fn attestation(&self, policy: &[u8]) -> Result<Value, Refusal> {
        let text = Payload::new(&json!({ "policy_text": String::from_utf8_lossy(policy) }))?;
        self.store.payloads().put(&text)?;
        let name = self
            .store
            .location
            .policy
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        Ok(json!({ "policy_path": name, "sha256": Digest::of(policy), "text_hash": text.hash() }))
    }

    /// The text that was attested, if the store still has it.
    pub fn attested_text(&self, attestation: &Attestation) -> Option<String> {
        let stored = self
            .store
            .payloads()
            .get(attestation.text_hash?)
            .ok()?
            .value()?;
        stored
            .get("policy_text")?
            .as_str()
            .filter(|text| Digest::of(text) == attestation.sha256)
            .map(String::from)
    }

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
        let policy = self.attested_policy(ledger)?;
        Refusal::unless_time_passes(ledger)?;
        // A window grants every class at once, so each list of approvers must allow it.
        let excludes = |approvers: &[String]| {
            !approvers.is_empty() && !approvers.iter().any(|id| id == person.actor.id())
        };
        if let Some(rule) = policy.rules.iter().find(|rule| excludes(&rule.approvers)) {
            let message = format!(
                "a window would let {} pass, which only {} can grant",
                rule.pattern,
                rule.approvers.join(", ")
            );
            return Err(Refusal::new("actor-not-approver", message));
        }
        let until = ledger.now() + duration;
        let payload = json!({ "duration": exact(duration), "expires_at": until, "reason": reason, "scope": "hook" });
        let seq = person
            .write(
                batch,
                Draft::new(Event::GateOpened, &person.actor, payload),
            )?
            .seq;
        Ok(Window {
            seq,
            by: person.actor.to_string(),
            reason: reason.into(),
            until,
        })
        })
    }

    pub fn close_window(&self, person: &Person, note: Option<&str>) -> Result<Head, Refusal> {
        let note = checked_note(note)?;
        let mut ledger = self.lock()?;
        let window = ledger
            .state()
            .open_window(ledger.now())
            .ok_or_else(|| Refusal::new("gate-not-open", "no window is open"))?;
        let mut batch = ledger.batch();
        let head = person.write(
            &mut batch,
            Draft::new(
                Event::GateClosed,
                &person.actor,
                json!({ "opened_seq": window.seq, "note": note }),
            ),
        )?;
        ledger.append(batch, Durability::Synced)?;
        Ok(head)
    }

    pub fn sample_details(&self, sample: &Sample) -> Result<SampleDetails, Refusal> {
        let record = log::read_at(&self.store.open_log()?, sample.line.clone())?;
        let malformed = || {
            Refusal::new(
                "not-sampled",
                format!(
                    "sample {} does not name the start that it is about",
                    sample.seq
                ),
            )
        };
        let (task, action_key) = (record.string(Field::Task), record.string(Field::ActionKey));
        Ok(SampleDetails {
            seq: sample.seq,
            task,
            action_key,
            ..record.payload().ok_or_else(malformed)?
        })
    }

    /// Records a person's view of the sample whose record is `seq`.
    pub fn review(
        &self,
        person: &Person,
        seq: u64,
        verdict: Review,
        note: Option<&str>,
    ) -> Result<Head, Refusal> {
        let note = checked_note(note)?;
        let mut ledger = self.lock()?;
        let missing = || {
            Refusal::new(
                "not-sampled",
                format!("no sample {seq} awaits review. `approval audit list` shows those that do"),
            )
        };
        let sample = self.sample_details(
            ledger
                .questions()?
                .samples()
                .find(|sample| sample.seq == seq)
                .ok_or_else(missing)?,
        )?;
        let about = |draft| Draft {
            task: sample.task.clone(),
            action_key: sample.action_key.clone(),
            ..draft
        };
        let payload = json!({
            "subject_seq": seq,
            "subject_event": Event::Sampled.as_str(),
            "sampled_subject_hash": sample.subject_hash,
            "verdict": verdict,
            "verdict_source": "explicit",
            "reviewed": true,
            "note": note,
        });
        let mut batch = ledger.batch();
        let head = person.write(
            &mut batch,
            about(Draft::new(Event::Reviewed, &person.actor, payload)),
        )?;
        if verdict == Review::Denied {
            let payload = json!({ "action_key": sample.action_key, "class": sample.class, "review_seq": head.seq, "obligation": "policy-finding" });
            batch.push(about(Draft::new(
                Event::ReconciliationRequired,
                &Actor::sampler(),
                payload,
            )))?;
        }
        ledger.append(batch, Durability::Synced)?;
        Ok(head)
    }
}
