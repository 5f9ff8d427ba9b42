//! Runs a harness or a hook for a quick answer.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::engine::harness::Harness;

pub const PATIENCE: Duration = Duration::from_secs(20);

/// What `command` makes of a small `input`. It is killed if it takes long.
pub fn output(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.process_group(0).spawn()?;
    // A program that leaves its input unread still has an answer.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
    let (group, (sender, receiver)) = (Pid::from_child(&child), mpsc::channel());
    thread::spawn(move || sender.send(child.wait_with_output()));
    receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| {
        kill_process_group(group, Signal::KILL)?;
        Err(io::ErrorKind::TimedOut.into())
    })
}

/// The version of the harness on `PATH`, where verdicts depend on it.
pub fn version(harness: Harness) -> Option<String> {
    let program = (harness == Harness::Codex).then(|| harness.program())?;
    let printed = output(Command::new(program).arg("--version"), b"").ok()?;
    let text = String::from_utf8(printed.stdout).ok()?;
    let mut words = text.split_whitespace();
    words
        .find(|word| word.starts_with(|first: char| first.is_ascii_digit()))
        .map(String::from)
}
