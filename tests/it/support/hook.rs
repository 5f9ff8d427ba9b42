//! Calls of the Claude Code hook. The commands in them are data, and are never run.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Project, Ran};

static CALLS: AtomicU64 = AtomicU64::new(0);

/// One tool call, with an id of its own.
#[derive(Clone)]
pub struct Hook<'p> {
    project: &'p Project,
    pub event: Value,
    flags: Vec<String>,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Answer {
    pub allowed: bool,
    pub reason: String,
    pub stderr: String,
}

/// A hook process that may be waiting for a person.
pub struct Waiting {
    child: Option<Child>,
    stderr: BufReader<ChildStderr>,
}

impl Project {
    pub fn tool(&self, name: &str, input: Value) -> Hook<'_> {
        let id = format!("t{}", CALLS.fetch_add(1, Ordering::Relaxed));
        let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s1", "tool_use_id": id, "cwd": self.root, "tool_name": name, "tool_input": input });
        Hook {
            project: self,
            event,
            flags: Vec::new(),
            variables: Vec::new(),
        }
    }

    pub fn shell(&self, command: &str) -> Hook<'_> {
        self.tool("Bash", json!({ "command": command }))
    }
}

impl Hook<'_> {
    pub fn with(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    /// Sets a field of the event.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.event[key] = value.into();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    fn command(&self, timeout: &str) -> Command {
        let mut command = self.project.command(&["hook", "claude-code"]);
        if !self.flags.iter().any(|flag| flag == "--timeout") {
            command.args(["--timeout", timeout]);
        }
        command
            .args(&self.flags)
            .envs(self.variables.iter().cloned());
        command
    }

    /// The verdict, with no wait for a person.
    #[track_caller]
    pub fn now(&self) -> Answer {
        Waiting::start(self.command("0"), self.event.to_string().as_bytes()).answer()
    }

    /// Starts a hook that would wait for minutes.
    pub fn spawn(&self) -> Waiting {
        Waiting::start(self.command("2m"), self.event.to_string().as_bytes())
    }

    /// Starts a hook, and returns once it waits, with its question's id.
    #[track_caller]
    pub fn ask(&self) -> (Waiting, String) {
        let mut waiting = self.spawn();
        let id = waiting.next_question();
        (waiting, id)
    }

    /// Sends the post-tool event of this call.
    pub fn finish(&self, failed: bool) -> Ran {
        let post = if failed {
            self.clone()
                .set("hook_event_name", "PostToolUseFailure")
                .set("error", "Exit code 1")
        } else {
            self.clone().set("hook_event_name", "PostToolUse").set(
                "tool_response",
                json!({ "stdout": "tool output", "interrupted": false }),
            )
        };
        Waiting::start(post.command("0"), post.event.to_string().as_bytes())
            .output()
            .exits(0)
    }
}

impl Waiting {
    pub fn start(mut command: Command, input: &[u8]) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A hook stops reading an event that is past its limit.
        let _ = child.stdin.take().unwrap().write_all(input);
        Self {
            stderr: BufReader::new(child.stderr.take().unwrap()),
            child: Some(child),
        }
    }

    /// The id of the next question that the hook says it waits on.
    #[track_caller]
    pub fn next_question(&mut self) -> String {
        let mut line = String::new();
        self.stderr.read_line(&mut line).unwrap();
        match line.strip_prefix("approval: question ") {
            Some(rest) => rest.split(' ').next().unwrap().into(),
            None => panic!("the hook did not wait: {line} {:?}", self.output()),
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.as_mut().unwrap().try_wait().unwrap().is_none()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.child.as_ref().unwrap()), signal).unwrap();
    }

    pub fn output(&mut self) -> Ran {
        let ran: Ran = self
            .child
            .take()
            .unwrap()
            .wait_with_output()
            .unwrap()
            .into();
        Ran {
            stderr: std::io::read_to_string(&mut self.stderr).unwrap(),
            ..ran
        }
    }

    #[track_caller]
    pub fn answer(mut self) -> Answer {
        let ran = self.output().exits(0);
        let verdict = &ran.json()["hookSpecificOutput"];
        let reason = verdict["permissionDecisionReason"].as_str().unwrap().into();
        Answer {
            allowed: verdict["permissionDecision"] == "allow",
            reason,
            stderr: ran.stderr,
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Answer {
    #[track_caller]
    pub fn allows(self) -> Self {
        assert!(self.allowed, "{self:?}");
        self
    }

    #[track_caller]
    pub fn denies(self, code: &str) -> Self {
        assert!(
            !self.allowed && self.reason.starts_with(&format!("{code}: ")),
            "expected {code}: {self:?}"
        );
        self
    }

    /// The call left a question, and did not wait for its answer.
    #[track_caller]
    pub fn asks(self) -> Self {
        self.denies("hook-timeout")
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.reason.contains(words), "expected `{words}`: {self:?}");
        self
    }
}
