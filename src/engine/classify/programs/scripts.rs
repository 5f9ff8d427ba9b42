//! Interpreters, scripts, and programs that are named by a path.

use super::Run;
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
            .skip_while(|word| *word == "env")
            .collect();
        match words.as_slice() {
            ["sh" | "bash" | "dash" | "zsh"] | ["sh" | "bash", "-e" | "-eu" | "-x" | "-ex"] => {
                Self::Shell
            }
            [python] if python.starts_with("python") => Self::Python,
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
    fn untracked_script(
        &mut self,
        language: Language,
        path: &str,
        arguments: &[String],
        state: &State,
    ) {
        if self.is_tracked(path) != Some(false)
            || !self.is_unignored(path)
            || !self.is_unread(path, state)
        {
            return;
        }
        let text = self
            .file_bytes(path, MAX_SCRIPT)
            .and_then(|bytes| String::from_utf8(bytes).ok());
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
    fn piped_code(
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
                self.opaque("runs code that another command prints");
                self.code(
                    language,
                    lines.join("\n").as_str().into(),
                    arguments,
                    state,
                    &Stream::Unknown,
                );
            }
            Stream::Unknown | Stream::Committed => {
                self.opaque("runs code that it reads from its input")
            }
        }
    }

    fn code(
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

    fn new_shell(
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

    pub(super) fn shell(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        if args.unlisted.iter().any(|flag| flag == "-x") || args.value("-o") == Some("xtrace") {
            run.state.trace();
        }
        match args.operands.split_first() {
            _ if args.has("-n")
                && !args.has("-i")
                && !run.raw.iter().any(|argument| argument.starts_with('+')) =>
            {
                self.class(Class::READ_SHELL);
                args.operands
                    .iter()
                    .filter(|_| !args.has("-c"))
                    .for_each(|path| self.access(&run.state.cwd, path, Access::Read));
            }
            Some((first, _)) if first.starts_with('+') => self.unreadable(
                "has a flag that hides what it runs",
                &run.raw.join(" "),
                &run.state.cwd,
            ),
            Some((code, rest)) if args.has("-c") => {
                run.state.set("0", rest.iter().take(1).cloned().collect());
                return self.new_shell(
                    code,
                    rest.get(1..).unwrap_or_default(),
                    run.state,
                    run.input,
                );
            }
            Some((path, rest)) if !args.has("-s") => {
                self.script_file(Language::Shell, path, rest, run.state, run.input)
            }
            _ => self.piped_code(Language::Shell, &args.operands, run.state, run.input),
        }
        Stream::Unknown
    }

    pub(super) fn python(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        if let Some(code) = args.value("-c") {
            self.code(
                Language::Python,
                code.into(),
                &args.operands,
                run.state,
                run.input,
            );
        } else if let Some(module) = args.value("-m") {
            return self.python_module(module, run);
        } else {
            self.file_or_input(Language::Python, run);
        }
        Stream::Unknown
    }

    fn python_module(&mut self, module: &str, run: &mut Run<'_>) -> Stream {
        const STANDARD_DANGERS: &str = "timeit pdb code runpy trace asyncio webbrowser smtplib smtpd ftplib telnetlib imaplib poplib zipfile tarfile gzip zipapp \
            pickle shelve idlelib* IPython ipykernel* awscli azure* ansible* keyring fabric httpx dotenv huggingface_hub* antigravity";
        let args = run.args;
        let tool = [format!("python-m-{module}"), module.replace('_', "-")]
            .into_iter()
            .find(|name| {
                Row::of(name).is_some_and(|row| !row.is_basic() || listed("base64 sqlite3", name))
            });
        match tool {
            Some(tool) => return self.named(&tool, &args.operands, run.state, run.input),
            None if !value::is_exact(module) || listed(STANDARD_DANGERS, module) => self
                .unreadable(
                    "runs a module that can do anything",
                    &args.operands.join(" "),
                    &run.state.cwd,
                ),
            None => {
                let cwd = run.state.cwd.clone();
                let file = format!("{}.py", module.replace('.', "/"));
                if self
                    .resolve(&cwd, &file)
                    .is_some_and(|landed| self.made_at(&landed).next().is_some())
                {
                    self.script_file(
                        Language::Python,
                        &file,
                        &args.operands,
                        run.state,
                        run.input,
                    );
                }
                self.works_in(&cwd, Class::EXEC_LOCAL);
                self.project_script(module, &args.operands, run.state);
            }
        }
        Stream::Unknown
    }

    pub(super) fn node(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        for module in args.values("-r") {
            if module.starts_with(['.', '/']) || !value::is_exact(module) {
                self.script_file(Language::JavaScript, module, &[], run.state, run.input);
            } else if module.contains(':') {
                self.unreadable("loads code from a URL", module, &run.state.cwd);
            }
        }
        let code = args
            .value("-e")
            .or(args.operand(0).filter(|_| args.has("-p")));
        let loads_secrets = |word: &String| listed("--env-file* *dotenv/config", word);
        if code.is_some_and(|code| code.contains("env")) && run.raw.iter().any(loads_secrets) {
            self.find(Class::CREDENTIAL, "reads variables from a file of secrets");
        }
        match code {
            Some(code) => self.code(
                Language::JavaScript,
                code.into(),
                args.operands_from(usize::from(!args.has("-e"))),
                run.state,
                run.input,
            ),
            None if args.has("--test --run -c") => {
                self.works_in(&run.state.cwd, Class::EXEC_LOCAL);
                args.operands
                    .iter()
                    .for_each(|path| self.loose(&run.state.cwd, path));
            }
            None => self.file_or_input(Language::JavaScript, run),
        }
        Stream::Unknown
    }

    /// An interpreter whose language is not read: only the project's own scripts pass.
    pub(super) fn interpreter(&mut self, run: &mut Run<'_>) {
        if run.args.classes() == ["-"] {
            self.file_or_input(Language::Other, run);
        }
    }

    pub(super) fn file_or_input(&mut self, language: Language, run: &mut Run<'_>) {
        let args = run.args;
        match args.operands.split_first() {
            _ if args.has("--version") => self.class(Class::READ_SHELL),
            Some((url, _)) if url.contains("://") || listed("npm:* jsr:*", url) => {
                self.find(Class::DEPS_ADD, "fetches a program to run it")
            }
            Some((path, rest)) => {
                // An unlisted flag may have taken this as its value, leaving the script to come later.
                if !args.unlisted.is_empty()
                    && !path.contains('.')
                    && rest.iter().any(|word| listed("-e -c -p --eval /*", word))
                {
                    self.unreadable(
                        "has a flag that hides what it runs",
                        &rest.join(" "),
                        &run.state.cwd,
                    );
                }
                let tool = value::file_name(path).trim_end_matches(".js");
                if path.contains("node_modules/")
                    && Row::of(tool).is_some_and(|row| !row.is_basic())
                {
                    self.named(tool, rest, run.state, run.input);
                }
                self.script_file(language, path, rest, run.state, run.input);
            }
            None => self.piped_code(language, &[], run.state, run.input),
        }
    }
}

/// Whether `finding` comes from what the code says, and not from what could not be read of it.
fn is_certain(finding: &Finding) -> bool {
    let class = &finding.class;
    let is_of_a_path = class.is_under("files") || *class == Class::READ_OUT_OF_SCOPE;
    let is_unread = [Class::EXEC_OPAQUE, Class::EXEC_UNCLASSIFIED].contains(class);
    !(is_unread || is_of_a_path && finding.target.is_none())
}
