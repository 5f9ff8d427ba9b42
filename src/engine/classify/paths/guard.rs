//! The paths that have a class of their own, whatever scope they lie in.

use std::path::PathBuf;

use super::zone::usual;
use super::{Access, Zone};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::{self, CORE, HOOKS, INSTRUCTIONS};
use crate::engine::classify::value::{self, beneath, is_within};

/// A file named like a key is a fixture or a certificate here.
const PUBLIC_FOLDERS: &str =
    "*/node_modules/* */site-packages/* /etc/ssl/certs/* /usr/share/ca-certificates/*";

/// A class, and the words that go before the path to say why.
type Guard = (Class, &'static str);

impl Judge<'_> {
    /// The class that `access` has because of what `path` is.
    pub(super) fn guard(&self, path: &str, access: Access) -> Option<Guard> {
        let lower = path.to_lowercase();
        if !access.reads() {
            return self.change_guard(path, &lower, access);
        }
        if self.is_credential(&lower, access == Access::ReadTree)
            && (access != Access::Look || self.zone(path) == Zone::Outside)
        {
            return Some((Class::CREDENTIAL, "reads the credentials in"));
        }
        // No build needs the gate's files, and a flag that we do not know may write them.
        let is_the_gates = |(class, _): &Guard| {
            [Class::LOG_MUTATE, Class::POLICY_CORE, Class::WRITE_GUARDED].contains(class)
        };
        (access == Access::Use)
            .then(|| self.change_guard(path, &lower, Access::Write))?
            .filter(is_the_gates)
    }

    /// The strictest guard comes first.
    fn change_guard(&self, path: &str, lower: &str, access: Access) -> Option<Guard> {
        const HISTORY: Guard = (Class::VCS_REWRITE, "changes git's own files in");
        let takes_tree = matches!(access, Access::Alter | Access::RemoveTree);
        let spans_tree = takes_tree || access == Access::Fill;
        let is_at = |files: &[PathBuf], above: bool| {
            let mut files = files
                .iter()
                .map(|file| file.to_string_lossy().to_lowercase());
            files.any(|file| is_within(lower, &file) || (above && is_within(&file, lower)))
        };
        let is_store = lower.ends_with("/.approval");
        let holds_log = spans_tree
            && (is_store
                || is_within(&self.root, path)
                || self.on_disk(&format!("{path}/.approval/log")).is_some());
        // Folders above the project may have any name.
        let in_project = beneath(lower, &self.root.to_lowercase()).map(|rest| format!("/{rest}"));
        let own = in_project.as_deref().unwrap_or(lower);
        let named = |entries: &str| {
            let mut entries = entries.split_ascii_whitespace();
            entries.any(|entry| has_run(own, entry) || (spans_tree && leads_to(own, entry)))
        };
        let is_temporary = || self.zone(path) == Zone::Temporary;

        if access == Access::Fill && holds_log && !is_store {
            return Some((Class::POLICY_CORE, "may overwrite the gate's files in"));
        }
        if holds_log || is_at(self.context.log_folders, takes_tree) || has_run(own, ".approval/log")
        {
            return Some((Class::LOG_MUTATE, "would change the gate's log at"));
        }
        if is_at(self.context.core_files, spans_tree) || (named(CORE) && !is_ordinary_page(own)) {
            return Some((
                Class::POLICY_CORE,
                "changes the gate's or a harness's settings in",
            ));
        }
        if self.is_credential(lower, false) && !self.is_new_scratch(path, access) {
            return Some((Class::CREDENTIAL, "changes the credentials in"));
        }
        if let Some(class) = self.protection(own, path, spans_tree) {
            return Some((class, "changes the protected path"));
        }
        if has_run(own, ".git") && !HOOKS.split(' ').any(|entry| has_run(own, entry)) {
            let is_disposable = is_temporary()
                && access != Access::Fill
                && !self.holds_our_history(lower, spans_tree);
            return (!is_disposable).then_some(HISTORY);
        }
        if named(HOOKS) {
            return Some((Class::WRITE_GUARDED, "changes what git runs, in"));
        }
        if is_temporary() {
            return self.holds_our_history(lower, takes_tree).then_some(HISTORY);
        }
        named(INSTRUCTIONS).then_some((Class::POLICY_EDIT, "changes instructions or workflows in"))
    }

    /// Whether the lower-case `path` is in, or as a `tree` above, the git folder of a repository that the project is in.
    fn holds_our_history(&self, path: &str, tree: bool) -> bool {
        let root = self.root.to_lowercase();
        let encloses = |(at, _): (usize, &str)| {
            let (top, rest) = path.split_at(at);
            is_within(&root, top) && is_within(rest, "/.git")
        };
        // A worktree or submodule keeps its history elsewhere.
        path.match_indices("/.git").any(encloses)
            || self.repository(&self.root).is_some_and(|repository| {
                let common = repository.common.to_lowercase();
                is_within(path, &common) || (tree && is_within(&common, path))
            })
    }

    /// A new file in a temporary folder replaces nobody's secret.
    fn is_new_scratch(&self, path: &str, access: Access) -> bool {
        access == Access::Write
            && !self.context.remote
            && value::is_exact(path)
            && self.zone(path) == Zone::Temporary
            && self.on_disk(path).is_none()
    }

    fn protection(&self, own: &str, path: &str, spans_tree: bool) -> Option<Class> {
        let covers = |entry: &str| {
            let name = entry.trim_start_matches("./").trim_matches('/');
            let lower = name.to_lowercase();
            let inside = if entry.ends_with('/') {
                has_run(own, &lower)
            } else {
                own.ends_with(&format!("/{lower}"))
            };
            inside
                || (spans_tree
                    && (leads_to(own, &lower) || self.on_disk(&value::join(path, name)).is_some()))
        };
        self.context
            .settings
            .protected
            .iter()
            .find(|(entry, _)| covers(entry))
            .map(|(_, class)| class.clone())
    }

    /// Whether the lower-case `path` is a credential, or as a `tree` has the user's beneath it.
    fn is_credential(&self, path: &str, tree: bool) -> bool {
        let home = self.home.as_deref().map(str::to_lowercase);
        let at_home = home
            .as_deref()
            .is_some_and(|home| match beneath(path, home) {
                Some(rest) if rest.starts_with('.') || rest.starts_with("library") => {
                    names::home_credentials()
                        .map(str::to_ascii_lowercase)
                        .any(|store| is_within(rest, &store) || (tree && is_within(&store, rest)))
                }
                _ => tree && is_within(home, path),
            });
        let is_public = || value::listed(PUBLIC_FOLDERS, usual(path));
        let by_name = names::is_credential_name(&value::unglobbed(path))
            && !is_public()
            && !self.is_folder(path);
        let in_store = ".ssh .gnupg .aws/credentials .kube/config .approval/env .approval/vault* .approval/keys".split(' ').any(|entry| has_run(path, entry));
        at_home || by_name || in_store || value::listed(names::SYSTEM_SECRETS, usual(path))
    }
}

/// Whether the components of `entry` appear in a row in `path`.
fn has_run(path: &str, entry: &str) -> bool {
    let starts_here = |rest: &str| {
        let mut names = rest.split('/');
        entry
            .split('/')
            .all(|wanted| names.next().is_some_and(|name| value::like(wanted, name)))
    };
    path.match_indices('/')
        .filter_map(|(at, _)| path.get(at + 1..))
        .any(|rest| rest.bytes().next() == entry.bytes().next() && starts_here(rest))
}

/// Whether `path` is a folder on the way to `entry`.
fn leads_to(path: &str, entry: &str) -> bool {
    entry
        .match_indices('/')
        .filter_map(|(at, _)| entry.get(..at))
        .any(|folder| {
            path.strip_suffix(folder)
                .is_some_and(|above| above.ends_with('/'))
        })
}

/// A page about approvals in the manual is not a policy.
fn is_ordinary_page(path: &str) -> bool {
    (path.starts_with("/docs/") || path.starts_with("/doc/"))
        && value::listed("approval.md approvals.md", value::file_name(path))
}
