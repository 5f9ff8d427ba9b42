//! The flags that a program takes from its environment.

use crate::engine::classify::shell::State;
use crate::engine::classify::value::{self, listed};

/// Programs, and the variables that hold more of their arguments.
const ARGUMENTS: [(&str, &str); 11] = [
    ("terraform tofu terragrunt", "TF_CLI_ARGS*"),
    ("pytest py.test python-m-pytest", "PYTEST_ADDOPTS"),
    ("mvn mvnw", "MAVEN_ARGS"),
    ("go", "GOFLAGS"),
    ("rspec", "SPEC_OPTS"),
    ("rubocop", "RUBOCOP_OPTS"),
    ("xz unxz", "XZ_OPT XZ_DEFAULTS"),
    ("zip", "ZIPOPT"),
    ("unzip", "UNZIP UNZIPOPT"),
    ("grep egrep fgrep", "GREP_OPTIONS"),
    ("less", "LESS"),
];

/// Programs, and the start of the variables that each stand for one flag, as `PIP_USER` does for `--user`.
const SETTINGS: [(&str, &str); 2] = [("npm pnpm yarn", "npm_config_"), ("pip pip3*", "pip_")];

/// `arguments` with the flags that the command's variables give `program`, if they give any.
pub fn with_implied_flags(
    program: &str,
    arguments: &[String],
    state: &State,
) -> Option<Vec<String>> {
    if state.variables.is_empty() {
        return None;
    }
    let of_program =
        |(programs, names): &(&str, &'static str)| listed(programs, program).then_some(*names);
    let (lists, start) = (
        ARGUMENTS.iter().find_map(of_program),
        SETTINGS.iter().find_map(of_program),
    );
    let mut flags = Vec::new();
    for (name, elements) in &state.variables {
        // A variable that reaches a child shell is marked as one that may be empty there.
        let text = || elements.concat().replace(value::OR, " ");
        if lists.is_some_and(|names| listed(names, name)) {
            flags.extend(shlex::split(&text()).unwrap_or_else(|| vec![value::any()]));
        } else if let Some(start) = start
            && let Some(setting) = name.to_lowercase().strip_prefix(start)
        {
            flags.extend(flag(&setting.replace('_', "-"), text().trim()));
        }
    }
    let dashes = arguments.iter().position(|word| word == "--");
    let (before, after) = arguments.split_at(dashes.unwrap_or(arguments.len()));
    (!flags.is_empty()).then(|| [before, &flags, after].concat())
}

fn flag(name: &str, text: &str) -> Option<String> {
    match text {
        "" | "0" | "false" | "no" | "off" => None,
        "1" | "true" | "yes" | "on" => Some(format!("--{name}")),
        _ => Some(format!("--{name}={text}")),
    }
}
