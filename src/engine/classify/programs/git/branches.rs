//! Making, leaving and deleting branches.

use super::super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::{Head, Stream};
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    pub(super) fn git_branch(&mut self, run: &mut Run<'_>) -> Stream {
        let (args, cwd) = (run.args, run.state.cwd.clone());
        if args.has("-D")
            || args.has("-f")
            || args
                .operands
                .iter()
                .any(|name| name.starts_with(value::ANY))
                && !args.has("-d --list")
        {
            self.find(
                Class::VCS_DISCARD,
                "deletes or overwrites a branch that may not be merged",
            );
        } else if args.has("--list --show-current") || (args.operands.is_empty() && !args.has("-u"))
        {
            self.class(Class::READ_SHELL);
        } else {
            self.works_in(&cwd, Class::VCS_COMMIT);
        }
        if args.has("-m -M") {
            if args.has("-M")
                && !self.is_disposable(&cwd)
                && args
                    .operands
                    .last()
                    .is_some_and(|name| self.has_branch(&cwd, name) != Some(false))
            {
                self.find(
                    Class::VCS_DISCARD,
                    "overwrites a branch that may not be merged",
                );
            }
            self.move_head(run, |head| {
                head.branch = if let [name] = args.operands.as_slice() {
                    name.clone()
                } else {
                    value::any()
                }
            });
        }
        let current = args
            .has("--show-current")
            .then(|| self.repository(&cwd))
            .flatten();
        current.map_or(Stream::Unknown, |repository| {
            Stream::line(self.head(&repository, run.state).branch)
        })
    }

    fn has_branch(&self, cwd: &str, name: &str) -> Option<bool> {
        Some(self.has_ref(
            &self.repository(cwd).filter(|_| value::is_exact(name))?,
            &format!("refs/heads/{name}"),
        ))
    }

    pub(super) fn move_head(&self, run: &mut Run<'_>, change: impl FnOnce(&mut Head)) {
        if let Some(repository) = self.repository(&run.state.cwd) {
            let mut head = self.head(&repository, run.state);
            change(&mut head);
            run.state.heads.insert(repository.top, head);
        }
    }

    pub(super) fn git_checkout(&mut self, run: &mut Run<'_>) {
        let (args, cwd) = (run.args, run.state.cwd.clone());
        let is_path = |word: &str| {
            let has_extension =
                value::file_name(word)
                    .rsplit_once('.')
                    .is_some_and(|(_, extension)| {
                        extension.len() > 1 && extension.chars().all(|c| c.is_ascii_alphabetic())
                            || listed("c h", extension)
                    });
            let looks_like_one = has_extension
                || word.ends_with('/')
                || word.starts_with(['.', ':', '/'])
                || word.contains('*')
                || value::is_glob(word)
                || value::is_unknown(word);
            let exists = || {
                self.resolve(&cwd, word)
                    .is_some_and(|landed| self.on_disk(&landed).is_some())
                    || (self.context.remote && !self.is_trunk(None, "", word))
            };
            (looks_like_one || exists()) && self.has_branch(&cwd, word) != Some(true)
        };
        let paths = match (args.dashes, args.operands.as_slice()) {
            (Some(dashes), _) => args.operands_from(dashes),
            _ if args.has("-b -B") => &[],
            (None, [first, ..]) if is_path(first) || args.has("--ours") => args.operands.as_slice(),
            (None, _) => args.operands_from(1),
        };
        let in_conflict = || {
            self.repository(&cwd).is_some_and(|repository| {
                self.entries(&repository.own)
                    .any(|(name, _)| listed("MERGE_HEAD REBASE_HEAD CHERRY_PICK_HEAD", &name))
            })
        };
        match paths {
            [] if !args.has("-p") => self.git_switch(run),
            _ if args.has("--ours") && in_conflict() => self.works_in(&cwd, Class::VCS_COMMIT),
            _ => self.discard(&cwd, paths),
        }
    }

    pub(super) fn git_switch(&mut self, run: &mut Run<'_>) {
        let (args, cwd) = (run.args, run.state.cwd.clone());
        self.works_in(&cwd, Class::VCS_COMMIT);
        if args.has("-f")
            || args
                .operand(0)
                .is_some_and(|word| word.starts_with(value::ANY))
                && !args.has("-b")
        {
            self.discard(&cwd, &[]);
        }
        if args
            .value("-B")
            .is_some_and(|name| self.has_branch(&cwd, name) != Some(false))
            && !self.is_disposable(&cwd)
        {
            self.find(
                Class::VCS_DISCARD,
                "overwrites a branch that may not be merged",
            );
        }
        let start = args.operand(0).map(|name| {
            if name == "-" || name.starts_with('@') || args.has("--detach") {
                value::any()
            } else {
                name.to_owned()
            }
        });
        self.move_head(run, |head| {
            if let Some(start) = start {
                // `--track origin/main` makes and enters `main`.
                let branch = if args.has("-t") {
                    start
                        .split_once('/')
                        .map_or(start.as_str(), |(_, name)| name)
                } else {
                    &start
                };
                *head = Head {
                    branch: branch.to_owned(),
                    base: start,
                    fresh: false,
                };
            }
            if let Some(name) = args.value("-b -B") {
                head.branch = name.to_owned();
            }
        });
    }
}
