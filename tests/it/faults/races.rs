//! Crowds, racing answers and kills.

use std::collections::HashSet;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Project, Waiting, eventually};

use super::{PUSH, assert_sound};

#[test]
fn a_crowd_with_different_payloads_is_queued_whole() {
    let project = Project::new();
    let mut hooks: Vec<_> = (0..64)
        .map(|n| project.shell(&format!("npm install package-{n}")).spawn())
        .collect();
    let ids: Vec<_> = hooks.iter_mut().map(Waiting::next_question).collect();
    assert_eq!(project.pending().len(), 64);
    for (n, (hook, id)) in hooks.into_iter().zip(ids).enumerate() {
        project.ok(&[["grant", "deny"][n % 2], &id]);
        assert_eq!(hook.answer().allowed, n % 2 == 0);
    }
    assert_sound(&project);
}

#[test]
fn a_crowd_with_one_payload_is_one_question_and_one_allow() {
    let project = Project::new();
    let mut hooks: Vec<_> = (0..64).map(|_| project.shell(PUSH).spawn()).collect();
    let ids: HashSet<_> = hooks.iter_mut().map(Waiting::next_question).collect();
    assert_eq!(
        (ids.len(), project.events("approval.requested").len()),
        (1, 1)
    );
    project.ok(&["grant", &project.question()]);
    let winner = eventually("the spend", || {
        hooks.iter_mut().position(|hook| !hook.is_running())
    });
    hooks.remove(winner).answer().allows();
    let ids: HashSet<_> = hooks.iter_mut().map(Waiting::next_question).collect();
    assert_eq!(
        (ids.len(), project.events("execution.started").len()),
        (1, 1)
    );
    project.ok(&["deny", &project.question()]);
    hooks
        .into_iter()
        .for_each(|hook| drop(hook.answer().denies("hook-rejected")));
}

#[test]
fn of_racing_answers_exactly_one_counts() {
    let project = Project::new();
    for round in 0..12 {
        let (hook, id) = project.shell(&format!("npm install package-{round}")).ask();
        let mut verbs = ["grant", "revoke", "withdraw", "grant", "deny"];
        verbs.rotate_left(round % 5);
        let racers = verbs.map(|verb| {
            (
                verb,
                project
                    .command(&[verb, &id])
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap(),
            )
        });
        let mut won: Vec<_> = racers
            .into_iter()
            .filter_map(|(verb, mut racer)| racer.wait().unwrap().success().then_some(verb))
            .collect();
        won.sort_unstable();
        let answer = hook.answer();
        match won[..] {
            ["grant"] => answer.allows(),
            ["grant", "revoke"] => answer.denies("hook-revoked"),
            ["withdraw"] => answer.denies("hook-withdrawn"),
            ["deny"] => answer.denies("hook-rejected"),
            _ => panic!("{won:?} all counted"),
        };
    }
    assert_sound(&project);
}

#[test]
fn a_grant_racing_the_expiry_allows_only_in_time() {
    let project = Project::with_policy(
        "defaults: { approval_ttl: 150ms }\nclasses: { read.*: { autonomy: autonomous } }",
    );
    let millis = |record: &Value| {
        record["ts"]
            .as_str()
            .unwrap()
            .parse::<approval_gate::engine::time::Timestamp>()
            .unwrap()
            .millis()
    };
    for round in 0..8 {
        let (hook, id) = project.shell(&format!("npm install package-{round}")).ask();
        thread::sleep(Duration::from_millis(120 + 5 * round));
        let granted = project.run(&["grant", &id]).code == Some(0);
        let answer = hook.answer();
        if answer.allowed {
            let [asked, started] = ["approval.requested", "execution.started"]
                .map(|event| millis(project.events(event).last().unwrap()));
            assert!(granted && started <= asked + 150);
        } else {
            answer.denies("hook-expired");
        }
    }
    assert_sound(&project);
}

/// `KILL_ROUNDS=1000` is the full run.
#[test]
fn a_kill_at_any_moment_loses_no_answered_record() {
    let project = Project::new();
    let rounds = std::env::var("KILL_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let (mut random, mut answered) = (fastrand::Rng::with_seed(11), Vec::new());
    let started = Instant::now();
    project.shell("touch a").now().allows();
    let lifetime = 2 * started.elapsed().as_micros() as u64;
    for round in 0..rounds {
        let call = project
            .shell(["ls", "touch a", PUSH, PUSH][round % 4])
            .with(&["--timeout", "0"]);
        let grant = project.pending().pop().map(|id| {
            project
                .command(&["grant", &id])
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        });
        let mut hook = call.spawn();
        thread::sleep(Duration::from_micros(random.u64(..lifetime)));
        hook.signal(Signal::KILL);
        if let Some(mut grant) = grant {
            grant.kill().unwrap();
            grant.wait().unwrap();
        }
        if hook
            .output()
            .stdout
            .contains(r#""permissionDecision":"allow""#)
        {
            answered.push(format!(
                "hook:s1:{}",
                call.event["tool_use_id"].as_str().unwrap()
            ));
        }
    }
    assert_sound(&project);
    let starts = project.events("execution.started");
    for task in &answered {
        assert!(starts.iter().any(|start| start["task"] == **task || start["payload"]["spent_by_task"] == **task), "{task} was lost");
    }
    let pushes = starts
        .iter()
        .filter(|start| start["payload"]["class"] == "vcs.push.main")
        .count();
    assert!(pushes <= project.events("approval.granted").len());
}

#[test]
fn a_hook_whose_harness_has_died_spends_nothing() {
    let project = Project::new();
    let mut hook = project.command(&["hook", "claude-code", "--timeout", "2m"]);
    let mut hook = hook
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    serde_json::to_writer(hook.stdin.take().unwrap(), &project.shell(PUSH).event).unwrap();
    let id = project.question();
    drop(hook.stdout.take());
    project.run(&["grant", &id]);
    assert_eq!(
        (
            hook.wait().unwrap().code(),
            project.events("execution.started").len()
        ),
        (Some(2), 0)
    );
}
