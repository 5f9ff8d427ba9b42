//! Ways to catch a chain that was rebuilt, and what a sound one can still get wrong.

use std::fs;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use ed25519_dalek::SigningKey;
use ed25519_dalek::pkcs8::EncodePrivateKey;
use serde_json::{Value, json};

use crate::signing::{PUSH, ask, key};
use crate::support::{Project, Terminal};

fn granted_push() -> Project {
    let project = Project::new();
    project.shell("ls").now().allows();
    project.ok(&["grant", &ask(&project)]);
    project.shell(PUSH).now().allows();
    project
}

/// Changes what the first call was, on a machine with no anchor.
fn rewrite(project: &Project) {
    let mut records = project.records();
    records[1]["payload"]["summary"] = json!("pwd");
    project.rechain(records);
    project.forget_anchor();
    project.ok(&["log", "verify"]);
}

fn failure(project: &Project, flags: &[&str]) -> Value {
    project
        .run(&[&["log", "verify", "--json"], flags].concat())
        .exits(1)
        .json()
}

#[test]
fn a_head_kept_elsewhere_catches_a_rewrite_or_a_cut() {
    let project = granted_push();
    let head = &project.json(&["log", "verify"])["head"];
    let flags = [
        "--head",
        &format!("{}:{}", head["seq"], head["hash"].as_str().unwrap()),
    ];
    project.shell("ls").now().allows();
    project.ok(&[&["log", "verify"], &flags[..]].concat());
    rewrite(&project);
    assert_eq!(failure(&project, &flags)["reason"], "head-mismatch");
    project.rechain([]);
    assert_eq!(failure(&project, &flags)["reason"], "head-mismatch");
}

/// Adds to the policy the setting that a refused `checkpoint` asks for.
fn list_key(project: &Project, checkpoint: &[&str]) {
    let refusal = project.json(checkpoint);
    let message = refusal["error"]["message"].as_str().unwrap();
    let setting = message.split('`').nth(1).unwrap();
    project.amend_policy("# budgets:", &format!("{setting} #"));
}

#[test]
fn a_checkpoint_catches_a_rewrite() {
    let project = granted_push();
    let key = key(&project, 1);
    list_key(&project, &["log", "checkpoint", "--key", &key]);
    project.ok(&["log", "checkpoint", "--key", &key]);
    let mut records = project.records();
    // The format lets other records come between a head and its checkpoint.
    project.forge(records.last().unwrap().clone());
    let report = project
        .ok(&["log", "verify", "--checkpoints", "--json"])
        .json();
    assert_eq!(
        (
            &report["checkpoints"]["status"],
            &report["checkpoints"]["checked"]
        ),
        (&json!("pass"), &json!(2))
    );

    rewrite(&project);
    let fault = || failure(&project, &["--checkpoints"])["checkpoints"]["code"].clone();
    assert_eq!(fault(), "checkpoint-hash-mismatch");
    let mut distant = project.records();
    distant.insert(records.len() - 1, records[1].clone());
    project.rechain(distant);
    assert_eq!(fault(), "checkpoint-hash-mismatch");
    let last = records.len() - 1;
    records[last]["payload"]["hash"] = project.records()[last]["prev"].clone();
    project.rechain(records);
    assert_eq!(fault(), "checkpoint-signature-invalid");
}

#[test]
fn a_committed_copy_catches_a_rewrite_or_a_cut() {
    let project = granted_push();
    let git = |arguments: &str| project.program("git").args(arguments.split(' ')).output();
    if git("init").is_err() {
        return eprintln!("skipped: git is not installed");
    }
    let status = || project.json(&["log", "verify", "--anchor"])["anchor"]["status"].clone();
    assert_eq!(status(), "skip");
    git("add -f .approval/log/events.jsonl").unwrap();
    git("-c user.name=a -c user.email=a@example.com commit -m log").unwrap();
    let records = project.records();
    project.shell("ls").now().allows();
    assert_eq!(status(), "pass");
    rewrite(&project);
    assert_eq!(
        failure(&project, &["--anchor"])["status"],
        "anchor-diverged"
    );
    project.rechain(records.into_iter().take(2));
    assert_eq!(status(), "diverged");
}

#[test]
fn a_changed_or_missing_payload_is_found() {
    let project = granted_push();
    project.ok(&["log", "verify", "--payloads"]);
    let hash = project.events("approval.requested")[0]["payload"]["payload_hash"].clone();
    let file = format!(".approval/payloads/{}.json", hash.as_str().unwrap());
    project.write(&file, r#"{"command":"ls"}"#);
    assert_eq!(
        failure(&project, &["--payloads"])["payloads"]["changed"],
        json!([hash])
    );
    fs::remove_file(project.root.join(file)).unwrap();
    assert_eq!(
        failure(&project, &["--payloads"])["payloads"]["missing"],
        json!([hash])
    );
}

#[test]
fn what_should_not_have_run_is_an_anomaly() {
    type Edit = fn(&mut Value);
    let cases: [(Edit, &str); 5] = [
        (|_| {}, "grant-spent-twice"),
        (
            |start| start["action_key"] = json!("another"),
            "start-without-grant",
        ),
        (
            |start| start["payload"] = json!({ "autonomy": "manual" }),
            "start-without-grant",
        ),
        (
            |start| start["payload"] = json!({ "standing_seq": 5 }),
            "start-without-grant",
        ),
        (
            |start| {
                start["payload"] =
                    json!({ "autonomy": "autonomous", "policy_sha256": "0".repeat(64) })
            },
            "start-unattested",
        ),
    ];
    for (edit, kind) in cases {
        let project = granted_push();
        project.ok(&["log", "verify", "--strict"]);
        let mut start = project.records().pop().unwrap();
        edit(&mut start);
        project.forge(start);
        let report = project.ok(&["log", "verify", "--json"]).json();
        assert_eq!(
            (&report["anomalies"][0]["kind"], &report["anomalyCount"]),
            (&json!(kind), &json!(1))
        );
        assert_eq!(failure(&project, &["--strict"])["status"], "anomalous");
    }
}

#[test]
fn a_call_past_the_reach_of_its_window_or_standing_grant_is_an_anomaly() {
    let project = Project::new();
    project.ok(&["grant", &ask(&project), "--always", "exact", "--for", "1h"]);
    for _ in 0..2 {
        project.shell(PUSH).now().allows();
    }
    let standing = project.records().pop().unwrap();
    project.ok(&["gate", "open", "--reason", "a demo"]);
    project.shell("npm publish").now().allows();
    project.ok(&["gate", "close"]);
    project.ok(&["log", "verify", "--strict"]);

    let mut forged = vec![project.events("gate.bypassed").remove(0)];
    for (name, value) in [("class", "deps.add"), ("payload_hash", &"0".repeat(64))] {
        let mut start = standing.clone();
        start["payload"][name] = json!(value);
        forged.push(start);
    }
    for (mut record, count) in forged.into_iter().zip(1..) {
        record["ts"] = Value::Null;
        project.forge(record);
        assert_eq!(failure(&project, &["--strict"])["anomalyCount"], count);
    }
}

#[test]
fn a_checkpoint_takes_a_pkcs8_key_as_pem_or_base64() {
    let project = granted_push();
    let der = SigningKey::from_bytes(&[7; 32]).to_pkcs8_der().unwrap();
    let text = BASE64_STANDARD.encode(der.as_bytes());
    let (first, rest) = text.split_at(64);
    let lines = format!("{first}\r\n{rest}\r\n");
    let label = "PRIVATE KEY-----\r\n";
    project.write(
        "pem",
        format!("\u{feff}-----BEGIN {label}{lines}-----END {label}"),
    );
    project.write("bare", text + "\n");
    project.write("wrapped", lines);
    let checkpoint = |file| ["log", "checkpoint", "--key-file", file];
    list_key(&project, &checkpoint("pem"));
    for file in ["pem", "bare", "wrapped"] {
        project.ok(&checkpoint(file));
    }
    let report = project.json(&["log", "verify", "--checkpoints"]);
    assert_eq!(report["checkpoints"]["checked"], 3);
    let refusal = project.json(&["log", "checkpoint", "--key-file", &key(&project, 1)]);
    assert_eq!(refusal["error"]["code"], "key-unusable");
}

#[test]
fn a_long_log_shows_progress_at_a_terminal_only() {
    let project = Project::new();
    let mut records = project.records();
    let filler = json!({ "alg": "sha256/jcs", "ts": records[0]["ts"], "event": "route.proposed", "actor": "agent:a", "task": "t" });
    records.resize(1 << 14, filler);
    project.rechain(records);
    let mut terminal = Terminal::open(&project.command(&["log", "verify"]));
    terminal.sees("clean: ");
    assert!(terminal.written().contains("verifying"));
    assert!(!terminal.text().contains("verifying"));
    assert_eq!(project.ok(&["log", "verify"]).stderr, "");
}
