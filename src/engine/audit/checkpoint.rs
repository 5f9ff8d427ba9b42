//! A signed head, in approval.md's format.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use ed25519_dalek::pkcs8::{DecodePublicKey, EncodePublicKey};
use ed25519_dalek::{Signature, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::engine::digest::Digest;
use crate::engine::gate::{Gate, Person, Refusal};
use crate::engine::log::{self, Event, Head, Position, Record};
use crate::engine::signing::Key;
use crate::engine::store::{self, Store};

const ALGORITHM: &str = "ed25519";

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    seq: u64,
    hash: Digest,
    alg: String,
    key_sha256: Digest,
    signature: String,
}

fn message(Head { seq, hash }: Head) -> String {
    format!(
        "approval.md/log-checkpoint/v1\n{{\"alg\":\"{ALGORITHM}\",\"hash\":\"{hash}\",\"seq\":{seq}}}"
    )
}

/// An Ed25519 key in the DER form by which a policy lists it.
fn der(key: &Key) -> Option<Vec<u8>> {
    let key = VerifyingKey::from_bytes(&key.public()?.key_data().ed25519()?.0).ok()?;
    Some(key.to_public_key_der().ok()?.into_vec())
}

impl Gate {
    /// Verifies the whole log and signs its head. Gives that head, and the checkpoint's own.
    pub fn checkpoint(&self, person: &Person) -> Result<(Head, Head), Refusal> {
        let view = self.view()?;
        let unattested = || {
            Refusal::new(
                "policy-not-attested",
                "only an attested policy says which keys count. Read it, then run `approval policy attest`",
            )
        };
        let listed = &view
            .attested()
            .ok_or_else(unattested)?
            .audit
            .checkpoint_keys;
        let held = person.keyring().keys(None)?;
        let held: Vec<_> = held
            .iter()
            .filter_map(|key| Some((key.public()?, der(key)?)))
            .collect();
        let Some((key, der)) = held
            .iter()
            .find(|(_, der)| listed.contains(&BASE64_STANDARD.encode(der)))
        else {
            let message = match held.first() {
                None => "a checkpoint takes an Ed25519 key, and none is at hand. Pass `--key FILE`"
                    .into(),
                Some((_, der)) => format!(
                    "the policy does not list this key. Put `audit: {{ checkpoint_keys: [\"{}\"] }}` in its approval-policy block, and attest it",
                    BASE64_STANDARD.encode(der)
                ),
            };
            return Err(Refusal::new("checkpoint-key-unknown", message));
        };
        let head = self
            .store
            .verify(self.moment(), |_| {})?
            .trusted()?
            .head
            .ok_or_else(unattested)?;
        let signature = person
            .keyring()
            .sign_bytes(key, message(head).as_bytes(), None)?;
        let checkpoint = Checkpoint {
            seq: head.seq,
            hash: head.hash,
            alg: ALGORITHM.into(),
            key_sha256: Digest::of(der),
            signature: BASE64_STANDARD.encode(signature.as_bytes()),
        };
        Ok((
            head,
            self.record(person, Event::Checkpoint, &serde_json::json!(checkpoint))?,
        ))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckpointFault {
    pub seq: u64,
    pub code: &'static str,
    pub cause: &'static str,
}

/// Checks each checkpoint that it sees against the policy's keys.
pub struct Checkpoints {
    keys: BTreeMap<Digest, VerifyingKey>,
    pub count: u64,
    /// The last record that one vouches for.
    pub through: u64,
    fault: Option<CheckpointFault>,
    /// Heads that were signed some way back, by their `seq` and their checkpoint's.
    distant: BTreeMap<(u64, u64), Digest>,
}

const REWRITTEN: (&str, &str) = (
    "checkpoint-hash-mismatch",
    "the record that it signs has another hash now, so the log was rewritten",
);

impl Checkpoints {
    /// A listed key that cannot be read signs nothing.
    pub fn new(listed: &[String]) -> Self {
        let read = |text: &String| {
            let der = BASE64_STANDARD.decode(text).ok()?;
            Some((
                Digest::of(&der),
                VerifyingKey::from_public_key_der(&der).ok()?,
            ))
        };
        Self {
            keys: listed.iter().filter_map(read).collect(),
            count: 0,
            through: 0,
            fault: None,
            distant: BTreeMap::new(),
        }
    }

    pub(super) fn see(&mut self, record: &Record) {
        if record.event == Event::Checkpoint && self.fault.is_none() {
            self.count += 1;
            let fault = |(code, cause)| CheckpointFault {
                seq: record.seq,
                code,
                cause,
            };
            self.fault = self.check(record).err().map(fault);
        }
    }

    fn check(&mut self, record: &Record) -> Result<(), (&'static str, &'static str)> {
        let checkpoint = record
            .payload()
            .filter(|checkpoint: &Checkpoint| checkpoint.alg == ALGORITHM && checkpoint.seq > 0);
        let Checkpoint {
            seq,
            hash,
            key_sha256,
            signature,
            ..
        } = checkpoint.ok_or((
            "checkpoint-malformed",
            "its payload does not fit the format",
        ))?;
        if seq >= record.seq {
            return Err((
                "checkpoint-out-of-order",
                "it signs a record that does not come before it",
            ));
        }
        let key = self.keys.get(&key_sha256).ok_or((
            "checkpoint-key-unknown",
            "its key is not under `audit.checkpoint_keys`",
        ))?;
        let signature = BASE64_STANDARD
            .decode(signature)
            .ok()
            .and_then(|bytes| Signature::from_slice(&bytes).ok());
        if signature.is_none_or(|signature| {
            key.verify_strict(message(Head { seq, hash }).as_bytes(), &signature)
                .is_err()
        }) {
            return Err((
                "checkpoint-signature-invalid",
                "its signature does not match it",
            ));
        }
        if seq + 1 < record.seq {
            self.distant.insert((seq, record.seq), hash);
        } else if record.prev != Some(hash) {
            return Err(REWRITTEN);
        }
        self.through = self.through.max(seq);
        Ok(())
    }

    /// The first fault among the records up to `end`, all of which have been seen.
    pub fn fault(
        &self,
        store: &Store,
        end: Position,
    ) -> Result<Option<CheckpointFault>, store::Error> {
        let (mut fault, mut distant) = (self.fault, self.distant.iter().peekable());
        if fault.is_none() && distant.peek().is_some() {
            let look_again = |record: &Record| {
                while let Some(((_, seq), hash)) =
                    distant.next_if(|((signed, _), _)| *signed == record.seq)
                {
                    let (code, cause) = REWRITTEN;
                    fault = fault.or((*hash != record.hash).then_some(CheckpointFault {
                        seq: *seq,
                        code,
                        cause,
                    }));
                }
                distant
                    .peek()
                    .map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()))
            };
            log::walk(
                &store.open_log()?,
                Position::default(),
                end.offset,
                look_again,
            )
            .map_err(|cause| store.unreadable(cause))?;
        }
        Ok(fault)
    }
}
