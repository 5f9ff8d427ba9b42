//! Compares the log with the copy of it that is committed to git.

use std::io::{self, Read};
use std::process::{Command, Stdio};

use crate::engine::gate::Gate;

/// How the log stands to a copy of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    BeginsWith,
    /// The copy is longer, and comes from another checkout.
    Behind,
    /// The copy is longer, and is this checkout's own.
    CutShort,
    Differs,
}

fn git(gate: &Gate, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command
        .arg("-C")
        .arg(gate.store.log_folder())
        .args(arguments);
    command.stdin(Stdio::null()).stderr(Stdio::null());
    command
}

fn printed(gate: &Gate, arguments: &[&str]) -> io::Result<String> {
    let output = git(gate, arguments)
        .output()
        .map_err(|cause| io::Error::other(format!("cannot run git: {cause}")))?;
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn object(gate: &Gate, revision: &str) -> String {
    let name = gate.store.location.log.file_name().unwrap_or_default();
    format!("{revision}:./{}", name.to_string_lossy())
}

/// The revisions that have the log, with its length in each.
fn copies(gate: &Gate, chosen: Option<&str>) -> io::Result<Vec<(u64, String)>> {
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
fn agree(gate: &Gate, revision: &str, length: u64) -> io::Result<bool> {
    let log = gate.store.open_log().map_err(io::Error::other)?;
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
        git.stdout.take().ok_or(io::ErrorKind::NotConnected)?,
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

impl Gate {
    /// Compares the first `length` bytes of the log with this checkout's copy, then with the longest.
    /// Gives the revision that settles it, unless none has the log.
    pub fn compare_with_git(
        &self,
        chosen: Option<&str>,
        length: u64,
    ) -> io::Result<Option<(String, Likeness)>> {
        let mut copies = copies(self, chosen)?;
        copies.sort_by_key(|(size, _)| *size);
        let longest = copies.pop();
        copies.retain(|(_, revision)| revision == "HEAD");
        let mut compared = None;
        for (size, revision) in copies.into_iter().chain(longest) {
            let agrees = length == 0 || agree(self, &revision, size.min(length))?;
            let likeness = match (agrees, size <= length) {
                (false, _) => return Ok(Some((revision, Likeness::Differs))),
                (true, true) => Likeness::BeginsWith,
                (true, false) if chosen.is_none() && revision != "HEAD" => Likeness::Behind,
                (true, false) => return Ok(Some((revision, Likeness::CutShort))),
            };
            compared = Some((revision, likeness));
        }
        Ok(compared)
    }
}
