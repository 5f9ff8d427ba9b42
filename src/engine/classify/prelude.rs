//! Finds what comes before a part of a command and bears on what that part does.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::is_listed;
use super::syntax::{self, Command, Kind, Script, Word};

/// Builtins that change what the commands after them do.
const SETTERS: &str = "cd pushd popd export declare typeset readonly unset read source . alias";

/// A command, parsed once for all its parts.
pub struct Preludes<'a> {
    text: &'a str,
    script: Script,
}

pub struct Prelude<'a> {
    /// Where the part runs, after any plain `cd`.
    pub folder: PathBuf,
    /// The earlier commands that change the shell in other ways.
    pub setters: Vec<&'a str>,
    /// Its own pipeline up to it: what feeds it, and the head of any loop around it.
    pub lead: &'a str,
}

impl<'a> Preludes<'a> {
    pub fn of(text: &'a str) -> Self {
        let script = syntax::parse(text, 0, &|| false).unwrap_or_default();
        Self { text, script }
    }

    /// That of the part at `span`, if the command starts in `cwd`.
    pub fn before(&self, span: &Range<usize>, cwd: &Path) -> Option<Prelude<'a>> {
        let (mut folder, mut setters) = (cwd.to_owned(), Vec::new());
        for pipeline in &self.script {
            let (first, last) = pipeline.commands.first().zip(pipeline.commands.last())?;
            if last.span.end > span.start {
                return Some(Prelude {
                    folder: folder.components().collect(),
                    setters,
                    lead: self.text.get(first.span.start..span.start)?,
                });
            }
            if let Some(next) = plain_cd(last) {
                folder.push(next);
            } else if changes_shell(last) {
                setters.push(self.text.get(first.span.start..last.span.end)?);
            }
        }
        None
    }
}

/// The folder of a `cd` in which nothing expands.
pub(super) fn plain_cd(command: &Command) -> Option<String> {
    let Kind::Simple(words) = &command.kind else {
        return None;
    };
    let mut words = words.iter().skip_while(|word| word.assigns().is_some());
    let is_cd = words.next()?.constant()? == "cd";
    let folder = words.next().and_then(Word::constant);
    folder.filter(|_| is_cd && words.next().is_none())
}

fn changes_shell(command: &Command) -> bool {
    match &command.kind {
        Kind::Simple(words) => {
            let program = words.iter().find(|word| word.assigns().is_none());
            program.is_none_or(|word| word.bare().is_some_and(|name| is_listed(SETTERS, name)))
        }
        Kind::Test(_) | Kind::Subshell(_) => false,
        _ => true,
    }
}
