//! Why a store cannot be used. Tampering, absence and failures of the disk stay distinct.

use std::io;
use std::path::PathBuf;

use super::Store;
use crate::engine::log::Fault;
use crate::engine::verdict::{Code, Denial};

const REPAIR: &str = "A person must look at it, with `approval log repair`";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no log at {}. A person must run `approval init` in the project", .0.display())]
    NoLog(PathBuf),
    #[error("the log {} has been deleted. {REPAIR}", .0.display())]
    Deleted(PathBuf),
    #[error("this user has not registered the store in {}. A person must read its policy, then run `approval init` there", .0.display())]
    Unregistered(PathBuf),
    #[error("cannot read {}: {cause}. A person must fix that", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("line {line} of the log does not verify: {fault}. {REPAIR}")]
    Corrupt { line: u64, fault: Fault },
    #[error("{0}. {REPAIR}")]
    Contradicted(String),
    #[error("cannot write {}: {cause}. Nothing was recorded; a person must fix that", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("another program holds the lock {}. Try again; if that program is dead, a person must remove the file", .0.display())]
    ForeignLock(PathBuf),
    #[error("another process has held the lock on {} for too long. Try again, or have a person stop it", .0.display())]
    Busy(PathBuf),
}

impl Error {
    /// approval.md's name for this kind of trouble.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NoLog(_) | Self::Deleted(_) => "log-unreachable",
            Self::Unregistered(_) => "store-unregistered",
            Self::Unreadable { .. } => "log-unreadable",
            Self::Corrupt { .. } | Self::Contradicted(_) => "log-corrupt",
            Self::Unwritable { .. } | Self::ForeignLock(_) | Self::Busy(_) => "append-failed",
        }
    }
}

impl From<Error> for Denial {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::NoLog(_) | Error::Deleted(_) => Code::LogUnreachable,
            Error::Unregistered(_) => Code::StoreUnregistered,
            Error::Unreadable { .. } => Code::LogUnreadable,
            Error::Corrupt { .. } | Error::Contradicted(_) => Code::LogCorrupt,
            Error::Unwritable { .. } | Error::ForeignLock(_) | Error::Busy(_) => Code::AppendFailed,
        };
        Self::new(code, error.to_string())
    }
}

impl Store {
    /// Why the log or its folder did not open.
    pub(super) fn unopened(&self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::NotFound if self.is_registered() => {
                Error::Deleted(self.location.log.clone())
            }
            io::ErrorKind::NotFound => Error::NoLog(self.location.log.clone()),
            _ => self.unreadable(cause),
        }
    }

    pub fn unreadable(&self, cause: io::Error) -> Error {
        Error::Unreadable {
            path: self.location.log.clone(),
            cause,
        }
    }

    pub fn unwritable(&self, cause: io::Error) -> Error {
        Error::Unwritable {
            path: self.location.log.clone(),
            cause,
        }
    }
}
