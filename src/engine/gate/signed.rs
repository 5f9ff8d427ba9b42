//! Signs what a person allows, and checks that signature again before it is spent.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use serde_json::Value;

use super::{Gate, Person, Refusal};
use crate::engine::digest::Digest;
use crate::engine::log::{Batch, Draft, Event, Field, Head, Record};
use crate::engine::signing::{Key, Signers, SigningError};
use crate::engine::state::{Question, Standing, Terms, Window};
use crate::engine::store::{Durability, Ledger};
use crate::engine::verdict::{Code, Denial};

/// How long hooks may be kept waiting by a signer that has shown that it needs no person.
const PROMPT: Duration = Duration::from_millis(200);
const TRIES: usize = 8;

impl From<SigningError> for Refusal {
    fn from(cause: SigningError) -> Self {
        Self::new(
            "signature-required",
            format!("this must be signed, and {cause}"),
        )
    }
}

impl Person {
    /// This person's keys among `signers`, of which there must be one.
    pub(super) fn keys_among(&self, signers: &Signers) -> Result<BTreeSet<Key>, Refusal> {
        let keys = signers.keys_of(self.actor.as_str());
        if keys.is_empty() {
            let ids: BTreeSet<_> = signers
                .iter()
                .map(|(id, _)| format!("human:{id}"))
                .collect();
            let ids = Vec::from_iter(ids).join(", ");
            let message = format!(
                "only a signer can do this, and {} has no key enrolled. The signers are {ids}; `--as` says who you are",
                self.actor
            );
            return Err(Refusal::new("actor-not-signer", message));
        }
        Ok(keys)
    }

    /// `batch`, with a signature on each record for which `needed` names signers.
    pub(super) fn sign(
        &self,
        batch: Batch,
        patience: Option<Duration>,
        needed: impl Fn(&Record) -> Option<Signers>,
    ) -> Result<Batch, Refusal> {
        let signed = batch.signed(|record| {
            let Some(signers) = needed(record) else {
                return Ok(None);
            };
            let keys = self.keys_among(&signers)?;
            Ok::<_, Refusal>(Some(self.keyring.sign(
                &keys,
                &record.signed_text(),
                patience,
            )?))
        })?;
        for record in signed.records() {
            if let Some(Err(flaw)) = needed(record).map(|signers| signers.verify(record)) {
                return Err(Refusal::new(
                    "signature-invalid",
                    format!("the record would not count: {flaw}"),
                ));
            }
        }
        Ok(signed)
    }
}

impl Gate {
    /// Appends one record of a person's that depends on nothing in the log.
    pub(crate) fn record(
        &self,
        person: &Person,
        event: Event,
        payload: &Value,
    ) -> Result<Head, Refusal> {
        self.record_as(person, |_, batch| {
            person.write(batch, Draft::new(event, &person.actor, payload.clone()))
        })
    }

    /// Appends what `compose` writes, signed where it must be, and gives its result.
    ///
    /// A key may wait for a touch, so the lock is let go while it signs. The signature covers the
    /// record's place, so all is done again if another write took that place meanwhile.
    pub(super) fn record_as<T>(
        &self,
        person: &Person,
        compose: impl Fn(&Ledger, &mut Batch) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut is_prompt = false;
        for _ in 0..TRIES {
            let mut ledger = self.lock()?;
            let (mut batch, signers) = (ledger.batch(), ledger.state().signers.clone());
            let (place, composed) = (batch.end(), compose(&ledger, &mut batch)?);
            let needed = |record: &Record| signers.needed_for(record);
            let needs_key = batch
                .records()
                .iter()
                .any(|record| needed(record).is_some());
            if needs_key && is_prompt {
                batch = person.sign(batch, Some(PROMPT), needed)?;
            } else if needs_key {
                drop(ledger);
                let began = self.moment().now;
                batch = person.sign(batch, None, needed)?;
                is_prompt = self.moment().now.since(began) < PROMPT / 2;
                ledger = self.lock()?;
                if ledger.state().position != place {
                    continue;
                }
            }
            ledger.append(batch, Durability::Synced)?;
            return Ok(composed);
        }
        Err(Refusal::new(
            "head-moved",
            format!(
                "agents wrote to the log during each of {TRIES} signatures, so nothing was recorded. Confirm sooner, or try when they are quieter"
            ),
        ))
    }
}

/// Reads the `event` on `line` from the log itself, so that the cache alone cannot make one up.
fn verify_line(
    ledger: &Ledger,
    signers: &Signers,
    (event, line): (Event, &Range<u64>),
    is_expected: impl FnOnce(&Record) -> bool,
) -> Result<(), Denial> {
    if signers.is_empty() {
        return Ok(());
    }
    let record = ledger.record(line.clone())?;
    let flaw = match signers.verify(&record) {
        Ok(_) if record.event == event && is_expected(&record) => return Ok(()),
        Ok(_) => "it allows something else".into(),
        Err(flaw) => flaw.to_string(),
    };
    Err(Denial::new(
        Code::GrantUnverified,
        format!(
            "the grant at record {} does not count: {flaw}. A person must run `approval log verify`",
            record.seq
        ),
    ))
}

pub(super) fn verify_spend(
    ledger: &Ledger,
    signers: &Signers,
    line: &Range<u64>,
    (action_key, payload): (&str, Digest),
) -> Result<(), Denial> {
    verify_line(ledger, signers, (Event::Granted, line), |record| {
        record
            .text(Field::ActionKey)
            .is_some_and(|key| key == action_key)
            && record.parsed(Field::PayloadHash) == Some(payload)
    })
}

pub(super) fn verify_standing(
    ledger: &Ledger,
    signers: &Signers,
    standing: &Standing,
) -> Result<(), Denial> {
    verify_line(
        ledger,
        signers,
        (Event::Granted, &standing.line),
        |record| Terms::granted_by(record).as_ref() == Some(&standing.terms),
    )
}

pub(super) fn verify_window(
    ledger: &Ledger,
    signers: &Signers,
    window: &Window,
) -> Result<(), Denial> {
    let opening = (Event::GateOpened, &ledger.state().window_line);
    verify_line(ledger, signers, opening, |record| {
        Window::opened_by(record).as_ref() == Some(window)
    })
}

/// The signed question whose grant `start` spent, if it did. Anyone can write a start that says so.
pub(super) fn spent_by<'l>(
    ledger: &'l Ledger,
    start: &Record,
) -> Result<Option<&'l Question>, Denial> {
    let is_spent = |question: &&Question| {
        let end = question.settlement.as_ref();
        question.is_granted()
            && question.seq > ledger.state().epoch
            && question.actor == start.actor()
            && question.payload_hash == start.parsed(Field::PayloadHash)
            && end.is_some_and(|end| end.seq == start.seq)
    };
    Ok(ledger.questions()?.all().into_iter().find(is_spent))
}
