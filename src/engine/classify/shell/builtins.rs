//! The builtins that change the shell itself.

use super::declare::DECLARERS;
use super::state::{Exit, State, Status, Stream};
use super::walk::{Outcome, Trap};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::programs::{formatted, located};
use crate::engine::classify::value::{self, listed};

const BUILTINS: &str = "cd pushd popd unset read mapfile readarray getopts let set shopt shift eval source . trap exit return break continue \
    command builtin exec alias hash enable test [ wait";

/// Options of `shopt` and `set` that change nothing that the walk relies on.
const QUIET_SHOPTS: &str =
    "nullglob globstar failglob extglob nocasematch inherit_errexit checkwinsize";
const QUIET_SETTINGS: &str =
    "+* -* pipefail errexit nounset xtrace noglob noclobber allexport errtrace";

/// A builtin's arguments, whose options all come first.
struct Arguments<'a> {
    all: &'a [String],
    options: &'a [String],
    operands: &'a [String],
}

impl<'a> Arguments<'a> {
    fn of(all: &'a [String]) -> Self {
        let is_option = |word: &&String| word.starts_with('-') && word.len() > 1;
        let (options, operands) = all.split_at(all.iter().take_while(is_option).count());
        Self {
            all,
            options,
            operands,
        }
    }

    fn has(&self, letter: char) -> bool {
        self.options.iter().any(|option| option.contains(letter))
    }

    fn names(&self, words: &str) -> bool {
        self.all.iter().any(|word| listed(words, word))
    }
}

impl Judge<'_> {
    /// Judges the command `argv` if it is such a builtin.
    pub(super) fn builtin(
        &mut self,
        argv: &[String],
        state: &State,
        input: &Stream,
    ) -> Option<Outcome> {
        let (name, all) = argv.split_first()?;
        let prints_to_variable =
            name == "printf" && all.first().is_some_and(|flag| flag.starts_with("-v"));
        if !(listed(BUILTINS, name) || listed(DECLARERS, name) || prints_to_variable) {
            return None;
        }
        self.class(Class::READ_SHELL);
        let (args, mut state) = (Arguments::of(all), state.clone());
        let operands = args.operands;
        Some(match name.as_str() {
            "cd" | "pushd" | "popd" => (
                self.change_directory(name, args.options, operands, state),
                Stream::Nothing,
            ),
            _ if listed(DECLARERS, name) => self.declare(argv, state, false),
            "command" if args.has('v') || args.has('V') => (vec![state], located(operands)),
            "command" | "builtin" | "exec" => {
                let renames = name == "exec" && args.has('a');
                let command = operands.get(usize::from(renames)..).unwrap_or_default();
                self.nested(|judge| judge.invoke(command, state, input))
            }
            "eval" => {
                let words = all.strip_prefix(&["--".to_owned()]).unwrap_or(all);
                self.shell_string(&words.join(" "), state, input)
            }
            "source" | "." => self.source_file(operands, state, input),
            _ => {
                self.change_shell(name, &args, &mut state, input);
                let lists = listed("set alias hash trap shopt", name)
                    && operands.is_empty()
                    && !args.has('e');
                (
                    vec![state],
                    if lists {
                        Stream::Unknown
                    } else {
                        Stream::Nothing
                    },
                )
            }
        })
    }

    /// The builtins that start nothing and can end in only one way.
    fn change_shell(
        &mut self,
        name: &str,
        args: &Arguments<'_>,
        state: &mut State,
        input: &Stream,
    ) {
        let (all, operands) = (args.all, args.operands);
        match name {
            "unset" => self.unset(operands, args.has('f'), state),
            "read" | "mapfile" | "readarray" => self.read(name, all, state, input),
            "getopts" => {
                for name in operands
                    .get(1)
                    .map(String::as_str)
                    .into_iter()
                    .chain(["OPTARG"])
                {
                    self.assign(name, vec![value::any()], state);
                }
            }
            "printf" => self.print_to_variable(all, state),
            "let" => self.arithmetic(&all.join(" "), state),
            "test" | "[" => all
                .iter()
                .for_each(|word| self.check_subscripts(word, state)),
            "set" => self.set(args, state),
            "shift" => shift(all, state),
            "trap" => self.trap(operands, state),
            "exit" => state.status = Status::Left(Exit::Shell),
            "return" if !self.calls.active.is_empty() => {
                state.status = Status::Left(Exit::Function)
            }
            "break" | "continue" if self.calls.loops > 0 && all.is_empty() => {
                state.status = Status::Left(Exit::Loop)
            }
            "wait" if args.has('p') => {
                self.opaque("sets a variable to a process that is not known")
            }
            "shopt"
                if args.has('s') && !operands.iter().all(|option| listed(QUIET_SHOPTS, option)) =>
            {
                self.opaque("changes how the shell reads commands")
            }
            "alias" if operands.iter().any(|operand| operand.contains('=')) => self.unreadable(
                "defines an alias, which changes what a word runs",
                &operands.join("\n").replace('=', " "),
                &state.cwd,
            ),
            "hash" if args.has('p') => {
                self.unreadable("changes what a word runs", &operands.join(" "), &state.cwd)
            }
            "enable" if !all.is_empty() => self.opaque("changes the shell's builtins"),
            _ => {}
        }
    }

    fn print_to_variable(&mut self, arguments: &[String], state: &mut State) {
        let (variable, rest) = match arguments {
            [flag, variable, rest @ ..] if flag == "-v" => (variable.as_str(), rest),
            [flag, rest @ ..] => (flag.trim_start_matches("-v"), rest),
            [] => return,
        };
        self.assign(variable, vec![formatted(rest).captured()], state);
    }

    fn set(&mut self, args: &Arguments<'_>, state: &mut State) {
        if args.all.is_empty() {
            return self.find(Class::CREDENTIAL, "prints every variable, secrets included");
        }
        if args.has('k') || args.has('P') || args.names("keyword physical") {
            return self.opaque("changes how the shell reads commands");
        }
        if args.has('x') || args.names("xtrace") {
            state.trace();
        }
        if let Some(dashes) = args.all.iter().position(|word| word == "--") {
            state.set("@", args.all.iter().skip(dashes + 1).cloned().collect());
        } else if !args
            .operands
            .iter()
            .all(|word| listed(QUIET_SETTINGS, word))
        {
            state.set("@", vec![value::any()]);
        }
    }

    fn trap(&mut self, operands: &[String], state: &State) {
        if let [code, _, ..] = operands
            && code != "-"
        {
            self.calls.traps.push(Trap {
                code: code.clone(),
                span: self.span.clone(),
                cwd: state.cwd.clone(),
            });
        }
    }
}

fn shift(arguments: &[String], state: &mut State) {
    let are_counted =
        |all: &&[String]| arguments.is_empty() && all.iter().all(|word| value::is_exact(word));
    let rest = state.elements("@").filter(are_counted);
    let rest = rest.map_or(vec![value::any()], |all| {
        all.iter().skip(1).cloned().collect()
    });
    state.set("@", rest);
}
