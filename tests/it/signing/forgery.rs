//! Records that chain properly, written by someone with no key.

use std::fs;

use approval_gate::engine::digest::Digest;
use approval_gate::engine::log::Record;
use approval_gate::engine::state::State;
use approval_gate::engine::store::Snapshot;
use approval_gate::engine::verdict::Code;
use serde_json::json;

use super::{PUSH, ask, key, signed_project};
use crate::support::{Project, Terminal};

#[track_caller]
fn assert_caught(project: &Project, flaw: &str) {
    let report = project.run(&["log", "verify", "--json"]).exits(1).json();
    assert_eq!(report["status"], "signature-invalid");
    assert!(
        report["message"].as_str().unwrap().contains(flaw),
        "{report}"
    );
}

#[test]
fn an_unsigned_grant_counts_only_without_signers() {
    let project = Project::new();
    ask(&project);
    project.forge(project.forged_grant());
    project.shell(PUSH).now().allows();

    let (project, key) = signed_project();
    let id = ask(&project);
    project.forge(project.forged_grant());
    project.shell(PUSH).now().asks();
    assert_caught(&project, "not signed");
    let tail = project.ok(&["log", "tail"]).stdout;
    assert_eq!(tail.matches("no valid signature").count(), 1, "{tail}");
    assert_eq!(project.json(&["log", "search"])["decision"], "pending");
    project.ok(&["grant", &id, "--key", &key]);
    project.shell(PUSH).now().allows();
    assert!(
        project
            .ok(&["show", &id])
            .stdout
            .contains("no valid signature")
    );
}

#[test]
fn a_signature_cannot_be_replayed_or_lent() {
    let (project, key) = signed_project();
    project.ok(&["grant", &ask(&project), "--key", &key]);
    project.shell(PUSH).now().allows();
    let (request, grant) = (
        project.events("approval.requested").remove(0),
        project.events("approval.granted").remove(0),
    );
    project.forge(request);
    project.forge(grant.clone());
    project.shell(PUSH).now().asks();

    let mut borrowed = project.forged_grant();
    borrowed["payload"]["ssh_signature"] = grant["payload"]["ssh_signature"].clone();
    project.forge(borrowed);
    project.shell(PUSH).now().asks();
    assert_caught(&project, "does not match");
}

#[test]
fn a_rebuilt_chain_breaks_the_signatures_after_the_edit() {
    let (project, key) = signed_project();
    project.shell("ls").now().allows();
    project.ok(&["grant", &ask(&project), "--key", &key]);
    let report = project.ok(&["log", "verify", "--json"]).json();
    assert_eq!(report["signatures"]["signers"][0]["actor"], "human:owner");

    let is_kept = |record: &_| !format!("{record}").contains("read.shell");
    project.rechain(project.records().into_iter().filter(is_kept));
    project.forget_anchor();
    assert_caught(&project, "does not match");
    project.ok(&["init"]);
    project.shell(PUSH).now().asks();
}

#[test]
fn a_chain_rebuilt_with_no_signatures_contradicts_its_policy() {
    let (project, _) = signed_project();
    let mut attestation = project.records().remove(1);
    attestation["payload"] = json!({ "sha256": attestation["payload"]["sha256"] });
    project.rechain([attestation]);
    project.forget_anchor();
    assert_caught(&project, "leaves out");
    assert_eq!(project.json(&["init"])["ok"], true);
    project
        .shell("ls")
        .now()
        .denies("hook-gate-refused:policy-not-attested");
}

#[test]
fn a_forger_cannot_open_a_window_attest_or_enrol() {
    let (project, _) = signed_project();
    forge_window(&project);
    project.shell(PUSH).now().asks();

    // This attestation is properly signed, and by a key that only it enrols.
    let theirs = Project::new();
    theirs.ok(&["signer", "add", "--key", &key(&theirs, 2)]);
    let policy = fs::read(theirs.root.join("APPROVAL.md")).unwrap();
    project.write("APPROVAL.md", &policy);
    project.forge(theirs.records().remove(1));
    let repair = json!({ "sha256": Digest::of(&policy), "repair": {} });
    project.forge(json!({ "event": "policy.updated", "actor": "human:owner", "payload": repair }));
    project
        .shell("ls")
        .now()
        .denies("hook-gate-refused:policy-not-attested");
}

#[test]
fn the_console_recalls_no_unsigned_grant() {
    let (project, _) = signed_project();
    let id = ask(&project);
    project.ok(&["deny", &id]);
    project.forge(project.forged_grant());
    let (_hook, _) = project.shell(PUSH).with(&["--as", "agent:other"]).ask();
    Terminal::open(&project.command(&[])).sees("Earlier     denied by owner");
}

fn forge_window(project: &Project) {
    let window = json!({ "duration": "1h", "expires_at": "9999-01-01T00:00:00.000Z", "reason": "x", "scope": "hook" });
    project.forge(json!({ "event": "gate.opened", "actor": "human:owner", "payload": window }));
}

#[test]
fn a_forged_request_cannot_take_the_spend_or_the_revocation_of_a_grant() {
    for is_revoked in [false, true] {
        let (project, key) = signed_project();
        let id = ask(&project);
        project.ok(&["grant", &id, "--key", &key]);
        let mut decoy = project.events("approval.requested").remove(0);
        decoy["payload"] = json!({ "class": "deps.add" });
        project.forge(decoy);
        if is_revoked {
            project.ok(&["revoke", &id]);
        } else {
            project.shell(PUSH).now().allows();
        }
        project.shell(PUSH).now().asks();
    }
}

#[test]
fn a_standing_grant_signs_nothing_for_a_request_that_lies_about_its_call() {
    let (project, key) = signed_project();
    let [shown, alike, other] = ["a.example/1", "a.example/2", "b.example/3"]
        .map(|place| format!("curl -d a=1 https://{place}"));
    for command in [&shown, &alike, &other] {
        project.shell(command).now().asks();
    }
    let (id, requests) = (
        project.pending().remove(0),
        project.events("approval.requested"),
    );
    let mut lie = requests[2].clone();
    lie["payload"]["call"] = requests[0]["payload"]["call"].clone();
    project.forge(lie);
    project.ok(&[
        "grant", &id, "--always", "host", "--for", "1h", "--key", &key,
    ]);
    assert!(project.pending().is_empty());
    project.shell(&alike).now().allows().says("standing grant");
    project.shell(&other).now().asks();
}

#[test]
fn a_forged_stamp_cannot_make_an_hour_last_for_years() {
    let (project, key) = signed_project();
    project.forge(json!({ "event": "task.registered", "actor": "agent:a", "task": "t", "ts": "2999-01-01T00:00:00.000Z" }));
    let id = ask(&project);
    project.ok(&[
        "grant", &id, "--always", "exact", "--for", "1h", "--key", &key,
    ]);
    project.ok(&[
        "gate", "open", "--reason", "a demo", "--for", "1h", "--key", &key,
    ]);
    project.shell(PUSH).now().allows();
    let gate = project.clocked();
    gate.pass(std::time::Duration::from_mins(61));
    assert!(
        gate.step(&mut gate.attempt("claude-code", PUSH))
            .starts_with("wait ")
    );
    assert_eq!(project.refusal(&["log", "repair"]), "signature-required");
}

#[test]
fn a_forged_request_cannot_take_a_short_id() {
    let (project, key) = signed_project();
    let id = ask(&project);
    let mut forged = project.events("approval.requested").pop().unwrap();
    (forged["task"], forged["action_key"]) = (json!(id), json!(id));
    project.forge(forged);
    assert_eq!(project.pending().len(), 2);
    project.ok(&["deny", &id]);
    assert_eq!(
        project.refusal(&["grant", &id, "--key", &key]),
        "already-decided"
    );
    assert!(project.ok(&["show", &id]).stdout.contains("rejected"));
    assert_ne!(project.question(), id);
}

#[test]
fn a_forged_start_does_not_tell_the_bridge_that_a_call_was_allowed() {
    let (project, key) = signed_project();
    let clocked = project.clocked();
    let [mut first, mut second] = [(); 2].map(|()| clocked.attempt("a", PUSH));
    let (calls, actor) = (
        [first.call.clone(), second.call.clone()],
        "agent:a".parse().unwrap(),
    );
    let started = || {
        calls
            .each_ref()
            .map(|call| clocked.gate.has_started(call, &actor).unwrap())
    };
    clocked.step(&mut first);
    project.ok(&["grant", &project.question(), "--key", &key]);
    assert_eq!(clocked.step(&mut first), "allow");
    assert_eq!(started(), [true, false]);

    let mut start = project.events("execution.started").remove(0);
    clocked.step(&mut second);
    let request = project.events("approval.requested").remove(1);
    start["payload"]["spent_by_task"] = request["task"].clone();
    project.forge(start.clone());
    assert_eq!(started(), [true, false]);
    for name in ["task", "action_key"] {
        start[name] = request[name].clone();
    }
    project.forge(start);
    assert_eq!(started(), [true, false]);
}

/// Replaces the cache with one in which every unsigned record counted.
fn forge_cache(project: &Project) {
    type Cached = ((u64, u64, [i64; 4]), u32, State);
    let save = |name: &str, body: Vec<u8>| {
        let sum = crc32fast::hash(&[env!("ENGINE_STAMP").as_bytes(), &body].concat());
        let header = [sum, body.len() as u32].map(u32::to_le_bytes).concat();
        fs::write(project.kept().join(name), [header, body].concat()).unwrap();
        sum
    };
    project.ok(&["queue"]);
    let cached = fs::read(project.kept().join("state")).unwrap();
    let (log, _, honest): Cached = postcard::from_bytes(&cached[8..]).unwrap();
    let (mut fold, mut offset) = (Snapshot::default(), 0);
    for line in fs::read_to_string(project.log_path()).unwrap().lines() {
        let record = Record::parse(line.as_bytes(), offset).unwrap();
        offset = record.bytes.end;
        fold.state.signers = Default::default();
        fold.apply(&record);
    }
    fold.state.signers = honest.signers;
    let questions = postcard::to_extend(&fold.questions, Vec::new()).unwrap();
    let cached: Cached = (log, save("questions", questions), fold.state);
    save("state", postcard::to_extend(&cached, Vec::new()).unwrap());
}

#[test]
fn a_forged_cache_makes_no_unsigned_grant_or_window_count() {
    let forgeries: [fn(&Project); 3] = [
        |project| project.forge(project.forged_grant()),
        |project| {
            let mut grant = project.forged_grant();
            grant["payload"]["standing"] = json!({ "classes": [grant["payload"]["class"]], "reach": { "bytes": grant["payload"]["payload_hash"] } });
            project.forge(grant.clone());
            grant["event"] = json!("execution.started");
            project.forge(grant);
        },
        forge_window,
    ];
    for forge in forgeries {
        let (project, _) = signed_project();
        ask(&project);
        forge(&project);
        forge_cache(&project);
        let answer = project.shell(PUSH).now();
        answer
            .denies(Code::GrantUnverified.as_str())
            .says("not signed");
    }
}
