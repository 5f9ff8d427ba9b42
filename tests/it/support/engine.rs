//! The gate in this process, under a clock that the test moves.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use approval_gate::engine::call::ToolCall;
use approval_gate::engine::gate::{
    Answer, Answered, Attempt, Caller, Gate, Host, Patience, Person, Refusal, Step, Subject,
};
use approval_gate::engine::store::{Location, Moment, Registry, Store};
use approval_gate::engine::time::{MINUTE, Timestamp};
use approval_gate::engine::verdict::Verdict;

use super::{BINARY, Project};

pub struct Clocked {
    pub gate: Gate,
    pub person: Person,
    pub patience: Patience,
    now: Arc<AtomicI64>,
    booted: Arc<AtomicI64>,
    calls: AtomicI64,
}

impl Project {
    /// The clock starts at the present, and the variable `DRAW_KEY` is set.
    pub fn clocked(&self) -> Clocked {
        let now = Arc::new(AtomicI64::new(Timestamp::from(SystemTime::now()).millis()));
        let booted = Arc::<AtomicI64>::default();
        let read = |time: &AtomicI64| Timestamp::from_millis(time.load(Ordering::Relaxed));
        let (clock_now, clock_booted) = (now.clone(), booted.clone());
        let host = Host {
            home: Some(self.home.clone()),
            temp: Vec::new(),
            binary: BINARY.into(),
            clock: Arc::new(move || Moment {
                now: read(&clock_now),
                booted: read(&clock_booted),
            }),
            variable: Arc::new(|name| (name == "DRAW_KEY").then(|| "key".into())),
        };
        let registry = Registry::new(self.state());
        Clocked {
            gate: Gate {
                store: Store::new(Location::at(self.root.clone()), registry),
                host,
            },
            person: Person::new("human:owner".parse().unwrap(), "cli").unwrap(),
            patience: Patience {
                timeout: MINUTE,
                grace: 5 * MINUTE,
                cap: None,
            },
            now,
            booted,
            calls: AtomicI64::new(0),
        }
    }
}

impl Clocked {
    pub fn pass(&self, time: Duration) {
        self.now
            .fetch_add(time.as_millis() as i64, Ordering::Relaxed);
    }

    pub fn set(&self, now: Timestamp) {
        self.now.store(now.millis(), Ordering::Relaxed);
    }

    pub fn set_back(&self, time: Duration) {
        self.now
            .fetch_sub(time.as_millis() as i64, Ordering::Relaxed);
    }

    pub fn reboot(&self) {
        self.pass(MINUTE);
        self.booted
            .store(self.now.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    pub fn attempt(&self, agent: &str, command: &str) -> Attempt {
        let id = format!("c{}", self.calls.fetch_add(1, Ordering::Relaxed));
        let call = ToolCall {
            session: Some("s1".into()),
            id: Some(id),
            ..ToolCall::shell(command, self.gate.store.location.root.to_str().unwrap())
        };
        Attempt::new(
            call,
            Caller::new(
                format!("agent:{agent}").parse().unwrap(),
                "a test",
                self.patience,
            ),
        )
    }

    /// `allow`, a denial's code, or `wait` and the question's id.
    pub fn step(&self, attempt: &mut Attempt) -> String {
        match self.gate.step(attempt) {
            Step::Done(Verdict::Deny(denial)) => denial.code.to_string(),
            Step::Done(_) => "allow".into(),
            Step::Wait(wait) => format!("wait {}", wait.id),
        }
    }

    /// One step of a call that then leaves.
    pub fn call(&self, command: &str) -> String {
        self.step(&mut self.attempt("a", command))
    }

    /// Makes a call that asks, and gives its question's id.
    #[track_caller]
    pub fn ask(&self, command: &str) -> String {
        let step = self.call(command);
        step.strip_prefix("wait ")
            .unwrap_or_else(|| panic!("`{command}` did not ask: {step}"))
            .into()
    }

    pub fn answer(&self, id: &str, answer: Answer) -> Result<Answered, Refusal> {
        self.gate
            .answer(&self.person, Subject { id, shown: None }, &answer, None)
    }

    /// `ok`, or the refusal's code.
    pub fn grant(&self, id: &str) -> &'static str {
        self.answer(id, Answer::Grant(None))
            .map_or_else(|refusal| refusal.code(), |_| "ok")
    }
}
