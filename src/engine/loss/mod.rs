//! What a call would destroy, as far as the disk can tell. The call itself is never run.

mod git;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::checkout::top_of;
use super::class::Class;
use super::classify::{Finding, Target};
use super::gate::Host;
use git::{Repository, Standing};

/// More paths than this would not fit on git's command line.
const MOST_PATHS: usize = 2000;

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub host: &'a Host,
    pub out_of_time: &'a dyn Fn() -> bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    Files(Files),
    /// Uncommitted edits to tracked files.
    Edits {
        files: Vec<PathBuf>,
        /// Added and removed.
        lines: Option<(u64, u64)>,
    },
    /// Files that git never had, which `git clean` can remove.
    Untracked {
        files: Vec<PathBuf>,
        ignored: usize,
    },
    /// Commits that a remote branch had at the last fetch, and would lose.
    Commits {
        branch: String,
        commits: Vec<String>,
    },
    /// Commits that a reset takes off the branch that is checked out.
    LeftBehind(Vec<String>),
    /// Something would be lost, and what could not be found out.
    Unknown(&'static str),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files {
    pub count: u64,
    pub bytes: u64,
    /// Time ran out, so there are more.
    pub is_partial: bool,
    pub committed: u64,
    pub modified: u64,
    pub untracked: u64,
    pub ignored: u64,
    /// The first few that are modified or untracked.
    pub unsaved: Vec<PathBuf>,
}

/// What these findings, of a call on this machine, would lose.
pub fn losses<'a>(findings: impl IntoIterator<Item = &'a Finding>, probe: Probe) -> Vec<Loss> {
    let (mut deleted, mut losses, mut is_vague) = (None::<Vec<_>>, Vec::new(), false);
    let mut discards = BTreeMap::<(bool, Option<PathBuf>), Vec<PathBuf>>::new();
    for Finding {
        class,
        rule,
        target,
        ..
    } in findings
    {
        let paths = || target.as_ref().and_then(|target| paths(target, probe));
        if class.is_under("files.delete") {
            match paths() {
                Some(paths) => deleted.get_or_insert_default().extend(paths),
                None => is_vague = true,
            }
        } else if let Some(Target::Reset { repo, revision }) = target {
            let unknown = Loss::Unknown("git did not say which commits the reset leaves behind");
            losses.push(left_behind(Path::new(repo), revision, probe).unwrap_or(unknown));
        } else if *class == Class::VCS_DISCARD {
            let paths = paths().unwrap_or_default();
            is_vague |= paths.is_empty();
            for path in paths {
                let kind = (rule.contains("clean"), top_of(&path).map(Path::to_owned));
                discards.entry(kind).or_default().push(path);
            }
        } else if *class == Class::VCS_REWRITE
            && let Some(Target::Push {
                repo,
                remote,
                source,
                branch,
            }) = target
        {
            let unknown = Loss::Unknown("this checkout does not know what the remote branch holds");
            losses.push(
                dropped(Path::new(repo), source, format!("{remote}/{branch}"), probe)
                    .unwrap_or(unknown),
            );
        }
    }
    for ((is_clean, _), paths) in discards {
        let unknown = Loss::Unknown("git did not say what is uncommitted");
        losses.push(discarded(&paths, is_clean, probe).unwrap_or(unknown));
    }
    losses.extend(deleted.map(|paths| Loss::Files(count(paths, probe))));
    losses.extend(is_vague.then_some(Loss::Unknown(
        "some of what it destroys cannot be listed in advance",
    )));
    losses
}

fn paths(target: &Target, probe: Probe) -> Option<Vec<PathBuf>> {
    match target {
        Target::Path(path) => Some(vec![path.into()]),
        Target::Glob(pattern) => expand(pattern, probe),
        _ => None,
    }
}

/// Walks the folders itself, since `glob` cannot be stopped between two matches.
fn expand(pattern: &str, probe: Probe) -> Option<Vec<PathBuf>> {
    let as_a_shell = glob::MatchOptions {
        require_literal_separator: true,
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let is_literal = |path: &Path| !path.to_string_lossy().contains(['*', '?', '[']);
    let mut bases = Path::new(pattern).ancestors().enumerate();
    let (depth, base) = bases.find(|(_, base)| is_literal(base))?;
    let depth = (!pattern.contains("**")).then_some(depth);
    let matcher = glob::Pattern::new(pattern.trim_end_matches('/')).ok()?;
    let walk = walkdir::WalkDir::new(base)
        .max_depth(depth.unwrap_or(usize::MAX))
        .follow_links(depth.is_some());
    let mut found = Vec::new();
    for path in walk.into_iter().flatten().map(walkdir::DirEntry::into_path) {
        if (probe.out_of_time)() {
            return None;
        }
        if matcher.matches_path_with(&path, as_a_shell)
            && (!pattern.ends_with('/') || path.is_dir())
        {
            found.push(path);
        }
    }
    Some(found)
}

fn dropped(repo: &Path, source: &str, branch: String, probe: Probe) -> Option<Loss> {
    let repository = Repository::open(repo, probe)?;
    let theirs = repository.resolve(&format!("refs/remotes/{branch}"))?;
    let commits = repository.commits(&theirs, &repository.resolve(source)?)?;
    Some(Loss::Commits { branch, commits })
}

fn left_behind(repo: &Path, revision: &str, probe: Probe) -> Option<Loss> {
    let repository = Repository::open(repo, probe)?;
    let (now, then) = (repository.resolve("HEAD")?, repository.resolve(revision)?);
    repository.commits(&now, &then).map(Loss::LeftBehind)
}

fn discarded(paths: &[PathBuf], is_clean: bool, probe: Probe) -> Option<Loss> {
    let repository = Repository::open(top_of(paths.first()?)?, probe)?;
    let status = repository.status(paths)?;
    let that_are = |wanted| {
        let those = status.iter().filter(|(standing, _)| *standing == wanted);
        those.map(|(_, path)| path.clone()).collect::<Vec<_>>()
    };
    Some(if is_clean {
        Loss::Untracked {
            files: that_are(Standing::Untracked),
            ignored: that_are(Standing::Ignored).len(),
        }
    } else {
        Loss::Edits {
            files: that_are(Standing::Modified),
            lines: repository.edited_lines(paths),
        }
    })
}

fn count(mut paths: Vec<PathBuf>, probe: Probe) -> Files {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    let mut by_checkout = BTreeMap::<Option<PathBuf>, Vec<PathBuf>>::new();
    for path in paths {
        let top = path.parent().and_then(top_of).map(Path::to_owned);
        by_checkout.entry(top).or_default().push(path);
    }
    let mut files = Files::default();
    for (top, paths) in by_checkout {
        let asked = if paths.len() > MOST_PATHS {
            &[][..]
        } else {
            &paths
        };
        let status = top.and_then(|top| Repository::open(&top, probe)?.status(asked));
        let status = status.map(|all| {
            all.into_iter()
                .map(|(standing, path)| (path, standing))
                .collect()
        });
        files.walk(paths, status.as_ref(), probe);
    }
    files
}

impl Files {
    /// Counts what is under `paths`, following no link. `status` is that of the checkout they are in.
    fn walk(
        &mut self,
        paths: Vec<PathBuf>,
        status: Option<&HashMap<PathBuf, Standing>>,
        probe: Probe,
    ) {
        let mut stack: Vec<_> = paths.into_iter().rev().map(|path| (path, status)).collect();
        while let Some((path, status)) = stack.pop() {
            if (probe.out_of_time)() {
                self.is_partial = true;
                return;
            }
            let Ok(metadata) = fs::symlink_metadata(&path) else {
                continue;
            };
            // A checkout's status says nothing of its own git folder, or of a checkout inside it.
            let status = status.filter(|_| !path.ends_with(".git"));
            if metadata.is_dir() {
                let status = status.filter(|_| !path.join(".git").exists());
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                let mut inside: Vec<_> = entries.map(|entry| entry.path()).collect();
                inside.sort();
                stack.extend(inside.into_iter().rev().map(|path| (path, status)));
                continue;
            }
            self.count += 1;
            self.bytes += metadata.len();
            let Some(status) = status else { continue };
            let standing = path.ancestors().find_map(|path| status.get(path));
            *match standing {
                None => &mut self.committed,
                Some(Standing::Modified) => &mut self.modified,
                Some(Standing::Untracked) => &mut self.untracked,
                Some(Standing::Ignored) => &mut self.ignored,
            } += 1;
            if matches!(standing, Some(Standing::Modified | Standing::Untracked))
                && self.unsaved.len() < 8
            {
                self.unsaved.push(path);
            }
        }
    }
}

#[cfg(test)]
mod tests;
