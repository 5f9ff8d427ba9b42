//! The builtins that declare, read and unset variables.

use super::state::{State, Stream};
use super::walk::{LOCALS, Outcome};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::syntax::is_name;
use crate::engine::classify::value::{self, listed};

pub const DECLARERS: &str = "export local declare typeset readonly";

/// The variable that lists the read-only and integer ones, under a name that no script can use.
pub const FIXED: &str = "<fixed>";

impl Judge<'_> {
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

    pub(super) fn unset(&mut self, names: &[String], functions: bool, state: &mut State) {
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

    pub(super) fn read(
        &mut self,
        builtin: &str,
        arguments: &[String],
        state: &mut State,
        input: &Stream,
    ) {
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
}
