//! The payload store: what each question is about, in a file named for its hash.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};
use serde_json::Value;

use crate::engine::digest::Digest;
use crate::engine::time::Timestamp;
use crate::engine::{files, json};

/// Escapes, and the exact copy of an input with large numbers, make a payload outgrow its event.
const MAX_PAYLOAD_BYTES: usize = 4 * json::MAX_EVENT_BYTES;

/// Canonical JSON and its hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payload {
    text: String,
    hash: Digest,
}

impl Payload {
    pub fn new(value: &Value) -> Result<Self, json::Error> {
        json::canonical(value).map(Self::of_canonical)
    }

    fn of_canonical(text: String) -> Self {
        Self {
            hash: Digest::of(&text),
            text,
        }
    }

    /// The exact bytes that a grant binds.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// The parsed value. There is none for text with a lone surrogate.
    pub fn value(&self) -> Option<Value> {
        serde_json::from_str(&self.text).ok()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PayloadError {
    #[error("its payload is not in the store")]
    Missing,
    #[error("its payload cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("its payload file does not match its hash, so it was changed")]
    Mismatch,
}

#[derive(Clone, Debug)]
pub struct Payloads {
    folder: PathBuf,
}

impl Payloads {
    /// The store that belongs to the log in `log_folder`.
    pub fn beside(log_folder: &Path) -> Self {
        let parent = log_folder.parent().filter(|_| log_folder.ends_with("log"));
        Self {
            folder: parent.unwrap_or(log_folder).join("payloads"),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, hash: Digest) -> PathBuf {
        self.folder.join(format!("{hash}.json"))
    }

    /// Reads a payload, and gives it only if it matches `hash`.
    pub fn get(&self, hash: Digest) -> Result<Payload, PayloadError> {
        let bytes =
            files::read(&self.path(hash), MAX_PAYLOAD_BYTES).map_err(|error| {
                match error.kind() {
                    io::ErrorKind::NotFound => PayloadError::Missing,
                    _ => PayloadError::Unreadable(error),
                }
            })?;
        let mut payload =
            Payload::of_canonical(String::from_utf8(bytes).map_err(|_| PayloadError::Mismatch)?);
        if payload.hash != hash {
            let text = json::canonicalize(payload.text.trim_start_matches('\u{feff}'));
            payload = Payload::of_canonical(text.map_err(|_| PayloadError::Mismatch)?);
        }
        (payload.hash == hash)
            .then_some(payload)
            .ok_or(PayloadError::Mismatch)
    }

    /// Stores a payload, unless a sound copy is there.
    pub fn put(&self, payload: &Payload) -> io::Result<()> {
        if self.get(payload.hash).is_ok() {
            self.touch(payload.hash);
            return Ok(());
        }
        files::create_private_folder(&self.folder)?;
        files::replace(&self.path(payload.hash), payload.text.as_bytes())
    }

    /// Puts a payload on disk, as it must be before a person's answer names it.
    pub fn sync(&self, hash: Digest) -> io::Result<()> {
        File::open(self.path(hash))?.sync_data()
    }

    /// Starts a payload's time of retention anew.
    pub fn touch(&self, hash: Digest) {
        let now = Timespec {
            tv_sec: 0,
            tv_nsec: UTIME_NOW,
        };
        let times = Timestamps {
            last_access: now,
            last_modification: now,
        };
        // A payload that is gone has no time left to restart.
        let _ = rustix::fs::utimensat(CWD, self.path(hash), &times, AtFlags::empty());
    }

    /// Every stored payload, with when it was last used.
    pub fn list(&self) -> io::Result<Vec<(Digest, Timestamp)>> {
        let mut found = Vec::new();
        for entry in files::if_present(fs::read_dir(&self.folder))?
            .into_iter()
            .flatten()
        {
            let entry = entry?;
            let name = entry.file_name();
            if let Some(hash) = name
                .to_str()
                .and_then(|name| name.strip_suffix(".json")?.parse().ok())
            {
                found.push((hash, entry.metadata()?.modified()?.into()));
            }
        }
        Ok(found)
    }
}
