//! A call asks, a person answers, and the grant is spent once.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::Project;

const PUSH: &str = "git push origin main";

#[test]
fn a_harmless_call_runs_and_is_recorded() {
    let project = Project::new();
    project.shell("ls -la").now().allows();
    let start = &project.events("execution.started")[0]["payload"];
    assert_eq!(
        (&start["class"], &start["summary"]),
        (&json!("read.shell"), &json!("ls -la"))
    );
    assert_eq!(project.records().len(), 2);
    assert_eq!(project.json(&["log", "verify"])["status"], "clean");
}

#[test]
fn a_waiting_call_runs_once_granted() {
    let project = Project::new();
    let (waiting, id) = project.shell(PUSH).ask();
    assert_eq!(
        project.json(&["show", &id])["payload"],
        json!({ "command": PUSH, "cwd": project.root })
    );
    let granted = project.json(&["grant", &id]);
    waiting.answer().allows().says("human:owner");
    let start = &project.events("execution.started")[0]["payload"];
    assert_eq!(
        (&start["grant_seq"], &start["grant_origin"]),
        (&granted["seq"], &json!("direct"))
    );
    project.shell(PUSH).now().asks();
}

#[test]
fn a_denial_carries_the_note_and_stands_for_a_retry() {
    let project = Project::new();
    let (waiting, id) = project.shell(PUSH).ask();
    project.ok(&["deny", &id, "--note", "open a pull request"]);
    waiting
        .answer()
        .denies("hook-rejected")
        .says("vcs.push.main")
        .says("open a pull request");
    let records = project.records().len();
    project
        .shell(PUSH)
        .now()
        .denies("hook-rejected")
        .says("open a pull request");
    assert_eq!(project.records().len(), records);
    assert_eq!(project.refusal(&["grant", &id]), "already-decided");
}

#[test]
fn a_retry_adopts_the_question_then_carries_the_grant_once() {
    let project = Project::new();
    let timed_out = project
        .shell(PUSH)
        .now()
        .asks()
        .says("retry exactly the same call");
    assert!(
        timed_out.stderr.contains("no console is watching"),
        "{timed_out:?}"
    );
    project.shell(PUSH).now().asks();
    assert_eq!(project.events("approval.requested").len(), 1);
    project.ok(&["grant", &project.question()]);

    project.write("sub/file", "");
    project.shell("git push origin main ").now().asks();
    project
        .shell(PUSH)
        .set("cwd", project.root.join("sub").to_str())
        .now()
        .asks();
    project
        .shell(PUSH)
        .with(&["--as", "agent:other"])
        .now()
        .asks();
    project.shell(PUSH).now().allows();
    project.shell(PUSH).now().asks();
    assert_eq!(
        project.events("execution.started")[0]["payload"]["grant_origin"],
        "carried"
    );
}

#[test]
fn several_classes_are_one_question() {
    let project = Project::new();
    let (waiting, id) = project
        .shell("ls && npm install left-pad && git push origin main")
        .ask();
    let queue = project.json(&["queue"]);
    assert_eq!(
        (
            queue["pending"].as_array().unwrap().len(),
            project.question()
        ),
        (2, id)
    );
    project.ok(&["grant", queue["pending"][1]["action_key"].as_str().unwrap()]);
    waiting.answer().allows();
    assert_eq!(
        (
            project.events("approval.granted").len(),
            project.events("execution.started").len()
        ),
        (2, 3)
    );
}

#[test]
fn a_call_id_that_is_used_again_does_not_share_an_answer() {
    let project = Project::new();
    let same_id = |command| project.shell(command).set("tool_use_id", "same");
    same_id(PUSH).now().asks();
    same_id("git push origin HEAD:main").now().asks();
    same_id("ls").now().allows();
    project.ok(&["grant", &project.pending()[0]]);
    same_id("git push origin HEAD:main").now().asks();
    same_id(PUSH).now().allows();
}

#[test]
fn withdrawing_and_revoking_authorize_nothing() {
    let project = Project::new();
    let (waiting, id) = project.shell(PUSH).ask();
    assert_eq!(project.refusal(&["revoke", &id]), "not-granted");
    assert_eq!(
        project.refusal(&["withdraw", &id, "--as", "agent:other"]),
        "not-requester"
    );
    project.ok(&["withdraw", &id]);
    waiting.answer().denies("hook-withdrawn");
    assert_eq!(project.refusal(&["grant", &id]), "request-withdrawn");

    project.shell(PUSH).now().asks();
    let id = project.question();
    project.ok(&["grant", &id]);
    project.ok(&["revoke", &id]);
    project.shell(PUSH).now().asks();
    project.ok(&["withdraw", &project.question(), "--as", "agent:claude-code"]);
    assert_eq!(project.events("execution.started").len(), 0);
}

#[test]
fn a_signal_withdraws_what_the_call_opened_and_an_adopter_asks_anew() {
    let project = Project::new();
    let (opener, id) = project.shell(PUSH).ask();
    let (mut adopter, adopted) = project.shell(PUSH).ask();
    assert_eq!(adopted, id);
    opener.signal(Signal::TERM);
    opener.answer().denies("hook-interrupted");
    assert_eq!(
        project.events("approval.withdrawn")[0]["payload"]["reason"],
        "cancelled"
    );

    let second = adopter.next_question();
    let (other, _) = project.shell(PUSH).ask();
    other.signal(Signal::INT);
    other.answer().denies("hook-interrupted");
    assert_eq!(project.question(), second);
}

#[test]
fn a_signal_that_comes_with_the_grant_spends_nothing() {
    let project = Project::new();
    let (waiting, id) = project.shell(PUSH).ask();
    // A hook that is stopped while it holds the lock would block the grant.
    let folder = fs::File::open(project.log_path().parent().unwrap()).unwrap();
    folder.lock().unwrap();
    waiting.signal(Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(100));
    drop(folder);
    project.ok(&["grant", &id]);
    waiting.signal(Signal::TERM);
    waiting.signal(Signal::CONT);
    waiting.answer().denies("hook-interrupted");
    assert_eq!(project.events("execution.started").len(), 0);
}

#[test]
fn an_edited_policy_allows_nothing_until_attested_and_then_voids_old_questions() {
    let project = Project::new();
    project.shell("npm publish").now().asks();
    project.ok(&["grant", &project.question()]);
    let (waiting, id) = project.shell(PUSH).ask();
    project.write_policy("classes: { vcs.push.main: { autonomy: autonomous } }");
    project
        .shell("ls")
        .now()
        .denies("hook-gate-refused:policy-not-attested")
        .says("approval policy attest");
    assert_eq!(project.refusal(&["grant", &id]), "policy-not-attested");
    project.ok(&["policy", "attest"]);
    waiting.answer().allows();
    assert_eq!(project.refusal(&["grant", &id]), "policy-drift");
    project.shell("npm publish").now().asks();
}

#[test]
fn a_policy_that_does_not_load_denies_and_cannot_be_attested() {
    let project = Project::new();
    project.write_policy("clases: {}");
    project
        .shell("ls")
        .now()
        .denies("hook-policy-unavailable")
        .says("line 3")
        .says("`classes`");
    assert_eq!(project.refusal(&["policy", "attest"]), "policy-invalid");
    assert_eq!(
        project
            .ok(&["policy", "check", "read.shell", "--json"])
            .json()["provenance"],
        "fail-closed"
    );
}

#[test]
fn a_human_only_attempt_is_refused_and_recorded() {
    let project = Project::new();
    project
        .shell("approval grant 12345678")
        .now()
        .denies("hook-class-human-only")
        .says("gate.decide");
    assert_eq!(
        project.events("task.registered")[0]["payload"]["refusal"],
        "hook-class-human-only"
    );
    assert_eq!(project.pending().len(), 0);
}

#[test]
fn payloads_hash_as_approval_md_hashes_them() {
    let project = Project::new();
    project
        .shell("npm install left-pad")
        .set("cwd", "/srv/demo")
        .now()
        .asks();
    let hash = &project.events("approval.requested")[0]["payload"]["payload_hash"];
    assert_eq!(
        hash,
        "bb1d7678384651455ae335b7691a258cddb8c77afccaf02b53d0eb21f759e76b"
    );

    let file = project.root.join("AGENTS.md");
    project.tool("Edit", json!({ "file_path": file, "old_string": "a", "new_string": "b", "replace_all": false })).now().asks();
    let expected = json!({ "tool": "Edit", "rule": "protected-path", "file": file, "before": "a", "after": "b", "replace_all": false });
    assert_eq!(
        project.json(&["show", &project.pending()[1]])["payload"],
        expected
    );
}

#[test]
fn large_integers_do_not_share_a_grant() {
    let project = Project::new();
    let call = |id: u64| project.tool("mcp__chat__delete", json!({ "id": id }));
    call(9_007_199_254_740_993)
        .now()
        .asks()
        .says("harness.tool.unmapped");
    project.ok(&["grant", &project.question()]);
    call(9_007_199_254_740_992).now().asks();
    call(9_007_199_254_740_993).now().allows();
}

#[test]
fn a_denial_reaches_the_agent_while_the_policy_is_being_edited() {
    for edited in ["classes: {}", "classes: {"] {
        let project = Project::new();
        let (waiting, id) = project.shell("npm publish").ask();
        project.write_policy(edited);
        project.ok(&["deny", &id, "--note", "use the beta tag"]);
        waiting
            .answer()
            .denies("hook-rejected")
            .says("use the beta tag");
    }
}
