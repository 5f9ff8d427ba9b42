//! Secrets that can be told by how they look.

use memchr::memmem;

use super::{Secrets, from, is_among, is_reference, part, runs, skip};

/// How issuers begin their tokens.
const PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glptt- glsa_ glc_ sk- sk_ rk_live_ rk_test_ whsec_ \
    xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp- AKIA ASIA AIza ya29. GOCSPX- npm_ pypi- rubygems_ hf_ hvs. hvb. dop_v1_ doo_v1_ \
    dp.st. dp.pt. dckr_pat_ SG. shpat_ shpss_ shpca_ sq0atp- sq0csp- lin_api_ ntn_ secret_ sbp_ sb_secret_ pul- tskey- gsk_ xai- pplx- \
    r8_ nvapi- fo1_ fm2_ nfp_ sntrys_ sntryu_ squ_ sqp_ dapi key- PMAK- NRAK- ATATT pscale_ figd_ ops_ apv_ eyJ AGE-SECRET-KEY-";
const SHORTEST_BODY: usize = 12;

/// Where the rest of a URL is itself the secret.
const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/",
    "/api/webhooks/",
    "webhook.office.com/",
    "hooks.zapier.com/",
    "api.telegram.org/bot",
];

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
    for at in memchr::memchr_iter(b'@', text) {
        secrets.extend(credentials_before(text, at));
    }
    // A URL inside another's query.
    for at in memmem::find_iter(text, "%2F%2F").map(|at| at + 6) {
        let rest = part(
            text,
            &(at..skip(text, at, |byte| in_url(byte) && byte != b'&')),
        );
        secrets.extend(memmem::rfind(rest, b"%40").map(|length| at..at + length));
    }
    for at in memmem::find_iter(text, "PRIVATE KEY") {
        secrets.extend(key_after(text, at));
    }
    if memchr::memchr(b'/', text).is_some() {
        for marker in WEBHOOKS {
            let starts = memmem::find_iter(text, marker).map(|at| at + marker.len());
            secrets.extend(starts.map(|start| start..skip(text, start, in_url)));
        }
    }
}

fn in_url(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !b"\"'`\\".contains(&byte)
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

/// The `user:password` or token before the `@` at `at`, in a URL or a connection string.
fn credentials_before(text: &[u8], at: usize) -> Option<std::ops::Range<usize>> {
    let before = text.get(..at)?;
    let after_last = |marks: &[u8]| {
        before
            .iter()
            .rposition(|byte| marks.contains(byte))
            .map_or(0, |mark| mark + 1)
    };
    let word = after_last(b" \t\n");
    let scheme = memmem::rfind(from(before, word), b"://");
    let start = match scheme {
        Some(scheme) => word + scheme + 3,
        None => {
            let word = after_last(b" \t\n\"'`");
            let colon = skip(before, word, |byte| byte != b':');
            let sign = memchr::memrchr(b'=', part(before, &(word..colon)));
            sign.map_or(word, |sign| word + sign + 1)
        }
    };
    let mut halves = from(before, start).splitn(2, |byte| *byte == b':');
    let (user, password) = (halves.next()?, halves.next());
    // After a scheme, only the end of the URL's authority ends a user's name.
    let is_plain = |byte: &u8| match scheme {
        Some(_) => !b"/?#\"'`,[".contains(byte),
        None => byte.is_ascii_alphanumeric() || b"._-+%@${}".contains(byte),
    };
    let is_secret = match password {
        _ if !user.iter().all(is_plain) => false,
        None => scheme.is_some() && !is_reference(user) && !is_among("git root ubuntu admin", user),
        Some(password) if is_reference(password) => false,
        // A port and a path, as in `localhost:4873/@scope/name`.
        Some(password) if scheme.is_some() => {
            let port = skip(password, 0, |byte| byte.is_ascii_digit());
            port == 0 || password.get(port) != Some(&b'/')
        }
        Some(password) => {
            !password.is_empty()
                && !is_among(
                    "npm jsr mailto github",
                    user.rsplit(|byte| *byte == b'@').next()?,
                )
                && !from(text, at).starts_with(b"@sha256:")
        }
    };
    is_secret.then_some(start..at)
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
