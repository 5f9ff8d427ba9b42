//! Makes `approval run` under a hook one question.
//!
//! A hook cannot know which program, store or environment the agent's shell will give the words
//! `approval run`. So the hook decides, as for any call, and leaves a ticket that points at its
//! starts. A `run` that finds no ticket asks for itself, so nothing can make the two looser.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::judge::Judged;
use super::{Attempt, Caller, Gate};
use crate::engine::actor::Actor;
use crate::engine::call::Outcome;
use crate::engine::class::Class;
use crate::engine::classify::{Finding, Run};
use crate::engine::digest::Digest;
use crate::engine::files;
use crate::engine::log::{Event, Field};
use crate::engine::store::Ledger;
use crate::engine::time::Timestamp;
use crate::engine::verdict::{Code, Denial};

/// Long enough for what a command does before its `run`.
const TICKET_LASTS: Duration = Duration::from_mins(10);

/// A call that a hook has allowed and recorded.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    actor: String,
    task: String,
    /// The lines of its starts in the log.
    starts: Vec<Range<u64>>,
    /// The call is this `run` and nothing else, so the run's outcome is the call's.
    alone: bool,
}

/// Unreadable code that a policy has no rule for is refused, unless `approval run` asks about it.
pub(super) fn asks_instead<'a>(
    refusal: Code,
    caller: &Caller,
    runs: &[Run],
    mut findings: impl Iterator<Item = &'a Finding>,
) -> bool {
    let in_a_run = |finding: &Finding| {
        let start = finding.span.as_ref().map(|span| span.start);
        start.is_some_and(|start| runs.iter().any(|run| run.span.contains(&start)))
    };
    matches!(refusal, Code::Opaque | Code::Unclassified)
        && (caller.is_run || findings.all(in_a_run))
}

fn name(cwd: &Path, arguments: &[String]) -> io::Result<String> {
    let key = serde_json::to_vec(&(cwd.canonicalize()?, arguments))?;
    Ok(Digest::of(key).prefix(32).into())
}

impl Gate {
    /// Leaves a ticket for each `run` in a call that has just started.
    pub(super) fn hand_over(
        &self,
        ledger: &Ledger,
        attempt: &Attempt,
        judged: &Judged,
    ) -> io::Result<()> {
        if judged.runs.is_empty() || attempt.caller.remote_host.is_some() {
            return Ok(());
        }
        fs::create_dir_all(self.store.tickets())?;
        for path in self.tickets() {
            if Timestamp::from(fs::metadata(&path)?.modified()?) + TICKET_LASTS < ledger.now() {
                fs::remove_file(path)?;
            }
        }
        let actor = attempt.caller.actor.as_str();
        let starts = ledger.state().runs.open_starts(actor, &judged.task);
        let starts: Vec<_> = starts.collect();
        for run in &judged.runs {
            let Some(arguments) = &run.arguments else {
                continue;
            };
            let ticket = Ticket {
                actor: actor.into(),
                task: judged.task.clone(),
                starts: starts.clone(),
                alone: run.alone,
            };
            let prefix = name(&run.cwd, arguments)?;
            let mut file = tempfile::Builder::new()
                .prefix(&prefix)
                .tempfile_in(self.store.tickets())?;
            serde_json::to_writer(&mut file, &ticket)?;
            file.keep()?;
        }
        Ok(())
    }

    fn tickets(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.store.tickets()).into_iter().flatten();
        entries.flatten().map(|entry| entry.path())
    }

    /// Takes, once, a ticket for these arguments in `cwd` whose starts cover all of `classes`.
    pub fn take_ticket(
        &self,
        cwd: &Path,
        arguments: &[String],
        classes: &[Class],
    ) -> Option<Ticket> {
        let prefix = name(cwd, arguments).ok()?;
        let is_named = |path: &PathBuf| {
            let name = path.file_name().and_then(|name| name.to_str());
            name.is_some_and(|name| name.starts_with(&prefix))
        };
        let ledger = self.lock().ok()?;
        let policy = self.attested_policy(&ledger).ok()?;
        self.tickets().filter(is_named).find_map(|path| {
            let ticket: Ticket = serde_json::from_slice(&files::read(&path, 1 << 16).ok()?).ok()?;
            fs::remove_file(path).ok()?;
            let started = |line: &Range<u64>| {
                let start = ledger.record(line.clone()).ok()?;
                let stands = start.event == Event::Started
                    && start.parsed(Field::PolicyHash) == Some(policy.digest)
                    && start.seq >= ledger.state().epoch
                    && ledger.now() <= start.ts + TICKET_LASTS;
                start.parsed::<Class>(Field::Class).filter(|_| stands)
            };
            let started: Vec<_> = ticket.starts.iter().filter_map(started).collect();
            let covered = classes.iter().all(|class| started.contains(class));
            (covered && !started.is_empty()).then_some(ticket)
        })
    }

    /// Records how a ticket's `run` ended. A longer call is left to its post-tool event.
    pub fn report_ticket(&self, ticket: &Ticket, outcome: Outcome) -> Result<bool, Denial> {
        match ticket.actor.parse::<Actor>() {
            Ok(actor) if ticket.alone => self.close(&ticket.task, &actor, outcome),
            _ => Ok(false),
        }
    }
}
