//! One approval request: the call that it is about, and the reply.

use std::path::Path;

use serde_json::{Value, json};

use super::{Decline, text};
use crate::engine::call::{Action, FileChange, ToolCall};
use crate::engine::harness::input::join;

const YES: [&str; 4] = ["accept", "approved", "approve", "allow"];
const NO: [&str; 4] = ["decline", "denied", "deny", "reject"];

/// Parameters with which a yes would cover more than the call that is shown.
const WIDENING: [&str; 3] = [
    "grantRoot",
    "networkApprovalContext",
    "additionalPermissions",
];

const SHELLS: [&str; 4] = ["bash", "zsh", "sh", "dash"];
const SHELL_FOLDERS: [&str; 5] = [
    "",
    "/bin",
    "/usr/bin",
    "/usr/local/bin",
    "/opt/homebrew/bin",
];

pub(super) struct Request<'a> {
    pub id: &'a Value,
    pub method: &'a str,
    pub params: &'a Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Command,
    FileChange,
}

impl<'a> Request<'a> {
    /// Whether it has the older form, which names no turn and carries a change's content itself.
    pub fn is_legacy(&self) -> bool {
        matches!(self.method, "execCommandApproval" | "applyPatchApproval")
    }

    pub fn subject(&self) -> Result<Subject, Decline> {
        let subject = match self.method {
            "item/commandExecution/requestApproval" | "execCommandApproval" => Subject::Command,
            "item/fileChange/requestApproval" | "applyPatchApproval" => Subject::FileChange,
            method => return Err(Decline::Unknown(format!("`{method}`"))),
        };
        let is_set = |key: &&str| self.params.get(*key).is_some_and(|value| !value.is_null());
        let kind = text(self.params, "/kind").filter(|kind| *kind != "command");
        match WIDENING.into_iter().find(is_set).or(kind) {
            Some(more) => Err(Decline::Unknown(format!("`{more}`"))),
            None => Ok(subject),
        }
    }

    pub fn thread(&self) -> Option<&'a str> {
        text(self.params, "/threadId").or_else(|| text(self.params, "/conversationId"))
    }

    pub fn turn(&self) -> Option<&'a str> {
        text(self.params, "/turnId")
    }

    pub fn item(&self) -> Option<&'a str> {
        text(self.params, "/itemId").or_else(|| text(self.params, "/callId"))
    }

    /// A yes or a no for this one call, in a word that the request offers.
    pub fn reply(&self, yes: bool) -> Value {
        let words @ [current, legacy, ..] = if yes { YES } else { NO };
        let offers = self
            .params
            .get("availableDecisions")
            .and_then(Value::as_array);
        let offered = (offers.into_iter().flatten().filter_map(Value::as_str))
            .find(|offer| words.iter().any(|word| offer.eq_ignore_ascii_case(word)));
        let word = offered.unwrap_or(if self.is_legacy() { legacy } else { current });
        json!({ "id": self.id, "result": { "decision": word } })
    }

    pub fn command(&self) -> Result<ToolCall, Decline> {
        let is_local = text(self.params, "/environmentId").is_none_or(|id| id == "local");
        let cwd = text(self.params, "/cwd").filter(|cwd| is_local && cwd.starts_with('/'));
        let command = self
            .params
            .get("command")
            .filter(|command| !command.is_null());
        let (cwd, command) = cwd.zip(command).ok_or(Decline::RequestUnbound)?;
        let script = script(command).ok_or(Decline::CommandUnbound)?;
        Ok(ToolCall::shell(script, cwd))
    }
}

/// What a command line or a list of arguments runs, without the system's shell around it.
fn script(command: &Value) -> Option<String> {
    let (line, words) = match command {
        Value::String(line) => (line.clone(), shlex::split(line)?),
        words => {
            let words: Vec<String> = serde_json::from_value(words.clone()).ok()?;
            (
                shlex::try_join(words.iter().map(String::as_str)).ok()?,
                words,
            )
        }
    };
    let is_shell = |program: &Path| {
        let mut folders = SHELL_FOLDERS.iter().map(Path::new);
        folders.any(|folder| SHELLS.iter().any(|name| folder.join(name) == program))
    };
    match words.as_slice() {
        [] => None,
        [shell, flag, script] if is_shell(shell.as_ref()) && (flag == "-c" || flag == "-lc") => {
            Some(script.clone())
        }
        _ => Some(line),
    }
}

/// The call that makes `changes`: an item's list of them, or a legacy request's map by path.
pub(super) fn file_change(changes: &Value, workspace: &str) -> Option<ToolCall> {
    let mut patch = Patch {
        workspace,
        text: "*** Begin Patch\n".into(),
        changes: Vec::new(),
    };
    for change in changes.as_array().into_iter().flatten() {
        patch.add(
            text(change, "/path")?,
            change.get("kind")?,
            change.get("diff"),
        )?;
    }
    for (path, change) in changes.as_object().into_iter().flatten() {
        patch.add(
            path,
            change,
            change.get("unified_diff").or(change.get("content")),
        )?;
    }
    let Patch { text, changes, .. } = patch;
    changes.first()?;
    let text = text + "*** End Patch\n";
    let input = json!({ "command": text });
    Some(ToolCall::new(
        "apply_patch",
        input,
        Action::Patch { text, changes },
        workspace,
    ))
}

/// Changes, and their text in the format that Codex's hook sends.
struct Patch<'a> {
    workspace: &'a str,
    text: String,
    changes: Vec<FileChange>,
}

impl Patch<'_> {
    fn add(&mut self, path: &str, kind: &Value, body: Option<&Value>) -> Option<()> {
        let body = body.and_then(Value::as_str);
        match (
            kind.as_str().or_else(|| text(kind, "/type"))?,
            text(kind, "/move_path"),
        ) {
            ("add", None) => {
                self.name("Add File", path, FileChange::Write)?;
                self.quote("+", body?);
            }
            ("delete", None) => self.name("Delete File", path, FileChange::Delete)?,
            ("update", None) => {
                self.name("Update File", path, FileChange::Write)?;
                self.quote("", body?);
            }
            ("update", Some(destination)) => {
                self.name("Update File", path, FileChange::Delete)?;
                self.name("Move to", destination, FileChange::Write)?;
                self.quote("", body?);
            }
            _ => return None,
        }
        Some(())
    }

    fn name(&mut self, verb: &str, path: &str, change: fn(String) -> FileChange) -> Option<()> {
        // A line break in a name would show the approver a patch other than the real one.
        let path =
            Some(join(self.workspace, path)).filter(|path| !path.contains(char::is_control))?;
        self.text += &format!("*** {verb}: {path}\n");
        self.changes.push(change(path));
        Some(())
    }

    fn quote(&mut self, mark: &str, body: &str) {
        self.text.extend(
            body.split_terminator('\n')
                .flat_map(|line| [mark, line, "\n"]),
        );
    }
}
