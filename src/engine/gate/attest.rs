//! A person attests the policy.

use serde_json::{Value, json};

use super::{Gate, Person, Refusal};
use crate::engine::digest::Digest;
use crate::engine::json::with;
use crate::engine::log::{Event, Head, Payload};
use crate::engine::policy::Policy;
use crate::engine::signing::Signers;
use crate::engine::state::Attestation;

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
        let unloadable = |error| Refusal::unloadable(path, &error);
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

    /// The policy that was last attested, though a draft may have taken its place on disk. A store
    /// that is not this user's has only the one on disk.
    pub fn last_policy(&self) -> Result<Option<Policy>, Refusal> {
        if !self.store.is_registered() {
            return Ok(self.store.policy().ok());
        }
        let view = self.view()?;
        let stored = || {
            let text = self.attested_text(view.state.attestation.as_ref()?)?;
            Policy::parse(text.as_bytes()).ok()
        };
        Ok(view.attested().cloned().or_else(stored))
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
}
