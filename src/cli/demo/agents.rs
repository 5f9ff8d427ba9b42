//! Plays the script: a hook process for each call, and a caption for what each agent is told.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};

use super::script::{self, Call};

const OPENING: &str = "These agents are scripts, and nothing is run. Answer with y, n or a.";
const CLOSING: &str = "That was all. Tab shows the grants, history and policy; q quits.";
const BETWEEN_CALLS: Duration = Duration::from_millis(120);

/// The agents, which all end when this is dropped.
pub struct Agents {
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Agents {
    pub fn start(
        binary: PathBuf,
        home: PathBuf,
        caption: impl Fn(String) + Send + 'static,
    ) -> io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let director = thread::Builder::new().spawn(move || {
            caption(OPENING.into());
            if let Err(cause) = play(&binary, &home, &stopped, &caption) {
                caption(format!("An agent could not go on: {cause}"));
            }
        })?;
        Ok(Self {
            running: Some((stop, director)),
        })
    }
}

impl Drop for Agents {
    fn drop(&mut self) {
        if let Some((stop, director)) = self.running.take() {
            drop(stop);
            director.join().unwrap_or(());
        }
    }
}

/// A hook process, which does not outlive this.
struct Hook {
    harness: &'static str,
    child: Child,
}

impl Drop for Hook {
    fn drop(&mut self) {
        // It has usually ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Hook {
    fn start(
        binary: &Path,
        home: &Path,
        index: usize,
        Call { harness, mut event }: Call,
    ) -> io::Result<Self> {
        let mut command = Command::new(binary);
        command.args(["hook", harness, "--timeout", "30m", "--harness-cap", "32m"]);
        command.env_clear().env("HOME", home);
        command.current_dir(event.get("cwd").and_then(Value::as_str).unwrap_or_default());
        let child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut hook = Self { harness, child };
        if let Some(fields) = event.as_object_mut() {
            fields.insert("tool_use_id".into(), json!(format!("call-{index}")));
        }
        hook.child
            .stdin
            .take()
            .map(|mut input| input.write_all(event.to_string().as_bytes()))
            .transpose()?;
        Ok(hook)
    }

    /// Once it has ended, the reason that it gave for a denial, if it did deny.
    fn ended(&mut self) -> io::Result<Option<Option<String>>> {
        if self.child.try_wait()?.is_none() {
            return Ok(None);
        }
        let printed = self
            .child
            .stdout
            .take()
            .map(io::read_to_string)
            .transpose()?;
        let reply: Value = serde_json::from_str(&printed.unwrap_or_default()).unwrap_or_default();
        let field = |paths: [&str; 2]| paths.iter().find_map(|path| reply.pointer(path)?.as_str());
        let is_denial =
            field(["/hookSpecificOutput/permissionDecision", "/decision"]) == Some("deny");
        let reason = field(["/hookSpecificOutput/permissionDecisionReason", "/reason"]);
        Ok(Some(reason.filter(|_| is_denial).map(String::from)))
    }
}

fn play(
    binary: &Path,
    home: &Path,
    stopped: &Receiver<()>,
    caption: &dyn Fn(String),
) -> io::Result<()> {
    let mut calls = script::calls(home).into_iter().enumerate();
    let mut waiting = Vec::new();
    loop {
        let next = calls.next();
        let is_all_asked = next.is_none();
        waiting.extend(
            next.map(|(index, call)| Hook::start(binary, home, index, call))
                .transpose()?,
        );
        if stopped.recv_timeout(BETWEEN_CALLS) != Err(RecvTimeoutError::Timeout) {
            return Ok(());
        }
        for mut hook in std::mem::take(&mut waiting) {
            match hook.ended()? {
                None => waiting.push(hook),
                Some(Some(reason)) => caption(format!("{} was told: {reason}", hook.harness)),
                Some(None) if is_all_asked => caption(format!(
                    "{} was let through, and would now make its call.",
                    hook.harness
                )),
                Some(None) => {}
            }
        }
        if is_all_asked && waiting.is_empty() {
            caption(CLOSING.into());
            return Ok(());
        }
    }
}
