//! Watches the registry and every project's files, and wakes the reader of whichever has changed.
//!
//! One watcher serves them all, since a user can have only so many and each waiting hook needs one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;
use std::{io, thread};

use super::reader::Reader;
use super::{Post, Scope};
use crate::engine::gate::{Gate, Host};
use crate::engine::log::Follower;
use crate::engine::store::{Identity, Location};
use crate::tui::message::Message;
use crate::tui::project::{Project, ProjectId};

/// For file systems that send no events, and files that are not there to be watched.
const POLL: Duration = Duration::from_secs(1);

/// Watches until it is dropped.
pub struct Watcher(Handle);

#[derive(Clone)]
pub struct Handle {
    bell: SyncSender<()>,
    wishes: Arc<Wishes>,
}

#[derive(Default)]
pub struct Wishes {
    pub history: AtomicBool,
    /// Every project is to be read again, changed or not.
    everything: AtomicBool,
    stop: AtomicBool,
}

impl Watcher {
    pub fn start(scope: Scope, host: Host, post: Post) -> io::Result<Self> {
        let (bell, rung) = mpsc::sync_channel(1);
        let handle = Handle {
            bell,
            wishes: Arc::default(),
        };
        let own = handle.clone();
        thread::Builder::new().spawn(move || {
            let ringer = own.clone();
            let follower = Follower::new(move || ringer.wake()).ok();
            Watch {
                scope,
                host,
                post,
                wishes: own.wishes,
                follower,
                projects: BTreeMap::new(),
                next_id: 0,
            }
            .run(&rung);
        })?;
        Ok(Self(handle))
    }

    pub fn handle(&self) -> Handle {
        self.0.clone()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.wishes.stop.store(true, Ordering::SeqCst);
        self.0.wake();
    }
}

impl Handle {
    /// Looks for changes now.
    pub fn wake(&self) {
        self.bell.try_send(()).unwrap_or(());
    }

    pub fn follow_history(&self) {
        if !self.wishes.history.swap(true, Ordering::SeqCst) {
            self.wishes.everything.store(true, Ordering::SeqCst);
            self.wake();
        }
    }
}

/// A file, and how it was when it was last looked at.
struct Watched {
    path: PathBuf,
    stamp: Option<Identity>,
}

impl Watched {
    fn new(path: &Path) -> Self {
        Self {
            path: path.into(),
            stamp: None,
        }
    }

    /// A file that has changed may be a new one, even with the old inode, so it is watched anew.
    fn has_changed(&mut self, follower: &mut Option<Follower>, is_appended_to: bool) -> bool {
        let (before, now) = (self.stamp, Identity::at(&self.path));
        let has_grown = before
            .zip(now)
            .is_some_and(|(before, now)| before.inode == now.inode && before.size < now.size);
        self.stamp = now;
        if before != now
            && !(is_appended_to && has_grown)
            && let Some(follower) = follower
        {
            // The poll stands in for a watch that cannot be had.
            follower.watch(&self.path).unwrap_or(());
        }
        before != now
    }
}

struct Followed {
    unread: Arc<Project>,
    log: Watched,
    policy: Watched,
    reader: SyncSender<()>,
}

struct Watch {
    scope: Scope,
    host: Host,
    post: Post,
    wishes: Arc<Wishes>,
    follower: Option<Follower>,
    projects: BTreeMap<Location, Followed>,
    next_id: ProjectId,
}

impl Watch {
    fn run(mut self, rung: &Receiver<()>) {
        let mut index = match &self.scope {
            Scope::All(registry) => Some(Watched::new(&registry.index())),
            Scope::One(_) => None,
        };
        let mut must_list = true;
        while !self.wishes.stop.load(Ordering::SeqCst) {
            must_list |= index
                .as_mut()
                .is_some_and(|it| it.has_changed(&mut self.follower, false));
            if std::mem::take(&mut must_list)
                && let Err(cause) = self.list()
            {
                self.post.send(Message::Failed(format!(
                    "Cannot list the projects: {cause}"
                )));
                self.post.send(self.watching());
            }
            let everything = self.wishes.everything.swap(false, Ordering::SeqCst);
            for (location, project) in &mut self.projects {
                let log = project.log.has_changed(&mut self.follower, true);
                if project.policy.has_changed(&mut self.follower, false) || log || everything {
                    project.reader.try_send(()).unwrap_or(());
                }
                must_list |=
                    index.is_some() && project.log.stamp.is_none() && !location.root.exists();
            }
            rung.recv_timeout(POLL).unwrap_or(());
        }
    }

    fn watching(&self) -> Message {
        Message::Watching(self.projects.values().map(|it| it.unread.clone()).collect())
    }

    fn list(&mut self) -> io::Result<()> {
        let stores = match &self.scope {
            Scope::All(registry) => registry.stores()?,
            Scope::One(store) => vec![store.clone()],
        };
        self.projects
            .retain(|location, _| stores.iter().any(|store| store.location == *location));
        let mut readers = Vec::new();
        for store in stores {
            let location = store.location.clone();
            if self.projects.contains_key(&location) {
                continue;
            }
            let project = Project::unread(
                self.next_id,
                Gate {
                    store,
                    host: self.host.clone(),
                },
            );
            let (reader, woken) = mpsc::sync_channel(1);
            let (mut log, mut policy) =
                (Watched::new(&location.log), Watched::new(&location.policy));
            log.has_changed(&mut self.follower, true);
            policy.has_changed(&mut self.follower, false);
            self.projects.insert(
                location,
                Followed {
                    unread: Arc::new(project.clone()),
                    log,
                    policy,
                    reader,
                },
            );
            self.next_id += 1;
            readers.push((
                Reader::new(project, self.post.clone(), self.wishes.clone()),
                woken,
            ));
        }
        self.post.send(self.watching());
        // A thread each, so that a log that is locked or slow to verify holds up no other.
        for (reader, woken) in readers {
            thread::Builder::new().spawn(move || reader.run(&woken))?;
        }
        Ok(())
    }
}
