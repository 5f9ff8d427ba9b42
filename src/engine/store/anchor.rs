//! The head that this user last saw. A chain alone cannot reveal a cut tail or a full rewrite.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::{Moment, Store};
use crate::engine::digest::Digest;
use crate::engine::files;
use crate::engine::log::{Head, Record};
use crate::engine::state::State;
use crate::engine::time::Timestamp;

pub(super) const LAST_WRITE: &str = "this user last wrote to it";

/// One disk sector, which is overwritten in place whole or not at all.
const SIZE: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Anchor {
    /// The last record known to be on disk.
    pub synced: Option<Head>,
    /// The last record written, which a power cut may have lost.
    pub written: Option<Head>,
    written_at: Timestamp,
    /// The attested policy, which a repair restores.
    pub policy: Option<Digest>,
    /// The digest of the signers, one of whom must sign a repair.
    pub signers: Option<Digest>,
}

impl Anchor {
    /// The anchor of a log that is all on disk.
    pub fn at(state: &State) -> Self {
        let head = state.position.head;
        Self {
            synced: head,
            written: head,
            written_at: state.time,
            policy: state.attested_digest(),
            signers: state.signers.digest(),
        }
    }

    pub fn open(store: &Store) -> Option<(Self, File)> {
        let path = store.kept.join("anchor");
        let file = files::options()
            .write(true)
            .open(&path)
            .or_else(|_| files::options().open(&path))
            .ok()?;
        let mut text = [b' '; SIZE];
        file.read_at(&mut text, 0).ok()?;
        Some((serde_json::from_slice(&text).ok()?, file))
    }

    pub fn create(&self, store: &Store) -> io::Result<()> {
        let path = store.kept.join("anchor");
        self.write(&files::options().write(true).create(true).open(&path)?)?;
        files::sync(&path)
    }

    pub fn write(&self, file: &File) -> io::Result<()> {
        let mut text = serde_json::to_vec(self)?;
        text.resize(SIZE, b' ');
        file.write_all_at(&text, 0)
    }

    /// What the log must still hold.
    pub fn expectation(&self, moment: Moment) -> Expectation {
        Expectation::of(if self.written_at >= moment.booted {
            self.written
        } else {
            self.synced
        })
    }
}

/// Watches a walk for a head that the log is known to have had.
#[derive(Clone, Copy, Debug)]
pub struct Expectation {
    head: Option<Head>,
    found: Option<Digest>,
}

impl Expectation {
    pub fn of(head: Option<Head>) -> Self {
        Self { head, found: None }
    }

    pub fn see(&mut self, record: &Record) {
        if self.head.is_some_and(|head| head.seq == record.seq) {
            self.found = Some(record.hash);
        }
    }

    /// How a log that has `records` intact records contradicts the head, which it had `when`.
    pub fn contradiction(&self, records: u64, when: &str) -> Option<String> {
        let Head { seq, hash } = self.head?;
        match self.found {
            None => Some(format!(
                "the log was cut short: it has {records} records, and had {seq} when {when}"
            )),
            Some(found) if found != hash => Some(format!(
                "the log was rewritten: record {seq} has hash {}, and had {} when {when}",
                found.short(),
                hash.short()
            )),
            Some(_) => None,
        }
    }
}
