//! Keeps a command from taking a guarded name that no mount could cover.
//!
//! A mount needs something to stand on. So a guarded name that is missing gets an empty folder,
//! which git does not see, for as long as any sandbox runs in the checkout.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::Error;
use crate::engine::classify::guarded_paths;
use crate::engine::files;

/// Marks a folder as a placeholder, so that one left by a killed sandbox is cleared by the next.
const STICKY: u32 = 0o1000;

/// The guarded paths' first components.
pub fn guarded_names() -> impl Iterator<Item = &'static str> {
    guarded_paths().filter_map(|path| path.split('/').next())
}

pub struct Reservation {
    top: PathBuf,
    /// Shared by every sandbox here. Removing a placeholder would undo their mounts.
    lock: File,
    /// The guarded names that are links, and where they lead.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Reservation {
    pub fn make(top: &Path) -> Result<Self, Error> {
        let lock = File::open(top)?;
        lock.lock_shared()?;
        let mut reservation = Self {
            top: top.into(),
            lock,
            links: Vec::new(),
        };
        // A policy decides nothing until it is attested, and a folder of its name would shadow one.
        for name in guarded_names().filter(|name| !name.ends_with(".md")) {
            let path = top.join(name);
            if let Ok(target) = fs::read_link(&path) {
                reservation.links.push((path, target));
            } else if let Err(cause) = DirBuilder::new().mode(STICKY | 0o755).create(&path)
                && !matches!(
                    cause.kind(),
                    io::ErrorKind::AlreadyExists | io::ErrorKind::ReadOnlyFilesystem
                )
            {
                return Err(Error::Unguarded { path, cause });
            }
        }
        Ok(reservation)
    }

    /// Puts back each link that was replaced, and gives their paths. What took a link's place is
    /// kept beside it.
    pub fn restore_links(&self) -> io::Result<Vec<PathBuf>> {
        let mut restored = Vec::new();
        for (path, target) in &self.links {
            if fs::read_link(path).ok().as_ref() != Some(target) {
                let aside = tempfile::Builder::new()
                    .prefix("from-sandbox-")
                    .tempdir_in(&self.top)?;
                if files::if_present(fs::rename(path, aside.path().join("replacement")))?.is_some()
                {
                    drop(aside.keep());
                }
                symlink(target, path)?;
                restored.push(path.clone());
            }
        }
        Ok(restored)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.lock.unlock().is_err() || self.lock.try_lock().is_err() {
            return;
        }
        for path in guarded_names().map(|name| self.top.join(name)) {
            if fs::symlink_metadata(&path).is_ok_and(|found| found.mode() & STICKY != 0) {
                // One that someone has filled meanwhile is theirs.
                let _ = fs::remove_dir(path);
            }
        }
    }
}
