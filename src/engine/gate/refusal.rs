//! Why the gate did not do what a person asked.

use std::io;
use std::path::Path;

use crate::engine::{json, policy, store};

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

    pub fn unloadable(path: &Path, error: &policy::Error) -> Self {
        let message = format!("{} does not load: {error}", path.display());
        Self::new("policy-invalid", message)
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
