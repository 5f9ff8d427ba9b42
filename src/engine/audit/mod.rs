//! Questions put to the whole log. Each is answered in one pass, in bounded memory.

mod anomalies;
mod checkpoint;
mod committed;
mod filter;
mod inspection;
mod page;
mod reclassify;
mod replay;
mod report;
mod story;

pub use anomalies::{Anomalies, Anomaly};
pub use checkpoint::{CheckpointFault, Checkpoints};
pub use committed::Likeness;
pub use filter::Filter;
pub use inspection::{Inspection, PayloadCheck, Signatures};
pub use page::{Cursor, Page, Pager};
pub use replay::{Change, Replay, Treatment};
pub use report::{Counts, Habit, Report};
pub use story::Story;

use super::gate::{Gate, View};
use super::history::{Decision, History, Row};
use super::state::Status;
use super::store;

/// How many later calls a call can outlast and still get its outcome.
const CALLS_IN_FLIGHT: usize = 2048;

impl Gate {
    /// Shows `visit` each call, oldest first but for questions that waited very long.
    ///
    /// In a registered store, nothing is shown unless the whole log verifies.
    pub fn each_call(&self, mut visit: impl FnMut(&Row) + Send) -> Result<(), store::Error> {
        self.store.open_log()?;
        let view = self
            .store
            .is_registered()
            .then(|| self.view())
            .transpose()?;
        let mut visit = |row: &Row| match &view {
            Some(view) if has_lapsed(row, view) => visit(&Row {
                decision: Decision::Expired,
                ..row.clone()
            }),
            _ => visit(row),
        };
        let mut history = History::new(CALLS_IN_FLIGHT);
        let verification = self.store.verify(self.moment(), |record| {
            history.apply_retiring(record, &mut visit);
        })?;
        verification.trusted()?;
        history.rows().for_each(visit);
        Ok(())
    }
}

/// Whether a question that no record has ended can no longer be answered.
fn has_lapsed(row: &Row, view: &View) -> bool {
    let is_waiting = || {
        let question = view.questions.on_line(&row.line);
        question.is_some_and(|question| view.status(question) == Status::Pending)
    };
    row.decision == Decision::Pending
        && row.last_seq <= view.state.position.records()
        && !is_waiting()
}
