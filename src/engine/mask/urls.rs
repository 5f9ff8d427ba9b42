//! Secrets that can be told by their place in a URL.

use std::ops::Range;

use memchr::memmem;

use super::{Secrets, from, is_among, is_reference, part, skip};

/// Where the rest of a URL is itself the secret.
const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/",
    "/api/webhooks/",
    "webhook.office.com/",
    "hooks.zapier.com/",
    "/live2/",
    "twitch.tv/app/",
    "api.telegram.org/bot",
];

pub(super) fn find(text: &[u8], secrets: &mut Secrets) {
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

/// The `user:password` or token before the `@` at `at`, in a URL or a connection string.
fn credentials_before(text: &[u8], at: usize) -> Option<Range<usize>> {
    let before = text.get(..at)?;
    let after_last = |marks: &[u8]| {
        before
            .iter()
            .rposition(|byte| marks.contains(byte))
            .map_or(0, |mark| mark + 1)
    };
    let word = after_last(b" \t\n");
    let scheme = memmem::rfind(before, b"://")
        .filter(|scheme| *scheme >= word || is_one_url(before, *scheme));
    let start = match scheme {
        Some(scheme) => scheme + 3,
        None => {
            let word = after_last(b" \t\n\"'`");
            let colon = skip(before, word, |byte| byte != b':');
            // A domain or a folder may come before the user's name.
            let sign = memchr::memrchr2(b'=', b'/', part(before, &(word..colon)));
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
        Some(password) if scheme.is_some() => {
            !is_port_and_path(part(text, &(0..start)), user, password)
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

/// Whether the text from the `://` at `scheme` on is a login with spaces in its password.
fn is_one_url(text: &[u8], scheme: usize) -> bool {
    let login = from(text, scheme + 3);
    let colon = skip(login, 0, |byte| {
        byte != b':' && byte != b'/' && byte != b' '
    });
    let mut word = part(text, &(0..scheme))
        .iter()
        .rev()
        .take_while(|byte| !byte.is_ascii_whitespace());
    let has = |marks: &[u8]| login.iter().any(|byte| marks.contains(byte));
    let is_escaped = |[before, byte]: &[u8; 2]| *byte != b' ' || *before == b'\\';
    login.get(colon) == Some(&b':')
        && !has(b"\"'\n")
        && (word.any(|byte| b"\"'".contains(byte))
            || login.array_windows().all(is_escaped)
            || !has(b";&|")
                && login
                    .get(colon + 1)
                    .is_some_and(|first| !b"$0123456789".contains(first)))
}

/// As in `http://localhost:4873/@scope/name`, which only its host tells from a login.
fn is_port_and_path(before: &[u8], host: &[u8], rest: &[u8]) -> bool {
    let port = skip(rest, 0, |byte| byte.is_ascii_digit());
    let is_web = before.ends_with(b"http://") || before.ends_with(b"https://");
    let is_host = host.contains(&b'.') || is_among("localhost", host) || is_reference(host);
    is_web
        && (1..=5).contains(&port)
        && rest.get(port) == Some(&b'/')
        && (is_host || rest.ends_with(b"/"))
}
