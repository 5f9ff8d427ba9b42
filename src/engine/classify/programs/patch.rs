//! Programs that apply a patch, and so write the files that it names.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value;
use crate::engine::harness::patch;

const HEADERS: [&str; 6] = [
    "+++ ",
    "--- ",
    "rename to ",
    "rename from ",
    "copy to ",
    "diff --git ",
];

impl Judge<'_> {
    /// Codex's editor, which takes its patch as an argument or as input.
    pub(super) fn apply_patch(&mut self, run: &Run<'_>) {
        let text = run.raw.first().cloned().or_else(|| self.content(run.input));
        let changes = text
            .map(|text| value::unglobbed(&text))
            .filter(|text| value::is_exact(text))
            .and_then(|text| patch::changes(&text).ok());
        match changes {
            Some(changes) => self.file_changes(&run.state.cwd, &changes),
            None => self.unreadable_patch(),
        }
    }

    /// `patch`, `git apply` and `git am`.
    pub(super) fn patch(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        if args.classes().contains(&"read") || args.has("--continue") {
            return;
        }
        let files: Vec<&str> = match args.operand(0) {
            _ if args.rule.starts_with("git") => args.operands.iter().map(String::as_str).collect(),
            Some(file) => {
                if args.has("-R") {
                    self.overwrite(cwd, file, &Stream::Committed);
                }
                return self.access(cwd, file, Access::Write);
            }
            None => args.values("-i").collect(),
        };
        let files = files.iter().filter(|file| **file != "-");
        let mut sources: Vec<Stream> = files
            .map(|file| Stream::File(value::join(cwd, file)))
            .collect();
        if sources.is_empty() {
            sources.push(run.input.clone());
        }
        self.access(cwd, &value::TOKEN.to_string(), Access::Write);
        let folder = args.value("--directory").unwrap_or(".");
        for source in &sources {
            let Some(text) = self.content(source) else {
                if !self.is_absent(source) {
                    self.unreadable_patch();
                }
                continue;
            };
            for path in patched_files(&text) {
                let path = value::join(folder, &path);
                self.access(cwd, &path, Access::Write);
                // Taking a patch back out of an edited file is one way to drop the edits.
                if args.has("-R") {
                    self.overwrite(cwd, &path, &Stream::Committed);
                }
            }
        }
    }

    /// A patch file that is not there changes nothing.
    fn is_absent(&self, source: &Stream) -> bool {
        let Stream::File(path) = source else {
            return false;
        };
        let is_absent = |landed: String| {
            value::is_exact(&landed)
                && self.on_disk(&landed).is_none()
                && self.made_at(&landed).next().is_none()
        };
        !self.context.remote && self.land(path, true).is_some_and(is_absent)
    }

    fn unreadable_patch(&mut self) {
        self.find(
            Class::WRITE_GUARDED,
            "applies a patch that cannot be read in advance",
        );
    }
}

fn patched_files(text: &str) -> impl Iterator<Item = String> {
    let header = |line| {
        HEADERS
            .iter()
            .find_map(|mark| str::strip_prefix(line, mark))
    };
    text.lines()
        .filter_map(header)
        .flat_map(|header| header.split('\t').next().unwrap_or_default().split(" b/"))
        .filter(|path| *path != "/dev/null")
        .map(|path| {
            let path = value::unescape(path.trim_matches(['"', '\r']));
            let plain = path.strip_prefix("a/").or(path.strip_prefix("b/"));
            plain.unwrap_or(&path).to_owned()
        })
}
