//! The git subcommands whose class depends on their operands or on the repository.

mod branches;
mod fetch;
mod history;
mod push;
mod repository;
mod settings;
mod show;
mod staging;
mod worktree;

pub use show::ref_names;

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::Stream;

impl Judge<'_> {
    pub(super) fn git(&mut self, handler: &str, run: &mut Run<'_>) -> Stream {
        let (args, cwd) = (run.args, run.state.cwd.clone());
        match handler {
            "git-show" => return self.git_show(run),
            "git-rev-parse" => return self.git_rev_parse(run),
            "git-branch" => return self.git_branch(run),
            "git-archive" if args.rule == "git archive" && !args.has("--remote") => {
                return Stream::Committed;
            }
            "git-push" => self.git_push(run),
            "git-config" => self.git_config(run),
            "git-checkout" => self.git_checkout(run),
            "git-switch" => self.git_switch(run),
            "git-commit" => self.git_commit(run),
            "git-rebase" => self.git_rebase(run),
            "git-reset" => self.git_reset(run),
            "git-clean" => self.git_clean(run),
            "git-new" => self.git_new(run),
            "git-fetch" => self.git_fetch(run),
            "git-restore" if args.has("-S") && !args.has("-W") => {
                self.git_lets_go();
                self.works_in(&cwd, Class::VCS_COMMIT)
            }
            "git-restore" => self.discard(&cwd, &args.operands),
            "git-pull" => self.git_pull(run),
            "git-rm" => self.git_rm(run),
            "git-add" => self.git_add(run),
            "git-stash" => self.git_stash(run),
            "git-archive" => {}
            _ => self.opaque("has a rule that names no code"),
        }
        Stream::Unknown
    }
}
