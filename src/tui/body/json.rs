//! Any other tool's input, as indented JSON.

use serde_json::Value;

use crate::tui::doc::{Doc, Lead};
use crate::tui::text::Text;
use crate::tui::theme::{ACCENT, FAINT, GOOD, PLAIN};

/// Deeper levels are indented no further, so that their text keeps its room.
const DEEPEST: usize = 10;

pub fn write(doc: &mut Doc, value: &Value) {
    doc.start(Lead::Quote);
    write_value(doc, value, 0);
}

fn write_value(doc: &mut Doc, value: &Value, depth: usize) {
    match value {
        Value::Array(items) if !items.is_empty() => {
            write_members(
                doc,
                ["[", "]"],
                items.iter().map(|item| (None, item)),
                depth,
            );
        }
        Value::Object(fields) if !fields.is_empty() => {
            // A tool's name comes before its input.
            let (name, rest): (Vec<_>, Vec<_>) = fields
                .iter()
                .partition(|(key, _)| depth == 0 && *key == "tool");
            let members = name
                .into_iter()
                .chain(rest)
                .map(|(key, value)| (Some(key), value));
            write_members(doc, ["{", "}"], members, depth);
        }
        Value::String(words) => {
            // A row ends after each `\n`, so that text of many lines can be read.
            doc.push("\"", GOOD, false);
            for (index, line) in words.split_inclusive('\n').enumerate() {
                if index > 0 {
                    new_line(doc, depth + 1);
                }
                let quoted = Value::from(line).to_string();
                doc.push(
                    quoted.get(1..quoted.len() - 1).unwrap_or_default(),
                    GOOD,
                    false,
                );
            }
            doc.push("\"", GOOD, false);
        }
        _ => doc.push(&value.to_string(), PLAIN.magenta(), false),
    }
}

fn write_members<'a>(
    doc: &mut Doc,
    [open, close]: [&str; 2],
    members: impl Iterator<Item = (Option<&'a String>, &'a Value)>,
    depth: usize,
) {
    for (index, (key, value)) in members.enumerate() {
        doc.push(if index == 0 { open } else { "," }, FAINT, false);
        new_line(doc, depth + 1);
        if let Some(key) = key {
            doc.push(&Value::from(key.as_str()).to_string(), ACCENT, false);
            doc.push(": ", FAINT, false);
        }
        write_value(doc, value, depth + 1);
    }
    new_line(doc, depth);
    doc.push(close, FAINT, false);
}

fn new_line(doc: &mut Doc, depth: usize) {
    doc.line(Lead::Quote, &Text::default().padded(2 * depth.min(DEEPEST)));
}
