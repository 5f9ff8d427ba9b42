//! A change to one file.

use std::fs;
use std::path::PathBuf;

use super::Error;
use crate::engine::files;

/// One file's text before and after. `None` is no file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub file: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Edit {
    pub fn changes(&self) -> bool {
        self.before != self.after
    }

    pub fn apply(&self) -> Result<(), Error> {
        let done = match &self.after {
            _ if !self.changes() => Ok(()),
            Some(text) => files::rewrite(&self.file, text.as_bytes()),
            None => fs::remove_file(&self.file),
        };
        done.map_err(|source| Error::Io {
            file: self.file.clone(),
            source,
        })
    }
}
