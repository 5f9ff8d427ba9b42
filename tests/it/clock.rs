//! Clocks that jump, and the stamps that they leave in the log.

use std::time::Duration;

use approval_gate::engine::gate::{Answer, Gate};
use approval_gate::engine::log::{Draft, Event};
use approval_gate::engine::store::{Durability, Snapshot};
use approval_gate::engine::time::{DAY, HOUR, MINUTE};
use serde_json::json;

use crate::support::Project;

const PUSH: &str = "git push origin main";
const YEARS: Duration = Duration::from_hours(24 * 3650);

fn assert_replays(gate: &Gate) {
    let mut replayed = Snapshot::default();
    let verified = gate.store.verify(gate.moment(), |it| replayed.apply(it));
    verified.unwrap().trusted().unwrap();
    assert_eq!(gate.view().unwrap().state, replayed.state);
}

#[test]
fn a_clock_set_back_revives_nothing() {
    let project = Project::new();
    let gate = project.clocked();
    gate.grant(&gate.ask(PUSH));
    gate.gate
        .open_window(&gate.person, MINUTE, "testing")
        .unwrap();
    gate.pass(HOUR);
    assert_eq!(gate.call("ls"), "allow");
    gate.set_back(HOUR);
    gate.ask(PUSH);
    let records = project.records();
    assert!(records.is_sorted_by_key(|record| record["ts"].as_str().unwrap().to_owned()));
}

#[test]
fn a_clock_set_back_ends_all_that_time_would_have() {
    let project = Project::new();
    let timed = ["pip install", "npm install"];
    for (rule, lifetime) in timed
        .into_iter()
        .zip(["1h", "session"])
        .chain([("cargo add", "ever")])
    {
        project.shell(&format!("{rule} a")).now().asks();
        project.ok(&[
            "grant",
            &project.question(),
            "--always",
            "rule",
            "--for",
            lifetime,
        ]);
    }
    let gate = project.clocked();
    let call = |command: &str| gate.step(&mut gate.attempt("claude-code", command));
    let (granted, pending) = (gate.ask(PUSH), gate.ask("npm publish"));
    gate.grant(&granted);
    gate.set_back(MINUTE / 2);
    assert_eq!(timed.map(|rule| call(&format!("{rule} b"))), ["allow"; 2]);
    gate.gate
        .open_window(&gate.person, HOUR, "testing")
        .unwrap();

    gate.set_back(DAY);
    assert_eq!(gate.grant(&pending), "policy-drift");
    for _ in 0..2 {
        assert_ne!(gate.ask(PUSH), granted);
        for rule in timed {
            assert!(call(&format!("{rule} c")).starts_with("wait "));
        }
        assert_eq!(call("cargo add b"), "allow");
        gate.pass(DAY);
    }
}

#[test]
fn everything_goes_on_ageing_after_a_stamp_from_the_future() {
    let project = Project::with_policy(
        "classes: { read.*: { autonomy: autonomous, limits: { daily_actions: 1 } } }",
    );
    let gate = project.clocked();
    let spent = "hook-gate-refused:budget-exceeded";
    gate.pass(YEARS);
    assert_eq!(gate.call("ls"), "allow");
    gate.set_back(YEARS);
    assert_eq!(gate.call("ls"), spent);
    gate.pass(DAY + MINUTE);
    assert_eq!([gate.call("ls"), gate.call("ls")], ["allow", spent]);

    let publish = |wait: u32| {
        gate.grant(&gate.ask("npm publish"));
        gate.pass(wait * MINUTE);
        gate.call("npm publish")
    };
    project.amend_policy("daily_actions: 1", "daily_actions: 100");
    assert_eq!(publish(5), "allow");
    let asked = publish(7);
    gate.answer(asked.strip_prefix("wait ").unwrap(), Answer::Reject)
        .unwrap();
    assert_eq!(gate.call("npm publish"), "hook-rejected");
    gate.pass(2 * MINUTE);
    gate.ask("npm publish");

    gate.gate
        .open_window(&gate.person, HOUR, "testing")
        .unwrap();
    assert_eq!(gate.call("npm publish"), "allow");
    gate.pass(HOUR);
    gate.ask("npm publish");
    assert_replays(&gate.gate);
}

#[test]
fn a_clock_that_goes_back_and_returns_refills_no_budget() {
    for dip in [8 * HOUR, 3 * DAY, YEARS] {
        let project = Project::with_policy(
            "classes: { read.*: { autonomy: autonomous, limits: { daily_actions: 1 } }, files.*: { autonomy: autonomous } }",
        );
        let gate = project.clocked();
        assert_eq!(gate.call("ls"), "allow");
        gate.set_back(dip);
        assert_eq!(gate.call("touch a"), "allow");
        gate.pass(dip + 23 * HOUR);
        assert_eq!(gate.call("mkdir b"), "allow");
        assert_eq!(gate.call("ls"), "hook-gate-refused:budget-exceeded");
        gate.pass(HOUR);
        assert_eq!(gate.call("ls"), "allow");
    }
}

#[test]
fn a_write_that_was_made_under_another_clock_folds_as_a_replay_does() {
    let project = Project::new();
    let gate = project.clocked();
    let (store, clock) = (&gate.gate.store, || gate.gate.moment());
    gate.ask(PUSH);
    gate.set_back(HOUR);
    let mut batch = store.lock(clock).unwrap().batch();
    let draft = Draft::new(
        Event::GateClosed,
        gate.person.actor(),
        json!({ "opened_seq": 1 }),
    );
    batch.push(draft).unwrap();
    gate.pass(HOUR);
    let appended = store.lock(clock).unwrap().append(batch, Durability::Synced);
    appended.unwrap();
    assert_replays(&gate.gate);
}

#[test]
fn a_repair_never_overwrites_the_copy_of_an_earlier_one() {
    let project = Project::new();
    let gate = project.clocked();
    project.append_to_log("first\n");
    let damage = gate.gate.repair(&gate.person, None).unwrap().unwrap();
    project.append_to_log("second\n");
    gate.gate.repair(&gate.person, None).unwrap_err();
    gate.pass(MINUTE);
    gate.gate.repair(&gate.person, None).unwrap();
    let copy = std::fs::read_to_string(damage.saved_as.unwrap()).unwrap();
    assert!(copy.ends_with("first\n"));
}

#[test]
fn a_repair_brings_the_stamps_back_to_the_clock() {
    let project = Project::new();
    let future = "2999-01-01T00:00:00.000Z";
    project.forge(
        json!({ "event": "task.registered", "actor": "agent:a", "task": "t", "ts": future }),
    );
    let stamp_of_a_call = || {
        project.shell("ls").now().allows();
        project.records().pop().unwrap()["ts"].take()
    };
    assert_eq!(stamp_of_a_call(), future);
    assert!(
        project
            .run(&["status"])
            .exits(1)
            .stdout
            .contains("approval log repair")
    );
    let before = project.records();
    project.ok(&["log", "repair", "--yes"]);
    assert!(project.records().starts_with(&before));
    assert_ne!(stamp_of_a_call(), future);
    project.ok(&["status"]);
    project.ok(&["log", "verify", "--strict"]);
}
