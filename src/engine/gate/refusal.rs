//! Why the gate did not do what a person asked.

use std::io;

use crate::engine::time::rough;
use crate::engine::{json, store};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The code is approval.md's, where it has one.
    #[error("{message}")]
    Refused { code: &'static str, message: String },
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("nothing was recorded: {0}")]
    Io(#[from] io::Error),
}

impl Refusal {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self::Refused {
            code,
            message: message.into(),
        }
    }

    /// Refuses to allow anything for a time while time stands still.
    pub(super) fn unless_time_passes(ledger: &store::Ledger) -> Result<(), Self> {
        ledger.clock_behind().map_or(Ok(()), |behind| {
            let message = format!(
                "the clock is {} behind the log's latest record, so nothing can be allowed for a set time. Correct the clock, or wait",
                rough(behind)
            );
            Err(Self::new("clock-behind", message))
        })
    }

    pub fn code(&self) -> &'static str {
        match self {
            Self::Refused { code, .. } => code,
            Self::Store(error) => error.code(),
            Self::Io(_) => "append-failed",
        }
    }
}

impl From<json::Error> for Refusal {
    fn from(error: json::Error) -> Self {
        Self::Io(io::Error::other(error))
    }
}
