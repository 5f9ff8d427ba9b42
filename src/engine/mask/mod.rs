//! Keeps secrets out of the text that goes into the log.
//!
//! Each search names the bytes to hide: by a secret's own shape, by its place in a URL, by the name
//! that it is given, or by the program that it is handed to. None needs valid shell or JSON.

mod arguments;
mod digests;
mod input;
mod named;
mod programs;
mod shapes;
mod urls;
mod words;

use std::ops::Range;

/// The log format's limit for a summary, in UTF-16 units.
const SUMMARY_UNITS: usize = 160;
/// How many bytes are searched for a summary, and how many of those can show. What marks a secret
/// may come after it.
const SEARCHED: usize = 2048;
const SHOWABLE: usize = 1536;
/// A shorter secret would match parts of ordinary words.
const SHORTEST_KNOWN: usize = 4;
const MASK: &str = "***";

type Secrets = Vec<Range<usize>>;

/// `text` on one line, with secrets masked, cut to the length of a summary.
pub fn summary(text: &str) -> String {
    line(text, SUMMARY_UNITS)
}

/// `text` on one line, with secrets masked, cut to `units` UTF-16 units.
pub fn line(text: &str, units: usize) -> String {
    let (start, is_whole) = squeezed(text);
    let mut secrets = secrets_in(&start);
    if !is_whole && input::reads_a_secret(text) {
        input::find_piped(start.as_bytes(), &mut secrets);
    }
    let shown = start.floor_char_boundary(SHOWABLE);
    let mut line = hide(start.get(..shown).unwrap_or_default(), secrets).replace('\n', " ");
    line.extend((shown < start.len()).then_some('…'));
    clip(&line, units)
}

/// All of a short text, such as a note, with secrets masked.
pub fn whole(text: &str) -> String {
    hide(text, secrets_in(text))
}

/// Whether `text` holds a token of a known issuer.
pub fn holds_token(text: &str) -> bool {
    let mut tokens = Vec::new();
    shapes::find_issued(text.as_bytes(), &mut tokens);
    !tokens.is_empty()
}

/// The secrets of a command. Words that are taken from it lose the place that gave them away.
#[derive(Default)]
pub struct Known(Vec<String>);

impl Known {
    pub fn of<'t>(texts: impl Iterator<Item = &'t str>) -> Self {
        let mut known = Vec::new();
        for (start, _) in texts.map(squeezed) {
            let secrets = secrets_in(&start).into_iter();
            let words = secrets.filter_map(|it| Some(start.get(it)?.trim_matches(['"', '\''])));
            known.extend(
                words
                    .filter(|word| word.len() >= SHORTEST_KNOWN)
                    .map(String::from),
            );
        }
        Self(known)
    }

    pub fn hide(&self, text: &str) -> String {
        let places = self.0.iter().flat_map(|secret| text.match_indices(secret));
        hide(text, places.map(|(at, word)| at..at + word.len()).collect())
    }
}

/// At most `units` UTF-16 units of `text`, ending in `…` if it was cut.
pub fn clip(text: &str, units: usize) -> String {
    if text.encode_utf16().nth(units).is_none() {
        return text.into();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.len_utf16();
        used < units
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// The start of `text` with each run of white space as one space or line feed, and whether that
/// is all of it.
fn squeezed(text: &str) -> (String, bool) {
    let mut start = String::with_capacity(text.len().min(SEARCHED));
    let mut gap = None;
    for character in text.trim().chars() {
        if character.is_whitespace() {
            gap = Some(if character == '\n' {
                '\n'
            } else {
                gap.unwrap_or(' ')
            });
        } else if start.len() < SEARCHED {
            start.extend(gap.take().into_iter().chain([character]));
        } else {
            return (start, false);
        }
    }
    (start, true)
}

fn secrets_in(text: &str) -> Secrets {
    let mut secrets = Vec::new();
    shapes::find(text.as_bytes(), &mut secrets);
    urls::find(text.as_bytes(), &mut secrets);
    digests::find(text.as_bytes(), &mut secrets);
    named::find(text.as_bytes(), &mut secrets);
    arguments::find(text.as_bytes(), &mut secrets);
    secrets
}

fn hide(text: &str, mut secrets: Secrets) -> String {
    secrets.retain(|secret| !secret.is_empty() && secret.start < text.len());
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut end) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        let start = text.floor_char_boundary(secret.start);
        if start > end || masked.is_empty() {
            masked.extend([text.get(end..start).unwrap_or_default(), MASK]);
        }
        end = end.max(text.ceil_char_boundary(secret.end));
    }
    masked + text.get(end..).unwrap_or_default()
}

fn from(text: &[u8], at: usize) -> &[u8] {
    text.get(at..).unwrap_or_default()
}

fn part<'t>(text: &'t [u8], range: &Range<usize>) -> &'t [u8] {
    text.get(range.clone()).unwrap_or_default()
}

/// The end of the bytes from `at` that `belongs` accepts.
fn skip(text: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> usize {
    at + from(text, at)
        .iter()
        .take_while(|byte| belongs(**byte))
        .count()
}

/// Each longest run of bytes that `belongs` accepts. The `n` of an escaped line break is in none.
fn runs(text: &[u8], belongs: impl Fn(u8) -> bool + Copy) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            match from(text, at) {
                [] => return None,
                [b'\\', b'n' | b't' | b'r', ..] => at += 2,
                [byte, ..] if belongs(*byte) => break,
                _ => at += 1,
            }
        }
        let start = at;
        at = skip(text, at, belongs);
        Some(start..at)
    })
}

/// Whether `word` is one of the space-separated `words`, in either case.
fn is_among(words: &str, word: &[u8]) -> bool {
    words
        .split_ascii_whitespace()
        .any(|listed| listed.as_bytes().eq_ignore_ascii_case(word))
}

/// Whether a value only says where the secret is: `$TOKEN`, `"${TOKEN}"` or `$(pass show x)`.
fn is_reference(value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| {
        name.first().is_some_and(|first| !first.is_ascii_digit())
            && name
                .iter()
                .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
    };
    match value {
        [b'"', inner @ .., b'"'] => is_reference(inner),
        [b'$', b'(', ..] | [b'`', ..] | [b'$'] | [b'$', b'{', b'{', .., b'}', b'}'] => true,
        [b'$', b'{', name @ .., b'}'] | [b'$', name @ ..] => is_variable(name),
        _ => false,
    }
}

#[cfg(test)]
mod tests;
