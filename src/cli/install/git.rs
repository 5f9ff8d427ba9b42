//! Keeps this machine's paths out of what a team commits.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::engine::files::if_present;
use crate::engine::harness::install::{Edit, Error};

/// Runs git in the nearest existing folder above `file`.
fn run(file: &Path, arguments: &[&str], about: Option<&Path>) -> Option<Output> {
    let folder = file.ancestors().find(|folder| folder.is_dir())?;
    let mut git = Command::new("git");
    git.args(arguments)
        .args(about)
        .current_dir(folder)
        .stdin(Stdio::null());
    git.output().ok()
}

/// What git prints when it succeeds.
fn git(file: &Path, arguments: &[&str], about: Option<&Path>) -> Option<String> {
    let output = run(file, arguments, about).filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

/// Whether git tracks `file`, or the file that it leads to. Any may be tracked in a repository that
/// git will not read because it is another user's, as a mounted one often is.
pub fn is_tracked(file: &Path) -> bool {
    let arguments = ["--literal-pathspecs", "ls-files", "--error-unmatch", "--"];
    let may_list = |path: &Path| {
        run(file, &arguments, Some(path)).is_some_and(|output| {
            output.status.success()
                || String::from_utf8_lossy(&output.stderr).contains("safe.directory")
        })
    };
    may_list(file) || file.canonicalize().is_ok_and(|real| may_list(&real))
}

/// The edit that has the repository ignore `files`, unless it does already. They share one name.
pub fn exclusion(files: &[PathBuf]) -> Result<Option<Edit>, Error> {
    let is_exposed = |file: &&PathBuf| git(file, &["check-ignore", "--"], Some(file)).is_none();
    let Some((file, pattern)) = files.iter().find(is_exposed).and_then(|file| {
        let list = git(
            file,
            &[
                "rev-parse",
                "--path-format=absolute",
                "--git-path",
                "info/exclude",
            ],
            None,
        )?;
        let name = file.strip_prefix(file.parent()?.parent()?).ok()?;
        Some((
            PathBuf::from(list.trim_end_matches('\n')),
            format!("**/{}\n", name.display()),
        ))
    }) else {
        return Ok(None);
    };
    let before = if_present(fs::read_to_string(&file)).map_err(|source| Error::Io {
        file: file.clone(),
        source,
    })?;
    let after = match before.as_deref() {
        Some(text) if text.lines().any(|line| line == pattern.trim_end()) => text.into(),
        Some(text) if !text.ends_with('\n') => format!("{text}\n{pattern}"),
        text => format!("{}{pattern}", text.unwrap_or_default()),
    };
    Ok(Some(Edit {
        file,
        before,
        after: Some(after),
    }))
}
