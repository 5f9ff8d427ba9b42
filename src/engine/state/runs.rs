//! Starts that await an outcome, and the failures that come in a row.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::engine::class::{Class, is_under};
use crate::engine::log::{Event, Field, Record};
use crate::engine::time::{DAY, Timestamp};

const FAILURES_TO_FLOOR: u32 = 3;

// Some calls never report, so the oldest are forgotten. Reads are kept apart, so that a burst of
// them cannot push out a long build.
const OPEN_READS: usize = 96;
const OPEN_EFFECTS: usize = 192;
const STREAKS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runs {
    reads: VecDeque<Start>,
    effects: VecDeque<Start>,
    streaks: VecDeque<Streak>,
}

/// Names are kept as fingerprints. The record itself is read when an outcome arrives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Start {
    #[serde(with = "postcard::fixint::le")]
    key: u64,
    /// The task of the call that ran, which for a carried grant is not the record's.
    #[serde(with = "postcard::fixint::le")]
    call: u64,
    offset: u64,
    length: u32,
    /// The task of the call that ran, in full, where the outcome's record will not name it.
    carried_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Streak {
    /// An actor, or `session:` and a harness session.
    pub scope: String,
    pub failures: u32,
    /// A call has an outcome for each class, and counts once.
    last_call: (u64, i64),
}

fn fingerprint(actor: &str, name: &str) -> u64 {
    FxBuildHasher.hash_one((actor, name))
}

fn session_scope(task: &str) -> Option<String> {
    let (session, _) = task.strip_prefix("hook:")?.rsplit_once(':')?;
    (session != "unknown-session").then(|| format!("session:{session}"))
}

impl Runs {
    pub(super) fn start(&mut self, record: &Record) {
        let text = |field| record.text(field).unwrap_or_default();
        let (actor, class) = (record.actor(), text(Field::Class));
        let carried_by = record.string(Field::SpentByTask);
        let unasked_tool = class == Class::TOOL_UNMAPPED.as_str() && !record.has(Field::GrantSeq);
        let (open, room) = if is_under(&class, "read") || unasked_tool {
            (&mut self.reads, OPEN_READS)
        } else {
            (&mut self.effects, OPEN_EFFECTS)
        };
        if open.len() == room {
            open.pop_front();
        }
        open.push_back(Start {
            key: fingerprint(&actor, &text(Field::ActionKey)),
            call: fingerprint(&actor, carried_by.as_deref().unwrap_or(&text(Field::Task))),
            offset: record.bytes.start,
            length: (record.bytes.end - record.bytes.start) as u32,
            carried_by,
        });
    }

    pub(super) fn end(&mut self, record: &Record) {
        let actor = record.actor();
        let key = fingerprint(&actor, &record.text(Field::ActionKey).unwrap_or_default());
        let take = |open: &mut VecDeque<Start>| {
            open.remove(open.iter().rposition(|start| start.key == key)?)
        };
        let is_read = self.reads.back().is_some_and(|start| start.key == key);
        let Some(start) = (!is_read).then(|| take(&mut self.effects)).flatten() else {
            take(&mut self.reads);
            return;
        };
        let failed = record.event == Event::Failed;
        if !failed && (record.event != Event::Completed || self.streaks.is_empty()) {
            return;
        }
        let task = start
            .carried_by
            .or_else(|| record.string(Field::Task))
            .unwrap_or_default();
        for scope in [actor.into_owned()].into_iter().chain(session_scope(&task)) {
            self.count(scope, (start.call, record.ts.millis()), failed);
        }
    }

    fn count(&mut self, scope: String, call: (u64, i64), failed: bool) {
        let at = self.streaks.iter().position(|streak| streak.scope == scope);
        let streak = match at.and_then(|at| self.streaks.remove(at)) {
            Some(streak) if streak.last_call == call => streak,
            _ if !failed => return,
            earlier => Streak {
                scope,
                failures: earlier.map_or(0, |streak| streak.failures) + 1,
                last_call: call,
            },
        };
        if self.streaks.len() == STREAKS {
            self.streaks.pop_front();
        }
        self.streaks.push_back(streak);
    }

    /// The lines of the open starts of the call named `task`, newest first.
    pub fn open_starts(&self, actor: &str, task: &str) -> impl Iterator<Item = Range<u64>> {
        let call = fingerprint(actor, task);
        let starts = self
            .effects
            .iter()
            .rev()
            .chain(self.reads.iter().rev())
            .filter(move |start| start.call == call);
        starts.map(|start| start.offset..start.offset + u64::from(start.length))
    }

    /// The floors worth showing. A session that has not failed for a day is probably over, and
    /// then nothing would ever lift its floor.
    pub fn floors(&self, now: Timestamp) -> impl Iterator<Item = &Streak> {
        self.long_streaks().filter(move |streak| {
            !streak.scope.starts_with("session:") || streak.last_call.1 > (now - DAY).millis()
        })
    }

    /// The streaks that are long enough to send side effects to a person.
    fn long_streaks(&self) -> impl Iterator<Item = &Streak> {
        self.streaks
            .iter()
            .filter(|streak| streak.failures >= FAILURES_TO_FLOOR)
    }

    /// The floor that applies to the call named `task`.
    pub fn floor(&self, actor: &str, task: &str) -> Option<&Streak> {
        self.long_streaks().find(|streak| {
            streak.scope == actor || Some(&streak.scope) == session_scope(task).as_ref()
        })
    }
}
