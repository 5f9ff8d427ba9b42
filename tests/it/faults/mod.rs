//! Crowds, crashes, full disks and tampering, with real processes. In none may a call be wrongly
//! allowed, an answered record be lost, or the gate stay wedged.

mod disk;
mod input;
#[cfg(target_os = "linux")]
pub mod panics;
mod races;
mod tampering;

use std::collections::HashSet;
use std::process::Command;

use crate::support::{BINARY, Project};

const PUSH: &str = "git push origin main";
const CORRUPT: &str = "hook-gate-refused:log-corrupt";
const APPEND_FAILED: &str = "hook-gate-refused:append-failed";

fn assert_sound(project: &Project) {
    project.shell("ls").now().allows();
    project.ok(&["log", "verify"]);
    let starts = project.events("execution.started");
    let spends: Vec<_> = starts
        .iter()
        .filter_map(|start| start["payload"]["grant_seq"].as_u64())
        .collect();
    assert_eq!(
        spends.iter().collect::<HashSet<_>>().len(),
        spends.len(),
        "a grant was spent twice"
    );
}

/// The hook, under the limit that these arguments of `ulimit` set.
fn limited_hook(project: &Project, limit: &str) -> Command {
    let mut command = project.program("bash");
    command.args([
        "-c",
        &format!("ulimit {limit} && exec \"$0\" hook claude-code --timeout 0"),
        BINARY,
    ]);
    command
}
