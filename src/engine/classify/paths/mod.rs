//! Judges paths where they land.

mod glob;
mod guard;
mod ignore;
mod index;
mod land;
mod overwrite;
mod scratch;
mod secrets;
mod tracked;
mod zone;

pub use index::Index;
pub use land::{Made, normalise};
pub use secrets::fits;
pub use zone::Zone;

use super::judge::Judge;
use super::{Target, value};
use crate::engine::class::Class;

/// What is done to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Sees names, sizes or checksums, but no content.
    Look,
    Read,
    ReadTree,
    /// Is handed to a build tool, which may read or write it.
    Use,
    Write,
    /// Writes files of unknown names beneath it, as unpacking does.
    Fill,
    /// Like `Fill`, where the caller knows which files it replaces.
    Add,
    /// Changes the mode or place of everything beneath it, and loses nothing.
    Alter,
    Remove,
    RemoveTree,
}

impl Access {
    fn reads(self) -> bool {
        matches!(self, Self::Look | Self::Read | Self::ReadTree | Self::Use)
    }
}

const SINKS: &str = "/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/tty /dev/zero /dev/random /dev/urandom /dev/fd/0 /dev/fd/1 /dev/fd/2 /dev/fd/63";

impl Judge<'_> {
    /// Judges `access` to `path`, which may be relative, a glob, or partly unknown.
    pub fn access(&mut self, cwd: &str, path: &str, access: Access) {
        let spelled = value::join(cwd, path);
        if path.is_empty()
            || (value::listed(SINKS, &spelled) && (access.reads() || access == Access::Write))
        {
            return;
        }
        // strace and others take such a name for a command to pipe to.
        if path.starts_with(['|', '!']) && path.contains(' ') {
            self.unreadable("names a command where a file should be", path, cwd);
        }
        if spelled.starts_with("/dev/tcp/") || spelled.starts_with("/dev/udp/") {
            return self.find(Class::NETWORK_CALL, "opens a network connection");
        }
        if !value::is_glob(&spelled) {
            return self.access_one(&spelled, access, false);
        }
        let (mut matches, complete) = self.expand_glob(&spelled, !access.reads());
        if access == Access::Read {
            matches.extend(self.credentials_walked(&spelled));
        }
        if !complete && !access.reads() {
            self.report(
                Class::WRITE_GUARDED,
                "changes more files than can be checked:",
                &spelled,
            );
        }
        // A read of what one folder lists takes in just that, whatever the pattern looks like.
        let is_listed = access == Access::Read
            && complete
            && !self.context.remote
            && value::is_exact(value::parent(&spelled))
            && matches.iter().any(|path| self.on_disk(path).is_some());
        for candidate in matches.iter().chain((!is_listed).then_some(&spelled)) {
            self.access_one(candidate, access, true);
        }
    }

    fn access_one(&mut self, spelled: &str, access: Access, globbed: bool) {
        if !self.spend(spelled.len()) {
            return;
        }
        let replaces = access == Access::Fill;
        let access = if access == Access::Add {
            Access::Fill
        } else {
            access
        };
        let removes = matches!(access, Access::Remove | Access::RemoveTree);
        let written = land::normalise(spelled);
        let Some(landed) = self.land(
            spelled,
            !removes || spelled.ends_with('/') || spelled.ends_with("/."),
        ) else {
            return self.unknown_path(&written, access);
        };
        // A guarded name guards whatever it links to.
        let guard = self.guard(&landed, access).into_iter().chain(
            (written != landed)
                .then(|| self.guard(&written, access))
                .flatten(),
        );
        let guards: Vec<_> = guard.collect();
        for (class, why) in &guards {
            self.report(class.clone(), why, &landed);
        }
        if guards.is_empty() {
            self.scope(&landed, access, globbed);
            if replaces {
                self.overwrite_beneath(&landed, &value::any());
            }
        }
        if removes || access == Access::Alter {
            self.made.push((landed, Made::Gone));
        } else if access == Access::Write {
            self.changed.push(landed);
        }
    }

    fn unknown_path(&mut self, written: &str, access: Access) {
        if let Some((class, why)) = self.guard(written, access) {
            self.report(class, why, written);
        }
        match access {
            Access::Use => {}
            Access::Look | Access::Read | Access::ReadTree => self.find(
                Class::READ_OUT_OF_SCOPE,
                "reads a path that is not known in advance",
            ),
            Access::Write | Access::Fill | Access::Add | Access::Alter => self.find(
                Class::WRITE_GUARDED,
                "writes a path that is not known in advance",
            ),
            Access::Remove | Access::RemoveTree => self.find(
                Class::DELETE_OUT_OF_SCOPE,
                "deletes a path that is not known in advance",
            ),
        }
    }

    fn scope(&mut self, path: &str, access: Access, globbed: bool) {
        let zone = self.zone(path);
        let (class, why) = match (access, zone) {
            (Access::Look | Access::Read | Access::ReadTree, Zone::Outside) => {
                (Class::READ_OUT_OF_SCOPE, "reads")
            }
            (Access::Use, Zone::Outside) if self.looks_real(path) => {
                (Class::WRITE_OUT_OF_SCOPE, "works on")
            }
            (Access::Look | Access::Read | Access::ReadTree | Access::Use, _) => return,
            (Access::Remove | Access::RemoveTree, _) => {
                self.removal(path, zone, access == Access::RemoveTree, globbed)
            }
            (_, Zone::Project | Zone::Temporary) => (Class::WRITE_WORKSPACE, "writes"),
            _ if self.controls_the_system(path) => (Class::WRITE_GUARDED, "writes"),
            _ => (Class::WRITE_OUT_OF_SCOPE, "writes"),
        };
        self.report(class, why, path);
    }

    fn report(&mut self, class: Class, verb: &str, path: &str) {
        let near = value::beneath(path, &self.root)
            .filter(|rest| !rest.is_empty())
            .unwrap_or(path);
        let why = format!("{verb} {}", value::shown(near));
        self.find_at(class, why, Target::of(path));
    }
}

impl Target {
    /// The target that an absolute path or glob names, unless part of it is unknown.
    pub(super) fn of(path: &str) -> Option<Self> {
        if value::is_exact(path) {
            return Some(Self::Path(path.to_owned()));
        }
        let pattern = value::unglobbed(path);
        value::is_exact(&pattern).then_some(Self::Glob(pattern))
    }
}
