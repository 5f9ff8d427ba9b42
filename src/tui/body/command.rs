//! A shell command, coloured from our own parse, with the parts that ask marked.

use std::ops::Range;

use ratatui::style::Style;

use crate::engine::classify::{Token, highlight};
use crate::tui::doc::{Doc, Lead};
use crate::tui::text::Text;
use crate::tui::theme::{ACCENT, GOOD, PLAIN, STRONG};

/// Nothing is faint: a fault in the parse must not make live code easy to overlook.
fn style(token: Token) -> Style {
    match token {
        Token::Program => STRONG,
        Token::Flag => ACCENT,
        Token::Keyword | Token::Operator => STRONG.magenta(),
        Token::String => GOOD,
        Token::Variable => PLAIN.magenta(),
        Token::Comment => PLAIN.italic(),
    }
}

pub fn write(doc: &mut Doc, command: &str, is_posix: bool, asking: &[Range<usize>]) {
    let tokens = if is_posix {
        highlight(command)
    } else {
        Vec::new()
    };
    let ranges = tokens.iter().map(|(range, _)| range).chain(asking);
    let feeds = command.match_indices('\n').flat_map(|(at, _)| [at, at + 1]);
    let mut cuts: Vec<_> = ranges
        .flat_map(|range| [range.start, range.end])
        .chain(feeds)
        .collect();
    cuts.push(command.len());
    cuts.retain(|at| *at > 0 && command.is_char_boundary(*at));
    cuts.sort_unstable();
    cuts.dedup();
    doc.start(Lead::Quote);
    let mut start = 0;
    for end in cuts {
        let token = tokens.get(tokens.partition_point(|(range, _)| range.end <= start));
        let token = token.filter(|(range, _)| range.contains(&start));
        match command.get(start..end).unwrap_or_default() {
            "\n" => doc.line(Lead::Quote, &Text::default()),
            piece => {
                let asks = asking.iter().any(|range| range.contains(&start));
                doc.push(piece, token.map_or(PLAIN, |(_, token)| style(*token)), asks);
            }
        }
        start = end;
    }
}
