//! Secrets that can be told by the program that they are handed to.

use std::ops::Range;

use memchr::memmem;

use super::named::{Naming, in_name, naming};
use super::{Secrets, from, is_among, is_reference, part, skip};

/// Programs or subcommands, and their flags that take a secret, joined to the flag or after it.
const FLAGS: &[(&str, &str)] = &[
    (
        "login sshpass mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh cypher-shell twine publish",
        "-p",
    ),
    ("login", "-t -k"),
    ("vercel doctl", "-t"),
    ("ab", "-A -P"),
    ("signtool xfreerdp", "/p"),
    ("curl", "-u -U -b --user --proxy-user --cookie"),
    ("http https xh httpie redis-cli valkey-cli", "-a"),
    (
        "sqlcmd bcp isql ipmitool mosquitto_pub mosquitto_sub zip unzip security",
        "-P",
    ),
    (
        "ldapsearch ldapadd ldapmodify ldapdelete ldappasswd ldapwhoami add-generic-password add-internet-password",
        "-w",
    ),
    (
        "unlock-keychain create-keychain useradd usermod rabbitmqadmin",
        "-p",
    ),
    ("ssh-keygen", "-N -P"),
    ("openssl", "-k -K -passin -passout -hmac"),
    ("smbclient rpcclient", "-U"),
    ("lftp", "-u"),
    ("nuget", "-k"),
    ("secret", "-b --from-literal"),
    ("clickhouse-client influx", "-password"),
];

/// These take a password only when it is joined to `-p`.
const JOINED: &str =
    "mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb mariadb-dump 7z 7za 7zz rar unrar";

/// Subcommands after which every plain argument may be a secret.
const TAKE_SECRETS: &[(&str, &str)] = &[
    ("vault bao cargo wandb", "login unseal"),
    ("ngrok", "authtoken add-authtoken"),
    ("redis-cli valkey-cli snyk", "auth"),
    ("rabbitmqctl", "add_user change_password"),
    ("mysqladmin", "password"),
    ("htpasswd", "-b -bc -cb -nb -bn -Bb -bB -nbB -Bbn -Bbc"),
    ("openssl", "passwd"),
    ("ansible-vault", "encrypt_string"),
    ("user-secrets", "set"),
    ("netlify", "env:set"),
    ("pulumi", "--secret"),
    ("mc", "alias"),
];

/// Parts of the names of settings whose values are a login, as in `http-basic.pypi`.
const LOGIN_SETTINGS: &str = "http-basic pypi-token github-oauth gitlab-oauth gitlab-token bearer";

/// Their first plain argument is a secret, or a login with one.
const TAKE_FIRST: &str = "sqlplus expdp impdp ConvertTo-SecureString";

/// Subcommands after which `NAME=VALUE` sets a secret, whatever the name.
const SET_SECRETS: &str = "secret secrets kv config:set env:set";

/// Words that show that a command reads a secret from its input.
const READERS: &[&str] = &[
    "login",
    "-stdin",
    "--with-token",
    "passw",
    "passphrase",
    "secret",
    "sudo -S",
    "kinit",
    "createuser",
    "ssh-add",
    "credential",
    "pass insert",
    "env add",
    "cryptsetup",
    "signin",
    "gpg ",
];

type Word = Range<usize>;

pub(super) fn find(text: &[u8], secrets: &mut Secrets) {
    find_within(text, 0, secrets);
}

fn find_within(text: &[u8], depth: usize, secrets: &mut Secrets) {
    let commands = commands(text);
    for (index, command) in commands.iter().enumerate() {
        for (at, word) in command.words.iter().enumerate() {
            let after = command.words.get(at + 1..).unwrap_or_default();
            find_after(text, word, after, secrets);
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
    for (_, verbs) in TAKE_SECRETS
        .iter()
        .filter(|(programs, _)| is_among(programs, name))
    {
        let rest = arguments
            .iter()
            .skip_while(|word| !is_among(verbs, part(text, word)))
            .skip(1);
        for argument in rest.filter(|word| !part(text, word).starts_with(b"-")) {
            hide(text, argument.clone(), secrets);
        }
    }
    if is_among(TAKE_FIRST, name)
        && let Some(first) = arguments
            .iter()
            .find(|word| !part(text, word).starts_with(b"-"))
    {
        hide(text, first.clone(), secrets);
    }
    if is_among(SET_SECRETS, name) {
        for argument in arguments
            .iter()
            .filter(|word| !part(text, word).starts_with(b"-"))
        {
            let sign = memchr::memchr(b'=', part(text, argument));
            sign.into_iter()
                .for_each(|sign| hide(text, argument.start + sign + 1..argument.end, secrets));
        }
    }
    if is_among("set config setx setenv add put", name) {
        find_setting(text, arguments, secrets);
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
        let is_name = !name.starts_with(b"-") && name.iter().all(|byte| in_name(*byte));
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

/// What lies between a word's first and last quote, or all of it.
fn quoted_part(text: &[u8], word: &Word) -> Word {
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
struct Command {
    words: Vec<Word>,
    /// Whether the next command reads its output.
    is_piped: bool,
}

impl Command {
    fn span(&self) -> Word {
        let ends = self.words.first().zip(self.words.last());
        ends.map_or(0..0, |(first, last)| first.start..last.end)
    }
}

/// Splits as a shell roughly would. In JSON, each string that has a space ends its word.
fn commands(text: &[u8]) -> Vec<Command> {
    let (mut commands, mut current, mut at) = (Vec::new(), Command::default(), 0);
    while let Some(byte) = text.get(at) {
        let start = at;
        at += 1;
        match byte {
            b' ' | b'\t' | b'\r' => {}
            b'\\' if text.get(at) == Some(&b'\n') => at += 1,
            b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'`' => {
                current.is_piped = *byte == b'|' && text.get(at) != Some(&b'|');
                if !current.words.is_empty() {
                    commands.push(std::mem::take(&mut current));
                }
            }
            _ => {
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
