//! Recognises the one spelling of `approval run` that may ask in the hook's place.

use std::path::Path;

use super::Context;
use super::syntax::{self, Kind, Pipeline, Word};

/// Whether `command` is exactly one `approval run [--timeout T] [--class C] -- X`, run by the real
/// binary with no redirection, expansion or change of environment.
///
/// `search_path` is the `PATH` in which a bare `approval` is looked up.
pub fn is_plain_run(
    command: &str,
    cwd: &Path,
    search_path: &std::ffi::OsStr,
    context: &Context<'_>,
) -> bool {
    let Some(words) = constant_words(command, context) else {
        return false;
    };
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let [program, "run", rest @ ..] = words.as_slice() else {
        return false;
    };
    let found = if program.contains('/') {
        Some(cwd.join(program))
    } else {
        std::env::split_paths(search_path)
            .map(|folder| cwd.join(folder).join(program))
            .find(|path| path.is_file())
    };
    let is_real = |path: std::path::PathBuf| context.core_files.contains(&path);
    has_plain_options(rest)
        && found
            .and_then(|path| path.canonicalize().ok())
            .is_some_and(is_real)
}

fn constant_words(command: &str, context: &Context<'_>) -> Option<Vec<String>> {
    if context.remote || command.len() > super::MAX_COMMAND || !command.contains("run") {
        return None;
    }
    let script = syntax::parse(command, 0, context.out_of_time).ok()?;
    let [
        Pipeline {
            commands,
            background: false,
            negated: false,
            ..
        },
    ] = script.as_slice()
    else {
        return None;
    };
    match commands.as_slice() {
        [
            syntax::Command {
                kind: Kind::Simple(words),
                redirects,
                ..
            },
        ] if redirects.is_empty() && words.first()?.assigns().is_none() => {
            words.iter().map(Word::constant).collect()
        }
        _ => None,
    }
}

fn has_plain_options(mut arguments: &[&str]) -> bool {
    loop {
        arguments = match arguments {
            ["--", _, ..] => return true,
            ["--timeout" | "--class", value, rest @ ..] if !value.starts_with('-') => rest,
            [joined, rest @ ..]
                if joined.starts_with("--timeout=") || joined.starts_with("--class=") =>
            {
                rest
            }
            _ => return false,
        };
    }
}
