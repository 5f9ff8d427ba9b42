//! `init`, finding the store, and who may run what.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use approval_gate::engine::verdict::Code;
use serde_json::json;

use crate::support::{Project, Ran, Waiting};

fn git(project: &Project, arguments: &str) -> String {
    let mut command = project.program("git");
    command
        .args([
            "-c",
            "user.name=owner",
            "-c",
            "user.email=owner@example.com",
        ])
        .args(arguments.split(' '));
    Ran::from(command.output().unwrap()).exits(0).stdout
}

#[test]
fn init_makes_a_private_store_that_git_ignores_and_overwrites_nothing() {
    let project = Project::new();
    assert_eq!(
        fs::metadata(project.root.join(".approval"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
    assert_eq!(git(&project, "status --porcelain"), "?? APPROVAL.md\n");
    project.write_policy("defaults: { autonomy: autonomous }");
    let again = project.json(&["init", "--template", "strict"]);
    assert_eq!(
        (
            &again["wrote_policy"],
            &again["attested"],
            project.records().len()
        ),
        (&json!(false), &json!(false), 1)
    );
}

#[test]
fn every_verb_finds_the_store_from_a_subfolder_and_a_linked_worktree() {
    let project = Project::new();
    project.write("src/deep/file", "");
    git(&project, "add .");
    git(&project, "commit -qm start");
    git(&project, "worktree add -q ../linked");
    project.shell("npm publish").now().asks();
    let id = project.question();
    for folder in
        ["src/deep", "../linked", "../linked/src/deep"].map(|folder| project.root.join(folder))
    {
        for verb in [
            &["status"][..],
            &["log", "verify"],
            &["log", "tail"],
            &["policy", "check", "a.b"],
            &["standing", "list"],
            &["init"],
        ] {
            let there = Ran::from(project.command(verb).current_dir(&folder).output().unwrap());
            assert_eq!(
                there.exits(0).stdout,
                project.ok(verb).stdout,
                "{verb:?} in {folder:?}"
            );
        }
        let mut hook = project.command(&["hook", "claude-code", "--timeout", "0"]);
        hook.current_dir(&folder);
        Waiting::start(
            hook,
            project.shell("npm publish").event.to_string().as_bytes(),
        )
        .answer()
        .asks()
        .says(&id);
    }

    // A repository of its own, inside the worktree, is another project.
    git(&project, "init -q ../linked/nested");
    let nested = project.root.parent().unwrap().join("linked/nested");
    let started = Ran::from(
        project
            .command(&["init", "--json"])
            .current_dir(&nested)
            .output()
            .unwrap(),
    );
    assert_eq!(started.json()["dir"], json!(nested));
}

#[test]
fn a_hook_creates_no_log_and_trusts_no_store_that_came_with_a_clone() {
    let bare = Project::bare();
    bare.shell("ls")
        .now()
        .denies("hook-log-unreachable")
        .says("approval init");
    assert!(!bare.root.join(".approval").exists());

    let cloned = Project::with_policy("defaults: { autonomy: autonomous }");
    cloned
        .shell("ls")
        .env("HOME", bare.home.to_str().unwrap())
        .now()
        .denies("hook-store-unregistered");
}

#[test]
fn a_persons_verbs_refuse_an_agents_shell() {
    let project = Project::new();
    project.shell("npm publish").now().asks();
    let (id, records) = (project.question(), project.records().len());
    let verbs = [
        "init",
        "policy attest",
        "grant ID",
        "deny ID",
        "revoke ID",
        "withdraw ID",
        "standing revoke ID",
        "gate open --reason x",
        "gate close",
        "audit review 1",
        "log repair",
        "log prune",
    ];
    for (verb, marker) in verbs.into_iter().zip(
        ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI"]
            .into_iter()
            .cycle(),
    ) {
        let mut command = project.command(&["--json"]);
        command
            .args(verb.replace("ID", &id).split(' '))
            .env(marker, "1");
        assert_eq!(
            Ran::from(command.output().unwrap()).exits(1).json()["error"]["code"],
            "actor-not-human",
            "{verb}"
        );
    }
    assert_eq!(project.records().len(), records);
}

#[test]
fn an_agents_text_cannot_steer_the_terminal() {
    let project = Project::new();
    project
        .shell("npm publish # \u{1b}[2J \u{9b}1m \u{202e}txt\r")
        .now()
        .asks();
    let id = project.question();
    for verb in [
        &["queue"][..],
        &["show", &id],
        &["log", "tail"],
        &["queue", "--json"],
        &["show", &id, "--json"],
        &["log", "tail", "--json"],
    ] {
        let printed = project.ok(verb).stdout;
        assert!(
            printed.to_lowercase().contains("202e")
                && !printed.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
            "{verb:?}: {printed}"
        );
    }
}

#[test]
fn the_denial_codes_are_pinned_and_each_is_in_the_manual() {
    let hook = "rejected revoked withdrawn expired timeout interrupted class-human-only unattended opaque unclassified \
        harness-launch-unruled unparseable deadline sandbox-required harness-cap-too-short unsupported-execution-context \
        foreign-envelope muse-contributor-model hermes-execute-code-unbound policy-unavailable log-unreachable \
        store-unregistered grant-unverified io";
    let gate = "policy-not-attested budget-exceeded queue-full rate-limited payload-store-failed log-unreadable log-corrupt append-failed";
    let groups = [
        ("hook-", hook),
        ("hook-gate-refused:", gate),
        (
            "permission-",
            "denied decision-unavailable decision-unrecognised",
        ),
    ];
    let pinned = groups.iter().flat_map(|(prefix, names)| {
        names
            .split_whitespace()
            .map(move |name| format!("{prefix}{name}"))
    });
    assert_eq!(
        Code::ALL
            .iter()
            .map(|code| code.as_str())
            .collect::<Vec<_>>(),
        pinned.collect::<Vec<_>>()
    );

    let manual = include_str!("../../docs/log-format.md");
    for code in Code::ALL {
        let (cause, repair) = code.help();
        let row = format!("| `{code}` | {cause} | {repair} |");
        assert!(manual.contains(&row), "docs/log-format.md lacks\n{row}");
    }
}

#[test]
fn the_folder_around_a_bare_repository_is_not_the_project() {
    let project = Project::bare();
    git(&project, "commit -q --allow-empty -m start");
    let base = project.root.parent().unwrap();
    project.write("../held/.git", "gitdir: ./.bare\n");
    for (bare, worktree, root) in [
        ("lone.git", "tree", "tree"),
        ("held/.bare", "held/main", "held"),
    ] {
        git(&project, &format!("clone -q --bare . ../{bare}"));
        let worktree = base.join(worktree);
        git(
            &project,
            &format!("-C ../{bare} worktree add -q {} main", worktree.display()),
        );
        let mut init = project.command(&["init", "--json"]);
        let started = Ran::from(init.current_dir(worktree).output().unwrap());
        assert_eq!(started.json()["dir"], json!(base.join(root)));
    }
}

#[test]
fn a_linked_store_and_policy_are_guarded_where_they_really_are() {
    let project = Project::new();
    for (name, real) in [(".approval", "store"), ("APPROVAL.md", "rules.md")] {
        fs::rename(project.root.join(name), project.root.join(real)).unwrap();
        std::os::unix::fs::symlink(real, project.root.join(name)).unwrap();
    }
    project.shell("echo >> notes.md").now().allows();
    project
        .shell("echo >> rules.md")
        .now()
        .asks()
        .says("policy.core");
    for command in ["echo >> store/log/events.jsonl", "rm -r store"] {
        project.shell(command).now().denies("hook-class-human-only");
    }
}

#[test]
fn init_does_not_attest_a_changed_policy_after_a_repair() {
    let project = Project::new();
    project.write_policy("defaults: { autonomy: autonomous }");
    fs::write(project.log_path(), "").unwrap();
    project.ok(&["log", "repair"]);
    assert_eq!(project.json(&["init"])["attested"], json!(false));
    project
        .shell("npm publish")
        .now()
        .denies("hook-gate-refused:policy-not-attested");
}

#[test]
fn attesting_names_a_rule_with_a_misspelt_class() {
    let project = Project::new();
    assert_eq!(project.ok(&["policy", "attest"]).stderr, "");
    project.write_policy(
        "classes:\n  vcs.push.mian: { autonomy: human-only }\n  calendar.write: { autonomy: manual }",
    );
    assert_eq!(
        project.ok(&["policy", "attest"]).stderr,
        "approval: line 4: no call has the class `vcs.push.mian`, so that rule does nothing; did you mean `vcs.push.main`?\n"
    );
}
