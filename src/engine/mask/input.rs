//! Secrets that are fed to a program, or printed into a file.

use memchr::memmem;

use super::named::{Naming, in_name, naming};
use super::programs::{LOGIN_WORDS, PROMPTERS, READERS, SPEAKERS};
use super::words::{Command, Word, commands, hide, name_of, quoted_part};
use super::{Secrets, from, is_among, is_reference, part, runs, skip};

/// In a long text, how many of the last pipes are looked at, and how far after each.
const LAST_PIPES: usize = 8;
const READER_BYTES: usize = 256;

pub(super) fn find(text: &[u8], commands: &[Command], secrets: &mut Secrets) {
    let reads = |command: &Command| reads_in(text, command);
    for (index, command) in commands.iter().enumerate() {
        let pipeline = commands.iter().skip(index).take_while(|it| it.is_piped);
        let feeds = commands
            .iter()
            .skip(index + 1)
            .take(pipeline.count())
            .any(reads);
        if feeds {
            printed(text, &command.words, secrets);
        }
        if let Some(words) = saved_as_secret(text, &command.words) {
            printed(text, words, secrets);
        }
        if let Some(redirect) = memmem::find(part(text, &command.span()), b"<<")
            && (feeds || reads(command))
        {
            secrets.extend(fed(text, command, command.span().start + redirect));
        }
        // A dialogue may be an argument too, as in `lftp -e 'user …'`.
        for word in command
            .words
            .iter()
            .filter(|word| part(text, word).contains(&b' '))
        {
            if has_among(text, command, SPEAKERS) && has_login(part(text, word)) {
                hide(text, word.clone(), secrets);
            }
        }
    }
}

/// Hides all that is printed, for a text whose reader of secrets may lie beyond what is searched.
pub(super) fn find_piped(text: &[u8], secrets: &mut Secrets) {
    if let Some(last) = commands(text).last() {
        printed(text, &last.words, secrets);
    }
}

/// Whether any command of a long text may read a secret.
pub(super) fn reads_a_secret(text: &str) -> bool {
    let text = text.as_bytes();
    let reads = |at: usize| {
        let piped = part(text, &(at + 1..text.len().min(at + READER_BYTES)));
        commands(piped)
            .first()
            .is_some_and(|it| reads_in(piped, it))
    };
    has_reader(text)
        || memchr::memchr_iter(b'|', text)
            .rev()
            .take(LAST_PIPES)
            .any(reads)
}

fn has_reader(text: &[u8]) -> bool {
    let has = |word: &&str| memmem::find(text, word.as_bytes()).is_some();
    READERS.iter().any(has)
}

/// Whether `command` takes its input for a secret.
fn reads_in(text: &[u8], command: &Command) -> bool {
    let mut names = command.words.iter().map(|word| name_of(text, word));
    let has = |wanted: &str| has_among(text, command, wanted);
    let has_flag = |letters: &[u8]| {
        let flags = names.clone().filter_map(|word| word.strip_prefix(b"-"));
        flags.flatten().any(|letter| letters.contains(letter))
    };
    // What is typed only to be encoded is a login for a header, or a cluster's secret.
    let takes = (has("base64") && !has_flag(b"dD"))
        || (has("sudo") && has_flag(b"S"))
        || has(PROMPTERS)
        || (has(SPEAKERS) && has_login(text))
        || has_reader(part(text, &command.span()));
    takes
        && !names
            .next()
            .is_some_and(|program| is_among("grep rg sed awk jq", program))
}

fn has_among(text: &[u8], command: &Command, wanted: &str) -> bool {
    let mut words = command.words.iter();
    words.any(|word| is_among(wanted, name_of(text, word)))
}

fn has_login(text: &[u8]) -> bool {
    runs(text, in_name).any(|run| is_among(LOGIN_WORDS, part(text, &run)))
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
