use approval_gate::engine::call::FileChange::{Delete, Write};
use approval_gate::engine::call::Reach;
use approval_gate::engine::harness::Harness::{ClaudeCode, Codex, Copilot, Gemini, Hermes, Qwen};
use serde_json::json;

use super::*;

const OBSERVED: [Harness; 6] = [ClaudeCode, Codex, Gemini, Copilot, Qwen, Hermes];
const NOTES: &str = "/project/notes.txt";

fn event(harness: Harness, name: &str) -> Value {
    captured(harness, name).unwrap_or_else(|| panic!("{harness} has no {name}"))
}

fn action(harness: Harness, name: &str) -> Action {
    call(harness, &event(harness, name)).action
}

fn patched(text: &str) -> Result<Vec<approval_gate::engine::call::FileChange>, Code> {
    match Codex.action("apply_patch", &json!({ "command": text })) {
        Ok(Action::Patch { changes, .. }) => Ok(changes),
        other => Err(other.unwrap_err().code),
    }
}

#[test]
fn a_shell_call_has_its_command_session_and_directory() {
    for harness in [ClaudeCode, Codex, Gemini, Copilot, Qwen] {
        let call = call(harness, &event(harness, "pre-shell"));
        assert_eq!(
            (call.action, &*call.cwd),
            (shell("echo hello"), "/project"),
            "{harness}"
        );
        assert!(call.session.is_some(), "{harness}");
    }
    for harness in [ClaudeCode, Codex, Gemini, Qwen, Hermes] {
        let call = call(harness, &event(harness, "pre-shell-subdirectory"));
        assert_eq!(
            (call.action, &*call.cwd),
            (shell("pwd"), "/project/sub"),
            "{harness}"
        );
    }
}

#[test]
fn file_tools_name_their_file_and_text() {
    for harness in [ClaudeCode, Gemini, Copilot, Qwen, Hermes] {
        let write = Action::Write {
            file: NOTES.into(),
            content: "one\n".into(),
        };
        assert_eq!(action(harness, "pre-write"), write, "{harness}");
        let read = Action::Read {
            paths: vec![NOTES.into()],
            reach: Reach::File,
        };
        assert_eq!(action(harness, "pre-read"), read, "{harness}");
        let edit = Action::Edit {
            file: NOTES.into(),
            before: "one".into(),
            after: "two".into(),
            replace_all: (harness == ClaudeCode).then_some(false),
        };
        assert_eq!(action(harness, "pre-edit"), edit, "{harness}");
    }
    for name in ["pre-write", "pre-edit"] {
        assert!(
            matches!(action(Codex, name), Action::Patch { changes, .. } if changes == [Write(NOTES.into())])
        );
    }
}

#[test]
fn a_fetch_names_its_url() {
    for (harness, port) in [(ClaudeCode, 33937), (Gemini, 39281), (Qwen, 45769)] {
        let urls = vec![format!("http://127.0.0.1:{port}/page")];
        assert_eq!(action(harness, "pre-fetch"), Action::Fetch { urls });
    }
}

#[test]
fn a_tool_that_no_adapter_knows_is_unknown() {
    for harness in OBSERVED {
        assert_eq!(action(harness, "pre-mcp"), Action::Unknown, "{harness}");
    }
    for harness in Harness::ALL {
        assert_eq!(
            harness.action("teleport", &json!({})),
            Ok(Action::Unknown),
            "{harness}"
        );
    }
}

#[test]
fn a_post_event_repeats_its_call() {
    for harness in OBSERVED {
        for tool in ["write", "edit", "read", "mcp"] {
            let pre = call(harness, &event(harness, &format!("pre-{tool}")));
            let post = harness.read(&event(harness, &format!("post-{tool}")), None);
            let Ok(Event::Post { call, outcome }) = post else {
                panic!("{harness} {tool}: {post:?}")
            };
            assert_eq!(call, pre);
            assert_eq!(
                outcome.map(|outcome| outcome.failed),
                (harness != Codex).then_some(false)
            );
        }
    }
}

#[test]
fn outcomes_tell_a_failure_from_a_success() {
    for harness in [ClaudeCode, Gemini, Copilot, Qwen, Hermes] {
        assert_eq!(
            outcome(harness, &event(harness, "post-shell-failing")),
            Some((true, Some(3))),
            "{harness}"
        );
        assert!(
            matches!(
                outcome(harness, &event(harness, "post-shell")),
                Some((false, _))
            ),
            "{harness}"
        );
    }
    for harness in [ClaudeCode, Gemini] {
        assert_eq!(
            outcome(harness, &event(harness, "post-fetch")),
            Some((true, None))
        );
    }
    assert_eq!(outcome(Codex, &event(Codex, "post-shell-failing")), None);
    let interrupted = with(
        event(ClaudeCode, "post-shell-failing"),
        "is_interrupt",
        true,
    );
    assert_eq!(outcome(ClaudeCode, &interrupted), None);
    let blocked = with(
        event(Hermes, "post-shell"),
        "extra",
        json!({ "status": "blocked" }),
    );
    assert_eq!(outcome(Hermes, &blocked), None);
}

#[test]
fn codex_runs_commands_only_from_the_version_that_says_where() {
    let stating = with(event(Codex, "pre-shell"), "version", "9.0.0");
    let code = |version| {
        Codex
            .read(&stating, version)
            .err()
            .map(|denial| denial.code)
    };
    for version in ["0.177.4", "codex-cli 0.177.10", "0.178.0-alpha.1", "1.0.0"] {
        assert_eq!(code(Some(version)), None, "{version}");
    }
    for version in [
        None,
        Some("0.153.3"),
        Some("0.177.3"),
        Some("0.177.4-alpha.1"),
        Some("0.18"),
        Some("new"),
    ] {
        assert_eq!(code(version), Some(Code::UnsupportedContext), "{version:?}");
    }
    assert!(Codex.read(&event(Codex, "pre-write"), None).is_ok());
    let remote = with(event(Codex, "pre-write"), "tool_target_is_remote", true);
    assert_eq!(refusal(Codex, &remote), Some(Code::UnsupportedContext));
}

#[test]
fn every_target_of_a_patch_is_a_change() {
    let text = "*** Begin Patch\r\n*** Add File: a\r\n+*** Delete File: not\r\n  *** Delete File: b\n*** Update File: c\n*** Move to: d\n@@\n *******\n*** End Patch\n*** Add File: e\n";
    let (write, delete) = (
        |path: &str| Write(path.into()),
        |path: &str| Delete(path.into()),
    );
    let changes = vec![
        write("a"),
        delete("b"),
        write("c"),
        delete("c"),
        write("d"),
        write("e"),
    ];
    assert_eq!(patched(text), Ok(changes));
    for text in [
        "*** Begin Patch\n*** End Patch",
        "*** Add File: a\n*** Link File: b",
        "*** Add File: ",
    ] {
        assert_eq!(patched(text), Err(Code::Io), "{text}");
    }
}

#[test]
fn hermes_needs_absolute_paths() {
    let using = |tool, input| {
        with(
            with(event(Hermes, "pre-shell"), "tool_name", tool),
            "tool_input",
            input,
        )
    };
    for (tool, input) in [
        ("terminal", json!({ "command": "ls" })),
        ("terminal", json!({ "command": "ls", "workdir": "sub" })),
        ("write_file", json!({ "path": "a", "content": "" })),
        ("search_files", json!({ "pattern": "a" })),
        (
            "patch",
            json!({ "mode": "patch", "path": "/a", "patch": "*** Delete File: b" }),
        ),
    ] {
        assert_eq!(
            refusal(Hermes, &using(tool, input)),
            Some(Code::UnsupportedContext),
            "{tool}"
        );
    }
    assert_eq!(
        refusal(Hermes, &using("execute_code", json!({ "code": "1" }))),
        Some(Code::HermesExecuteCode)
    );
    let classed = |name: &str| Action::Classed(name.parse().unwrap());
    for (tool, input, action) in [
        ("cronjob", json!({ "action": "list" }), Action::Inert),
        ("cronjob", json!(null), classed("cron.manage")),
        (
            "process",
            json!({ "action": "submit" }),
            classed("process.write"),
        ),
        ("browser_click", json!({}), classed("browser.exec")),
    ] {
        assert_eq!(call(Hermes, &using(tool, input)).action, action);
    }
}

#[test]
fn an_input_that_cannot_be_judged_is_refused() {
    for input in [json!({}), json!(null), json!({ "command": ["ls"] })] {
        let event = with(event(ClaudeCode, "pre-shell"), "tool_input", input);
        assert_eq!(refusal(ClaudeCode, &event), Some(Code::Io));
    }
    let renamed = with(
        event(ClaudeCode, "pre-shell"),
        "hook_event_name",
        "BeforeCall",
    );
    for event in [json!({}), json!([]), json!("text"), renamed] {
        assert_eq!(refusal(ClaudeCode, &event), Some(Code::Io), "{event}");
    }
}

#[test]
fn a_search_pattern_is_judged_as_a_path() {
    let paths = vec![".".into(), "../**/.env".into()];
    let search = ClaudeCode.action("Grep", &json!({ "pattern": "KEY", "glob": "../**/.env" }));
    assert_eq!(
        search,
        Ok(Action::Read {
            paths,
            reach: Reach::Tree
        })
    );
}

#[test]
fn powershell_is_not_read_as_a_posix_shell() {
    for (harness, tool) in [(ClaudeCode, "PowerShell"), (Copilot, "powershell")] {
        let action = harness.action(tool, &json!({ "command": "ls" }));
        assert_eq!(
            action,
            Ok(Action::Shell {
                command: "ls".into(),
                dialect: Dialect::PowerShell
            })
        );
    }
}
