//! The git subcommands whose class depends on their operands or on the repository.

mod push;
mod repository;
mod settings;
mod show;

pub use show::ref_names;

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::Target;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Made, Zone};
use crate::engine::classify::shell::{Head, Stream};
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    pub(super) fn git(&mut self, handler: &str, run: &mut Run<'_>) -> Stream {
        let (args, cwd) = (run.args, run.state.cwd.clone());
        match handler {
            "git-show" => return self.git_show(run),
            "git-rev-parse" => return self.git_rev_parse(run),
            "git-branch" => return self.git_branch(run),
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
                self.works_in(&cwd, Class::VCS_COMMIT)
            }
            "git-restore" => self.discard(&cwd, &args.operands),
            "git-rm" if args.has("--cached -n") => {}
            "git-rm" => {
                args.operands.iter().for_each(|path| {
                    self.access(
                        &cwd,
                        &value::glob(path),
                        if args.has("-r") {
                            Access::RemoveTree
                        } else {
                            Access::Remove
                        },
                    )
                });
                if args.has("-f") {
                    self.discard(&cwd, &args.operands);
                }
            }
            "git-stash" if args.has("-a") => self.sweep_ignored(&cwd, &args.operands),
            "git-stash" => {}
            "git-add" => args
                .operands
                .iter()
                .filter(|_| args.has("-f"))
                .for_each(|path| self.access(&cwd, path, Access::Read)),
            _ => self.opaque("has a rule that names no code"),
        }
        Stream::Unknown
    }

    fn git_branch(&mut self, run: &mut Run<'_>) -> Stream {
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

    fn move_head(&self, run: &mut Run<'_>, change: impl FnOnce(&mut Head)) {
        if let Some(repository) = self.repository(&run.state.cwd) {
            let mut head = self.head(&repository, run.state);
            change(&mut head);
            run.state.heads.insert(repository.top, head);
        }
    }

    /// Whether the checkout is one that this very command made in a temporary folder.
    fn is_disposable(&self, cwd: &str) -> bool {
        self.repository(cwd).is_some_and(|repository| {
            self.zone(&repository.top) == Zone::Temporary && self.on_disk(&repository.own).is_none()
        })
    }

    fn discard(&mut self, cwd: &str, paths: &[String]) {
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

    fn git_checkout(&mut self, run: &mut Run<'_>) {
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

    fn git_switch(&mut self, run: &mut Run<'_>) {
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

    fn git_commit(&mut self, run: &mut Run<'_>) {
        if run.args.has("--amend") {
            self.rewrites(run, "amends a commit that may be published", |head| {
                (!head.fresh).then(|| vec![format!("{}^!", head.base)])
            });
        }
        self.move_head(run, |head| head.fresh = true);
    }

    fn git_rebase(&mut self, run: &mut Run<'_>) {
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
                vec![tip]
            } else {
                vec![format!("{upstream}..{tip}")]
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

    /// Files a rewrite unless the commits that `range` gives are sure to be unpublished.
    fn rewrites(
        &mut self,
        run: &Run<'_>,
        why: &'static str,
        range: impl FnOnce(&Head) -> Option<Vec<String>>,
    ) {
        let is_local = self.is_disposable(&run.state.cwd)
            || self.repository(&run.state.cwd).is_some_and(|repository| {
                let range = range(&self.head(&repository, run.state));
                range.is_none_or(|range| {
                    self.is_unpublished(
                        &repository,
                        &range.iter().map(String::as_str).collect::<Vec<_>>(),
                    )
                })
            });
        if !is_local {
            self.find(Class::VCS_REWRITE, why);
        }
    }

    fn git_reset(&mut self, run: &mut Run<'_>) {
        let args = run.args;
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
            && args.dashes.is_none()
        {
            if args.has("--hard") && !self.is_disposable(&run.state.cwd) {
                let unmoved = self.repository(&run.state.cwd).filter(|repository| {
                    value::is_exact(revision) && !run.state.heads.contains_key(&repository.top)
                });
                let target = unmoved.map(|repository| Target::Reset {
                    repo: repository.top.clone(),
                    revision: revision.clone(),
                });
                let why = format!("moves the branch to {}", value::shown(revision));
                self.find_at(Class::VCS_DISCARD, why, target);
            }
            self.move_head(run, |head| (head.base, head.fresh) = (value::any(), false));
        }
    }

    fn git_clean(&mut self, run: &Run<'_>) {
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
    fn sweep_ignored(&mut self, cwd: &str, paths: &[String]) {
        for path in if paths.is_empty() {
            vec![".".to_owned()]
        } else {
            paths.to_vec()
        } {
            self.access(cwd, &value::glob(&path), Access::Alter);
        }
    }

    /// `git init`, `git clone` and `git worktree add`.
    fn git_new(&mut self, run: &mut Run<'_>) {
        let (args, cwd) = (run.args, run.state.cwd.clone());
        let source = args.operand(0).filter(|_| args.rule.ends_with("clone"));
        let named = args.operand(usize::from(source.is_some()));
        let folder = named
            .or(source.map(|source| value::file_name(source).trim_end_matches(".git")))
            .unwrap_or(".");
        self.access(&cwd, folder, Access::Write);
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
                // approval.md gives every clone this class.
                self.find(Class::NETWORK_CALL, "clones a repository");
            } else {
                self.find(Class::NETWORK_CALL, "clones from another machine");
                self.make(&cwd, folder, Made::Foreign);
            }
        }
    }

    fn git_fetch(&mut self, run: &Run<'_>) {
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
