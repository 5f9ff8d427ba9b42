//! What released versions stored, which every later one must open whole.
//!
//! Each folder of `tests/data/stores` was written by that version's binary, and is never edited.
//! `kept` is its folder in the registry, and `calls.jsonl` what its `log search --json` printed.

use std::fs;
use std::path::Path;

use approval_gate::engine::digest::Digest;
use approval_gate::engine::history::Row;
use approval_gate::engine::signing::Keyring;
use approval_gate::engine::state::Status;
use approval_gate::engine::time::{MINUTE, Timestamp};
use serde_json::Value;

use crate::signing::key;
use crate::support::Project;

const RELEASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/stores/0.1.0");

fn copy(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).into_iter().map(Result::unwrap) {
        let place = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(place).unwrap();
        } else {
            fs::copy(entry.path(), place).unwrap();
        }
    }
}

/// Puts each file where that version would have, with no help from this one.
fn restored() -> Project {
    let (project, release) = (Project::bare(), Path::new(RELEASE));
    project.write("APPROVAL.md", fs::read(release.join("policy.md")).unwrap());
    copy(&release.join("store"), &project.root.join(".approval"));
    let (state, path) = (
        project.state(),
        Digest::of(project.log_path().to_str().unwrap()),
    );
    copy(
        &release.join("kept"),
        &state.join("stores").join(path.prefix(24)),
    );
    let entry = fs::read_to_string(release.join("project.json")).unwrap();
    let entry = entry.replace("ROOT", project.root.to_str().unwrap());
    fs::create_dir(state.join("projects")).unwrap();
    fs::write(state.join("projects").join(path.prefix(24)), entry).unwrap();
    project
}

#[test]
fn a_released_store_verifies_and_goes_on() {
    let project = restored();
    let verify = || {
        project
            .ok(&["log", "verify", "--strict", "--payloads"])
            .stdout
    };
    assert!(verify().contains("human:owner signed 3 records"));
    assert!(
        project
            .ok(&["serve", "token", "list"])
            .stdout
            .contains("build-1")
    );

    let (before, mut gate) = (project.records(), project.clocked());
    let last: Timestamp = before.last().unwrap()["ts"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    gate.set(last + MINUTE);
    assert_eq!(gate.gate.store.registry.stores().unwrap().len(), 1);
    let mut told = Vec::new();
    let tell = |row: &Row| {
        told.push(
            [
                row.id(),
                &row.summary,
                row.decision.as_str(),
                &row.decided_by(),
                row.outcome.as_str(),
            ]
            .map(String::from),
        );
    };
    gate.gate.each_call(tell).unwrap();
    let calls = fs::read_to_string(Path::new(RELEASE).join("calls.jsonl")).unwrap();
    let calls = calls.lines().map(|line| line.parse::<Value>().unwrap());
    let facts = |call: Value| {
        ["id", "summary", "decision", "decided_by", "outcome"]
            .map(|key| call[key].as_str().unwrap().to_owned())
    };
    assert_eq!(told, Vec::from_iter(calls.map(facts)));

    let pending = gate.gate.view().unwrap().with_status(Status::Pending)[0]
        .id
        .clone();
    assert_eq!(gate.grant(&pending), "signature-required");
    let key = ssh_key::PrivateKey::read_openssh_file(key(&project, 1).as_ref()).unwrap();
    gate.person = gate.person.signing_with(Keyring::Held(key.into()));
    assert_eq!(gate.grant(&pending), "ok");
    let call = |command| {
        let mut attempt = gate.attempt("claude-code", command);
        attempt.call.cwd = "/usr/src/app".into();
        gate.step(&mut attempt)
    };
    for allowed in ["npm publish", "cargo publish", "kubectl delete pod b"] {
        assert_eq!(call(allowed), "allow", "{allowed}");
    }
    for spent in ["npm publish", "gem push a.gem"] {
        assert!(call(spent).starts_with("wait "), "{spent}");
    }
    project.shell("ls").now().allows();
    assert!(project.records().starts_with(&before));
    assert!(verify().contains("signed 4 records"));
}

#[test]
fn a_released_anchor_still_holds_its_log() {
    let project = restored();
    project.rechain(project.records().into_iter().take(10));
    project
        .shell("ls")
        .now()
        .denies("hook-gate-refused:log-corrupt");
}
