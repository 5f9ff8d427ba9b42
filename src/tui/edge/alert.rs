//! Being noticed: the bell, a desktop notification, the title and the person's own program.
//! An agent's text goes to none of them but the last, and there only on stdin.

use std::io::{self, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

use super::Post;
use crate::engine::gate::Host;
use crate::engine::shown::visible_json;
use crate::engine::words::counted;
use crate::tui::item::Item;
use crate::tui::message::Message;
use crate::tui::model::Model;

/// A burst of questions rings once.
const QUIET: Duration = Duration::from_secs(1);
const NOTIFIERS_AT_ONCE: usize = 4;
const NOTIFIER_PATIENCE: Duration = Duration::from_secs(30);

pub struct Alerts {
    /// How this terminal's notification starts.
    opening: &'static str,
    in_tmux: bool,
    titled: Option<usize>,
    rang: Option<Instant>,
    notifier: Option<Arc<str>>,
    turns: Arc<Semaphore>,
    post: Post,
}

impl Alerts {
    pub fn new(host: &Host, notifier: Option<String>, post: Post) -> Self {
        let variable = &host.variable;
        let term = variable("TERM").unwrap_or_default();
        let speaks_777 = variable("VTE_VERSION").is_some()
            || term.starts_with("rxvt")
            || term.starts_with("foot");
        Self {
            opening: if speaks_777 {
                "777;notify;approval;"
            } else {
                "9;approval: "
            },
            in_tmux: variable("TMUX").is_some(),
            titled: None,
            rang: None,
            notifier: notifier.map(Arc::from),
            turns: Arc::new(Semaphore::new(NOTIFIERS_AT_ONCE)),
            post,
        }
    }

    pub fn show_count(&mut self, pending: usize) -> io::Result<()> {
        match pending {
            _ if self.titled.replace(pending) == Some(pending) => Ok(()),
            0 => emit("\x1b]2;approval\x07"),
            _ => emit(&format!("\x1b]2;({pending}) approval\x07")),
        }
    }

    pub fn forget_count(&mut self) {
        self.titled = None;
    }

    pub fn announce(&mut self, new: &[Item], model: &Model) -> io::Result<()> {
        if let Some(command) = &self.notifier {
            for news in new.iter().filter_map(|item| news(item, model.pending())) {
                let (command, turns, post) =
                    (command.clone(), self.turns.clone(), self.post.clone());
                tokio::spawn(async move {
                    let _turn = turns.acquire().await;
                    if let Err(cause) = notify(&command, &news).await {
                        post.send(Message::Failed(format!(
                            "The --notify command failed: {cause}"
                        )));
                    }
                });
            }
        }
        if self.rang.is_some_and(|rang| rang.elapsed() < QUIET) {
            return Ok(());
        }
        self.rang = Some(Instant::now());
        let sequence = format!(
            "\x1b]{}{} waiting\x07",
            self.opening,
            counted(model.pending(), "question")
        );
        match (model.focused, self.in_tmux) {
            // Inside tmux, a report of focus does not promise that its loss will be reported too.
            (_, true) => emit(&format!("\x07\x1bPtmux;\x1b{sequence}\x1b\\")),
            (Some(true), false) => emit("\x07"),
            (_, false) => emit(&format!("\x07{sequence}")),
        }
    }
}

fn emit(sequence: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(sequence.as_bytes())?;
    out.flush()
}

fn news(item: &Item, pending: usize) -> Option<Value> {
    let asked = item.asked()?;
    Some(json!({
        "id": asked.question.id,
        "project": item.project.name(),
        "dir": item.project.root().to_string_lossy(),
        "agent": item.agent(),
        "classes": asked.question.classes().collect::<Vec<_>>(),
        "summary": asked.details.summary,
        "requested": asked.question.requested,
        "deadline": asked.deadline,
        "pending": pending,
    }))
}

async fn notify(command: &str, news: &Value) -> io::Result<()> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).process_group(0);
    let mut child = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut input) = child.stdin.take() {
        let line = visible_json(&news.to_string()) + "\n";
        // A program need not read its input.
        input.write_all(line.as_bytes()).await.unwrap_or(());
    }
    let Ok(status) = tokio::time::timeout(NOTIFIER_PATIENCE, child.wait()).await else {
        if let Some(group) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            kill_process_group(group, Signal::KILL)?;
        }
        return Err(io::Error::other("it ran for 30 s, and was stopped"));
    };
    match status? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(status.to_string())),
    }
}
