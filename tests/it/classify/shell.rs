//! Shell structure, state, file utilities and credentials. The commands are model-labelled.

use serde_json::Value;

use super::Checkout;

#[test]
fn shell_commands_run_or_stop() {
    let checkout = Checkout::new();
    let (project, home) = (
        &checkout.project.root,
        checkout.project.root.parent().unwrap(),
    );
    for file in ["docs/runbook.md", "scripts/check.sh", "src/parser.rs"] {
        checkout.project.write(file, "text\n");
    }
    let name = project.file_name().unwrap().to_str().unwrap();
    let mut wrong = Vec::new();
    for line in include_str!("../../data/commands/shell.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let command = row["command"].as_str().unwrap();
        let command = command
            .replace("/project", project.to_str().unwrap())
            .replace(" /home/user", &format!(" {}", home.display()))
            .replace(".tgz project", &format!(".tgz {name}"));
        let asks = checkout.asks(&command);
        if asks.is_empty() != (row["expect"] == "allow") {
            wrong.push((command, asks));
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn a_search_asks_when_it_could_print_a_setting() {
    let checkout = Checkout::new();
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
