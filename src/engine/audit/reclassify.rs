//! Classifies a past call again, for a draft that changes scopes, paths, commands or tools.

use std::collections::BTreeSet;
use std::thread;

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::engine::call::{Action, Dialect, FileChange, Reach, ToolCall};
use crate::engine::class::{Class, is_under};
use crate::engine::digest::Digest;
use crate::engine::gate::{Classifier, Gate};
use crate::engine::history::Row;
use crate::engine::policy::Policy;

/// How many calls are remembered at a time.
const REMEMBERED: usize = 1 << 15;

/// A call's classes under the draft. There are none if too little of the call was kept.
pub(super) type Classes = Option<Vec<String>>;

pub(super) struct Reclassifier<'a> {
    gate: &'a Gate,
    classifier: Classifier<'a>,
    current: &'a Policy,
    draft: &'a Policy,
    /// By the hash of each payload.
    known: FxHashMap<Digest, Classes>,
    cores: usize,
}

impl<'a> Reclassifier<'a> {
    /// There is none for a draft that classifies as `current` does.
    pub fn new(gate: &'a Gate, current: &'a Policy, draft: &'a Policy) -> Option<Self> {
        (current.classifier != draft.classifier).then(|| Self {
            gate,
            classifier: gate.classifier(),
            current,
            draft,
            known: FxHashMap::default(),
            cores: thread::available_parallelism().map_or(1, usize::from),
        })
    }

    /// The classes of each of `rows`, worked out on every core.
    pub fn all(&mut self, rows: &[Row]) -> Vec<Classes> {
        let (mut all, share) = (
            vec![None; rows.len()],
            rows.len().div_ceil(self.cores).max(1),
        );
        let look_up = |row: &Row| match row.payload_hash.and_then(|hash| self.known.get(&hash)) {
            Some(known) => known.clone(),
            None => self.classes(row),
        };
        thread::scope(|scope| {
            for (rows, found) in rows.chunks(share).zip(all.chunks_mut(share)) {
                scope.spawn(move || {
                    rows.iter()
                        .zip(found)
                        .for_each(|(row, it)| *it = look_up(row))
                });
            }
        });
        if self.known.len() >= REMEMBERED {
            self.known.clear();
        }
        let hashed = rows.iter().zip(&all);
        self.known
            .extend(hashed.filter_map(|(row, it)| Some((row.payload_hash?, it.clone()))));
        all
    }

    /// Files have changed since the call, so only what the draft changes is applied.
    fn classes(&self, row: &Row) -> Classes {
        let call = rebuilt(self.gate, row)?;
        let under = |policy| -> Option<BTreeSet<String>> {
            let findings = self.classifier.classify(&call, policy).ok()?;
            Some(findings.iter().map(|it| it.class.to_string()).collect())
        };
        let (recorded, after) = (
            row.classes().map(String::from).collect(),
            under(self.draft)?,
        );
        if after == recorded {
            return Some(Vec::from_iter(after));
        }
        let before = under(self.current)?;
        Some(Vec::from_iter(
            &(&recorded - &(&before - &after)) | &(&after - &before),
        ))
    }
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
