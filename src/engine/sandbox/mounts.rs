//! What each part of the file system is inside the sandbox.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mount {
    ReadOnly,
    Writable,
    /// It shows the real files, and what is written to it ends with the sandbox.
    Cache,
    /// It starts empty, and ends with the sandbox.
    Private,
    EmptyFolder,
    /// For a settings file that holds a login, whose tool would fail on an error.
    EmptyFile,
    /// It can be neither opened nor connected to.
    Blocked,
}

/// The nearest mount above a path decides, and with none the path is read-only.
#[derive(Debug, Default)]
pub struct Mounts(BTreeMap<PathBuf, Mount>);

impl Mounts {
    pub fn set(&mut self, path: impl Into<PathBuf>, mount: Mount) {
        self.0.insert(path.into(), mount);
    }

    pub fn at(&self, path: &Path) -> Mount {
        let nearest = path.ancestors().find_map(|folder| self.0.get(folder));
        nearest.copied().unwrap_or(Mount::ReadOnly)
    }

    pub fn is_visible(&self, path: &Path) -> bool {
        matches!(
            self.at(path),
            Mount::ReadOnly | Mount::Writable | Mount::Cache
        )
    }

    /// Makes what `path` leads to read-only.
    pub fn protect(&mut self, path: &Path) {
        if let Ok(real) = path.canonicalize()
            && self.at(&real) == Mount::Writable
        {
            self.set(real, Mount::ReadOnly);
        }
    }

    /// Hides what `path` leads to, with `file` in its place if it is not a folder. A history file
    /// may lead to `/dev/null`, and the sandbox has devices of its own.
    pub fn hide(&mut self, path: &Path, file: Mount) {
        if let Ok(real) = path.canonicalize()
            && self.is_visible(&real)
            && !real.starts_with("/dev")
        {
            let mount = if real.is_dir() {
                Mount::EmptyFolder
            } else {
                file
            };
            self.set(real, mount);
        }
    }

    /// Makes a mount point of each writable folder above a mount. Otherwise it could be renamed,
    /// and another made in its place.
    pub fn pin_parents(&mut self) {
        let parents = self.0.keys().flat_map(|path| path.ancestors().skip(1));
        let loose: Vec<_> = parents
            .filter(|parent| self.at(parent) == Mount::Writable)
            .map(Path::to_owned)
            .collect();
        self.0
            .extend(loose.into_iter().map(|path| (path, Mount::Writable)));
    }

    /// Each folder comes before what is in it.
    pub fn iter(&self) -> impl Iterator<Item = (&Path, Mount)> {
        self.0.iter().map(|(path, mount)| (path.as_path(), *mount))
    }
}
