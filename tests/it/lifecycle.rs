//! What time, budgets, failures and windows do to calls.

use std::fs;
use std::time::Duration;

use approval_gate::engine::gate::{Answer, Cap};
use approval_gate::engine::time::{DAY, HOUR, MINUTE};
use serde_json::json;

use crate::support::Project;

const PUSH: &str = "git push origin main";
const PUBLISH: &str = "npm publish";
const SECOND: Duration = Duration::from_secs(1);
const READS: &str = "classes:\n  read.*: { autonomy: autonomous }";

#[test]
fn a_question_and_its_grant_expire_together_with_or_without_a_record() {
    let project = Project::with_policy("defaults: { approval_ttl: 2m }");
    let gate = project.clocked();
    let mut waiting = gate.attempt("a", "npm install x");
    assert!(gate.step(&mut waiting).starts_with("wait"));
    let (unanswered, granted) = (gate.ask(PUBLISH), gate.ask(PUSH));
    gate.pass(2 * MINUTE);
    assert_eq!(gate.grant(&granted), "ok");
    gate.pass(SECOND);
    assert_eq!(
        (
            gate.grant(&unanswered),
            project.events("approval.expired").len()
        ),
        ("expired", 1)
    );
    assert_eq!(gate.step(&mut waiting), "hook-expired");
    assert_ne!(gate.ask(PUSH), granted);

    gate.pass(3 * MINUTE);
    gate.gate.close_dead_questions().unwrap();
    let expired = project.events("approval.expired");
    assert_eq!(
        (
            expired.len(),
            &expired[2]["actor"],
            &expired[2]["payload"]["ttl_ms"]
        ),
        (3, &json!("system:gate"), &json!(120_000))
    );
}

#[test]
fn past_the_retry_grace_a_question_lapses_and_its_actor_sweeps_it() {
    let project = Project::new();
    let gate = project.clocked();
    let id = gate.ask(PUSH);
    gate.pass(6 * MINUTE);
    assert_eq!(gate.ask(PUSH), id);
    gate.pass(SECOND);
    assert_eq!(gate.grant(&id), "expired");
    assert!(
        gate.step(&mut gate.attempt("b", PUBLISH))
            .starts_with("wait")
    );
    assert_eq!(project.events("approval.withdrawn").len(), 0);
    gate.ask(PUBLISH);
    assert_eq!(
        project.events("approval.withdrawn")[0]["payload"]["reason"],
        "timeout"
    );
}

#[test]
fn a_question_does_not_lapse_while_a_hook_waits_on_it() {
    let project = Project::new();
    let gate = project.clocked();
    let id = gate.ask(PUSH);
    gate.pass(5 * MINUTE);
    let mut retry = gate.attempt("a", PUSH);
    assert_eq!(gate.step(&mut retry), format!("wait {id}"));
    gate.pass(90 * SECOND);
    gate.ask(PUBLISH);
    assert_eq!((gate.grant(&id), &*gate.step(&mut retry)), ("ok", "allow"));
}

#[test]
fn an_unspent_grant_and_a_denial_do_not_last() {
    let project = Project::new();
    let gate = project.clocked();
    gate.grant(&gate.ask(PUSH));
    gate.answer(&gate.ask(PUBLISH), Answer::Reject).unwrap();
    gate.pass(MINUTE);
    assert_eq!(gate.call(PUBLISH), "hook-rejected");
    gate.pass(5 * MINUTE + SECOND);
    gate.ask(PUBLISH);
    gate.ask(PUSH);
}

#[test]
fn a_lapsed_grant_is_not_revived_by_a_later_wait_on_its_bytes() {
    let project = Project::new();
    let gate = project.clocked();
    gate.grant(&gate.ask(PUSH));
    gate.pass(6 * MINUTE + SECOND);
    let mut waiting = gate.attempt("a", PUSH);
    let asked = gate.step(&mut waiting);
    assert!(asked.starts_with("wait "));
    assert_eq!(gate.call(PUSH), asked);
}

#[test]
fn the_harness_cap_ends_the_question_for_whoever_adopts_it() {
    let project = Project::new();
    let mut gate = project.clocked();
    gate.patience.cap = Some(Cap {
        duration: 90 * SECOND,
        stated: true,
    });
    assert_eq!(gate.patience.wait(), 30 * SECOND);
    let id = gate.ask(PUSH);
    gate.patience.cap = None;
    let mut retry = gate.attempt("a", PUSH);
    assert_eq!(gate.step(&mut retry), format!("wait {id}"));
    gate.pass(31 * SECOND);
    assert_eq!(gate.step(&mut retry), "hook-expired");

    let capped = project
        .shell(PUBLISH)
        .with(&["--harness-cap", "60050ms", "--as", "agent:b"]);
    capped
        .spawn()
        .answer()
        .denies("hook-timeout")
        .says("within 50ms");
}

#[test]
fn a_cap_with_no_room_opens_nothing_and_still_carries() {
    let project = Project::new();
    let capped = |command| {
        project
            .shell(command)
            .with(&["--harness-cap", "60s"])
            .spawn()
            .answer()
    };
    capped(PUSH)
        .denies("hook-harness-cap-too-short")
        .says("stated")
        .says("--harness-cap");
    assert_eq!(project.records().len(), 1);
    capped("ls").allows();
    project.shell(PUSH).now().asks();
    project.ok(&["grant", &project.question()]);
    capped(PUSH).allows();
}

#[test]
fn only_listed_approvers_grant_and_anyone_denies() {
    let project =
        Project::with_policy("classes: { vcs.push.main: { autonomy: manual, approvers: [lead] } }");
    project.shell(PUSH).now().asks();
    let id = project.question();
    assert_eq!(project.refusal(&["grant", &id]), "actor-not-approver");
    assert_eq!(
        project.refusal(&["grant", &id, "--as", "agent:lead"]),
        "actor-not-human"
    );
    assert_eq!(
        project.refusal(&["gate", "open", "--reason", "to get round it"]),
        "actor-not-approver"
    );
    project.ok(&["grant", &id, "--as", "human:lead"]);
    project.shell(PUSH).now().allows();
    project.shell(PUSH).now().asks();
    project.ok(&["deny", &project.question()]);
}

#[test]
fn an_outcome_closes_the_start_that_it_belongs_to() {
    let project = Project::new();
    let asker = project.shell(PUSH);
    asker.now().asks();
    project.ok(&["grant", &project.question()]);
    let (carrier, other) = (project.shell(PUSH), project.shell("ls"));
    carrier.now().allows();
    other.now().allows();
    assert!(asker.finish(false).stderr.contains("post-tool-not-gated"));
    assert!(
        carrier
            .clone()
            .set("is_interrupt", true)
            .finish(true)
            .stderr
            .contains("post-tool-unreadable-outcome")
    );
    carrier.finish(false);
    carrier.finish(false);
    let completed = project.events("execution.completed");
    assert_eq!(
        (completed.len(), &completed[0]["action_key"]),
        (1, &project.events("approval.granted")[0]["action_key"])
    );
    assert!(
        !fs::read_to_string(project.log_path())
            .unwrap()
            .contains("tool output")
    );
}

#[test]
fn three_failures_in_a_row_send_side_effects_to_a_person() {
    let project = Project::new();
    let run = |command: &str, session: &str, failed| {
        let call = project.shell(command).set("session_id", session);
        call.now().allows();
        call.finish(failed);
    };
    // The other session's success resets the actor's count, and reads count for nothing.
    for failed in [true, true, false, true] {
        run(
            "touch a && cargo test",
            if failed { "s1" } else { "s2" },
            failed,
        );
        run("ls", "s1", !failed);
    }
    project.run(&["status"]).exits(1);
    run("touch b", "s2", false);
    let call = project.shell("touch b");
    call.now()
        .asks()
        .says("3 calls with side effects failed in a row");
    assert_eq!(
        project.refusal(&["grant", &project.question(), "--always", "exact"]),
        "standing-not-possible"
    );
    project.ok(&["grant", &project.question()]);
    call.now().allows();
    call.finish(false);
    project.ok(&["status"]);

    ["s3", "s4", "s5"]
        .into_iter()
        .for_each(|session| run("cargo test", session, true));
    project
        .shell("touch c")
        .set("session_id", "s6")
        .now()
        .asks()
        .says("agent:claude-code");
    project
        .shell("touch c")
        .set("session_id", "s6")
        .with(&["--as", "agent:other"])
        .now()
        .allows();
}

#[test]
fn the_floor_of_a_session_that_is_long_over_holds_but_is_not_listed() {
    let project = Project::new();
    for _ in 0..3 {
        let call = project.shell("cargo test");
        call.now().allows();
        call.finish(true);
    }
    let gate = project.clocked();
    let listed = || {
        let view = gate.gate.view().unwrap();
        let floors = view.state.runs.floors(view.now);
        floors.map(|floor| floor.scope.clone()).collect::<Vec<_>>()
    };
    assert_eq!(listed(), ["agent:claude-code", "session:s1"]);
    gate.pass(DAY + MINUTE);
    assert_eq!(listed(), ["agent:claude-code"]);
    gate.ask("cargo test");
}

#[test]
fn budgets_roll_over_a_day() {
    let project = Project::with_policy(&format!(
        "{READS}\n  vcs.*: {{ autonomy: manual, limits: {{ daily_actions: 1 }} }}\nbudgets: {{ global: {{ daily_actions: 3 }} }}"
    ));
    let gate = project.clocked();
    let (first, second) = (gate.ask(PUSH), gate.ask("git push --force origin main"));
    assert_eq!(
        (gate.grant(&first), gate.grant(&second)),
        ("ok", "budget-exceeded")
    );
    assert_eq!(
        ["ls", "ls", PUSH].map(|command| gate.call(command)),
        ["allow"; 3]
    );
    assert_eq!(
        ["ls", PUBLISH].map(|command| gate.call(command)),
        ["hook-gate-refused:budget-exceeded"; 2]
    );
    let verdict = json!({ "limit": "global.daily_actions", "scope": "global", "window": "rolling-24h", "consumed": "3", "requested": "1", "remaining": "-1", "pass": false });
    assert_eq!(
        project.events("budget.exceeded")[1]["payload"]["verdicts"],
        json!([verdict])
    );
    assert_eq!(project.json(&["status"])["budgets"][0]["remaining"], "0");
    gate.pass(DAY - SECOND);
    assert_ne!(gate.call("ls"), "allow");
    gate.pass(SECOND);
    assert_eq!(gate.call("ls"), "allow");
}

#[test]
fn money_that_the_log_has_spent_counts() {
    use approval_gate::engine::log::{Draft, Event};
    use approval_gate::engine::store::Durability;
    let project = Project::with_policy(&format!(
        "{READS}\nbudgets: {{ global: {{ daily_usd: 0.3 }} }}"
    ));
    let gate = project.clocked();
    let spend = |cost: serde_json::Value| {
        let mut ledger = gate.gate.store.lock(|| gate.gate.moment()).unwrap();
        let mut batch = ledger.batch();
        let payload = json!({ "class": "financial.spend", "est_cost_usd": cost });
        batch
            .push(
                Draft::new(Event::Started, &"agent:a".parse().unwrap(), payload).about("t", "t:k"),
            )
            .unwrap();
        ledger.append(batch, Durability::Written).unwrap();
        drop(ledger);
        gate.call("ls")
    };
    assert_eq!(
        [json!("0.1"), json!(0.2), json!("0.000001")].map(spend),
        ["allow", "allow", "hook-gate-refused:budget-exceeded"]
    );
}

#[test]
fn queue_limits_refuse_new_questions_only() {
    let project = Project::with_policy(&format!(
        "{READS}\n  deps.*: {{ autonomy: manual, limits: {{ requests_per_hour: 1 }} }}\n  a.b: {{ autonomy: autonomous }}\nbudgets: {{ all: {{ max_pending: 2 }} }}"
    ));
    let gate = project.clocked();
    let first = gate.ask("npm install x");
    assert_eq!(gate.call("npm install y"), "hook-gate-refused:rate-limited");
    gate.ask(PUSH);
    assert_eq!(gate.call(PUBLISH), "hook-gate-refused:queue-full");
    assert_eq!(
        (gate.ask("npm install x"), &*gate.call("ls")),
        (first, "allow")
    );
    gate.pass(HOUR);
    gate.ask("npm install y");
}

#[test]
fn a_limit_that_cannot_be_measured_is_never_met() {
    let project = Project::with_policy(
        "classes: { read.*: { autonomy: autonomous, limits: { daily_tokens: 5 } } }",
    );
    project
        .shell("ls")
        .now()
        .denies("hook-gate-refused:budget-exceeded")
        .says("daily_tokens")
        .says("Waiting will not help");
}

#[test]
fn supervised_calls_are_drawn_only_with_a_key() {
    let project = Project::with_policy(
        "audit: { sampling_secret_env: DRAW_KEY, supervised_sample_rate: 1 }
classes:
  read.*: { autonomy: supervised-live, live_rate: 0.5 }
  files.*: { autonomy: supervised }",
    );
    project.shell("touch a").now().allows();
    assert_eq!(project.json(&["audit", "list"])["samples"], json!([]));
    project
        .shell("touch b")
        .env("DRAW_KEY", "key")
        .now()
        .allows();
    let sample = project.json(&["audit", "list"])["samples"][0].clone();
    assert_eq!(sample["summary"], "touch b");
    project.ok(&[
        "audit",
        "review",
        &sample["seq"].to_string(),
        "--deny",
        "--note",
        "no",
    ]);
    assert_eq!(
        project.refusal(&["audit", "review", &sample["seq"].to_string()]),
        "not-sampled"
    );
    assert_eq!(
        project.events("reconciliation.required")[0]["payload"]["obligation"],
        "policy-finding"
    );

    let gate = project.clocked();
    let ran: Vec<_> = (0..64)
        .map(|n| format!("echo {n}"))
        .filter(|command| gate.call(command) == "allow")
        .collect();
    assert!((8..56).contains(&ran.len()), "{} of 64 ran", ran.len());
    assert_eq!(gate.call(&ran[0]), "allow");
    project.shell(&ran[0]).now().asks();
}

#[test]
fn retention_prunes_what_is_over_and_keeps_what_is_open() {
    let project = Project::with_policy("payload_retention: 1h");
    let gate = project.clocked();
    gate.answer(&gate.ask(PUSH), Answer::Reject).unwrap();
    gate.ask(PUBLISH);
    assert_eq!(gate.gate.prune_payloads().unwrap(), 0);
    gate.pass(2 * HOUR);
    assert_eq!(gate.gate.prune_payloads().unwrap(), 1);
    let pruned = &project.events("payload.pruned")[0]["payload"]["payload_hash"];
    assert_eq!(
        pruned,
        &project.events("approval.requested")[0]["payload"]["payload_hash"]
    );
    assert_eq!(
        fs::read_dir(project.root.join(".approval/payloads"))
            .unwrap()
            .count(),
        2
    );
}

#[test]
fn a_window_passes_and_records_calls_but_not_the_gates_own_files() {
    let project = Project::new();
    let (waiting, _) = project.shell(PUBLISH).ask();
    project.ok(&["gate", "open", "--for", "10m", "--reason", "release day"]);
    waiting.answer().allows();
    assert_eq!(
        (
            project.pending().len(),
            &project.json(&["gate", "status"])["open"]
        ),
        (0, &json!(true))
    );
    project.run(&["status"]).exits(1);
    project.shell(PUSH).now().allows();
    assert_eq!(
        project.events("gate.bypassed")[1]["payload"]["classes"],
        json!(["vcs.push.main"])
    );
    project
        .shell("rm .approval/log/events.jsonl")
        .now()
        .denies("hook-class-human-only");
    project.shell("echo >> APPROVAL.md").now().asks();
    project.ok(&["gate", "close"]);
    project.shell(PUSH).now().asks();
    assert_eq!(project.refusal(&["gate", "close"]), "gate-not-open");
    assert_eq!(
        project.refusal(&["gate", "open", "--for", "25h", "--reason", "x"]),
        "gate-duration-invalid"
    );
}

#[test]
fn the_strict_template_asks_before_any_write_or_network_access() {
    let project = Project::bare();
    project.ok(&["init", "--template", "strict"]);
    project.shell("ls").now().allows();
    for command in [
        "touch a",
        "cargo test",
        "git fetch",
        "curl https://example.com",
    ] {
        project.shell(command).now().asks();
    }
}

#[test]
fn the_unattended_template_never_waits() {
    let project = Project::bare();
    project.ok(&["init", "--template", "unattended"]);
    project
        .shell(PUSH)
        .spawn()
        .answer()
        .denies("hook-unattended")
        .says("vcs.push.main");
    assert_eq!(project.pending().len(), 0);
    for _ in 0..3 {
        let call = project.shell("cargo test");
        call.now().allows();
        call.finish(true);
    }
    project
        .shell("cargo test")
        .spawn()
        .answer()
        .denies("hook-unattended")
        .says("failed in a row");
    project.ok(&["grant", &project.question()]);
    project.shell("cargo test").now().allows();
}
