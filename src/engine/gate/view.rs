//! The gate at one moment, for those who look and do not write.

use std::ops::Deref;
use std::time::Duration;

use super::limits::Limits;
use super::{Gate, Measure};
use crate::engine::policy::{self, Policy};
use crate::engine::state::{Question, Status};
use crate::engine::store::{self, Snapshot, Store};
use crate::engine::time::Timestamp;

#[derive(Clone, Debug)]
pub struct View {
    pub snapshot: Snapshot,
    /// The file on disk, attested or not.
    pub policy: Result<Policy, policy::Error>,
    store: Store,
}

impl Deref for View {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.snapshot
    }
}

impl Gate {
    /// Costs the same however long the log is, while only this program has written to it.
    pub fn view(&self) -> Result<View, store::Error> {
        Ok(View {
            snapshot: self.store.snapshot(|| self.moment())?,
            policy: self.store.policy(),
            store: self.store.clone(),
        })
    }
}

impl View {
    /// The policy, while the file on disk is the attested one.
    pub fn attested(&self) -> Option<&Policy> {
        self.policy
            .as_ref()
            .ok()
            .filter(|policy| self.state.attests(policy))
    }

    pub fn ttl(&self) -> Option<Duration> {
        self.attested()?.approval_ttl
    }

    /// Whether a hook is waiting on this question's bytes right now.
    pub fn is_awaited(&self, question: &Question) -> bool {
        question
            .payload_hash
            .is_some_and(|hash| self.store.is_awaited(hash))
    }

    pub fn status(&self, question: &Question) -> Status {
        question.status(self.now, self.state.epoch, self.ttl(), || {
            self.store.awaits_answer(question)
        })
    }

    /// The questions with this status, oldest first.
    pub fn with_status(&self, status: Status) -> Vec<&Question> {
        let mut all = self.questions.all();
        all.retain(|question| self.status(question) == status);
        all
    }

    /// When an answer stops being of use, unless a hook is still waiting then.
    pub fn deadline(&self, question: &Question) -> Option<Timestamp> {
        let lapses = question
            .retry
            .map(|retry| question.lapses(retry))
            .filter(|lapses| *lapses >= self.now);
        question.expires(self.ttl()).into_iter().chain(lapses).min()
    }

    /// How each budget of the attested policy stands.
    pub fn budgets(&self) -> Vec<Measure> {
        let measure = |policy| {
            Limits {
                policy,
                state: &self.state,
                now: self.now,
            }
            .measure(&[])
        };
        self.attested().map(measure).unwrap_or_default()
    }
}
