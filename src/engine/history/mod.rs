//! The log as one row for each tool call, in bounded memory.

mod read;
mod row;

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::hash::BuildHasher;
use std::io;
use std::ops::ControlFlow;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub use row::{Decider, Decision, Outcome, Part, Row};

use super::actor::Role;
use super::log::{self, Event, Field, Record};
use super::signing::{Signers, Vouching};
use super::state::State;
use super::time::DAY;

/// The latest calls, and older questions that may yet be answered. Feed it records in order.
///
/// A record that lacks the signature that it needs is no part of any row.
#[derive(Clone, Debug)]
pub struct History {
    capacity: usize,
    /// Rows are numbered as they open. These are the newest, and end before number `opened`.
    recent: VecDeque<Slot>,
    opened: u64,
    lingering: BTreeMap<u64, Slot>,
    /// The number of the newest row of each task, by the task's fingerprint.
    newest: FxHashMap<u64, u64>,
    /// Who opened the latest window, and at which `seq`.
    window: Option<(String, u64)>,
    signers: Signers,
}

#[derive(Clone, Debug)]
struct Slot {
    row: Row,
    fingerprint: u64,
    /// The number of the row before it with the same fingerprint.
    namesake: Option<u64>,
}

/// How many calls with one name can be running at once and still get their outcomes.
const NAMESAKES: usize = 8;

impl History {
    /// Holds the last `capacity` calls, and as many older open questions.
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity: capacity.max(1),
            recent: VecDeque::new(),
            opened: 0,
            lingering: BTreeMap::new(),
            newest: FxHashMap::default(),
            window: None,
            signers: Signers::default(),
        }
    }

    /// The calls in the last `records` records of those that `state` has folded.
    pub fn ending_at(log: &File, state: &State, records: usize) -> io::Result<Self> {
        let mut latest = Vec::new();
        log::read_back(log, state.position, |record| {
            latest.push(record.clone().into_owned());
            if latest.len() < records {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        let mut history = Self::new(records);
        for record in latest.iter().rev().filter(|record| state.counts(record)) {
            history.fold(record, |_| {});
        }
        history.signers = state.signers.clone();
        Ok(history)
    }

    /// Folds in the next record, and gives the row that it opened or changed.
    pub fn apply(&mut self, record: &Record) -> Option<&Row> {
        self.apply_retiring(record, |_| {})
    }

    /// As [`Self::apply`], showing `retire` each row that has to make room.
    pub fn apply_retiring(&mut self, record: &Record, retire: impl FnMut(&Row)) -> Option<&Row> {
        match self.signers.admit(record) {
            Vouching::Flawed(_) => None,
            _ => self.fold(record, retire),
        }
    }

    fn fold(&mut self, record: &Record, retire: impl FnMut(&Row)) -> Option<&Row> {
        if record.event == Event::GateOpened {
            self.window = Some((record.actor().into(), record.seq));
        }
        let task = record.text(Field::Task).unwrap_or_default();
        let fingerprint = FxBuildHasher.hash_one(&task);
        let number = match self.owner(record, &task, fingerprint) {
            Some(number) => number,
            None if opens_a_call(record) => {
                self.make_room(record, retire);
                self.recent.push_back(Slot {
                    row: Row::opened_by(record, &task),
                    fingerprint,
                    namesake: self.newest.insert(fingerprint, self.opened),
                });
                self.opened += 1;
                self.opened - 1
            }
            None => return None,
        };
        let window = (record.event == Event::Bypassed).then(|| self.window.clone());
        let row = &mut self.slot(number)?.row;
        row.read(record);
        if let (Decider::Window { by, seq }, Some(Some((opener, opened)))) =
            (&mut row.decider, window)
        {
            *by = (*seq == opened).then_some(opener);
        }
        Some(row)
    }

    /// Every row that it holds, oldest first.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &Row> {
        let slots = self.lingering.values().chain(&self.recent);
        slots.map(|slot| &slot.row)
    }

    fn slot(&mut self, number: u64) -> Option<&mut Slot> {
        match number.checked_sub(self.opened - self.recent.len() as u64) {
            Some(at) => self.recent.get_mut(at as usize),
            None => self.lingering.get_mut(&number),
        }
    }

    fn owner(&mut self, record: &Record, task: &str, fingerprint: u64) -> Option<u64> {
        let mut number = *self.newest.get(&fingerprint)?;
        // Only the newest call of a name can still be starting or asking.
        let reach = if opens_a_call(record) { 1 } else { NAMESAKES };
        for _ in 0..reach {
            let slot = self.slot(number)?;
            if slot.row.task == task && slot.row.owns(record) {
                return Some(number);
            }
            number = slot.namesake?;
        }
        None
    }

    fn make_room(&mut self, record: &Record, mut retire: impl FnMut(&Row)) {
        let (capacity, newest) = (self.capacity, &mut self.newest);
        let number = self.opened - self.recent.len() as u64;
        let full = self.recent.len() == capacity;
        let Some(oldest) = self.recent.pop_front_if(|_| full) else {
            return;
        };
        let mut leave = |number: u64, slot: &Slot| {
            if newest.get(&slot.fingerprint) == Some(&number) {
                newest.remove(&slot.fingerprint);
            }
            retire(&slot.row);
        };
        let may_be_answered = |row: &Row| row.is_open() && record.ts <= row.ts + DAY;
        if number.is_multiple_of(capacity as u64) {
            // A question that has lately been answered still awaits its outcome.
            let is_over = |_: &u64, slot: &mut Slot| {
                !may_be_answered(&slot.row) && slot.row.last_seq < oldest.row.seq
            };
            for (number, slot) in self.lingering.extract_if(.., is_over) {
                leave(number, &slot);
            }
        }
        if may_be_answered(&oldest.row) && self.lingering.len() < capacity {
            self.lingering.insert(number, oldest);
        } else {
            leave(number, &oldest);
        }
    }
}

fn opens_a_call(record: &Record) -> bool {
    match record.event {
        Event::Registered | Event::Requested | Event::Started | Event::Bypassed => true,
        // A person's grant that a budget stopped leaves the question waiting.
        Event::BudgetExceeded => record.role != Role::Human,
        _ => false,
    }
}
