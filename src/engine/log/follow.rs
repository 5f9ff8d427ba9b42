//! Wakes a reader when a file is written.

use std::path::Path;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

/// Watches files until it is dropped. Some file systems send no events, so callers also poll, slowly.
pub struct Follower(RecommendedWatcher);

impl Follower {
    /// `wake` runs on another thread after each change, and may run when nothing has changed.
    pub fn new(wake: impl Fn() + Send + 'static) -> notify::Result<Self> {
        let on_event = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                wake();
            }
        };
        let config = notify::Config::default().with_event_kinds(notify::EventKindMask::CORE);
        RecommendedWatcher::new(on_event, config).map(Self)
    }

    /// Adds a file, or the entries of a folder. Watch a log itself: every lock changes its folder.
    pub fn watch(&mut self, path: &Path) -> notify::Result<()> {
        self.0.watch(path, RecursiveMode::NonRecursive)
    }

    /// Stops watching `path`. Linux takes about 10 ms to close a follower that still watches
    /// something, and no time for one that stopped a moment before.
    pub fn unwatch(&mut self, path: &Path) {
        // A file that was deleted is no longer watched anyway.
        let _ = self.0.unwatch(path);
    }
}
