//! Who is there right now, told by shared locks that end with their process.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use super::Store;
use crate::engine::digest::Digest;
use crate::engine::files;
use crate::engine::state::Question;

/// Says that this process is there, until it is dropped.
#[derive(Debug)]
pub struct Presence {
    _held: File,
}

impl Presence {
    /// It is only ever locked exclusively for an instant, by a look. A presence that cannot be had
    /// is a loss of convenience, never of safety, so this does not wait long.
    fn hold(file: File) -> Self {
        for _ in 0..50 {
            if file.try_lock_shared().is_ok() {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        Self { _held: file }
    }
}

fn is_held(path: &Path) -> bool {
    files::options()
        .open(path)
        .is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}

impl Store {
    /// Says that a console shows this store's questions.
    pub fn attend(&self) -> io::Result<Presence> {
        files::options()
            .write(true)
            .create(true)
            .open(self.kept.join("console"))
            .map(Presence::hold)
    }

    pub fn is_attended(&self) -> bool {
        is_held(&self.kept.join("console"))
    }

    /// Says that a call with this stored payload waits for its answer.
    pub fn await_payload(&self, hash: Digest) -> io::Result<Presence> {
        files::options()
            .open(self.payloads().path(hash))
            .map(Presence::hold)
    }

    /// Whether a hook waits for an answer to `question`. One that waits on the same bytes once
    /// they are granted waits on another question, and must not keep this grant alive.
    pub fn awaits_answer(&self, question: &Question) -> bool {
        let unanswered = question.payload_hash.filter(|_| !question.is_granted());
        unanswered.is_some_and(|hash| self.is_awaited(hash))
    }

    pub fn is_awaited(&self, hash: Digest) -> bool {
        is_held(&self.payloads().path(hash))
    }
}
