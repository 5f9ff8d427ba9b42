//! Decides what a job may write, and what it may not even see.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};

use super::mounts::{Mount, Mounts};
use super::reserve::{Reservation, guarded_names};
use super::survey::Survey;
use super::{Error, Job, credentials};
use crate::engine::checkout::top_of;
use crate::engine::classify::guarded_paths;
use crate::engine::store::{Store, repository_root};

const TEMPORARY: [&str; 2] = ["/tmp", "/var/tmp"];

/// They hold programs that later run outside, so no write to them may last.
const CACHES: &str = ".cache .cargo .npm .yarn .bun/install .local/share/pnpm .gradle .m2 .ivy2 .nuget .pub-cache .ccache go/pkg";
const CACHE_VARIABLES: [&str; 2] = ["XDG_CACHE_HOME", "CARGO_HOME"];

/// What approval.md keeps in a store.
const STORE_SECRETS: [&str; 3] = ["env", "keys", "vault"];

pub struct Plan {
    pub mounts: Mounts,
    pub reservations: Vec<Reservation>,
}

impl Plan {
    pub fn of(job: &Job) -> Result<Self, Error> {
        let homes = homes(job);
        let checkouts = checkouts(job, &homes)?;
        let mut mounts = surroundings(job, &homes);
        let mut trees = checkouts.clone();
        for tree in &trees {
            mounts.set(tree, Mount::Writable);
        }
        for folder in added_folders(job, homes.first())? {
            mounts.set(folder, Mount::Writable);
        }
        for path in named_temporaries(job, &homes) {
            if mounts.at(&path) == Mount::Private {
                mounts.set(&path, Mount::Writable);
                trees.push(path);
            }
        }
        reveal_programs(job, &mut mounts);

        let reservations = checkouts.iter().map(|top| Reservation::make(top));
        let reservations = reservations.collect::<Result<_, _>>()?;
        for top in checkouts.iter().chain(&homes) {
            protect_settings(top, &mut mounts);
        }
        let stores = job.store.registry.stores()?;
        protect_gates(job, &stores, &mut mounts);
        let readable = job
            .policy
            .iter()
            .flat_map(|policy| &policy.sandbox.readable);
        let survey = Survey {
            protected: job
                .policy
                .map_or(&[], |policy| &policy.classifier.protected),
            readable: readable
                .map(|path| located(path, job, homes.first()))
                .collect(),
        };
        for tree in &trees {
            survey.guard(tree, usize::MAX, &mut mounts);
        }
        // A job that starts elsewhere must not find a project's `.env` open.
        for store in &stores {
            survey.guard(&store.location.root, 2, &mut mounts);
        }
        for home in &homes {
            survey.guard(home, 1, &mut mounts);
        }
        for path in credentials::paths(job, &homes) {
            if !survey.readable.contains(&path) {
                mounts.hide(&path, Mount::EmptyFile);
            }
        }
        hide_sockets(&mut mounts)?;
        mounts.pin_parents();
        Ok(Self {
            mounts,
            reservations,
        })
    }
}

/// `HOME`, then the account's own home, which a changed `HOME` must not uncover.
fn homes(job: &Job) -> Vec<PathBuf> {
    let accounts = fs::read("/etc/passwd").unwrap_or_default();
    let (accounts, user) = (
        String::from_utf8_lossy(&accounts),
        rustix::process::getuid().as_raw().to_string(),
    );
    let mut account = accounts
        .lines()
        .filter(|line| line.split(':').nth(2) == Some(&user));
    let own = account.find_map(|line| line.split(':').nth(5).map(Path::new));
    let homes = job.home.into_iter().chain(own);
    let mut homes: Vec<_> = homes.filter_map(|home| home.canonicalize().ok()).collect();
    homes.retain(|home| home.parent().is_some());
    homes.dedup();
    homes
}

/// The project, and the linked worktree of it that the job runs in.
fn checkouts(job: &Job, homes: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let root = &job.store.location.root;
    let worktree = top_of(job.cwd).filter(|top| {
        let primary = repository_root(top);
        primary != *top && primary == repository_root(root)
    });
    let is_inside = job.cwd.starts_with(root) || worktree.is_some();
    if !is_inside || !(job.store.is_registered() || is_temporary(root)) {
        return Err(Error::NoProject(job.cwd.into()));
    }
    let checkouts = [root.as_path()].into_iter().chain(worktree);
    checkouts
        .map(|top| {
            if top.parent().is_none() || homes.iter().any(|home| home == top) {
                return Err(Error::TooWide(top.into()));
            }
            Ok(top.into())
        })
        .collect()
}

fn is_temporary(path: &Path) -> bool {
    let mut parents = path.ancestors().skip(1);
    parents.any(|parent| TEMPORARY.map(Path::new).contains(&parent))
}

/// The folders where other programs keep their sockets are replaced whole.
fn surroundings(job: &Job, homes: &[PathBuf]) -> Mounts {
    let real = |path: &Path| path.canonicalize().ok().filter(|real| real.is_dir());
    let mut mounts = Mounts::default();
    let shared = TEMPORARY.into_iter().chain(["/run", "/var/run"]);
    for folder in shared.filter_map(|folder| real(Path::new(folder))) {
        mounts.set(folder, Mount::Private);
    }
    for home in homes {
        mounts.set(home, Mount::ReadOnly);
    }
    let usual = homes.first().into_iter().flat_map(|home| {
        let names = CACHES.split(' ');
        names.filter_map(|name| real(&home.join(name)))
    });
    let moved = CACHE_VARIABLES.into_iter();
    let moved = moved.filter_map(|name| real(job.variable(name)?));
    for cache in usual.chain(moved) {
        if mounts.is_visible(&cache) || is_temporary(&cache) {
            mounts.set(cache, Mount::Cache);
        }
    }
    mounts
}

/// Where a path of the fence is, by its text alone.
fn located(path: &Path, job: &Job, home: Option<&PathBuf>) -> PathBuf {
    let joined = match (path.strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => job.store.location.root.join(path),
    };
    joined.components().fold(PathBuf::new(), |mut path, part| {
        match part {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(part),
        }
        path
    })
}

fn added_folders(job: &Job, home: Option<&PathBuf>) -> Result<Vec<PathBuf>, Error> {
    let named = job
        .policy
        .iter()
        .flat_map(|policy| &policy.sandbox.writable);
    let folders = named.map(|path| located(path, job, home));
    folders
        .filter_map(|folder| match folder.canonicalize().ok()? {
            real if real == folder => Some(Ok(real)),
            _ => Some(Err(Error::Linked(folder))),
        })
        .collect()
}

/// The temporary files and folders that the job runs in or is given, and so is meant to use.
fn named_temporaries(job: &Job, homes: &[PathBuf]) -> Vec<PathBuf> {
    let values = job.arguments.iter().filter_map(|argument| {
        let value = argument.as_bytes().rsplit(|byte| *byte == b'=').next()?;
        job.cwd.join(OsStr::from_bytes(value)).canonicalize().ok()
    });
    let mut paths: Vec<_> = values.chain([job.cwd.into()]).collect();
    paths.retain(|path| {
        is_temporary(path)
            && (path.is_dir() || path.is_file())
            && !homes.iter().any(|home| home.starts_with(path))
    });
    paths.sort();
    paths
}

/// A toolchain on `PATH` may lie in a folder that was replaced, as NixOS's does.
fn reveal_programs(job: &Job, mounts: &mut Mounts) {
    for folder in job.search_path().filter(|folder| folder.is_dir()) {
        let is_replaced = |path: &&Path| {
            let mut both = path.ancestors().take(2);
            both.all(|path| mounts.at(path) == Mount::Private)
        };
        let prefix = folder.parent().filter(|_| folder.ends_with("bin"));
        if let Some(toolchain) = prefix.into_iter().chain([&*folder]).find(is_replaced) {
            mounts.set(toolchain, Mount::ReadOnly);
        }
    }
}

/// A guarded folder is read-only as a whole, so that no new file can appear in it.
fn protect_settings(top: &Path, mounts: &mut Mounts) {
    let hooks = fs::read_dir(top.join(".git/hooks")).into_iter().flatten();
    let paths = guarded_names().chain(guarded_paths());
    paths
        .map(|path| top.join(path))
        .chain(hooks.flatten().map(|hook| hook.path()))
        .chain(named_by_git_config(top))
        .for_each(|path| mounts.protect(&path));
}

/// The hooks folder and the included files that a repository's config names.
fn named_by_git_config(top: &Path) -> Vec<PathBuf> {
    let config = fs::read(top.join(".git/config")).unwrap_or_default();
    let named = |line: &str| {
        let (key, value) = line.split_once('=')?;
        let value = value.trim().trim_matches('"');
        match key.trim().to_ascii_lowercase().as_str() {
            "hookspath" => Some(top.join(value)),
            "path" => Some(top.join(".git").join(value)),
            _ => None,
        }
    };
    String::from_utf8_lossy(&config)
        .lines()
        .filter_map(named)
        .collect()
}

fn protect_gates(job: &Job, stores: &[Store], mounts: &mut Mounts) {
    mounts.protect(job.binary);
    mounts.protect(job.store.registry.folder());
    for store in stores.iter().chain([job.store]) {
        mounts.protect(&store.location.policy);
        mounts.protect(&store.location.log);
        // Payloads hold whole commands and files, such as a `.env` that an agent wrote.
        mounts.hide(store.payloads().folder(), Mount::Blocked);
        let entries = fs::read_dir(store.location.root.join(".approval"));
        for entry in entries.into_iter().flatten().flatten() {
            let name = entry.file_name();
            let starts = |secret: &&str| name.as_bytes().starts_with(secret.as_bytes());
            if STORE_SECRETS.iter().any(starts) {
                mounts.hide(&entry.path(), Mount::Blocked);
            }
        }
    }
}

/// A read-only mount does not stop a connection, so each socket that is bound now is covered.
fn hide_sockets(mounts: &mut Mounts) -> Result<(), Error> {
    let table = fs::read("/proc/net/unix")?;
    let paths = table.split(|byte| *byte == b'\n').filter_map(|row| {
        let start = memchr::memmem::find(row, b" /")?;
        Some(Path::new(OsStr::from_bytes(row.get(start + 1..)?)))
    });
    for path in paths {
        if fs::metadata(path).is_ok_and(|found| found.file_type().is_socket()) {
            mounts.hide(path, Mount::Blocked);
        }
    }
    Ok(())
}
