//! The whole fold of a log, and how it is made from the records alone.

use std::fs::File;
use std::ops::ControlFlow;
use std::time::Duration;

use super::anchor::{Expectation, LAST_WRITE};
use super::cache::Identity;
use super::{Error, Store};
use crate::engine::log::{self, End, Position, Record};
use crate::engine::signing::check_ahead;
use crate::engine::state::{Questions, State};
use crate::engine::time::Timestamp;

/// The whole fold of a log at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub state: State,
    pub questions: Questions,
    /// See [`State::now`].
    pub now: Timestamp,
    /// See [`State::stamps_ahead`].
    pub clock_behind: Option<Duration>,
    /// The bytes of an unfinished write after the last record.
    pub torn: Vec<u8>,
}

impl Snapshot {
    /// Folds in the next verified record.
    pub fn apply(&mut self, record: &Record) {
        if self.state.is_set_back(record.ts) {
            self.state.set_back(&mut self.questions, record.ts);
        }
        self.state.apply(record);
        self.questions.apply(record, &self.state);
    }
}

impl Store {
    /// Verifies and folds the whole log.
    pub(super) fn replay(
        &self,
        file: &File,
        expected: Option<Expectation>,
    ) -> Result<Snapshot, Error> {
        let size = Identity::of(file)
            .map_err(|cause| self.unreadable(cause))?
            .size;
        let mut expected = expected.unwrap_or(Expectation::of(None));
        let mut fold = Snapshot::default();
        let walked = log::walk_preparing(file, Position::default(), size, check_ahead, |record| {
            expected.see(record);
            fold.apply(record);
            ControlFlow::Continue(())
        });
        let walked = walked.map_err(|cause| self.unreadable(cause))?;
        let records = walked.intact.records();
        match walked.end {
            End::Broken(fault) => {
                return Err(Error::Corrupt {
                    line: records + 1,
                    fault,
                });
            }
            End::Torn(bytes) => fold.torn = bytes,
            End::Clean => {}
        }
        expected
            .contradiction(records, LAST_WRITE)
            .map_or(Ok(fold), |how| Err(Error::Contradicted(how)))
    }
}
