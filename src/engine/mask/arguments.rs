//! Secrets that can be told by the program that they are handed to.

use super::named::{Naming, in_name, naming};
use super::programs::{
    FLAGS, JOINED, LOGIN_SETTINGS, NO_LOGIN, NO_LOGIN_UNDER, OPERANDS, PASSIVE, SET_BY_NAME,
    SET_SECRETS, SWITCHES, TAKE_FIRST,
};
use super::words::{Word, commands, hide, name_of, quoted_part};
use super::{Secrets, input, is_among, part};

pub(super) fn find(text: &[u8], secrets: &mut Secrets) {
    find_within(text, 0, secrets);
}

fn find_within(text: &[u8], depth: usize, secrets: &mut Secrets) {
    let commands = commands(text);
    for command in &commands {
        let program = command.words.first().map(|word| part(text, word));
        let is_passive = program.is_some_and(|program| is_among(PASSIVE, program));
        for (at, word) in command.words.iter().enumerate() {
            // Cargo's `publish -p` names a package.
            if !is_passive && (program, part(text, word)) != (Some(b"cargo"), b"publish") {
                let after = command.words.get(at + 1..).unwrap_or_default();
                find_after(text, word, after, secrets);
            }
            // A script for `sh -c` or `ssh`, or a command in a JSON string.
            if depth < 3 && part(text, word).contains(&b' ') {
                let inner = quoted_part(text, word);
                let mut found = Vec::new();
                find_within(part(text, &inner), depth + 1, &mut found);
                secrets.extend(
                    found
                        .iter()
                        .map(|at| inner.start + at.start..inner.start + at.end),
                );
            }
        }
        find_login(text, &command.words, secrets);
    }
    input::find(text, &commands, secrets);
}

/// The secrets among `arguments`, if `word` is a program or subcommand that takes any.
fn find_after(text: &[u8], word: &Word, arguments: &[Word], secrets: &mut Secrets) {
    let name = name_of(text, word);
    if arguments.is_empty() || !name.first().is_some_and(u8::is_ascii_alphanumeric) {
        return;
    }
    let flags = FLAGS
        .iter()
        .filter(|(programs, _)| is_among(programs, name));
    for flag in flags.flat_map(|(_, flags)| flags.split(' ')) {
        for (at, argument) in arguments.iter().enumerate() {
            let value = match flag_length(part(text, argument), flag) {
                Some(length) if length == argument.len() => arguments.get(at + 1).cloned(),
                length => length.map(|length| argument.start + length..argument.end),
            };
            value
                .into_iter()
                .for_each(|value| hide(text, value, secrets));
        }
    }
    if is_among(JOINED, name) {
        for argument in arguments
            .iter()
            .filter(|argument| part(text, argument).starts_with(b"-p"))
        {
            hide(text, argument.start + 2..argument.end, secrets);
        }
    }
    let is_plain = |word: &&Word| {
        let word = part(text, word);
        let switch = word.split(|byte| *byte == b':').next().unwrap_or(word);
        !word.starts_with(b"-") && !is_among(SWITCHES, switch)
    };
    for (_, verbs, harmless) in OPERANDS.iter().filter(|row| is_among(row.0, name)) {
        let mut rest = arguments.iter();
        if verbs.is_empty() || rest.any(|word| is_among(verbs, part(text, word))) {
            let secret = rest.filter(is_plain).skip(*harmless);
            let is_share = |word: &Word| part(text, &quoted_part(text, word)).starts_with(br"\\");
            for argument in secret.filter(|word| !is_share(word)) {
                hide(text, argument.clone(), secrets);
            }
        }
    }
    if is_among(TAKE_FIRST, name)
        && let Some(first) = arguments.iter().find(is_plain)
    {
        hide(text, first.clone(), secrets);
    }
    if is_among(SET_SECRETS, name) {
        for argument in arguments.iter().filter(is_plain) {
            if let Some(sign) = memchr::memchr(b'=', part(text, argument)) {
                hide(text, argument.start + sign + 1..argument.end, secrets);
            }
        }
    }
    if is_among(SET_BY_NAME, name) {
        find_setting(text, arguments, secrets);
    }
    if is_among("bundle bundler", name) {
        find_source_login(text, arguments, secrets);
    }
}

/// `-u USER -p PASSWORD`, whatever the program. Numbers there are ports or processes.
fn find_login(text: &[u8], words: &[Word], secrets: &mut Secrets) {
    let values_of = |flag: &'static [u8]| {
        let is_word =
            |bytes: &[u8]| !bytes.starts_with(b"-") && bytes.iter().any(u8::is_ascii_alphabetic);
        let pairs = words.array_windows().enumerate();
        pairs.filter(move |(_, [word, value])| {
            part(text, word) == flag && is_word(part(text, value))
        })
    };
    let begins_login = |at: usize| {
        let before = words.iter().take(at).map(|word| name_of(text, word));
        let mut before = before.rev().filter(|word| !word.starts_with(b"-"));
        let (owner, (programs, verbs)) = (before.next().unwrap_or_default(), NO_LOGIN_UNDER);
        let is_verb = is_among(verbs, owner) && before.any(|word| is_among(programs, word));
        !is_verb && !is_among(NO_LOGIN, owner)
    };
    if values_of(b"-u").any(|(at, _)| begins_login(at)) {
        for (_, [_, password]) in values_of(b"-p") {
            hide(text, password.clone(), secrets);
        }
    }
}

/// `config SOURCE LOGIN`. Only a source has a dot in its name, but for a few groups of settings.
fn find_source_login(text: &[u8], arguments: &[Word], secrets: &mut Secrets) {
    let is_source = |word: &[u8]| {
        let mut parts = word.split(|byte| *byte == b'.');
        parts
            .next()
            .is_some_and(|group| !is_among("build local mirror path gem", group))
            && parts.next().is_some()
    };
    let mut rest = arguments.iter();
    if rest
        .next()
        .is_some_and(|verb| part(text, verb) == b"config")
        && rest.any(|word| is_source(part(text, word)))
    {
        rest.for_each(|login| hide(text, login.clone(), secrets));
    }
}

/// `config set NAME VALUE`, where the name is a secret's.
fn find_setting(text: &[u8], arguments: &[Word], secrets: &mut Secrets) {
    for (at, [name, value]) in arguments.array_windows().enumerate() {
        let name = part(text, &quoted_part(text, name));
        let family = name.split(|byte| *byte == b'.').next().unwrap_or(name);
        if is_among(LOGIN_SETTINGS, family) {
            for value in arguments.iter().skip(at + 1) {
                hide(text, value.clone(), secrets);
            }
        }
        let name = name
            .rsplit(|byte| b"/:".contains(byte))
            .next()
            .unwrap_or(name);
        // A leading dot is a path, or a filter of jq's.
        let is_name = name.first().is_some_and(|first| !b"-.".contains(first))
            && name.iter().all(|byte| in_name(*byte));
        if is_name && naming(name) != Naming::Plain && !part(text, value).starts_with(b"-") {
            hide(text, value.clone(), secrets);
        }
    }
}

/// How many of an argument's bytes spell `flag`: alone, before its value, or last in a cluster.
fn flag_length(argument: &[u8], flag: &str) -> Option<usize> {
    match (flag.as_bytes(), argument.strip_prefix(flag.as_bytes())) {
        (_, Some([b'=', ..])) => Some(flag.len() + 1),
        (_, Some([])) | ([_, _], Some(_)) => Some(flag.len()),
        ([_, letter], None) => {
            let cluster = argument.strip_prefix(b"-")?;
            let is_last = cluster.len() <= 6 && cluster.ends_with(&[*letter]);
            (is_last && cluster.iter().all(u8::is_ascii_alphabetic)).then_some(argument.len())
        }
        _ => None,
    }
}
