//! The builtins that change the shell itself.

use super::state::{Exit, State, Status, Stream};
use super::walk::{LOCALS, Outcome, Trap};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::paths::Access;
use crate::engine::classify::syntax::is_name;
use crate::engine::classify::value::{self, listed};

/// Scripts that only put a toolchain or a virtual environment on the `PATH`.
const ACTIVATORS: &str = "*/bin/activate */Scripts/activate */.cargo/env */.nvm/nvm.sh */sdkman-init.sh */profile.d/conda.sh */.asdf/asdf.sh";

const QUIET_OPTIONS: &str =
    "nullglob globstar failglob extglob nocasematch inherit_errexit checkwinsize";

impl Judge<'_> {
    /// Judges `name` if it is such a builtin.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        arguments: &[String],
        state: &State,
        input: &Stream,
    ) -> Option<Outcome> {
        const NAMES: &str = "cd pushd popd export local declare typeset readonly unset read mapfile readarray getopts let set shopt shift eval source . trap \
            exit return break continue command builtin exec alias hash enable printf test [ wait";
        if !NAMES
            .split_ascii_whitespace()
            .any(|builtin| builtin == name)
        {
            return None;
        }
        self.class(Class::READ_SHELL);
        let mut state = state.clone();
        let options = arguments
            .iter()
            .take_while(|argument| argument.starts_with('-') && argument.len() > 1)
            .count();
        let (options, operands) = arguments.split_at(options);
        let has = |letter: char| options.iter().any(|option| option.contains(letter));
        match name {
            "cd" | "pushd" | "popd" => {
                return Some((
                    self.change_directory(name, options, operands, state),
                    Stream::Nothing,
                ));
            }
            "export" | "local" | "declare" | "typeset" | "readonly" => {
                return Some(self.declare(&[&[name.to_owned()], arguments].concat(), state, false));
            }
            "command" if has('v') || has('V') => {
                return Some((
                    vec![state],
                    crate::engine::classify::programs::located(operands),
                ));
            }
            "exec" if has('a') => {
                return Some(self.nested(|judge| {
                    judge.invoke(operands.get(1..).unwrap_or_default(), state, input)
                }));
            }
            "command" | "builtin" | "exec" => {
                return Some(self.nested(|judge| judge.invoke(operands, state, input)));
            }
            "eval" => {
                return Some(
                    self.shell_string(
                        &arguments
                            .strip_prefix(&["--".to_owned()])
                            .unwrap_or(arguments)
                            .join(" "),
                        state,
                        input,
                    ),
                );
            }
            "source" | "." => return Some(self.source_file(operands, state, input)),
            "unset" => self.unset(operands, has('f'), &mut state),
            "read" | "mapfile" | "readarray" => self.read(name, arguments, &mut state, input),
            "getopts" => operands
                .iter()
                .skip(1)
                .take(1)
                .map(String::as_str)
                .chain(["OPTARG"])
                .for_each(|name| self.assign(name, vec![value::any()], &mut state)),
            "wait" if has('p') => self.opaque("sets a variable to a process that is not known"),
            "let" => self.arithmetic(&arguments.join(" "), &mut state),
            "test" | "[" => arguments
                .iter()
                .for_each(|argument| self.check_subscripts(argument, &state)),
            "printf" => {
                let (variable, rest) = match arguments {
                    [flag, variable, rest @ ..] if flag == "-v" => (variable.as_str(), rest),
                    [flag, rest @ ..] => (flag.strip_prefix("-v")?, rest),
                    [] => return None,
                };
                self.assign(
                    variable,
                    vec![crate::engine::classify::programs::formatted(rest).captured()],
                    &mut state,
                );
            }
            "set" if arguments.is_empty() => {
                self.find(Class::CREDENTIAL, "prints every variable, secrets included")
            }
            "set"
                if has('k')
                    || arguments
                        .iter()
                        .any(|argument| listed("keyword physical", argument))
                    || has('P') =>
            {
                self.opaque("changes how the shell reads commands")
            }
            "set" => {
                if has('x') || arguments.iter().any(|argument| argument == "xtrace") {
                    state.trace();
                }
                if let Some(dashes) = arguments.iter().position(|argument| argument == "--") {
                    state.set("@", arguments.iter().skip(dashes + 1).cloned().collect());
                } else if !operands.iter().all(|operand| {
                    operand.starts_with(['+', '-'])
                        || listed(
                            "pipefail errexit nounset xtrace noglob noclobber allexport",
                            operand,
                        )
                }) {
                    state.set("@", vec![value::any()]);
                }
            }
            "shopt" if has('s') && !operands.iter().all(|option| listed(QUIET_OPTIONS, option)) => {
                self.opaque("changes how the shell reads commands")
            }
            "shift" => {
                let rest = state.elements("@").filter(|all| {
                    arguments.is_empty() && all.iter().all(|argument| value::is_exact(argument))
                });
                state.set(
                    "@",
                    rest.map_or(vec![value::any()], |all| {
                        all.iter().skip(1).cloned().collect()
                    }),
                );
            }
            "trap" => {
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
            "exit" => state.status = Status::Left(Exit::Shell),
            "return" if !self.calls.active.is_empty() => {
                state.status = Status::Left(Exit::Function)
            }
            "break" | "continue" if self.calls.loops > 0 && arguments.is_empty() => {
                state.status = Status::Left(Exit::Loop)
            }
            "alias" if operands.iter().any(|operand| operand.contains('=')) => self.unreadable(
                "defines an alias, which changes what a word runs",
                &operands.join("\n").replace('=', " "),
                &state.cwd,
            ),
            "hash" if has('p') => {
                self.unreadable("changes what a word runs", &operands.join(" "), &state.cwd)
            }
            "enable" if !arguments.is_empty() => self.opaque("changes the shell's builtins"),
            _ => {}
        }
        Some((
            vec![state],
            if listed("set alias hash trap shopt", name) && operands.is_empty() && !has('e') {
                Stream::Unknown
            } else {
                Stream::Nothing
            },
        ))
    }

    fn change_directory(
        &mut self,
        name: &str,
        options: &[String],
        operands: &[String],
        state: State,
    ) -> Vec<State> {
        let mut stack = state.elements("DIRSTACK").unwrap_or_default().to_vec();
        let plain = options.iter().all(|option| listed("-- -L -P", option));
        let target = match (name, operands) {
            ("popd", []) if plain => stack.pop().unwrap_or_else(value::any),
            ("cd", []) => self.variable("HOME", &state).concat(),
            ("cd", [dash]) if dash == "-" => self.variable("OLDPWD", &state).concat(),
            ("cd" | "pushd", [path])
                if plain && !path.starts_with('+') && !path.starts_with(value::ANY) =>
            {
                value::join(&state.cwd, path)
            }
            _ => value::any(),
        };
        if name == "pushd" {
            stack.push(state.cwd.clone());
        }
        // Without `-P`, `..` undoes the last name even when that was a link.
        let landed = self.land(&target, true);
        let logical = crate::engine::classify::paths::normalise(&target);
        let mut moved = state.clone().with(Status::Succeeded);
        moved.cwd = match landed {
            Some(landed) if options.iter().any(|option| option == "-P") => landed,
            Some(landed)
                if !target.contains("..")
                    || self.land(&logical, true).as_ref() == Some(&landed) =>
            {
                logical
            }
            _ => value::any(),
        };
        moved.set("OLDPWD", vec![state.cwd.clone()]);
        moved.variables.remove("PWD");
        if name != "cd" {
            moved.set("DIRSTACK", stack);
        }
        let certain = self
            .land(&moved.cwd, true)
            .is_some_and(|landed| landed == self.root || self.is_folder(&landed));
        if certain {
            vec![moved]
        } else {
            vec![moved, state.with(Status::Failed)]
        }
    }

    /// `export` and its kin. When `assigned`, the values were set as the words were expanded.
    pub(super) fn declare(&mut self, argv: &[String], mut state: State, assigned: bool) -> Outcome {
        let (options, operands): (Vec<&String>, Vec<&String>) = argv
            .iter()
            .skip(1)
            .partition(|argument| argument.starts_with(['-', '+']));
        let has = |letters: &[char]| options.iter().any(|option| option.contains(letters));
        let name = argv.first().map_or("", String::as_str);
        if (operands.is_empty() && !has(&['f', 'F']))
            || (has(&['p']) && operands.iter().any(|operand| is_secret_variable(operand)))
        {
            self.find(Class::CREDENTIAL, "prints variables, secrets included");
        }
        if name != "export" && has(&['n', 'l', 'u', 'c']) {
            self.opaque("declares a variable that rewrites or redirects its values");
        }
        for operand in operands {
            let (variable, text) = operand
                .split_once('=')
                .map_or((operand.as_str(), None), |(variable, text)| {
                    (variable, Some(text))
                });
            if let Some(text) = text.filter(|text| !assigned || !text.is_empty()) {
                self.assign(variable, vec![value::unglobbed(text)], &mut state);
            } else if !is_name(variable) {
                self.assign(variable, vec![value::any()], &mut state);
            } else if text.is_none() && name == "local" {
                state.set(variable, vec![String::new()]);
            }
            // A later assignment fails or is computed, so the value that we would track is not the real one.
            if name == "readonly" || has(&['r', 'i']) {
                state.set(
                    FIXED,
                    [
                        state.elements(FIXED).unwrap_or_default(),
                        &[variable.to_owned()],
                    ]
                    .concat(),
                );
            }
            if let Some(locals) = state
                .elements(LOCALS)
                .filter(|_| listed("local declare typeset", name) && !has(&['g']))
            {
                state.set(LOCALS, [locals, &[variable.to_owned()]].concat());
            }
        }
        (vec![state], Stream::Nothing)
    }

    fn unset(&mut self, names: &[String], functions: bool, state: &mut State) {
        for name in names {
            self.check_subscripts(name, state);
            if functions || state.elements(name).is_none() {
                state.functions.retain(|function| function.0.name != *name);
            }
            if !value::is_exact(name) {
                self.opaque("unsets a name that is not known in advance");
            } else if name == "IFS" {
                state.variables.remove(name);
            } else if let Some((array, _)) = name.split_once('[') {
                state.set(array, vec![value::any()]);
            } else if !functions {
                state.set(name, vec![String::new()]);
            }
        }
    }

    fn read(&mut self, builtin: &str, arguments: &[String], state: &mut State, input: &Stream) {
        let (mut names, mut whole_lines) = (Vec::new(), true);
        let valued = if builtin == "read" {
            "adnNptui"
        } else {
            "dnOsuCc"
        };
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let Some(letters) = argument.strip_prefix('-') else {
                names.push(argument.as_str());
                continue;
            };
            let valued_at = letters.find(|c| valued.contains(c));
            let (letters, attached) =
                letters.split_at(valued_at.map_or(letters.len(), |at| at + 1));
            let operand = valued_at.and_then(|_| match attached {
                "" => arguments.next().map(String::as_str),
                _ => Some(attached),
            });
            names.extend(operand.filter(|_| letters.ends_with('a')));
            whole_lines &= !letters.contains(['n', 'N', 'u', 'a'])
                && (!letters.contains('d') || operand.is_some_and(str::is_empty));
            if letters.contains('C') {
                self.opaque("runs a callback for each line");
            }
        }
        let lines = if whole_lines && names.len() < 2 {
            input.lines()
        } else {
            vec![value::any()]
        };
        if names.is_empty() {
            names.push(if builtin == "read" {
                "REPLY"
            } else {
                "MAPFILE"
            });
        }
        let trimmed: Vec<String> = lines
            .iter()
            .map(|line| {
                if line.contains('\\') {
                    value::any()
                } else {
                    line.trim().to_owned()
                }
            })
            .collect();
        let splits_at_spaces = whole_lines && builtin == "read" && state.elements("IFS").is_none();
        let starts_with_token = names.len() > 1 && splits_at_spaces && input.starts_with_token(" ");
        for (index, name) in names.into_iter().enumerate() {
            self.assign(
                name,
                if index == 0 && starts_with_token {
                    vec![value::TOKEN.into()]
                } else if builtin == "read" {
                    vec![trimmed.join(&value::OR.to_string())]
                } else {
                    trimmed.clone()
                },
                state,
            );
        }
    }

    fn source_file(&mut self, operands: &[String], state: State, input: &Stream) -> Outcome {
        let Some(path) = operands.first() else {
            return (vec![state], Stream::Nothing);
        };
        let spelled = value::join(&state.cwd, path);
        let landed = self
            .land(&spelled, true)
            .filter(|landed| self.made_at(landed).next().is_none() && !self.was_changed(landed));
        if listed(ACTIVATORS, &spelled)
            && landed.as_ref().is_some_and(|landed| {
                self.is_installed(landed)
                    || landed.ends_with("/.cargo/env")
                    || self.zone(landed) != crate::engine::classify::paths::Zone::Outside
            })
        {
            return (vec![state], Stream::Nothing);
        }
        self.access(&state.cwd, path, Access::Read);
        let mut after = state.clone();
        self.script_file(
            crate::engine::classify::programs::Language::Shell,
            path,
            operands.get(1..).unwrap_or_default(),
            &mut after,
            input,
        );
        // The script shares this shell, so it may have changed any variable, or the directory.
        let text = landed.and_then(|landed| self.file_text(&landed));
        let stays = text.is_none_or(|text| {
            !text
                .split(|c: char| !c.is_ascii_alphanumeric())
                .any(|word| word == "cd" || word == "pushd")
        });
        after
            .variables
            .values_mut()
            .for_each(|elements| *elements = vec![value::any()].into());
        if !stays
            || self
                .resolve(&state.cwd, path)
                .is_some_and(|landed| self.made_at(&landed).next().is_some())
        {
            after.cwd = value::any();
        }
        (vec![after], Stream::Unknown)
    }
}

/// The variable that lists the read-only and integer ones, under a name that no script can use.
pub const FIXED: &str = "<fixed>";
