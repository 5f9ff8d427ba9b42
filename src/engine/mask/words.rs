//! Splits any text into commands and words.

use std::ops::Range;

use super::{Secrets, is_reference, part};

pub(super) type Word = Range<usize>;

/// What lies between a word's first and last quote, or all of it.
pub(super) fn quoted_part(text: &[u8], word: &Word) -> Word {
    let (bytes, is_quote) = (part(text, word), |byte: &u8| b"\"'".contains(byte));
    match (
        bytes.iter().position(is_quote),
        bytes.iter().rposition(is_quote),
    ) {
        (Some(first), Some(last)) if first < last => word.start + first + 1..word.start + last,
        (Some(first), _) => word.start + first + 1..word.end,
        _ => word.clone(),
    }
}

#[derive(Default)]
pub(super) struct Command {
    pub words: Vec<Word>,
    /// Whether the next command reads its output.
    pub is_piped: bool,
}

impl Command {
    pub fn span(&self) -> Word {
        let ends = self.words.first().zip(self.words.last());
        ends.map_or(0..0, |(first, last)| first.start..last.end)
    }
}

/// Splits as a shell roughly would. In JSON, each string that has a space ends its word.
pub(super) fn commands(text: &[u8]) -> Vec<Command> {
    let (mut commands, mut current, mut at) = (Vec::new(), Command::default(), 0);
    // Where the latest `( … )` or `{ … }` began, all of which prints into a pipe after it.
    let mut group = None;
    while let Some(byte) = text.get(at) {
        let start = at;
        at += 1;
        match byte {
            b' ' | b'\t' | b'\r' => {}
            b'\\' if text.get(at) == Some(&b'\n') => at += 1,
            b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'`' => {
                let is_pipe = *byte == b'|' && text.get(at) != Some(&b'|');
                if !current.words.is_empty() {
                    current.is_piped = is_pipe;
                    commands.push(std::mem::take(&mut current));
                }
                if *byte == b'(' {
                    group = Some(commands.len());
                }
                let before = part(text, &(0..start)).trim_ascii_end();
                if is_pipe
                    && (before.ends_with(b")") || before.ends_with(b" }"))
                    && let Some(group) = group.take()
                {
                    let members = commands.iter_mut().skip(group);
                    members.for_each(|member: &mut Command| member.is_piped = true);
                }
            }
            _ => {
                if *byte == b'{' && current.words.is_empty() {
                    group = Some(commands.len());
                }
                at = word_end(text, start);
                current.words.push(start..at);
            }
        }
    }
    commands.extend((!current.words.is_empty()).then_some(current));
    commands
}

fn word_end(text: &[u8], start: usize) -> usize {
    let (mut at, mut quote) = (start, None);
    while let Some(byte) = text.get(at) {
        match (byte, quote) {
            (b'\\', None | Some(b'"')) => at += 1,
            (b'"' | b'\'', None) => quote = Some(*byte),
            (_, Some(open)) if open == *byte => quote = None,
            (b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b')' | b'`', None) => break,
            (b'(', None) => return at + 1,
            (b',', None) if text.get(at + 1) == Some(&b'"') => return at + 1,
            (b':', None)
                if at > start
                    && text.get(at - 1) == Some(&b'"')
                    && text.get(start) != Some(&b'-')
                    && text.get(start) != Some(&b'"') =>
            {
                return at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    at.min(text.len())
}

/// A word without the folders before it.
pub(super) fn name_of<'t>(text: &'t [u8], word: &Word) -> &'t [u8] {
    let mut pieces = part(text, word).rsplit(|byte| *byte == b'/');
    pieces.next().unwrap_or_default()
}

/// Counts a word among the secrets, unless it only says where one is.
pub(super) fn hide(text: &[u8], value: Word, secrets: &mut Secrets) {
    let bytes = part(text, &value);
    let bare = bytes
        .strip_prefix(b"\"")
        .and_then(|rest| rest.strip_suffix(b"\""))
        .unwrap_or(bytes);
    let password = bare.splitn(2, |byte| *byte == b':').last().unwrap_or(bare);
    if !is_reference(password) {
        secrets.push(value);
    }
}
