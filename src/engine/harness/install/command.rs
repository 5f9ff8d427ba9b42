//! The command line of a registered hook.

use std::path::Path;

use super::setup::Layout;
use crate::engine::harness::Harness;
use crate::engine::verdict::{Code, Denial, Verdict};

/// Limits a hook in the user's settings to sessions in its own project.
pub(super) const PROJECT_ONLY: &str = "--project-only";
/// Makes a denial exit with code 2, which holds whatever else is on stdout.
pub(super) const EXIT_ON_DENY: &str = "--exit-on-deny";

/// `approval hook HARNESS` and its flags, without the wrapper around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookCommand {
    pub program: String,
    pub flags: Vec<String>,
}

impl HookCommand {
    /// Finds this harness's hook in a command line, whoever wrote it.
    pub(super) fn find(line: &str, harness: Harness, binary: &Path) -> Option<Self> {
        let words = shlex::split(line)?;
        let is_gate = |word: &str| {
            let name = Path::new(word).file_name().and_then(|name| name.to_str());
            binary == Path::new(word) || name.is_some_and(|name| name.starts_with("approval"))
        };
        let at = words.array_windows().position(|[program, verb, name]| {
            is_gate(program) && verb == "hook" && name == harness.name()
        })?;
        let flags = words.iter().skip(at + 3).take_while(|word| *word != "||");
        Some(Self {
            program: words.get(at)?.clone(),
            flags: flags.cloned().collect(),
        })
    }

    /// The value of the flag `name`.
    pub fn flag(&self, name: &str) -> Option<&str> {
        let mut words = self.flags.iter();
        while let Some(word) = words.next() {
            match word.split_once('=') {
                Some((flag, value)) if flag == name => return Some(value),
                None if word == name => return words.next().map(String::as_str),
                _ => {}
            }
        }
        None
    }

    pub(super) fn has(&self, switch: &str) -> bool {
        self.flags.iter().any(|flag| flag == switch)
    }

    pub(super) fn push(&mut self, name: &str, value: impl Into<String>) {
        self.flags.extend([name.into(), value.into()]);
    }

    pub(super) fn line(&self, harness: Harness) -> String {
        let verb = [self.program.as_str(), "hook", harness.name()];
        let words = verb
            .into_iter()
            .chain(self.flags.iter().map(String::as_str));
        words.map(quote).collect::<Vec<_>>().join(" ")
    }

    /// The line inside a wrapper that blocks the call if the hook is missing or dies.
    pub(super) fn guarded_line(&self, harness: Harness) -> String {
        let (before, after) = wrapper(harness);
        format!("{before}{}{after}", self.line(harness))
    }
}

/// What is inside the wrapper, if `line` has it.
pub(super) fn unguarded(line: &str, harness: Harness) -> Option<&str> {
    let (before, after) = wrapper(harness);
    line.strip_prefix(&before)?.strip_suffix(&after)
}

fn wrapper(harness: Harness) -> (String, String) {
    let failure = Denial::new(
        Code::Io,
        "the gate did not answer. Ask a person to run approval doctor",
    );
    if harness.adapter().setup.layout != Layout::Hermes {
        // Code 2 is a denial, which has given its own reason.
        let echo = format!(
            " || {{ [ $? = 2 ] || echo {} >&2; exit 2; }}",
            quote(&failure.to_string())
        );
        return (String::new(), echo);
    }
    // Hermes may heed nothing but stdout, where its hook always prints something.
    let denial = harness.reply(&Verdict::Deny(failure), None).stdout;
    let script = r#"answer=$("$@"); printf %s "${answer:-$0}""#;
    let shell = format!("/bin/sh -c {} {} ", quote(script), quote(denial.trim_end()));
    (shell, String::new())
}

/// Single quotes, which a shell and Python's `shlex` read alike. The `shlex` crate uses double
/// quotes too, inside which they differ.
fn quote(word: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/._-:".contains(&byte);
    if !word.is_empty() && word.bytes().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
