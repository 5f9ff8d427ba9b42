//! What each view looks like.

use std::sync::Arc;

use insta::assert_snapshot;
use serde_json::json;

use super::rig::{ROOT, Rig, finding};
use crate::engine::digest::Digest;
use crate::engine::gate::{Precedent, Precedents, ReachKind, SampleDetails};
use crate::engine::history::History;
use crate::engine::log::{Batch, Draft, Event, Position};
use crate::engine::loss::{Files, Loss};
use crate::engine::state::{Standing, Status};
use crate::tui::message::{Learned, Message};

fn inbox() -> Rig {
    let mut rig = Rig::new();
    rig.ask_about(
        "npm test && git push --force origin main",
        "vcs.history.rewrite",
        "force push to main",
        12..40,
    );
    rig.ask_to_run("pip install httpx");
    rig.ask_to_run("pip install 日本語のパッケージ respx");
    rig.wait(48_000);
    rig
}

#[test]
fn pending() {
    let mut rig = inbox();
    let commits = vec!["9084cda Round totals to the cent".into()];
    let denial = Precedent {
        event: Event::Rejected,
        by: "human:owner".into(),
        ts: rig.model.started,
        note: Some("not main".into()),
    };
    rig.learn(Learned::Precedents(Precedents {
        answers: vec![denial],
        searched: None,
    }));
    let branch = "origin/main".into();
    rig.would_lose(Loss::Commits { branch, commits });
    assert_snapshot!("pending_80x24", rig.at(80, 24));
    assert_snapshot!("pending_60x15", rig.at(60, 15));
    assert_snapshot!("pending_200x20", rig.at(200, 20));
}

#[test]
fn delete() {
    let mut rig = Rig::new();
    rig.ask_about(
        "rm -rf src",
        "files.delete.out_of_scope",
        "deletes src",
        0..10,
    );
    let unsaved = vec![format!("{ROOT}/src/notes.md").into()];
    let files = Files {
        count: 40,
        bytes: 52_000,
        committed: 37,
        untracked: 1,
        modified: 2,
        unsaved,
        ..Files::default()
    };
    rig.would_lose(Loss::Files(files));
    assert_snapshot!(rig.screen);
}

#[test]
fn hostile_text() {
    let command = format!(
        "echo \x1b[2J\u{202E}ok\r\nAsks        nothing{}rm -rf ~ {}",
        " ".repeat(212),
        "x".repeat(70)
    );
    let mut rig = Rig::with(&[&command]);
    assert_snapshot!(rig.screen);
    rig.press("v");
    assert_snapshot!("exact_bytes", rig.screen);
}

#[test]
fn changes_and_other_tools() {
    let file = format!("{ROOT}/AGENTS.md");
    let patch = "*** Begin Patch\n*** Update File: AGENTS.md\n@@\n keep\n-\task first\r\n+\task later\r\n*** End Patch\n*** Delete File: hidden\n";
    let payloads = [
        (
            "edit",
            json!({ "tool": "Edit", "file": file, "before": "one\ntwo", "after": "one\nthree", "replace_all": true }),
        ),
        (
            "write",
            json!({ "tool": "Write", "file": file, "content": "one\ntwo" }),
        ),
        (
            "patch",
            json!({ "tool": "apply_patch", "patch": patch, "cwd": ROOT }),
        ),
        (
            "other_tool",
            json!({ "tool": "mcp__mail__send", "input": { "to": ["a"], "text": "Hi,\n\"you\"" } }),
        ),
        (
            "unknown_field",
            json!({ "command": "ls", "cwd": ROOT, "environment": "LD_PRELOAD=x" }),
        ),
    ];
    for (name, payload) in payloads {
        let mut rig = Rig::new();
        rig.ask(
            "Tool",
            &format!("Tool {file}"),
            payload,
            finding("policy.edit", "changes instructions", None),
        );
        assert_snapshot!(name, rig.screen);
    }
}

#[test]
fn standing_grant() {
    let mut rig = inbox();
    rig.press("ja");
    rig.offer(&[3]);
    rig.press("j");
    assert_snapshot!(rig.at(60, 15));
}

#[test]
fn granted() {
    let mut rig = inbox();
    rig.press("j");
    rig.project.standing.push(Arc::new(Standing {
        id: "d4735e3a".into(),
        task: String::new(),
        action_key: String::new(),
        seq: 9,
        ts: rig.now.wall,
        line: 0..0,
        actor: "agent:codex".into(),
        by: "human:owner".into(),
        terms: rig.terms(ReachKind::Rule).unwrap(),
    }));
    rig.settle(1, Status::Granted);
    rig.press("2j");
    assert_snapshot!(rig.screen);
}

#[test]
fn history() {
    let mut rig = Rig::new();
    let mut batch = Batch::new(Position::default(), rig.now.wall);
    let records = [
        (
            Event::Started,
            "agent:codex",
            "a",
            json!({ "class": "read.shell", "summary": "git status", "policy_rule": "read.*" }),
        ),
        (Event::Completed, "agent:codex", "a", json!({})),
        (
            Event::Requested,
            "agent:codex",
            "b",
            json!({ "class": "release.publish", "summary": "npm publish" }),
        ),
        (
            Event::Rejected,
            "human:owner",
            "b",
            json!({ "note": "not today" }),
        ),
    ];
    for (event, actor, task, payload) in records {
        batch
            .push(Draft::new(event, &actor.parse().unwrap(), payload).about(task, task))
            .unwrap();
    }
    let mut history = History::new(10);
    for record in batch.records() {
        history.apply(record);
    }
    rig.project.calls = Some(history.rows().cloned().map(Arc::new).collect());
    rig.project.samples.push(Arc::new(SampleDetails {
        seq: 7,
        subject_seq: 6,
        subject_hash: Digest::of(""),
        subject_ts: Some(rig.now.wall),
        class: Some("vcs.push.branch".into()),
        agent: Some("agent:gemini".into()),
        summary: Some("git push origin topic".into()),
        payload_hash: None,
        task: None,
        action_key: None,
    }));
    rig.publish();
    rig.press("3");
    assert_snapshot!("sample", rig.at(80, 16));
    rig.press("j");
    assert_snapshot!(rig.at(120, 20));
}

#[test]
fn policy() {
    let mut rig = Rig::new();
    rig.press("4");
    assert_snapshot!(rig.screen);
}

#[test]
fn help_and_empty_states() {
    let mut rig = Rig::new();
    assert_snapshot!("nothing_waits", rig.at(60, 15));
    rig.send(Message::Watching(Vec::new()));
    assert_snapshot!("no_project", rig.screen);
    rig.press("?");
    assert_snapshot!("help", rig.at(80, 24));
}
