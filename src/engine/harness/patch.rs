//! The files that text in the `*** Begin Patch` format changes.

use crate::engine::call::FileChange;
use crate::engine::verdict::{Code, Denial};

/// Every change that any harness could read in `text`.
///
/// Harnesses differ in the spacing that they forgive, and in whether they stop at `*** End Patch`,
/// so this takes every line that one of them could act on.
pub fn changes(text: &str) -> Result<Vec<FileChange>, Denial> {
    let mut changes = Vec::new();
    let mut updated = None;
    for line in text.lines() {
        let Some(directive) = line.trim().strip_prefix("***") else {
            continue;
        };
        let (verb, rest) = directive.split_once(':').unwrap_or((directive, ""));
        let verb: String = verb.split_whitespace().collect();
        match verb.as_str() {
            "BeginPatch" | "EndPatch" | "EndofFile" => {}
            "AddFile" => changes.push(FileChange::Write(path(rest)?)),
            "DeleteFile" => changes.push(FileChange::Delete(path(rest)?)),
            "UpdateFile" => {
                updated = Some(path(rest)?);
                changes.push(FileChange::Write(path(rest)?));
            }
            "Moveto" => {
                changes.extend(updated.take().map(FileChange::Delete));
                changes.push(FileChange::Write(path(rest)?));
            }
            "MoveFile" => {
                let (from, to) = rest.split_once("->").unwrap_or((rest, ""));
                changes.extend([
                    FileChange::Delete(path(from)?),
                    FileChange::Write(path(to)?),
                ]);
            }
            // A line of context, such as a row of stars in a comment.
            _ if line.starts_with(char::is_whitespace) => {}
            _ => return Err(unreadable("has an unknown `***` line")),
        }
    }
    if changes.is_empty() {
        return Err(unreadable("names no file"));
    }
    Ok(changes)
}

fn path(text: &str) -> Result<String, Denial> {
    let path = text.trim();
    if path.is_empty() || path.contains(char::is_control) {
        return Err(unreadable(
            "has a file name that is empty or holds a control character",
        ));
    }
    Ok(path.into())
}

fn unreadable(fault: &str) -> Denial {
    let detail = format!(
        "the patch {fault}. Name each file on a line `*** Add File: `, `*** Update File: ` or `*** Delete File: `"
    );
    Denial::new(Code::Io, detail)
}
