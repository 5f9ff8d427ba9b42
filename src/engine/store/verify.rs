//! Verifies a whole log against its chain and its anchor, trusting no cache and changing nothing.

use std::ops::ControlFlow;
use std::thread;
use std::time::Duration;

use super::anchor::{Anchor, Expectation, LAST_WRITE};
use super::cache::Identity;
use super::lock::Lock;
use super::{Error, Moment, Store};
use crate::engine::files;
use crate::engine::log::{self, End, Fault, Position, Record};
use crate::engine::signing::check_ahead;

/// approval.md's writes do not hold our lock, so half a line may be a write in progress.
const TORN_READS: u32 = 5;
const TORN_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verification {
    /// The end of the records that verify.
    pub intact: Position,
    pub finding: Finding,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Clean,
    /// A crashed write left these bytes at the end.
    Torn(Vec<u8>),
    Corrupt(Fault),
    /// The chain holds, and is not the one that this user wrote.
    Contradicted(String),
}

impl Verification {
    /// The end of the records that can be trusted. A torn tail spoils none before it.
    pub fn trusted(self) -> Result<Position, Error> {
        match self.finding {
            Finding::Clean | Finding::Torn(_) => Ok(self.intact),
            Finding::Corrupt(fault) => Err(Error::Corrupt {
                line: self.intact.records() + 1,
                fault,
            }),
            Finding::Contradicted(how) => Err(Error::Contradicted(how)),
        }
    }
}

impl Store {
    /// Shows `visit` each verified record in order. An absent log is an empty one.
    pub fn verify(
        &self,
        moment: Moment,
        visit: impl FnMut(&Record) + Send,
    ) -> Result<Verification, Error> {
        // Under the lock no write of ours is half done, and the anchor is not ahead of the log.
        let lock = Lock::exclusive(self).ok();
        self.verify_from(lock, moment, visit)
    }

    /// `lock` is let go once the log's length is known.
    pub(super) fn verify_from(
        &self,
        lock: Option<Lock>,
        moment: Moment,
        mut visit: impl FnMut(&Record) + Send,
    ) -> Result<Verification, Error> {
        let unreadable = |cause| self.unreadable(cause);
        let mut expected = Anchor::open(self).map_or(Expectation::of(None), |(anchor, _)| {
            anchor.expectation(moment)
        });
        let (mut intact, mut end) = (Position::default(), End::Clean);
        if let Some(file) =
            files::if_present(files::options().open(&self.location.log)).map_err(unreadable)?
        {
            let mut size = Identity::of(&file).map_err(unreadable)?.size;
            drop(lock);
            for _ in 0..TORN_READS {
                let walked = log::walk_preparing(&file, intact, size, check_ahead, |record| {
                    expected.see(record);
                    visit(record);
                    ControlFlow::Continue(())
                });
                log::Walked { intact, end } = walked.map_err(unreadable)?;
                if !matches!(end, End::Torn(_)) {
                    break;
                }
                thread::sleep(TORN_PAUSE);
                size = Identity::of(&file).map_err(unreadable)?.size;
            }
        }
        let finding = match (end, expected.contradiction(intact.records(), LAST_WRITE)) {
            (End::Broken(fault), _) => Finding::Corrupt(fault),
            (_, Some(how)) => Finding::Contradicted(how),
            (End::Torn(bytes), None) => Finding::Torn(bytes),
            (End::Clean, None) => Finding::Clean,
        };
        if matches!(finding, Finding::Corrupt(_) | Finding::Contradicted(_)) {
            // The disk can rot without moving the identity that the cache trusts.
            self.forget_state();
        }
        Ok(Verification { intact, finding })
    }
}
