//! Finds where a command calls `approval run`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::prelude::plain_cd;
use super::syntax::{self, Kind, Word};
use super::value::file_name;
use crate::engine::class::Class;

/// One `approval run [OPTIONS] -- X` at the top level of a command.
#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    pub span: Range<usize>,
    /// Where it runs, after any plain `cd` before it.
    pub cwd: PathBuf,
    /// What `--class` adds.
    pub classes: Vec<Class>,
    /// X, unless the shell expands some of it.
    pub arguments: Option<Vec<String>>,
    /// The command does nothing else.
    pub alone: bool,
}

pub fn runs(command: &str, cwd: &Path, out_of_time: &dyn Fn() -> bool) -> Vec<Run> {
    if !command.contains("approval") {
        return Vec::new();
    }
    let script = syntax::parse(command, 0, out_of_time).unwrap_or_default();
    let commands = || script.iter().flat_map(|pipeline| &pipeline.commands);
    let (mut cwd, mut found) = (cwd.to_owned(), Vec::new());
    let alone = commands().count() == 1;
    for command in commands() {
        let Kind::Simple(words) = &command.kind else {
            continue;
        };
        let words = words.iter().skip_while(|word| word.assigns().is_some());
        let words: Vec<_> = words.map(Word::constant).collect();
        match words.as_slice() {
            [Some(program), Some(verb), rest @ ..]
                if file_name(program) == "approval" && verb == "run" =>
            {
                let mut halves = rest.splitn(2, |word| word.as_deref() == Some("--"));
                if let (Some(options), Some(arguments)) = (halves.next(), halves.next()) {
                    found.push(Run {
                        span: command.span.clone(),
                        cwd: cwd.clone(),
                        classes: added_classes(options),
                        arguments: arguments.iter().cloned().collect(),
                        alone,
                    });
                }
            }
            _ => cwd.extend(plain_cd(command)),
        }
    }
    found
}

fn added_classes(options: &[Option<String>]) -> Vec<Class> {
    let words = options.iter().flatten();
    let words: Vec<_> = words.flat_map(|word| word.splitn(2, '=')).collect();
    let value = |pair: &[&str]| match pair {
        ["--class", class] => class.parse().ok(),
        _ => None,
    };
    words.windows(2).filter_map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(command: &str) -> Vec<Run> {
        runs(command, Path::new("/p"), &|| false)
    }

    #[test]
    fn a_run_is_found_with_its_directory_and_classes() {
        let command = "cd sub && approval run --class=a.b --class c -- sh -c 'x y' 2>&1 | tail";
        let [run] = found(command).try_into().unwrap();
        assert_eq!(run.cwd, Path::new("/p/sub"));
        assert_eq!(run.classes, ["a.b", "c"].map(|it| it.parse().unwrap()));
        assert_eq!(run.arguments.unwrap(), ["sh", "-c", "x y"]);
        assert!(!run.alone);
    }

    #[test]
    fn expanded_arguments_are_not_known() {
        for command in ["approval run -- rm *.log", "approval run -- rm \"$x\""] {
            assert_eq!(found(command)[0].arguments, None, "{command}");
        }
    }

    #[test]
    fn a_mention_is_not_a_run() {
        for command in ["echo approval run -- ls", "approval sandbox -- ls"] {
            assert_eq!(found(command), [], "{command}");
        }
    }
}
