//! What a `policy.updated` record says.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Event, Record};
use crate::engine::digest::Digest;

/// An attestation, a repair, or both.
#[derive(Deserialize)]
pub struct PolicyUpdate {
    /// The attested policy, and the stored payload that holds its text.
    pub sha256: Option<Digest>,
    pub text_hash: Option<Digest>,
    repair: Option<IgnoredAny>,
}

impl PolicyUpdate {
    pub fn of(record: &Record) -> Option<Self> {
        let update: Self = (record.event == Event::PolicyUpdated).then(|| record.payload())??;
        (update.sha256.is_some() || update.is_repair()).then_some(update)
    }

    pub fn is_repair(&self) -> bool {
        self.repair.is_some()
    }
}

impl Record<'_> {
    pub fn is_repair(&self) -> bool {
        PolicyUpdate::of(self).is_some_and(|update| update.is_repair())
    }
}
