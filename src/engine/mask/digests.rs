//! Long strings in one case, such as hex and UUIDs. Many keys look just like a hash or an id, so
//! one stays readable only where the words around it say that it is no key.

use std::ops::Range;

use super::named::normal;
use super::{Secrets, from, is_among, part, runs, skip};

const SHORTEST: usize = 24;
/// How far back the words that name it are looked for.
const NAMED_WITHIN: usize = 32;
const NAMES: &str = "sha shas sha1 sha256 sha384 sha512 sha256sum md5 hash digest checksum integrity etag fingerprint commit commits rev \
    revision ref oid blob tree raw archive compare head base id ids uuid guid subscription tenant session resume trace gist";
/// Programs whose arguments are hashes and ids as a rule.
const PROGRAMS: &str = "git gh glab hg jj docker podman nerdctl crictl sha1sum sha256sum sha512sum shasum md5sum b2sum";

pub(super) fn find(text: &[u8], secrets: &mut Secrets) {
    let in_token = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    for run in runs(text, in_token).filter(|run| run.len() >= SHORTEST) {
        let bytes = part(text, &run);
        let pieces =
            runs(bytes, |byte| byte != b'-').filter(|piece| is_wordless(part(bytes, piece)));
        let tokens = pieces.map(|piece| run.start + piece.start..run.start + piece.end);
        let tokens = tokens.chain(is_uuid(bytes).then(|| run.clone()));
        secrets.extend(tokens.filter(|token| !is_explained(text, token)));
    }
}

fn is_uuid(bytes: &[u8]) -> bool {
    let groups = bytes.split(|byte| *byte == b'-').map(<[u8]>::len);
    groups.eq([8, 4, 4, 4, 12])
        && bytes
            .iter()
            .all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
}

/// Digits lie scattered through it, which they do in no name.
fn is_wordless(bytes: &[u8]) -> bool {
    let numbers = runs(bytes, |byte| byte.is_ascii_digit()).count();
    let has = |kind: fn(&u8) -> bool| bytes.iter().any(kind);
    let is_mixed = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    let is_hex = bytes.iter().all(u8::is_ascii_hexdigit) && has(u8::is_ascii_alphabetic);
    bytes.len() >= SHORTEST && (is_hex || (numbers >= 3 && !is_mixed))
}

fn is_explained(text: &[u8], token: &Range<usize>) -> bool {
    let back_to = |marks: &[u8]| {
        let mark = part(text, &(0..token.start))
            .iter()
            .rposition(|byte| marks.contains(byte));
        mark.map_or(0, |mark| mark + 1)
    };
    let in_word = |byte: u8| !b" \t\n\"'=,".contains(&byte);
    let word = part(
        text,
        &(back_to(b" \t\n\"'=,")..skip(text, token.end, in_word)),
    );
    let is_url = memchr::memmem::find(word, b"://").is_some();
    let is_file = word.contains(&b'/') || matches!(from(text, token.end), [b'.', b'a'..=b'z', ..]);
    let is_pin = part(text, &(0..token.start))
        .last()
        .is_some_and(|mark| b"@#".contains(mark));

    let before = part(
        text,
        &(token.start.saturating_sub(NAMED_WITHIN)..token.start),
    );
    let words = normal(before);
    let mut words = words.rsplit('_').filter(|word| !word.is_empty());
    let is_named = words
        .next()
        .is_some_and(|word| is_among(NAMES, word.as_bytes()));

    let command = part(text, &(back_to(b";&|\n(`")..token.start));
    let runs_one = |text: &[u8]| {
        runs(text, |byte| byte.is_ascii_graphic()).any(|run| is_among(PROGRAMS, part(text, &run)))
    };
    // A list of commits for a loop, or a line for a checker.
    let feeds_one = [&b"for "[..], b"echo "]
        .iter()
        .any(|start| command.trim_ascii_start().starts_with(start))
        && runs_one(from(text, token.end));
    // In a variable or a setting, even these programs pass keys on.
    let is_set = part(text, &(0..token.start)).ends_with(b"=")
        || command.windows(7).any(|it| it == b" config");
    let is_hash = [40, 64].contains(&token.len()) && !is_set;
    (is_file && !is_url) || is_named || (is_hash && (is_pin || runs_one(command) || feeds_one))
}
