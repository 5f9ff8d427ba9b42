//! Every record of one call.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;

use crate::engine::gate::View;
use crate::engine::history::{History, Outcome, Row};
use crate::engine::log::{self, Event, Field, Position, Record};
use crate::engine::state::Question;

pub struct Story {
    pub row: Row,
    pub records: Vec<Record<'static>>,
}

impl Story {
    /// The latest call that `id` names: by its short id, its task or any action key.
    ///
    /// For a question that is still open, only its own stretch of the log is read.
    pub fn find(log: &File, view: &View, id: &str) -> io::Result<Option<Self>> {
        let live = view.questions.named(id).pop();
        let found = match live {
            Some(question) => Some(log::read_at(log, question.line.clone())?),
            None => latest_named(log, view.state.position, id)?,
        };
        let Some(found) = found else {
            return Ok(None);
        };
        let last = live
            .filter(|question| question.settlement.is_none())
            .map(last_record);
        let (mut history, mut records, mut row) = (History::new(64), Vec::new(), None::<Row>);
        let task = found.string(Field::Task);
        log::walk(
            log,
            beginning(log, &found)?,
            view.state.position.offset,
            |record| {
                if record.text(Field::Task).as_deref() != task.as_deref() {
                    return ControlFlow::Continue(());
                }
                let changed = view
                    .state
                    .counts(record)
                    .then(|| history.apply(record))
                    .flatten();
                if let Some(changed) = changed.filter(|_| record.seq <= found.seq) {
                    // An earlier call may have had the same task.
                    records.retain(|earlier: &Record| earlier.seq >= changed.seq);
                    row = Some(changed.clone());
                }
                match (changed, &mut row) {
                    (Some(changed), Some(row)) if changed.seq == row.seq => *row = changed.clone(),
                    (Some(_), _) => return ControlFlow::Continue(()),
                    (None, _) => {}
                }
                records.push(record.clone().into_owned());
                if last.is_some_and(|last| record.seq >= last)
                    || row.as_ref().is_some_and(has_ended) && record.seq >= found.seq
                {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            },
        )?;
        Ok(row.map(|row| Self { row, records }))
    }
}

fn has_ended(row: &Row) -> bool {
    row.outcome > Outcome::Started
        && row
            .parts
            .iter()
            .all(|part| part.outcome != Outcome::Started)
}

fn last_record(question: &Question) -> u64 {
    let each = question
        .asks
        .iter()
        .map(|ask| ask.grant.as_ref().map_or(ask.seq, |grant| grant.seq));
    each.max().unwrap_or(question.seq)
}

fn begins_a_call(record: &Record) -> bool {
    use Event::*;
    matches!(
        record.event,
        Registered | Requested | Started | Bypassed | BudgetExceeded
    )
}

fn latest_named(log: &File, end: Position, id: &str) -> io::Result<Option<Record<'static>>> {
    let mut found = None;
    log::read_back(log, end, |record| {
        // A spend may come long after its question, which is where the story starts.
        if begins_a_call(record) && !record.has(Field::GrantSeq) && record.is_named(id) {
            found = Some(record.clone().into_owned());
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    })?;
    Ok(found)
}

/// The place before the run of records that `found` is in. A call's first records are one write.
fn beginning(log: &File, found: &Record) -> io::Result<Position> {
    let mut start = found.before();
    log::read_back(log, start, |record| {
        if record.raw(Field::Task) != found.raw(Field::Task) || !begins_a_call(record) {
            return ControlFlow::Break(());
        }
        start = record.before();
        ControlFlow::Continue(())
    })?;
    Ok(start)
}
