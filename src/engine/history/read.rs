//! What each kind of record adds to its call's row.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Decider, Decision, Outcome, Part, Row};
use crate::engine::actor::Role;
use crate::engine::json;
use crate::engine::log::{Event, Field, Record};
use crate::engine::verdict::Code;

/// One entry of a registration's `actions`. A summary may hold half a surrogate pair.
#[derive(Deserialize)]
struct Action<'a> {
    class: &'a str,
    payload_hash: Option<&'a str>,
    #[serde(borrow)]
    summary: Option<&'a RawValue>,
}

fn text(record: &Record, field: Field) -> String {
    record.string(field).unwrap_or_default()
}

fn list<'a, T: Deserialize<'a>>(record: &'a Record, field: Field) -> Vec<T> {
    let parsed = record.raw(field).map(serde_json::from_str);
    parsed.and_then(Result::ok).unwrap_or_default()
}

fn controller(record: &Record) -> Option<Decider> {
    record
        .has(Field::Controller)
        .then(|| Decider::Controller(text(record, Field::Controller)))
}

impl Row {
    /// The row of the call that `record` is the first of, before that record is read into it.
    pub(super) fn opened_by(record: &Record, task: &str) -> Self {
        Self {
            hash: record.hash,
            line: record.bytes.clone(),
            seq: record.seq,
            ts: record.ts,
            last_seq: record.seq,
            task: task.into(),
            actor: record.actor().into(),
            tool: text(record, Field::Tool),
            summary: text(record, Field::Summary),
            payload_hash: record.parsed(Field::PayloadHash),
            parts: Vec::with_capacity(1),
            decision: Decision::Allowed,
            decider: Decider::Policy,
            note: None,
            asked: None,
            answered: None,
            outcome: Outcome::NotRun,
        }
    }

    /// Whether `record`, which names this row's task, is about this call. Calls that come with no
    /// id share a task.
    pub(super) fn owns(&self, record: &Record) -> bool {
        let is_own = || record.actor() == self.actor;
        let is_live = matches!(
            self.decision,
            Decision::Allowed | Decision::Pending | Decision::Granted
        );
        let part = || {
            let class = record.text(Field::Class).unwrap_or_default();
            self.parts.iter().find(|part| part.class == class)
        };
        match record.event {
            Event::Requested => {
                is_live
                    && is_own()
                    && self.outcome == Outcome::NotRun
                    && part().is_none_or(|part| !part.asked)
            }
            Event::Started => {
                is_live
                    && is_own()
                    && self.outcome <= Outcome::Started
                    && part().is_none_or(|part| part.outcome == Outcome::NotRun)
            }
            Event::Completed | Event::Failed | Event::Indeterminate => {
                self.running(record).is_some() && is_own()
            }
            Event::Granted
            | Event::Rejected
            | Event::Revoked
            | Event::Withdrawn
            | Event::Expired => self.asked.is_some(),
            _ => false,
        }
    }

    /// The started class that an outcome is for. Only a hook's action keys end in the class.
    fn running(&self, record: &Record) -> Option<usize> {
        let key = record.text(Field::ActionKey)?;
        let named = |part: &Part| key.ends_with(&part.class) || !key.starts_with("hook:");
        self.parts
            .iter()
            .position(|part| part.outcome == Outcome::Started && named(part))
    }

    pub(super) fn read(&mut self, record: &Record) {
        self.last_seq = record.seq;
        match record.event {
            Event::Registered => self.register(record),
            Event::Requested => self.request(record),
            Event::Granted => self.grant(record),
            Event::Rejected => self.settle(record, Decision::Rejected),
            Event::Revoked => self.settle(record, Decision::Revoked),
            Event::Withdrawn => self.settle(record, Decision::Withdrawn),
            Event::Expired => self.settle(record, Decision::Expired),
            Event::Started => self.start(record),
            Event::Completed => self.end(record, Outcome::Completed),
            Event::Failed => self.end(record, Outcome::Failed),
            Event::Indeterminate => self.end(record, Outcome::Indeterminate),
            Event::Bypassed => self.bypass(record),
            Event::BudgetExceeded => {
                self.with_part(&text(record, Field::Class), |_| {});
                self.refuse(Decider::Refusal(Code::BudgetExceeded.as_str().into()));
            }
            _ => {}
        }
    }

    fn with_part(&mut self, class: &str, change: impl FnOnce(&mut Part)) {
        if let Some(part) = self.parts.iter_mut().find(|part| part.class == class) {
            return change(part);
        }
        let mut part = Part {
            class: class.into(),
            ..Part::default()
        };
        change(&mut part);
        self.parts.push(part);
    }

    fn refuse(&mut self, decider: Decider) {
        (self.decision, self.decider) = (Decision::Refused, decider);
    }

    fn register(&mut self, record: &Record) {
        let actions: Vec<Action> = list(record, Field::Actions);
        if let Some(first) = actions.first() {
            let summary = first.summary.and_then(|raw| json::decode(raw.get()));
            self.summary = summary.unwrap_or_default().into();
            self.payload_hash = first.payload_hash.and_then(|hash| hash.parse().ok());
        }
        for action in actions {
            self.with_part(action.class, |_| {});
        }
        if let Some(code) = record.string(Field::Refusal) {
            self.refuse(controller(record).unwrap_or(Decider::Refusal(code)));
        }
    }

    fn request(&mut self, record: &Record) {
        if self.asked.is_none() {
            (self.hash, self.line) = (record.hash, record.bytes.clone());
            self.asked = Some(record.ts);
        }
        (self.decision, self.decider) = (Decision::Pending, Decider::Nobody);
        self.with_part(&text(record, Field::Class), |part| part.asked = true);
    }

    fn grant(&mut self, record: &Record) {
        if self.decision != Decision::Pending {
            return;
        }
        let class = record.text(Field::Class).unwrap_or_default();
        for part in self.parts.iter_mut().filter(|part| part.class == class) {
            part.granted = true;
        }
        if self.parts.iter().all(|part| part.granted || !part.asked) {
            self.settle(record, Decision::Granted);
        }
    }

    /// A standing grant is revoked under the question that made it, whose call has long since run.
    fn settle(&mut self, record: &Record, decision: Decision) {
        if !self.is_open() {
            return;
        }
        self.decision = decision;
        self.decider = match record.role {
            Role::System => Decider::Nobody,
            _ => Decider::Actor(record.actor().into()),
        };
        self.note = record
            .string(Field::Note)
            .or_else(|| record.string(Field::Reason));
        self.answered.get_or_insert(record.ts);
    }

    fn start(&mut self, record: &Record) {
        self.outcome = Outcome::Started;
        self.with_part(&record.text(Field::Class).unwrap_or_default(), |part| {
            part.level = text(record, Field::Autonomy);
            part.policy_rule = text(record, Field::PolicyRule);
            part.outcome = Outcome::Started;
        });
        if let Some(seq) = record.parsed(Field::StandingSeq) {
            let by = text(record, Field::StandingBy);
            self.decider = Decider::Standing { by, seq };
        } else if let Some(controller) = controller(record).filter(|_| self.asked.is_none()) {
            self.decider = controller;
        } else if self.decision == Decision::Allowed && record.has(Field::GrantSeq) {
            // Its question lies before the first record that was read.
            (self.decision, self.decider) = (Decision::Granted, Decider::Nobody);
        }
    }

    fn end(&mut self, record: &Record, outcome: Outcome) {
        if let Some(part) = self.running(record).and_then(|at| self.parts.get_mut(at)) {
            part.outcome = outcome;
        }
        self.outcome = self.outcome.max(outcome);
    }

    fn bypass(&mut self, record: &Record) {
        self.outcome = Outcome::Started;
        for class in list::<&str>(record, Field::Classes) {
            self.with_part(class, |_| {});
        }
        let seq = record.parsed(Field::OpenedSeq).unwrap_or_default();
        self.decider = Decider::Window { by: None, seq };
    }
}
