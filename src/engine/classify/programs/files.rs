//! Programs that make and change files in place.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Made, Zone};
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value;

const DRASTIC_MODES: &str =
    "0 000 0000 666 0666 777 0777 a+*w* o+*w* go+*w* ugo+*w* a=*w* a-*r* u-*r* ugo-*r* a= ugo=";

impl Judge<'_> {
    /// `diff` prints the files of the folders that it compares.
    pub(super) fn diff(&mut self, run: &Run<'_>) {
        let excludes: Vec<&str> = run.args.values("-x").collect();
        for path in run.args.operands.iter().filter(|_| !run.args.has("-q")) {
            self.read_whole(&run.state.cwd, path, &excludes);
        }
    }

    pub(super) fn mkdir(&mut self, run: &Run<'_>) {
        for folder in &run.args.operands {
            self.make_folder(&run.state.cwd, folder);
        }
    }

    pub fn make_folder(&mut self, cwd: &str, folder: &str) {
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
        let is_drastic = args.has("-R") && value::listed(DRASTIC_MODES, mode);
        for path in args.operands_from(usize::from(!has_mode)) {
            let landed = self
                .resolve(&run.state.cwd, path)
                .unwrap_or_else(value::any);
            let is_folder = self.is_folder(&landed);
            if is_drastic && self.zone(&landed) == Zone::Project && !self.is_scratch(&landed) {
                self.find(
                    Class::SYSTEM_ADMIN,
                    "opens a folder to everyone, or locks its owner out",
                );
            }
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

    pub(super) fn truncate(&mut self, run: &Run<'_>) {
        let grows = run
            .args
            .value("-s")
            .is_some_and(|size| size.starts_with(['+', '>']));
        for path in run.args.operands.iter().filter(|_| !grows) {
            self.overwrite(&run.state.cwd, path, &Stream::Nothing);
        }
    }

    /// It is meant to leave no way back, so only scratch is shredded unasked.
    pub(super) fn shred(&mut self, run: &Run<'_>) {
        let is_kept = |path: &String| {
            let landed = self
                .resolve(&run.state.cwd, path)
                .unwrap_or_else(value::any);
            self.zone(&landed) != Zone::Temporary && !self.is_output(&landed)
        };
        if run.args.operands.iter().any(is_kept) {
            self.class(Class::DELETE_OUT_OF_SCOPE);
        }
    }

    /// A pager runs what follows a `+` as if it were typed.
    pub(super) fn pager(&mut self, run: &Run<'_>) {
        for keys in run
            .raw
            .iter()
            .filter(|word| word.starts_with('+') && word.contains(['!', '|']))
        {
            self.unreadable("has the pager run a command", keys, &run.state.cwd);
        }
    }

    pub(super) fn dd(&mut self, run: &Run<'_>) {
        let (operands, cwd) = (&run.args.operands, &run.state.cwd);
        let source = operands
            .iter()
            .find_map(|operand| operand.strip_prefix("if="));
        let content = source.map_or(run.input.clone(), |path| {
            Stream::File(value::join(cwd, path))
        });
        for operand in operands {
            match operand.split_once('=') {
                Some(("if", path)) => self.access(cwd, path, Access::Read),
                Some(("of", path)) => {
                    self.overwrite(cwd, path, &content);
                    self.write_foreign(cwd, path, Access::Write);
                }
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
            Stream::Lines(_) | Stream::Committed | Stream::Unknown => None,
        }
    }
}

impl Access {
    /// This access for a folder, and a plain write otherwise.
    pub(super) fn when(self, is_folder: bool) -> Self {
        if is_folder { self } else { Self::Write }
    }
}
