//! A row of any view.

use std::sync::Arc;

use super::project::{Asked, Project, ProjectId};
use super::text::is_a_word;
use crate::engine::actor::id_of;
use crate::engine::class::Class;
use crate::engine::digest::Digest;
use crate::engine::gate::SampleDetails;
use crate::engine::history::{Decision, Row};
use crate::engine::state::{Standing, Status};
use crate::engine::time::Timestamp;

#[derive(Clone)]
pub struct Item {
    pub project: Arc<Project>,
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    Question(Arc<Asked>),
    Standing(Arc<Standing>),
    Sample(Arc<SampleDetails>),
    Call(Arc<Row>),
    Policy,
}

/// Names a row by the record that began it, wherever it is in its list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub project: ProjectId,
    pub seq: u64,
}

/// A row, and the exact bytes that its detail is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    pub key: Key,
    pub digest: Option<Digest>,
    /// The record that the bytes are seen against: a policy's attestation, or a past call's own.
    against: Option<u64>,
}

/// The console says `denied` where the log says `rejected`.
pub fn decision_word(decision: Decision) -> &'static str {
    match decision {
        Decision::Rejected => "denied",
        other => other.as_str(),
    }
}

impl Item {
    pub fn key(&self) -> Key {
        let seq = match &self.kind {
            Kind::Question(asked) => asked.question.seq,
            Kind::Standing(standing) => standing.seq,
            Kind::Sample(sample) => sample.seq,
            Kind::Call(call) => call.seq,
            Kind::Policy => 0,
        };
        let project = self.project.id;
        Key { project, seq }
    }

    pub fn identity(&self) -> Identity {
        let (digest, against) = match (&self.kind, &self.project.rules) {
            (Kind::Question(asked), _) => (asked.question.payload_hash, None),
            (Kind::Sample(sample), _) => (sample.payload_hash, None),
            (Kind::Call(call), _) => (call.payload_hash, Some(call.seq)),
            (Kind::Policy, Some(rules)) => {
                (rules.digest, rules.attestation.as_ref().map(|it| it.seq))
            }
            (Kind::Standing(_) | Kind::Policy, _) => (None, None),
        };
        Identity {
            key: self.key(),
            digest,
            against,
        }
    }

    pub fn asked(&self) -> Option<&Arc<Asked>> {
        match &self.kind {
            Kind::Question(asked) => Some(asked),
            _ => None,
        }
    }

    pub fn is_pending(&self) -> bool {
        self.asked().is_some_and(|it| it.status == Status::Pending)
    }

    /// When it began.
    pub fn time(&self) -> Timestamp {
        match &self.kind {
            Kind::Question(asked) => asked.question.requested,
            Kind::Standing(standing) => standing.ts,
            Kind::Sample(sample) => sample.subject_ts.unwrap_or_default(),
            Kind::Call(call) => call.ts,
            Kind::Policy => Timestamp::default(),
        }
    }

    /// The agent's name, if that can stand in a sentence.
    pub fn subject(&self) -> &str {
        Some(self.agent())
            .filter(|name| is_a_word(name))
            .unwrap_or("an agent")
    }

    pub fn agent(&self) -> &str {
        id_of(match &self.kind {
            Kind::Question(asked) => &asked.question.actor,
            Kind::Standing(standing) => &standing.actor,
            Kind::Sample(sample) => sample.agent.as_deref().unwrap_or_default(),
            Kind::Call(call) => &call.actor,
            Kind::Policy => "",
        })
    }

    pub fn classes(&self) -> String {
        let classes: Vec<_> = match &self.kind {
            Kind::Question(asked) => asked.question.classes().map(Class::as_str).collect(),
            Kind::Standing(standing) => standing.terms.classes.iter().map(Class::as_str).collect(),
            Kind::Sample(sample) => sample.class.as_deref().into_iter().collect(),
            Kind::Call(call) => call.classes().collect(),
            Kind::Policy => Vec::new(),
        };
        classes.join(", ")
    }

    /// One line that says what it is.
    pub fn summary(&self) -> String {
        match &self.kind {
            Kind::Question(asked) => {
                let tool = asked.call().filter(|_| asked.is_local());
                self.shortened(tool.map(|call| &*call.tool), &asked.details.summary)
            }
            Kind::Standing(standing) => standing.terms.to_string(),
            Kind::Sample(sample) => sample.summary.clone().unwrap_or_default(),
            Kind::Call(call) => self.shortened(Some(&call.tool), &call.summary),
            Kind::Policy => self.project.tilde(&self.project.gate.store.location.policy),
        }
    }

    /// A file tool's summary, with its path from the project's root.
    fn shortened(&self, tool: Option<&str>, summary: &str) -> String {
        let shortened = tool.and_then(|tool| {
            let prefix = format!("{tool} {}/", self.project.root().display());
            Some(format!("{tool} {}", summary.strip_prefix(&prefix)?))
        });
        shortened.unwrap_or_else(|| summary.into())
    }

    /// Whether it has every one of these lower-case words.
    pub fn matches(&self, words: &[String]) -> bool {
        if words.is_empty() {
            return true;
        }
        let more = match &self.kind {
            Kind::Question(asked) => asked.question.id.clone(),
            Kind::Standing(standing) => format!("standing {}", standing.id),
            Kind::Sample(_) => "review".into(),
            Kind::Call(call) => {
                let (id, note) = (call.id(), call.note.as_deref().unwrap_or_default());
                let (decision, by) = (decision_word(call.decision), call.decided_by());
                format!("{id} {decision} {by} {} {note}", call.outcome)
            }
            Kind::Policy => String::new(),
        };
        let (agent, project) = (self.agent(), self.project.name());
        let all = format!(
            "{agent} {project} {} {} {more}",
            self.classes(),
            self.summary()
        );
        let all = all.to_lowercase();
        words.iter().all(|word| all.contains(word))
    }
}
