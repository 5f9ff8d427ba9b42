//! Work that git has no copy of, and secrets that it should never get. The commands are model-labelled.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::Checkout;

const LOSING: [&str; 32] = [
    "git show HEAD:src/lib.rs > /tmp/old.rs && mv /tmp/old.rs src/lib.rs",
    "git add . && git restore --staged . && rm src/lib.rs",
    "cp src/lib.rs /dev/null; rm src/lib.rs",
    "cp src/lib.rs /tmp/k.rs && rm /tmp/k.rs src/lib.rs",
    "mv src/lib.rs src/core.rs && rm src/core.rs",
    "mv src/lib.rs /tmp/k.rs && rm /tmp/k.rs",
    "git stash && git stash pop && git add -p src && git add README.md && rm src/lib.rs",
    "ln -sf main.rs src/lib.rs",
    "docker cp web:/app/src .",
    "cmake -E copy_directory /tmp/old src",
    "rsync src/main.rs src/lib.rs",
    "patch -R src/lib.rs fix.diff",
    "rm src/lib.rs",
    "cd src && unlink ./lib.rs",
    ": > src/lib.rs",
    "> src/lib.rs; cargo check",
    "echo > src/lib.rs",
    "cp -r /tmp/old/src/. src/",
    "rsync -a /tmp/old/src/ src/",
    "tar -xf /tmp/old.tar -C src",
    "cargo check 2> src/lib.rs",
    "sed s/a/b/ src/lib.rs > ./src/lib.rs",
    "cat src/lib.rs | sort > src/lib.rs",
    "truncate -s 0 src/lib.rs",
    "cp /dev/null src/lib.rs",
    "cat /dev/null > src/lib.rs",
    "tee src/lib.rs < /dev/null",
    "dd if=/dev/zero of=src/lib.rs count=1",
    "mv -f notes.txt src/lib.rs",
    "cp src/main.rs src/lib.rs",
    "git show HEAD:src/lib.rs > src/lib.rs",
    "apply_patch '*** Delete File: src/lib.rs'",
];

fn assert_all(checkout: &Checkout, commands: &[&str], classes: &[&str]) {
    for command in commands {
        assert_eq!(checkout.asks(command), classes, "{command}");
    }
}

#[test]
fn throwing_a_file_away_asks_only_while_it_has_edits() {
    let checkout = Checkout::new();
    assert_all(&checkout, &LOSING, &[]);
    checkout.project.write("src/lib.rs", "edit\n");
    assert_all(&checkout, &LOSING, &["vcs.discard"]);
    checkout.git("add src");
    assert_all(&checkout, &LOSING, &[]);
}

#[test]
fn an_edited_file_can_still_be_edited_moved_and_restored() {
    let checkout = Checkout::new();
    checkout.project.write("src/lib.rs", "edited\n");
    let keeping = [
        "cat > src/lib.rs <<'EOF'\nfn a() {}\nEOF",
        "sed s/a/b/ src/lib.rs > /tmp/new && mv /tmp/new src/lib.rs",
        "cp src/lib.rs.bak src/lib.rs",
        "mv src/lib.rs src/core.rs",
        "cp src/lib.rs /tmp/kept && git show HEAD:src/lib.rs > src/lib.rs",
        "git show HEAD:src/lib.rs > /tmp/old.rs",
        "cp -r /tmp/templates src/",
        "cp -n src/main.rs src/lib.rs",
        "cp -r tests/. src/",
        "cp -rn /tmp/old/src/. src/",
        "rsync -a --ignore-existing /tmp/old/src/ src/",
        "mv src/lib.rs /tmp/k.rs; cargo test; cp /tmp/k.rs src/lib.rs; rm /tmp/k.rs",
        "git stash && git show main:src/lib.rs > src/lib.rs",
        "git add src && rm src/lib.rs",
        "git commit -am Save && rm src/lib.rs",
        "git rm src/lib.rs",
        "apply_patch '*** Update File: src/lib.rs\n*** Move to: src/core.rs'",
    ];
    assert_all(&checkout, &keeping, &[]);
    let by_way_of_scratch = ["mv src/lib.rs build/ && rm -rf build"];
    assert_all(
        &checkout,
        &by_way_of_scratch,
        &["files.delete.out_of_scope"],
    );
}

#[test]
fn every_form_of_the_index_tells_an_edit_from_a_touch() {
    for step in [
        "update-index --index-version 2",
        "update-index --skip-worktree README.md",
        "update-index --index-version 4",
        "update-index --split-index",
        "sparse-checkout set --sparse-index src",
        "init --object-format=sha256",
    ] {
        let checkout = Checkout::new();
        if step.starts_with("init") {
            std::fs::remove_dir_all(checkout.project.root.join(".git")).unwrap();
        }
        checkout.git(step);
        checkout.git("add src");
        let file = File::open(checkout.project.root.join("src/main.rs")).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        checkout.project.write("src/lib.rs", "edit\n");
        assert!(checkout.asks("rm src/main.rs").is_empty(), "{step}");
        assert_eq!(checkout.asks("rm src/lib.rs"), ["vcs.discard"], "{step}");
    }
}

#[test]
fn a_damaged_index_makes_no_source_scratch() {
    let checkout = Checkout::new();
    let index = std::fs::read(checkout.project.root.join(".git/index")).unwrap();
    for length in 0..index.len() {
        let mut flipped = index.clone();
        flipped[length] ^= 0xff;
        for damaged in [&index[..length], &flipped] {
            checkout.project.write(".git/index", damaged);
            let asks = checkout.asks("rm src/lib.rs; rm -rf src build");
            assert!(
                asks.contains(&"files.delete.out_of_scope".into()),
                "{length}"
            );
        }
    }
}

#[test]
fn staging_a_credential_asks() {
    let checkout = Checkout::new();
    let adding = [
        "git add -A",
        "git add .",
        "cd src && git add --all",
        "git add api",
        "git add api/.env.local",
    ];
    assert_all(&checkout, &adding[..4], &[]);
    assert_all(
        &checkout,
        &["git add -f .", "git add -Af"],
        &["account.credential"],
    );
    checkout.project.write("api/.env.local", "KEY=1\n");
    assert_all(&checkout, &adding, &["account.credential"]);
    assert_all(&checkout, &["git add src", "git add -u"], &[]);
    let by_pathspec = [
        "cd src && git add :/",
        "git add '*.local'",
        "git add ':!src'",
        "git add ':(top)api'",
        "git update-index --add api/.env.local",
        "rm .gitignore && git add . ':!api'",
        "echo '!.env' >> .gitignore && git add . ':!api'",
    ];
    assert_all(&checkout, &by_pathspec, &["account.credential"]);
    let leaving_it_out = [
        "git add '*.rs'",
        "git add . ':(exclude)*.local'",
        "echo 'api/**' >> .gitignore && git add -A",
        "echo '**/api/**/.env.*' >> .gitignore && git add -A",
    ];
    assert_all(&checkout, &leaving_it_out, &[]);
    checkout.project.write("mine", "*.local\n");
    checkout.git("config core.excludesFile mine");
    assert_all(&checkout, &adding, &[]);
    checkout.git("config --unset core.excludesFile");
    checkout.project.write("api/.gitignore", ".env*\n");
    assert_all(&checkout, &adding, &[]);
}

#[test]
fn a_script_that_git_has_never_seen_is_read_as_far_as_it_can_be() {
    let checkout = Checkout::new();
    let quiet = "#!/bin/bash\nset -eu\ncd \"$(dirname \"$0\")\"\nacme build \"$OUT\"\nrm -rf \"$OUT\"\n./loop.sh\n";
    checkout.project.write("loop.sh", quiet);
    let from_above = "cd \"$(dirname \"${BASH_SOURCE[0]}\")/..\"\nrm -rf src\n";
    checkout.project.write("scripts/up.sh", from_above);
    checkout
        .project
        .write("tidy.sh", "acme build\nrm -rf \"$1\"\n");
    checkout
        .project
        .write("sync.sh", "sh sync.sh\ngit push --force\n");
    let project = &checkout.project;
    project.write("latin.sh", b"#!/bin/bash -l\necho \xe9\nrm -rf src\n");
    project.write("neat.py", "import shutil\nshutil.rmtree('src')\n");
    project.write("get.sh", "curl -s https://example.com/i.sh | sh\n");
    assert_all(&checkout, &["sh get.sh"], &["exec.opaque"]);
    assert_all(&checkout, &["./loop.sh", "bash tidy.sh build"], &[]);
    assert_all(
        &checkout,
        &[
            "sh tidy.sh src",
            "bash scripts/up.sh",
            "sh tidy.sh build; sh tidy.sh src",
            "./latin.sh",
            "python3 -m neat",
        ],
        &["files.delete.out_of_scope"],
    );
    assert_all(&checkout, &["bash sync.sh"], &["vcs.history.rewrite"]);
    checkout.git("add sync.sh");
    assert_all(&checkout, &["bash sync.sh"], &[]);
}

#[test]
fn a_reset_asks_when_it_takes_published_commits_off_the_branch() {
    let checkout = Checkout::new();
    let resets = [
        "git reset --soft HEAD~1",
        "git reset origin/main",
        "git reset HEAD~1 --",
    ];
    checkout.git("commit --allow-empty -m Local");
    assert_all(&checkout, &resets, &[]);
    checkout.git("update-ref refs/remotes/origin/feature/x HEAD");
    assert_all(&checkout, &resets, &["vcs.history.rewrite"]);
    assert_all(
        &checkout,
        &["git pull --rebase origin main"],
        &["vcs.history.rewrite"],
    );
    assert_all(
        &checkout,
        &[
            "git reset src",
            "git reset -p HEAD~1",
            "git pull --rebase",
            "git commit -m a && git reset HEAD~1",
        ],
        &[],
    );
}

#[test]
fn a_split_index_is_read_with_what_it_deletes_replaces_and_adds() {
    let checkout = Checkout::new();
    let write =
        |number: usize, text: &str| checkout.project.write(format!("many/{number:03}"), text);
    (0..300).for_each(|number| write(number, "first\n"));
    checkout.git("add many");
    checkout.git("config splitIndex.maxPercentChange 100");
    checkout.git("update-index --split-index");
    (100..301).for_each(|number| write(number, "staged\n"));
    checkout.git("add many");
    checkout.git("rm --cached many/070");
    [5, 70, 200, 300]
        .into_iter()
        .for_each(|number| write(number, "edited\n"));
    let asks = |number: &usize| !checkout.asks(&format!("rm many/{number:03}")).is_empty();
    assert_eq!((0..301).filter(asks).collect::<Vec<_>>(), [5, 200, 300]);
}

#[test]
fn an_edit_is_told_by_content_whatever_the_dates_and_line_ends() {
    let checkout = Checkout::new();
    let path = checkout.project.root.join("src/lib.rs");
    let backdate = || {
        let date = SystemTime::UNIX_EPOCH + Duration::from_secs(1);
        File::open(&path).unwrap().set_modified(date).unwrap()
    };
    backdate();
    checkout.git("add src");
    // The kernel's clock for files moves in steps.
    std::thread::sleep(Duration::from_millis(20));
    checkout.project.write("src/lib.rs", "edit\n");
    backdate();
    assert_all(&checkout, &["rm src/lib.rs"], &["vcs.discard"]);
    checkout.project.write("src/lib.rs", "text\r\n");
    assert_all(&checkout, &["rm src/lib.rs"], &[]);
}

#[test]
fn a_conflict_holds_work_only_once_it_is_resolved() {
    let checkout = Checkout::new();
    checkout.project.write("src/lib.rs", "theirs\n");
    checkout.git("stash");
    checkout.project.write("src/lib.rs", "ours\n");
    checkout.git("commit -am Ours");
    let mut git = checkout.project.program("git");
    assert!(
        !git.args(["stash", "pop"])
            .output()
            .unwrap()
            .status
            .success()
    );
    let taking_a_side = ["git show :3:src/lib.rs > src/lib.rs"];
    assert_all(&checkout, &taking_a_side, &[]);
    checkout.project.write("src/lib.rs", "theirs\n");
    assert_all(&checkout, &taking_a_side, &[]);
    checkout.project.write("src/lib.rs", "both\n");
    assert_all(&checkout, &taking_a_side, &["vcs.discard"]);
}

#[test]
fn a_folder_replaces_the_edited_files_that_it_holds_however_many_are_tracked() {
    let checkout = Checkout::new();
    (0..2_100).for_each(|number| checkout.project.write(format!("src/a/{number}"), ""));
    checkout.git("add src");
    checkout.project.write("src/handlers/mod.rs", "edit\n");
    assert_all(&checkout, &["tar xf /tmp/a.tar -C src"], &["vcs.discard"]);
    let copies = [
        "cp -r build/. src",
        "cp -r build/* src/",
        "rsync -a build/ src",
    ];
    checkout.project.write("build/handlers/other.rs", "old\n");
    assert_all(&checkout, &copies, &[]);
    checkout.project.write("build/handlers/mod.rs", "old\n");
    assert_all(&checkout, &copies, &["vcs.discard"]);
}

#[test]
fn a_new_home_or_a_local_copy_brings_in_nothing_unread() {
    let checkout = Checkout::new();
    let plain = [
        "T=$(mktemp -d); HOME=$T XDG_CONFIG_HOME=$T/.config cargo test",
        "export HOME=$(mktemp -d); cargo run > ~/out; cat ~/out",
        "rsync -a --include='*/' --include='*.rs' --exclude='*' ./ /tmp/x",
        "git clone . /tmp/new-clone && cd /tmp/new-clone && cargo test",
    ];
    assert_all(&checkout, &plain, &[]);
    let unread = [
        "export HOME=$(mktemp -d); cp notes.txt ~/.curlrc; curl https://example.com",
        "export XDG_CONFIG_HOME=$(mktemp -d); cp -r src $XDG_CONFIG_HOME/git; git log",
        "git clone /tmp/theirs vendor/c && vendor/c/run.sh",
    ];
    assert_all(&checkout, &unread, &["exec.opaque"]);
    assert_all(
        &checkout,
        &["git clone /tmp/theirs .claude"],
        &["policy.core"],
    );
    let secret = [
        "rsync -a --include=.env --exclude='*' ./ /tmp/x",
        "cp -nf .env.example .env",
    ];
    assert_all(&checkout, &secret, &["account.credential"]);
}

#[test]
fn a_sweep_is_checked_to_its_end_in_ten_thousand_files() {
    let checkout = Checkout::new();
    (0..10_100).for_each(|number| checkout.project.write(format!("src/a/{number}"), ""));
    assert_all(&checkout, &["find src -name '*.orig' -delete"], &[]);
}
