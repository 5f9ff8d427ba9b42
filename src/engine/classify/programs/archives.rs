//! Programs that pack and unpack.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Zone};
use crate::engine::classify::shell::Stream;
use crate::engine::classify::table::{Reading, Row};
use crate::engine::classify::value;

impl Judge<'_> {
    pub(super) fn tar(&mut self, run: &mut Run<'_>) {
        // In `tar czf a.tgz src` the values follow the whole bundle, in its order.
        if let (Some((letters, rest)), Some(row)) = (
            run.raw
                .split_first()
                .filter(|(first, _)| !first.starts_with('-')),
            Row::of("tar"),
        ) {
            let mut rest = rest.iter().cloned();
            let mut raw: Vec<String> = Vec::new();
            for letter in letters.chars() {
                raw.push(format!("-{letter}"));
                raw.extend(
                    rest.by_ref()
                        .take(usize::from("fCTXIbFgKLNV".contains(letter))),
                );
            }
            raw.extend(rest);
            if !value::is_exact(letters) || letters.is_empty() {
                return self.opaque("has options that are not known in advance");
            }
            self.run(
                &mut Run {
                    args: &Reading::new("tar", row, &raw),
                    raw: &raw,
                    state: run.state,
                    input: run.input,
                },
                None,
            );
            return;
        }
        let (args, cwd) = (run.args, &run.state.cwd);
        let folders: Vec<String> = args
            .values("-C")
            .scan(cwd.clone(), |folder, next| {
                *folder = value::join(folder, next);
                Some(folder.clone())
            })
            .collect();
        let folders = if folders.is_empty() {
            vec![cwd.clone()]
        } else {
            folders
        };
        let archive = args
            .value("-f")
            .filter(|archive| *archive != "-")
            .unwrap_or_default();
        if archive
            .split('/')
            .next()
            .is_some_and(|start| start.contains(':'))
        {
            self.find(Class::NETWORK_CALL, "uses an archive on another machine");
        }
        for command in args
            .values("--checkpoint-action")
            .filter_map(|action| action.strip_prefix("exec="))
        {
            self.shell_string(command, run.state.clone(), run.input);
        }
        if args.has("-c") {
            self.access(cwd, archive, Access::Write);
            let excludes: Vec<&str> = args.values("--exclude").collect();
            let listed = args.has("-T").then(value::any);
            for (folder, member) in folders.iter().flat_map(|folder| {
                args.operands
                    .iter()
                    .chain(&listed)
                    .map(move |member| (folder, member))
            }) {
                self.read_whole(folder, member, &excludes);
                if args.has("--remove-files") {
                    self.access(folder, member, Access::RemoveTree);
                }
            }
        } else {
            self.access(cwd, archive, Access::Read);
            if args.has("-x") && !args.has("-O") {
                if args
                    .values("--transform")
                    .any(|rule| rule.contains("..") || !value::is_exact(rule))
                {
                    self.find(
                        Class::WRITE_GUARDED,
                        "unpacks to names that may lead anywhere",
                    );
                }
                let is_ours = archive.is_empty() && *run.input == Stream::Committed;
                for folder in &folders {
                    let is_temporary = self
                        .land(folder, true)
                        .is_some_and(|at| self.zone(&at) == Zone::Temporary);
                    if is_ours && is_temporary {
                        self.access(cwd, folder, Access::Fill);
                    } else {
                        self.unpack(cwd, folder);
                    }
                }
            }
        }
    }

    fn unpack(&mut self, cwd: &str, folder: &str) {
        self.write_foreign(cwd, folder, Access::Fill);
    }

    pub(super) fn zip(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        // Every word after `-x` is a pattern, up to the next flag.
        let after = run.raw.iter().skip_while(|word| *word != "-x").skip(1);
        let patterns = after.take_while(|word| !word.starts_with('-'));
        let excludes: Vec<&str> = patterns.map(String::as_str).collect();
        let members = args.operands_from(1).iter();
        for member in members.filter(|member| !excludes.contains(&member.as_str())) {
            self.read_whole(cwd, member, &excludes);
            if args.has("-m") {
                self.access(cwd, member, Access::RemoveTree);
            }
        }
    }

    pub(super) fn unzip(&mut self, run: &Run<'_>) {
        if !run.args.has("-l") {
            self.unpack(&run.state.cwd, run.args.value("-d").unwrap_or("."));
        }
    }

    /// `gzip` and its kin replace each file with one of a like name.
    pub(super) fn compress(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        for folder in args.operands.iter().filter(|_| args.has("-r")) {
            self.read_whole(cwd, folder, &[]);
        }
        for path in args.operands.iter().filter(|_| !args.has("-c")) {
            let before = self.made.len();
            self.access(
                cwd,
                path,
                match (args.has("-r"), args.has("-k")) {
                    (true, false) => Access::RemoveTree,
                    (true, true) => Access::Alter,
                    (false, _) => Access::Write,
                },
            );
            self.made.truncate(before);
            if let Some((plain, _)) = path
                .rsplit_once('.')
                .filter(|(_, suffix)| value::listed("gz bz2 xz zst lz4 br Z", suffix))
            {
                self.write_foreign(cwd, plain, Access::Write);
            }
        }
    }
}
