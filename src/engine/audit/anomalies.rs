//! What a valid chain can still get wrong.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::engine::actor::Role;
use crate::engine::digest::Digest;
use crate::engine::log::{Event, Field, PolicyUpdate, Record};
use crate::engine::signing::Signers;
use crate::engine::state::{Reach, Terms, Window};
use crate::engine::time::{Timestamp, rough};

const MOST_LISTED: usize = 100;
/// Requests are remembered for between one and two times this many later ones.
const GENERATION: usize = 1 << 15;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Anomaly {
    pub kind: &'static str,
    pub seq: u64,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Ungranted,
    Granted { seq: u64, payload: Option<Digest> },
    Spent { seq: u64 },
}

#[derive(Default)]
pub struct Anomalies {
    /// The first of them, and how many there are.
    pub listed: Vec<Anomaly>,
    pub count: u64,
    skew_tolerance: Duration,
    previous: Timestamp,
    attested: Option<Digest>,
    /// By action key.
    requests: FxHashMap<String, Stage>,
    older_requests: FxHashMap<String, Stage>,
    /// By the `seq` of each grant.
    standing: BTreeMap<u64, Terms>,
    window: Option<Window>,
    /// The signers that the latest attestation names.
    signers: Signers,
}

impl Anomalies {
    pub fn new(skew_tolerance: Duration) -> Self {
        Self {
            skew_tolerance,
            ..Self::default()
        }
    }

    pub fn see(&mut self, record: &Record) {
        let back = mem::replace(&mut self.previous, record.stamp).since(record.stamp);
        if back > self.skew_tolerance && !(record.role == Role::Human && record.is_repair()) {
            let message = format!("its stamp is {} before the one above it", rough(back));
            self.note("gate-ts-regression", record, message);
        }
        match record.event {
            Event::Started => self.start(record),
            Event::Requested => self.request(record),
            Event::Granted => self.grant(record),
            Event::Rejected | Event::Revoked | Event::Withdrawn | Event::Expired => {
                self.end(record)
            }
            Event::GateOpened => self.window = Window::opened_by(record),
            Event::GateClosed => self.window = None,
            Event::Bypassed => self.bypass(record),
            Event::PolicyUpdated if record.role == Role::Human => self.attest(record),
            _ => {}
        }
    }

    /// The policy that was attested last.
    pub fn attested(&self) -> Option<Digest> {
        self.attested
    }

    fn note(&mut self, kind: &'static str, record: &Record, message: String) {
        self.count += 1;
        if self.listed.len() < MOST_LISTED {
            self.listed.push(Anomaly {
                kind,
                seq: record.seq,
                message,
            });
        }
    }

    fn stage(&mut self, record: &Record) -> Option<&mut Stage> {
        let key = record.text(Field::ActionKey)?;
        let older = &mut self.older_requests;
        self.requests
            .get_mut(&*key)
            .or_else(|| older.get_mut(&*key))
    }

    fn attest(&mut self, record: &Record) {
        let Some((update, signers)) = PolicyUpdate::of(record).zip(Signers::named_by(record))
        else {
            return;
        };
        if update.is_repair() || signers != self.signers {
            self.standing.clear();
            self.window = None;
        }
        (self.attested, self.signers) = (update.sha256, signers);
    }

    fn bypass(&mut self, record: &Record) {
        let is_open = |window: &Window| {
            record.parsed(Field::OpenedSeq) == Some(window.seq) && record.ts < window.until
        };
        if !self.window.as_ref().is_some_and(is_open) {
            let (kind, message) = ungranted("it names a window that was not open".into());
            self.note(kind, record, message);
        }
    }

    fn request(&mut self, record: &Record) {
        if self.requests.len() == GENERATION {
            mem::swap(&mut self.requests, &mut self.older_requests);
            self.requests.clear();
        }
        let key = record.string(Field::ActionKey).unwrap_or_default();
        self.requests.insert(key, Stage::Ungranted);
    }

    fn grant(&mut self, record: &Record) {
        if let Some(stage @ Stage::Ungranted) = self.stage(record) {
            *stage = Stage::Granted {
                seq: record.seq,
                payload: record.parsed(Field::PayloadHash),
            };
        }
        if let Some(terms) = Terms::granted_by(record) {
            self.standing.insert(record.seq, terms);
        }
    }

    fn end(&mut self, record: &Record) {
        if let Some(stage @ Stage::Granted { .. }) = self.stage(record) {
            *stage = Stage::Ungranted;
        }
        if let Some(seq) = record.parsed(Field::StandingSeq) {
            self.standing.remove(&seq);
        }
    }

    fn start(&mut self, record: &Record) {
        let pinned = record
            .raw(Field::PolicyHash)
            .and_then(|quoted| quoted.as_bytes().get(1..65));
        if self
            .attested
            .as_ref()
            .is_none_or(|attested| pinned.is_some_and(|pinned| pinned != attested.as_bytes()))
        {
            self.note(
                "start-unattested",
                record,
                "it ran under a policy that was not the attested one".into(),
            );
        }
        let level = record.raw(Field::Autonomy);
        let is_gated = matches!(level, Some(r#""manual""# | r#""human-only""#));
        let fault = if let Some(seq) = record.parsed(Field::StandingSeq) {
            let stands = self
                .standing
                .get(&seq)
                .is_some_and(|terms| may_cover(terms, record));
            (!stands).then(|| {
                ungranted(format!(
                    "it names standing grant {seq}, which was not in force for it"
                ))
            })
        } else if record.has(Field::GrantSeq) || level.is_none() {
            // Only our own starts name their level, and only a hook's name their grant.
            self.spend(record)
        } else {
            (is_gated && !record.has(Field::Controller))
                .then(|| ungranted("it needed a person, and names no grant".into()))
        };
        if let Some((kind, message)) = fault {
            self.note(kind, record, message);
        }
    }

    fn spend(&mut self, record: &Record) -> Option<(&'static str, String)> {
        let named: Option<u64> = record.parsed(Field::GrantSeq);
        let Some(stage) = self.stage(record) else {
            return named
                .map(|seq| ungranted(format!("it names grant {seq}, and was never asked about")));
        };
        match *stage {
            Stage::Ungranted => Some(ungranted(
                "it was asked about, and no grant was in force".into(),
            )),
            Stage::Spent { seq } => Some((
                "grant-spent-twice",
                format!("it spends grant {seq}, which was spent already"),
            )),
            Stage::Granted { seq, payload } => {
                *stage = Stage::Spent { seq };
                let is_other_call = payload
                    .zip(record.parsed(Field::PayloadHash))
                    .is_some_and(|(granted, ran): (_, Digest)| granted != ran);
                (is_other_call || named.is_some_and(|named| named != seq))
                    .then(|| ungranted(format!("it is not the call that grant {seq} allowed")))
            }
        }
    }
}

/// As far as a start tells: it does not name its targets.
fn may_cover(terms: &Terms, start: &Record) -> bool {
    let class = start.parsed(Field::Class);
    terms.until.is_none_or(|until| start.ts <= until)
        && class.is_some_and(|class| terms.classes.contains(&class))
        && match terms.reach {
            Reach::Bytes(hash) => start.parsed(Field::PayloadHash) == Some(hash),
            _ => true,
        }
}

fn ungranted(message: String) -> (&'static str, String) {
    ("start-without-grant", message)
}
