//! Classifies a past call again, for a draft that changes scopes, paths, commands or tools.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::engine::call::{Action, Dialect, FileChange, Reach, ToolCall};
use crate::engine::class::{Class, is_under};
use crate::engine::gate::Gate;
use crate::engine::history::Row;
use crate::engine::policy::Policy;

/// The classes of `row` under `draft`. There are none if too little of the call was kept.
///
/// Files have changed since the call, so only what `draft` changes from `current` is applied.
pub(super) fn classes(
    gate: &Gate,
    row: &Row,
    current: &Policy,
    draft: &Policy,
) -> Option<Vec<String>> {
    let call = rebuilt(gate, row)?;
    let under = |policy| -> Option<BTreeSet<String>> {
        let findings = gate.classify(&call, policy, false).ok()?;
        Some(
            findings
                .iter()
                .map(|finding| finding.class.to_string())
                .collect(),
        )
    };
    let (before, after) = (under(current)?, under(draft)?);
    let recorded: BTreeSet<_> = row.classes().map(String::from).collect();
    Some(
        (&(&recorded - &(&before - &after)) | &(&after - &before))
            .into_iter()
            .collect(),
    )
}

/// The call, from its payload if that is stored, or else from a summary that was not cut.
fn rebuilt(gate: &Gate, row: &Row) -> Option<ToolCall> {
    let payload = row
        .payload_hash
        .and_then(|hash| gate.store.payloads().get(hash).ok()?.value());
    let field = |name: &str| Some(payload.as_ref()?.get(name)?.as_str()?.to_owned());
    let whole = Some(row.summary.as_str()).filter(|summary| !summary.ends_with('…'));
    let shell = |command| Action::Shell {
        command,
        dialect: Dialect::Posix,
    };
    // A command is its own summary. Any other tool's begins with the tool's name.
    let about = row.summary.strip_prefix(&format!("{} ", row.tool));
    let has = |family| row.classes().any(|class| is_under(class, family));
    let action = match (field("command"), field("file"), about) {
        (Some(command), ..) => shell(command),
        (_, Some(file), _) if !has("read") => Action::Change {
            changes: vec![FileChange::Write(file)],
        },
        (.., None) => shell(whole?.into()),
        (.., Some(input)) if input.starts_with('{') || has(Class::TOOL_UNMAPPED.as_str()) => {
            Action::Unknown
        }
        (.., Some(url)) if url.contains("://") => Action::Fetch {
            urls: vec![url.into()],
        },
        (.., Some(path)) if has("read") => Action::Read {
            paths: vec![whole.and(Some(path))?.into()],
            reach: Reach::File,
        },
        (.., Some(paths)) => {
            let paths = whole.and(Some(paths))?.split(' ');
            Action::Change {
                changes: paths.map(|path| FileChange::Write(path.into())).collect(),
            }
        }
    };
    let cwd = field("cwd").unwrap_or_else(|| gate.store.location.root.to_string_lossy().into());
    Some(ToolCall::new(&row.tool, Value::Null, action, cwd))
}
