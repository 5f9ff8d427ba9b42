//! One simple command: its assignments, its redirections, and what its first word names.

use std::rc::Rc;

use super::declare::DECLARERS;
use super::state::{State, Status, Stream};
use super::walk::Outcome;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Made, normalise};
use crate::engine::classify::syntax::{Part, Redirect, Redirection, Word};
use crate::engine::classify::value;

#[derive(Default)]
pub struct Redirected {
    pub input: Option<Stream>,
    /// The absolute paths that standard output goes to, and whether it is appended.
    outputs: Vec<(String, bool)>,
}

impl Judge<'_> {
    pub(super) fn simple(
        &mut self,
        words: &[Word],
        redirects: &[Redirect],
        mut state: State,
        input: &Stream,
    ) -> Outcome {
        let (assignments, words) = words.split_at(
            words
                .iter()
                .take_while(|word| word.assigns().is_some())
                .count(),
        );
        let declares = words
            .first()
            .and_then(Word::bare)
            .is_some_and(|name| value::listed(DECLARERS, name));
        let mut argv = Vec::new();
        let mut declared = Vec::new();
        let mut spliced = Vec::new();
        for word in words {
            match word.assigns() {
                Some(target) if declares => {
                    declared.push(word);
                    argv.push(target.trim_end_matches('+').to_owned() + "=");
                }
                _ => {
                    let fields = self.fields(std::slice::from_ref(word), &mut state);
                    let is_literal = |part: &Part| matches!(part, Part::Bare(_) | Part::Quoted(_));
                    if !word.0.iter().all(is_literal) {
                        spliced.extend_from_slice(&fields);
                    }
                    argv.extend(fields);
                }
            }
        }
        if let Some(name) = argv.first() {
            self.rule = value::file_name(name).to_owned();
        }
        let redirected = self.redirect(redirects, &mut state);
        let before = (!assignments.is_empty() && !argv.is_empty()).then(|| state.clone());
        for word in assignments.iter().chain(declared) {
            self.assignment(word, &mut state);
        }
        self.spliced = spliced;
        let input = redirected.input.as_ref().unwrap_or(input);
        self.inputs_emptied(&redirected, &argv, input, &state.cwd);
        let function = state
            .functions
            .iter()
            .find(|function| Some(&function.0.name) == argv.first())
            .map(|function| Rc::clone(&function.0));
        // `mkdir a && cd "$_"` is the one common use of the last argument, so no other is followed.
        let made = argv
            .last()
            .filter(|_| argv.first().is_some_and(|name| name == "mkdir"))
            .cloned();
        let (mut ends, printed) = match function {
            Some(function) => self.call(&function, argv.split_off(1), state, input),
            None if declares => self.declare(&argv, state, true),
            None => self.invoke(&argv, state, input),
        };
        for end in &mut ends {
            match &made {
                Some(folder) => end.set("_", vec![folder.clone()]),
                None => _ = end.variables.remove("_"),
            }
        }
        if let Some(before) = before {
            for name in assignments.iter().filter_map(Word::assigns) {
                ends.iter_mut()
                    .for_each(|end| end.restore(name.trim_end_matches('+'), &before));
            }
        }
        (ends, self.deliver(&redirected, printed))
    }

    /// Runs a builtin or a program, never a function.
    pub(super) fn invoke(&mut self, argv: &[String], state: State, input: &Stream) -> Outcome {
        let Some((name, arguments)) = argv.split_first() else {
            return (vec![state], Stream::Nothing);
        };
        // A test prints nothing, except the operand that it takes for a bad number.
        let is_silent = value::listed("test [", name)
            && !arguments
                .iter()
                .any(|word| value::listed("-eq -ne -lt -le -gt -ge", word));
        if !is_silent && argv.iter().any(|argument| argument.contains(value::SECRET)) {
            self.find(Class::CREDENTIAL, "uses a secret from the environment");
        }
        if let Some(outcome) = self.builtin(argv, &state, input) {
            return outcome;
        }
        self.check_homes(&state);
        let mut after = state.clone();
        let output = self.program(argv, &mut after, input);
        if after.heads == state.heads {
            return (vec![state], output);
        }
        (
            vec![
                state.after(after).with(Status::Succeeded),
                state.with(Status::Failed),
            ],
            output,
        )
    }

    pub(super) fn redirect(&mut self, redirects: &[Redirect], state: &mut State) -> Redirected {
        let mut redirected = Redirected::default();
        for Redirect { standard, to } in redirects {
            let text = match to {
                Redirection::Text(word) => self.joined(&word.0, state) + "\n",
                Redirection::Heredoc(body) => {
                    self.joined(body.get().map_or(&[], Vec::as_slice), state)
                }
                Redirection::Read(word) => {
                    let source = self.source(word, state);
                    redirected.input = if *standard {
                        Some(source)
                    } else {
                        redirected.input
                    };
                    continue;
                }
                Redirection::Write(word)
                | Redirection::Append(word)
                | Redirection::Duplicate(word) => {
                    for path in self.fields(std::slice::from_ref(word), state) {
                        if matches!(to, Redirection::Duplicate(_))
                            && path.chars().all(|c| c.is_ascii_digit() || c == '-')
                        {
                            continue;
                        }
                        self.access(&state.cwd, &path, Access::Write);
                        if *standard {
                            redirected.outputs.push((
                                value::join(&state.cwd, &path),
                                matches!(to, Redirection::Append(_)),
                            ));
                        } else if path != "/dev/null" {
                            if !matches!(to, Redirection::Append(_)) {
                                // What goes to another descriptor is no new version of the file.
                                self.overwrite(&state.cwd, &path, &Stream::Nothing);
                            }
                            self.make(&state.cwd, &path, Made::Foreign);
                        }
                    }
                    continue;
                }
            };
            if text.contains(value::SECRET) {
                self.find(Class::CREDENTIAL, "uses a secret from the environment");
            }
            redirected.input = Some(if *standard {
                Stream::Text(text)
            } else {
                Stream::Unknown
            });
        }
        redirected
    }

    /// The shell empties the file after `>` before the command can read it, as in `sort a > a`.
    fn inputs_emptied(
        &mut self,
        redirected: &Redirected,
        argv: &[String],
        input: &Stream,
        cwd: &str,
    ) {
        for (output, _) in redirected
            .outputs
            .iter()
            .filter(|(path, appends)| !appends && path != "/dev/null")
        {
            let output = normalise(output);
            let is_output = |path: &String| normalise(&value::join(cwd, path)) == output;
            if argv.iter().skip(1).any(is_output)
                || matches!(input, Stream::File(path) if is_output(path))
            {
                self.overwrite(cwd, &output, &Stream::Nothing);
            }
        }
    }

    /// Judges `< word`, and gives what is read from it.
    fn source(&mut self, word: &Word, state: &mut State) -> Stream {
        if let [Part::Process(script)] = word.0.as_slice() {
            return self.substitute(script, state).piped();
        }
        let paths = self.fields(std::slice::from_ref(word), state);
        paths
            .iter()
            .for_each(|path| self.access(&state.cwd, path, Access::Read));
        match paths.as_slice() {
            [path] if path == "/dev/null" => Stream::Nothing,
            [path] => Stream::File(value::join(&state.cwd, path)),
            _ => Stream::Unknown.piped(),
        }
    }

    /// Sends what a command printed where it was redirected, and gives what is left on standard output.
    pub(super) fn deliver(&mut self, redirected: &Redirected, printed: Stream) -> Stream {
        for (path, appends) in redirected
            .outputs
            .iter()
            .filter(|(path, _)| path != "/dev/null")
        {
            self.save("/", path, &printed, *appends);
        }
        let to_files = redirected
            .outputs
            .last()
            .is_some_and(|(path, _)| path == "/dev/null" || !path.starts_with("/dev/"));
        if to_files { Stream::Nothing } else { printed }
    }

    /// Remembers that `path` now holds `content`.
    pub fn save(&mut self, cwd: &str, path: &str, content: &Stream, appends: bool) {
        if !appends {
            self.overwrite(cwd, path, content);
        }
        let earlier = self
            .resolve(cwd, path)
            .filter(|_| appends)
            .and_then(|landed| {
                // A script is judged by its new lines alone, but an ignore file only as a whole.
                let is_list = value::listed("*/.gitignore */info/exclude", &landed);
                let whole = || is_list.then(|| self.file_text(&landed))?.map(Made::Text);
                self.made_at(&landed).next_back().cloned().or_else(whole)
            });
        let made = match (content, earlier) {
            (Stream::Text(text), Some(Made::Text(start))) => Made::Text(start + text),
            (Stream::Text(text), _) => Made::Text(text.clone()),
            (Stream::Nothing, _) => Made::Text(String::new()),
            (Stream::File(source), None) => Made::Copy(source.clone()),
            (Stream::Committed, None) => Made::Committed,
            _ => Made::Foreign,
        };
        self.make(cwd, path, made);
    }
}
