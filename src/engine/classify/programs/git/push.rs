//! Which branch a `git push` reaches, and how.

use super::super::Run;
use super::repository::Repository;
use crate::engine::class::Class;
use crate::engine::classify::Target;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Zone;
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    pub(super) fn git_push(&mut self, run: &Run<'_>) {
        let args = run.args;
        if args.has("-n") {
            return self.class(Class::READ_VCS_REMOTE);
        }
        for option in args.values("-o") {
            if listed(
                "merge_request.auto_merge* merge_request.merge_when*",
                option,
            ) {
                self.find(Class::VCS_PUSH_MAIN, "has the code host merge the branch");
            } else if listed("merge_request.*", option) {
                self.find(Class::VCS_PR_OPEN, "has the code host open a merge request");
            }
        }
        let repository = self.repository(&run.state.cwd);
        let config = repository
            .as_ref()
            .map(|repository| self.config(repository));
        let setting = |key: &str| config.as_ref().and_then(|config| config.get(key));
        let current = repository.as_ref().map_or_else(value::any, |repository| {
            self.head(repository, run.state).branch
        });
        let configured = setting(&format!("branch.{current}.pushremote"))
            .or(setting("remote.pushdefault"))
            .or(setting(&format!("branch.{current}.remote")));
        let remote = args
            .operand(0)
            .or(args.value("--repo"))
            .or(configured)
            .unwrap_or("origin");
        if remote.contains([':', '/']) || remote.starts_with('.') || !value::is_exact(remote) {
            self.find(
                Class::NETWORK_CALL,
                "pushes to an address, not to a named remote",
            );
        }
        if repository
            .as_ref()
            .is_some_and(|repository| self.zone(&repository.top) == Zone::Outside)
        {
            self.find(Class::WRITE_OUT_OF_SCOPE, "pushes another project");
        }
        if args.has("--mirror") || setting(&format!("remote.{remote}.mirror")).is_some() {
            return self.find(
                Class::VCS_REWRITE,
                "overwrites and deletes the remote's branches",
            );
        }
        let mut refspecs = args.operands_from(1).to_vec();
        if refspecs.is_empty() {
            self.inherited(Class::VCS_PUSH_MAIN, "push that names no branch");
        }
        if args.has("--all") || (refspecs.is_empty() && setting("push.default") == Some("matching"))
        {
            refspecs.push("*".into());
        } else if refspecs.is_empty() && !args.has("--tags") {
            refspecs.push(
                setting(&format!("remote.{remote}.push"))
                    .unwrap_or("HEAD")
                    .to_owned(),
            );
        }
        let unknown = value::any();
        for refspec in &refspecs {
            let forced = args.has("-f") || refspec.starts_with('+');
            let refspec = refspec.trim_start_matches('+');
            let (source, named) = refspec
                .split_once(':')
                .map_or((refspec, None), |(source, branch)| (source, Some(branch)));
            let source = if listed("HEAD @", source) {
                current.as_str()
            } else {
                source
            };
            // Under these settings a branch goes to its upstream, whatever that is called.
            let follows_upstream =
                setting("push.default").is_some_and(|mode| listed("upstream tracking", mode));
            let upstream = setting(&format!("branch.{source}.merge")).or(run
                .state
                .heads
                .values()
                .any(|head| head.branch == source && head.base != source)
                .then_some(unknown.as_str()));
            let branch = named
                .or(upstream.filter(|_| follows_upstream))
                .unwrap_or(source);
            self.push_one(
                repository.as_ref(),
                remote,
                source,
                branch,
                forced,
                args.has("-d") || (source.is_empty() && !branch.is_empty()),
            );
        }
    }

    fn push_one(
        &mut self,
        repository: Option<&Repository>,
        remote: &str,
        source: &str,
        branch: &str,
        forced: bool,
        deletes: bool,
    ) {
        let is_version = |name: &str| {
            name.trim_start_matches('v')
                .split(['.', '-'])
                .take(2)
                .filter(|part| part.parse::<u32>().is_ok())
                .count()
                == 2
                || name == "tag"
        };
        let is_tag = |name: &str| {
            listed("refs/tags/* tags/*", name)
                || is_version(name)
                || repository.is_some_and(|repository| {
                    self.has_ref(repository, &format!("refs/tags/{name}"))
                })
        };
        let is_tag = is_tag(branch) || is_tag(source);
        let branch = branch
            .strip_prefix("refs/heads/")
            .or(branch.strip_prefix("heads/"))
            .unwrap_or(branch);
        // A fixed start such as `backup/` keeps a dated name away from the trunk.
        let is_dated =
            !branch.starts_with(value::TOKEN) && value::is_exact(&branch.replace(value::TOKEN, ""));
        let is_known = !branch.is_empty() && !branch.contains(['*', '@']) && is_dated;
        let shown = value::shown(branch);
        let (class, why) = match () {
            () if deletes => (
                Class::VCS_REF_DELETE,
                format!("deletes {shown} on {remote}"),
            ),
            () if forced => (Class::VCS_REWRITE, format!("force push to {shown}")),
            () if is_tag => (Class::RELEASE_PUBLISH, format!("pushes the tag {shown}")),
            () if !is_known || branch.starts_with("refs/") => (
                Class::VCS_PUSH_MAIN,
                "push that may reach the trunk".to_owned(),
            ),
            () if self.is_trunk(repository, remote, branch) => {
                (Class::VCS_PUSH_MAIN, format!("push to {shown}"))
            }
            () => (Class::VCS_PUSH_BRANCH, format!("push to {shown}")),
        };
        let certain = repository.filter(|_| {
            is_known && !is_tag && [remote, source, branch].into_iter().all(value::is_exact)
        });
        let target = certain.map(|repository| Target::Push {
            repo: repository.top.clone(),
            remote: remote.to_owned(),
            source: source.to_owned(),
            branch: branch.to_owned(),
        });
        self.find_at(class, why, target);
    }
}
