//! The flags and operands by which an interpreter is given its code.

use super::{Language, Run};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::table::Row;
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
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
                match self.resolve(&cwd, &file) {
                    Some(landed) if self.made_at(&landed).next().is_some() => self.script_file(
                        Language::Python,
                        &file,
                        &args.operands,
                        run.state,
                        run.input,
                    ),
                    Some(landed) => {
                        self.untracked_script(Language::Python, &landed, &args.operands, run.state)
                    }
                    None => {}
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
