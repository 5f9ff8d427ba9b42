//! New checkouts, and what is fetched into them.

use super::super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Made, Zone};
use crate::engine::classify::value;

impl Judge<'_> {
    /// `git init`, `git clone` and `git worktree add`.
    pub(super) fn git_new(&mut self, run: &mut Run<'_>) {
        let (args, cwd) = (run.args, run.state.cwd.clone());
        let source = args.operand(0).filter(|_| args.rule.ends_with("clone"));
        let named = args.operand(usize::from(source.is_some()));
        let folder = named
            .or(source.map(|source| value::file_name(source).trim_end_matches(".git")))
            .unwrap_or(".");
        self.access(&cwd, folder, Access::Add.when(source.is_some()));
        self.make(
            &cwd,
            folder,
            if args.rule.ends_with("add") {
                Made::Folder
            } else {
                Made::Repository
            },
        );
        if let Some(source) = source {
            self.git_source(&cwd, source);
            // To git, anything with no colon before its first slash is a path.
            let is_path = args.rule == "git clone"
                && source
                    .split('/')
                    .next()
                    .is_some_and(|start| !start.contains(':') && !value::is_unknown(start));
            if is_path {
                self.access(&cwd, source, Access::Look);
                self.works_in(&cwd, Class::VCS_COMMIT);
                self.inherited(Class::NETWORK_CALL, "clones a repository");
                let from = self.resolve(&cwd, source).unwrap_or_else(value::any);
                if self.made_above(&from, &Made::Foreign) {
                    self.make(&cwd, folder, Made::Foreign);
                } else if self.zone(&from) != Zone::Project {
                    self.make(&cwd, folder, Made::Copy(from));
                }
            } else {
                self.find(Class::NETWORK_CALL, "clones from another machine");
                self.make(&cwd, folder, Made::Foreign);
            }
        }
    }

    pub(super) fn git_fetch(&mut self, run: &Run<'_>) {
        let args = run.args;
        args.operand(0)
            .into_iter()
            .for_each(|source| self.git_source(&run.state.cwd, source));
        let overwrites = |refspec: &String| {
            refspec.split_once(':').is_some_and(|(from, to)| {
                (from.starts_with('+') || args.has("-f")) && !to.starts_with("refs/remotes/")
            })
        };
        if args.operands_from(1).iter().any(overwrites) {
            self.find(
                Class::VCS_DISCARD,
                "overwrites a branch that may not be merged",
            );
        }
    }

    fn git_source(&mut self, cwd: &str, source: &str) {
        if source.contains("::") {
            self.unreadable("fetches through a helper program", source, cwd);
        } else if value::is_unknown(source) {
            self.find(
                Class::NETWORK_CALL,
                "fetches from an address that may carry local data",
            );
        } else if source.starts_with(['/', '.']) {
            self.access(cwd, source, Access::Look);
        }
    }
}
