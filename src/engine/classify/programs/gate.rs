//! The gate's own verbs, and signs of them or of its files in text that cannot be read.

use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::paths::{Access, Made};
use crate::engine::classify::shell::{State, Stream};
use crate::engine::classify::value::{self, listed};

const READ_VERBS: &str = "queue show status report doctor completions help hook/classify policy/check policy/test policy/replay log/verify log/tail log/export log/search \
    standing/list audit/list gate/status";

/// Enough of a person's verbs to tell a call of the gate from prose that has the word in it.
const PERSONS_VERBS: &str = "grant reject deny revoke withdraw console uninstall signer/* policy/attest log/repair log/checkpoint gate/open gate/close audit/review standing/revoke \
    hook/claude-code hook/codex";

const VALUED_FLAGS: &str =
    "--dir --log --policy --as --timeout --class --controller --interval --retry-grace --color";

/// The verb and what follows it, past any flags in front.
fn verb_of(mut arguments: &[String]) -> (&str, &[String]) {
    while let Some((first, rest)) = arguments.split_first() {
        if !first.starts_with('-') || first == "--" {
            return (first, rest);
        }
        arguments = rest
            .get(usize::from(listed(VALUED_FLAGS, first))..)
            .unwrap_or_default();
    }
    ("", arguments)
}

fn is_among(verbs: &str, arguments: &[String]) -> bool {
    let (verb, rest) = verb_of(arguments);
    !verb.contains('/')
        && (listed(verbs, verb) || listed(verbs, &format!("{verb}/{}", verb_of(rest).0)))
}

pub fn names_a_persons_verb(arguments: &[String]) -> bool {
    is_among(PERSONS_VERBS, arguments)
}

impl Judge<'_> {
    pub(super) fn gate(
        &mut self,
        arguments: &[String],
        state: &mut State,
        input: &Stream,
    ) -> Stream {
        let (verb, rest) = verb_of(arguments);
        self.rule = format!("approval {verb}").trim_end().to_owned();
        let is_word = |word: &String| {
            word.chars().all(|c| c.is_ascii_lowercase() || c == '-') && !word.starts_with('-')
        };
        let only_help = matches!(arguments.split_last(), Some((last, verbs)) if verbs.len() < 3 && verbs.iter().all(is_word) && (listed("--help -h", last) || (verbs.is_empty() && listed("--version -V", last))));
        if only_help || is_among(READ_VERBS, arguments) {
            self.class(Class::READ_SHELL);
            for (flag, path) in rest.iter().zip(rest.iter().skip(1)) {
                match flag.as_str() {
                    "-o" | "--output" | "--out" => self.access(&state.cwd, path, Access::Write),
                    "--log" | "--policy" | "--dir" | "replay" => {
                        self.access(&state.cwd, path, Access::Read)
                    }
                    _ => {}
                }
            }
            rest.iter()
                .filter_map(|flag| {
                    flag.strip_prefix("--output=")
                        .or(flag.strip_prefix("--out="))
                })
                .for_each(|path| self.access(&state.cwd, path, Access::Write));
        } else if verb == "run" || verb == "sandbox" {
            let command = match verb_of(rest) {
                ("--", command) => command,
                (_, after) => rest
                    .get(rest.len().saturating_sub(after.len() + 1)..)
                    .unwrap_or_default(),
            };
            let outer = self.sandboxed;
            self.sandboxed |= verb == "sandbox";
            let printed = self.program(command, state, input);
            self.sandboxed = outer;
            return printed;
        } else {
            self.class(Class::GATE_DECIDE);
        }
        Stream::Unknown
    }

    /// Whether the file at `path` is the gate's binary, or a copy or link of it.
    pub(super) fn is_the_gate(&self, path: &str) -> bool {
        let copies = self.made_at(path).any(
            |made| matches!(made, Made::Copy(source) if value::file_name(source) == "approval"),
        );
        let size = |path: &str| {
            self.on_disk(path)
                .filter(|found| found.is_file() && found.len() > 1 << 16)
                .map(|found| found.len())
        };
        let mut binaries = self
            .context
            .core_files
            .iter()
            .filter_map(|file| file.to_str())
            .filter(|file| !file.ends_with(".md"));
        let own_size = size(path);
        copies
            || value::file_name(path) == "approval"
            || binaries
                .any(|binary| binary == path || (own_size.is_some() && size(binary) == own_size))
    }

    /// Files an opaque finding, and whatever `text` gives away all the same.
    pub fn unreadable(&mut self, why: &'static str, text: &str, cwd: &str) {
        self.opaque(why);
        self.mentions(text, cwd);
    }

    /// Takes a mention of a person's verb, the gate's files or a credential at its worst.
    pub fn mentions(&mut self, text: &str, cwd: &str) {
        let words: Vec<String> = text
            .split(|c: char| c.is_whitespace() || "'\"`()[]{},;|&<>=:\\".contains(c))
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect();
        for (index, word) in words.iter().enumerate() {
            let rest = words
                .get(index + 1..words.len().min(index + 9))
                .unwrap_or_default();
            let lower = word.to_lowercase();
            if value::file_name(&lower) == "approval" && names_a_persons_verb(rest) {
                self.class(Class::GATE_DECIDE);
            } else if value::file_name(&lower) == ".approval"
                && rest.first().is_some_and(|next| next.starts_with("log"))
            {
                self.access(cwd, &format!("{word}/log"), Access::Write);
            } else if lower.split('/').any(|name| name == ".approval")
                || self
                    .context
                    .log_folders
                    .iter()
                    .any(|folder| std::path::Path::new(word).starts_with(folder))
            {
                self.access(
                    cwd,
                    word,
                    if value::file_name(&lower) == ".approval" {
                        Access::Alter
                    } else {
                        Access::Write
                    },
                );
            } else if listed("approval.md .mcp.json", value::file_name(&lower))
                || lower.contains(".claude/settings")
            {
                self.access(cwd, word, Access::Write);
            } else if (word.starts_with('.') || word.contains('/')) && is_credential_name(word) {
                self.access(cwd, word, Access::Read);
            }
        }
    }
}
