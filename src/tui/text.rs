//! Styled text that is safe to draw. Nothing reaches the screen any other way.

use std::fmt::Write;
use std::ops::Range;

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_segmentation::UnicodeSegmentation;

use super::theme::{FAINT, PLAIN, SPELLED};
use crate::engine::shown::{Piece, Shown};

/// More marks than this on one letter spill over the rows around it.
const LONGEST_GRAPHEME: usize = 6;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    string: String,
    /// Each style, with the offset at which it ends.
    runs: Vec<(usize, Style)>,
}

pub fn text(words: impl AsRef<str>, style: Style) -> Text {
    Text::default().and(words, style)
}

/// Whether a name that an agent chose can stand in a sentence of ours without changing it.
pub fn is_a_word(name: &str) -> bool {
    let fits = |letter: char| letter.is_ascii_alphanumeric() || "_-.:/~@+".contains(letter);
    name.chars().all(fits)
}

/// Each grapheme of `string`, with its offset and the columns that it takes.
pub fn cells(string: &str) -> impl Iterator<Item = (usize, &str, usize)> {
    let graphemes = string.grapheme_indices(true);
    graphemes.map(|(at, grapheme)| (at, grapheme, grapheme.cell_width().into()))
}

pub fn width(string: &str) -> usize {
    if string.is_ascii() {
        string.len()
    } else {
        cells(string).map(|(_, _, width)| width).sum()
    }
}

impl Text {
    /// Adds `words`, with whatever a terminal would obey or hide spelled out.
    pub fn push(&mut self, words: &str, style: Style) {
        for (_, piece) in Shown(words).pieces() {
            match piece {
                Piece::Plain(plain) if plain.is_ascii() => self.push_safe(plain, style),
                Piece::Plain(plain) => {
                    for (_, grapheme, width) in cells(plain) {
                        if width == 0 || grapheme.chars().count() > LONGEST_GRAPHEME {
                            grapheme
                                .chars()
                                .for_each(|it| self.spell(Piece::Hidden(it)));
                        } else {
                            self.push_safe(grapheme, style);
                        }
                    }
                }
                _ => self.spell(piece),
            }
        }
    }

    fn spell(&mut self, piece: Piece) {
        // Writing to a string cannot fail.
        let _ = write!(self.string, "{piece}");
        self.end_run(SPELLED);
    }

    fn push_safe(&mut self, words: &str, style: Style) {
        self.string.push_str(words);
        self.end_run(style);
    }

    fn end_run(&mut self, style: Style) {
        match self.runs.last_mut() {
            Some((end, last)) if *last == style => *end = self.string.len(),
            _ => self.runs.push((self.string.len(), style)),
        }
    }

    pub fn and(mut self, words: impl AsRef<str>, style: Style) -> Self {
        self.push(words.as_ref(), style);
        self
    }

    /// Adds an agent's text behind a gutter, for a row that is clipped and so has no other.
    pub fn and_quote(self, words: impl AsRef<str>, style: Style) -> Self {
        self.and("│ ", FAINT).and(words, style)
    }

    pub fn append(&mut self, other: &Self) {
        let base = self.string.len();
        self.string.push_str(&other.string);
        let runs = other.runs.iter().map(|(end, style)| (base + end, *style));
        self.runs.extend(runs);
    }

    pub fn join(mut self, other: &Self) -> Self {
        self.append(other);
        self
    }

    /// Adds spaces until it is `columns` wide.
    pub fn padded(mut self, columns: usize) -> Self {
        self.push_safe(&" ".repeat(columns.saturating_sub(self.width())), PLAIN);
        self
    }

    /// At most `columns` wide, with an ellipsis where it is cut.
    pub fn clipped(mut self, columns: usize) -> Self {
        if self.width() <= columns {
            return self;
        }
        let mut used = 0;
        let cut = cells(&self.string).find(|(_, _, width)| {
            used += width;
            used >= columns
        });
        let cut = cut.map_or(0, |(at, ..)| at);
        let style = self.style_at(cut);
        self.string.truncate(cut);
        self.runs.retain(|(end, _)| *end <= cut);
        self.push_safe(if columns == 0 { "" } else { "…" }, style);
        self
    }

    /// Exactly `columns` wide.
    pub fn fitted(self, columns: usize) -> Self {
        self.clipped(columns).padded(columns)
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    pub fn slice(&self, bytes: Range<usize>) -> &str {
        self.string.get(bytes).unwrap_or_default()
    }

    pub fn width(&self) -> usize {
        width(&self.string)
    }

    fn style_at(&self, offset: usize) -> Style {
        let run = self.runs.partition_point(|(end, _)| *end <= offset);
        self.runs.get(run).map_or(PLAIN, |(_, style)| *style)
    }

    /// Draws it on the first row of `area`.
    pub fn draw(&self, buffer: &mut Buffer, area: Rect) {
        self.draw_part(0..self.string.len(), buffer, area);
    }

    pub fn draw_right(&self, buffer: &mut Buffer, area: Rect) {
        let spare = usize::from(area.width).saturating_sub(self.width());
        self.draw(buffer, indented(area, spare));
    }

    pub fn draw_part(&self, bytes: Range<usize>, buffer: &mut Buffer, area: Rect) {
        let mut rest = area.intersection(buffer.area);
        for (at, grapheme, width) in cells(self.slice(bytes.clone())) {
            if rest.is_empty() || width > rest.width.into() {
                break;
            }
            let style = Style::reset().patch(self.style_at(bytes.start + at));
            buffer.set_stringn(rest.x, rest.y, grapheme, width, style);
            rest = indented(rest, width);
        }
    }
}

/// `area` without its first `columns`.
pub fn indented(area: Rect, columns: usize) -> Rect {
    let columns = u16::try_from(columns).unwrap_or(u16::MAX).min(area.width);
    Rect {
        x: area.x + columns,
        width: area.width - columns,
        ..area
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_would_not_be_seen_is_spelled_out() {
        let shown = |words: &str| text(words, PLAIN).string;
        assert_eq!(shown("a\x1b[2J\u{202E}"), "a<U+001B>[2J<U+202E>");
        assert_eq!(shown("\u{301}e\u{301}"), "<U+0301>e\u{301}");
        assert!(shown(&format!("e{}", "\u{301}".repeat(9))).is_ascii());
    }

    #[test]
    fn clipping_never_splits_a_wide_character() {
        let fitted = |columns| text("a日本語", PLAIN).fitted(columns).string;
        assert_eq!(
            [0, 1, 3, 4, 7, 8].map(fitted),
            ["", "…", "a… ", "a日…", "a日本語", "a日本語 "]
        );
    }
}
