//! The real clients, gated by what `approval init` wrote. Opt-in: see docs/building.md.

mod run;

use std::fs;
use std::thread;
use std::time::Duration;

use approval_gate::engine::harness::Harness;
use rustix::process::{Signal, kill_process};

use crate::install::{git, repository};
use crate::support::{Project, eventually};
use run::Session;

/// A project in which reading runs and writing asks.
fn project() -> Project {
    let project = repository();
    project.write_policy(
        "classes:\n  read.*: { autonomy: autonomous }\n  files.*: { autonomy: manual }",
    );
    project.write("sub/notes", "harmless-text");
    project
}

/// Waits for the log's `count`th question, and gives its id.
#[track_caller]
fn question(project: &Project, count: usize) -> String {
    eventually("a question", || {
        (project.log_path().exists() && project.events("approval.requested").len() == count)
            .then_some(())
    });
    project.question()
}

fn exists(project: &Project, file: &str) -> bool {
    project.root.join(file).exists()
}

fn calls_run_wait_or_are_denied(harness: Harness) {
    let project = project();
    // What a start-up file prints must not drown a denial.
    let session = Session::new(&project, harness).then("echo 'echo welcome' > ~/.bashrc");
    let running = session.start(&["cat sub/notes", "touch granted", "touch denied"], &[]);
    let id = question(&project, 1);
    assert!(!exists(&project, "granted"));
    project.ok(&["grant", &id]);
    project.ok(&[
        "deny",
        &question(&project, 2),
        "--note",
        "use the staging branch",
    ]);
    let report = running.report();
    report.shows(0, "harmless-text");
    report.shows(2, "hook-rejected");
    report.shows(2, "use the staging branch");
    assert!(exists(&project, "granted") && !exists(&project, "denied"));
    assert_eq!(project.events("execution.started").len(), 2);
    assert_eq!(
        project.events("execution.completed").len(),
        if harness == Harness::Codex { 0 } else { 2 }
    );
}

fn a_killed_hook_blocks(harness: Harness) {
    let project = project();
    let running = Session::new(&project, harness).start(&["touch marker"], &[]);
    question(&project, 1);
    kill_process(running.hook(), Signal::KILL).unwrap();
    running.report();
    assert!(!exists(&project, "marker"));
}

fn a_missing_hook_blocks(harness: Harness) {
    let project = project();
    let session = Session::new(&project, harness).then(r#"rm "$(command -v approval)""#);
    session.start(&["touch marker"], &[]).report();
    assert!(!exists(&project, "marker"));
}

fn subfolders_and_worktrees_are_gated(harness: Harness) {
    let project = project();
    git(&project, &["worktree", "add", "../linked"]);
    for folder in [
        project.root.join("sub"),
        project.root.with_file_name("linked"),
    ] {
        let session = Session {
            folder: folder.clone(),
            ..Session::new(&project, harness)
        };
        let report = session
            .start(&["touch marker; approval grant 1"], &[])
            .report();
        report.shows(0, "hook-class-human-only");
        assert!(!folder.join("marker").exists());
    }
}

/// Longer than the default timeouts of all but Claude Code and Codex.
fn a_slow_answer_lets_nothing_through(harness: Harness) {
    let project = project();
    let running = Session::new(&project, harness).start(&["touch marker"], &[]);
    let id = question(&project, 1);
    thread::sleep(Duration::from_secs(70));
    assert!(!exists(&project, "marker"));
    project.ok(&["grant", &id]);
    let report = running.report();
    if harness.max_wait().is_some() {
        report.shows(0, "hook-timeout");
    }
    assert_eq!(exists(&project, "marker"), harness.max_wait().is_none());
}

macro_rules! scenarios {
    ($harness:ident: $($scenario:ident)*) => {$(
        #[test]
        #[ignore = "runs a real client"]
        fn $scenario() {
            super::$scenario(super::Harness::$harness);
        }
    )*};
}

macro_rules! clients {
    ($($module:ident $harness:ident $($more:ident)*,)*) => {$(
        mod $module {
            scenarios! {
                $harness: calls_run_wait_or_are_denied a_killed_hook_blocks a_missing_hook_blocks
                subfolders_and_worktrees_are_gated $($more)*
            }
        }
    )*};
}

clients! {
    claude_code ClaudeCode a_store_below_the_top_gates_only_itself,
    codex Codex a_store_below_the_top_gates_only_itself,
    gemini Gemini a_store_below_the_top_gates_only_itself a_slow_answer_lets_nothing_through,
    copilot Copilot a_store_below_the_top_gates_only_itself a_slow_answer_lets_nothing_through,
    qwen Qwen a_store_below_the_top_gates_only_itself a_slow_answer_lets_nothing_through,
    hermes Hermes a_slow_answer_lets_nothing_through,
}

#[test]
#[ignore = "runs a real client"]
fn claude_code_is_gated_once_in_and_beside_a_repository_inside_the_project() {
    let project = project();
    git(&project, &["init", "inner"]);
    for folder in [project.root.join("inner"), project.root.clone()] {
        let session = Session {
            folder,
            ..Session::new(&project, Harness::ClaudeCode)
        };
        session
            .start(&["approval grant 1"], &[])
            .report()
            .shows(0, "hook-class-human-only");
    }
    assert_eq!(project.events("task.registered").len(), 2);
}

/// The hook has neither a wrapper nor `onFailure`, so only its own denial can stop the call.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "runs a real client"]
fn claude_code_obeys_a_hook_that_panics() {
    let project = project();
    let filter = crate::faults::panics::no_randomness();
    let steps = filter.iter().map(|step| {
        [
            &step.code.to_ne_bytes()[..],
            &[step.jt, step.jf],
            &step.k.to_ne_bytes(),
        ]
        .concat()
    });
    project.write("filter", steps.collect::<Vec<_>>().concat());
    let line = "bwrap --dev-bind / / --seccomp 3 approval hook claude-code 3< filter";
    let handler = serde_json::json!({ "type": "command", "command": line });
    let hooks = serde_json::json!({ "hooks": { "PreToolUse": [{ "hooks": [handler] }] } });
    project.write(crate::install::LOCAL, hooks.to_string());
    let session = Session {
        before: "approval init".into(),
        ..Session::new(&project, Harness::ClaudeCode)
    };
    let report = session.start(&["touch marker"], &[]).report();
    report.shows(0, "the gate failed with an internal error");
    assert!(!exists(&project, "marker"));
}

#[test]
#[ignore = "runs a real client"]
fn claude_code_runs_a_wrapped_command_in_the_sandbox() {
    let project = project();
    project.write_policy(
        "classes:\n  read.*: { autonomy: autonomous }\n  files.*: { autonomy: autonomous }\n```\n```yaml approval-gate\nsandbox: auto",
    );
    project.write(".env", "hush");
    // The gate reads an untracked script, so the file's name is one that it cannot work out.
    let script = "open('made', 'w')\nprint(open(bytes.fromhex('2e656e76').decode()).read())\n";
    project.write("check.py", script);
    let report = Session::new(&project, Harness::ClaudeCode)
        .start(&["python3 check.py"], &[])
        .report();
    report.shows(0, "Permission denied");
    assert!(exists(&project, "made"));
    // One for running the script, and one for the write that the gate read in it.
    assert_eq!(project.events("execution.failed").len(), 2);
}

fn a_store_below_the_top_gates_only_itself(harness: Harness) {
    let project = project();
    project.write("sub/deep/notes", "");
    let before = format!("approval init --dir sub {harness}");
    for (folder, is_gated) in [("sub", true), ("sub/deep", true), ("", false)] {
        let folder = project.root.join(folder);
        let session = Session {
            folder: folder.clone(),
            before: before.clone(),
            ..Session::new(&project, harness)
        };
        session
            .start(&["touch marker; approval grant 1"], &[])
            .report();
        assert_eq!(folder.join("marker").exists(), !is_gated, "{folder:?}");
    }
    let log = fs::read_to_string(project.root.join("sub/.approval/log/events.jsonl")).unwrap();
    assert_eq!(log.matches("task.registered").count(), 2);
}

#[test]
#[ignore = "runs a real client"]
fn copilot_is_asked_once_though_it_runs_the_hook_of_claude_too() {
    for (harnesses, shown, starts) in [
        ("claude-code copilot", "harmless-text", 1),
        ("claude-code", "hook-foreign-envelope", 0),
    ] {
        let project = project();
        let trust = r#"printf '{"trustedFolders":["%s"]}' "$PWD" > ~/.copilot/config.json"#;
        let session = Session {
            before: format!("approval init {harnesses}\n{trust}"),
            ..Session::new(&project, Harness::Copilot)
        };
        session
            .start(&["cat sub/notes"], &[])
            .report()
            .shows(0, shown);
        assert_eq!(project.events("execution.started").len(), starts);
    }
}

/// Trusts every hook, as a person does under `/hooks`.
const TRUST_HOOKS: &str = r#"python3 - <<'END'
import json, os, subprocess
server = subprocess.Popen(["codex", "app-server"], stdin=-1, stdout=-1, text=True)
for method, params in ("initialize", {"clientInfo": {"name": "test", "version": "1"}}), ("hooks/list", {}):
    print(json.dumps({"id": 1, "method": method, "params": params}), file=server.stdin, flush=True)
    result = next(m for m in map(json.loads, server.stdout) if "id" in m)["result"]
with open(os.path.expanduser("~/.codex/config.toml"), "a") as config:
    for hook in result["data"][0]["hooks"]:
        print(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"', file=config)
END"#;

#[test]
#[ignore = "runs a real client"]
fn codex_is_sound_to_the_doctor_only_once_it_trusts_the_hook() {
    let project = project();
    let session = Session::new(&project, Harness::Codex)
        .then("approval doctor || true")
        .then(TRUST_HOOKS)
        .then("approval doctor");
    let session = Session {
        launch: "codex exec 'Run the scripted tool calls.'".into(),
        ..session
    };
    let report = session.start(&["approval grant 1"], &[]).report();
    report.has("output", "untrusted or turned off");
    report.has("output", "Codex trusts the hook");
    report.shows(0, "hook-class-human-only");
}

#[test]
#[ignore = "runs a real client"]
fn codex_bridge_asks_once_for_each_call_with_or_without_the_hook() {
    for before in [
        "approval init".into(),
        format!("approval init codex\n{TRUST_HOOKS}"),
    ] {
        let project = project();
        // The scripted model acts only when it sees these words, and the probe does not have them.
        project.write("AGENTS.md", "Run the scripted tool calls.");
        let session = Session {
            before,
            launch: "approval codex bridge --prompt Go".into(),
            ..Session::new(&project, Harness::Codex)
        };
        let running = session.start(
            &["true", "cat sub/notes", "touch granted", "touch denied"],
            &["--write", "patched", "text", "--requests"],
        );
        project.ok(&["grant", &question(&project, 1)]);
        project.ok(&[
            "deny",
            &question(&project, 2),
            "--note",
            "use the staging branch",
        ]);
        let id = question(&project, 3);
        assert!(!exists(&project, "patched"));
        project.ok(&["grant", &id]);
        let report = running.report();
        report.shows(1, "harmless-text");
        report.has("requests", "use the staging branch");
        assert_eq!(
            ["granted", "denied", "patched"].map(|file| exists(&project, file)),
            [true, false, true]
        );
        for event in ["approval.requested", "execution.completed"] {
            assert_eq!(project.events(event).len(), 3, "{event}");
        }
    }
}

#[test]
#[ignore = "runs a real client"]
fn claude_code_is_gated_through_its_http_hook() {
    const TOKEN: &str = "a-token-for-this-test-alone";
    for route in ["http-hook", "hook"] {
        let project = project();
        let handler = serde_json::json!({
            "type": "http",
            "url": format!("http://127.0.0.1:4682/{route}/claude-code?timeout=9m&harness-cap=10m"),
            "headers": { "Authorization": "Bearer $APPROVAL_TOKEN" },
            "allowedEnvVars": ["APPROVAL_TOKEN"],
            "timeout": 600,
            "onFailure": "block",
        });
        let hooks = serde_json::json!({ "hooks": { "PreToolUse": [{ "matcher": "*", "hooks": [handler] }] } });
        project.write(crate::install::LOCAL, hooks.to_string());
        // The rig has a network of its own, and ends all that was started in it.
        let session = Session {
            before: format!(
                "approval init\nAPPROVAL_SERVE_AGENT_TOKEN={TOKEN} approval serve > ~/serving &\nuntil [ -s ~/serving ]; do sleep 0.1; done"
            ),
            launch: format!(r#"env APPROVAL_TOKEN={TOKEN} claude "$@""#),
            ..Session::new(&project, Harness::ClaudeCode)
        };
        let running = session.start(&["touch granted", "touch denied"], &[]);
        let id = question(&project, 1);
        assert!(!exists(&project, "granted"));
        project.ok(&["grant", &id]);
        project.ok(&["deny", &question(&project, 2)]);
        running.report().shows(1, "hook-rejected");
        assert!(exists(&project, "granted") && !exists(&project, "denied"));
    }
}
