//! Hermes Agent. Its `cwd` is the directory of its own process, not the one that tools act in.

use std::time::Duration;

use serde_json::{Value, json};

use super::envelope::{Directory, Envelope, decoded};
use super::input::Input;
use super::install::Syntax;
use super::install::setup::{Layout, Sessions, Setup, Timeout, UserFile};
use super::reply::Answers;
use super::{Adapter, Waits, outcome};
use crate::engine::call::{Action, Dialect, Outcome, Reach, ToolCall};
use crate::engine::class::Class;
use crate::engine::verdict::{Code, Denial};

pub(super) const ADAPTER: Adapter = Adapter {
    logged: true,
    directory: Some(Directory::At("workdir")),
    admit,
    outcome,
    answers: Answers {
        allow: |_, _| Some(json!({})),
        pass: || Some(json!({})),
        deny: |reason| json!({ "action": "block", "message": reason }),
        deny_by_exit_code: true,
        ..Answers::NESTED
    },
    waits: Waits {
        assumed_cap: Some(Duration::from_secs(30)),
        max_cap: Some(Duration::from_mins(5)),
        ..Waits::of(Duration::from_mins(4))
    },
    ..Adapter::of("Hermes", action, SETUP)
};

const SETUP: Setup = Setup {
    user_file: Some(UserFile {
        variable: Some("HERMES_HOME"),
        folder: ".hermes",
        name: "config.yaml",
    }),
    syntax: Syntax::Yaml,
    layout: Layout::Hermes,
    pre: "pre_tool_call",
    post: &["post_tool_call"],
    timeout: Timeout::seconds(Some(Duration::from_secs(60))),
    fail_closed: Some(("fail_closed", || true.into())),
    activation: Some(
        "Restart Hermes. This store gates every session of that profile, wherever it starts",
    ),
    sessions: Sessions::Everywhere,
    ..Setup::of("hermes", "terminal")
};

fn action(input: &Input) -> Result<Action, Denial> {
    const PATH: &[&str] = &["path"];
    let classed = |name: &str| Ok(name.parse().map_or(Action::Unknown, Action::Classed));
    match input.tool {
        "terminal" => input.shell(Dialect::Posix),
        "write_file" => input.write(PATH, "content"),
        "patch" if input.says("mode", &["patch"]) => input.patch(&["patch"]),
        "patch" => input.edit(PATH, "replace_all"),
        "read_file" => input.read(PATH),
        "search_files" if input.says("target", &["files"]) => input.search(PATH, &[], Reach::Names),
        "search_files" => input.search(PATH, &["file_glob"], Reach::Tree),
        "web_extract" => input.fetch(&["urls"]),
        "web_search" => Ok(Action::Classed(Class::READ_WEB)),
        "cronjob" | "cronjob_manage" if input.says("action", &["list"]) => Ok(Action::Inert),
        "cronjob" | "cronjob_manage" => classed("cron.manage"),
        "process" | "process_manage" if input.says("action", &["list", "poll", "log", "wait"]) => {
            Ok(Action::Inert)
        }
        "process" | "process_manage" => classed("process.write"),
        "skill_manage" => classed("skill.manage"),
        "delegate_task" => classed("agent.delegate"),
        "send_message" => classed("message.send"),
        tool if tool.starts_with("browser_") => classed("browser.exec"),
        "execute_code" => Err(Denial::new(
            Code::HermesExecuteCode,
            "`execute_code` runs a program that can act without firing hooks. Use `terminal` and the file tools",
        )),
        "clarify" | "session_search" | "skill_view" | "skills_list" | "todo" => Ok(Action::Inert),
        _ => Ok(Action::Unknown),
    }
}

fn admit(_: &Envelope, call: &ToolCall, _: Option<&str>) -> Result<(), Denial> {
    let absolute = |path: &str| path.starts_with('/');
    let (placed, key) = match &call.action {
        Action::Shell { .. } => {
            let workdir = call.input.get("workdir").and_then(Value::as_str);
            (workdir.is_some_and(absolute), "`workdir`")
        }
        Action::Edit { file, .. } | Action::Write { file, .. } => (absolute(file), "`path`"),
        Action::Patch { changes, .. } | Action::Change { changes } => {
            let placed = changes.iter().all(|change| absolute(change.path()));
            (placed, "path for each file")
        }
        Action::Read { paths, .. } => {
            let placed = !paths.is_empty() && paths.iter().all(|path| absolute(path));
            (placed, "`path`")
        }
        Action::Fetch { .. } | Action::Classed(_) | Action::Unknown | Action::Inert => {
            return Ok(());
        }
    };
    if placed {
        return Ok(());
    }
    let detail = format!(
        "Hermes does not tell the gate which directory a tool acts in. Retry with an absolute {key}"
    );
    Err(Denial::new(Code::UnsupportedContext, detail))
}

fn outcome(event: &Envelope) -> Option<Outcome> {
    // A blocked call has a post-tool event too, with another status.
    let failed = match event.text(&["/extra/status"])? {
        "ok" => false,
        "error" => true,
        _ => return None,
    };
    let result = event.value(&["/extra/result"]).and_then(decoded);
    let exit_code = result.and_then(|result| outcome::code_at(&result, "exit_code"));
    Some(outcome::ended(failed, exit_code))
}
