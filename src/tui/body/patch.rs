//! Text in the `*** Begin Patch` format, as a diff. Every line that a harness could act on is shown.

use std::time::Instant;

use super::diff::{Diff, PATIENCE, write_line};
use crate::tui::doc::{Doc, Lead, Sign};
use crate::tui::text::text;
use crate::tui::theme::{ACCENT, BAD, STRONG};

const HEADINGS: [(&str, &str); 4] = [
    ("*** Update File: ", "File"),
    ("*** Add File: ", "New file"),
    ("*** Delete File: ", "Deletes"),
    ("*** Move to: ", "Moves to"),
];

pub fn write(doc: &mut Doc, patch: &str) {
    let deadline = Instant::now() + PATIENCE;
    let inside = patch.strip_prefix("*** Begin Patch\n").unwrap_or(patch);
    let inside = inside.strip_suffix('\n').unwrap_or(inside);
    let inside = inside.strip_suffix("\n*** End Patch").unwrap_or(inside);
    let mut lines = inside.split('\n').peekable();
    while lines.peek().is_some() {
        let mut run = |sign| {
            let signed = std::iter::from_fn(|| lines.next_if(|line| line.starts_with(sign)));
            signed
                .filter_map(|line| line.strip_prefix(sign))
                .flat_map(|line| [line, "\n"])
                .collect::<String>()
        };
        let (removed, added) = (run('-'), run('+'));
        if removed.is_empty() && added.is_empty() {
            write_other(doc, lines.next().unwrap_or_default());
        } else {
            Diff::until(deadline, &removed, &added)
                .fragment()
                .write(doc);
        }
    }
}

fn write_other(doc: &mut Doc, line: &str) {
    let heading =
        |(prefix, label): &(&str, &'static str)| Some((*label, line.strip_prefix(prefix)?));
    if let Some((label, path)) = HEADINGS.iter().find_map(heading) {
        let style = if label == "Deletes" {
            BAD.bold()
        } else {
            STRONG
        };
        doc.start_hunk();
        doc.line(Lead::LabelledQuote(label), &text(path, style));
    } else if line.starts_with("@@") {
        doc.start_hunk();
        doc.quote(line, ACCENT);
    } else if line.trim_start().starts_with("***") {
        // Some harnesses take this for a heading, however it is spaced.
        doc.quote(line, STRONG);
    } else {
        write_line(
            doc,
            Sign::Same,
            None,
            &[(false, line.strip_prefix(' ').unwrap_or(line))],
        );
    }
}
