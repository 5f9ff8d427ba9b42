//! Tells rewriting published commits from tidying local ones.

use super::super::Run;
use super::repository::Repository;
use crate::engine::class::Class;
use crate::engine::classify::Target;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::Head;
use crate::engine::classify::value;

impl Judge<'_> {
    pub(super) fn git_commit(&mut self, run: &mut Run<'_>) {
        if run.args.has("--amend") {
            self.rewrites(run, "amends a commit that may be published", |head| {
                (!head.fresh).then(|| format!("{}^!", head.base))
            });
        }
        if !run.args.has("--dry-run") {
            if run.args.has("-a") {
                self.git_keeps(&run.state.cwd, &[]);
            }
            self.move_head(run, |head| head.fresh = true);
        }
    }

    pub(super) fn git_rebase(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        if args.has("--continue") {
            return;
        }
        let range = |head: &Head| {
            let tip = args
                .operand(usize::from(!args.has("--root")))
                .unwrap_or(&head.base)
                .to_owned();
            let upstream = args
                .operand(0)
                .map_or(format!("{tip}@{{upstream}}"), |upstream| {
                    upstream.replacen(
                        "HEAD",
                        &head.base,
                        usize::from(upstream.starts_with("HEAD")),
                    )
                });
            Some(if args.has("--root") {
                tip
            } else {
                format!("{upstream}..{tip}")
            })
        };
        self.rewrites(run, "rebases commits that may be published", range);
        if let Some(branch) = args.operand(1) {
            self.move_head(run, |head| {
                *head = Head {
                    branch: branch.to_owned(),
                    base: branch.to_owned(),
                    fresh: false,
                }
            });
        }
    }

    /// Pulling another branch with `--rebase` replays this one's commits, published or not.
    pub(super) fn git_pull(&mut self, run: &Run<'_>) {
        self.git_fetch(run);
        if let [remote, branch] = run.args.operands.as_slice()
            && run.args.has("-r")
            && run.args.value("-r") != Some("false")
        {
            self.rewrites(run, "rebases commits that may be published", |head| {
                (*branch != head.branch).then(|| format!("{remote}/{branch}..{}", head.base))
            });
        }
    }

    /// Files a rewrite unless the commits that `range` gives are sure to be unpublished.
    fn rewrites(
        &mut self,
        run: &Run<'_>,
        why: &'static str,
        range: impl FnOnce(&Head) -> Option<String>,
    ) {
        let is_local = self.is_disposable(&run.state.cwd)
            || self.repository(&run.state.cwd).is_some_and(|repository| {
                let range = range(&self.head(&repository, run.state));
                range.is_none_or(|range| self.is_published(&repository, &range) == Some(false))
            });
        if !is_local {
            self.find(Class::VCS_REWRITE, why);
        }
    }

    /// The checkout that `run` is in, unless the command has moved its `HEAD`.
    fn unmoved(&self, run: &Run<'_>) -> Option<Repository> {
        self.repository(&run.state.cwd)
            .filter(|repository| !run.state.heads.contains_key(&repository.top))
    }

    /// The commits stay on the remote, and a reset to what git cannot find fails, so only a sure case counts.
    fn drops_published_commits(&self, run: &Run<'_>, revision: &str) -> bool {
        let cwd = &run.state.cwd;
        let is_file = self
            .resolve(cwd, revision)
            .is_some_and(|path| self.on_disk(&path).is_some());
        self.unmoved(run)
            .filter(|_| !is_file)
            .is_some_and(|repository| {
                self.is_published(&repository, &format!("{revision}..HEAD")) == Some(true)
            })
    }

    pub(super) fn git_reset(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        self.git_lets_go();
        if args.has("--hard")
            || args
                .operands
                .iter()
                .take(args.dashes.unwrap_or(usize::MAX))
                .any(|word| word.starts_with(value::ANY))
                && !args.has("--soft")
        {
            self.discard(&run.state.cwd, &[]);
        }
        if let [revision] = args.operands.as_slice()
            && revision != "HEAD"
            && args.dashes != Some(0)
            && !args.has("-p")
        {
            if args.has("--hard") && !self.is_disposable(&run.state.cwd) {
                let unmoved = self.unmoved(run).filter(|_| value::is_exact(revision));
                let target = unmoved.map(|repository| Target::Reset {
                    repo: repository.top.clone(),
                    revision: revision.clone(),
                });
                let why = format!("moves the branch to {}", value::shown(revision));
                self.find_at(Class::VCS_DISCARD, why, target);
            } else if self.drops_published_commits(run, revision) {
                self.find(Class::VCS_REWRITE, "takes published commits off the branch");
            }
            self.move_head(run, |head| (head.base, head.fresh) = (value::any(), false));
        }
    }
}
