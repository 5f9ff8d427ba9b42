//! Secrets that can be told by the program that they are handed to.

use memchr::memmem;

use super::named::{Naming, in_name, naming};
use super::programs::{
    FLAGS, JOINED, LOGIN_SETTINGS, OPERANDS, PASSIVE, READERS, SET_BY_NAME, SET_SECRETS, SWITCHES,
    TAKE_FIRST,
};
use super::words::{Command, Word, commands, quoted_part};
use super::{Secrets, from, is_among, is_reference, part, skip};

pub(super) fn find(text: &[u8], secrets: &mut Secrets) {
    find_within(text, 0, secrets);
}

fn find_within(text: &[u8], depth: usize, secrets: &mut Secrets) {
    let commands = commands(text);
    for (index, command) in commands.iter().enumerate() {
        let program = command.words.first().map(|word| part(text, word));
        let is_passive = program.is_some_and(|program| is_among(PASSIVE, program));
        for (at, word) in command.words.iter().enumerate() {
            if !is_passive {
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
        let reads = |command: &Command| reads_a_secret_in(part(text, &command.span()));
        let pipeline = commands
            .iter()
            .skip(index)
            .take_while(|command| command.is_piped)
            .count();
        if commands.iter().skip(index + 1).take(pipeline).any(reads) {
            printed(text, &command.words, secrets);
        }
        if let Some(words) = saved_as_secret(text, &command.words) {
            printed(text, words, secrets);
        }
        if let Some(redirect) = memmem::find(part(text, &command.span()), b"<<")
            && (reads(command) || commands.iter().skip(index + 1).take(pipeline).any(reads))
        {
            secrets.extend(fed(text, command, command.span().start + redirect));
        }
    }
}

/// Hides all that is printed, for a text whose reader of secrets may lie beyond what is searched.
pub(super) fn find_piped(text: &[u8], secrets: &mut Secrets) {
    if let Some(last) = commands(text).last() {
        printed(text, &last.words, secrets);
    }
}

pub(super) fn reads_a_secret(text: &str) -> bool {
    reads_a_secret_in(text.as_bytes())
}

fn reads_a_secret_in(command: &[u8]) -> bool {
    let program = part(command, &(0..skip(command, 0, in_name)));
    // What is typed only to be encoded is a login for a header, or a cluster's secret.
    let encodes = program == b"base64" && !command.iter().any(|byte| b"dD".contains(byte));
    encodes
        || !is_among("grep rg sed awk jq", program)
            && READERS
                .iter()
                .any(|word| memmem::find(command, word.as_bytes()).is_some())
}

/// The words before a redirection to a file that is named for a secret, such as `.pgpass`.
fn saved_as_secret<'w>(text: &[u8], words: &'w [Word]) -> Option<&'w [Word]> {
    let at = words
        .iter()
        .position(|word| part(text, word).starts_with(b">"))?;
    let path = part(text, &quoted_part(text, words.last()?));
    let name = path.rsplit(|byte| b"/>".contains(byte)).next()?;
    let name = name.strip_suffix(b".txt").unwrap_or(name);
    words.get(..at).filter(|_| naming(name) != Naming::Plain)
}

/// What `echo` or `printf` is given.
fn printed(text: &[u8], words: &[Word], secrets: &mut Secrets) {
    let mut words = words.iter();
    if words.any(|word| is_among("echo printf yes", part(text, word))) {
        for word in words.filter(|word| !is_among("-n -e -ne -en '%s' \"%s\" %s", part(text, word)))
        {
            hide(text, word.clone(), secrets);
        }
    }
}

/// The here-string or here-document whose `<<` is at `at`.
fn fed(text: &[u8], command: &Command, at: usize) -> Option<Word> {
    let start = skip(text, at, |byte| b"<- ".contains(&byte));
    let word = start..command.words.iter().find(|word| word.end > start)?.end;
    if from(text, at).starts_with(b"<<<") {
        return (!is_reference(part(text, &word))).then_some(word);
    }
    let body = word.end + memchr::memchr(b'\n', from(text, word.end))? + 1;
    let delimiter = [b"\n", part(text, &quoted_part(text, &word))].concat();
    Some(body..memmem::find(from(text, body), &delimiter).map_or(text.len(), |end| body + end))
}

/// The secrets among `arguments`, if `word` is a program or subcommand that takes any.
fn find_after(text: &[u8], word: &Word, arguments: &[Word], secrets: &mut Secrets) {
    let name = part(text, word)
        .rsplit(|byte| *byte == b'/')
        .next()
        .unwrap_or_default();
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
    let value_of = |flag: &[u8]| {
        let [_, value] = words
            .array_windows()
            .find(|[word, _]| part(text, word) == flag)?;
        let is_word =
            |bytes: &[u8]| !bytes.starts_with(b"-") && bytes.iter().any(u8::is_ascii_alphabetic);
        is_word(part(text, value)).then_some(value)
    };
    if let Some((_, password)) = value_of(b"-u").zip(value_of(b"-p")) {
        hide(text, password.clone(), secrets);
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

fn hide(text: &[u8], value: Word, secrets: &mut Secrets) {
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
