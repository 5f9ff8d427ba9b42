//! What a grant binds, and how a call is named in the log. The shapes are approval.md's.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::engine::call::{Action, Dialect, FileChange, ToolCall};
use crate::engine::classify::Finding;
use crate::engine::digest::Digest;
use crate::engine::log::Payload;
use crate::engine::mask;
use crate::engine::verdict::{Code, Denial};

/// Everything about `call` that could change what it does.
pub(super) fn payload(call: &ToolCall, root: &Path) -> Result<Payload, Denial> {
    let ToolCall {
        tool, cwd, input, ..
    } = call;
    let in_file = |file: &str, mut fields: Value| {
        let file = absolute(call, file);
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            let rule = location_rule(&file, root);
            fields.extend(
                [
                    ("tool", json!(tool)),
                    ("rule", json!(rule)),
                    ("file", json!(file.to_string_lossy())),
                ]
                .map(|(key, value)| (key.into(), value)),
            );
        }
        fields
    };
    let mut value = match &call.action {
        Action::Shell {
            command,
            dialect: Dialect::Posix,
        } => json!({ "command": command, "cwd": cwd }),
        Action::Shell { command, .. } => json!({ "tool": tool, "command": command, "cwd": cwd }),
        Action::Edit {
            file,
            before,
            after,
            replace_all,
        } => in_file(
            file,
            json!({ "before": before, "after": after, "replace_all": replace_all }),
        ),
        Action::Write { file, content } => in_file(file, json!({ "content": content })),
        Action::Patch { text, .. } => json!({ "tool": tool, "patch": text, "cwd": cwd }),
        Action::Change { changes } => match changes.as_slice() {
            [only] => in_file(only.path(), json!({ "input": without_description(input) })),
            _ => json!({ "tool": tool, "input": without_description(input), "cwd": cwd }),
        },
        Action::Read { .. } => json!({ "tool": tool, "input": input, "cwd": cwd }),
        Action::Fetch { .. } | Action::Classed(_) | Action::Unknown | Action::Inert => {
            json!({ "tool": tool, "input": input })
        }
    };
    // Canonical numbers are doubles, so two large integers would otherwise share a hash.
    if let Some(exact) = value
        .get("input")
        .filter(|input| has_large_integer(input))
        .map(Value::to_string)
        && let Some(fields) = value.as_object_mut()
    {
        fields.insert("exact_input".into(), exact.into());
    }
    Payload::new(&value).map_err(|cause| {
        Denial::new(
            Code::Io,
            format!("the call cannot be hashed: {cause}. Send a simpler input"),
        )
    })
}

fn absolute(call: &ToolCall, file: &str) -> PathBuf {
    Path::new(&call.cwd).join(file)
}

fn location_rule(file: &Path, root: &Path) -> &'static str {
    match file.strip_prefix(root) {
        Ok(inside) if inside.starts_with(".claude/worktrees") => "protected-path-proposal",
        Ok(_) => "protected-path",
        Err(_) => "protected-name-elsewhere",
    }
}

fn without_description(input: &Value) -> Value {
    let mut input = input.clone();
    input
        .as_object_mut()
        .map(|fields| fields.remove("description"));
    input
}

fn has_large_integer(value: &Value) -> bool {
    match value {
        Value::Number(number) => number
            .as_i128()
            .is_some_and(|integer| integer.abs() >= 1 << 53),
        Value::Array(items) => items.iter().any(has_large_integer),
        Value::Object(fields) => fields.values().any(has_large_integer),
        _ => false,
    }
}

/// One line that says what the call does, with secrets masked.
pub fn summary(call: &ToolCall) -> String {
    let about = match &call.action {
        Action::Shell { command, .. } => return mask::summary(command),
        Action::Edit { file, .. } | Action::Write { file, .. } => {
            absolute(call, file).to_string_lossy().into()
        }
        Action::Patch { changes, .. } | Action::Change { changes } => changes
            .iter()
            .map(FileChange::path)
            .collect::<Vec<_>>()
            .join(" "),
        Action::Read { paths, .. } if paths.is_empty() => call.cwd.clone(),
        Action::Read { paths: places, .. } | Action::Fetch { urls: places } => places.join(" "),
        Action::Classed(_) | Action::Unknown | Action::Inert => call.input.to_string(),
    };
    mask::summary(&format!("{} {about}", call.tool))
}

/// The secrets that the classifier may repeat in a finding's rule, reason or target.
pub(super) fn secrets(call: &ToolCall, finding: Option<&Finding>) -> mask::Known {
    let Action::Shell { command, .. } = &call.action else {
        return mask::Known::default();
    };
    // Only the start of a long text is searched.
    let segment = finding.and_then(|finding| command.get(finding.span.clone()?));
    mask::Known::of([command.as_str()].into_iter().chain(segment))
}

/// The harness session, as tasks and standing grants name it.
pub(super) fn session(call: &ToolCall) -> Option<Cow<'_, str>> {
    call.session
        .as_deref()
        .filter(|session| !session.is_empty())
        .map(|session| plain(session, b"._-:"))
}

/// `hook:<session>:<id>`. A call with no id is named by its payload, which its outcome repeats.
pub(super) fn task(
    call: &ToolCall,
    payload: impl FnOnce() -> Result<Digest, Denial>,
) -> Result<String, Denial> {
    let id = match call.id.as_deref().filter(|id| !id.is_empty()) {
        Some(id) => plain(id, b"._-"),
        None => payload()?.prefix(16).to_owned().into(),
    };
    Ok(format!(
        "hook:{}:{id}",
        session(call).unwrap_or("unknown-session".into())
    ))
}

/// An id that is long or odd stands in a key by its digest.
fn plain<'a>(id: &'a str, punctuation: &[u8]) -> Cow<'a, str> {
    if id.len() <= 128
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
    {
        id.into()
    } else {
        Digest::of(id).prefix(32).to_owned().into()
    }
}
