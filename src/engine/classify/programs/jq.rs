//! The filters of `jq` and `yq`, which can read the environment and files of their own.

use super::Run;
use super::scan::{Scanner, is_word};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    pub(super) fn jq(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        // What follows `--args` is for the filter.
        let passed = run
            .raw
            .iter()
            .skip_while(|word| !listed("--args --jsonargs", word));
        let passed = passed.filter(|word| args.operands.contains(word)).count();
        let files = args.operands.len().saturating_sub(passed).max(1);
        let mut operands = args.operands.iter().take(files);
        let filter = match (args.value("--expression"), args.value("--from-file")) {
            (Some(filter), _) => Some(filter.to_owned()),
            (_, Some(file)) => self.filter_in(cwd, file),
            _ if args.has("-f") => operands.next().and_then(|file| self.filter_in(cwd, file)),
            _ => {
                let first = operands.next().cloned().unwrap_or_default();
                if args.rule.starts_with("yq") && self.is_data_file(cwd, &first) {
                    self.access(cwd, &first, Access::Read);
                    self.edit_in_place(run, &first, true);
                }
                Some(first)
            }
        };
        match filter.filter(|it| !value::is_unknown(it)) {
            Some(filter) => {
                if self
                    .filter(&mut Scanner(&value::unglobbed(&filter)), cwd, 0)
                    .is_none()
                {
                    self.unreadable(
                        "has a filter that loads code or cannot be read",
                        &filter,
                        cwd,
                    );
                }
            }
            None => self.opaque("has a filter that is not known in advance"),
        }
        for path in operands.filter(|path| *path != "-") {
            self.access(cwd, path, Access::Read);
            self.edit_in_place(run, path, true);
        }
    }

    /// A filter built into another tool, as `gh --jq` is, can read the environment but load no code.
    pub(super) fn embedded_filter(&mut self, filter: &str, cwd: &str) {
        self.filter(&mut Scanner(&value::unglobbed(filter)), cwd, 0);
    }

    /// `yq` takes its first operand for a file if there is one of that name.
    fn is_data_file(&self, cwd: &str, word: &str) -> bool {
        let found = self.resolve(cwd, word).and_then(|path| self.on_disk(&path));
        found.is_some_and(|it| it.is_file())
            || listed("/* ../* ./*", word)
            || (!word.starts_with('.') && listed("*.yml *.yaml *.json *.toml *.xml", word))
    }

    /// The text of a filter in a file. One that is not there does nothing.
    fn filter_in(&mut self, cwd: &str, file: &str) -> Option<String> {
        self.access(cwd, file, Access::Read);
        let path = value::join(cwd, file);
        let is_absent = self.resolve(cwd, file).is_some_and(|it| {
            self.on_disk(&it).is_none()
                && !self.was_changed(&it)
                && self.made_at(&it).next().is_none()
                && !it.starts_with("/dev/")
        });
        self.content(&Stream::File(path))
            .or(is_absent.then(String::new))
    }

    /// Judges code up to its end, or within a string at `depth` up to its closing parenthesis.
    fn filter(&mut self, text: &mut Scanner<'_>, cwd: &str, depth: usize) -> Option<()> {
        let mut open = 0_usize;
        while let Some(c) = text.peek() {
            if is_word(c) {
                self.function(text, cwd)?;
                continue;
            }
            text.next();
            match c {
                '.' if !text.eat(".") => _ = text.word(),
                '$' if !text.0.trim_start().starts_with("ENV") => _ = text.word(),
                // Versions disagree on whether a backslash goes on with a comment.
                '#' if text.line().contains(['\\', '\r']) => return None,
                '(' => open += 1,
                ')' if open == 0 && depth > 0 => break,
                ')' => open = open.saturating_sub(1),
                '"' => loop {
                    match text.next()? {
                        '"' => break,
                        '\\' if text.next()? == '(' => {
                            (depth < 16).then(|| self.filter(text, cwd, depth + 1))??
                        }
                        _ => {}
                    }
                },
                _ => {}
            }
        }
        Some(())
    }

    fn function(&mut self, text: &mut Scanner<'_>, cwd: &str) -> Option<()> {
        let name = text.word();
        let is_key = text.0.starts_with(':');
        let is_called = text.0.trim_start().starts_with(['(', '"', '#']);
        match name {
            "env" | "ENV" | "strenv" | "envsubst" if !is_key || name == "ENV" => {
                let variable = if text.eat("[\"") {
                    text.until("\"").filter(|name| name.chars().all(is_word))?
                } else if name != "envsubst" && (text.eat(".") || text.0.starts_with('(')) {
                    Scanner(text.0.trim_start_matches('(')).word()
                } else {
                    ""
                };
                if variable.is_empty() || is_secret_variable(variable) {
                    self.find(Class::CREDENTIAL, "reads the environment, secrets included");
                }
            }
            _ if is_called && listed("load* strload xmlload sload", name) => {
                let path = text.eat("(\"").then(|| text.until("\""))??;
                (text.eat(")") && !path.contains('\\'))
                    .then(|| self.access(cwd, path, Access::Read))?;
            }
            "import" | "include" | "eval" | "system" if is_called => return None,
            "modulemeta" => return None,
            _ => {}
        }
        Some(())
    }
}
