//! One call's passage through the gate, in steps that never block on a person.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::decide::turned_down;
use super::referral::Referral;
use super::{Gate, View, records};
use crate::engine::actor::Actor;
use crate::engine::call::ToolCall;
use crate::engine::class::Class;
use crate::engine::harness::Harness;
use crate::engine::log::Payload;
use crate::engine::state::{Question, Retry, Status};
use crate::engine::store::{self, Durability, Presence};
use crate::engine::time::{exact, rough};
use crate::engine::verdict::{Code, Denial, Verdict};

/// Who brings a call to the gate. None of this comes from the agent.
#[derive(Clone, Debug)]
pub struct Caller {
    pub actor: Actor,
    /// How the call arrived, in words, such as `the claude-code hook`.
    pub via: String,
    pub harness: Option<Harness>,
    pub harness_version: Option<String>,
    /// The machine that asks, when it is not this one. Its paths are judged by their text alone.
    pub remote_host: Option<String>,
    /// Where things are on that machine, when they are not where they are on this one.
    pub remote_layout: Option<Layout>,
    /// Classes that the call has, beside those that the classifier finds.
    pub added_classes: Vec<Class>,
    /// Its own gate has seen a run of failures, whose outcomes this log does not get.
    pub after_failures: bool,
    /// It is `approval run`, which asks about unreadable code where a hook would refuse it.
    pub is_run: bool,
    /// It takes a yes or a no and never another input, whatever the harness's hook could take.
    pub keeps_input: bool,
    pub patience: Patience,
}

/// The folders of another machine from which scopes come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub root: PathBuf,
    pub home: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub timeout: Duration,
    /// How long after the wait a retry can still adopt the question or carry its grant.
    pub grace: Duration,
    pub cap: Option<Cap>,
}

/// How long the harness lets its hook run.
#[derive(Clone, Copy, Debug)]
pub struct Cap {
    pub duration: Duration,
    /// Whether `--harness-cap` said so. Otherwise it is the harness's default.
    pub stated: bool,
}

impl Caller {
    pub fn new(actor: Actor, via: impl Into<String>, patience: Patience) -> Self {
        Self {
            actor,
            via: via.into(),
            harness: None,
            harness_version: None,
            remote_host: None,
            remote_layout: None,
            added_classes: Vec::new(),
            after_failures: false,
            is_run: false,
            keeps_input: false,
            patience,
        }
    }
}

impl Patience {
    pub const DEFAULT_GRACE: Duration = Duration::from_mins(5);

    /// The longest wait, which ends before the harness would kill the hook.
    pub fn wait(&self) -> Duration {
        self.cap.map_or(self.timeout, |cap| {
            self.timeout
                .min(cap.duration.saturating_sub(Question::CAP_MARGIN))
        })
    }

    pub(super) fn retry(&self) -> Retry {
        Retry {
            wait: self.wait(),
            grace: self.grace,
        }
    }
}

pub struct Attempt {
    pub call: ToolCall,
    pub caller: Caller,
    /// Once this is set, the attempt neither starts the call nor spends a grant.
    pub cancelled: Arc<AtomicBool>,
    pub syncing: Syncing,
    pub(super) held: Option<Held>,
    /// There is none for a call that has no controller.
    pub(super) referral: Option<Referral>,
    /// The agent's own call, once the gate has wrapped it in the sandbox.
    pub(super) unwrapped: Option<Payload>,
}

/// Who puts on disk a start that needed no person. A grant's spend is always synced in its step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syncing {
    InStep,
    /// The caller, so that many calls can share one sync.
    Deferred,
    /// A deferred start was written. The allow holds only once [`Gate::sync`] has succeeded.
    Owed,
}

/// The question that an attempt waits on.
pub(super) struct Held {
    pub wait: Wait,
    pub task: String,
    pub seq: u64,
    /// What asks, and why, for the agent to read.
    pub grounds: String,
    /// Whether a window was open when the question was taken up, and did not let the call pass.
    pub in_window: bool,
    pub _presence: Option<Presence>,
}

#[must_use]
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Done(Verdict),
    /// Step again when the log changes, or give up when the caller's patience ends.
    Wait(Wait),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// The question's short id.
    pub id: String,
    /// Whether an earlier call opened it.
    pub adopted: bool,
    /// Step again after this long even if the log is quiet: the question will have expired.
    pub expires_in: Option<Duration>,
}

impl Attempt {
    pub fn new(call: ToolCall, caller: Caller) -> Self {
        Self {
            call,
            caller,
            cancelled: Arc::default(),
            syncing: Syncing::InStep,
            held: None,
            referral: None,
            unwrapped: None,
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// The short id of the question that it waits on.
    pub fn question(&self) -> Option<&str> {
        self.held.as_ref().map(|held| &*held.wait.id)
    }

    /// The denial for a wait that ended with no answer. The question stays open.
    pub fn timed_out(self) -> Denial {
        let (waited, grace) = (
            exact(self.caller.patience.wait()),
            self.caller.patience.grace,
        );
        let Some(Held { wait, grounds, .. }) = self.held else {
            return Self::interruption();
        };
        let next = match wait.expires_in.map_or(grace, |left| left.min(grace)) {
            open if open < Duration::from_secs(1) => {
                "has run out of time: retry exactly the same call to ask anew".into()
            }
            open => format!(
                "stays open for up to {}: retry exactly the same call to keep waiting or to use the answer",
                rough(open)
            ),
        };
        let detail = format!(
            "nobody answered within {waited}. {grounds}. Question {} {next}. Tell the person to answer in `approval`, and do not work around it",
            wait.id,
        );
        Denial::new(Code::Timeout, detail)
    }

    pub(super) fn interruption() -> Denial {
        Denial::new(
            Code::Interrupted,
            "the call was interrupted before it was allowed. Make it again if it is still wanted",
        )
    }
}

impl View {
    /// What `attempt` goes on waiting for, if a step could change nothing.
    pub fn keeps_waiting(&self, attempt: &Attempt) -> Option<Wait> {
        let held = attempt.held.as_ref()?;
        let question = self.questions.get(&held.task, held.seq)?;
        let status = question.status(self.now, self.state.epoch, self.ttl(), || true);
        let window_opened = !held.in_window && self.state.open_window(self.now).is_some();
        let expires_in = question.expires(self.ttl()).map(|end| end.since(self.now));
        (status == Status::Pending && !window_opened).then(|| Wait {
            expires_in,
            ..held.wait.clone()
        })
    }

    fn turned_down(&self, attempt: &Attempt) -> Option<Denial> {
        let held = attempt.held.as_ref()?;
        let question = self.questions.get(&held.task, held.seq)?;
        let classes: Vec<_> = question.classes().map(Class::as_str).collect();
        turned_down(question.settlement.as_ref()?, &classes.join(", "), "")
    }
}

impl Gate {
    /// Decides the call as far as the log allows. Every failure is a denial.
    pub fn step(&self, attempt: &mut Attempt) -> Step {
        self.step_then(attempt, || {})
    }

    /// As [`Self::step`]. `wait_is_over` runs before the call is decided, unless it just goes on waiting.
    pub fn step_then(&self, attempt: &mut Attempt, wait_is_over: impl FnOnce()) -> Step {
        let view = match attempt.held.as_ref().map(|_| self.view()) {
            // To queue for that lock twice more would outlast the margin below the harness's cap.
            Some(Err(busy @ store::Error::Busy(_))) => {
                return Step::Done(Verdict::Deny(busy.into()));
            }
            view => view.and_then(Result::ok),
        };
        if let Some(wait) = view
            .as_ref()
            .and_then(|view| view.keeps_waiting(attempt))
            .filter(|_| !attempt.is_cancelled())
        {
            attempt
                .held
                .iter_mut()
                .for_each(|held| held.wait = wait.clone());
            return Step::Wait(wait);
        }
        wait_is_over();
        // A person's no needs no policy, so it reaches the agent while the file is being edited.
        let unruled = view.filter(|view| view.attested().is_none());
        if let Some(denial) = unruled.and_then(|view| view.turned_down(attempt)) {
            return Step::Done(Verdict::Deny(denial));
        }
        self.decide(attempt).unwrap_or_else(|denial| {
            // A connection that drops says nothing of the call, and a retry is likely to follow.
            if !(attempt.is_cancelled() && attempt.caller.remote_host.is_some()) {
                self.abandon(attempt);
            }
            Step::Done(Verdict::Deny(denial))
        })
    }

    /// Puts all that has been written on disk.
    pub fn sync(&self) -> Result<(), Denial> {
        Ok(self.lock()?.sync()?)
    }

    /// Ends an attempt that a signal stopped, and withdraws the question that it opened.
    pub fn interrupt(&self, mut attempt: Attempt) -> Denial {
        self.abandon(&mut attempt);
        Attempt::interruption()
    }

    /// If the withdrawal cannot be written, the question lapses by itself.
    fn abandon(&self, attempt: &mut Attempt) -> Option<()> {
        let held = attempt.held.take().filter(|held| !held.wait.adopted)?;
        let mut ledger = self.lock().ok()?;
        let question = ledger.questions().ok()?.get(&held.task, held.seq)?;
        if question.settlement.is_some() || question.is_granted() {
            return None;
        }
        let mut batch = ledger.batch();
        records::abandon(&mut batch, question, &attempt.caller.actor, "cancelled").ok()?;
        ledger.append(batch, Durability::Synced).ok()
    }
}
