//! `log search`, `show` and `log tail`: the log, read as calls.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::Project;

const PUSH: &str = "git push origin main";

fn search(project: &Project, arguments: &[&str]) -> Vec<Value> {
    let printed = project
        .ok(&[&["log", "search", "--json"], arguments].concat())
        .stdout;
    printed
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn column(rows: &[Value], keys: &[&str]) -> Vec<String> {
    let cells = |row: &Value| {
        keys.iter()
            .map(|key| row[key].as_str().unwrap_or("-"))
            .collect::<Vec<_>>()
            .join(" | ")
    };
    rows.iter().map(cells).collect()
}

/// One call of each kind.
fn busy_project() -> Project {
    let project = Project::new();
    let listing = project.shell("ls");
    listing.now().allows();
    listing.finish(false);
    let two_classes = format!("npm install zod && {PUSH}");
    project.shell(&two_classes).now().asks();
    project.ok(&["grant", &project.question(), "--as", "second"]);
    let retry = project.shell(&two_classes);
    retry.now().allows();
    retry.finish(true);
    project.shell("npm publish").now().asks();
    project.ok(&["deny", &project.question(), "--note", "Not today"]);
    project
        .shell("approval grant 1")
        .now()
        .denies("hook-class-human-only");
    project.shell(PUSH).now().asks();
    project.ok(&["grant", &project.question(), "--always", "exact"]);
    project.shell(PUSH).now().allows();
    project.shell(PUSH).now().allows();
    project.ok(&["gate", "open", "--reason", "a demo"]);
    project.shell("npm install left-pad").now().allows();
    project.ok(&["gate", "close"]);
    project
        .shell("git reset --hard")
        .with(&["--as", "agent:other"])
        .now()
        .asks();
    project
}

#[test]
fn each_call_is_one_row_that_says_who_decided() {
    assert_eq!(
        column(
            &search(&busy_project(), &[]),
            &["summary", "decision", "decided_by", "outcome"]
        ),
        [
            "ls | allowed | rule read.shell | completed",
            "npm install zod && git push origin main | granted | human:second | failed",
            "npm publish | rejected | human:owner | not-run",
            "approval grant 1 | refused | hook-class-human-only | not-run",
            "git push origin main | granted | human:owner | started",
            "git push origin main | allowed | standing grant of human:owner | started",
            "npm install left-pad | allowed | window of human:owner | started",
            "git reset --hard | pending |  | not-run",
        ]
    );
}

#[test]
fn filters_narrow_the_search() {
    let project = busy_project();
    for (filter, count) in [
        ("--actor other", 1),
        ("--actor human:second", 1),
        ("--class vcs.push", 3),
        ("--class *.add,release.*", 3),
        ("--decision rejected,refused", 2),
        ("--outcome failed", 1),
        ("NPM today", 1),
        ("--since 1h", 8),
        ("--until 1h", 0),
        ("--on 2001-02-03", 0),
        (
            "--since 2001-02-03T04:05 --until 9000-01-01T00:00:00Z -n 2",
            2,
        ),
    ] {
        let arguments: Vec<_> = filter.split(' ').collect();
        assert_eq!(search(&project, &arguments).len(), count, "{filter}");
    }
    project
        .run(&["log", "search", "--since", "lately"])
        .exits(2);
}

#[test]
fn show_tells_the_story_of_every_row_after_the_state_has_forgotten_it() {
    let project = busy_project();
    let rows = search(&project, &[]);
    let later = json!({ "event": "policy.updated", "actor": "human:owner", "ts": "9000-01-01T00:00:00.000Z", "payload": {} });
    project.forge(later);
    for row in &rows {
        for name in ["id", "task"] {
            let shown = project.json(&["show", row[name].as_str().unwrap()]);
            assert_eq!(
                (&shown["id"], &shown["outcome"]),
                (&row["id"], &row["outcome"])
            );
        }
    }
    let shown = project.json(&["show", rows[1]["id"].as_str().unwrap()]);
    assert_eq!(
        (&shown["state"], &shown["payload"]["command"]),
        (&json!("spent"), &rows[1]["summary"])
    );
    assert_eq!(shown["records"].as_array().unwrap().len(), 9);
    assert_eq!(
        column(&search(&project, &["reset"]), &["decision"]),
        ["expired"]
    );
    assert_eq!(project.refusal(&["show", "00000000"]), "not-requested");
}

#[test]
fn calls_with_no_id_are_told_apart() {
    let project = Project::new();
    let call = project.shell("cargo test").set("tool_use_id", Value::Null);
    call.now().allows();
    call.now().allows();
    call.finish(true);
    call.finish(false);
    let rows = search(&project, &[]);
    assert_eq!(column(&rows, &["outcome"]), ["completed", "failed"]);
    for row in &rows {
        assert_eq!(
            project.json(&["show", row["id"].as_str().unwrap()])["seq"],
            row["seq"]
        );
    }
}

#[test]
fn a_question_keeps_its_row_however_many_calls_pass_it() {
    use approval_gate::engine::history::{Decision, History};
    use approval_gate::engine::log::Record;

    let project = Project::new();
    project.shell(PUSH).now().asks();
    (0..9).for_each(|_| drop(project.shell("ls").now().allows()));
    project.ok(&["deny", &project.question()]);
    let (mut history, mut retired) = (History::new(2), 0);
    for line in std::fs::read_to_string(project.log_path()).unwrap().lines() {
        history.apply_retiring(&Record::parse(line.as_bytes(), 0).unwrap(), |_| {
            retired += 1
        });
    }
    let decisions: Vec<_> = history.rows().map(|row| row.decision).collect();
    assert_eq!(
        (retired, decisions),
        (
            7,
            vec![Decision::Rejected, Decision::Allowed, Decision::Allowed]
        )
    );
}

#[test]
fn a_log_of_approval_md_reads_as_calls() {
    let store = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/peer-store");
    let project = Project::bare();
    let rows = search(
        &project,
        &["--log", &format!("{store}/store/log/events.jsonl")],
    );
    assert_eq!(
        column(&rows, &["decision"]).join(" "),
        "expired granted granted rejected revoked withdrawn withdrawn allowed granted granted granted granted pending pending"
    );
    assert_eq!(rows[10]["classes"], json!(["deps.add", "vcs.push.main"]));
}

#[test]
fn an_agents_text_stays_text_in_a_terminal_and_a_spreadsheet() {
    let project = Project::new();
    project
        .shell("=cmd|'/c calc'!A1;=1 \u{1b}[2J\u{202e}")
        .now()
        .asks();
    let id = project.question();
    let csv = project.ok(&["log", "export", "--csv"]).stdout;
    assert!(
        csv.contains(r#","'=cmd|'/c calc'!A1;=1 <U+001B>[2J<U+202E>","#),
        "{csv}"
    );
    for verb in [
        &["log", "search"][..],
        &["log", "search", "--json"],
        &["show", &id],
    ] {
        let printed = project.ok(verb).stdout;
        assert!(
            printed.contains("calc") && !printed.contains(['\u{1b}', '\u{202e}']),
            "{printed}"
        );
    }
}

#[test]
fn the_table_keeps_its_columns_when_a_late_cell_is_wide() {
    let table = busy_project().ok(&["log", "search"]).stdout;
    let gutters: Vec<_> = table.lines().map(|line| line.find('│').unwrap()).collect();
    assert!(gutters.len() > 5, "{table}");
    assert!(gutters.iter().all(|at| *at == gutters[0]), "{table}");
}

#[test]
fn nothing_is_listed_from_a_rewritten_log() {
    let project = busy_project();
    project.rechain(
        project
            .records()
            .into_iter()
            .filter(|record| record["event"] != "approval.rejected"),
    );
    for verb in [&["log", "search"][..], &["report"], &["policy", "replay"]] {
        assert_eq!(project.run(verb).exits(1).stdout, "");
    }
}

#[test]
fn tail_follows_the_log_until_it_is_damaged() {
    let project = Project::new();
    let mut command = project.command(&["log", "tail", "-f", "--json"]);
    let mut tail = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    assert_eq!(next()["event"], "policy.updated");
    project.shell("ls").now().allows();
    assert_eq!(next()["payload"]["summary"], "ls");
    project.append_to_log("{}\n");
    assert_eq!(next()["error"]["code"], "log-corrupt");
    assert_eq!(tail.wait().unwrap().code(), Some(1));
}
