//! Once a policy has signers, only what they sign allows anything.

mod forgery;
mod openssh;

use std::fs;

use serde_json::json;
use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

use crate::support::{Project, Terminal};

pub const PUSH: &str = "git push origin main";

/// Writes a private key, and gives its path.
pub fn key(project: &Project, seed: u8) -> String {
    let path = project.home.join(format!("key{seed}"));
    let key = PrivateKey::from(Ed25519Keypair::from_seed(&[seed; 32]));
    key.write_openssh_file(&path, LineEnding::LF).unwrap();
    path.to_str().unwrap().into()
}

/// A project whose one signer is `owner`, and their key.
pub fn signed_project() -> (Project, String) {
    let project = Project::new();
    let key = key(&project, 1);
    project.ok(&["signer", "add", "--key", &key]);
    (project, key)
}

/// Leaves a question, and gives its id.
pub fn ask(project: &Project) -> String {
    project.shell(PUSH).now().asks();
    project.question()
}

fn policy(project: &Project) -> String {
    fs::read_to_string(project.root.join("APPROVAL.md")).unwrap()
}

#[test]
fn a_grant_takes_the_key_of_the_person_who_gives_it() {
    let (project, own) = signed_project();
    let other = key(&project, 2);
    project.ok(&["signer", "add", &other, "--for", "second", "--key", &own]);
    let id = ask(&project);
    assert_eq!(project.refusal(&["grant", &id]), "signature-required");
    assert_eq!(
        project.refusal(&["grant", &id, "--key", &other]),
        "signature-required"
    );
    assert_eq!(
        project.refusal(&["grant", &id, "--key", &own, "--as", "third"]),
        "actor-not-signer"
    );
    project.shell(PUSH).now().asks();
    project.ok(&["grant", &id, "--key", &other, "--as", "second"]);
    project.shell(PUSH).now().allows().says("human:second");
}

#[test]
fn the_console_grants_with_a_key_and_says_when_it_has_none() {
    let (project, key) = signed_project();
    let (hook, _) = project.shell(PUSH).ask();
    let mut keyless = Terminal::open(&project.command(&[]));
    keyless.armed().press("y").sees("must be signed");
    let mut console = Terminal::open(&project.command(&["console", "--key", &key]));
    console.armed().press("y");
    hook.answer().allows();
}

#[test]
fn saying_no_needs_no_key() {
    let (project, _) = signed_project();
    project.ok(&["deny", &ask(&project)]);
    project.shell(PUSH).now().denies("hook-rejected");
    let denied = project.json(&["log", "search", "--decision", "denied"]);
    assert_eq!(denied["decision"], "rejected");
}

#[test]
fn nobody_locks_themselves_out() {
    let project = Project::new();
    let (before, unheld) = (policy(&project), key(&project, 2));
    assert_eq!(
        project.refusal(&["signer", "add", &unheld]),
        "signature-required"
    );
    assert_eq!(policy(&project), before);
    project.shell("ls").now().allows();
}

#[test]
fn enrolling_attests_no_other_edit() {
    let project = Project::new();
    project.write(
        "APPROVAL.md",
        policy(&project).replace("manual", "autonomous"),
    );
    let key = key(&project, 1);
    assert_eq!(
        project.refusal(&["signer", "add", "--key", &key]),
        "policy-not-attested"
    );
}

#[test]
fn removing_the_signers_takes_a_signer() {
    let project = Project::new();
    let (unsigned, key) = (policy(&project), key(&project, 1));
    project.ok(&["signer", "add", "--key", &key]);
    project.write("APPROVAL.md", unsigned);
    assert_eq!(project.refusal(&["policy", "attest"]), "signature-required");
    project.ok(&["policy", "attest", "--key", &key]);
    assert_eq!(project.json(&["signer", "list"])["signers"], json!([]));
    project.ok(&["grant", &ask(&project)]);
}

#[test]
fn a_change_of_signers_ends_standing_grants_and_the_window() {
    let project = Project::new();
    project.ok(&["grant", &ask(&project), "--always", "exact", "--for", "1h"]);
    project.ok(&["gate", "open", "--for", "1h", "--reason", "a demo"]);
    let key = key(&project, 1);
    project.ok(&["signer", "add", "--key", &key]);
    project.ok(&[
        "grant",
        &ask(&project),
        "--always",
        "exact",
        "--for",
        "1h",
        "--key",
        &key,
    ]);
    project.shell(PUSH).now().allows();
    project.shell(PUSH).now().allows().says("standing grant");
}

#[test]
fn a_repair_keeps_the_signers_wherever_the_log_was_cut() {
    for kept in 0..=2 {
        let (project, key) = signed_project();
        ask(&project);
        project.rechain(project.records().into_iter().take(kept));
        assert_eq!(project.refusal(&["log", "repair"]), "signature-required");
        project.ok(&["log", "repair", "--key", &key]);
        assert_eq!(
            project.refusal(&["grant", &ask(&project)]),
            "signature-required"
        );
    }
}

#[test]
fn a_repair_is_no_way_to_a_policy_without_signers() {
    let project = Project::new();
    let (unsigned, key) = (policy(&project), key(&project, 1));
    project.ok(&["signer", "add", "--key", &key]);
    project.rechain(project.records().into_iter().take(1));
    project.write("APPROVAL.md", unsigned);
    assert_eq!(project.refusal(&["log", "repair"]), "signers-unknown");
    project
        .shell("ls")
        .now()
        .denies("hook-gate-refused:log-corrupt");
}

#[test]
fn enrolling_on_a_full_disk_leaves_the_policy_whole() {
    let project = Project::new();
    let (key, before) = (key(&project, 1), policy(&project));
    let line = "ulimit -f 1 && exec \"$0\" signer add --key \"$1\"";
    let mut limited = project.program("bash");
    limited.args(["-c", line, crate::support::BINARY, &key]);
    assert_eq!(limited.output().unwrap().status.code(), Some(4));
    assert_eq!(policy(&project), before);
    project.shell("ls").now().allows();
}
