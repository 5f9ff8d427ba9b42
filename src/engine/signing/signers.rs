//! Whose keys count, and whether a record is signed by one of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ssh_key::public::KeyData;
use ssh_key::{Algorithm, HashAlg, PublicKey, SshSig};

use super::{NAMESPACE, widens};
use crate::engine::actor::id_of;
use crate::engine::digest::Digest;
use crate::engine::log::{Field, PolicyUpdate, Record};

/// A public key as OpenSSH writes it, with no comment. It is parsed only when it is used.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(String);

#[derive(Debug, thiserror::Error)]
#[error("that is not a usable SSH public key ({0}). Give one line of a .pub file")]
pub struct NotAKey(String);

impl Key {
    pub fn of(data: &KeyData) -> Result<Self, NotAKey> {
        if matches!(data.algorithm(), Algorithm::Dsa | Algorithm::Other(_)) {
            return Err(NotAKey(format!("{} is not supported", data.algorithm())));
        }
        let text = PublicKey::from(data.clone()).to_openssh();
        text.map(Self).map_err(|cause| NotAKey(cause.to_string()))
    }

    pub fn public(&self) -> Option<PublicKey> {
        PublicKey::from_openssh(&self.0).ok()
    }

    /// As `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        let fingerprint = |key: PublicKey| key.fingerprint(HashAlg::Sha256).to_string();
        self.public().map(fingerprint).unwrap_or_default()
    }
}

impl FromStr for Key {
    type Err = NotAKey;

    fn from_str(line: &str) -> Result<Self, NotAKey> {
        let key = PublicKey::from_openssh(line.trim_start_matches('\u{feff}').trim());
        Self::of(key.map_err(|cause| NotAKey(cause.to_string()))?.key_data())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Each person's keys, by their id. While there are none, nothing needs a signature.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signers(BTreeMap<String, BTreeSet<Key>>);

/// What a record's signature comes to.
#[must_use]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Vouching {
    Unneeded,
    Signed(Key),
    /// The record counts for nothing.
    Flawed(Flaw),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("it is not signed")]
    Missing,
    #[error("its key is not enrolled for its actor")]
    Stranger,
    #[error("its signature does not match it")]
    Invalid,
}

impl Signers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn enrol(&mut self, id: &str, key: Key) {
        self.0.entry(id.into()).or_default().insert(key);
    }

    /// Every id and key.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Key)> {
        self.0
            .iter()
            .flat_map(|(id, keys)| keys.iter().map(move |key| (id.as_str(), key)))
    }

    pub fn keys_of(&self, actor: &str) -> BTreeSet<Key> {
        self.0.get(id_of(actor)).cloned().unwrap_or_default()
    }

    /// Names this set of signers, unless it is empty.
    pub fn digest(&self) -> Option<Digest> {
        let text = || serde_json::to_vec(self).unwrap_or_default();
        (!self.is_empty()).then(|| Digest::of(text()))
    }

    /// The signers that an attestation or a repair puts in force.
    pub fn named_by(record: &Record) -> Option<Self> {
        #[derive(Deserialize)]
        struct Named {
            #[serde(default)]
            signers: Signers,
        }
        PolicyUpdate::of(record)?;
        record.payload().map(|Named { signers }| signers)
    }

    /// Those who must sign `record` if it is to count after these signers, if anyone must. The first
    /// signers sign themselves in, which shows that somebody can.
    pub fn needed_for(&self, record: &Record) -> Option<Self> {
        match self.is_empty() {
            _ if !widens(record) => None,
            true => Self::named_by(record).filter(|first| !first.is_empty()),
            false => Some(self.clone()),
        }
    }

    /// The key with which `record`'s actor signed it.
    pub fn verify(&self, record: &Record) -> Result<Key, Flaw> {
        let signature = signature_of(record)?;
        let key = Key::of(signature.public_key()).ok();
        let key = key
            .filter(|key| self.keys_of(&record.actor()).contains(key))
            .ok_or(Flaw::Stranger)?;
        matches(record, &signature)
            .then_some(key)
            .ok_or(Flaw::Invalid)
    }

    /// Checks the next record of a log, and follows the change of signers that it makes.
    pub fn admit(&mut self, record: &Record) -> Vouching {
        let Some(needed) = self.needed_for(record) else {
            return Vouching::Unneeded;
        };
        match needed.verify(record) {
            Ok(key) => {
                *self = Self::named_by(record).unwrap_or(needed);
                Vouching::Signed(key)
            }
            Err(flaw) => Vouching::Flawed(flaw),
        }
    }
}

fn signature_of(record: &Record) -> Result<SshSig, Flaw> {
    let armoured = record.text(Field::SshSignature).ok_or(Flaw::Missing)?;
    SshSig::from_pem(&*armoured).map_err(|_| Flaw::Invalid)
}

/// Whether the record's own `signature` is of its text, whoever's the key is.
fn matches(record: &Record, signature: &SshSig) -> bool {
    *record.signature_matches.get_or_init(|| {
        let key = PublicKey::from(signature.public_key().clone());
        key.verify(NAMESPACE, record.signed_text().as_bytes(), signature)
            .is_ok()
    })
}

/// Does the slow part of [`Signers::verify`], which needs no earlier record, so any core can.
pub fn check_ahead(record: &Record) {
    if widens(record)
        && let Ok(signature) = signature_of(record)
    {
        matches(record, &signature);
    }
}
