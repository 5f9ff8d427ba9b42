//! The log under its lock: caught up, verified, and ready for one more write.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::anchor::Anchor;
use super::cache::{self, Identity};
use super::lock::Lock;
use super::{Error, Moment, Snapshot, Store};
use crate::engine::files;
use crate::engine::log::{self, Batch, Record};
use crate::engine::state::{Questions, State};
use crate::engine::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// On disk before anyone is answered.
    Synced,
    /// Left to the kernel, for records whose loss in a power cut would allow nothing.
    Written,
}

/// What the cache holds for every call. `S` is [`State`], or a reference to it.
#[derive(Serialize, Deserialize)]
struct Cached<S> {
    log: Identity,
    /// The checksum of the cached [`Questions`] that belong with it.
    questions: u32,
    state: S,
}

pub struct Ledger<'s> {
    store: &'s Store,
    file: File,
    identity: Identity,
    anchor: Option<(Anchor, File)>,
    state: State,
    questions: OnceCell<Questions>,
    /// The checksum of the questions' cache, while that is current.
    saved_questions: Option<u32>,
    /// The state has followed the clock back before any record did, so it is not cached.
    is_set_back: bool,
    torn: Vec<u8>,
    moment: Moment,
    _lock: Lock,
}

impl Store {
    /// Locks the log for a write. `clock` is read once the lock is held.
    pub fn lock(&self, clock: impl FnOnce() -> Moment) -> Result<Ledger<'_>, Error> {
        let anchored =
            || Anchor::open(self).ok_or_else(|| Error::Unregistered(self.location.root.clone()));
        let lock = Lock::for_writing(self)?;
        let file = files::options()
            .append(true)
            .open(&self.location.log)
            .map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => self.unopened(cause),
                _ => self.unwritable(cause),
            })?;
        let mut ledger = Ledger::catch_up(self, lock, file, Some(anchored()?), clock())?;
        if !ledger.torn.is_empty() {
            ledger
                .set_torn_aside()
                .map_err(|cause| self.unwritable(cause))?;
        }
        Ok(ledger)
    }

    /// Reads the state, and never writes to the project. The store need not be registered.
    pub fn snapshot(&self, clock: impl FnOnce() -> Moment) -> Result<Snapshot, Error> {
        let lock = Lock::exclusive(self)?;
        Ledger::catch_up(self, lock, self.open_log()?, Anchor::open(self), clock())?.into_snapshot()
    }

    /// Makes the next call verify the whole log again.
    pub(super) fn forget_state(&self) {
        // If it cannot be removed, it cannot have been trusted for long: any write moves the log's identity.
        let _ = std::fs::remove_file(self.kept.join("state"));
    }
}

impl<'s> Ledger<'s> {
    fn catch_up(
        store: &'s Store,
        lock: Lock,
        file: File,
        anchor: Option<(Anchor, File)>,
        moment: Moment,
    ) -> Result<Self, Error> {
        let identity = Identity::of(&file).map_err(|cause| store.unreadable(cause))?;
        let mut ledger = Self {
            store,
            file,
            identity,
            anchor,
            state: State::default(),
            questions: OnceCell::new(),
            saved_questions: None,
            is_set_back: false,
            torn: Vec::new(),
            moment,
            _lock: lock,
        };
        let written = ledger.anchor.as_ref().map(|(anchor, _)| anchor.written);
        match cache::load::<Cached<State>>(&store.kept.join("state")) {
            Some((cached, _))
                if cached.log == identity && Some(cached.state.position.head) == written =>
            {
                (ledger.state, ledger.saved_questions) = (cached.state, Some(cached.questions));
            }
            _ => ledger.rebuild()?,
        }
        ledger.follow(moment.now)?;
        Ok(ledger)
    }

    /// Goes back with a clock that has been set back.
    fn follow(&mut self, clock: Timestamp) -> Result<(), Error> {
        if self.state.is_set_back(clock) {
            let mut questions = self.questions()?.clone();
            self.state.set_back(&mut questions, clock);
            (self.questions, self.is_set_back) = (questions.into(), true);
        }
        Ok(())
    }

    fn replay(&self) -> Result<Snapshot, Error> {
        let expected = self
            .anchor
            .as_ref()
            .map(|(anchor, _)| anchor.expectation(self.moment));
        self.store.replay(&self.file, expected)
    }

    fn rebuild(&mut self) -> Result<(), Error> {
        let fold = self.replay()?;
        (self.state, self.questions, self.torn) = (fold.state, fold.questions.into(), fold.torn);
        // Someone who cannot write the anchor can still read; a write reports the failure.
        if self.torn.is_empty() && self.move_anchor(Durability::Written).is_ok() {
            self.save_cache();
        }
        Ok(())
    }

    /// Nobody was answered on a write that never finished, but its bytes are kept.
    fn set_torn_aside(&mut self) -> io::Result<()> {
        let aside = self.store.beside_log(&format!(
            "torn-{}-{}",
            self.state.position.records() + 1,
            self.now().millis()
        ));
        files::replace(&aside, &self.torn)?;
        files::sync(&aside)?;
        self.torn.clear();
        self.cut_back()
    }

    fn cut_back(&mut self) -> io::Result<()> {
        self.file.set_len(self.state.position.offset)?;
        self.identity = Identity::of(&self.file)?;
        Ok(())
    }

    pub fn now(&self) -> Timestamp {
        self.state.now(self.moment.now)
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn questions(&self) -> Result<&Questions, Error> {
        if let Some(questions) = self.questions.get() {
            return Ok(questions);
        }
        let path = self.store.kept.join("questions");
        let questions = match cache::load(&path) {
            Some((questions, sum)) if Some(sum) == self.saved_questions => questions,
            _ => {
                let questions = self.replay()?.questions;
                cache::save(&path, &questions);
                questions
            }
        };
        Ok(self.questions.get_or_init(|| questions))
    }

    /// The verified record on this line of the log.
    pub fn record(&self, line: Range<u64>) -> Result<Record<'static>, Error> {
        log::read_at(&self.file, line).map_err(|cause| self.store.unreadable(cause))
    }

    pub fn batch(&self) -> Batch {
        Batch::new(self.state.position, self.now()).stamped_from(self.state.stamp)
    }

    /// Appends `batch` in one write, whole or not at all.
    pub fn append(&mut self, batch: Batch, durability: Durability) -> Result<(), Error> {
        let Some(first) = batch.records().first() else {
            return Ok(());
        };
        let store = self.store;
        // A batch that was signed outside the lock has the time at which it was made.
        self.follow(first.ts)?;
        if batch.records().iter().any(Questions::concern) {
            self.questions()?;
            self.saved_questions = None;
        }
        // Looking again keeps an edit made meanwhile from being cached as verified.
        if first.before() != self.state.position
            || Identity::of(&self.file).ok() != Some(self.identity)
        {
            return Err(
                store.unwritable(io::Error::other("something wrote to it without the lock"))
            );
        }
        if let Err(cause) = self.write(&batch, durability) {
            // If this fails too, the next holder of the lock finds a torn tail.
            let _ = self.cut_back();
            return Err(store.unwritable(cause));
        }
        for record in batch.records() {
            self.state.apply(record);
            if let Some(questions) = self.questions.get_mut() {
                questions.apply(record, &self.state);
            }
        }
        if let Err(cause) = self.move_anchor(durability) {
            // The caller is told that nothing was recorded, so no grant may be made or spent.
            let _ = self.file.set_len(first.before().offset);
            let path = store.kept.join("anchor");
            return Err(Error::Unwritable { path, cause });
        }
        if !self.is_set_back {
            self.save_cache();
        }
        Ok(())
    }

    /// Puts on disk the records that were only written.
    pub fn sync(&mut self) -> Result<(), Error> {
        let synced = self
            .file
            .sync_data()
            .and_then(|()| self.move_anchor(Durability::Synced));
        synced.map_err(|cause| self.store.unwritable(cause))
    }

    fn write(&mut self, batch: &Batch, durability: Durability) -> io::Result<()> {
        self.file.write_all(batch.text().as_bytes())?;
        self.identity = Identity::of(&self.file)?;
        match durability {
            Durability::Synced => self.file.sync_data(),
            Durability::Written => Ok(()),
        }
    }

    fn move_anchor(&mut self, durability: Durability) -> io::Result<()> {
        let (anchor, file) = self.anchor.as_mut().ok_or(io::ErrorKind::NotFound)?;
        let synced = anchor.synced;
        *anchor = Anchor::at(&self.state);
        if durability == Durability::Written {
            anchor.synced = synced;
        }
        anchor.write(file)
    }

    fn save_cache(&mut self) {
        let kept = &self.store.kept;
        let save_questions = || cache::save(&kept.join("questions"), self.questions.get()?);
        self.saved_questions = self.saved_questions.or_else(save_questions);
        if let Some(questions) = self.saved_questions {
            cache::save(
                &kept.join("state"),
                &Cached {
                    log: self.identity,
                    questions,
                    state: &self.state,
                },
            );
        }
    }

    fn into_snapshot(mut self) -> Result<Snapshot, Error> {
        self.questions()?;
        let (now, questions) = (self.now(), self.questions.take().unwrap_or_default());
        Ok(Snapshot {
            clock_behind: self.state.stamps_ahead(self.moment.now),
            state: self.state,
            questions,
            now,
            torn: self.torn,
        })
    }
}
