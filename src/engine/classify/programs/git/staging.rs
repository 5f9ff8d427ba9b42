//! The subcommands that give git a copy of files in the working tree.

use super::super::Run;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::paths::{Access, Made};
use crate::engine::classify::value::{self, listed};

/// Stands for the place where git keeps what it is given.
const KEPT: &str = "(git)";

/// Git's way of naming files, in which a `*` also matches slashes.
struct Pathspec {
    pattern: String,
    excludes: bool,
}

impl Pathspec {
    fn fits(&self, file: &str) -> bool {
        value::matches(&self.pattern, file)
            || value::matches(&value::join(&self.pattern, &value::glob("*")), file)
    }

    /// The deepest folder that holds all that it names.
    fn start(&self) -> &str {
        let above = std::iter::successors(Some(self.pattern.as_str()), |path| {
            Some(value::parent(path))
        });
        above
            .take(self.pattern.len())
            .find(|path| value::is_exact(path))
            .unwrap_or("/")
    }
}

impl Judge<'_> {
    /// With no word that includes anything, the whole checkout is meant.
    fn pathspecs(&self, cwd: &str, words: &[String]) -> Vec<Pathspec> {
        let top = self
            .repository(cwd)
            .map_or(cwd.to_owned(), |found| found.top);
        let read = |word: &str| {
            let path = match word.strip_prefix(':') {
                Some(long) if long.starts_with('(') => long.split_once(')')?.1,
                Some(short) => short.trim_start_matches(['/', '!', '^', ':']),
                None => word,
            };
            let magic = word.strip_suffix(path)?;
            let folder = if listed("*/* *top*", magic) {
                &top
            } else {
                cwd
            };
            Some(Pathspec {
                pattern: self.resolve(folder, &value::glob(path))?,
                excludes: listed("*!* *^* *exclude*", magic),
            })
        };
        let mut specs: Vec<_> = words.iter().filter_map(|word| read(word)).collect();
        if specs.len() == words.len() && specs.iter().all(|spec| spec.excludes) {
            specs.extend(read(":/"));
        }
        specs
    }

    /// Notes that git now has a copy of what `words` name, and says how many notes that took.
    pub(super) fn git_keeps(&mut self, cwd: &str, words: &[String]) -> usize {
        let (specs, before) = (self.pathspecs(cwd, words), self.made.len());
        if specs.iter().all(|spec| !spec.excludes) {
            let copy = |spec: Pathspec| (KEPT.to_owned(), Made::Copy(spec.pattern));
            self.made.extend(specs.into_iter().map(copy));
        }
        self.made.len() - before
    }

    pub(super) fn git_lets_go(&mut self) {
        self.made.retain(|(at, _)| at != KEPT);
    }

    pub(super) fn git_stash(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        if args.has("-a") {
            self.sweep_ignored(cwd, &args.operands);
        }
        if args
            .operand(0)
            .is_some_and(|verb| listed("pop apply", verb))
        {
            self.git_lets_go();
        } else if args
            .unlisted
            .iter()
            .all(|flag| listed("-u -q --include-untracked --quiet", flag))
        {
            self.git_keeps(cwd, &args.operands);
        }
    }

    /// A credential file that is staged is one push from being published.
    pub(super) fn git_add(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        if args.has("-n") || args.operands.is_empty() && !args.has("-A -u --pathspec-from-file") {
            return;
        }
        let is_plumbing = args.rule.ends_with("update-index");
        if !is_plumbing && !args.has("-p --pathspec-from-file") {
            self.git_keeps(cwd, &args.operands);
        }
        if args.has("-u") || is_plumbing && !args.has("--add") {
            return;
        }
        let forced = args.has("-f") || is_plumbing;
        for path in args.operands.iter().filter(|_| forced) {
            self.access(cwd, &value::glob(path), Access::Read);
        }
        let specs = self.pathspecs(cwd, &args.operands);
        for spec in specs.iter().filter(|spec| !spec.excludes) {
            let mut files = self.credentials_in(cwd, spec.start(), &[]);
            files.extend(is_credential_name(&spec.pattern).then(|| spec.pattern.clone()));
            for file in files {
                let is_named = spec.fits(&file)
                    && !specs
                        .iter()
                        .any(|other| other.excludes && other.fits(&file));
                if is_named
                    && (forced || self.is_unignored(&file) && self.is_tracked(&file) != Some(true))
                {
                    self.access(cwd, &file, Access::Read);
                }
            }
        }
    }
}
