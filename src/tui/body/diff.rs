//! A unified diff, with line numbers and the changed words emphasised.

use std::time::{Duration, Instant};

use similar::{ChangeTag, DiffOp, DiffTag, TextDiff};

use crate::tui::doc::{Doc, Lead, Sign};
use crate::tui::text::{Text, text};
use crate::tui::theme::{BAD, FAINT, GOOD, PLAIN};

const CONTEXT: usize = 3;
/// Past this a diff is coarser, and still right.
pub const PATIENCE: Duration = Duration::from_millis(200);
/// Words are compared only in changes of at most this many bytes.
const LONGEST_EMPHASISED: usize = 64 << 10;

pub struct Diff<'a> {
    lines: TextDiff<'a, 'a, str>,
    /// It is some part of a file, so its line numbers are unknown and all of it is shown.
    is_fragment: bool,
    /// After this, words are not compared.
    deadline: Instant,
}

impl<'a> Diff<'a> {
    pub fn of(old: &'a str, new: &'a str) -> Self {
        Self::until(Instant::now() + PATIENCE, old, new)
    }

    pub fn until(deadline: Instant, old: &'a str, new: &'a str) -> Self {
        // Only a line feed ends a line, so that a lone carriage return shows where it is.
        let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let lines = TextDiff::configure()
            .deadline(deadline)
            .diff_slices(&old, &new);
        Self {
            lines,
            is_fragment: false,
            deadline,
        }
    }

    pub fn fragment(self) -> Self {
        Self {
            is_fragment: true,
            ..self
        }
    }

    /// `+3 -1`.
    pub fn counts(&self) -> Text {
        let changes = || {
            self.lines
                .ops()
                .iter()
                .filter(|op| op.tag() != DiffTag::Equal)
        };
        let added: usize = changes().map(|op| op.new_range().len()).sum();
        let removed: usize = changes().map(|op| op.old_range().len()).sum();
        text(format!("+{added}"), GOOD).and(format!(" -{removed}"), BAD)
    }

    pub fn write(&self, doc: &mut Doc) {
        if self.is_fragment {
            return self
                .lines
                .ops()
                .iter()
                .for_each(|op| self.write_op(doc, op));
        }
        for (index, hunk) in self.lines.grouped_ops(CONTEXT).iter().enumerate() {
            doc.start_hunk();
            if index > 0 {
                doc.say("···", FAINT);
            }
            hunk.iter().for_each(|op| self.write_op(doc, op));
        }
    }

    fn write_op(&self, doc: &mut Doc, op: &DiffOp) {
        let size: usize = self.lines.iter_changes(op).map(|it| it.value().len()).sum();
        if size > LONGEST_EMPHASISED || Instant::now() > self.deadline {
            for change in self.lines.iter_changes(op) {
                let index = change.new_index().or(change.old_index());
                self.write_line(doc, change.tag(), index, &[(false, change.value())]);
            }
        } else {
            for change in self
                .lines
                .iter_inline_changes_deadline(op, Some(self.deadline))
            {
                let index = change.new_index().or(change.old_index());
                self.write_line(doc, change.tag(), index, change.values());
            }
        }
    }

    fn write_line(
        &self,
        doc: &mut Doc,
        tag: ChangeTag,
        index: Option<usize>,
        parts: &[(bool, &str)],
    ) {
        let sign = match tag {
            ChangeTag::Equal => Sign::Same,
            ChangeTag::Delete => Sign::Removed,
            ChangeTag::Insert => Sign::Added,
        };
        let number = index
            .filter(|_| !self.is_fragment)
            .map(|index| index as u32 + 1);
        write_line(doc, sign, number, parts);
        let is_ended = parts.last().is_some_and(|(_, part)| part.ends_with('\n'));
        if !is_ended && !self.is_fragment && sign != Sign::Same {
            doc.say("\\ no line feed at the end", FAINT);
        }
    }
}

/// Writes one line, from parts that each say whether they are emphasised.
pub fn write_line(doc: &mut Doc, sign: Sign, number: Option<u32>, parts: &[(bool, &str)]) {
    let line = doc.start(Lead::Diff(sign, number));
    for (is_emphasised, part) in parts {
        let style = if *is_emphasised {
            sign.style().reversed()
        } else {
            sign.style()
        };
        // Tabs and CRLF are everyday things in a file, so they get quieter signs than a code point.
        let part = part.strip_suffix('\n').unwrap_or(part);
        let (part, ending) = part
            .strip_suffix('\r')
            .map_or((part, ""), |part| (part, "␍"));
        for (index, between) in part.split('\t').enumerate() {
            if index > 0 {
                line.push("→   ", style.dim());
            }
            line.push(between, style);
        }
        line.push(ending, PLAIN.dim());
    }
}
