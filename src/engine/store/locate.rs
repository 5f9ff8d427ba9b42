//! Finds the same store from any subfolder or linked worktree.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::checkout::{primary_of, top_of};

/// Where a store's files are. The paths are absolute, with links in their folders resolved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub root: PathBuf,
    pub policy: PathBuf,
    pub log: PathBuf,
}

impl Location {
    /// The usual files under `root`.
    pub fn at(root: PathBuf) -> Self {
        let [policy, fallback] = ["APPROVAL.md", "APPROVALS.md"].map(|name| root.join(name));
        let policy = if !policy.exists() && fallback.exists() {
            fallback
        } else {
            policy
        };
        Self {
            policy,
            log: root.join(".approval/log/events.jsonl"),
            root,
        }
    }
}

/// The nearest folder with a store, from `start` upwards, or else the root of the repository.
pub fn find_root(start: &Path) -> PathBuf {
    find_store(start).unwrap_or_else(|| repository_root(start))
}

/// The top of the primary checkout that `start` belongs to, or `start` if there is none.
pub fn repository_root(start: &Path) -> PathBuf {
    let top = top_of(start).unwrap_or(start);
    primary_of(top).unwrap_or_else(|| top.into())
}

fn find_store(start: &Path) -> Option<PathBuf> {
    let has_store = |folder: &&Path| folder.join(".approval").is_dir();
    let Some(top) = top_of(start) else {
        return start.ancestors().find(has_store).map(Path::to_owned);
    };
    // A linked worktree has copies of the tracked files, and shares the primary checkout's store.
    if let Some(primary) = primary_of(top) {
        let twin: PathBuf = primary
            .iter()
            .chain(start.strip_prefix(top).ok()?)
            .collect();
        return twin.ancestors().find(has_store).map(Path::to_owned);
    }
    let mut inside = start
        .ancestors()
        .take_while(|folder| folder.starts_with(top));
    inside
        .find(has_store)
        .map(Path::to_owned)
        .or_else(|| find_store(top.parent()?))
}
