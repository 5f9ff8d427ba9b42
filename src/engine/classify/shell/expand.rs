//! Expands words into the values that a program would be given.

use super::brace::braces;
use super::state::{State, Stream, widest};
use super::walk::Outcome;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::syntax::{Command, Kind, Part, Script, Word, is_name, is_name_char};
use crate::engine::classify::value::{self, OR, TOKEN};

/// Stands in for a part that is not bare text while braces are expanded.
const HOLE: char = '\u{FDEF}';

/// The fields of one word so far.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    open: Option<String>,
}

impl Fields {
    fn add(&mut self, text: &str) {
        self.open.get_or_insert_default().push_str(text);
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }

    /// Adds the result of an unquoted expansion, which is split and globbed.
    fn add_split(&mut self, text: &str, separators: &str) {
        for (index, field) in text
            .split(|c| c == OR || separators.contains(c))
            .enumerate()
        {
            if index > 0 {
                self.close();
            }
            if !field.is_empty() {
                self.add(&value::glob(field));
            }
        }
    }
}

impl Judge<'_> {
    pub(super) fn fields(&mut self, words: &[Word], state: &mut State) -> Vec<String> {
        let mut fields = Fields::default();
        for word in words {
            self.word(word, state, &mut fields);
        }
        fields.done
    }

    fn word(&mut self, Word(parts): &Word, state: &mut State, fields: &mut Fields) {
        // Each other part is expanded once, and then put in the holes of every spelling.
        let (mut outline, mut expansions) = (String::new(), Vec::new());
        for part in parts {
            if let Part::Bare(text) = part {
                outline.push_str(&text.replace(HOLE, &value::any()));
            } else {
                outline.push_str(&format!("{HOLE}{}{HOLE}", expansions.len()));
                expansions.push(self.part(part, state));
            }
        }
        let separators = state
            .elements("IFS")
            .and_then(<[String]>::first)
            .map_or(" \t\n", String::as_str);
        let spellings = if outline.contains('{') {
            braces(&outline).unwrap_or_else(|| vec![value::any()])
        } else {
            vec![outline]
        };
        for spelling in spellings {
            let (home, rest) = self.tilde(&spelling, state);
            if let Some(home) = home {
                fields.add(&home);
            }
            for (index, piece) in value::glob(rest).split(HOLE).enumerate() {
                let expansion = piece
                    .parse()
                    .ok()
                    .filter(|_| index % 2 == 1)
                    .and_then(|at: usize| expansions.get(at));
                let Some((elements, quoted)) = expansion else {
                    if !piece.is_empty() {
                        fields.add(&self.tildes_after_equals(piece, index == 0, state));
                    }
                    continue;
                };
                for (index, element) in elements.iter().enumerate() {
                    if index > 0 {
                        fields.close();
                    }
                    match quoted {
                        _ if !self.spend(element.len() + 32) => return,
                        true => fields.add(element),
                        false if value::is_exact(separators) => {
                            fields.add_split(element, separators)
                        }
                        false => fields.add(&value::any()),
                    }
                }
            }
            fields.close();
        }
    }

    /// Splits a leading `~` or `~name` off `text`, and gives the folder that it stands for.
    fn tilde<'t>(&self, text: &'t str, state: &State) -> (Option<String>, &'t str) {
        let (prefix, rest) = text.split_at(text.find('/').unwrap_or(text.len()));
        let variable = match prefix {
            "~" => "HOME",
            "~+" => "PWD",
            "~-" => "OLDPWD",
            _ if prefix
                .strip_prefix('~')
                .is_some_and(|user| user.chars().all(|c| is_name_char(c) || ".-+".contains(c))) =>
            {
                return (Some(value::any()), rest);
            }
            _ => return (None, text),
        };
        (Some(self.variable(variable, state).concat()), rest)
    }

    /// Bash also expands the `~` in an argument that looks like an assignment, as in `of=~/disk`.
    fn tildes_after_equals(&self, text: &str, starts_word: bool, state: &State) -> String {
        match text.split_once('=') {
            Some((name, rest)) if starts_word && rest.contains('~') && is_name(name) => {
                format!("{name}={}", self.tildes(rest, state))
            }
            _ => text.to_owned(),
        }
    }

    /// Expands `~` in each element of a list such as `PATH`.
    fn tildes(&self, list: &str, state: &State) -> String {
        let expanded = list
            .split(':')
            .map(|element| self.tilde(element, state))
            .map(|(home, rest)| home.unwrap_or_default() + rest);
        expanded.collect::<Vec<_>>().join(":")
    }

    /// Expands `parts` into one value, with no splitting or globbing.
    pub(super) fn joined(&mut self, parts: &[Part], state: &mut State) -> String {
        let mut text = String::new();
        for part in parts {
            let piece = match part {
                Part::Bare(bare) if text.is_empty() || bare.contains(":~") => {
                    self.tildes(bare, state)
                }
                _ => self.part(part, state).0.join(" "),
            };
            if self.spend(piece.len()) {
                text.push_str(&piece);
            }
        }
        text
    }

    /// The elements that `part` expands to, and whether they are safe from splitting.
    fn part(&mut self, part: &Part, state: &mut State) -> (Vec<String>, bool) {
        let (text, quoted) = match part {
            Part::Bare(text) | Part::Quoted(text) => (text.clone(), true),
            Part::Parameter { parameter, quoted } => {
                let elements = self.parameter(parameter, *quoted, state);
                if state.is_traced() && elements.iter().any(|text| text.contains(value::SECRET)) {
                    self.find(Class::CREDENTIAL, "traces a secret from the environment");
                }
                return (elements, *quoted);
            }
            Part::Command { script, quoted } => {
                (self.substitute(script, state).captured(), *quoted)
            }
            Part::Backquoted { text, quoted } => (
                self.child(state, |judge, state| {
                    judge.shell_string(text, state, &Stream::Unknown)
                })
                .captured(),
                *quoted,
            ),
            Part::Process(script) => {
                self.substitute(script, state);
                ("/dev/fd/63".into(), true)
            }
            Part::Arithmetic(parts) => {
                let expression = self.joined(parts, state);
                self.arithmetic(&expression, state);
                (TOKEN.into(), true)
            }
            Part::Array(words) => return (self.fields(words, state), true),
        };
        (vec![text], quoted)
    }

    pub(super) fn substitute(&mut self, script: &Script, state: &mut State) -> Stream {
        let output = self.child(state, |judge, state| {
            judge.nested(|judge| judge.script(script, vec![state], &Stream::Unknown))
        });
        // `$(< file)` prints the file.
        let only_redirects =
            |command: &Command| matches!(&command.kind, Kind::Simple(words) if words.is_empty());
        if script
            .iter()
            .flat_map(|pipeline| &pipeline.commands)
            .any(only_redirects)
        {
            Stream::Unknown
        } else {
            output
        }
    }

    /// Runs `walk` in a child shell, and keeps in `state` what that did to git.
    pub fn child(
        &mut self,
        state: &mut State,
        walk: impl FnOnce(&mut Self, State) -> Outcome,
    ) -> Stream {
        let (ends, output) = self.subshell(state, walk);
        if let Some(end) = widest(ends) {
            state.heads = end.heads;
        }
        output
    }

    /// Arithmetic evaluates the variables that it names, and may assign to them.
    pub(super) fn arithmetic(&mut self, expression: &str, state: &mut State) {
        self.check_subscripts(expression, state);
        // The error for a value that is no number quotes it.
        let is_secret = |name: &str| {
            !name.contains(char::is_lowercase)
                && state.elements(name).is_none()
                && is_secret_variable(name)
        };
        if expression.split(|c| !is_name_char(c)).any(is_secret) {
            self.find(Class::CREDENTIAL, "uses a secret from the environment");
        }
        let assigns = ["++", "--"]
            .iter()
            .any(|operator| expression.contains(operator))
            || expression.replace("==", "").contains('=');
        for name in expression
            .split(|c| !is_name_char(c))
            .filter(|name| assigns && is_name(name))
        {
            self.assign(name, vec![TOKEN.into()], state);
        }
    }

    /// Bash runs a substitution in an array subscript even when it arrives as quoted text.
    pub(super) fn check_subscripts(&mut self, text: &str, state: &State) {
        let subscripts = text.match_indices('[').filter(|(at, _)| {
            text.get(..*at)
                .is_some_and(|name| name.ends_with(is_name_char))
        });
        let mut insides = subscripts
            .take(1)
            .filter_map(|(at, _)| text.get(at + 1..)?.rsplit_once(']'));
        if let Some((inside, _)) = insides.find(|(inside, _)| {
            !inside.contains('\n') && (inside.contains("$(") || inside.contains('`'))
        }) {
            self.opaque("hides a command in an array subscript");
            self.shell_string(&format!(": {inside}"), state.clone(), &Stream::Unknown);
        }
    }
}
