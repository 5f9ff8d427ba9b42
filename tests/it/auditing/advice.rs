//! `report` and `policy replay`.

use std::fs;

use serde_json::{Value, json};

use crate::support::Project;

fn answer(project: &Project, command: &str, verb: &str) {
    project.shell(command).now().asks();
    project.ok(&[verb, &project.question()]);
    assert_eq!(project.shell(command).now().allowed, verb == "grant");
}

fn project_with_habits() -> Project {
    let project = Project::new();
    for name in ["a", "b", "c"] {
        answer(&project, &format!("npm install {name}"), "grant");
        answer(&project, "acme check", "grant");
        answer(&project, "git push origin main", "grant");
    }
    answer(&project, "git push origin HEAD:main", "deny");
    project.shell("cargo test").now().allows();
    project
        .tool("Write", json!({ "file_path": "db/1.sql", "content": "" }))
        .now()
        .allows();
    project
}

fn replay(project: &Project, edits: &[(&str, &str)]) -> Value {
    let mut draft = fs::read_to_string(project.root.join("APPROVAL.md")).unwrap();
    for (from, to) in edits {
        assert!(draft.contains(from), "{from}");
        draft = draft.replacen(from, to, 1);
    }
    project.write("draft.md", draft);
    project.json(&["policy", "replay", "draft.md"])
}

fn changes(replay: &Value) -> Vec<String> {
    let describe = |change: &Value| {
        format!(
            "{} {} {} {}",
            change["classes"][0], change["before"], change["after"], change["calls"]
        )
        .replace('"', "")
    };
    replay["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

#[test]
fn a_report_counts_and_its_rules_end_the_questions() {
    let project = project_with_habits();
    let report = project.json(&["report", "--since", "1h"]);
    let total = ["calls", "asked", "granted", "denied"].map(|key| &report["total"][key]);
    assert_eq!(total, [12, 10, 9, 1]);
    assert_eq!(report["agents"]["agent:claude-code"], report["total"]);
    assert_eq!(report["classes"]["vcs.push.main"]["asked"], 4);
    assert!(report["total"]["waited_ms"].as_i64() > Some(0));

    let rules: Vec<_> = report["always_granted"]
        .as_array()
        .unwrap()
        .iter()
        .map(|habit| habit["rule"].as_str().unwrap())
        .collect();
    assert_eq!(rules.len(), 2, "{rules:?}");
    project.amend_policy("# commands:", &format!("commands:\n  {}", rules[0]));
    project.amend_policy("classes:\n", &format!("classes:\n  {}\n", rules[1]));
    project.shell("acme check").now().allows();
    project.shell("npm install d").now().allows();
    assert_eq!(project.json(&["report"])["always_granted"], json!([]));
    assert!(project.ok(&["report"]).stdout.contains('█'));
}

#[test]
fn a_replay_lists_what_a_draft_loosens_first() {
    let project = project_with_habits();
    assert_eq!(changes(&replay(&project, &[])), [""; 0]);
    let replayed = replay(
        &project,
        &[
            ("exec.local:", "exec.local: { autonomy: human-only } #"),
            (
                "vcs.push.main:",
                "vcs.push.main: { autonomy: autonomous } #",
            ),
            ("# commands:", "commands: { acme: read.shell }"),
            ("# protected_paths:", "protected_paths: [db/] #"),
        ],
    );
    assert_eq!(
        changes(&replayed),
        [
            "vcs.push.main asks runs 4",
            "exec.unclassified asks runs 3",
            "policy.edit runs asks 1",
            "exec.local runs refused 1"
        ]
    );
    assert_eq!(replayed["changes"][0]["denied"], 1);
    assert_eq!(
        project.refusal(&["policy", "replay", "none.md"]),
        "policy-invalid"
    );
}

#[test]
fn a_replay_takes_no_window_or_run_of_failures_for_a_change() {
    let project = Project::new();
    for _ in 0..3 {
        let call = project.shell("cargo test");
        call.now().allows();
        call.finish(true);
    }
    answer(&project, "cargo build", "deny");
    project.ok(&["gate", "open", "--reason", "a demo"]);
    project.shell("npm publish").now().allows();
    assert_eq!(changes(&replay(&project, &[])), [""; 0]);
}
