//! Which scope a landed path lies in.

use std::path::PathBuf;

use super::land::normalise;
use crate::engine::checkout::linked_worktrees;
use crate::engine::classify::judge::Judge;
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
        if self.context.remote || self.is_installed(path) {
            return None;
        }
        let list = || {
            let tops = linked_worktrees(self.context.root);
            tops.filter_map(|top| top.to_str().map(normalise)).collect()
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
