//! How records link, and the ways in which a log can fail to.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Record;
use crate::engine::digest::Digest;

/// A record, named so that it vouches for all before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub seq: u64,
    pub hash: Digest,
}

/// A place between two records, up to which the chain has been verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    pub head: Option<Head>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    MalformedLine,
    BadAlg,
    SchemaInvalid,
    HashMismatch,
    SeqDuplicate,
    SeqGap,
    NotGenesis,
    PrevMismatch,
    HeadMismatch,
}

/// Why a line is not the next record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub reason: Reason,
    /// The `seq` that the line states, if it can be read.
    pub seq: Option<u64>,
    pub detail: String,
}

impl Fault {
    pub fn new(reason: Reason, seq: Option<u64>, detail: impl Into<String>) -> Self {
        Self {
            reason,
            seq,
            detail: detail.into(),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl Position {
    /// How many records come before this place.
    pub fn records(&self) -> u64 {
        self.head.map_or(0, |head| head.seq)
    }

    /// Moves past `record`, if it is the next in the chain.
    pub fn extend(&mut self, record: &Record) -> Result<(), Fault> {
        let (seq, expected) = (record.seq, self.records() + 1);
        let fault = |reason, detail: String| Err(Fault::new(reason, Some(seq), detail));
        if seq + 1 == expected {
            return fault(Reason::SeqDuplicate, format!("it repeats seq {seq}"));
        }
        if seq != expected {
            return fault(Reason::SeqGap, format!("it has seq {seq}, not {expected}"));
        }
        match self.head {
            None if record.prev.is_some() => {
                fault(Reason::NotGenesis, "the first record has a `prev`".into())
            }
            Some(head) if record.prev != Some(head.hash) => fault(
                Reason::PrevMismatch,
                format!("its `prev` is not the hash of record {}", head.seq),
            ),
            _ => {
                *self = record.after();
                Ok(())
            }
        }
    }
}
