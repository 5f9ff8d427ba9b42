//! Writes what `approval run` is about to execute as the shell command that would do the same.

mod variables;

use std::path::{Path, PathBuf};

use super::Gate;
use crate::engine::call::ToolCall;
use crate::engine::class::Class;
use crate::engine::classify::is_listed;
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
    /// Whether anything can be read from stdin.
    pub has_input: bool,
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
    /// The program's path, a variable and stdin are each written out where they change what the
    /// arguments do. So they are judged, shown to the approver and bound by the grant.
    pub fn describe(&self, invocation: &Invocation) -> Result<Described, Denial> {
        let policy = self.store.policy();
        let policy = policy.map_err(|error| self.unloadable(&error))?;
        let classifier = self.classifier();
        let classes = |command: &str| {
            let findings =
                classifier.classify(&ToolCall::shell(command, invocation.cwd), &policy)?;
            Ok::<Vec<_>, Denial>(findings.into_iter().map(|finding| finding.class).collect())
        };
        let adds_to = |command: &str, known: &[Class]| {
            let mut found = classes(command)?.into_iter();
            Ok::<_, Denial>(found.any(|class| !class.is_read() && !known.contains(&class)))
        };

        let name = invocation.arguments.first().map_or("", String::as_str);
        let mut command = invocation.text(name)?;
        let by_name = classes(&command)?;
        let by_path = invocation.text(&invocation.program.to_string_lossy())?;
        if adds_to(&by_path, &by_name)? {
            command = by_path;
        }
        let mut own = by_name;
        own.extend_from_slice(invocation.declared);
        // Where a person is asked anyway, leaving a variable out would save no question.
        let asks = |class: &Class| policy.resolve(class).level > Level::Supervised;
        let is_asked = own.iter().chain(&classes(&command)?).any(asks);
        for (name, value) in invocation.environment.iter().rev() {
            let bears = || is_asked || variables::reaches(name, invocation.arguments, &own);
            if !variables::is_judged(name) || !(variables::chooses_target(name) || bears()) {
                continue;
            }
            let assignment = format!("{name}={} ", quote(value)?);
            let harmless = [Class::EXEC_LOCAL, Class::WRITE_WORKSPACE];
            if variables::chooses_target(name) || adds_to(&format!("{assignment}true"), &harmless)?
            {
                command.insert_str(0, &assignment);
            }
        }
        let piped = format!("cat | {command}");
        if invocation.has_input && adds_to(&piped, &classes(&command)?)? {
            command = piped;
        }
        let call = ToolCall::shell(command, invocation.cwd);
        Ok(Described { call, classes: own })
    }
}
