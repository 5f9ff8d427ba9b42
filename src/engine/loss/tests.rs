use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;

use super::*;

struct Checkout {
    top: PathBuf,
    _scratch: TempDir,
}

impl Checkout {
    /// With two commits that only the remote has, and every kind of file under `src`.
    fn new() -> Self {
        let scratch = TempDir::new().unwrap();
        let top = scratch.path().canonicalize().unwrap().join("project");
        let it = Self {
            top,
            _scratch: scratch,
        };
        it.write(".gitignore", "cache/\n");
        for name in ["src/kept", "src/edited", "other"] {
            it.write(name, "one\n");
        }
        it.git("init --initial-branch=main");
        it.git("add .");
        for subject in ["start", "second", "third"] {
            it.git(&format!("commit --allow-empty -m {subject}"));
        }
        it.git("update-ref refs/remotes/origin/main HEAD");
        it.git("reset --soft HEAD~2");
        it.write("src/edited", "two\nthree\n");
        for name in ["src/new/file", "src/cache/a", "src/cache/b"] {
            it.write(name, "x");
        }
        it
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.top.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn git(&self, line: &str) {
        let mut git = Command::new("git");
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]);
        let ran = git
            .args(line.split(' '))
            .current_dir(&self.top)
            .output()
            .unwrap();
        assert!(ran.status.success(), "{ran:?}");
    }

    fn path(&self, name: &str) -> Option<Target> {
        Some(Target::Path(self.top.join(name).to_str().unwrap().into()))
    }

    fn force_push(&self, source: &str) -> Loss {
        let [repo, remote, source, branch] =
            [self.top.to_str().unwrap(), "origin", source, "main"].map(String::from);
        lost(
            Class::VCS_REWRITE,
            "git push",
            Some(Target::Push {
                repo,
                remote,
                source,
                branch,
            }),
        )
    }
}

fn lost_within(
    class: Class,
    rule: &'static str,
    target: Option<Target>,
    out_of_time: &dyn Fn() -> bool,
) -> Loss {
    let host = Host {
        home: None,
        temp: Vec::new(),
        binary: PathBuf::new(),
        clock: Arc::new(|| unreachable!()),
        variable: Arc::new(|name| std::env::var(name).ok()),
    };
    let finding = Finding {
        class,
        rule: rule.into(),
        why: "".into(),
        span: None,
        target,
        sandboxed: false,
    };
    let mut all = losses(
        [&finding],
        Probe {
            host: &host,
            out_of_time,
        },
    );
    assert_eq!(all.len(), 1, "{all:?}");
    all.remove(0)
}

fn lost(class: Class, rule: &'static str, target: Option<Target>) -> Loss {
    lost_within(class, rule, target, &|| false)
}

fn delete() -> Class {
    "files.delete.out_of_scope".parse().unwrap()
}

#[test]
fn a_delete_counts_each_kind_of_file_and_follows_no_link() {
    let it = Checkout::new();
    symlink("/", it.top.join("src/cache/link")).unwrap();
    it.write("src/vendor/.git", "gitdir: elsewhere");
    let unsaved = ["src/edited", "src/new/file"]
        .map(|name| it.top.join(name))
        .into();
    let files = Files {
        count: 7,
        bytes: 35,
        is_partial: false,
        committed: 1,
        modified: 1,
        untracked: 1,
        ignored: 3,
        unsaved,
    };
    assert_eq!(lost(delete(), "rm", it.path("src")), Loss::Files(files));
}

#[test]
fn deleting_a_whole_checkout_counts_nothing_as_safe_in_git() {
    let it = Checkout::new();
    for name in ["", ".git"] {
        let Loss::Files(files) = lost(delete(), "rm", it.path(name)) else {
            panic!()
        };
        assert!(files.count > 0 && files.committed == 0, "{files:?}");
    }
}

#[test]
fn a_glob_is_expanded_and_what_is_unknown_says_so() {
    let it = Checkout::new();
    let glob = Target::Glob(format!("{}/src/[ek]*", it.top.display()));
    assert!(matches!(
        lost(delete(), "rm", Some(glob)),
        Loss::Files(Files { count: 2, .. })
    ));
    assert!(matches!(lost(delete(), "rm", None), Loss::Unknown(_)));
    let late = lost_within(delete(), "rm", it.path("src"), &|| true);
    assert!(matches!(
        late,
        Loss::Files(Files {
            is_partial: true,
            ..
        })
    ));
}

#[test]
fn a_glob_that_matches_nothing_still_stops_in_time() {
    let it = Checkout::new();
    let glob = || Some(Target::Glob(format!("{}/**/absent", it.top.display())));
    assert_eq!(lost(delete(), "rm", glob()), Loss::Files(Files::default()));
    assert!(matches!(
        lost_within(delete(), "rm", glob(), &|| true),
        Loss::Unknown(_)
    ));
}

#[test]
fn a_reset_loses_edits_and_a_clean_untracked_files() {
    let it = Checkout::new();
    let only = |name| vec![it.top.join(name)];
    let edits = Loss::Edits {
        files: only("src/edited"),
        lines: Some((2, 1)),
    };
    assert_eq!(lost(Class::VCS_DISCARD, "git reset", it.path("")), edits);
    let untracked = Loss::Untracked {
        files: only("src/new/file"),
        ignored: 1,
    };
    assert_eq!(
        lost(Class::VCS_DISCARD, "git clean", it.path("")),
        untracked
    );
}

#[test]
fn a_reset_names_the_commits_that_it_leaves_behind() {
    let it = Checkout::new();
    it.git("reset --soft origin/main");
    let reset = |revision: &str| {
        let (repo, revision) = (it.top.to_str().unwrap().into(), revision.into());
        let target = Target::Reset { repo, revision };
        lost(Class::VCS_DISCARD, "git reset", Some(target))
    };
    assert!(matches!(reset("HEAD~1"), Loss::LeftBehind(commits)
        if commits.len() == 1 && commits[0].ends_with(" third")));
    assert_eq!(reset("origin/main"), Loss::LeftBehind(Vec::new()));
    assert!(matches!(reset("absent"), Loss::Unknown(_)));
}

#[test]
fn a_discard_that_cannot_be_listed_says_so() {
    let loss = lost(Class::VCS_DISCARD, "git stash clear", None);
    assert!(matches!(loss, Loss::Unknown(_)));
}

#[test]
fn a_force_push_drops_what_only_the_remote_has() {
    let it = Checkout::new();
    let Loss::Commits { commits, .. } = it.force_push("main") else {
        panic!()
    };
    let subjects: Vec<_> = commits
        .iter()
        .map(|line| line.split_once(' ').unwrap().1)
        .collect();
    assert_eq!(subjects, ["third", "second"]);
    assert!(matches!(it.force_push("--all"), Loss::Unknown(_)));
}

#[test]
fn nothing_that_the_repository_configures_is_run() {
    let it = Checkout::new();
    let (witness, program) = (
        it.top.join(".git/ran"),
        it.top.join(".git/hooks/post-index-change"),
    );
    it.write(
        ".git/hooks/post-index-change",
        &format!("#!/bin/sh\n: > '{}'\n", witness.display()),
    );
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    it.write(".git/info/attributes", "* filter=own diff=own\n");
    it.write(".gitattributes", "* filter=own diff=own\n");
    it.write("src/kept", "eno\n");
    for key in [
        "core.fsmonitor",
        "core.pager",
        "filter.own.clean",
        "diff.own.textconv",
        "diff.external",
    ] {
        it.git(&format!("config {key} {}", program.display()));
    }
    assert!(matches!(
        lost(delete(), "rm", it.path("src")),
        Loss::Files(Files { modified: 2, .. })
    ));
    assert!(matches!(
        lost(Class::VCS_DISCARD, "git reset", it.path("")),
        Loss::Edits { lines: Some(_), .. }
    ));
    assert!(matches!(it.force_push("HEAD"), Loss::Commits { .. }));
    assert!(!witness.exists());
    it.git("status");
    assert!(witness.exists(), "plain git would have run it");
}
