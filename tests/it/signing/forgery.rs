//! Records that chain properly, written by someone with no key.

use std::fs;

use approval_gate::engine::digest::Digest;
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
    let window = json!({ "duration": "1h", "expires_at": "9999-01-01T00:00:00.000Z", "reason": "x", "scope": "hook" });
    project.forge(json!({ "event": "gate.opened", "actor": "human:owner", "payload": window }));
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
