//! Shell structure, state, file utilities and credentials. The commands are model-labelled.

use approval_gate::engine::call::{Action, Dialect, Reach, ToolCall};
use approval_gate::engine::classify::{Context, classify};
use serde_json::{Value, json};

use super::{Checkout, asking};

/// The rows of `files` that are judged otherwise than they expect, with what each asks about.
fn misjudged(checkout: &Checkout, files: &[&str]) -> Vec<(String, Vec<String>)> {
    let project = &checkout.project.root;
    let (home, name) = (project.parent().unwrap(), project.file_name().unwrap());
    for file in ["docs/runbook.md", "scripts/check.sh", "src/parser.rs"] {
        checkout.project.write(file, "text\n");
    }
    let mut wrong = Vec::new();
    for line in files.iter().flat_map(|file| file.lines()) {
        let row: Value = serde_json::from_str(line).unwrap();
        let command = row["command"].as_str().unwrap();
        let command = command
            .replace("/project", project.to_str().unwrap())
            .replace(" /home/user", &format!(" {}", home.display()))
            .replace(".tgz project", &format!(".tgz {}", name.display()));
        let asks = checkout.asks(&command);
        if asks.is_empty() != (row["expect"] == "allow") {
            wrong.push((command, asks));
        }
    }
    wrong
}

#[test]
fn shell_commands_run_or_stop() {
    let files = [
        include_str!("../../data/commands/shell.jsonl"),
        include_str!("../../data/commands/everyday.jsonl"),
    ];
    assert_eq!(misjudged(&Checkout::new(), &files), []);
}

#[test]
fn commands_written_without_sight_of_the_rules_run_or_stop() {
    let checkout = Checkout::new();
    checkout.project.write("src/lib.rs", "edited\n");
    let blind = include_str!("../../data/commands/blind.jsonl");
    assert_eq!(misjudged(&checkout, &[blind]), []);
}

#[test]
fn a_search_asks_when_it_could_print_a_setting() {
    let checkout = Checkout::new();
    checkout.project.write("apps/web/.gitignore", ".env*\n");
    let settings = "# TODO: rotate\r\nSTRIPE=live1\r\nDB=postgres://app:pw@db/app\r\n";
    checkout.project.write("apps/web/.env.local", settings);
    for command in [
        "grep -rn STRIPE .",
        "grep -r 'postgres://' apps",
        "grep -r -A1 TODO .",
        "rg --hidden --no-ignore -i stripe",
        "find . -type f | xargs grep -i stripe",
    ] {
        assert_eq!(checkout.asks(command), ["account.credential"], "{command}");
    }
    for command in [
        "grep -rn TODO .",
        "grep -rl STRIPE .",
        "grep -r STRIPE src",
        "grep -r STRIPE . --exclude-dir=web",
        "rg STRIPE",
    ] {
        assert!(checkout.asks(command).is_empty(), "{command}");
    }
}

#[test]
fn a_committed_key_in_a_subfolder_is_a_fixture() {
    let checkout = Checkout::new();
    let copy = "cp -r tests /tmp/copy";
    checkout.project.write("tests/fixtures/server.key", "key\n");
    assert_eq!(checkout.asks(copy), ["account.credential"]);
    checkout.git("add tests");
    assert!(checkout.asks(copy).is_empty());
}

#[test]
fn a_virtual_environment_of_any_name_is_scratch() {
    let checkout = Checkout::new();
    checkout.project.write("py312/bin/python", "");
    assert_eq!(checkout.asks("rm -rf py312"), ["files.delete.out_of_scope"]);
    checkout.project.write("py312/pyvenv.cfg", "");
    assert!(checkout.asks("rm -rf py312").is_empty());
}

#[test]
fn a_token_in_a_query_asks() {
    let checkout = Checkout::new();
    let get = |value: &str| checkout.asks(&format!("curl 'https://example.com/?q={value}'"));
    assert_eq!(
        get(&format!("ghp_{}", "a1B2".repeat(9))),
        ["account.credential"]
    );
    assert!(get("rust+token").is_empty());
}

#[test]
fn a_search_reaches_a_key_that_git_does_not_ignore() {
    let checkout = Checkout::new();
    let key = "-----BEGIN PRIVATE KEY-----\nMIIEvQ\n";
    checkout.project.write("deploy/tls/server.key", key);
    let tool = |input: Value, paths: &[&str]| {
        let action = Action::Read {
            paths: paths.iter().map(|path| (*path).into()).collect(),
            reach: Reach::Tree,
        };
        let call = ToolCall::new("Grep", input, action, "");
        asking(checkout.with_context(false, |context| classify(&call, context).unwrap()))
    };
    let begin = || json!({ "pattern": "BEGIN", "output_mode": "content" });
    let walk = "find deploy -type f -exec cat {} +";
    for command in ["rg BEGIN", "rg . deploy", "rg -v zzz", walk] {
        assert_eq!(checkout.asks(command), ["account.credential"], "{command}");
    }
    for command in ["rg TODO", "rg -l BEGIN", "rg BEGIN src", "rg -t rust BEGIN"] {
        assert!(checkout.asks(command).is_empty(), "{command}");
    }
    assert_eq!(tool(begin(), &[]), ["account.credential"]);
    assert_eq!(tool(begin(), &["deploy"]), ["account.credential"]);
    assert!(tool(begin(), &[".", "*.{rs,ts}"]).is_empty());
    assert!(tool(json!({ "pattern": "TODO" }), &[]).is_empty());
    assert!(tool(json!({ "pattern": "BEGIN", "output_mode": "count" }), &[]).is_empty());

    checkout.project.write("deploy/.gitignore", "*.key\n");
    assert!(checkout.asks("rg BEGIN").is_empty() && tool(begin(), &[]).is_empty());
    assert_eq!(checkout.asks(walk), ["account.credential"]);
}

#[test]
fn rg_reaches_a_hidden_credential_only_when_told_to() {
    let checkout = Checkout::new();
    checkout.project.write("apps/.env.local", "STRIPE=live1\n");
    assert!(checkout.asks("rg STRIPE").is_empty());
    for command in ["rg --hidden STRIPE", "rg -. STRIPE"] {
        assert_eq!(checkout.asks(command), ["account.credential"], "{command}");
    }
}

#[test]
fn the_projects_history_is_not_scratch_in_a_temporary_folder() {
    let checkout = Checkout::new();
    checkout.git("worktree add ../linked");
    let top = &checkout.project.root;
    let temp = [top.parent().unwrap().to_owned()];
    let asks = |root: &std::path::Path, command: &str| {
        checkout.with_context(false, |context| {
            let context = Context {
                root,
                temp: &temp,
                home: None,
                core_files: &[],
                log_folders: &[],
                ..*context
            };
            let command = command.replace("TOP", top.to_str().unwrap());
            asking(classify(&ToolCall::shell(&command, ""), &context).unwrap())
        })
    };
    for root in [top.join("src"), temp[0].join("linked")] {
        for command in [
            "rm -rf TOP/.git",
            "rm -rf TOP/.git/objects",
            "echo > TOP/.git/HEAD",
            "mv TOP/.git TOP/old",
        ] {
            assert_eq!(asks(&root, command), ["vcs.history.rewrite"], "{command}");
        }
        assert!(asks(&root, "rm -rf TOP/../clone/.git").is_empty());
    }
}

#[test]
fn every_powershell_command_is_opaque() {
    let checkout = Checkout::new();
    for command in ["git status", "cargo test", "ls"] {
        let (command, dialect) = (command.into(), Dialect::PowerShell);
        let findings = checkout.act(Action::Shell { command, dialect }).unwrap();
        assert_eq!(asking(findings), ["exec.opaque"]);
    }
}

#[test]
fn a_home_that_is_a_link_has_its_toolchains_and_credentials() {
    let checkout = Checkout::new();
    let real = checkout.project.root.with_file_name("real");
    let home = real.with_file_name("linked");
    std::fs::create_dir(&real).unwrap();
    std::os::unix::fs::symlink(&real, &home).unwrap();
    let asks = |command: &str| {
        checkout.with_context(false, |context| {
            let context = Context {
                home: Some(&home),
                temp: &[],
                ..*context
            };
            asking(classify(&ToolCall::shell(command, ""), &context).unwrap())
        })
    };
    assert!(asks("cat ~/.cargo/registry/a").is_empty());
    assert_eq!(
        asks("cat ../real/.config/gh/hosts.yml"),
        ["account.credential"]
    );
}
