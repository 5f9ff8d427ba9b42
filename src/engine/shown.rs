//! The only form in which an agent's text reaches a screen: everything visible, nothing obeyed.

use std::fmt;
use std::ops::Range;

/// A longer run of blanks could push what follows out of sight.
const MOST_BLANKS: usize = 40;

/// Text whose `Display` cannot move the cursor, hide itself or reorder its neighbours.
#[derive(Clone, Copy, Debug)]
pub struct Shown<'a>(pub &'a str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Plain(&'a str),
    /// A character that a terminal would obey, hide or pass off as a space.
    Hidden(char),
    Spaces(usize),
}

impl<'a> Shown<'a> {
    /// The text in pieces, each with the bytes that it stands for.
    pub fn pieces(self) -> impl Iterator<Item = (Range<usize>, Piece<'a>)> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let (length, piece) = first_piece(self.0.get(at..)?)?;
            at += length;
            Some((at - length..at, piece))
        })
    }
}

fn first_piece(text: &str) -> Option<(usize, Piece<'_>)> {
    let first = text.chars().next()?;
    if is_hidden(first) {
        return Some((first.len_utf8(), Piece::Hidden(first)));
    }
    let spaces = text.bytes().take_while(|byte| *byte == b' ').count();
    if spaces > MOST_BLANKS {
        return Some((spaces, Piece::Spaces(spaces)));
    }
    let mut run = 0;
    let end = text.char_indices().find_map(|(at, character)| {
        run = if character == ' ' { run + 1 } else { 0 };
        (run > MOST_BLANKS)
            .then(|| at - MOST_BLANKS)
            .or(is_hidden(character).then_some(at))
    });
    let plain = text.get(..end.unwrap_or(text.len()))?;
    Some((plain.len(), Piece::Plain(plain)))
}

/// Controls, spaces other than U+0020, and Unicode's default-ignorable code points.
fn is_hidden(character: char) -> bool {
    character.is_control()
        || (character.is_whitespace() && character != ' ')
        || matches!(character,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}'..='\u{1160}' | '\u{17B4}'..='\u{17B5}'
            | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{2800}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}'
            | '\u{FEFF}' | '\u{FFA0}' | '\u{FFF0}'..='\u{FFFB}' | '\u{1BCA0}'..='\u{1BCA3}'
            | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

impl fmt::Display for Piece<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(text) => f.write_str(text),
            Self::Hidden(character) => write!(f, "<U+{:04X}>", u32::from(*character)),
            Self::Spaces(count) => write!(f, "<{count} spaces>"),
        }
    }
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text: String = self.pieces().map(|(_, piece)| piece.to_string()).collect();
        f.pad(&text)
    }
}

/// JSON text with the same value, in which every hidden character is an escape.
pub fn visible_json(json: &str) -> String {
    let mut visible = String::with_capacity(json.len());
    for character in json.chars() {
        // JSON has the other controls only as white space between values.
        if character > '~' && is_hidden(character) {
            let mut units = [0; 2];
            let units = character.encode_utf16(&mut units).iter();
            visible.extend(units.map(|unit| format!("\\u{unit:04x}")));
        } else {
            visible.push(character);
        }
    }
    visible
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_and_padding_are_spelled_out() {
        let text = format!("a\x1b[2J\u{202E}b\u{A0}c{}d  é\n", " ".repeat(212));
        assert_eq!(
            Shown(&text).to_string(),
            "a<U+001B>[2J<U+202E>b<U+00A0>c<212 spaces>d  é<U+000A>"
        );
    }

    #[test]
    fn visible_json_keeps_its_value() {
        let value = serde_json::json!(["\u{9b}\u{202E}\u{E0041}é\x7f"]);
        let visible = visible_json(&value.to_string());
        assert_eq!(visible, r#"["\u009b\u202e\udb40\udc41é\u007f"]"#);
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&visible).unwrap(),
            value
        );
    }
}
