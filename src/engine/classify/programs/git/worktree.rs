//! The subcommands that can lose, or commit, what is in the working tree.

use super::super::Run;
use crate::engine::class::Class;
use crate::engine::classify::Target;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Zone};
use crate::engine::classify::value;

impl Judge<'_> {
    /// Whether the checkout is one that this very command made in a temporary folder.
    pub(super) fn is_disposable(&self, cwd: &str) -> bool {
        self.repository(cwd).is_some_and(|repository| {
            self.zone(&repository.top) == Zone::Temporary && self.on_disk(&repository.own).is_none()
        })
    }

    pub(super) fn discard(&mut self, cwd: &str, paths: &[String]) {
        if self.is_disposable(cwd) {
            return self.class(Class::VCS_COMMIT);
        }
        if paths.is_empty() {
            let top = self
                .repository(cwd)
                .and_then(|repository| Target::of(&repository.top));
            return self.find_at(Class::VCS_DISCARD, "loses all uncommitted changes", top);
        }
        for path in paths {
            let target = self
                .resolve(cwd, path)
                .filter(|_| !path.starts_with(':'))
                .and_then(|landed| Target::of(&value::glob(&landed)));
            self.find_at(
                Class::VCS_DISCARD,
                format!("loses the uncommitted changes in {}", value::shown(path)),
                target,
            );
            if path.to_lowercase().contains("approval") {
                self.access(cwd, path, Access::Write);
            }
        }
    }

    pub(super) fn git_rm(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        if args.has("--cached -n") {
            return self.git_lets_go();
        }
        let access = if args.has("-r") {
            Access::RemoveTree
        } else {
            Access::Remove
        };
        // Unless it is forced, git itself refuses to remove an edited file.
        let (before, kept) = (self.made.len(), self.git_keeps(cwd, &args.operands));
        for path in &args.operands {
            self.access(cwd, &value::glob(path), access);
        }
        self.made.drain(before..before + kept);
        if args.has("-f") {
            self.discard(cwd, &args.operands);
        }
    }

    pub(super) fn git_clean(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        if args.has("-n") {
            return self.class(Class::READ_SHELL);
        }
        let only_scratch = !args.operands.is_empty()
            && args.operands.iter().all(|path| {
                self.resolve(cwd, path)
                    .is_some_and(|landed| self.is_scratch(&landed))
            });
        if only_scratch {
            args.operands
                .iter()
                .for_each(|path| self.access(cwd, path, Access::RemoveTree));
        } else {
            self.discard(cwd, &args.operands);
        }
        if args.has("-x")
            && !args
                .values("-e")
                .any(|kept| kept.trim_matches('/') == ".approval")
        {
            self.sweep_ignored(cwd, &args.operands);
        }
    }

    /// Taking away ignored files takes the store, which git ignores.
    pub(super) fn sweep_ignored(&mut self, cwd: &str, paths: &[String]) {
        for path in if paths.is_empty() {
            vec![".".to_owned()]
        } else {
            paths.to_vec()
        } {
            self.access(cwd, &value::glob(&path), Access::Alter);
        }
    }
}
