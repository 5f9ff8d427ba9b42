//! A person reviews the supervised starts that were drawn.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::answer::checked_note;
use super::{Gate, Person, Refusal};
use crate::engine::actor::Actor;
use crate::engine::digest::Digest;
use crate::engine::log::{self, Draft, Event, Field, Head};
use crate::engine::state::Sample;
use crate::engine::store::Durability;
use crate::engine::time::Timestamp;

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

impl Gate {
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
