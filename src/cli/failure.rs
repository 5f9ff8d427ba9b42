//! How a verb ends. The exit statuses are approval.md's.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use serde_json::json;

use super::output::{note, print_json};
use crate::engine::gate::Refusal;
use crate::engine::store;
use crate::engine::verdict::Denial;

pub const REFUSED: u8 = 1;
pub const USAGE: u8 = 2;
pub const TORN_TAIL: u8 = 3;
const IO: u8 = 4;

pub type Done = Result<ExitCode, Failure>;
pub const SUCCESS: Done = Ok(ExitCode::SUCCESS);

#[derive(Debug)]
pub struct Failure {
    pub code: &'static str,
    pub message: String,
    pub exit: u8,
}

impl Failure {
    pub fn refused(code: &'static str, message: impl Display) -> Self {
        Self {
            code,
            message: message.to_string(),
            exit: REFUSED,
        }
    }

    pub fn usage(code: &'static str, message: impl Display) -> Self {
        Self {
            exit: USAGE,
            ..Self::refused(code, message)
        }
    }

    pub fn io(message: impl Display) -> Self {
        Self {
            exit: IO,
            ..Self::refused("io", message)
        }
    }

    pub fn report(self, as_json: bool) -> ExitCode {
        if self.exit == 0 {
            // The reader of a stream has left.
        } else if !as_json
            || print_json(
                &json!({ "ok": false, "error": { "code": self.code, "message": self.message } }),
            )
            .is_err()
        {
            note(format_args!("{}: {}", self.code, self.message));
        }
        self.exit.into()
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self {
            exit: if error.kind() == io::ErrorKind::BrokenPipe {
                0
            } else {
                IO
            },
            ..Self::io(error)
        }
    }
}

impl From<store::Error> for Failure {
    fn from(error: store::Error) -> Self {
        Refusal::from(error).into()
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let is_io = ["io", "log-unreadable", "append-failed"].contains(&refusal.code());
        Self {
            exit: if is_io { IO } else { REFUSED },
            ..Self::refused(refusal.code(), refusal)
        }
    }
}

impl From<Denial> for Failure {
    fn from(denial: Denial) -> Self {
        Self::refused(denial.code.as_str(), denial.detail)
    }
}
