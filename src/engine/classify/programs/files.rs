//! Programs that copy, move, link and change files.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Made, Zone};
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
            if self.context.remote && !into_folder {
                self.access(cwd, &value::join(destination, name), Access::Write);
            }
            // These replace a device where a copy would write to it.
            if (kind != "copy" || args.rule == "install") && landed.starts_with("/dev/") {
                self.access(cwd, &target, Access::Remove);
            }
            if kind == "copy" && args.has("-r") {
                self.read_whole(cwd, source, &[]);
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
            let kept = self.zone(&to) == Zone::Project
                && !(is_tree && self.is_scratch(&to) && !self.is_scratch(&from));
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
        self.access(
            cwd,
            target,
            if is_tree { Access::Fill } else { Access::Write },
        );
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

    /// `diff` prints the files of the folders that it compares.
    pub(super) fn diff(&mut self, run: &Run<'_>) {
        let excludes: Vec<&str> = run.args.values("-x").collect();
        for path in run.args.operands.iter().filter(|_| !run.args.has("-q")) {
            self.read_whole(&run.state.cwd, path, &excludes);
        }
    }

    pub(super) fn mkdir(&mut self, run: &Run<'_>) {
        let cwd = &run.state.cwd;
        for folder in &run.args.operands {
            let landed = self.resolve(cwd, folder).unwrap_or_else(value::any);
            // An empty folder instructs nobody, so only the files put in it are guarded.
            let is_plain = self.zone(&landed) == Zone::Project
                && !landed
                    .to_lowercase()
                    .split('/')
                    .any(|name| value::listed(".approval .git *.md *.json", name));
            if !is_plain {
                self.access(cwd, folder, Access::Write);
            }
            self.make(cwd, folder, Made::Folder);
        }
    }

    pub(super) fn chmod(&mut self, run: &Run<'_>) {
        let args = run.args;
        // `chmod -x file` has its mode where a flag would be.
        let has_mode = args
            .unlisted
            .iter()
            .any(|flag| value::listed("-x -w -r -X -s -t", flag))
            || args.has("--reference");
        let mode = args.operand(0).filter(|_| !has_mode).unwrap_or_default();
        if args.rule == "chmod"
            && (mode.contains('s') && mode.contains(['+', '='])
                || (mode.len() == 4 && mode.starts_with(['2', '4', '6'])))
        {
            self.find(Class::SYSTEM_ADMIN, "makes a program run as its owner");
        }
        for path in args.operands_from(usize::from(!has_mode)) {
            let is_folder = self
                .resolve(&run.state.cwd, path)
                .is_some_and(|landed| self.is_folder(&landed));
            let before = (self.made.len(), self.changed.len());
            self.access(
                &run.state.cwd,
                path,
                Access::Alter.when(args.has("-R") || is_folder),
            );
            self.made.truncate(before.0);
            self.changed.truncate(before.1);
        }
    }

    pub(super) fn tee(&mut self, run: &Run<'_>) -> Stream {
        for path in &run.args.operands {
            self.save(&run.state.cwd, path, run.input, run.args.has("-a"));
        }
        run.input.clone()
    }

    pub(super) fn dd(&mut self, run: &Run<'_>) {
        for operand in &run.args.operands {
            match operand.split_once('=') {
                Some(("if", path)) => self.access(&run.state.cwd, path, Access::Read),
                Some(("of", path)) => self.write_foreign(&run.state.cwd, path, Access::Write),
                Some((key, _)) if value::is_exact(key) => {}
                _ => self.opaque("has an operand that is not known in advance"),
            }
        }
    }

    /// Judges writing content that cannot be known, and remembers that it is there.
    pub(super) fn write_foreign(&mut self, cwd: &str, path: &str, access: Access) {
        if path != "-" && path != "/dev/null" {
            self.access(cwd, path, access);
            self.make(cwd, path, Made::Foreign);
        }
    }

    /// Codex's editor, which takes its patch as an argument or as input.
    pub(super) fn apply_patch(&mut self, run: &Run<'_>) {
        let text = run.raw.first().cloned().or_else(|| self.content(run.input));
        let changes = text
            .map(|text| value::unglobbed(&text))
            .filter(|text| value::is_exact(text))
            .and_then(|text| crate::engine::harness::patch::changes(&text).ok());
        match changes {
            Some(changes) => self.file_changes(&run.state.cwd, &changes),
            None => self.find(
                Class::WRITE_GUARDED,
                "applies a patch that cannot be read in advance",
            ),
        }
    }

    /// `patch` and `git apply` write the files that the patch names.
    pub(super) fn patch(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let is_git = args.rule.starts_with("git");
        let files: Vec<&str> = if is_git {
            args.operands.iter().map(String::as_str).collect()
        } else {
            args.values("-i").chain(args.operand(1)).collect()
        };
        let mut sources: Vec<Stream> = files
            .iter()
            .filter(|file| **file != "-")
            .map(|file| Stream::File(value::join(cwd, file)))
            .collect();
        if args.classes().contains(&"read") {
            return;
        }
        if let Some(file) = args.operand(0).filter(|_| !is_git) {
            return self.access(cwd, file, Access::Write);
        }
        if sources.is_empty() {
            sources.push(run.input.clone());
        }
        self.access(cwd, &value::TOKEN.to_string(), Access::Write);
        for source in sources {
            let text = match self.content(&source) {
                Some(text) => text,
                // A patch file that is not there changes nothing.
                None if matches!(&source, Stream::File(path) if !self.context.remote && self.land(path, true).is_some_and(|landed| self.on_disk(&landed).is_none() && self.made_at(&landed).next().is_none())) =>
                {
                    continue;
                }
                None => {
                    return self.find(
                        Class::WRITE_GUARDED,
                        "applies a patch that cannot be read in advance",
                    );
                }
            };
            let headers = text.lines().filter_map(|line| {
                [
                    "+++ ",
                    "--- ",
                    "rename to ",
                    "rename from ",
                    "copy to ",
                    "diff --git ",
                ]
                .iter()
                .find_map(|mark| line.strip_prefix(mark))
            });
            for path in headers
                .flat_map(|header| header.split('\t').next().unwrap_or_default().split(" b/"))
                .filter(|path| *path != "/dev/null")
            {
                let path = value::unescape(path.trim_matches(['"', '\r']));
                let path = path
                    .strip_prefix("a/")
                    .or(path.strip_prefix("b/"))
                    .unwrap_or(&path);
                self.access(
                    cwd,
                    &value::join(args.value("--directory").unwrap_or("."), path),
                    Access::Write,
                );
            }
        }
    }

    /// The text of a stream, where it can be known.
    pub(super) fn content(&self, stream: &Stream) -> Option<String> {
        match stream {
            Stream::Nothing => Some(String::new()),
            Stream::Text(text) => Some(text.clone()),
            Stream::File(path) => {
                let landed = self.land(path, true).filter(|at| !self.was_changed(at))?;
                let versions: Option<Vec<&str>> = self
                    .made_at(&landed)
                    .map(|made| {
                        if let Made::Text(text) = made {
                            Some(text.as_str())
                        } else {
                            None
                        }
                    })
                    .collect();
                versions.and_then(|versions| {
                    if versions.is_empty() {
                        self.file_text(&landed)
                    } else {
                        Some(versions.join("\n"))
                    }
                })
            }
            Stream::Lines(_) | Stream::Unknown => None,
        }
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
                host.map(|host| crate::engine::classify::Target::Host(host.to_owned())),
            );
        }
        for source in sources {
            if !is_remote(source) {
                let excludes: Vec<&str> = args.values("--exclude").collect();
                self.read_whole(cwd, source, &excludes);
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

impl Access {
    /// This access for a folder, and a plain write otherwise.
    fn when(self, is_folder: bool) -> Self {
        if is_folder { self } else { Self::Write }
    }
}
