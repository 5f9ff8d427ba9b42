//! Lines that wrap to any width and are never clipped. Only the rows on screen cost a frame anything.

use std::cell::{Ref, RefCell};
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::text::{Text, cells, indented, text, width};
use super::theme::{BAD, CAUTION, FAINT, GOOD, PLAIN};

const LABEL_WIDTH: usize = 12;
/// A mark that takes more rows than this shows in the gutter alone.
const MOST_UNDERLINED: usize = 3;

/// What stands to the left of a line. An agent's text never starts a row, so it cannot pose as ours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lead {
    None,
    Label(&'static str, Style),
    /// A gutter, for an agent's text.
    Quote,
    LabelledQuote(&'static str),
    /// A line of a diff, with its number if that is known.
    Diff(Sign, Option<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Same,
    Removed,
    Added,
}

impl Sign {
    pub fn style(self) -> Style {
        match self {
            Self::Same => PLAIN,
            Self::Removed => BAD,
            Self::Added => GOOD,
        }
    }
}

#[derive(Clone, Debug)]
struct Row {
    line: usize,
    bytes: Range<usize>,
    kind: RowKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RowKind {
    First,
    Wrapped,
    /// Points at the marked bytes of the row above.
    Carets,
}

#[derive(Debug, Default)]
pub struct Doc {
    text: Text,
    /// Each line's lead, and the offset at which it starts.
    lines: Vec<(Lead, usize)>,
    /// The agent's text that ends a line of ours, with its gutter.
    tails: Vec<Range<usize>>,
    /// The bytes that ask, in order.
    marks: Vec<Range<usize>>,
    /// The lines that start a hunk.
    hunks: Vec<usize>,
    highest_number: u32,
    /// The rows at the width that was last asked for.
    layout: RefCell<(Option<u16>, Vec<Row>)>,
}

impl Doc {
    /// Starts a line, and gives the text to add to.
    pub fn start(&mut self, lead: Lead) -> &mut Text {
        if let Lead::Diff(_, Some(number)) = lead {
            self.highest_number = self.highest_number.max(number);
        }
        self.layout.get_mut().0 = None;
        self.lines.push((lead, self.text.as_str().len()));
        &mut self.text
    }

    pub fn line(&mut self, lead: Lead, words: &Text) {
        self.start(lead).append(words);
    }

    pub fn say(&mut self, words: impl AsRef<str>, style: Style) {
        self.start(Lead::None).push(words.as_ref(), style);
    }

    pub fn fact(&mut self, label: &'static str, words: &Text) {
        self.line(Lead::Label(label, FAINT), words);
    }

    pub fn blank(&mut self) {
        self.start(Lead::None);
    }

    /// Adds an agent's text, whole, behind a gutter.
    pub fn quote(&mut self, words: &str, style: Style) {
        for line in words.split('\n') {
            self.start(Lead::Quote).push(line, style);
        }
    }

    /// Ends the last line, which is ours, with an agent's text. Each row of that has a gutter.
    pub fn end_with_quote(&mut self, words: &str, style: Style) {
        self.text.push("  ", PLAIN);
        let start = self.text.as_str().len();
        self.text.append(&Text::default().and_quote(words, style));
        self.tails.push(start..self.text.as_str().len());
    }

    /// Adds to the last line.
    pub fn push(&mut self, words: &str, style: Style, is_marked: bool) {
        let start = self.text.as_str().len();
        self.text.push(words, style);
        let end = self.text.as_str().len();
        match self.marks.last_mut() {
            _ if !is_marked => {}
            Some(mark) if mark.end == start => mark.end = end,
            _ => self.marks.push(start..end),
        }
    }

    pub fn start_hunk(&mut self) {
        self.hunks.push(self.lines.len());
    }

    pub fn reads_like(&self, other: &Self) -> bool {
        (&self.text, &self.lines) == (&other.text, &other.lines)
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// How many rows the first `lines` lines take.
    pub fn height_of(&self, lines: usize, columns: u16) -> usize {
        self.rows(columns).partition_point(|row| row.line < lines)
    }

    pub fn height(&self, columns: u16) -> usize {
        self.rows(columns).len()
    }

    /// The rows at which hunks start, or in a command the parts that ask.
    pub fn hunk_rows(&self, columns: u16) -> Vec<usize> {
        let rows = self.rows(columns);
        let row_of = |line: &usize| self.height_of(*line, columns);
        let start_of =
            |mark: &Range<usize>| rows.partition_point(|row| row.bytes.end <= mark.start);
        let hunks = self.hunks.iter().map(row_of);
        hunks.chain(self.marks.iter().map(start_of)).collect()
    }

    /// The lead of the row of `line` that starts at `offset`.
    fn lead_at(&self, line: usize, offset: usize) -> Lead {
        let is_inside = |tail: &Range<usize>| tail.start < offset && offset < tail.end;
        match self.lines.get(line) {
            _ if self.tails.iter().any(is_inside) => Lead::LabelledQuote(""),
            line => line.map_or(Lead::None, |(lead, _)| *lead),
        }
    }

    fn digits(&self) -> usize {
        let digits = self.highest_number.checked_ilog10();
        digits.map_or(0, |digits| digits as usize + 2)
    }

    fn lead_width(&self, lead: Lead) -> usize {
        match lead {
            Lead::None => 0,
            Lead::Label(..) => LABEL_WIDTH,
            Lead::Quote => 2,
            Lead::LabelledQuote(_) => LABEL_WIDTH + 2,
            Lead::Diff(..) => self.digits() + 3,
        }
    }

    fn rows(&self, columns: u16) -> Ref<'_, [Row]> {
        if self.layout.borrow().0 != Some(columns) {
            self.layout.replace((Some(columns), self.wrap(columns)));
        }
        Ref::map(self.layout.borrow(), |(_, rows)| rows.as_slice())
    }

    fn wrap(&self, columns: u16) -> Vec<Row> {
        let mut rows = Vec::with_capacity(self.lines.len());
        let all = self.text.as_str().len();
        for (line, (_, start)) in self.lines.iter().enumerate() {
            let end = self.lines.get(line + 1).map_or(all, |(_, next)| *next);
            let (mut at, mut kind) = (*start, RowKind::First);
            while at < end || kind == RowKind::First {
                let room =
                    usize::from(columns).saturating_sub(self.lead_width(self.lead_at(line, at)));
                let mut bytes = at..at + first_row(self.text.slice(at..end), room.max(2));
                // An agent's text that does not fit beside ours starts a row of its own.
                let is_cut = |tail: &&Range<usize>| at < tail.start && tail.contains(&bytes.end);
                bytes.end = self
                    .tails
                    .iter()
                    .find(is_cut)
                    .map_or(bytes.end, |tail| tail.start);
                at = bytes.end;
                // Where a space falls matters in an agent's text, and not in ours.
                if matches!(self.lead_at(line, at), Lead::None | Lead::Label(..)) {
                    at = end - self.text.slice(at..end).trim_start_matches(' ').len();
                }
                rows.push(Row { line, bytes, kind });
                kind = RowKind::Wrapped;
            }
        }
        let is_marked = |row: &Row| self.marks_in(&row.bytes).next().is_some();
        let marked = (0..rows.len()).filter(|at| rows.get(*at).is_some_and(is_marked));
        let marked: Vec<_> = marked.take(MOST_UNDERLINED + 1).collect();
        if marked.len() <= MOST_UNDERLINED && self.marks.first() != Some(&(0..all)) {
            for at in marked.into_iter().rev() {
                let kind = RowKind::Carets;
                let carets = rows.get(at).map(|row| Row {
                    kind,
                    ..row.clone()
                });
                rows.splice(at + 1..at + 1, carets);
            }
        }
        rows
    }

    fn marks_in(&self, bytes: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let clamped = |mark: &Range<usize>| mark.start.max(bytes.start)..mark.end.min(bytes.end);
        self.marks.iter().map(clamped).filter(|it| !it.is_empty())
    }

    /// Draws the rows from `first` on, and gives the part of `area` that is left.
    pub fn draw(&self, first: usize, buffer: &mut Buffer, area: Rect) -> Rect {
        let (rows, mut rest) = (self.rows(area.width), area);
        for (row, place) in rows.iter().skip(first).zip(area.rows()) {
            let lead = self.lead_at(row.line, row.bytes.start);
            let body = indented(place, self.lead_width(lead));
            if row.kind == RowKind::Carets {
                for mark in self.marks_in(&row.bytes) {
                    let before = width(self.text.slice(row.bytes.start..mark.start));
                    let carets = "^".repeat(width(self.text.slice(mark).trim_end()));
                    text(carets, CAUTION).draw(buffer, indented(body, before));
                }
            } else {
                self.lead(lead, row).draw(buffer, place);
                self.text.draw_part(row.bytes.clone(), buffer, body);
            }
            (rest.y, rest.height) = (rest.y + 1, rest.height - 1);
        }
        rest
    }

    /// A broken gutter tells a wrapped row from a new line, which a shell would read differently.
    fn lead(&self, lead: Lead, row: &Row) -> Text {
        let is_first = row.kind == RowKind::First;
        let gutter = match (self.marks_in(&row.bytes).next(), is_first) {
            (Some(_), true) => text("┃", CAUTION),
            (Some(_), false) => text("┇", CAUTION),
            (None, true) => text("│", FAINT),
            (None, false) => text("┆", FAINT),
        };
        let once = |words: &str, style| text(if is_first { words } else { "" }, style);
        match lead {
            Lead::None => Text::default(),
            Lead::Label(label, style) => once(label, style),
            Lead::Quote => gutter,
            Lead::LabelledQuote(label) => once(label, FAINT).padded(LABEL_WIDTH).join(&gutter),
            Lead::Diff(sign, number) => {
                let digits = self.digits();
                let number =
                    number.map_or(String::new(), |it| format!("{:>digits$}", format!("{it} ")));
                let symbol = match sign {
                    Sign::Same => " ",
                    Sign::Removed => "-",
                    Sign::Added => "+",
                };
                let number = once(&number, sign.style().dim()).padded(digits);
                number.join(&gutter).and(symbol, sign.style().bold())
            }
        }
    }
}

/// How many bytes of `line` go on a row of `room` columns. It ends after a space if one is near.
fn first_row(line: &str, room: usize) -> usize {
    let head = line.as_bytes().get(..=room).unwrap_or(line.as_bytes());
    let fits = if head.is_ascii() {
        room.min(line.len())
    } else {
        let mut used = 0;
        let over = cells(line).find(|(at, _, width)| {
            used += width;
            used > room && *at > 0
        });
        over.map_or(line.len(), |(at, ..)| at)
    };
    let space = line.get(..fits).and_then(|row| row.rfind(' '));
    let ends_cleanly = |at: &usize| line.as_bytes().get(at + 1).is_some_and(u8::is_ascii);
    match space.filter(ends_cleanly) {
        Some(space) if fits < line.len() && space >= fits / 2 => space + 1,
        _ => fits,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn wrapping_draws_every_character(words in "[a-c 日é😀ｶﾞ\u{301}\u{202E}\x1b\n]{0,120}", columns in 10..50u16) {
            let mut doc = Doc::default();
            doc.quote(&words, PLAIN);
            let area = Rect::new(0, 0, columns, doc.height(columns) as u16);
            let mut buffer = Buffer::empty(area);
            doc.draw(0, &mut buffer, area);
            let drawn: String = buffer.content.iter().map(|cell| cell.symbol()).collect();
            prop_assert_eq!(drawn.replace([' ', '│', '┆'], ""), doc.text.as_str().replace(' ', ""));
        }
    }
}
