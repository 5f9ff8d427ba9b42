//! Edits block-style YAML by splicing lines. The caller parses the result to prove it right.

use serde_json::{Map, Value};
use similar::{Algorithm, DiffableStr, capture_diff_slices};

use super::align;

pub(super) fn parse(text: &str) -> Result<Value, String> {
    let parsed: Result<Option<Value>, _> = serde_saphyr::from_str(text);
    // A snippet would quote the file, which may hold keys.
    let cause = |error: serde_saphyr::Error| error.without_snippet().to_string();
    Ok(parsed.map_err(cause)?.unwrap_or_default())
}

/// A line that stays keeps its own line end, and a text that has none at its end gets none.
pub(super) fn rewrite(text: &str, present: &Value, wanted: &Value) -> String {
    let split = |line| {
        let content = str::trim_end_matches(line, ['\r', '\n']);
        line.split_at(content.len())
    };
    let (old, ends): (Vec<_>, Vec<_>) = text.tokenize_lines().into_iter().map(split).unzip();
    let new = reconcile(&old, present, wanted).unwrap_or_default();
    let new: Vec<_> = new.iter().map(String::as_str).collect();
    let end_of = |index: usize| ends.get(index).copied().filter(|end| !end.is_empty());
    let usual = end_of(0).unwrap_or("\n");
    let mut pieces = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let mut kept = step.old_range();
        for line in new.get(step.new_range()).unwrap_or_default() {
            pieces.extend([*line, kept.next().and_then(end_of).unwrap_or(usual)]);
        }
    }
    if ends.last() == Some(&"") {
        pieces.pop();
    }
    pieces.concat()
}

/// The lines of a block collection, changed to say `wanted`. `None` if its kind changes.
fn reconcile(lines: &[&str], present: &Value, wanted: &Value) -> Option<Vec<String>> {
    let indent = lines.iter().find_map(|line| depth(line)).unwrap_or(0);
    let pieces = pieces(lines, indent, present.is_array());
    let (mut output, added) = match (present, wanted) {
        (Value::Object(present), Value::Object(wanted)) => {
            let mut added = wanted.clone();
            added.retain(|key, _| !present.contains_key(key));
            let edit = |piece| reconcile_entry(piece, indent, present, wanted);
            (
                pieces.into_iter().flat_map(edit).collect(),
                Value::Object(added),
            )
        }
        (Value::Array(present), Value::Array(wanted)) => {
            let (fates, added) = align(present, wanted);
            let mut items = present.iter().zip(fates);
            let edit = |piece: &[&str]| match is_content(piece).then(|| items.next()).flatten() {
                Some((_, None)) => Vec::new(),
                Some((old, Some(new))) if old != new => render(&vec![new.clone()].into(), indent),
                _ => copy(piece),
            };
            (
                pieces.into_iter().flat_map(edit).collect::<Vec<_>>(),
                added.into(),
            )
        }
        _ => return None,
    };
    let end = output.iter().position(|line| line.trim_end() == "...");
    let end = end.unwrap_or(output.len());
    output.splice(end..end, render(&added, indent));
    Some(output)
}

fn reconcile_entry(
    piece: &[&str],
    indent: usize,
    present: &Map<String, Value>,
    wanted: &Map<String, Value>,
) -> Vec<String> {
    let entry = piece.split_first().and_then(|(head, body)| {
        let (key, inline) = head.split_once(':')?;
        let (key, old) = present.get_key_value(key.trim().trim_matches(['"', '\'']))?;
        Some((*head, inline.trim(), body, key, old))
    });
    let Some((head, inline, body, key, old)) = entry else {
        return copy(piece);
    };
    let Some(new) = wanted.get(key) else {
        return body
            .iter()
            .filter(|line| depth(line).is_none())
            .map(|line| (*line).into())
            .collect();
    };
    if new == old {
        return copy(piece);
    }
    let opens_flow = |line: &&str| line.trim_start().starts_with(['{', '[']);
    let is_block = (inline.is_empty() || inline.starts_with('#'))
        && !body
            .iter()
            .find(|line| depth(line).is_some())
            .is_some_and(opens_flow);
    if let Some(body) = reconcile(body, old, new).filter(|_| is_block && is_filled(new)) {
        return [vec![head.into()], body].concat();
    }
    let mut lines = render(&Map::from_iter([(key.clone(), new.clone())]).into(), indent);
    if let (Some(first), Some((_, comment))) = (lines.first_mut(), head.rsplit_once(" # ")) {
        *first = format!("{first} # {comment}");
    }
    lines
}

/// Splits a block into its entries or items, and the comments and blank lines between them.
fn pieces<'a>(mut lines: &'a [&'a str], indent: usize, is_list: bool) -> Vec<&'a [&'a str]> {
    // A list may stand at the same depth as the key that it belongs to.
    let starts_piece = |line: &&str| {
        line.trim_end() == "..."
            || depth(line) == Some(indent) && (is_list || !line.trim_start().starts_with('-'))
    };
    let mut pieces = Vec::new();
    while let Some((_, after)) = lines.split_first() {
        let inside = after.iter().take_while(|line| !starts_piece(line));
        let content = inside.zip(2..).filter(|(line, _)| depth(line).is_some());
        let length = content.last().filter(|_| is_content(lines));
        let (piece, rest) = lines.split_at(length.map_or(1, |(_, length)| length));
        pieces.push(piece);
        lines = rest;
    }
    pieces
}

/// A line's indentation, unless it holds no content.
fn depth(line: &str) -> Option<usize> {
    let content = line.trim_start();
    let is_marker = line.starts_with("---") || line.starts_with("...") || line.starts_with('%');
    (!content.is_empty() && !content.starts_with('#') && !is_marker)
        .then(|| line.len() - content.len())
}

fn is_content(piece: &[&str]) -> bool {
    piece.first().is_some_and(|line| depth(line).is_some())
}

fn is_filled(value: &Value) -> bool {
    value.as_object().is_some_and(|map| !map.is_empty())
        || value.as_array().is_some_and(|list| !list.is_empty())
}

fn copy(lines: &[&str]) -> Vec<String> {
    lines.iter().map(|line| (*line).into()).collect()
}

/// A collection in block style. Scalars are written as JSON, which every YAML reader takes.
fn render(collection: &Value, indent: usize) -> Vec<String> {
    let margin = " ".repeat(indent);
    let mut lines = Vec::new();
    for (key, value) in collection.as_object().into_iter().flatten() {
        if is_filled(value) {
            lines.push(format!("{margin}{key}:"));
            lines.extend(render(value, indent + 2));
        } else {
            lines.push(format!("{margin}{key}: {value}"));
        }
    }
    for item in collection.as_array().into_iter().flatten() {
        let mut body = render(item, indent + 2).into_iter();
        let first = body.next().unwrap_or_else(|| item.to_string());
        lines.push(format!("{margin}- {}", first.trim_start()));
        lines.extend(body);
    }
    lines
}
