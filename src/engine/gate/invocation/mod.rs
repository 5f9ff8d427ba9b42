//! Writes what `approval run` is about to execute as the shell command that would do the same.

mod variables;

use std::path::{Path, PathBuf};

use variables::{Reach, chooses_target};

use super::Gate;
use crate::engine::call::ToolCall;
use crate::engine::class::Class;
use crate::engine::classify::{Finding, is_listed};
use crate::engine::policy::Level;
use crate::engine::verdict::{Code, Denial};

/// Words that a shell takes for its own where a program's name stands.
const SHELL_WORDS: &str =
    "if then elif else fi for select while until do done case esac function coproc in";

/// A program that is about to be executed with no shell.
pub struct Invocation<'a> {
    pub arguments: &'a [String],
    /// The file that the first argument leads to.
    pub program: &'a Path,
    pub cwd: &'a str,
    /// Sorted by name.
    pub environment: &'a [(String, String)],
    /// What `--class` adds.
    pub declared: &'a [Class],
}

pub struct Described {
    pub call: ToolCall,
    /// The classes of the arguments alone, as a hook finds them, and those declared. They count even when the
    /// program's path says only that it is unknown.
    pub classes: Vec<Class>,
}

fn quote(word: &str) -> Result<String, Denial> {
    let quoted = shlex::try_quote(word).map(String::from);
    quoted.map_err(|cause| Denial::new(Code::Io, format!("an argument cannot be shown: {cause}")))
}

impl Invocation<'_> {
    /// Where `name` is found, as `execvp` would find it.
    pub fn locate(name: &str, search_path: &std::ffi::OsStr) -> Option<PathBuf> {
        if name.contains('/') {
            return Some(name.into());
        }
        let can_run = |path: &PathBuf| {
            path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
        };
        std::env::split_paths(search_path)
            .map(|folder| Path::new(".").join(folder).join(name))
            .find(can_run)
    }

    fn text(&self, program: &str) -> Result<String, Denial> {
        let first = if is_listed(SHELL_WORDS, program) {
            format!("'{program}'")
        } else {
            quote(program)?
        };
        let rest = self.arguments.iter().skip(1).map(|word| quote(word));
        let words: Result<Vec<_>, _> = [Ok(first)].into_iter().chain(rest).collect();
        Ok(words?.join(" "))
    }
}

impl Gate {
    /// The program's path and each variable are written out where they change what the arguments
    /// do. So they are judged, shown to the approver and bound by the grant.
    pub fn describe(&self, invocation: &Invocation) -> Result<Described, Denial> {
        let policy = self.store.policy();
        let policy = policy.map_err(|error| self.unloadable(&error))?;
        let classifier = self.classifier();
        let judge =
            |command: &str| classifier.classify(&ToolCall::shell(command, invocation.cwd), &policy);

        let name = invocation.arguments.first().map_or("", String::as_str);
        let mut command = invocation.text(name)?;
        let mut findings = judge(&command)?;
        let mut classes: Vec<_> = findings.iter().map(|it| it.class.clone()).collect();
        let by_path = invocation.text(&invocation.program.to_string_lossy())?;
        let found_by_path = judge(&by_path)?;
        if adds_to(&found_by_path, &classes) {
            (command, findings) = (by_path, found_by_path);
        }
        classes.extend_from_slice(invocation.declared);

        let mut all = findings.iter().map(|it| &it.class).chain(&classes);
        let is_asked = all.any(|class| policy.resolve(class).level > Level::Supervised);
        let reach = Reach::of(invocation, &findings, is_asked);
        let harmless = [Class::EXEC_LOCAL, Class::WRITE_WORKSPACE];
        for (name, value) in invocation.environment.iter().rev() {
            if reach.calls_function(name) {
                // No assignment can spell its name.
                command = format!("env {} {command}", quote(&format!("{name}={value}"))?);
            } else if reach.includes(name) {
                let assignment = format!("{name}={} ", quote(value)?);
                if chooses_target(name) || adds_to(&judge(&format!("{assignment}true"))?, &harmless)
                {
                    command.insert_str(0, &assignment);
                }
            }
        }
        let call = ToolCall::shell(command, invocation.cwd);
        Ok(Described { call, classes })
    }
}

fn adds_to(findings: &[Finding], known: &[Class]) -> bool {
    let is_new = |class: &Class| !class.is_read() && !known.contains(class);
    findings.iter().any(|finding| is_new(&finding.class))
}
