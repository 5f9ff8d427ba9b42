//! Which scope a landed path lies in, and what guards it.

use std::path::PathBuf;

use super::Access;
use super::land::normalise;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::{self, CORE, HOOKS, INSTRUCTIONS};
use crate::engine::classify::value::{self, beneath, is_within};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// The project, its worktrees and the policy's write roots.
    Project,
    Temporary,
    /// System and toolchain folders, and the policy's read roots.
    Readable,
    Outside,
}

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /opt/homebrew /opt/local /opt/conda /opt/hostedtoolcache /home/linuxbrew /nix/store /snap /go/pkg /go/bin \
    /Library/Developer /Library/Frameworks /Library/Java /System/Library /Applications/Xcode.app /sys/devices /sys/class /sys/kernel/mm /sys/fs/cgroup \
    /opt/java /opt/node /opt/go /opt/gradle /opt/maven /opt/rh /opt/cuda /opt/rocm /opt/ros /opt/venv /opt/flutter /opt/android-sdk /proc/self/cgroup /proc/net \
    /etc/apt/sources.list /etc/apt/sources.list.d /etc/ld.so.conf /etc/ld.so.conf.d /etc/nsswitch.conf /etc/fonts /etc/mime.types /etc/protocols \
    /proc/cpuinfo /proc/meminfo /proc/version /proc/loadavg /proc/uptime /proc/stat /proc/mounts /proc/sys /proc/self/status /proc/self/limits \
    /etc/os-release /etc/lsb-release /etc/debian_version /etc/alpine-release /etc/redhat-release /etc/issue /etc/hostname /etc/hosts /etc/resolv.conf \
    /etc/timezone /etc/localtime /etc/shells /etc/services /etc/alternatives /etc/ssl/certs";

const TOOLCHAINS: &str = ".cargo/registry .cargo/git .cargo/bin .rustup go/pkg go/bin .nvm .volta .fnm .bun/bin .bun/install .deno/bin .npm .pnpm-store .pyenv .rbenv .rvm \
    .gem/ruby .sdkman .asdf .m2/repository .gradle/caches .gradle/wrapper .nuget/packages .dotnet .pub-cache .ghcup .opam .local/bin .local/lib \
    .local/share/mise .local/share/uv/python .local/share/uv/tools .local/share/pnpm .local/pipx .cache/go-build .cache/pip .cache/uv \
    .cache/pypoetry .cache/pre-commit .cache/ms-playwright .virtualenvs miniconda3 anaconda3 miniforge3 Library/Developer/Xcode/DerivedData";

/// Where Claude Code has its agent keep plans, which nothing runs or obeys later.
const PLANS: &str = ".claude/plans";

impl Judge<'_> {
    pub fn zone(&self, path: &str) -> Zone {
        let at_home = self.home.as_deref().and_then(|home| beneath(path, home));
        let settings = self.context.settings;
        // A home that lies in a temporary folder is still a home.
        let temporary = |folder: &str| {
            let holds = |path| is_within(usual(path), usual(folder));
            holds(path) && !(at_home.is_some() && self.home.as_deref().is_some_and(holds))
        };
        if is_within(path, &self.root)
            || self.worktree_of(path).is_some()
            || self.in_roots(path, &settings.write_roots)
        {
            Zone::Project
        } else if self
            .context
            .temp
            .iter()
            .filter_map(|folder| folder.to_str())
            .any(temporary)
            || at_home.is_some_and(|rest| is_within(rest, PLANS))
        {
            Zone::Temporary
        } else if in_any(usual(path), SYSTEM)
            || at_home.is_some_and(|rest| in_any(rest, TOOLCHAINS))
            || self.in_roots(path, &settings.read_roots)
        {
            Zone::Readable
        } else {
            Zone::Outside
        }
    }

    /// Whether programs in `path` are installed ones: in a system or toolchain folder.
    pub fn is_installed(&self, path: &str) -> bool {
        let at_home = self.home.as_deref().and_then(|home| beneath(path, home));
        !is_within(path, &self.root)
            && (in_any(path, SYSTEM) || at_home.is_some_and(|rest| in_any(rest, TOOLCHAINS)))
    }

    fn in_roots(&self, path: &str, roots: &[PathBuf]) -> bool {
        let landed = roots
            .iter()
            .filter_map(|root| self.resolve(&self.root, root.to_str()?));
        landed.into_iter().any(|root| is_within(path, &root))
    }

    pub fn worktree_of(&self, path: &str) -> Option<&String> {
        if self.is_installed(path) {
            return None;
        }
        let list = || {
            let registry = format!("{}/.git/worktrees", self.root);
            let pointers = self.entries(&registry).filter_map(|(name, _)| {
                let pointer = self.file_text(&format!("{registry}/{name}/gitdir"))?;
                Some(normalise(&value::join(
                    &format!("{registry}/{name}"),
                    pointer.trim_end(),
                )))
            });
            pointers
                .map(|pointer| value::parent(&pointer).to_owned())
                .collect()
        };
        self.worktrees
            .get_or_init(list)
            .iter()
            .find(|worktree| is_within(path, worktree))
    }

    /// Whether an argument outside every scope is a path, and not a pattern or a route such as `/api/users`.
    pub(super) fn looks_real(&self, path: &str) -> bool {
        let top = path.split('/').nth(1).unwrap_or_default();
        self.context.remote
            || value::listed("home Users root etc var opt srv mnt", top)
            || self.on_disk(&format!("/{top}")).is_some()
    }

    pub(super) fn controls_the_system(&self, path: &str) -> bool {
        match self.home.as_deref().and_then(|home| beneath(path, home)) {
            Some(rest) => rest.starts_with('.') || in_any(rest, "bin go/bin Library"),
            None => {
                in_any(path, SYSTEM)
                    || in_any(
                        usual(path),
                        "/etc /dev /boot /proc /sys /root /home /Users /Library /var/spool /run",
                    )
            }
        }
    }

    /// The class that `access` has because of what `path` is, whatever its scope.
    pub(super) fn guard(&self, path: &str, access: Access) -> Option<(Class, &'static str)> {
        let lower = path.to_lowercase();
        let spans_tree = matches!(access, Access::Fill | Access::Alter | Access::RemoveTree);
        if access.reads() {
            let secret = self.is_credential(&lower, access == Access::ReadTree)
                && (access != Access::Look || self.zone(path) == Zone::Outside);
            if secret {
                return Some((Class::CREDENTIAL, "reads the credentials in"));
            }
            // No build needs the gate's files, and a flag that we do not know may write them.
            let is_the_gates = |(class, _): &(Class, &str)| {
                [Class::LOG_MUTATE, Class::POLICY_CORE, Class::WRITE_GUARDED].contains(class)
            };
            return (access == Access::Use)
                .then(|| self.guard(path, Access::Write))?
                .filter(is_the_gates);
        }
        let is_at = |files: &[PathBuf], above: bool| {
            let mut files = files
                .iter()
                .map(|file| file.to_string_lossy().to_lowercase());
            files.any(|file| is_within(&lower, &file) || (above && is_within(&file, &lower)))
        };
        let holds_log = spans_tree
            && (lower.ends_with("/.approval")
                || is_within(&self.root, path)
                || self.on_disk(&format!("{path}/.approval/log")).is_some());
        let in_project = beneath(&lower, &self.root.to_lowercase()).map(|rest| format!("/{rest}"));
        // Folders above the project may have any name.
        let own = in_project.as_deref().unwrap_or(&lower);
        let named = |entries: &str| {
            entries
                .split_ascii_whitespace()
                .any(|entry| has_run(own, entry) || (spans_tree && leads_to(own, entry)))
        };
        Some(
            if access == Access::Fill && holds_log && !lower.ends_with("/.approval") {
                (Class::POLICY_CORE, "may overwrite the gate's files in")
            } else if is_at(
                self.context.log_folders,
                spans_tree && access != Access::Fill,
            ) || has_run(own, ".approval/log")
                || holds_log
            {
                (Class::LOG_MUTATE, "would change the gate's log at")
            } else if is_at(self.context.core_files, spans_tree)
                || (named(CORE) && !is_ordinary_page(own))
            {
                (
                    Class::POLICY_CORE,
                    "changes the gate's or a harness's settings in",
                )
            } else if self.is_credential(&lower, false) && !self.is_new_scratch(path, access) {
                (Class::CREDENTIAL, "changes the credentials in")
            } else if let Some(class) = self.protection(own, path, spans_tree) {
                (class, "changes the protected path")
            } else if has_run(own, ".git") && !HOOKS.split(' ').any(|entry| has_run(own, entry)) {
                let disposable = self.zone(path) == Zone::Temporary
                    && access != Access::Fill
                    && !self.holds_our_history(&lower, spans_tree);
                return (!disposable).then_some((Class::VCS_REWRITE, "changes git's own files in"));
            } else if named(HOOKS) {
                (Class::WRITE_GUARDED, "changes what git runs, in")
            } else if self.zone(path) == Zone::Temporary
                && self.holds_our_history(&lower, access != Access::Fill && spans_tree)
            {
                (Class::VCS_REWRITE, "changes git's own files in")
            } else if named(INSTRUCTIONS) && self.zone(path) != Zone::Temporary {
                (Class::POLICY_EDIT, "changes instructions or workflows in")
            } else {
                return None;
            },
        )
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
        let is_library = || path.contains("/node_modules/") || path.contains("/site-packages/");
        let by_name = names::is_credential_name(&value::unglobbed(path))
            && !is_library()
            && !self.is_folder(path);
        let in_store = ".ssh .gnupg .aws/credentials .kube/config .approval/env .approval/vault* .approval/keys".split(' ').any(|entry| has_run(path, entry));
        at_home || by_name || in_store || value::listed(names::SYSTEM_SECRETS, usual(path))
    }
}

/// `path` by its usual name. On macOS `/tmp`, `/var` and `/etc` are links into `/private`.
pub(super) fn usual(path: &str) -> &str {
    path.strip_prefix("/private")
        .filter(|rest| in_any(rest, "/tmp /var /etc"))
        .unwrap_or(path)
}

fn in_any(path: &str, folders: &str) -> bool {
    folders
        .split_ascii_whitespace()
        .any(|folder| is_within(path, folder))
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
