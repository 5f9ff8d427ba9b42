//! The stores that this user has vouched for, kept in the user's state folder.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::anchor::Anchor;
use super::lock::Lock;
use super::{Error, Location, Store};
use crate::engine::digest::Digest;
use crate::engine::files::{self, create_private_folder};

#[derive(Clone, Debug)]
pub struct Registry {
    folder: PathBuf,
}

impl Registry {
    pub fn new(state_folder: PathBuf) -> Self {
        Self {
            folder: state_folder,
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The folder that gains a file, once a store is registered and ready.
    pub fn index(&self) -> PathBuf {
        self.folder.join("projects")
    }

    pub(super) fn folder_of(&self, location: &Location) -> PathBuf {
        self.folder.join("stores").join(name_of(location))
    }

    /// Every registered store whose project is still there, in the order of their paths.
    pub fn stores(&self) -> io::Result<Vec<Store>> {
        let entries = files::if_present(fs::read_dir(self.index()))?
            .into_iter()
            .flatten();
        let read = |entry: io::Result<fs::DirEntry>| {
            serde_json::from_slice(&files::read(&entry.ok()?.path(), 1 << 20).ok()?).ok()
        };
        let mut locations: Vec<Location> = entries.filter_map(read).collect();
        locations.retain(|location| location.root.exists());
        locations.sort();
        locations.dedup();
        Ok(locations
            .into_iter()
            .map(|location| Store::new(location, self.clone()))
            .collect())
    }
}

fn name_of(location: &Location) -> String {
    Digest::of(location.log.as_os_str().as_bytes())
        .prefix(24)
        .into()
}

impl Store {
    pub fn is_registered(&self) -> bool {
        Anchor::open(self).is_some()
    }

    /// Creates the log if there is none, verifies it, and anchors its head for this user.
    ///
    /// A store that is registered already keeps its anchor: only a repair may move that back.
    pub fn register(&self) -> Result<(), Error> {
        let unwritable = |path: &Path| {
            let path = path.to_owned();
            move |cause| Error::Unwritable { path, cause }
        };
        if !self.is_registered() {
            self.create_log().map_err(unwritable(self.log_folder()))?;
            let _lock = Lock::exclusive(self)?;
            let replayed = self.replay(&self.open_log()?, None)?;
            if !self.is_registered() {
                create_private_folder(&self.kept).map_err(unwritable(&self.kept))?;
                Anchor::at(&replayed.state)
                    .create(self)
                    .map_err(unwritable(&self.kept))?;
            }
        }
        let index = self.registry.index();
        let list = || {
            create_private_folder(&index)?;
            files::replace(
                &index.join(name_of(&self.location)),
                &serde_json::to_vec(&self.location)?,
            )
        };
        list().map_err(unwritable(&index))
    }

    /// Payloads hold commands and file text, so the folder is private and ignored by git.
    pub(super) fn create_log(&self) -> io::Result<()> {
        create_private_folder(self.log_folder())?;
        let folder = self.location.root.join(".approval");
        if self.location.log.starts_with(&folder) {
            fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
            let ignore = folder.join(".gitignore");
            if !ignore.exists() {
                fs::write(ignore, "*\n")?;
            }
        }
        files::options()
            .append(true)
            .create(true)
            .open(&self.location.log)?;
        files::sync(&self.location.log)
    }
}
