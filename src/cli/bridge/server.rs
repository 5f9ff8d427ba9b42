//! `codex app-server` as a child process.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;

use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use crate::engine::harness::Harness;
use crate::engine::harness::bridge::{Server, Stop};

/// How often a wait looks for a signal.
const TICK: Duration = Duration::from_millis(50);
/// How long a server has to save its thread and leave.
const FAREWELL: Duration = Duration::from_secs(2);

pub struct AppServer {
    child: Child,
    messages: Receiver<Value>,
    /// The last line on its stderr.
    last_words: Arc<Mutex<String>>,
    silence: Duration,
    cancelled: Arc<AtomicBool>,
    /// Set once its output has ended.
    pub is_gone: Arc<AtomicBool>,
}

impl AppServer {
    /// Runs `command`, or Codex if that is empty. `cancelled` ends any wait for it.
    pub fn start(
        command: &[String],
        silence: Duration,
        cancelled: Arc<AtomicBool>,
    ) -> Result<Self, Stop> {
        let (program, arguments) = match command.split_first() {
            Some((program, arguments)) => (program.as_str(), arguments),
            None => (Harness::Codex.program(), &["app-server".into()][..]),
        };
        let mut command = Command::new(program);
        command.args(arguments).process_group(0);
        let child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut child =
            child.map_err(|cause| Stop::Exited(format!("cannot run `{program}`: {cause}")))?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let (sender, messages) = mpsc::channel();
        let server = Self {
            child,
            messages,
            last_words: Arc::default(),
            silence,
            cancelled,
            is_gone: Arc::default(),
        };

        let is_gone = server.is_gone.clone();
        thread::spawn(move || {
            // A wrapper script may print lines of its own.
            let mut messages = lines(stdout).filter_map(|line| serde_json::from_slice(&line).ok());
            let _ = messages.try_for_each(|message| sender.send(message));
            is_gone.store(true, Ordering::Relaxed);
        });
        let last_words = server.last_words.clone();
        thread::spawn(move || {
            for line in lines(stderr).filter(|line| !line.is_empty()) {
                if let Ok(mut last) = last_words.lock() {
                    *last = String::from_utf8_lossy(&line).into();
                }
            }
        });
        Ok(server)
    }

    /// Closes its input, which asks it to leave, and gives it a moment to.
    fn dismiss(&mut self) -> Option<std::process::ExitStatus> {
        drop(self.child.stdin.take());
        let started = Instant::now();
        loop {
            thread::sleep(TICK);
            match self.child.try_wait() {
                Ok(None) if started.elapsed() < FAREWELL => {}
                status => return status.ok().flatten(),
            }
        }
    }

    fn exited(&mut self) -> Stop {
        let status = self
            .dismiss()
            .map_or("it closed its streams".into(), |status| status.to_string());
        let last_words = self
            .last_words
            .lock()
            .map(|line| line.clone())
            .unwrap_or_default();
        Stop::Exited(format!("{status}. {last_words}").trim_end().into())
    }
}

fn lines(stream: Option<impl std::io::Read>) -> impl Iterator<Item = Vec<u8>> {
    let lines = stream
        .into_iter()
        .flat_map(|stream| BufReader::new(stream).split(b'\n'));
    lines.map_while(Result::ok)
}

/// The next item, or `None` once the sender has gone.
pub(super) fn next<T>(
    items: &Receiver<T>,
    longest: Option<Duration>,
    cancelled: &AtomicBool,
) -> Result<Option<T>, Stop> {
    let started = Instant::now();
    while !cancelled.load(Ordering::Relaxed) {
        match items.recv_timeout(TICK) {
            Ok(item) => return Ok(Some(item)),
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            Err(_) if longest.is_some_and(|longest| started.elapsed() > longest) => {
                return Err(Stop::Silent);
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
    Err(Stop::Interrupted)
}

impl Server for AppServer {
    fn send(&mut self, message: &Value) -> Result<(), Stop> {
        let stdin = self.child.stdin.as_mut();
        let sent = stdin.and_then(|stdin| stdin.write_all(format!("{message}\n").as_bytes()).ok());
        sent.ok_or_else(|| self.exited())
    }

    fn receive(&mut self, is_busy: bool) -> Result<Value, Stop> {
        next(
            &self.messages,
            (!is_busy).then_some(self.silence),
            &self.cancelled,
        )?
        .ok_or_else(|| self.exited())
    }
}

impl Drop for AppServer {
    fn drop(&mut self) {
        if self.dismiss().is_none() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
