//! One tool call that waits for a person, or lately did.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::class::Class;
use crate::engine::digest::Digest;
use crate::engine::time::{MINUTE, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The start of its first request's hash.
    pub id: String,
    pub task: String,
    /// The agent that asked.
    pub actor: String,
    /// There is none for a request that approval.md made for its own tokens, which we cannot grant.
    pub payload_hash: Option<Digest>,
    /// The `seq`, stamp and line of its first request.
    pub seq: u64,
    pub requested: Timestamp,
    pub line: Range<u64>,
    /// How long the harness lets its hook run.
    pub cap: Option<Duration>,
    /// Unknown for approval.md's requests, which last as long as their TTL.
    pub retry: Option<Retry>,
    pub asks: Vec<Ask>,
    pub settlement: Option<Settlement>,
}

/// A class that asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask {
    pub class: Class,
    pub action_key: String,
    pub seq: u64,
    /// In millionths of a dollar.
    pub cost: u64,
    pub grant: Option<Grant>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub seq: u64,
    pub by: String,
    pub ts: Timestamp,
    pub line: Range<u64>,
}

/// How long a hook waits, and how long after that a retry may still come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retry {
    pub wait: Duration,
    pub grace: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settlement {
    pub how: Ending,
    pub by: String,
    pub seq: u64,
    pub ts: Timestamp,
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Spent,
    Rejected,
    Revoked,
    Expired,
    Withdrawn,
    /// Withdrawn by the gate or a hook with no view on the call, so whoever still waits asks anew.
    Abandoned,
    /// Withdrawn because another policy was attested.
    Drifted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pending,
    Granted,
    /// No hook waits, and no retry could still use an answer.
    Lapsed,
    Expired,
    /// Asked under another policy, or before the clock was set back.
    Void,
    Spent,
    Rejected,
    Revoked,
    Withdrawn,
}

impl Status {
    /// Whether its call may yet run.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Granted)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Question {
    /// How long before the harness would kill the hook a request ends.
    pub const CAP_MARGIN: Duration = MINUTE;

    /// Whether every class has been granted.
    pub fn is_granted(&self) -> bool {
        self.asks.iter().all(|ask| ask.grant.is_some())
    }

    pub fn classes(&self) -> impl Iterator<Item = &Class> {
        self.asks.iter().map(|ask| &ask.class)
    }

    /// The last moment at which it can be granted or spent, whoever waits.
    pub fn expires(&self, ttl: Option<Duration>) -> Option<Timestamp> {
        let capped = self.cap.map(|cap| cap.saturating_sub(Self::CAP_MARGIN));
        ttl.into_iter()
            .chain(capped)
            .min()
            .map(|window| self.requested + window)
    }

    /// The last moment at which a retry with this patience can adopt it, or carry its grant.
    pub fn lapses(&self, Retry { wait, grace }: Retry) -> Timestamp {
        let granted = self
            .asks
            .iter()
            .filter_map(|ask| Some(ask.grant.as_ref()?.ts));
        granted.fold(self.requested + wait, Timestamp::max) + grace
    }

    /// Where it stands at `now`, with or without a record that says so.
    pub fn status(
        &self,
        now: Timestamp,
        epoch: u64,
        ttl: Option<Duration>,
        is_awaited: impl FnOnce() -> bool,
    ) -> Status {
        match self.settlement.as_ref().map(|settlement| settlement.how) {
            Some(Ending::Spent) => Status::Spent,
            Some(Ending::Rejected) => Status::Rejected,
            Some(Ending::Revoked) => Status::Revoked,
            Some(Ending::Expired) => Status::Expired,
            Some(Ending::Withdrawn | Ending::Abandoned) => Status::Withdrawn,
            Some(Ending::Drifted) => Status::Void,
            None if self.seq < epoch => Status::Void,
            None if self.expires(ttl).is_some_and(|end| now > end) => Status::Expired,
            None if self.retry.is_some_and(|retry| now > self.lapses(retry)) && !is_awaited() => {
                Status::Lapsed
            }
            None if self.is_granted() => Status::Granted,
            None => Status::Pending,
        }
    }
}
