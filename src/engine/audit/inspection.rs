//! All that `log verify` checks beyond the chain.

use std::collections::BTreeMap;
use std::io;

use super::{Anomalies, Checkpoints};
use crate::engine::digest::Digest;
use crate::engine::log::{Event, Field, Head, PayloadError, Payloads, Record};
use crate::engine::policy::{Audit, Policy};
use crate::engine::signing::{Flaw, Key, Signers, Vouching};
use crate::engine::store::Expectation;

pub struct Inspection {
    pub signatures: Signatures,
    pub anomalies: Anomalies,
    /// A head that was kept elsewhere.
    pub head: Expectation,
    pub checkpoints: Option<Checkpoints>,
    pub payloads: Option<PayloadCheck>,
}

impl Inspection {
    /// Checks signatures and anomalies, and whatever else is then set.
    pub fn new(policy: Option<&Policy>, head: Option<Head>) -> Self {
        let tolerance = policy.map_or(Audit::SKEW_TOLERANCE, |policy| policy.audit.skew_tolerance);
        Self {
            signatures: Signatures::default(),
            anomalies: Anomalies::new(tolerance),
            head: Expectation::of(head),
            checkpoints: None,
            payloads: None,
        }
    }

    pub fn see(&mut self, record: &Record) {
        self.head.see(record);
        if self.signatures.see(record) {
            self.anomalies.see(record);
        }
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.see(record);
        }
        if let Some(payloads) = &mut self.payloads {
            payloads.see(record);
        }
    }
}

#[derive(Default)]
pub struct Signatures {
    /// How many records each actor signed with each key, and the `seq` of the last.
    pub signed: BTreeMap<(String, Key), (u64, u64)>,
    /// The first record that lacks its signature, and how many do.
    pub first_flawed: Option<(u64, Flaw)>,
    pub flawed: u64,
    signers: Signers,
}

impl Signatures {
    /// Says whether the record counts.
    fn see(&mut self, record: &Record) -> bool {
        match self.signers.admit(record) {
            Vouching::Unneeded => {}
            Vouching::Signed(key) => {
                let (count, last) = self.signed.entry((record.actor().into(), key)).or_default();
                (*count, *last) = (*count + 1, record.seq);
            }
            Vouching::Flawed(flaw) => {
                self.first_flawed.get_or_insert((record.seq, flaw));
                self.flawed += 1;
                return false;
            }
        }
        true
    }

    /// The signers at the end of what has been seen.
    pub fn signers(&self) -> &Signers {
        &self.signers
    }
}

/// Whether every stored payload matches its name, and every question's is there or was pruned.
pub struct PayloadCheck {
    store: Payloads,
    /// With the `seq` of the first request that names each.
    pub missing: BTreeMap<Digest, u64>,
}

impl PayloadCheck {
    pub fn new(store: Payloads) -> Self {
        Self {
            store,
            missing: BTreeMap::new(),
        }
    }

    fn see(&mut self, record: &Record) {
        let hash = || record.parsed(Field::PayloadHash);
        match record.event {
            Event::Requested => {
                if let Some(hash) = hash().filter(|hash| !self.store.path(*hash).exists()) {
                    self.missing.entry(hash).or_insert(record.seq);
                }
            }
            Event::PayloadPruned => drop(hash().map(|hash| self.missing.remove(&hash))),
            _ => {}
        }
    }

    /// Reads every stored payload. Gives their number, and those that do not match.
    pub fn read_all(&self) -> io::Result<(usize, Vec<Digest>)> {
        let stored = self.store.list()?;
        let is_changed =
            |hash: &Digest| !matches!(self.store.get(*hash), Ok(_) | Err(PayloadError::Missing));
        let mut changed: Vec<_> = stored
            .iter()
            .map(|(hash, _)| *hash)
            .filter(is_changed)
            .collect();
        changed.sort();
        Ok((stored.len(), changed))
    }
}
