//! Text that is only partly known.
//!
//! A value is a string in which Unicode noncharacters stand for the unknown parts, so it can be
//! joined, split and trimmed like any other. Input that holds one of them is refused.

/// Any text at all.
pub const ANY: char = '\u{FDD0}';
/// The value of a secret-named variable.
pub const SECRET: char = '\u{FDD1}';
/// Parts the lines that a command may print. Unquoted it splits words; otherwise it is unknown.
pub const OR: char = '\u{FDD2}';
/// A number, hash, date or random name: no slash, and no dot or dash in front.
pub const TOKEN: char = '\u{FDD3}';
/// The `*`, `?` and `[` of a glob.
pub const STAR: char = '\u{FDD4}';
pub const ONE: char = '\u{FDD5}';
pub const SET: char = '\u{FDD6}';
/// A path component that stands for any run of folders, as `find` walks them.
pub const DEEP: char = '\u{FDD7}';
/// Like [`DEEP`], but without what git ignores.
pub const LISTED: char = '\u{FDD8}';

pub fn is_marker(c: char) -> bool {
    (ANY..=LISTED).contains(&c)
}

pub fn any() -> String {
    ANY.into()
}

pub fn is_exact(value: &str) -> bool {
    !value.contains(is_marker)
}

pub fn is_unknown(value: &str) -> bool {
    value.contains([ANY, SECRET, OR])
}

pub fn is_glob(value: &str) -> bool {
    value.contains([STAR, ONE, SET, DEEP, LISTED])
}

/// The value as a glob that matched nothing leaves it.
pub fn unglobbed(value: &str) -> String {
    let plain = |c| match c {
        STAR => '*',
        ONE => '?',
        SET => '[',
        _ => c,
    };
    value.chars().map(plain).collect()
}

/// The value as a person is shown it.
pub fn shown(value: &str) -> String {
    unglobbed(value)
        .replace([DEEP, LISTED], "**")
        .replace(is_marker, "…")
}

/// Makes the wildcards in `text` count.
pub fn glob(text: &str) -> String {
    let last_close = text.rfind(']');
    let wild = |(at, c)| match c {
        '*' => STAR,
        '?' => ONE,
        '[' if last_close.is_some_and(|close| close > at + 1) => SET,
        _ => c,
    };
    text.char_indices().map(wild).collect()
}

/// Whether `pattern` could match `text`. A set such as `[a-z]` counts as any one character.
pub fn matches(pattern: &str, text: &str) -> bool {
    wildcard_match(pattern, text, |c| is_marker(c) && c != ONE && c != SET)
}

/// Whether `name` matches `pattern`, in which `*` is the only wildcard.
pub fn like(pattern: &str, name: &str) -> bool {
    wildcard_match(pattern, name, |c| c == '*')
}

/// Whether `name` is [`like`] one of the space-separated `patterns`.
pub fn listed(patterns: &str, name: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| {
        if pattern.contains('*') {
            like(pattern, name)
        } else {
            pattern == name
        }
    })
}

fn wildcard_match(pattern: &str, text: &str, is_star: impl Fn(char) -> bool) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    let mut retry = None;
    loop {
        let wanted = pattern.next();
        if wanted.is_some_and(&is_star) {
            retry = Some((pattern.clone(), text.clone()));
            continue;
        }
        match (wanted, text.next()) {
            (None, None) => return true,
            (Some(SET), Some(_)) => pattern = after_set(pattern.as_str()).chars(),
            (Some(wanted), Some(found)) if wanted == ONE || wanted == found => {}
            _ => {
                let Some((after_star, from)) = &mut retry else {
                    return false;
                };
                if from.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), from.clone());
            }
        }
    }
}

fn after_set(inside: &str) -> &str {
    let inside = inside.trim_start_matches(['!', '^']);
    let inside = inside.strip_prefix(']').unwrap_or(inside);
    let inside = inside.split_once(":]").map_or(inside, |(_, rest)| rest);
    inside.split_once(']').map_or(inside, |(_, rest)| rest)
}

/// Decodes backslash escapes as `$'…'` and `printf` do. A byte that is no character is unknown.
pub fn unescape(text: &str) -> String {
    let (mut decoded, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        let Some(&kind) = chars.peek().filter(|_| c == '\\') else {
            decoded.push(c);
            continue;
        };
        if !kind.is_digit(8) {
            chars.next();
        }
        let mut number = |radix, most, limit| {
            let digits = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))).take(most);
            let code = u32::from_str_radix(&digits.collect::<String>(), radix)
                .ok()
                .filter(|&code| code < limit);
            code.and_then(char::from_u32)
                .filter(|&c| !is_marker(c))
                .unwrap_or(ANY)
        };
        let c = match kind {
            'a' => '\x07',
            'b' => '\x08',
            'e' | 'E' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            'c' => ANY,
            'x' => number(16, 2, 0x80),
            'u' => number(16, 4, u32::MAX),
            'U' => number(16, 8, u32::MAX),
            '0'..='7' => number(8, 3, 0x80),
            '\\' | '\'' | '"' | '?' => kind,
            _ => {
                decoded.push('\\');
                kind
            }
        };
        decoded.push(c);
    }
    decoded
}

/// The last component of a path.
pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default()
}

/// The path without its last component, as `dirname` gives it.
pub fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None if path.starts_with('/') => "/",
        None => ".",
    }
}

/// `path` as seen from `folder`.
pub fn join(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        path.to_owned()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}

/// What is left of `path` beneath `folder`: nothing when they are the same.
pub fn beneath<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('/')
    }
}

pub fn is_within(path: &str, folder: &str) -> bool {
    beneath(path, folder).is_some()
}
