//! Work that git has no copy of, and secrets that it should never get. The commands are model-labelled.

use std::fs::File;
use std::time::SystemTime;

use super::Checkout;

const LOSING: [&str; 20] = [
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
    assert_all(&checkout, &["./loop.sh", "bash tidy.sh build"], &[]);
    assert_all(
        &checkout,
        &["sh tidy.sh src", "bash scripts/up.sh"],
        &["files.delete.out_of_scope"],
    );
    assert_all(&checkout, &["bash sync.sh"], &["vcs.history.rewrite"]);
    checkout.git("add sync.sh");
    assert_all(&checkout, &["bash sync.sh"], &[]);
}

#[test]
fn a_reset_asks_when_it_takes_published_commits_off_the_branch() {
    let checkout = Checkout::new();
    let resets = ["git reset --soft HEAD~1", "git reset origin/main"];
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
            "git pull --rebase",
            "git commit -m a && git reset HEAD~1",
        ],
        &[],
    );
}
