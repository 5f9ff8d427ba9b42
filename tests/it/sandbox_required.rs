//! The hook's part in the sandbox: requiring it, and wrapping commands in it.

use std::fs;

use serde_json::{Value, json};

use crate::support::{BINARY, Hook, Project, Waiting};

fn project(mode: &str) -> Project {
    let project = Project::new();
    project.amend_policy("# sandbox: auto", &format!("sandbox: {mode}"));
    project
}

/// The input that Claude Code is told to run in place of the agent's.
fn rewritten(project: &Project, hook: &Hook) -> Value {
    let command = project.command(&["hook", "claude-code", "--timeout", "0"]);
    let printed = Waiting::start(command, hook.event.to_string().as_bytes()).output();
    let verdict = &printed.json()["hookSpecificOutput"];
    assert_eq!(verdict["permissionDecision"], "allow", "{verdict}");
    verdict["updatedInput"].clone()
}

#[test]
fn the_denial_gives_a_command_that_is_allowed() {
    let (by_fence, by_variable) = (project("require"), Project::new());
    by_variable.shell("npm test").now().allows();
    for (project, value) in [(&by_fence, "0"), (&by_variable, "1")] {
        let call = |command| {
            let hook = project.shell(command);
            hook.env("APPROVAL_HOOK_REQUIRE_SANDBOX", value).now()
        };
        let denial = call("npm test").denies("hook-sandbox-required");
        call(denial.reason.split_once("instead: ").unwrap().1).allows();
        call("approval sandbox -- npm test").allows();
        call("approval sandbox -- npm test; cargo test").denies("hook-sandbox-required");
        call("approval run -- npm test").denies("hook-sandbox-required");
        call("git status").allows();
        call("npm test && git push origin main").asks();
    }
}

#[test]
fn only_the_code_is_wrapped() {
    let project = project("auto");
    project.write("web/package.json", "{}");
    for (command, wrapped) in [
        ("cargo test", "@cargo test"),
        (
            "cd web && CI=1 npm test 2>&1 | tail -n 5",
            "cd web && CI=1 @npm test 2>&1 | tail -n 5",
        ),
        (
            "cargo build && cargo test && git push origin topic",
            "@cargo build && @cargo test && git push origin topic",
        ),
        ("echo $(cargo test)", "echo $(@cargo test)"),
        ("'cargo' test", "@bash -c \"'cargo' test\""),
    ] {
        let wrapped = wrapped.replace('@', &format!("{BINARY} sandbox -- "));
        let input = rewritten(&project, &project.shell(command));
        assert_eq!(input, json!({ "command": wrapped }));
    }
    for command in ["git status", "approval sandbox -- cargo test"] {
        assert_eq!(rewritten(&project, &project.shell(command)), Value::Null);
    }
}

#[test]
fn the_log_has_both_forms_and_the_outcome() {
    let project = project("auto");
    let input = json!({ "command": "cargo test", "timeout": 9000 });
    let hook = project.tool("Bash", input);
    let input = rewritten(&project, &hook);
    assert_eq!(input["timeout"], 9000);
    let start = project.events("execution.started").remove(0);
    let stored = |key: &str| {
        let hash = start["payload"][key].as_str().unwrap();
        let path = project.root.join(format!(".approval/payloads/{hash}.json"));
        serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap()["command"].clone()
    };
    assert_eq!(stored("payload_hash"), input["command"]);
    assert_eq!(stored("original_payload_hash"), "cargo test");
    hook.set("tool_input", input).finish(false);
    let ends = project.events("execution.completed");
    assert_eq!(ends[0]["action_key"], start["action_key"]);
    project.ok(&["log", "verify"]);
}

#[test]
fn a_harness_that_cannot_rewrite_is_refused() {
    let project = project("auto");
    let hook = project.shell("cargo test");
    let event = hook.set("tool_name", "run_shell_command").event;
    let command = project.command(&["hook", "qwen"]);
    let printed = Waiting::start(command, event.to_string().as_bytes()).output();
    assert!(
        printed.stdout.contains("hook-sandbox-required"),
        "{printed:?}"
    );
    assert!(project.events("execution.started").is_empty());
}
