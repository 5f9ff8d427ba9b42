//! Reads one project whenever it changes, and writes the records that time alone calls for.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::Post;
use super::watch::Wishes;
use crate::engine::digest::Digest;
use crate::engine::gate::{Refusal, View};
use crate::engine::history::{History, Row};
use crate::engine::log::{self, Position};
use crate::engine::policy::Policy;
use crate::engine::state::{Question, State, Status};
use crate::engine::store::Error;
use crate::engine::time::{HOUR, MINUTE};
use crate::tui::message::Message;
use crate::tui::project::{Asked, Project, Rules};

/// How many calls of a project the history holds. A search finds older ones.
pub const LATEST_CALLS: usize = 1000;
const RECORDS_PER_CALL: usize = 3;
const RETRY: Duration = Duration::from_secs(2);
/// The longest rest after a reading, in which a busy log's hooks have its lock to themselves.
const REST: Duration = Duration::from_millis(20);

pub struct Reader {
    project: Project,
    post: Post,
    wishes: Arc<Wishes>,
    calls: Option<Calls>,
    pruned: Option<Instant>,
}

/// The latest calls, as of `position`.
struct Calls {
    history: History,
    rows: BTreeMap<u64, Arc<Row>>,
    position: Position,
}

impl Reader {
    pub fn new(project: Project, post: Post, wishes: Arc<Wishes>) -> Self {
        Self {
            project,
            post,
            wishes,
            calls: None,
            pruned: None,
        }
    }

    /// Runs until whatever wakes it is gone.
    pub fn run(mut self, woken: &Receiver<()>) {
        let mut presence = None;
        loop {
            let (started, before) = (Instant::now(), self.project.questions.clone());
            let read = self.read();
            self.project.trouble = read.as_ref().err().map(ToString::to_string);
            presence = presence.or_else(|| self.project.gate.store.attend().ok());
            self.post
                .send(Message::Project(Arc::new(self.project.clone())));
            let is_routine = before == self.project.questions;
            thread::sleep(if is_routine {
                REST
            } else {
                started.elapsed().min(REST)
            });
            let nap = match read {
                Ok(view) => self.keep_up(&view),
                // Verifying costs time, and only a change to the log can mend it.
                Err(Refusal::Store(Error::Corrupt { .. } | Error::Contradicted(_))) => HOUR,
                Err(_) => RETRY,
            };
            if woken.recv_timeout(nap) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    }

    fn read(&mut self) -> Result<View, Refusal> {
        let gate = &self.project.gate;
        let (view, log) = (gate.view()?, gate.store.open_log()?);
        let questions = view
            .questions
            .all()
            .into_iter()
            .map(|it| self.asked(&view, &log, it));
        let questions = questions.collect::<Result<_, _>>()?;
        let samples = view.questions.samples().filter_map(|sample| {
            let known = self
                .project
                .samples
                .binary_search_by_key(&sample.seq, |it| it.seq);
            let known = known
                .ok()
                .and_then(|at| self.project.samples.get(at).cloned());
            known.or_else(|| gate.sample_details(sample).ok().map(Arc::new))
        });
        let samples = samples.collect();
        let unloadable = || {
            Policy::read(&gate.store.location.policy)
                .ok()
                .map(Digest::of)
        };
        let rules = Rules {
            digest: view
                .policy
                .as_ref()
                .ok()
                .map(|it| it.digest)
                .or_else(unloadable),
            loaded: view.policy.clone(),
            is_attested: view.attested().is_some(),
            attestation: view.state.attestation.clone(),
            window: view.state.open_window(view.now).cloned(),
            budgets: view.budgets(),
            floors: view.state.runs.floors(view.now).cloned().collect(),
        };
        let position = view.state.position;
        if self.wishes.history.load(Ordering::SeqCst) {
            let calls = Calls::until(self.calls.take(), &log, &view.state)
                .map_err(|cause| gate.store.unreadable(cause))?;
            self.project.calls = Some(calls.rows.values().cloned().collect());
            self.calls = Some(calls);
        }
        let project = &mut self.project;
        project.standing = view
            .questions
            .standing(view.now)
            .cloned()
            .map(Arc::new)
            .collect();
        (project.questions, project.samples) = (questions, samples);
        (project.position, project.rules) = (position, Some(Arc::new(rules)));
        Ok(view)
    }

    fn asked(&self, view: &View, log: &File, question: &Question) -> Result<Arc<Asked>, Error> {
        let (status, deadline) = (view.status(question), view.deadline(question));
        let details = match self.project.question(question.seq) {
            Some(known)
                if (&known.question, known.status, known.deadline)
                    == (question, status, deadline) =>
            {
                return Ok(known.clone());
            }
            Some(known) if known.question.id == question.id && known.status.is_open() => {
                known.details.clone()
            }
            _ if status.is_open() => Arc::new(self.project.gate.details(log, &question.line)?),
            _ => Arc::default(),
        };
        Ok(Arc::new(Asked {
            question: question.clone(),
            status,
            deadline,
            details,
        }))
    }

    /// Records what has ended, and says how long it is until time alone could change something.
    fn keep_up(&mut self, view: &View) -> Duration {
        let (gate, mut done) = (&self.project.gate, Ok(()));
        let unsettled = || {
            self.project
                .questions
                .iter()
                .filter(|it| it.question.settlement.is_none())
        };
        if unsettled().any(|it| {
            matches!(it.status, Status::Expired | Status::Void) && !it.question.is_granted()
        }) {
            done = gate.close_dead_questions();
        }
        if view.attested().is_some() && self.pruned.is_none_or(|at| at.elapsed() >= HOUR) {
            self.pruned = Some(Instant::now());
            done = done.and(gate.prune_payloads().map(drop));
        }
        if let Err(cause) = done {
            self.post
                .send(Message::Failed(format!("{}: {cause}", self.project.name())));
        }
        let question_ends = unsettled().filter_map(|it| match it.status {
            Status::Expired | Status::Void => None,
            // Past its lapse it lives while a hook waits, and a hook may be killed without a word.
            Status::Pending | Status::Granted
                if it
                    .question
                    .retry
                    .is_some_and(|retry| it.question.lapses(retry) < view.now) =>
            {
                Some(view.now + RETRY)
            }
            _ => it.deadline,
        });
        let standing_ends = self.project.standing.iter().filter_map(|it| it.terms.until);
        let window_end = view.state.open_window(view.now).map(|window| window.until);
        let next = question_ends.chain(standing_ends).chain(window_end).min();
        // A timer stands still while the machine sleeps, so none is trusted for long.
        next.map_or(HOUR, |next| {
            (next.since(view.now) + Duration::from_millis(2)).min(MINUTE)
        })
    }
}

impl Calls {
    /// Brings `known` up to `state`, or starts afresh where the log no longer follows from it.
    fn until(known: Option<Self>, log: &File, state: &State) -> io::Result<Self> {
        let (end, most) = (state.position, LATEST_CALLS * RECORDS_PER_CALL);
        let is_near = |it: &Self| {
            (it.position.records()..it.position.records() + most as u64).contains(&end.records())
        };
        if let Some(mut calls) = known.filter(is_near) {
            let walked = log::walk(log, calls.position, end.offset, |record| {
                let changed = calls.history.apply(record);
                calls
                    .rows
                    .extend(changed.map(|row| (row.seq, Arc::new(row.clone()))));
                ControlFlow::Continue(())
            })?;
            while calls.rows.len() > LATEST_CALLS {
                calls.rows.pop_first();
            }
            if walked.intact == end {
                return Ok(Self {
                    position: end,
                    ..calls
                });
            }
        }
        let history = History::ending_at(log, state, most)?;
        let rows = history
            .rows()
            .rev()
            .take(LATEST_CALLS)
            .map(|row| (row.seq, Arc::new(row.clone())))
            .collect();
        Ok(Self {
            history,
            rows,
            position: end,
        })
    }
}
