//! What the log says of one tool call.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use serde::Serialize;

use crate::engine::digest::Digest;
use crate::engine::time::Timestamp;

/// Its text is an agent's, or anyone's who could write the log: put it through `Shown`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The hash and line of its first request, or of its first record if it asked nobody.
    pub hash: Digest,
    pub line: Range<u64>,
    /// The `seq` and stamp of its first record.
    pub seq: u64,
    pub ts: Timestamp,
    /// The `seq` of its latest record.
    pub last_seq: u64,
    pub task: String,
    pub actor: String,
    /// Empty in most of approval.md's records.
    pub tool: String,
    pub summary: String,
    pub payload_hash: Option<Digest>,
    pub parts: Vec<Part>,
    pub decision: Decision,
    pub decider: Decider,
    /// What the person wrote, or why the question was withdrawn.
    pub note: Option<String>,
    /// When it became a question, and when that was answered or ended.
    pub asked: Option<Timestamp>,
    pub answered: Option<Timestamp>,
    pub outcome: Outcome,
}

/// One of a call's classes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Part {
    pub class: String,
    /// The level and the policy's rule, as its start names them. Either may be empty.
    pub level: String,
    pub policy_rule: String,
    pub asked: bool,
    pub granted: bool,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Let through with no question.
    Allowed,
    /// Stopped with no question.
    Refused,
    /// No record answers it. The gate's view tells whether it can still be answered.
    Pending,
    Granted,
    Rejected,
    Revoked,
    Withdrawn,
    Expired,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decider {
    /// It waits, or it ended with no answer.
    Nobody,
    Policy,
    /// The gate, with the code of its refusal.
    Refusal(String),
    /// Whoever answered or withdrew the question.
    Actor(String),
    /// The standing grant that this person made at this `seq`.
    Standing {
        by: String,
        seq: u64,
    },
    /// The window that was opened at this `seq`, and by whom if that record was seen.
    Window {
        by: Option<String>,
        seq: u64,
    },
    Controller(String),
}

/// A call's outcome is the greatest of its classes'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[default]
    NotRun,
    /// It was let run, and has not reported how it ended.
    Started,
    Completed,
    Indeterminate,
    Failed,
}

impl Row {
    /// The name that `approval show` takes.
    pub fn id(&self) -> &str {
        self.hash.short()
    }

    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| part.class.as_str())
    }

    /// How long its question was open, once that has ended.
    pub fn waited(&self) -> Option<Duration> {
        Some(self.answered?.since(self.asked?))
    }

    /// The person whose answer decided it, now or earlier.
    pub fn person(&self) -> Option<&str> {
        match &self.decider {
            Decider::Actor(by) | Decider::Standing { by, .. } => Some(by.as_str()),
            Decider::Window { by, .. } => by.as_deref(),
            _ => None,
        }
        .filter(|by| by.starts_with("human:"))
    }

    /// Who or which rule decided, in a few words.
    pub fn decided_by(&self) -> String {
        match &self.decider {
            Decider::Nobody => String::new(),
            Decider::Policy => {
                let mut rules: Vec<_> = self.parts.iter().map(|part| &*part.policy_rule).collect();
                rules.retain(|rule| !rule.is_empty());
                rules.dedup();
                if rules.is_empty() {
                    "the policy".into()
                } else {
                    format!("rule {}", rules.join(", "))
                }
            }
            Decider::Refusal(name) | Decider::Actor(name) => name.clone(),
            Decider::Standing { by, .. } => format!("standing grant of {by}"),
            Decider::Window { by: Some(by), .. } => format!("window of {by}"),
            Decider::Window { by: None, seq } => format!("window at record {seq}"),
            Decider::Controller(name) => format!("controller {name}"),
        }
    }

    /// Whether it is a question that a later record may answer, or a grant that one may spend.
    pub fn is_open(&self) -> bool {
        matches!(self.decision, Decision::Pending | Decision::Granted)
            && self.outcome == Outcome::NotRun
    }
}

impl Decision {
    pub const ALL: [Self; 8] = [
        Self::Allowed,
        Self::Refused,
        Self::Pending,
        Self::Granted,
        Self::Rejected,
        Self::Revoked,
        Self::Withdrawn,
        Self::Expired,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Refused => "refused",
            Self::Pending => "pending",
            Self::Granted => "granted",
            Self::Rejected => "rejected",
            Self::Revoked => "revoked",
            Self::Withdrawn => "withdrawn",
            Self::Expired => "expired",
        }
    }
}

impl Outcome {
    pub const ALL: [Self; 5] = [
        Self::NotRun,
        Self::Started,
        Self::Completed,
        Self::Indeterminate,
        Self::Failed,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotRun => "not-run",
            Self::Started => "started",
            Self::Completed => "completed",
            Self::Indeterminate => "indeterminate",
            Self::Failed => "failed",
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
