//! Secrets that can be told by the name of their variable, flag, header, key or parameter.

use std::ops::Range;

use super::{Secrets, from, is_among, is_reference, part, runs, skip};
use crate::engine::classify::is_secret_variable;

/// Beside the variables that the classifier knows.
const SECRET_NAMES: &str = "authorization proxy_authorization pw passcode otp totp mnemonic bearer sessionid session_key \
    phpsessid jsessionid sshpass requirepass secretkey accesskey privatekey authkey accountkey extraheader \
    masterauth psk api_keys license_key x_session_id x_amz_signature x_goog_signature shared_access_signature";
/// Ordinary words too, which often come before other ordinary words.
const AMBIGUOUS_NAMES: &str = "token pass auth pwd sig signature pat cookie credential credentials secrets key code pin appid";
/// Names that hold a secret when a secret was named just before: `--name DB_PASSWORD --value …`.
const VALUE_NAMES: &str = "value text body data data_raw plaintext encrypted_value parameter_value";
/// The endings of names that say something about a secret, and do not hold it.
const ABOUT_A_SECRET: &str =
    "stdin type length helper command cmd env var ttl expiry algorithm format names store ref arn";
/// The endings of functions that are handed a secret.
const LOGINS: &str = "login auth authenticate password credential credentials";
const HEADERS: &str = "authorization proxy_authorization cookie set_cookie";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Plain,
    Ambiguous,
    Secret,
}

pub(super) fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

/// `--apiKey`, `api.key` and `API-KEY` are all `api_key`.
pub(super) fn normal(name: &[u8]) -> String {
    let mut normal = String::with_capacity(name.len() + 4);
    let mut follows_lower = false;
    for byte in name {
        let is_letter = byte.is_ascii_alphanumeric();
        if (!is_letter && !normal.is_empty()) || (follows_lower && byte.is_ascii_uppercase()) {
            normal.push('_');
        }
        normal.extend(is_letter.then(|| char::from(byte.to_ascii_lowercase())));
        follows_lower = byte.is_ascii_lowercase();
    }
    normal
}

pub(super) fn naming(name: &[u8]) -> Naming {
    // In `token.rs` or `secrets.enabled`, the last part says what the value is.
    let last = name.rsplit(|byte| *byte == b'.').next().unwrap_or(name);
    // Bundler names a source's login for its host, with `__` for each dot.
    let is_source = name.starts_with(b"BUNDLE_") && name.windows(2).any(|pair| pair == b"__");
    if is_source || name.ends_with(b"sonar.login") {
        return Naming::Secret;
    }
    let name = normal(if last.eq_ignore_ascii_case(b"key") {
        name
    } else {
        last
    });
    let name = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let ending = name.rsplit('_').next().unwrap_or_default().as_bytes();
    if is_among(AMBIGUOUS_NAMES, name.as_bytes()) {
        Naming::Ambiguous
    } else if is_among(SECRET_NAMES, name.as_bytes())
        || is_among(
            "bearer mnemonic authkey secretkey privatekey signature",
            ending,
        )
        || ["pass", "pw", "pwd"].iter().any(|short| {
            name.ends_with(short) && !is_among("bypass compass askpass oldpwd", ending)
        })
        || (is_secret_variable(name) && !is_among(ABOUT_A_SECRET, ending))
    {
        Naming::Secret
    } else {
        Naming::Plain
    }
}

pub(super) fn find(text: &[u8], secrets: &mut Secrets) {
    for name in runs(text, in_name) {
        if let Some(literals) = literals_after(text, &name) {
            find_quoted(text, literals, secrets);
        }
        let Some((joint, at)) = joint_after(text, &name) else {
            continue;
        };
        let spelled = part(text, &name);
        let naming = match joint {
            Joint::Space => spaced_naming(text, &name, at),
            _ if part(text, &(0..name.start)).ends_with(b" /") && is_among("pass", spelled) => {
                Naming::Secret
            }
            // The user of a URL, whose password its shape gives away.
            _ if part(text, &(0..name.start)).ends_with(b"://") => continue,
            _ => naming(spelled),
        };
        if naming == Naming::Plain && (joint == Joint::Space || !holds_value_of_secret(text, &name))
        {
            continue;
        }
        let value = value_at(text, &name, joint, at);
        if is_secret(text, &name, naming, joint, &value) {
            secrets.push(value);
        }
    }
}

/// Where the strings are a login's: in `smtp.login(…)`, `auth=(…)` or SQL's `PASSWORD FOR … = …`.
fn literals_after(text: &[u8], name: &Range<usize>) -> Option<Range<usize>> {
    let word = part(text, name);
    match from(text, name.end) {
        [b'(', ..] | [b'=', b'(', ..] => {
            let word = normal(word);
            is_among(LOGINS, word.rsplit('_').next()?.as_bytes())
                .then(|| name.end..skip(text, name.end, |byte| byte != b'\n'))
        }
        [
            b' ',
            b'f' | b'F',
            b'o' | b'O',
            b'r' | b'R',
            b' ',
            b'\'' | b'"' | b'\\',
            ..,
        ] if is_among("password", word) => {
            let end = skip(text, name.end, |byte| byte != b'\n');
            Some(skip(text, name.end, |byte| byte != b'=')..end)
        }
        _ => None,
    }
}

/// Each quoted string in `within`, up to the end of the call or statement.
fn find_quoted(text: &[u8], within: Range<usize>, secrets: &mut Secrets) {
    let mut at = within.start;
    loop {
        at = skip(text, at, |byte| !is_quote(byte) && !b");".contains(&byte));
        let Some(quote) = text
            .get(at)
            .filter(|byte| is_quote(**byte) && at < within.end)
        else {
            return;
        };
        let escapes = usize::from(part(text, &(0..at)).ends_with(b"\\"));
        let end = closing(text, at + 1, *quote, escapes);
        // With no partner, it closes the text around the call, as in `grep 'login(' a.py`.
        if end >= within.end || part(text, &(at + 1..end)).starts_with(b" ") {
            return;
        }
        secrets.push(at + 1..end);
        at = end + escapes + 1;
    }
}

/// What lies between a name and its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joint {
    /// `name=value`
    Tight,
    /// `name: value`, `"name": value` or `name = value`
    Loose,
    /// `--name value`
    Flag,
    /// `<name>value`
    Tag,
    /// `Bearer value`
    Space,
}

fn is_gap(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn is_quote(byte: u8) -> bool {
    byte == b'"' || byte == b'\''
}

/// The joint after `name`, and where its value starts.
fn joint_after(text: &[u8], name: &Range<usize>) -> Option<(Joint, usize)> {
    let closed = skip(text, name.end, |byte| {
        is_quote(byte) || byte == b'\\' || byte == b']'
    });
    let sign = skip(text, closed, is_gap);
    let past = |length| skip(text, sign + length, is_gap);
    let is_flag = part(text, name).starts_with(b"-");
    match from(text, sign) {
        [b':', b':', ..] | [b':', b'/', b'/', ..] | [] => None,
        [b'=', b'=' | b'>', ..] | [b':', b'=', ..] => Some((Joint::Loose, past(2))),
        [b'%', b'3', b'D' | b'd', ..] => Some((Joint::Tight, sign + 3)),
        [b'>', ..] if part(text, &(0..name.start)).ends_with(b"<") => Some((Joint::Tag, sign + 1)),
        // The arguments of a call that sets a variable.
        [b',', ..] if !is_flag && closed > name.end && part(text, name).contains(&b'_') => {
            Some((Joint::Loose, past(1)))
        }
        // A default in `${NAME:-value}`.
        [b':', b'-', ..] if sign == name.end => Some((Joint::Tight, sign + 2)),
        [b'=', ..] if sign == closed => Some((Joint::Tight, sign + 1)),
        [b'=' | b':', ..] => Some((Joint::Loose, past(1))),
        // A list of arguments in JSON or code.
        [b',', ..] if is_flag && closed > name.end => Some((Joint::Flag, past(1))),
        [b'\n', ..] if is_flag && closed > name.end => Some((Joint::Flag, past(1))),
        [b'\\', b'\n', ..] if is_flag => Some((Joint::Flag, past(2))),
        _ if sign == closed => None,
        _ if is_flag => Some((Joint::Flag, sign)),
        _ => (closed == name.end).then_some((Joint::Space, sign)),
    }
}

/// The few words that a secret follows with no sign between, in headers, SQL, `.netrc` and prose.
fn spaced_naming(text: &[u8], name: &Range<usize>, at: usize) -> Naming {
    let (word, before) = (
        part(text, name),
        part(text, &(0..name.start)).trim_ascii_end(),
    );
    let follows = |words: &str| {
        let previous = before.rsplit(|byte| !in_name(*byte)).next();
        previous.is_some_and(|previous| is_among(words, previous))
    };
    let is_quoted = text
        .get(skip(text, at, |byte| byte == b'\\'))
        .is_some_and(|byte| is_quote(*byte));
    let is_password = is_among("password passwd passphrase requirepass", word);
    if (is_quoted && is_password)
        || (is_among("by", word)
            && (follows("identified") && contains_word(before, "user")
                || is_quoted && contains_word(before, "identified")))
        || (is_quoted
            && is_among("send sendline", word)
            && before.windows(7).any(|it| it == b"assword"))
        || (is_password && contains_word(before, "machine"))
    {
        Naming::Secret
    } else if is_password
        || is_among("bearer", word)
        || (is_among("is", word) && follows("password token secret key"))
    {
        Naming::Ambiguous
    } else {
        Naming::Plain
    }
}

fn contains_word(text: &[u8], word: &str) -> bool {
    runs(text, in_name).any(|run| is_among(word, part(text, &run)))
}

fn holds_value_of_secret(text: &[u8], name: &Range<usize>) -> bool {
    let names_one = |near: &[u8]| {
        runs(near, in_name).any(|run| {
            let word = part(near, &run);
            naming(word) == Naming::Secret || is_among("securestring token", word)
        })
    };
    let before = part(text, &(name.start.saturating_sub(120)..name.start));
    // The members of a JSON object come in any order.
    let after = || part(text, &(name.end..skip(text, name.end, |byte| byte != b'}')));
    is_among(VALUE_NAMES, normal(part(text, name)).as_bytes())
        && (names_one(before) || (before.ends_with(b"\"") && names_one(after())))
}

/// The value that starts at `at`, without its quotes.
fn value_at(text: &[u8], name: &Range<usize>, joint: Joint, at: usize) -> Range<usize> {
    let before = text.get(..name.start).unwrap_or_default();
    let is_unclosed = text
        .get(name.end)
        .is_some_and(|byte| !is_quote(*byte) && *byte != b'\\');
    let enclosing = before
        .last()
        .copied()
        .filter(|byte| is_quote(*byte) && is_unclosed);
    let opening = skip(text, at, |byte| byte == b'\\');
    let opening = opening + usize::from(from(text, at).starts_with(b"$'"));
    match (text.get(opening).copied(), enclosing) {
        _ if joint == Joint::Tag => at..skip(text, at, |byte| byte != b'<'),
        (Some(quote), _) if is_quote(quote) && Some(quote) == enclosing && opening == at => at..at,
        (Some(quote), _) if is_quote(quote) => {
            let escapes = if text.get(at) == Some(&b'\\') {
                opening - at
            } else {
                0
            };
            let end = closing(text, opening + 1, quote, escapes);
            // The shell joins `'it'\''s'` into one word.
            let after = end + escapes + 1;
            let is_joined = joint != Joint::Loose
                && escapes == 0
                && text
                    .get(after)
                    .is_some_and(|byte| byte.is_ascii_alphanumeric() || b"\\\"'".contains(byte));
            opening + 1..if is_joined {
                word_end(text, at, b" \t\n")
            } else {
                end
            }
        }
        (_, Some(quote)) if joint != Joint::Flag => {
            let escapes = before
                .iter()
                .rev()
                .skip(1)
                .take_while(|byte| **byte == b'\\')
                .count();
            at..closing(text, at, quote, escapes)
        }
        (Some(b'['), _) if joint == Joint::Loose => at..skip(text, at, |byte| byte != b']'),
        _ if joint == Joint::Loose && is_among(HEADERS, normal(part(text, name)).as_bytes()) => {
            at..skip(text, at, |byte| byte != b'\n' && !is_quote(byte))
        }
        _ => at..word_end(text, at, b" \t\n;&|"),
    }
}

/// Where the text inside `quote` ends, when the opening one came after `escapes` backslashes.
fn closing(text: &[u8], start: usize, quote: u8, escapes: usize) -> usize {
    let closes = |at: &usize| {
        let before = part(text, &(start..*at)).iter().rev();
        let slashes = before.take_while(|byte| **byte == b'\\').count();
        text.get(*at) == Some(&quote) && slashes % (2 * escapes + 2) == escapes
    };
    let found = memchr::memchr_iter(quote, from(text, start))
        .map(|at| start + at)
        .find(closes);
    found.map_or(text.len(), |at| at - escapes)
}

/// The end of a bare value. A quote in it opens more of it, unless it ends the text around it.
fn word_end(text: &[u8], start: usize, stops: &[u8]) -> usize {
    let mut at = start;
    loop {
        at = match from(text, at) {
            [] => return text.len(),
            [byte, ..] if stops.contains(byte) => return at,
            [b'\\', ..] => at + 2,
            [quote, rest @ ..] if is_quote(*quote) => {
                let goes_on = rest
                    .first()
                    .is_some_and(|next| !b" \t\n;&|,)]}".contains(next));
                if !goes_on {
                    return at;
                }
                closing(text, at + 1, *quote, 0) + 1
            }
            _ => at + 1,
        };
    }
}

fn is_secret(
    text: &[u8],
    name: &Range<usize>,
    naming: Naming,
    joint: Joint,
    value: &Range<usize>,
) -> bool {
    let (spelled, bytes) = (part(text, name), part(text, value));
    let byte_before = |at: usize| at.checked_sub(1).and_then(|at| text.get(at)).copied();
    let quote = byte_before(value.start).filter(|byte| is_quote(*byte));
    let credential = match bytes.iter().position(|byte| *byte == b' ') {
        Some(gap) if is_among("bearer basic token", part(bytes, &(0..gap))) => from(bytes, gap + 1),
        _ => bytes,
    };
    let is_harmless = (quote != Some(b'\'') && is_reference(credential))
        || is_among("true false null none nil", bytes)
        || [&b"./"[..], b"../", b"~/"]
            .iter()
            .any(|path| bytes.starts_with(path))
        || (joint == Joint::Flag
            && quote.is_none()
            && bytes.first().is_some_and(|first| b"-<>".contains(first)))
        || (joint == Joint::Flag
            && (spelled.starts_with(b"--no-") || is_among("--secret-id --with-token", spelled)));
    let is_word = bytes.len() < 16
        && bytes
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b".,:()<>".contains(byte));
    let in_query = byte_before(name.start).is_some_and(|byte| b"?&".contains(&byte));
    let is_long = bytes.len() >= 16
        && bytes.iter().any(u8::is_ascii_digit)
        && !bytes.iter().any(|byte| b" ./".contains(byte));
    !is_harmless
        && match (naming, joint) {
            (Naming::Ambiguous, Joint::Tight) if spelled == b"KEY" => true,
            (Naming::Ambiguous, _) if is_among("key code appid", normal(spelled).as_bytes()) => {
                // In code, a literal is given as `key=` to little but a cipher.
                let is_literal = quote.is_some()
                    && spelled == b"key"
                    && from(text, name.end).trim_ascii_start().starts_with(b"=");
                in_query || is_long || is_literal
            }
            (Naming::Ambiguous, _) if spelled == b"PWD" => false,
            // What `grep password` is given next is a path.
            (Naming::Ambiguous, Joint::Space) if bytes.contains(&b'/') => {
                is_among("bearer", spelled)
            }
            (Naming::Ambiguous, Joint::Loose | Joint::Space) => quote.is_some() || !is_word,
            _ => true,
        }
}
