//! `$name` and `${…}`.

use super::state::State;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::syntax::{Parameter, Part};
use crate::engine::classify::value::{self, SECRET, TOKEN};

/// Variables of the shell or the login that hold a number or a plain name.
const PLAIN: &str = "? $ # - RANDOM SRANDOM SECONDS EPOCHSECONDS EPOCHREALTIME LINENO BASHPID PPID UID EUID PIPESTATUS USER LOGNAME HOSTNAME OSTYPE";

/// Where toolchains keep their files unless told otherwise.
const TOOL_HOMES: &str = "CARGO_HOME=.cargo RUSTUP_HOME=.rustup GOPATH=go GOMODCACHE=go/pkg/mod GOBIN=go/bin NVM_DIR=.nvm";

/// They name the folder of an installed toolchain, wherever that is.
const INSTALLATIONS: &str = "JAVA_HOME GOROOT ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK_HOME CUDA_HOME DOTNET_ROOT CONDA_PREFIX VIRTUAL_ENV HOMEBREW_PREFIX";

impl Judge<'_> {
    /// The elements of a variable: as the command set it, or else what is known of the environment.
    pub fn variable(&self, name: &str, state: &State) -> Vec<String> {
        if let Ok(position) = name.parse::<usize>()
            && position > 0
        {
            let Some(arguments) = state.elements("@") else {
                return vec![value::any()];
            };
            // An unknown argument or a glob may be any number of them.
            let uncertain = arguments
                .iter()
                .take(position - 1)
                .any(|argument| value::is_unknown(argument) || value::is_glob(argument));
            return vec![if uncertain {
                value::any()
            } else {
                arguments.get(position - 1).cloned().unwrap_or_default()
            }];
        }
        let name = if name == "*" { "@" } else { name };
        if let Some(elements) = state.elements(name) {
            return elements.to_vec();
        }
        let tool_home = || {
            TOOL_HOMES.split(' ').find_map(|entry| {
                Some(value::join(
                    self.home.as_ref()?,
                    entry.strip_prefix(name)?.strip_prefix('=')?,
                ))
            })
        };
        let known = match name {
            "HOME" => self.home.clone(),
            "PWD" => Some(state.cwd.clone()),
            "TMPDIR" => self.temporary_folder(),
            // The last background job, in the spelling that `kill` knows as the shell's own.
            "!" => Some(format!("%{TOKEN}")),
            "PATH" => Some("/usr/bin".into()),
            _ if value::listed(PLAIN, name) => Some(TOKEN.into()),
            _ if value::listed(INSTALLATIONS, name) => Some(format!("/usr/local/{name}")),
            _ if is_secret_variable(name) => Some(SECRET.into()),
            _ => tool_home(),
        };
        vec![known.unwrap_or_else(value::any)]
    }

    pub fn temporary_folder(&self) -> Option<String> {
        self.context
            .temp
            .first()
            .map(|folder| folder.to_string_lossy().into_owned())
    }

    pub(super) fn parameter(
        &mut self,
        parameter: &Parameter,
        quoted: bool,
        state: &mut State,
    ) -> Vec<String> {
        let Parameter {
            prefix,
            name,
            index,
            operator,
            operand,
        } = parameter;
        let index = index
            .as_ref()
            .map(|index| self.nested(|judge| judge.joined(&index.0, state)));
        let argument = self.nested(|judge| judge.joined(&operand.0, state));
        let mut elements = self.variable(name, state);
        let spread = index.as_deref().map_or(name == "@", |index| index == "@");
        match index.as_deref() {
            Some("@" | "*") => {}
            None if name == "@" || name == "*" => {}
            None => elements.truncate(1),
            Some(index) => {
                self.arithmetic(index, state);
                let element = index
                    .parse()
                    .ok()
                    .and_then(|at: usize| elements.get(at))
                    .filter(|_| elements.iter().all(|element| value::is_exact(element)));
                elements = vec![
                    element
                        .cloned()
                        .unwrap_or_else(|| elements.join(&value::OR.to_string())),
                ];
            }
        }
        if *operator == "@" && argument == "P" {
            self.opaque("expands a variable as a prompt, which can run commands");
        }
        let is_glob = operand
            .0
            .iter()
            .any(|part| matches!(part, Part::Bare(text) if text.contains(['*', '?', '['])));
        let pattern = if is_glob {
            value::glob(&argument)
        } else {
            argument.clone()
        };
        let is_set = state.elements(name).is_some()
            || value::listed("HOME PWD PATH", name)
            || name.parse::<usize>().is_ok();
        let elements = match (prefix, *operator) {
            (Some('#'), _) => vec![TOKEN.into()],
            (Some(_), _) if index.is_some() => vec![TOKEN.into()],
            (Some(_), _) => {
                let named = elements.concat();
                if !value::is_exact(&named) || is_secret_variable(&named) {
                    self.find(Class::CREDENTIAL, "reads a variable that may hold a secret");
                }
                vec![value::any()]
            }
            (None, "" | ":?" | "?") => elements,
            (None, ":-" | "-" | ":=" | "=") => {
                let current = elements.concat();
                let chosen = match current.as_str() {
                    "" if operator.starts_with(':') => vec![argument],
                    "" => vec![[String::new(), argument].join(&value::OR.to_string())],
                    _ if is_set || name == "TMPDIR" || current.contains(value::is_marker) => {
                        elements
                    }
                    _ => vec![[current, argument].join(&value::OR.to_string())],
                };
                if operator.ends_with('=') {
                    self.assign(name, chosen.clone(), state);
                }
                chosen
            }
            (None, ":+" | "+")
                if is_set
                    && elements
                        .iter()
                        .all(|element| !element.is_empty() && !value::is_unknown(element)) =>
            {
                vec![argument]
            }
            (None, ":+" | "+") => vec![format!("{}{argument}", value::OR)],
            (None, operator) => {
                if operator == ":" {
                    self.arithmetic(&argument, state);
                }
                elements
                    .iter()
                    .map(|element| transform(element, operator, &pattern))
                    .collect()
            }
        };
        if spread || !quoted {
            elements
        } else {
            vec![elements.join(" ")]
        }
    }
}

/// Applies an operator that rewrites a value.
fn transform(text: &str, operator: &str, pattern: &str) -> String {
    let unknown = || {
        if text.contains(SECRET) {
            SECRET.into()
        } else {
            value::any()
        }
    };
    if value::is_unknown(text)
        || value::is_unknown(pattern)
        || pattern.contains(value::SET)
        || text.len() > 1024
    {
        return unknown();
    }
    let mut cuts: Vec<usize> = text
        .char_indices()
        .map(|(at, _)| at)
        .chain([text.len()])
        .collect();
    if matches!(operator, "##" | "%") {
        cuts.reverse();
    }
    let mut halves = cuts.into_iter().map(|at| text.split_at(at));
    match operator {
        "#" | "##" => halves
            .find(|(start, _)| value::matches(pattern, start))
            .map_or(text, |(_, rest)| rest)
            .to_owned(),
        "%" | "%%" => halves
            .find(|(_, end)| value::matches(pattern, end))
            .map_or(text, |(rest, _)| rest)
            .to_owned(),
        "/" | "//"
            if value::is_exact(pattern)
                && !pattern.starts_with(['#', '%', '/'])
                && !pattern.contains('&')
                && pattern.matches('/').count() < 2 =>
        {
            let (from, to) = pattern.split_once('/').unwrap_or((pattern, ""));
            text.replacen(
                from,
                to,
                if from.is_empty() {
                    0
                } else if operator == "/" {
                    1
                } else {
                    usize::MAX
                },
            )
        }
        "^^" if pattern.is_empty() => text.to_uppercase(),
        ",," if pattern.is_empty() => text.to_lowercase(),
        ":" if text.chars().eq([TOKEN]) => text.to_owned(),
        ":" if value::is_exact(text) => {
            let (offset, length) = pattern
                .split_once(':')
                .map_or((pattern, Ok(usize::MAX)), |(offset, length)| {
                    (offset, length.parse())
                });
            offset
                .parse()
                .and_then(|offset| Ok(text.chars().skip(offset).take(length?).collect()))
                .unwrap_or_else(|_| unknown())
        }
        _ => unknown(),
    }
}
