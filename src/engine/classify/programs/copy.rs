//! Programs that copy, move and link files.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::Target;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::paths::{Access, Made, Zone, fits};
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value;

impl Judge<'_> {
    /// `cp`, `install`, `mv` and `ln`, as `kind` says.
    pub(super) fn transfer(&mut self, run: &Run<'_>, kind: &str) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let (destination, sources) = match (args.value("-t"), args.operands.split_last()) {
            _ if args.has("--directory") => {
                return args
                    .operands
                    .iter()
                    .for_each(|folder| self.access(cwd, folder, Access::Write));
            }
            (Some(folder), _) => (folder, args.operands.as_slice()),
            (None, Some((only, []))) if kind == "link" || !value::is_exact(only) => (
                if kind == "link" { "." } else { only.as_str() },
                args.operands.as_slice(),
            ),
            (None, Some((last, sources))) => (last.as_str(), sources),
            (None, None) => return,
        };
        let landed = self.resolve(cwd, destination).unwrap_or_else(value::any);
        let surely_folder = args.has("-t")
            || sources.len() > 1
            || destination.ends_with('/')
            || self.is_folder(&landed);
        let into_folder = surely_folder && !args.has("-T");
        let keeps = args.has("-n") && !args.has("-f");
        for source in sources {
            let name = if args.has("--parents") {
                source.trim_start_matches('/')
            } else {
                value::file_name(source)
            };
            let target = if into_folder {
                value::join(destination, name)
            } else {
                destination.to_owned()
            };
            // What is not there now may be a folder by the time that this runs.
            if !into_folder
                && self.on_disk(&landed).is_none()
                && (self.context.remote
                    || !args.has("-T")
                        && !value::file_name(destination)
                            .trim_start_matches('.')
                            .contains('.'))
            {
                self.access(cwd, &value::join(destination, name), Access::Write);
            }
            // These replace a device where a copy would write to it.
            if (kind != "copy" || args.rule == "install") && landed.starts_with("/dev/") {
                self.access(cwd, &target, Access::Remove);
            }
            if kind == "copy" && args.has("-r") {
                self.read_whole(cwd, source, &[]);
            }
            if kind == "copy" && self.starts_from_a_template(cwd, source, &target, keeps) {
                self.access(cwd, source, Access::Read);
                self.access(cwd, value::parent(&target), Access::Write);
                continue;
            }
            if !keeps {
                self.replace(cwd, source, &target, kind == "link" || args.has("-s -l"));
            }
            match kind {
                "link" => self.link(cwd, source, &target, args.has("-s"), args.has("--relative")),
                _ if args.has("-s -l") => self.link(cwd, source, &target, args.has("-s"), false),
                _ => self.copy(
                    cwd,
                    source,
                    &target,
                    kind == "move",
                    kind == "move" || args.has("-r"),
                ),
            }
        }
    }

    /// Judges what is lost at `target` when a copy of `source`, or a link to it, takes its place.
    fn replace(&mut self, cwd: &str, source: &str, target: &str, links: bool) {
        let spelled = value::join(cwd, source);
        let to = self.resolve(cwd, target).unwrap_or_else(value::any);
        if links {
            if self.land(&value::join(cwd, target), false) == Some(to) {
                self.overwrite(cwd, target, &Stream::Committed);
            }
        } else if value::is_glob(&spelled) && value::is_glob(&to) {
            for found in self.expand_glob(&spelled, false).0 {
                let to = value::join(value::parent(&to), value::file_name(&found));
                if self.is_folder(&found) {
                    self.overwrite_beneath(&to, &found);
                } else {
                    self.overwrite(cwd, &to, &Stream::File(found));
                }
            }
        } else if self.is_folder(&to) {
            let from = self.land(&spelled, true).unwrap_or_else(value::any);
            self.overwrite_beneath(&to, &from);
        } else {
            self.overwrite(cwd, target, &Stream::File(spelled));
        }
    }

    /// Whether this is `cp .env.example .env` or its like, where that replaces nobody's secret.
    fn starts_from_a_template(&self, cwd: &str, source: &str, target: &str, keeps: bool) -> bool {
        let is_new = |path: &str| {
            value::is_exact(path) && !self.context.remote && (keeps || self.on_disk(path).is_none())
        };
        value::listed(
            ".env.example .env.sample .env.template .env.dist",
            value::file_name(source),
        ) && value::listed(".env .env.*", value::file_name(target))
            && is_credential_name(target)
            && self.resolve(cwd, target).is_some_and(|to| {
                is_credential_name(&to) && is_new(&to) && self.zone(&to) == Zone::Project
            })
    }

    fn copy(&mut self, cwd: &str, source: &str, target: &str, moves: bool, recursive: bool) {
        let from = self.resolve(cwd, source).unwrap_or_else(value::any);
        let to = self.resolve(cwd, target).unwrap_or_else(value::any);
        let is_tree = recursive
            && self.on_disk(&from).map_or(
                !value::file_name(&from)
                    .trim_start_matches('.')
                    .contains('.')
                    || source.ends_with('/')
                    || self.is_folder(&from),
                |found| found.is_dir(),
            );
        self.access(
            cwd,
            source,
            if is_tree {
                Access::ReadTree
            } else {
                Access::Read
            },
        );
        self.write_copies(cwd, source, target, is_tree);
        let was_link = self
            .land(&value::join(cwd, source), false)
            .is_some_and(|own| own != from);
        self.make(
            cwd,
            target,
            if was_link && recursive {
                Made::Link(from.clone())
            } else {
                Made::Copy(from.clone())
            },
        );
        if moves {
            // Out of the project, or into its scratch space, is as good as deleted.
            let is_many = is_tree || value::is_glob(&from);
            let kept = self.zone(&to) == Zone::Project
                && !(is_many && self.is_output(&to) && !self.is_scratch(&from));
            self.access(
                cwd,
                source,
                if kept {
                    Access::Alter
                } else {
                    Access::RemoveTree
                },
            );
        }
    }

    /// Judges what a copy of `source` writes at `target`.
    fn write_copies(&mut self, cwd: &str, source: &str, target: &str, is_tree: bool) {
        if value::is_glob(value::file_name(source))
            && value::file_name(source) == value::file_name(target)
        {
            // The names come from where they are copied from, not from what is there already.
            let (matches, _) = self.expand_glob(&value::join(cwd, source), false);
            let folder = value::parent(target);
            matches.iter().for_each(|found| {
                self.access(
                    cwd,
                    &value::join(folder, value::file_name(found)),
                    Access::Alter.when(self.is_folder(found)),
                )
            });
            return self.access(
                cwd,
                &value::join(folder, &value::TOKEN.to_string()),
                Access::Write,
            );
        }
        self.access(cwd, target, Access::Add.when(is_tree));
    }

    fn link(&mut self, cwd: &str, source: &str, target: &str, symbolic: bool, relative: bool) {
        self.access(
            cwd,
            target,
            Access::Fill.when(value::file_name(target).starts_with('.')),
        );
        let from = if symbolic && !relative {
            value::join(&value::join(cwd, value::parent(target)), source)
        } else {
            value::join(cwd, source)
        };
        // A hard link is the file itself under a name that nothing guards.
        self.access(
            cwd,
            &from,
            if symbolic { Access::Use } else { Access::Write },
        );
        self.make(cwd, target, Made::Link(from));
    }

    pub(super) fn rsync(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let is_remote = |path: &str| {
            path.split('/')
                .next()
                .is_some_and(|start| start.contains(':'))
                || value::is_unknown(path)
        };
        let Some((destination, sources)) = args.operands.split_last() else {
            return;
        };
        if let Some(remote) = args.operands.iter().find(|path| is_remote(path)) {
            let host = remote
                .split(':')
                .next()
                .and_then(|login| login.rsplit('@').next())
                .filter(|host| value::is_exact(host));
            self.find_at(
                Class::NETWORK_CALL,
                "copies files to or from another machine",
                host.map(|host| Target::Host(host.to_owned())),
            );
        } else {
            self.inherited(Class::NETWORK_CALL, "copies files with rsync");
        }
        for source in sources {
            if !is_remote(source) {
                let excludes: Vec<&str> = args.values("--exclude").collect();
                self.read_whole(cwd, source, &excludes);
                // An include takes back what an exclude leaves out.
                for rule in args.values("--include").filter(|rule| !rule.ends_with('/')) {
                    let mut files = self.credentials_in(cwd, source, &[]);
                    files.retain(|file| {
                        fits(rule.trim_start_matches("+ "), file) || !value::is_exact(rule)
                    });
                    files
                        .iter()
                        .for_each(|file| self.access(cwd, file, Access::Read));
                }
                if args.has("--include-from") {
                    self.read_whole(cwd, source, &[]);
                }
                if args.has("--remove-source-files") {
                    self.access(cwd, source, Access::RemoveTree);
                }
            }
            if is_remote(destination) || args.has("-n") {
                continue;
            }
            let into_folder = !source.ends_with('/')
                && (destination.ends_with('/')
                    || self
                        .resolve(cwd, destination)
                        .is_some_and(|landed| self.is_folder(&landed)));
            let target = if into_folder {
                value::join(destination, value::file_name(source))
            } else {
                destination.clone()
            };
            if !args.has("--ignore-existing") {
                self.replace(cwd, source, &target, false);
            }
            self.copy(
                cwd,
                if is_remote(source) {
                    "/dev/null"
                } else {
                    source
                },
                &target,
                false,
                true,
            );
            if args.has("--delete") {
                self.access(cwd, &target, Access::RemoveTree);
            }
        }
    }
}
