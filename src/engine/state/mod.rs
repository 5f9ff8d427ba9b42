//! The fold of the log: all that decisions rest on. It holds live things only.
//!
//! It has two parts. [`State`] serves every call. [`Questions`] serves calls that ask, so that a
//! long queue costs a read nothing.

mod question;
mod questions;
mod runs;
mod standing;
mod tally;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use question::{Ask, Ending, Grant, Question, Retry, Settlement, Status};
pub use questions::{Questions, Sample};
pub use runs::{Runs, Streak};
pub use standing::{Form, Reach, Standing, Terms};
pub use tally::{Tally, Use};

use super::actor::Role;
use super::class::Class;
use super::digest::Digest;
use super::log::{Event, Field, PolicyUpdate, Position, Record};
use super::policy::Policy;
use super::signing::{self, Signers, Vouching};
use super::time::{DAY, MINUTE, Timestamp, parse_duration};

pub const LONGEST_WINDOW: Duration = DAY;
/// A clock that is corrected by less than this soon catches up with the log.
const CLOCK_SLACK: Duration = MINUTE;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The end of the verified records.
    pub position: Position,
    /// The latest time that a record was written at, since the clock was last set back.
    pub time: Timestamp,
    /// The latest stamp since the last repair. No new record gets an earlier one.
    pub stamp: Timestamp,
    pub attestation: Option<Attestation>,
    /// The `seq` at which the policy last changed, the log was repaired or the clock was set back.
    /// Older questions are void.
    pub epoch: u64,
    pub signers: Signers,
    /// The `seq` at which the signers last changed. No older standing grant or window lasts.
    signers_since: u64,
    /// The `seq` of the latest record that lacked a signature.
    disregarded: u64,
    window: Option<Window>,
    /// The line of the record that opened the latest window.
    pub window_line: Range<u64>,
    /// What each class has been charged over the last day.
    charges: BTreeMap<String, Tally>,
    /// Unmapped tools that ran with no grant, which the global count of actions skips.
    unasked_tools: Tally,
    pub runs: Runs,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attestation {
    pub sha256: Digest,
    pub seq: u64,
    pub by: String,
    pub ts: Timestamp,
    /// The stored payload that holds the attested text.
    pub text_hash: Option<Digest>,
}

/// A time in which calls pass without a question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub seq: u64,
    pub by: String,
    pub reason: String,
    pub until: Timestamp,
}

impl State {
    /// Folds in the next verified record.
    pub fn apply(&mut self, record: &Record) {
        self.position = record.after();
        self.time = self.time.max(record.ts);
        self.stamp = self.stamp.max(record.stamp);
        if signing::widens(record) && !self.admit(record) {
            return;
        }
        match record.event {
            Event::Started => {
                self.runs.start(record);
                if !record.has(Field::GrantSeq) {
                    self.charge(record);
                }
            }
            Event::Completed | Event::Failed | Event::Indeterminate | Event::Reconciled => {
                self.runs.end(record)
            }
            Event::Granted => self.charge(record),
            Event::PolicyUpdated if record.role == Role::Human => self.attest(record),
            Event::GateOpened => {
                (self.window, self.window_line) = (Window::opened_by(record), record.bytes.clone())
            }
            Event::GateClosed => self.window = None,
            _ => {}
        }
    }

    /// Whether `clock` is too far behind the records to catch up soon.
    pub fn is_set_back(&self, clock: Timestamp) -> bool {
        clock + CLOCK_SLACK < self.time
    }

    /// Goes on from an earlier time. Nobody can tell any more how old anything is, so all that time
    /// would have ended ends now, and all charges count as new.
    pub fn set_back(&mut self, questions: &mut Questions, clock: Timestamp) {
        (self.time, self.window) = (clock, None);
        self.epoch = self.position.records() + 1;
        let tallies = self.charges.values_mut().chain([&mut self.unasked_tools]);
        tallies.for_each(|tally| tally.set_back(clock));
        questions.set_back(clock);
    }

    /// The time to judge at. It follows the clock, but for one that is a little behind.
    pub fn now(&self, clock: Timestamp) -> Timestamp {
        let is_slightly_behind = |time: &Timestamp| *time <= clock + CLOCK_SLACK;
        let times = [self.time, self.stamp].into_iter();
        times.filter(is_slightly_behind).fold(clock, Timestamp::max)
    }

    /// How far new records' stamps would be ahead of `clock`, if that is more than a little.
    pub fn stamps_ahead(&self, clock: Timestamp) -> Option<Duration> {
        Some(self.stamp.since(clock)).filter(|ahead| *ahead > CLOCK_SLACK)
    }

    fn admit(&mut self, record: &Record) -> bool {
        let before = self.signers.clone();
        if let Vouching::Flawed(_) = self.signers.admit(record) {
            self.disregarded = record.seq;
        } else if self.signers != before {
            (self.window, self.epoch, self.signers_since) = (None, record.seq, record.seq);
        }
        !self.disregards(record)
    }

    /// Whether the record that was just folded in counted for nothing, for want of a signature.
    pub fn disregards(&self, record: &Record) -> bool {
        self.disregarded == record.seq
    }

    /// Whether a record that was folded in earlier counted. One from before the present signers is
    /// taken to have: `log verify` checks those.
    pub fn counts(&self, record: &Record) -> bool {
        record.seq <= self.signers_since
            || self
                .signers
                .needed_for(record)
                .is_none_or(|signers| signers.verify(record).is_ok())
    }

    fn attest(&mut self, record: &Record) {
        let Some(update) = PolicyUpdate::of(record) else {
            return;
        };
        if update.is_repair() {
            self.stamp = record.stamp;
            // What survived a repair may be what a forger left.
            (self.attestation, self.window, self.epoch) = (None, None, record.seq);
        }
        let Some(sha256) = update.sha256 else { return };
        if self.attested_digest() != Some(sha256) {
            self.epoch = record.seq;
        }
        let by = record.actor().into();
        self.attestation = Some(Attestation {
            sha256,
            seq: record.seq,
            by,
            ts: record.ts,
            text_hash: update.text_hash,
        });
    }

    fn charge(&mut self, record: &Record) {
        let (class, now) = (record.text(Field::Class).unwrap_or_default(), self.time);
        if record.event == Event::Started && class == Class::TOOL_UNMAPPED.as_str() {
            self.unasked_tools.add(now, 0, DAY);
        }
        if let Some(tally) = self.charges.get_mut(&*class) {
            return tally.add(now, record.cost(), DAY);
        }
        self.charges.retain(|_, tally| !tally.is_over(now, DAY));
        self.charges
            .entry(class.into())
            .or_default()
            .add(now, record.cost(), DAY);
    }

    pub fn attested_digest(&self) -> Option<Digest> {
        self.attestation
            .as_ref()
            .map(|attestation| attestation.sha256)
    }

    /// An attestation that leaves out the policy's signers, as approval.md's would, is none.
    pub fn attests(&self, policy: &Policy) -> bool {
        self.attested_digest() == Some(policy.digest) && self.signers == policy.signers
    }

    pub fn open_window(&self, now: Timestamp) -> Option<&Window> {
        self.window.as_ref().filter(|window| now < window.until)
    }

    /// What the classes that `pooled` picks have been charged in the day before `now`.
    pub fn charged(&self, now: Timestamp, pooled: impl Fn(&str) -> bool) -> Use {
        let tallies = self.charges.iter().filter(|(class, _)| pooled(class));
        tallies.map(|(_, tally)| tally.total(now, DAY)).sum()
    }

    /// What counts against the policy's `budgets`.
    pub fn charged_globally(&self, now: Timestamp) -> Use {
        let all = self.charged(now, |_| true);
        let exempt = self.unasked_tools.total(now, DAY).count;
        Use {
            count: all.count.saturating_sub(exempt),
            ..all
        }
    }
}

impl Window {
    pub fn opened_by(record: &Record) -> Option<Self> {
        #[derive(Deserialize)]
        struct Opened {
            duration: String,
            expires_at: Timestamp,
        }
        let opened: Opened = record.payload()?;
        let duration = parse_duration(&opened.duration).ok()?.min(LONGEST_WINDOW);
        Some(Self {
            seq: record.seq,
            by: record.actor().into(),
            reason: record.string(Field::Reason)?,
            until: opened.expires_at.min(record.ts + duration),
        })
    }
}
