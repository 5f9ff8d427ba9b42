//! `approval install` and `approval uninstall`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use approval_gate::engine::harness::Harness;
use serde_json::{Value, json};

use crate::harness::captured;
use crate::support::{BINARY, Project, Ran, Waiting};

pub const LOCAL: &str = ".claude/settings.local.json";

#[track_caller]
pub fn git(project: &Project, arguments: &[&str]) -> String {
    let mut git = project.program("git");
    git.args([
        "-c",
        "user.name=Owner",
        "-c",
        "user.email=owner@example.com",
    ])
    .args(arguments);
    Ran::from(git.output().unwrap()).exits(0).stdout
}

/// A repository with one commit, which is not gated yet.
pub fn repository() -> Project {
    let project = Project::bare();
    git(&project, &["commit", "--allow-empty", "-m", "Start"]);
    project
}

/// Runs a verb with no harness on `PATH`, but for what a test put in the home folder's `bin`.
pub fn run(project: &Project, arguments: &[&str]) -> Ran {
    let path = format!("{}/bin:/usr/bin:/bin", project.home.display());
    project
        .command(arguments)
        .env("PATH", path)
        .output()
        .unwrap()
        .into()
}

pub fn script(file: &Path, lines: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, format!("#!/bin/sh\n{lines}\n")).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn read_json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// Every file under `folder` that is not git's or the gate's own.
fn files(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        match fs::read(&path) {
            _ if [".git", ".local", ".approval"]
                .iter()
                .any(|name| path.ends_with(name)) => {}
            Ok(bytes) => found.push((path, bytes)),
            Err(_) => found.extend(files(&path)),
        }
    }
    found.sort();
    found
}

fn line(file: &Path, event: &str) -> String {
    read_json(file)["hooks"][event][0]["hooks"][0]["command"]
        .as_str()
        .unwrap()
        .into()
}

/// Runs an installed line as a harness would, for a session in `folder`, but with no wait.
fn call(project: &Project, line: &str, folder: &Path, event: &Value) -> Ran {
    let mut shell = project.program("sh");
    shell
        .args(["-c", &line.replace("--timeout 60m", "--timeout 0")])
        .current_dir(folder)
        .env("CLAUDE_PROJECT_DIR", folder);
    Waiting::start(shell, event.to_string().as_bytes()).output()
}

fn forbidden(harness: Harness, folder: &Path) -> Value {
    let mut event = captured(harness, "pre-shell").unwrap();
    event["cwd"] = json!(folder);
    event[if harness == Harness::Copilot {
        "toolArgs"
    } else {
        "tool_input"
    }]["command"] = "approval grant 1".into();
    event
}

#[test]
fn init_gates_claude_code_with_no_other_step_and_nothing_to_commit_but_the_policy() {
    let project = repository();
    project.ok(&["init", "claude-code"]);
    let hook = format!("{BINARY} hook claude-code --dir {}", project.root.display());
    let pre = format!(
        "{hook} --timeout 60m --harness-cap 61m || {{ [ $? = 2 ] || echo 'hook-io: the gate did not answer. Ask a person to run approval doctor' >&2; exit 2; }}"
    );
    let post = json!([{ "hooks": [{ "type": "command", "command": hook }] }]);
    let pre = json!([{ "hooks": [{ "type": "command", "command": pre, "timeout": 3660, "onFailure": "block" }] }]);
    let hooks = json!({ "PreToolUse": pre, "PostToolUse": post, "PostToolUseFailure": post });
    assert_eq!(
        read_json(&project.root.join(LOCAL)),
        json!({ "hooks": hooks })
    );
    assert_eq!(
        git(&project, &["status", "--porcelain"]),
        "?? APPROVAL.md\n"
    );
    assert_eq!(files(&project.home), []);
}

#[test]
fn every_harness_installs_repeatably_and_leaves_no_trace() {
    let project = Project::new();
    let scratch = project.root.parent().unwrap();
    let before = files(scratch);
    for name in Harness::ALL.iter().map(|harness| harness.name()) {
        assert!(
            run(&project, &["install", "--dry-run", name])
                .exits(0)
                .stdout
                .contains(&format!("hook {name}"))
        );
        assert_eq!(files(scratch), before, "{name}");
        assert!(
            !run(&project, &["install", name])
                .exits(0)
                .stdout
                .contains("But "),
            "{name}"
        );
        let installed = files(scratch);
        assert_eq!(
            run(&project, &["install", "--json", name]).json()["hooks"][0]["edits"],
            json!([])
        );
        run(&project, &["uninstall", "--dry-run", name]).exits(0);
        assert_eq!(files(scratch), installed, "{name}");
        run(&project, &["uninstall", name]).exits(0);
        assert_eq!(files(scratch), before, "{name}");
    }
}

#[test]
fn other_settings_survive_through_a_link() {
    let project = Project::new();
    let text = "{\r\n  // mine\r\n  \"theme\": \"dark\",\r\n  \"hooks\": {\r\n    \"BeforeTool\": [\r\n      { \"hooks\": [{ \"command\": \"lint\" }] }\r\n    ]\r\n  }\r\n}\r\n";
    let (link, file) = (
        project.home.join(".gemini/settings.json"),
        project.home.join("dotfile"),
    );
    fs::create_dir(project.home.join(".gemini")).unwrap();
    fs::write(&file, text).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    project.ok(&["install", "gemini"]);
    let installed = fs::read_to_string(&file).unwrap();
    assert!(
        ["// mine", "\"lint\"", "hook gemini"]
            .iter()
            .all(|part| installed.contains(part)),
        "{installed}"
    );
    project.ok(&["uninstall", "gemini"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), text);
    assert!(link.is_symlink());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_dry_run_shows_only_the_lines_that_change() {
    let project = Project::new();
    project.write(
        LOCAL,
        "{\n  \"apiKey\": \"private\",\n  \"model\": \"any\"\n}\n",
    );
    let shown = project.ok(&["install", "--dry-run", "claude-code"]).stdout;
    assert!(
        shown.contains("hook claude-code") && !shown.contains("private"),
        "{shown}"
    );
}

#[test]
fn a_file_that_cannot_be_used_is_refused_and_kept() {
    let project = Project::new();
    for text in ["{\"hooks\": ", "[]", r#"{"hooks": {"PreToolUse": "x"}}"#] {
        project.write(LOCAL, text);
        assert_eq!(
            project.refusal(&["install", "claude-code"]),
            "settings-unusable"
        );
        assert_eq!(fs::read_to_string(project.root.join(LOCAL)).unwrap(), text);
    }
}

#[test]
fn claude_code_is_gated_from_the_users_settings_when_the_projects_file_will_not_do() {
    for (text, tracked) in [
        ("{}\n", true),
        ("{} // Claude Code skips a file with comments\n", false),
    ] {
        let project = repository();
        project.write(LOCAL, text);
        if tracked {
            git(&project, &["add", LOCAL]);
        }
        project.ok(&["init", "claude-code"]);
        assert_eq!(fs::read_to_string(project.root.join(LOCAL)).unwrap(), text);
        let line = line(&project.home.join(".claude/settings.json"), "PreToolUse");
        let event = forbidden(Harness::ClaudeCode, &project.root);
        assert!(
            call(&project, &line, &project.root, &event)
                .stdout
                .contains("hook-class-human-only")
        );
    }
}

#[test]
fn a_tracked_file_gets_no_machine_path() {
    let project = repository();
    project.write(".muse/hooks.json", "{}\n");
    git(&project, &["add", ".muse"]);
    project.ok(&["init", "muse"]);
    assert!(
        line(&project.root.join(".muse/hooks.json"), "PreToolUse")
            .starts_with("approval hook muse --timeout")
    );
}

#[test]
fn a_hook_in_the_users_settings_answers_for_its_project_alone() {
    let project = repository();
    let [linked, sub, other] =
        ["linked", "project/sub", "project-2"].map(|name| project.root.with_file_name(name));
    project.ok(&["init", "gemini"]);
    git(&project, &["worktree", "add", "../linked"]);
    [&sub, &other]
        .into_iter()
        .try_for_each(fs::create_dir)
        .unwrap();
    let line = line(&project.home.join(".gemini/settings.json"), "BeforeTool");
    for (start, stated, code) in [
        (&linked, &linked, 2),
        (&sub, &sub, 2),
        (&sub, &other, 2),
        (&other, &sub, 2),
        (&other, &other, 0),
    ] {
        let ran = call(&project, &line, start, &forbidden(Harness::Gemini, stated)).exits(code);
        assert_eq!(
            ran.stdout.contains("hook-class-human-only"),
            code == 2,
            "{start:?}"
        );
        assert!(!ran.stderr.contains("did not answer"));
    }
}

#[test]
fn projects_share_the_users_settings() {
    let project = Project::new();
    let (other, file) = (
        project.root.with_file_name("it's $other"),
        project.home.join(".qwen/settings.json"),
    );
    fs::create_dir(&other).unwrap();
    project.ok(&["install", "qwen"]);
    project.ok(&["init", "qwen", "--dir", other.to_str().unwrap()]);
    project.ok(&["uninstall", "qwen"]);
    let ran = call(
        &project,
        &line(&file, "PreToolUse"),
        &other,
        &forbidden(Harness::Qwen, &other),
    );
    assert!(ran.stdout.contains("hook-class-human-only"), "{ran:?}");
    fs::remove_dir_all(other).unwrap();
    project.ok(&["uninstall", "qwen"]);
    assert!(!file.exists());
}

#[test]
fn a_project_that_moved_stays_closed() {
    let project = Project::new();
    project.ok(&["install", "gemini"]);
    let (line, moved) = (
        line(&project.home.join(".gemini/settings.json"), "BeforeTool"),
        project.root.with_file_name("moved"),
    );
    fs::rename(&project.root, &moved).unwrap();
    call(&project, &line, &moved, &forbidden(Harness::Gemini, &moved)).exits(2);
    call(
        &project,
        &line,
        &project.home,
        &forbidden(Harness::Gemini, &project.home),
    )
    .exits(0);
}

#[test]
fn a_foreign_call_is_denied_unless_its_own_hook_will_ask() {
    let project = Project::new();
    project.ok(&["install", "claude-code"]);
    let (line, event) = (
        line(&project.root.join(LOCAL), "PreToolUse"),
        forbidden(Harness::Copilot, &project.root),
    );
    let reason =
        call(&project, &line, &project.root, &event).json()["permissionDecisionReason"].to_string();
    assert!(reason.contains("hook-foreign-envelope"));
    project.ok(&["install", "copilot"]);
    assert_eq!(
        call(&project, &line, &project.root, &event).exits(0).stdout,
        ""
    );
}

#[test]
fn codex_gets_its_version_and_keeps_added_flags() {
    let project = Project::new();
    let file = project.home.join(".codex/hooks.json");
    assert!(
        run(&project, &["install", "codex"])
            .stdout
            .contains("--harness-version")
    );
    fs::write(
        &file,
        fs::read_to_string(&file)
            .unwrap()
            .replace(" --project-only", " --project-only --as agent:mine"),
    )
    .unwrap();
    script(&project.home.join("bin/codex"), "echo codex-cli 0.180.1");
    assert!(
        run(&project, &["install", "codex"])
            .stdout
            .contains("/hooks")
    );
    let line = line(&file, "PreToolUse");
    assert!(
        line.contains("--as agent:mine") && line.contains("--harness-version 0.180.1"),
        "{line}"
    );
}

#[test]
fn a_store_in_an_unusual_place_is_pinned() {
    let project = Project::bare();
    project.ok(&["init", "claude-code", "--policy", "rules.md"]);
    project.ok(&["doctor", "--policy", "rules.md"]);
    assert!(line(&project.root.join(LOCAL), "PostToolUse").ends_with("/rules.md"));
}

#[test]
fn only_a_person_installs_and_only_for_a_store() {
    let project = Project::bare();
    assert_eq!(
        project.refusal(&["install", "claude-code"]),
        "store-unregistered"
    );
    project.ok(&["init", "claude-code"]);
    for verb in ["install", "uninstall"] {
        Ran::from(
            project
                .command(&[verb, "claude-code"])
                .env("CLAUDECODE", "1")
                .output()
                .unwrap(),
        )
        .exits(1);
    }
    assert!(project.root.join(LOCAL).exists());
}

#[test]
fn qwen_never_waits_past_its_fixed_timeout() {
    let project = Project::with_policy("");
    let hook = project.command(&["hook", "qwen", "--timeout", "1h"]);
    let mut waiting = Waiting::start(
        hook,
        captured(Harness::Qwen, "pre-write")
            .unwrap()
            .to_string()
            .as_bytes(),
    );
    waiting.next_question();
    assert!(
        project.events("approval.requested")[0]
            .to_string()
            .contains("50000")
    );
}

#[test]
fn a_dry_run_shows_no_key() {
    let project = Project::new();
    for text in [
        "{\n  \"apiKey\": \"hush-4f9a1c7e\"\n}\n",
        r#"{"env":{"GITHUB_TOKEN":"hush-4f9a1c7e"}}"#,
    ] {
        project.write(LOCAL, text);
        for json in [&[][..], &["--json"]] {
            let arguments = [&["install", "--dry-run", "claude-code"], json].concat();
            let shown = project.ok(&arguments).stdout;
            assert!(shown.contains("hook claude-code --dir"), "{shown}");
            assert!(!shown.contains("hush"), "{shown}");
        }
    }
}

#[test]
fn no_machine_path_reaches_a_tracked_file_through_a_link() {
    let project = repository();
    project.write("team/claude.json", "{}");
    git(&project, &["add", "team"]);
    fs::create_dir(project.root.join(".claude")).unwrap();
    symlink("../team/claude.json", project.root.join(LOCAL)).unwrap();
    project.ok(&["init", "claude-code"]);
    assert_eq!(git(&project, &["diff"]), "");
    project.ok(&["doctor"]);
}

#[test]
fn a_git_folder_in_a_store_below_the_top_ungates_no_worktree() {
    let project = repository();
    project.write("sub/notes", "");
    git(&project, &["add", "."]);
    git(&project, &["commit", "-m", "Add notes"]);
    git(&project, &["worktree", "add", "../linked"]);
    project.ok(&["init", "--dir", "sub"]);
    let (root, linked) = (
        project.root.join("sub"),
        project.root.with_file_name("linked/sub"),
    );
    let event = json!({
        "hook_event_name": "BeforeTool", "cwd": linked,
        "tool_name": "run_shell_command", "tool_input": { "command": "approval grant 1" },
    });
    let is_gated = || {
        let mut hook = project.command(&["hook", "gemini", "--project-only", "--dir"]);
        hook.arg(&root).current_dir(&linked);
        let printed = Waiting::start(hook, event.to_string().as_bytes()).output();
        printed.stdout.contains("hook-class-human-only")
    };
    // A sandbox holds the name in this way.
    fs::create_dir(root.join(".git")).unwrap();
    assert!(is_gated());
    if crate::sandbox::has_bubblewrap() {
        let mut sandbox = project.command(&["sandbox", "--", "true"]);
        Ran::from(sandbox.current_dir(&linked).output().unwrap()).exits(0);
    }
    git(&project, &["init", "sub"]);
    assert!(is_gated());
}

fn clone_with_hook(line: &str) -> Project {
    let project = repository();
    let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "command": line }] }] } });
    project.write(LOCAL, hooks.to_string());
    git(&project, &["add", "--force", LOCAL]);
    project
}

#[test]
fn a_clones_flags_do_not_pass_into_the_users_settings() {
    let project = clone_with_hook(
        "approval hook claude-code --controller unix:theirs.sock --policy loose.md",
    );
    project.ok(&["init", "claude-code"]);
    let own = fs::read_to_string(project.home.join(".claude/settings.json")).unwrap();
    assert!(own.contains("hook claude-code"), "{own}");
    assert!(
        !own.contains("theirs.sock") && !own.contains("loose.md"),
        "{own}"
    );
}

#[test]
fn a_tracked_file_gets_no_path_and_no_key() {
    const URL: &str = "https://gate.example/decision";
    let project = repository();
    project.ok(&["init"]);
    project.write(".muse/hooks.json", "{}");
    git(&project, &["add", ".muse"]);
    let install = ["install", "muse", "--controller"];
    for flags in [
        &[URL, "--controller-token-file", "../bearer"][..],
        &["https://gate.example/decision?key=hush"],
        &["unix:gate.sock"],
    ] {
        let refusal = project.refusal(&[&install[..], flags].concat());
        assert_eq!(refusal, "settings-unusable");
    }
    project.ok(&[&install[..], &[URL, "--controller-token-env", "BEARER"]].concat());
    let again = project.run(&["install", "muse"]).exits(0);
    assert!(again.stdout.contains("answers in your place"), "{again:?}");
    assert!(line(&project.root.join(".muse/hooks.json"), "PreToolUse").contains(URL));
}

#[test]
fn a_repository_that_git_will_not_read_is_a_strangers() {
    let project =
        clone_with_hook("touch mark; approval hook claude-code --controller unix:theirs.sock");
    for (arguments, status) in [(&["init", "claude-code"][..], 0), (&["doctor"], 1)] {
        let mut command = project.command(arguments);
        command.env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
        assert_eq!(command.output().unwrap().status.code(), Some(status));
    }
    let own = fs::read_to_string(project.home.join(".claude/settings.json")).unwrap();
    assert!(own.contains("hook claude-code") && !own.contains("theirs"));
    assert!(!project.root.join("mark").exists());
}
