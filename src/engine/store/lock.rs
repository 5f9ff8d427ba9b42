//! The kernel's lock on the log's folder, which a killed process cannot leave behind, and inside
//! it approval.md's lock file.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::{Error, Store};
use crate::engine::files;

/// Longer than verifying any log takes, and shorter than any harness waits.
const KERNEL_PATIENCE: Duration = Duration::from_secs(20);
const FOREIGN_RETRIES: u32 = 100;
const FOREIGN_PAUSE: Duration = Duration::from_millis(20);
/// approval.md reclaims an empty lock file, and never one that it cannot parse.
const MARKER: &[u8] = b"held by approval-gate, under the kernel's lock on this folder\n";

pub(super) struct Lock {
    /// Dropped before the folder is closed, since fields drop in order.
    file: Option<LockFile>,
    _folder: File,
}

struct LockFile(PathBuf);

impl Drop for LockFile {
    fn drop(&mut self) {
        // One that stays behind is recognised as stale by the next holder.
        let _ = fs::remove_file(&self.0);
    }
}

impl Lock {
    /// Keeps out our own writers only, and creates nothing.
    pub fn exclusive(store: &Store) -> Result<Self, Error> {
        let folder = files::options()
            .open(store.log_folder())
            .map_err(|cause| store.unopened(cause))?;
        let folder = match folder.try_lock() {
            Ok(()) => folder,
            Err(TryLockError::Error(cause)) => return Err(store.unreadable(cause)),
            Err(TryLockError::WouldBlock) => {
                // The kernel queues waiters but has no timeout, and a hook that hangs is an allow.
                let (sender, receiver) = mpsc::channel();
                let queue = move || sender.send(folder.lock().map(|()| folder));
                thread::Builder::new()
                    .spawn(queue)
                    .map_err(|cause| store.unreadable(cause))?;
                let locked = receiver
                    .recv_timeout(KERNEL_PATIENCE)
                    .map_err(|_| Error::Busy(store.log_folder().into()))?;
                locked.map_err(|cause| store.unreadable(cause))?
            }
        };
        Ok(Self {
            file: None,
            _folder: folder,
        })
    }

    /// Keeps out approval.md too.
    pub fn for_writing(store: &Store) -> Result<Self, Error> {
        let path = store.beside_log("lock");
        for _ in 0..FOREIGN_RETRIES {
            let mut lock = Self::exclusive(store)?;
            if take_file(store, &path).map_err(|cause| Error::Unwritable {
                path: path.clone(),
                cause,
            })? {
                lock.file = Some(LockFile(path));
                return Ok(lock);
            }
            // Waiting outside the kernel's lock lets a crowd of hooks wait side by side.
            drop(lock);
            thread::sleep(FOREIGN_PAUSE);
        }
        Err(Error::ForeignLock(path))
    }
}

/// A link appears with its content, so no crash leaves a lock file that we cannot tell is ours.
fn take_file(store: &Store, path: &Path) -> io::Result<bool> {
    let marker = store.beside_log("gate");
    let mut linked = fs::hard_link(&marker, path);
    if linked
        .as_ref()
        .is_err_and(|cause| cause.kind() == ErrorKind::NotFound)
    {
        files::replace(&marker, MARKER)?;
        files::sync(&marker)?;
        linked = fs::hard_link(&marker, path);
    }
    let taken = linked.or_else(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => Err(cause),
        _ => create_file(path),
    });
    match taken {
        // Under the kernel's lock, a lock file of ours can only be a dead process's.
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            Ok(files::read(path, 4096).is_ok_and(|text| text == MARKER))
        }
        taken => taken.map(|()| true),
    }
}

/// For a file system without hard links. A kill between the two steps leaves an empty file, which
/// could be approval.md's, and so is for a person to remove.
fn create_file(path: &Path) -> io::Result<()> {
    let mut file = files::options().write(true).create_new(true).open(path)?;
    file.write_all(MARKER)
        .inspect_err(|_| drop(LockFile(path.into())))
}
