//! Programs that start another, and are judged by it.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value;

impl Judge<'_> {
    pub(super) fn env(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        if !args.unlisted.is_empty() {
            self.opaque("has a flag that hides what it runs");
        }
        if args.has("-i") || args.operand(0) == Some("-") {
            run.state.variables.clear();
        }
        let words: Vec<String> = args
            .operands
            .iter()
            .skip_while(|word| *word == "-")
            .cloned()
            .collect();
        let (assignments, command) =
            words.split_at(words.iter().take_while(|word| word.contains('=')).count());
        for (name, text) in assignments
            .iter()
            .filter_map(|assignment| assignment.split_once('='))
        {
            self.assign(name, vec![text.to_owned()], run.state);
        }
        if let Some(line) = args.value("-S") {
            let line = format!(
                "env {line} {}",
                shlex::try_join(command.iter().map(String::as_str))
                    .unwrap_or_else(|_| value::any())
            );
            return self.child(run.state, |judge, state| {
                judge.shell_string(&line.replace("\\_", " "), state, run.input)
            });
        }
        if command.is_empty() && !args.has("-i") {
            self.find(Class::CREDENTIAL, "prints every variable, secrets included");
        }
        self.program(command, run.state, run.input)
    }

    pub(super) fn xargs(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        if !args.unlisted.is_empty() {
            self.opaque("has a flag that hides what it runs");
        }
        let placeholder = args.value("-I -i").or(args.has("-i").then_some("{}"));
        let mut items = if args.has("-a")
            || args
                .value("-d")
                .is_some_and(|delimiter| !value::listed("\\n \\0", delimiter) && delimiter != "\n")
        {
            vec![value::any()]
        } else {
            run.input.lines()
        };
        if !args.has("-0 -d") {
            let unquoted = |item: &String| {
                if item.contains(['\'', '"', '\\']) {
                    value::any()
                } else {
                    item.trim().to_owned()
                }
            };
            items = items.iter().map(unquoted).collect();
            if placeholder.is_none() {
                items = items
                    .iter()
                    .flat_map(|line| line.split_whitespace())
                    .map(str::to_owned)
                    .collect();
            }
        }
        let command = if args.operands.is_empty() {
            vec!["echo".to_owned()]
        } else {
            args.operands.clone()
        };
        match placeholder {
            Some(placeholder) => self.for_each(&command, placeholder, &items, run),
            None => {
                // With `-n`, any one of the items may come last, where a destination goes.
                for item in items.iter().filter(|_| args.has("-n -L")) {
                    self.program(
                        &[command.as_slice(), std::slice::from_ref(item)].concat(),
                        &mut run.state.clone(),
                        &Stream::Nothing,
                    );
                }
                repeated(self.program(&[command, items].concat(), run.state, &Stream::Nothing))
            }
        }
    }

    /// Judges `command` with each of `items` in the place of `placeholder`.
    pub(super) fn for_each(
        &mut self,
        command: &[String],
        placeholder: &str,
        items: &[String],
        run: &mut Run<'_>,
    ) -> Stream {
        let mut output = Stream::Nothing;
        let nothing = [String::new()];
        for item in if items.is_empty() { &nothing } else { items } {
            if self.spend(
                command
                    .iter()
                    .map(|word| word.len() + word.matches(placeholder).count() * item.len())
                    .sum(),
            ) {
                let argv: Vec<String> = command
                    .iter()
                    .map(|word| word.replace(placeholder, item))
                    .collect();
                output = output.or(self.program(&argv, &mut run.state.clone(), &Stream::Nothing));
            }
        }
        repeated(output)
    }

    /// `watch` and its kin join their operands and hand them to a shell.
    pub(super) fn joined_command(&mut self, run: &mut Run<'_>) -> Stream {
        let line = run.args.operands.join(" ");
        self.child(run.state, |judge, state| {
            judge.shell_string(&line, state, run.input)
        });
        Stream::Unknown
    }

    /// `mise exec TOOL… -- COMMAND`
    pub(super) fn after_dashes(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        let start = args.dashes.unwrap_or_else(|| {
            args.operands
                .iter()
                .take_while(|tool| tool.contains('@'))
                .count()
        });
        if args
            .operands
            .iter()
            .take(start)
            .any(|tool| tool.contains(':'))
        {
            self.find(Class::DEPS_ADD, "fetches a package to run it");
        }
        self.program(args.operands_from(start), run.state, run.input)
    }
}

/// What is printed when `output` is printed any number of times.
fn repeated(output: Stream) -> Stream {
    match output {
        Stream::Text(_) => Stream::Lines(output.lines()),
        Stream::File(_) => Stream::Unknown,
        other => other,
    }
}
