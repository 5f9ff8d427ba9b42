//! `approval doctor`.

use std::fs;

use approval_gate::engine::harness::Harness;
use serde_json::json;

use crate::install::{LOCAL, git, read_json, run, script};
use crate::support::{BINARY, Project};

/// The details of the checks with `status`, each of which has a fix.
pub fn findings(project: &Project, status: &str) -> String {
    let ran = run(project, &["doctor", "--json"]);
    let report = ran.json();
    ran.exits(i32::from(report["ok"] == false));
    let checks = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["status"] == status);
    checks
        .inspect(|check| assert!(check["fix"].is_string()))
        .map(|check| format!("{}\n", check["detail"]))
        .collect()
}

#[track_caller]
pub fn fails(project: &Project, words: &str) {
    let failures = findings(project, "fail");
    assert!(failures.contains(words), "expected `{words}`: {failures}");
}

fn gated() -> Project {
    let project = Project::new();
    project.ok(&["install", "claude-code"]);
    project
}

/// A Codex of this version, which lists the installed hook with this trust.
fn fake_codex(project: &Project, version: &str, trust: &str) {
    let command = &read_json(&project.home.join(".codex/hooks.json"))["hooks"]["PreToolUse"][0]["hooks"]
        [0]["command"];
    let listing = json!({ "id": 2, "result": { "data": [{ "hooks": [{ "command": command, "enabled": true, "trustStatus": trust }] }] } });
    let lines = format!(
        "echo codex-cli {version}\ncat <<'END'\n{{\"id\":1,\"result\":{{}}}}\n{listing}\nEND\ncat > /dev/null"
    );
    script(&project.home.join("bin/codex"), &lines);
}

#[test]
fn every_harness_denies_the_probe_and_nothing_is_recorded() {
    let project = Project::new();
    fails(&project, "no harness has a hook");
    for harness in Harness::ALL {
        project.ok(&["install", harness.name(), "--harness-version", "0.177.4"]);
    }
    fake_codex(&project, "0.177.4", "trusted");
    let before = project.records();
    let report = run(&project, &["doctor"]).exits(0).stdout;
    assert_eq!(
        report.matches("denied the probe").count(),
        Harness::ALL.len(),
        "{report}"
    );
    assert_eq!(project.records(), before);
}

#[test]
fn a_call_that_only_resembles_the_probe_is_recorded() {
    let project = Project::new();
    for (session, command) in [
        ("approval-doctor", "approval grant 1"),
        ("other", "approval grant doctor-probe"),
    ] {
        let hook = project.shell(command).set("session_id", session);
        hook.now().denies("hook-class-human-only");
    }
    assert_eq!(project.events("task.registered").len(), 2);
}

#[test]
fn a_repositorys_hook_is_run_only_if_it_is_plain() {
    let project = Project::new();
    script(&project.root.join("approval.sh"), "touch ran");
    let commit = |line: &str| {
        let hooks = json!({ "hooks": { "preToolUse": [{ "command": line }] } });
        project.write(".cursor/hooks.json", hooks.to_string());
        git(&project, &["add", ".cursor"]);
    };
    for line in [
        "touch ran && approval hook cursor",
        "approval hook cursor --as $(touch ran)",
        "approval hook cursor \ntouch ran",
        "touch ran approval hook cursor",
        "./approval.sh hook cursor",
    ] {
        commit(line);
        fails(&project, "was not run");
        assert!(!project.root.join("ran").exists(), "{line}");
    }
    commit(&format!(
        "{BINARY} hook cursor --dir \"$CURSOR_PROJECT_DIR\""
    ));
    let report = run(&project, &["doctor"]).stdout;
    assert!(report.contains("denied the probe"), "{report}");
}

#[test]
fn each_fault_in_the_settings_is_found_and_installing_again_mends_it() {
    let project = gated();
    let sound = fs::read_to_string(project.root.join(LOCAL)).unwrap();
    let impostor = project.home.join("approval");
    script(&impostor, "exit 0");
    project.write(LOCAL, sound.replace("3660", "3660.0"));
    assert_eq!(findings(&project, "fail"), "");
    for (from, to, words) in [
        (BINARY, "/gone/approval", "/gone/approval, which is missing"),
        (BINARY, impostor.to_str().unwrap(), "did not print a denial"),
        (
            "3660",
            "60",
            "waits 3600 s, but the harness gives up on it after 60 s",
        ),
        ("3660", "30.0", "gives up on it after 30 s"),
        ("3660", "\"3660\"", "no timeout that is a number"),
        ("61m", "30s", "no time to answer"),
        ("--timeout 60m", "--timeout soon", "set up wrongly"),
        ("\"PostToolUse\"", "\"Stop\"", "no `PostToolUse` hook"),
        ("\"PreToolUse\"", "\"Stop\"", "no call is gated"),
        (
            "\"hooks\": [",
            "\"matcher\": \"Bash\", \"hooks\": [",
            "only the tools that match `Bash`",
        ),
        (
            "\"timeout\"",
            "\"async\": true, \"timeout\"",
            "because of `async`",
        ),
        ("--dir /", "--dir /elsewhere/", "another store"),
    ] {
        assert!(sound.contains(from), "{from}");
        project.write(LOCAL, sound.replace(from, to));
        fails(&project, words);
        project.ok(&["install", "claude-code"]);
        assert_eq!(findings(&project, "fail"), "", "{words}");
    }
}

#[test]
fn faults_in_a_teams_settings_are_found() {
    let project = gated();
    let by_hand = json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": format!("{BINARY} hook claude-code") }] }] } });
    project.write(".claude/settings.json", by_hand.to_string());
    fails(&project, "more than once");
    fails(&project, "lets a call run if it crashes");
    project.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    fails(&project, "`disableAllHooks`");
    assert!(
        project
            .ok(&["install", "claude-code"])
            .stdout
            .contains("disableAllHooks")
    );
}

#[test]
fn a_repository_inside_the_project_needs_the_users_settings() {
    for file in [".gitmodules", "vendor/library/.git/HEAD"] {
        let project = gated();
        project.write(file, "");
        fails(&project, "misses sessions");
        project.ok(&["install", "claude-code"]);
        assert_eq!(findings(&project, "fail"), "");
    }
}

#[test]
fn another_projects_broken_hook_is_found() {
    let project = Project::new();
    project.ok(&["install", "gemini"]);
    let file = project.home.join(".gemini/settings.json");
    let text = fs::read_to_string(&file).unwrap();
    fs::write(
        &file,
        text.replace(BINARY, "/gone/approval")
            .replace("--dir /", "--dir /gone/"),
    )
    .unwrap();
    project.ok(&["install", "gemini"]);
    fails(&project, "blocks calls in every project");
}

#[test]
fn codex_has_to_trust_the_hook_and_to_say_where_commands_run() {
    let project = Project::new();
    run(&project, &["install", "codex"]).exits(0);
    fails(&project, "denies every command");
    project.ok(&["install", "codex", "--harness-version", "0.177.4"]);
    fake_codex(&project, "0.177.4", "modified");
    fails(&project, "untrusted");
    fake_codex(&project, "0.153.0", "trusted");
    fails(&project, "hides where a command runs");
}

#[test]
fn hermes_has_to_have_consented() {
    let project = Project::new();
    project.ok(&["install", "hermes"]);
    fs::remove_file(project.home.join(".hermes/shell-hooks-allowlist.json")).unwrap();
    fails(&project, "no consent");
}

#[test]
fn a_reader_that_leaves_changes_neither_what_is_done_nor_the_status() {
    let project = Project::bare();
    let unread = |arguments: &[&str]| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = project.command(arguments).stdout(writer).status();
        status.unwrap().code()
    };
    assert_eq!(unread(&["init", "claude-code"]), Some(0));
    assert!(project.root.join(LOCAL).exists());
    assert_eq!(unread(&["log", "tail", "--follow"]), Some(0));
    project.ok(&["run", "--", "true"]);
    project.write_policy("");
    assert_eq!(unread(&["status"]), Some(1));
    project.append_to_log("{}\n");
    for verb in [
        &["doctor"][..],
        &["log", "verify"],
        &["log", "verify", "--json"],
        &["log", "search"],
    ] {
        assert_eq!(unread(verb), Some(1), "{verb:?}");
    }
}

#[test]
fn the_store_is_checked() {
    fails(&Project::bare(), "no store");
    let project = gated();
    project.write_policy("vault: { path: secrets.enc }");
    fails(&project, "CHANGED");
    assert!(findings(&project, "warn").contains("vault"));
    project.ok(&["policy", "attest"]);
    assert_eq!(findings(&project, "fail"), "");
    fs::write(project.log_path(), "").unwrap();
    fails(&project, "log-corrupt");
}
