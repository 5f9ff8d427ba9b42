//! Tells a write that edits a file from one that throws away what it holds.

use super::{Made, Zone};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value;

impl Judge<'_> {
    /// Judges replacing all of `path` with `content` as a removal, where it cannot be an edit.
    pub fn overwrite(&mut self, cwd: &str, path: &str, content: &Stream) {
        let spelled = value::join(cwd, path);
        let globbed = value::is_glob(&spelled);
        match content {
            Stream::Nothing => self.wipe(&spelled, globbed),
            Stream::File(source) if value::listed("/dev/null /dev/zero /dev/*random", source) => {
                self.wipe(&spelled, globbed)
            }
            Stream::Text(text) if text.trim().is_empty() || (globbed && value::is_exact(text)) => {
                self.wipe(&spelled, globbed)
            }
            Stream::File(source) if !self.is_another_file(source, &spelled) => {}
            Stream::File(_) | Stream::Committed => {
                for file in self.project_files(&spelled) {
                    if self.holds_the_only_copy(&file) {
                        self.report(Class::VCS_DISCARD, LOSES_EDITS, &file);
                    }
                }
            }
            Stream::Text(_) | Stream::Lines(_) | Stream::Unknown => {}
        }
    }

    /// Judges putting the files of the folder `source` in `folder`, where they may replace edited ones.
    pub fn overwrite_beneath(&mut self, folder: &str, source: &str) {
        if self.zone(folder) != Zone::Project {
            return;
        }
        let touches = |at: &str| value::is_within(at, source) || value::is_within(source, at);
        let is_known = self.on_disk(source).is_some()
            && !self.made.iter().any(|(at, _)| touches(at))
            && !self.changed.iter().any(|at| touches(at));
        let tops: Vec<String> = if is_known {
            let names = self.entries(source);
            names.map(|(name, _)| value::join(folder, &name)).collect()
        } else {
            vec![folder.to_owned()]
        };
        for top in tops {
            for file in self.edited_in(&top) {
                let is_replaced =
                    !is_known || self.on_disk(&file.replacen(folder, source, 1)).is_some();
                if is_replaced && !self.has_copy(&file, &file) {
                    self.report(
                        Class::VCS_DISCARD,
                        "may replace the uncommitted changes in",
                        &file,
                    );
                }
            }
        }
    }

    fn wipe(&mut self, spelled: &str, globbed: bool) {
        for file in self.project_files(spelled) {
            let (class, why) = self.removal(&file, Zone::Project, false, globbed);
            if class != Class::WRITE_WORKSPACE && class != Class::DELETE_SCRATCH {
                let why = if why == LOSES_EDITS { why } else { "empties" };
                self.report(class, why, &file);
            }
        }
    }

    /// The files of the project that `spelled` names now. With no disk to ask, any may be there.
    fn project_files(&self, spelled: &str) -> Vec<String> {
        let named = if value::is_glob(spelled) && !self.context.remote {
            self.expand_glob(spelled, true).0
        } else {
            vec![spelled.to_owned()]
        };
        let is_there = |path: &str| {
            let found = self.on_disk(path);
            self.context.remote || found.is_some_and(|file| file.is_file() && file.len() > 0)
        };
        let landed = named.iter().filter_map(|path| self.land(path, true));
        landed
            .filter(|path| is_there(path) && self.zone(path) == Zone::Project)
            .collect()
    }

    /// Whether `source` is a committed version or a tracked file in its own right, and so no draft or backup of `target`.
    fn is_another_file(&self, source: &str, target: &str) -> bool {
        self.land(source, true).is_some_and(|source| {
            self.made_at(&source).next_back() == Some(&Made::Committed)
                || self.land(target, true).as_ref() != Some(&source)
                    && self.zone(&source) == Zone::Project
                    && self.is_tracked(&source) == Some(true)
        })
    }

    /// Whether `file` has uncommitted edits, its own or moved there, that are nowhere else.
    pub(super) fn holds_the_only_copy(&self, file: &str) -> bool {
        let origin = match self.made_at(file).next_back() {
            Some(Made::Copy(source)) if self.is_gone(source) => source,
            _ => file,
        };
        self.is_edited(origin) && !self.has_copy(origin, file) && !self.has_copy(file, file)
    }

    /// Whether a copy that the command has made of `file` is still somewhere other than at `lost`.
    fn has_copy(&self, file: &str, lost: &str) -> bool {
        self.made.iter().any(|(at, made)| {
            matches!(made, Made::Copy(source) if value::is_within(file, source))
                && at != lost
                && !at.starts_with("/dev/")
                && !self.is_gone(at)
        })
    }

    fn is_gone(&self, path: &str) -> bool {
        self.made_at(path).next_back() == Some(&Made::Gone)
    }
}

pub(super) const LOSES_EDITS: &str = "loses the uncommitted changes in";
