//! How people answered the same bytes before.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::{Gate, Refusal};
use crate::engine::actor::Role;
use crate::engine::log::{self, Event, Field, Position};
use crate::engine::state::Question;
use crate::engine::time::Timestamp;

const MOST_RECORDS: u64 = 50_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Precedent {
    pub event: Event,
    pub by: String,
    pub ts: Timestamp,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Precedents {
    /// Newest first.
    pub answers: Vec<Precedent>,
    /// How many records were searched, if that was not all of them.
    pub searched: Option<u64>,
}

impl Gate {
    /// The last word of a person on each other question with this payload, in the records before `end`.
    /// A grant that lacks the signature that it needs is nobody's word.
    pub fn precedents(
        &self,
        question: &Question,
        end: Position,
        out_of_time: &dyn Fn() -> bool,
    ) -> Result<Precedents, Refusal> {
        let view = self.view()?;
        let (mut by_task, mut answers) = (HashMap::new(), Vec::new());
        let reached = log::read_back(&self.store.open_log()?, end, |record| {
            let task = || record.string(Field::Task);
            match record.event {
                Event::Granted | Event::Rejected | Event::Revoked
                    if record.role == Role::Human && view.state.counts(record) =>
                {
                    by_task.entry(task()).or_insert_with(|| Precedent {
                        event: record.event,
                        by: record.actor().into(),
                        ts: record.ts,
                        note: record.string(Field::Note),
                    });
                }
                Event::Requested => answers.extend(by_task.remove(&task()).filter(|_| {
                    record.parsed(Field::PayloadHash) == question.payload_hash
                        && task()
                            .is_some_and(|task| task != question.task || record.seq < question.seq)
                })),
                _ => {}
            }
            let searched = end.records() + 1 - record.seq;
            if searched >= MOST_RECORDS || (searched.is_multiple_of(256) && out_of_time()) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let left = reached
            .map_err(|cause| self.store.unreadable(cause))?
            .records();
        let searched = (left > 0).then(|| end.records() - left);
        Ok(Precedents { answers, searched })
    }
}
