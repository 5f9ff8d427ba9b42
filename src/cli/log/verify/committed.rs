//! Compares the log with the copy of it that is committed to git.

use std::fs::File;
use std::io::{self, Read};
use std::process::{Command, Stdio};

use serde_json::json;

use super::Check;
use crate::cli::failure::Failure;
use crate::engine::gate::Gate;

const DIVERGED: &str = "anchor-diverged";

fn git(gate: &Gate, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command
        .arg("-C")
        .arg(gate.store.log_folder())
        .args(arguments);
    command.stdin(Stdio::null()).stderr(Stdio::null());
    command
}

fn printed(gate: &Gate, arguments: &[&str]) -> Result<String, Failure> {
    let output = git(gate, arguments)
        .output()
        .map_err(|cause| Failure::io(format!("cannot run git: {cause}")))?;
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn object(gate: &Gate, revision: &str) -> String {
    let name = gate.store.location.log.file_name().unwrap_or_default();
    format!("{revision}:./{}", name.to_string_lossy())
}

/// The revisions that have the log, with its length in each.
fn copies(gate: &Gate, chosen: Option<&str>) -> Result<Vec<(u64, String)>, Failure> {
    let revisions = match chosen {
        Some(revision) => vec![revision.into()],
        None => {
            let today = gate.moment().now.utc().date();
            let advances = printed(
                gate,
                &[
                    "for-each-ref",
                    "--format=%(refname)",
                    "refs/approval/advance/",
                ],
            )?;
            let usual = [
                "origin/main".into(),
                format!("origin/records-log-{today}"),
                "HEAD".into(),
            ];
            advances.lines().map(String::from).chain(usual).collect()
        }
    };
    let mut copies = Vec::new();
    for revision in revisions {
        let size = printed(
            gate,
            &[
                "cat-file",
                "-s",
                "--end-of-options",
                &object(gate, &revision),
            ],
        )?;
        copies.extend(size.trim().parse().map(|size| (size, revision)));
    }
    Ok(copies)
}

/// Whether the log and its copy begin with the same `length` bytes.
fn agree(gate: &Gate, revision: &str, log: File, length: u64) -> io::Result<bool> {
    let mut git = git(
        gate,
        &[
            "cat-file",
            "--end-of-options",
            "blob",
            &object(gate, revision),
        ],
    )
    .stdout(Stdio::piped())
    .spawn()?;
    let (mut copy, mut log) = (
        git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?,
        log.take(length),
    );
    let (mut ours, mut theirs, mut agrees) = (Vec::new(), Vec::new(), true);
    while agrees && log.limit() > 0 {
        ours.clear();
        theirs.clear();
        let read = log.by_ref().take(1 << 20).read_to_end(&mut ours)?;
        copy.by_ref().take(read as u64).read_to_end(&mut theirs)?;
        agrees = read > 0 && ours == theirs;
    }
    drop(copy);
    git.wait()?;
    Ok(agrees)
}

/// Checks the first `length` bytes of the log against the longest copy, and this checkout's own.
pub fn check(gate: &Gate, chosen: Option<&str>, length: u64) -> Result<Check, Failure> {
    let mut copies = copies(gate, chosen)?;
    copies.sort_by_key(|(size, _)| *size);
    let longest = copies.pop();
    copies.retain(|(_, revision)| revision == "HEAD");
    let mut check = match chosen {
        None => Check::skipped("anchor", "no commit has the log"),
        Some(revision) => Check::failed(
            "anchor",
            DIVERGED,
            format!("`{revision}` has no copy of the log"),
        ),
    };
    for (size, revision) in copies.into_iter().chain(longest) {
        let agrees =
            length == 0 || agree(gate, &revision, gate.store.open_log()?, size.min(length))?;
        let is_own = chosen.is_some() || revision == "HEAD";
        check = match (agrees, size <= length) {
            (false, _) => Check::failed(
                "anchor",
                DIVERGED,
                format!("the log differs from its copy in {revision}"),
            ),
            (true, true) => Check::passed(
                "anchor",
                format!("the log begins with its copy in {revision}"),
            ),
            (true, false) if is_own => Check::failed(
                "anchor",
                DIVERGED,
                format!("the log was cut short: its copy in {revision} is longer"),
            ),
            (true, false) => Check::skipped(
                "anchor",
                format!("the log is behind its copy in {revision}"),
            )
            .with(json!({ "status": "behind" })),
        }
        .with(json!({ "rev": revision }));
        if check.failure.is_some() {
            return Ok(check.with(json!({ "status": "diverged" })));
        }
    }
    Ok(check)
}
