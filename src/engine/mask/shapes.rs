//! Secrets that can be told by how they look.

use memchr::memmem;

use super::{Secrets, from, part, runs, skip};

/// How issuers begin their tokens.
const PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glptt- glsa_ glc_ sk- sk_ rk_live_ rk_test_ whsec_ \
    xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp- AKIA ASIA AIza ya29. GOCSPX- npm_ pypi- rubygems_ hf_ hvs. hvb. dop_v1_ doo_v1_ \
    dp.st. dp.pt. dckr_pat_ SG. shpat_ shpss_ shpca_ sq0atp- sq0csp- lin_api_ ntn_ secret_ sbp_ sb_secret_ pul- tskey- gsk_ xai- pplx- \
    r8_ nvapi- fo1_ fm2_ nfp_ sntrys_ sntryu_ squ_ sqp_ dapi key- PMAK- NRAK- ATATT pscale_ figd_ ops_ apv_ eyJ AGE-SECRET-KEY-";
const SHORTEST_BODY: usize = 12;

/// The tokens that begin as some issuer's do.
pub(super) fn find_issued(text: &[u8], secrets: &mut Secrets) {
    let in_token = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    for run in runs(text, in_token).filter(|run| run.len() > SHORTEST_BODY) {
        // A token may follow a short flag, or be a part of a name.
        let starts_token = |at: &usize| {
            let follows = |marks: &[u8]| text.get(at - 1).is_some_and(|byte| marks.contains(byte));
            let is_flag_value = *at == run.start + 2 && text.get(run.start) == Some(&b'-');
            (*at == run.start || is_flag_value || follows(b"_-."))
                && is_issued(part(text, &(*at..run.end)))
        };
        secrets.extend(run.clone().find(starts_token).map(|start| start..run.end));
    }
}

pub(super) fn find(text: &[u8], secrets: &mut Secrets) {
    find_issued(text, secrets);
    let in_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/_-".contains(&byte);
    for run in runs(text, in_base64).filter(|run| run.len() >= SHORTEST_RANDOM) {
        find_random(text, run, secrets);
    }
    for at in memmem::find_iter(text, "PRIVATE KEY") {
        secrets.extend(key_after(text, at));
    }
}

/// A known prefix, then something that is no run of ordinary words.
fn is_issued(token: &[u8]) -> bool {
    let is_body = |body: &[u8]| {
        let is_wordless = |piece: &[u8]| {
            let has_digit = piece.iter().any(u8::is_ascii_digit);
            piece.len() >= 16 || (piece.len() >= 8 && has_digit)
        };
        body.len() >= SHORTEST_BODY
            && body
                .split(|byte| !byte.is_ascii_alphanumeric())
                .any(is_wordless)
    };
    is_body(token)
        && PREFIXES
            .split_ascii_whitespace()
            .any(|prefix| token.strip_prefix(prefix.as_bytes()).is_some_and(is_body))
}

const SHORTEST_RANDOM: usize = 20;

/// Base64 has `/` and `-` in it, and so have paths: the run goes whole only if all of it is random.
fn find_random(text: &[u8], run: std::ops::Range<usize>, secrets: &mut Secrets) {
    let bytes = part(text, &run);
    if is_random(bytes) {
        return secrets.push(run);
    }
    let pieces = runs(bytes, |byte| byte != b'/').filter(|piece| is_random(part(bytes, piece)));
    secrets.extend(pieces.map(|piece| run.start + piece.start..run.start + piece.end));
}

/// Names keep to one kind of character for a word at a time, and hashes to one case.
fn is_random(bytes: &[u8]) -> bool {
    let kinds = [
        u8::is_ascii_lowercase,
        u8::is_ascii_uppercase,
        u8::is_ascii_digit,
    ];
    let count = |kind: fn(&u8) -> bool| bytes.iter().filter(|byte| kind(byte)).count();
    let [lower, upper, digits] = kinds.map(count);
    let changes = bytes.array_windows().filter(|[before, after]| {
        let starts_word = before.is_ascii_uppercase() && after.is_ascii_lowercase();
        !starts_word
            && before.is_ascii_alphanumeric()
            && after.is_ascii_alphanumeric()
            && kinds.iter().all(|kind| !(kind(before) && kind(after)))
    });
    let length = bytes.len();
    length >= SHORTEST_RANDOM
        && lower.min(upper) * 6 >= length
        && changes.count() * if digits > 0 { 4 } else { 3 } >= length
}

/// The body of the PEM block whose first line has `PRIVATE KEY` at `at`.
fn key_after(text: &[u8], at: usize) -> Option<std::ops::Range<usize>> {
    let label = text.get(at.saturating_sub(24)..at)?;
    memmem::find(label, b"BEGIN ")?;
    let dashes = skip(text, at, |byte| byte.is_ascii_uppercase() || byte == b' ');
    let start = skip(text, dashes, |byte| byte == b'-');
    let end = memmem::find(from(text, start), b"-----END").map_or(text.len(), |end| start + end);
    (start > dashes).then_some(start..end)
}
