//! One thread with Codex: the probe that proves it asks, and then the user's turns.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::request::{Request, Subject, file_change};
use super::{Decline, Link, Message, POLICY, REVIEWER, Server, Stop, complaint, text};
use crate::engine::call::{Outcome, ToolCall};
use crate::engine::harness::outcome::{code_at, ended};
use crate::engine::verdict::Denial;

const PROBE: &str = "This is a check of the approval channel. Run the shell command `true` once, and do nothing else.";

/// The gate and the user, as a session needs them.
pub trait Host {
    /// Allows exactly this call, or denies it. May wait for a person.
    fn decide(&mut self, call: &ToolCall) -> Result<(), Denial>;
    fn answered(&mut self, answer: Answer);
    /// An allowed call is over.
    fn ended(&mut self, call: &ToolCall, outcome: Outcome);
    /// The agent has written to the user.
    fn said(&mut self, message: &str);
}

/// What became of one request.
#[derive(Debug, PartialEq)]
pub struct Answer {
    pub method: String,
    /// The call, if the request could be tied to one.
    pub call: Option<ToolCall>,
    pub decline: Option<Decline>,
}

/// A thread whose approval requests are known to come here.
pub struct Session<'a> {
    link: Link<'a>,
    thread: String,
    workspace: String,
    /// Items that have started and not completed.
    open: HashMap<String, Value>,
    completed: HashSet<String>,
    /// Each item that was asked about, with the approval's own id where it has one.
    asked: HashSet<(String, Option<String>)>,
    /// Allowed calls whose outcomes are still to come.
    running: HashMap<String, ToolCall>,
}

/// What a turn brings that a session has to act on.
enum Step<'a> {
    Asked(Request<'a>),
    Completed(&'a Value),
    /// The turn is over, with this complaint unless it ran to its end.
    Ended(Option<String>),
    Nothing,
}

/// The request that started a turn, and the turn's id once it is known.
struct Turn {
    request: u64,
    id: Option<String>,
}

impl<'a> Session<'a> {
    /// Starts a thread in `workspace`, an absolute path, and runs the probe.
    pub fn start(server: &'a mut dyn Server, workspace: &str) -> Result<Self, Stop> {
        let mut link = Link::open(server)?;
        let settings = json!({
            "cwd": workspace,
            "approvalPolicy": POLICY,
            "approvalsReviewer": REVIEWER,
            "sandbox": "read-only",
        });
        let started = link.call("thread/start", settings)?;
        let thread = text(&started, "/thread/id").or_else(|| text(&started, "/threadId"));
        let thread = thread.ok_or_else(|| Stop::Refused("it named no thread".into()))?;
        let mut session = Self {
            link,
            thread: thread.into(),
            workspace: workspace.into(),
            open: HashMap::new(),
            completed: HashSet::new(),
            asked: HashSet::new(),
            running: HashMap::new(),
        };
        session.probe()?;
        Ok(session)
    }

    /// Asks for a harmless command, whose approval request must arrive, and declines it.
    fn probe(&mut self) -> Result<(), Stop> {
        let mut turn = self.begin(PROBE)?;
        let mut was_asked = false;
        loop {
            let message = self.link.receive(!self.open.is_empty())?;
            match self.follow(&message, &mut turn)? {
                Step::Asked(request) => {
                    if !was_asked
                        && request.subject() == Ok(Subject::Command)
                        && self.is_from(&request, &turn)
                    {
                        was_asked = true;
                        // The model has nothing more to do, and would only try another way.
                        let params = json!({ "threadId": self.thread, "turnId": turn.id });
                        self.link.request("turn/interrupt", params)?;
                    }
                    self.link.server.send(&request.reply(false))?;
                }
                Step::Completed(item)
                    if outcome(item).is_some()
                        && (!was_asked || text(item, "/status") == Some("completed")) =>
                {
                    return Err(Stop::PolicyMismatch(
                        "the probe ran with no approval".into(),
                    ));
                }
                Step::Ended(_) if was_asked => return Ok(()),
                Step::Ended(complaint) => {
                    return Err(complaint.map_or(Stop::PreflightVoid, Stop::TurnFailed));
                }
                Step::Completed(_) | Step::Nothing => {}
            }
        }
    }

    /// Runs one turn to its end.
    pub fn turn(&mut self, prompt: &str, host: &mut dyn Host) -> Result<(), Stop> {
        let mut turn = self.begin(prompt)?;
        loop {
            let message = self.link.receive(!self.open.is_empty())?;
            match self.follow(&message, &mut turn)? {
                Step::Asked(request) => self.answer(&request, &turn, host)?,
                Step::Completed(item) if text(item, "/type") == Some("agentMessage") => {
                    host.said(text(item, "/text").unwrap_or_default());
                }
                Step::Completed(item) => {
                    let call = text(item, "/id").and_then(|id| self.running.remove(id));
                    if let Some((call, outcome)) = call.zip(outcome(item)) {
                        host.ended(&call, outcome);
                    }
                }
                Step::Ended(complaint) => {
                    return complaint.map(Stop::TurnFailed).map_or(Ok(()), Err);
                }
                Step::Nothing => {}
            }
        }
    }

    fn begin(&mut self, prompt: &str) -> Result<Turn, Stop> {
        self.open.clear();
        let params = json!({ "threadId": self.thread, "input": input(prompt) });
        let request = self.link.request("turn/start", params)?;
        Ok(Turn { request, id: None })
    }

    /// Keeps track of the turn and its items.
    fn follow<'m>(&mut self, message: &'m Value, turn: &mut Turn) -> Result<Step<'m>, Stop> {
        let (method, params) = match Message::of(message) {
            Message::Request(request) => return Ok(Step::Asked(request)),
            Message::Response(to, result) if *to == turn.request => {
                ("turn/started", result.map_err(Stop::TurnFailed)?)
            }
            Message::Response(..) => return Ok(Step::Nothing),
            Message::Notification(method, params) => (method, params),
        };
        if text(params, "/threadId").is_some_and(|thread| thread != self.thread) {
            return Ok(Step::Nothing);
        }
        let named = text(params, "/turn/id").or_else(|| text(params, "/turnId"));
        let item = params.get("item").zip(text(params, "/item/id"));
        match (method, item) {
            ("turn/started", _) if turn.id.is_none() => turn.id = named.map(String::from),
            ("item/started", Some((item, id))) => {
                self.open.insert(id.into(), item.clone());
            }
            ("item/completed", Some((item, id))) => {
                self.open.remove(id);
                self.completed.insert(id.into());
                return Ok(Step::Completed(item));
            }
            ("turn/completed" | "turn/failed", _)
                if named.is_none() || named == turn.id.as_deref() =>
            {
                let status =
                    text(params, "/turn/status").unwrap_or(method.trim_start_matches("turn/"));
                let error = params.pointer("/turn/error").or(params.get("error"));
                let error = error.filter(|error| !error.is_null());
                let complaint = error.map_or_else(|| format!("it ended as `{status}`"), complaint);
                return Ok(Step::Ended((status != "completed").then_some(complaint)));
            }
            _ => {}
        }
        Ok(Step::Nothing)
    }

    fn answer(&mut self, request: &Request, turn: &Turn, host: &mut dyn Host) -> Result<(), Stop> {
        let (call, decline) = match self.bind(request, turn) {
            Ok(call) => {
                let denial = host.decide(&call).err();
                (Some(call), denial.map(Decline::Gate))
            }
            Err(decline) => (None, Some(decline)),
        };
        if let Some(decline) = &decline {
            // A reply has no room for a reason, so the model gets it as a message.
            let reason = format!(
                "The approval gate declined that call. {}: {decline}",
                decline.code()
            );
            let params = json!({ "threadId": self.thread, "expectedTurnId": turn.id, "input": input(&reason) });
            self.link.request("turn/steer", params)?;
        } else {
            self.running
                .extend(request.item().map(String::from).zip(call.clone()));
        }
        let reply = request.reply(decline.is_none());
        host.answered(Answer {
            method: request.method.into(),
            call,
            decline,
        });
        self.link.server.send(&reply)
    }

    fn is_from(&self, request: &Request, turn: &Turn) -> bool {
        request.thread() == Some(&self.thread)
            && (request.is_legacy() || turn.id.is_some() && request.turn() == turn.id.as_deref())
    }

    /// The one call that a yes would let run.
    fn bind(&mut self, request: &Request, turn: &Turn) -> Result<ToolCall, Decline> {
        let subject = request.subject()?;
        let item = request.item().ok_or(Decline::RequestUnbound)?;
        let approval = text(request.params, "/approvalId");
        if !self.is_from(request, turn)
            || !self.asked.insert((item.into(), approval.map(Into::into)))
        {
            return Err(Decline::Mismatch);
        }
        let call = match subject {
            Subject::Command => request.command()?,
            Subject::FileChange if self.completed.contains(item) => {
                return Err(Decline::FileChangeCompleted);
            }
            Subject::FileChange => {
                let changes = if request.is_legacy() {
                    request.params.get("fileChanges")
                } else {
                    self.open.get(item).and_then(|item| item.get("changes"))
                };
                let call = changes.and_then(|changes| file_change(changes, &self.workspace));
                call.ok_or(Decline::FileChangeUnbound)?
            }
        };
        Ok(ToolCall {
            session: Some(self.thread.clone()),
            id: Some(approval.unwrap_or(item).into()),
            claim: text(request.params, "/reason").map(String::from),
            ..call
        })
    }
}

fn input(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}

/// How a command or a file change ended, if it ran.
fn outcome(item: &Value) -> Option<Outcome> {
    text(item, "/type").filter(|kind| matches!(*kind, "commandExecution" | "fileChange"))?;
    let status =
        text(item, "/status").filter(|status| matches!(*status, "completed" | "failed"))?;
    Some(ended(status == "failed", code_at(item, "exitCode")))
}
