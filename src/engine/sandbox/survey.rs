//! Finds the secrets, sockets and settings that lie anywhere in a tree.

use std::fs::{self, DirEntry};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::mounts::{Mount, Mounts};
use super::reserve::guarded_names;
use crate::engine::class::Class;
use crate::engine::classify::credential_name_test;

/// Large, and made by tools. The keys in them are test data and trust stores.
const UNSEARCHED: [&str; 5] = [
    ".git",
    "node_modules",
    "site-packages",
    "__pycache__",
    "target",
];

pub struct Survey<'a> {
    /// The policy's `protected_paths`.
    pub protected: &'a [(String, Class)],
    pub readable: Vec<PathBuf>,
}

/// What each entry's name is tried against.
struct Names<'a> {
    guarded: Vec<&'static str>,
    is_credential: &'a dyn Fn(&str) -> bool,
}

impl Survey<'_> {
    /// Searches `depth` levels of folders, of which `tree` is the first.
    pub fn guard(&self, tree: &Path, depth: usize, mounts: &mut Mounts) {
        if !tree.is_dir() || !mounts.is_visible(tree) {
            return;
        }
        let names = Names {
            guarded: guarded_names().collect(),
            is_credential: &credential_name_test(),
        };
        let mut folders = vec![(tree.to_owned(), 1)];
        while let Some((folder, level)) = folders.pop() {
            let Ok(entries) = fs::read_dir(&folder) else {
                // A command inside could give it back its permissions.
                if folder.exists() {
                    mounts.set(folder, Mount::EmptyFolder);
                }
                continue;
            };
            let enter = |entry: DirEntry| self.visit(&entry, &names, mounts);
            let beneath = entries.flatten().filter_map(enter);
            folders.extend(
                beneath
                    .filter(|_| level < depth)
                    .map(|path| (path, level + 1)),
            );
        }
    }

    /// Gives the entry's path if it is a folder to search.
    fn visit(&self, entry: &DirEntry, names: &Names, mounts: &mut Mounts) -> Option<PathBuf> {
        let (path, kind, name) = (entry.path(), entry.file_type().ok()?, entry.file_name());
        let name = name.to_string_lossy();
        let is_protected = |(entry, _): &(String, Class)| path.ends_with(entry);
        if names.guarded.contains(&&*name) || self.protected.iter().any(is_protected) {
            mounts.protect(&path);
        }
        if kind.is_dir() {
            return (!UNSEARCHED.contains(&&*name)).then_some(path);
        }
        let is_secret = (names.is_credential)(&name)
            && !self.readable.iter().any(|open| path.starts_with(open));
        if is_secret && kind.is_symlink() {
            if path.is_file() {
                mounts.hide(&path, Mount::Blocked);
            }
        } else if is_secret || kind.is_socket() {
            mounts.set(path, Mount::Blocked);
        }
        None
    }
}
