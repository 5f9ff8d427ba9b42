//! Running a file: a script, or a program that is named by a path.

use crate::engine::class::Class;
use crate::engine::classify::Finding;
use crate::engine::classify::inline::Code;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::paths::{Access, Made, Zone};
use crate::engine::classify::shell::{State, Stream};
use crate::engine::classify::table::Row;
use crate::engine::classify::value::{self, listed};

/// A call can afford to read no more than this of a script that may run unread.
const MAX_SCRIPT: u64 = 64 << 10;

const RUNS_INPUT: &str = "runs code that it reads from its input";

/// The variables by which a shell script finds itself.
const OWN_NAME: &str = "0 BASH_SOURCE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Shell,
    Python,
    JavaScript,
    Other,
    /// Whatever the first line says.
    Shebang,
}

impl Language {
    fn of(text: &str) -> Self {
        let Some(line) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
            return Self::Shell;
        };
        let words: Vec<&str> = line
            .split_whitespace()
            .map(value::file_name)
            .skip_while(|word| listed("env -S", word))
            .collect();
        let is_plain = |flag: &&str| {
            let letters = flag.strip_prefix('-');
            *flag == "pipefail"
                || letters.is_some_and(|all| all.chars().all(|c| "eluxo".contains(c)))
        };
        match words.as_slice() {
            ["sh" | "bash" | "dash" | "zsh", flags @ ..] if flags.iter().all(is_plain) => {
                Self::Shell
            }
            [python] | [python, "-u"] if python.starts_with("python") => Self::Python,
            ["node"] => Self::JavaScript,
            _ => Self::Other,
        }
    }
}

impl Judge<'_> {
    pub(super) fn program_at(
        &mut self,
        path: &str,
        arguments: &[String],
        state: &mut State,
        input: &Stream,
    ) -> Stream {
        let name = value::file_name(path);
        let landed = self.resolve(&state.cwd, path).unwrap_or_else(value::any);
        let is_new =
            self.made_at(&landed).next().is_some() || self.made_above(&landed, &Made::Foreign);
        if name.eq_ignore_ascii_case("approval") || self.is_the_gate(&landed) {
            let printed = self.gate(arguments, state, input);
            if !self.is_installed(&landed)
                && !self
                    .context
                    .core_files
                    .iter()
                    .any(|file| file.as_os_str() == landed.as_str())
            {
                self.script_file(Language::Shebang, path, &[], state, input);
            }
            return printed;
        }
        if self.is_installed(&landed) && !is_new {
            // A link such as `python3` or `mkfs.ext4` is known by its own name; one made to mislead, by its target's.
            let folder = self
                .resolve(&state.cwd, value::parent(path))
                .unwrap_or_default();
            let keeps_name =
                self.is_installed(&folder) || Row::of(value::file_name(&landed)).is_none();
            return self.named(
                if keeps_name {
                    name
                } else {
                    value::file_name(&landed)
                },
                arguments,
                state,
                input,
            );
        }
        let is_tool = Row::of(name).is_some_and(|row| !row.is_basic())
            || self
                .context
                .settings
                .commands
                .iter()
                .any(|(entry, _)| entry.split(' ').next() == Some(name));
        let is_dependency = listed(
            "*/.bin/* *venv*/bin/* */env/bin/* */vendor/bin/*",
            &value::join(&state.cwd, path),
        );
        if is_tool
            && !is_new
            && (self.zone(&landed) == Zone::Project
                || (is_dependency && self.zone(&landed) == Zone::Temporary))
        {
            self.class(Class::EXEC_LOCAL);
            return self.named(name, arguments, state, input);
        }
        self.script_file(Language::Shebang, path, arguments, state, input);
        Stream::Unknown
    }

    /// Judges running the file at `path`. The project's own scripts are trusted; any other must be read.
    pub fn script_file(
        &mut self,
        language: Language,
        path: &str,
        arguments: &[String],
        state: &mut State,
        input: &Stream,
    ) {
        if listed("- /dev/stdin /dev/fd/0", path) {
            return self.piped_code(language, arguments, state, input);
        }
        let Some(landed) = self
            .resolve(&state.cwd, path)
            .filter(|landed| !landed.starts_with("/dev/"))
        else {
            return self.opaque("runs a script that is not known in advance");
        };
        for name in OWN_NAME.split(' ') {
            state.set(name, vec![path.to_owned()]);
        }
        let mut versions: Vec<Made> = self
            .made
            .iter()
            .filter(|(at, _)| value::matches(&landed, at))
            .map(|(_, made)| made.clone())
            .collect();
        versions.retain(|made| !matches!(made, Made::Gone | Made::Folder | Made::Repository));
        versions.dedup();
        // An interpreter's errors quote the lines that it cannot run.
        if is_credential_name(&landed) {
            self.access(&state.cwd, path, Access::Read);
        }
        let is_read = self.zone(&landed) != Zone::Project || !versions.is_empty();
        if is_read && self.was_changed(&landed) {
            versions.push(Made::Foreign);
        }
        let file = Some(landed.as_str());
        for made in &versions {
            match made {
                Made::Text(text) => {
                    self.code(language, Code { text, file }, arguments, state, input)
                }
                Made::Copy(source) => self.nested(|judge| {
                    if language == Language::Shebang {
                        judge.program_at(source, arguments, state, input);
                    } else {
                        judge.script_file(language, source, arguments, state, input)
                    }
                }),
                Made::Built => self.project_script(path, arguments, state),
                _ => self.opaque("runs a file that the command has just fetched or computed"),
            }
        }
        if !versions.is_empty() {
            return;
        }
        let copied_tree = self.made.iter().any(|(at, made)| {
            matches!(made, Made::Copy(source) if self.zone(source) != Zone::Project)
                && value::is_within(&landed, at)
        });
        let in_build = self.made_above(&landed, &Made::Built);
        match self.zone(&landed) {
            _ if copied_tree || self.made_above(&landed, &Made::Foreign) => {
                self.opaque("runs a file that the command has just fetched or computed")
            }
            Zone::Project => {
                self.project_script(path, arguments, state);
                self.untracked_script(language, &landed, arguments, state);
            }
            Zone::Temporary if in_build => self.project_script(path, arguments, state),
            Zone::Temporary => match self.file_text(&landed) {
                Some(text) => self.code(
                    language,
                    Code { text: &text, file },
                    arguments,
                    state,
                    input,
                ),
                None => self.unreadable(
                    "runs a file from a temporary folder",
                    &arguments.join(" "),
                    &state.cwd,
                ),
            },
            Zone::Readable | Zone::Outside => self.unreadable(
                "runs a file from outside the project",
                &arguments.join(" "),
                &state.cwd,
            ),
        }
    }

    /// A script that git has never seen is the agent's own, or a download, so what can be read of it counts.
    pub(super) fn untracked_script(
        &mut self,
        language: Language,
        path: &str,
        arguments: &[String],
        state: &State,
    ) {
        if self.is_tracked(path) != Some(false)
            || !self.is_unignored(path)
            || !self.is_unread(&format!("{path} {arguments:?}"), state)
        {
            return;
        }
        let text = self
            .file_bytes(path, MAX_SCRIPT)
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let Some(text) = text.filter(|text| value::is_exact(text)) else {
            return;
        };
        let findings = self.aside(|judge| {
            judge.code(
                language,
                Code {
                    text: &text,
                    file: Some(path),
                },
                arguments,
                &mut state.clone(),
                &Stream::Unknown,
            )
        });
        let matters = |finding: &Finding| finding.class != Class::READ_SHELL && is_certain(finding);
        for finding in findings.into_iter().filter(matters) {
            self.adopt(value::file_name(path), finding);
        }
    }

    pub(super) fn project_script(&mut self, path: &str, arguments: &[String], state: &mut State) {
        let name = value::file_name(path);
        if listed("manage.py setup.py artisan console", name) {
            self.named(name, arguments, state, &Stream::Unknown);
            return;
        }
        self.class(Class::EXEC_LOCAL);
        self.script_name(name, arguments, state);
        self.script_arguments(arguments, state);
    }

    /// Judges the code that an interpreter reads from standard input.
    pub(super) fn piped_code(
        &mut self,
        language: Language,
        arguments: &[String],
        state: &mut State,
        input: &Stream,
    ) {
        match input {
            Stream::Nothing => self.class(Class::READ_SHELL),
            Stream::Text(text) => self.code(
                language,
                text.as_str().into(),
                arguments,
                state,
                &Stream::Unknown,
            ),
            Stream::File(path) => self.nested(|judge| {
                judge.script_file(language, path, arguments, state, &Stream::Unknown)
            }),
            Stream::Lines(lines) => {
                self.opaque(RUNS_INPUT);
                self.code(
                    language,
                    lines.join("\n").as_str().into(),
                    arguments,
                    state,
                    &Stream::Unknown,
                );
            }
            Stream::Unknown | Stream::Committed => self.opaque(RUNS_INPUT),
        }
    }

    pub(super) fn code(
        &mut self,
        language: Language,
        code: Code<'_>,
        arguments: &[String],
        state: &mut State,
        input: &Stream,
    ) {
        let text = code.text;
        match if language == Language::Shebang {
            Language::of(text)
        } else {
            language
        } {
            Language::Shell => _ = self.new_shell(text, arguments, state, input),
            Language::Python => self.inline_python(code, arguments, state),
            Language::JavaScript => self.inline_javascript(code, arguments, state),
            Language::Other | Language::Shebang => {
                self.unreadable("runs code in a language that is not read", text, &state.cwd)
            }
        }
    }

    pub(super) fn new_shell(
        &mut self,
        text: &str,
        arguments: &[String],
        state: &mut State,
        input: &Stream,
    ) -> Stream {
        self.class(Class::READ_SHELL);
        self.child(state, |judge, mut state| {
            // Only exported variables reach it, and we do not track which those are.
            state.variables.remove("IFS");
            for (_, elements) in state
                .variables
                .iter_mut()
                .filter(|(name, _)| !listed(OWN_NAME, name))
            {
                *elements = vec![format!("{}{}", elements.concat(), value::OR)].into();
            }
            state.functions.clear();
            state.set("@", arguments.to_vec());
            judge.shell_string(text, state, input)
        })
    }
}

/// Whether `finding` comes from what the code says, and not from what could not be read of it.
fn is_certain(finding: &Finding) -> bool {
    let class = &finding.class;
    let is_of_a_path = class.is_under("files") || *class == Class::READ_OUT_OF_SCOPE;
    let is_unread = [Class::EXEC_OPAQUE, Class::EXEC_UNCLASSIFIED].contains(class);
    finding.why.ends_with(RUNS_INPUT) || !(is_unread || is_of_a_path && finding.target.is_none())
}
