//! A change to one file.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Error;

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

    /// Replaces the file in one step, through any link to it and with its permissions kept.
    pub fn apply(&self) -> Result<(), Error> {
        let done = match &self.after {
            _ if !self.changes() => Ok(()),
            Some(text) => replace(&self.file, text),
            None => fs::remove_file(&self.file),
        };
        done.map_err(|source| Error::Io {
            file: self.file.clone(),
            source,
        })
    }
}

fn replace(file: &Path, text: &str) -> io::Result<()> {
    let file = if file.is_symlink() {
        file.canonicalize()?
    } else {
        file.into()
    };
    let folder = file.parent().unwrap_or(&file);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(original) = file.metadata() {
        draft.as_file().set_permissions(original.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&file)?;
    Ok(())
}
