//! What a body takes from the disk, so that a cheap look tells when it must be laid out again.

use std::path::{Path, PathBuf};

use crate::engine::checkout::branch_at;
use crate::engine::store::Identity;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Basis {
    /// The folder that the call runs in, and the branch that is checked out there.
    checkout: Option<(PathBuf, Option<String>)>,
    /// The file that the call writes, and how it is.
    file: Option<(PathBuf, Sighting)>,
}

/// Where a path leads, and the state of what is there.
type Sighting = (Option<PathBuf>, Option<Identity>);

fn sight(path: &Path) -> Sighting {
    (path.canonicalize().ok(), Identity::at(path))
}

impl Basis {
    pub fn note_checkout(&mut self, folder: &Path) {
        self.checkout = Some((folder.into(), branch_at(folder)));
    }

    /// To be called before the file is read, so that a change during the reading shows.
    pub fn note_file(&mut self, path: &Path) {
        self.file = Some((path.into(), sight(path)));
    }

    pub fn branch(&self) -> Option<&str> {
        self.checkout.as_ref()?.1.as_deref()
    }

    pub fn is_stale(&self) -> bool {
        let (checkout, file) = (self.checkout.as_ref(), self.file.as_ref());
        checkout.is_some_and(|(folder, branch)| branch_at(folder) != *branch)
            || file.is_some_and(|(path, sighting)| sight(path) != *sighting)
    }
}
