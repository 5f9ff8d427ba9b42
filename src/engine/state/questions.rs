//! The live questions, the standing grants and the samples that await review.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Ask, Ending, Grant, Question, Retry, Settlement, Standing, State, Tally};
use crate::engine::actor::Role;
use crate::engine::digest::Digest;
use crate::engine::log::{Event, Field, Record};
use crate::engine::time::{HOUR, Timestamp};

/// How long a settled question is kept, for the hook that waits on it and for a quick retry.
const REMEMBERED: Duration = Duration::from_mins(2);
/// Past this many, only denials are kept that long. A hook whose question is gone asks anew.
const MOST_SETTLED: usize = 32;
const PRUNED_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Questions {
    /// By task. A request that is no hook's stands alone, under its action key.
    live: BTreeMap<String, Question>,
    standing: Vec<Standing>,
    /// By the `seq` of the `audit.sampled` record.
    samples: BTreeMap<u64, Sample>,
    /// Requests in the last hour, by actor and class.
    requests: BTreeMap<(String, String), Tally>,
    pruned: Timestamp,
}

/// A supervised start that was drawn for review.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub seq: u64,
    pub line: Range<u64>,
}

impl Questions {
    /// Whether [`Self::apply`] could do anything with `record`.
    pub fn concern(record: &Record) -> bool {
        use Event::*;
        match record.event {
            Requested | Granted | Rejected | Expired | Revoked | Withdrawn | Sampled | Reviewed
            | PolicyUpdated => true,
            // Our own starts name their level, and spend only the grant that they name.
            Started => record.has(Field::GrantSeq) || !record.has(Field::Autonomy),
            _ => false,
        }
    }

    /// Folds in the record that `state` has just taken.
    pub fn apply(&mut self, record: &Record, state: &State) {
        if !Self::concern(record) || state.disregards(record) {
            return;
        }
        match record.event {
            Event::Requested => self.request(record, state),
            Event::Granted => self.grant(record),
            Event::Started => self.settle(record, Ending::Spent),
            Event::Rejected => self.settle(record, Ending::Rejected),
            Event::Expired => self.settle(record, Ending::Expired),
            Event::Withdrawn => self.settle(record, withdrawal(record)),
            Event::Revoked => {
                self.standing.retain(|standing| {
                    record
                        .text(Field::Task)
                        .is_none_or(|task| task != standing.task)
                });
                self.settle(record, Ending::Revoked);
            }
            Event::Sampled => drop(self.samples.insert(
                record.seq,
                Sample {
                    seq: record.seq,
                    line: record.bytes.clone(),
                },
            )),
            Event::Reviewed => drop(
                record
                    .payload()
                    .map(|Review { subject_seq }| self.samples.remove(&subject_seq)),
            ),
            _ if record.is_repair() || state.signers_since == record.seq => self.standing.clear(),
            _ => {}
        }
        if state.time > self.pruned + PRUNED_EVERY {
            self.prune(state);
        }
    }

    pub(super) fn set_back(&mut self, clock: Timestamp) {
        self.standing.retain(|it| it.terms.until.is_none());
        for end in self.live.values_mut().flat_map(|it| &mut it.settlement) {
            end.ts = end.ts.min(clock);
        }
        let tallies = self.requests.values_mut();
        tallies.for_each(|tally| tally.set_back(clock));
        self.pruned = clock;
    }

    fn request(&mut self, record: &Record, state: &State) {
        let (Some(task), Some(action_key)) =
            (record.string(Field::Task), record.string(Field::ActionKey))
        else {
            return;
        };
        let Some(class) = record.parsed(Field::Class) else {
            return;
        };
        let ask = Ask {
            class,
            action_key,
            seq: record.seq,
            cost: record.cost(),
            grant: None,
        };
        let actor = record.actor().into_owned();
        self.requests
            .entry((actor.clone(), ask.class.to_string()))
            .or_default()
            .add(state.time, 0, HOUR);

        let by_hook =
            record.raw(Field::Execution) == Some(r#""harness""#) && !task.starts_with("propose:");
        let payload_hash = record.parsed(Field::PayloadHash).filter(|_| by_hook);
        let name = if by_hook {
            task.clone()
        } else {
            ask.action_key.clone()
        };
        let sibling = self.live.get_mut(&name).filter(|open| {
            (&open.actor, open.payload_hash, &open.settlement) == (&actor, payload_hash, &None)
                && open
                    .asks
                    .iter()
                    .all(|other| other.action_key != ask.action_key)
        });
        if let Some(question) = sibling {
            return question.asks.push(ask);
        }
        let timing: Timing = record.payload().unwrap_or_default();
        let span = |millis: Option<u64>| millis.map(Duration::from_millis);
        let question = Question {
            id: self.free_id(record.hash),
            task,
            actor,
            payload_hash,
            seq: record.seq,
            requested: record.ts,
            line: record.bytes.clone(),
            cap: span(timing.harness_cap_ms),
            retry: span(timing.wait_ms)
                .zip(span(timing.grace_ms))
                .map(|(wait, grace)| Retry { wait, grace }),
            asks: vec![ask],
            settlement: None,
        };
        self.live.insert(name, question);
    }

    /// A request can be made to share its hash's first digits with another. It then gets more.
    fn free_id(&self, hash: Digest) -> String {
        let standing = self.standing.iter().map(|standing| &standing.id);
        let taken = self.live.values().map(|it| &it.id).chain(standing);
        let is_free = |id: &&str| taken.clone().all(|taken| taken != id);
        let mut ids = (Digest::SHORT..64).map(|digits| hash.prefix(digits));
        ids.find(is_free).unwrap_or(hash.as_str()).into()
    }

    /// The unsettled question that `record` is about, and which of its classes.
    fn subject(&mut self, record: &Record) -> Option<(&mut Question, usize)> {
        let (task, key) = (record.text(Field::Task)?, record.text(Field::ActionKey)?);
        // The task comes first, or a forged request under the key would take a hook's spends.
        let has_key = |question: &Question| question.asks.iter().any(|ask| ask.action_key == key);
        let name = if self.live.get(&*task).is_some_and(has_key) {
            &task
        } else {
            &key
        };
        let question = self
            .live
            .get_mut(&**name)
            .filter(|question| question.settlement.is_none())?;
        let ask = question.asks.iter().position(|ask| ask.action_key == key)?;
        Some((question, ask))
    }

    fn grant(&mut self, record: &Record) {
        let Some((question, ask)) = self.subject(record) else {
            return;
        };
        if question.payload_hash.is_some()
            && question.payload_hash != record.parsed(Field::PayloadHash)
        {
            return;
        }
        let Some(ask) = question.asks.get_mut(ask).filter(|ask| ask.grant.is_none()) else {
            return;
        };
        ask.grant = Some(Grant {
            seq: record.seq,
            by: record.actor().into(),
            ts: record.ts,
            line: record.bytes.clone(),
        });
        let standing = Standing::made_by(record, question);
        self.standing.extend(standing);
    }

    fn settle(&mut self, record: &Record, how: Ending) {
        if let Some((question, _)) = self.subject(record) {
            let (by, note) = (record.actor().into(), record.string(Field::Note));
            question.settlement = Some(Settlement {
                how,
                by,
                seq: record.seq,
                ts: record.ts,
                note,
            });
        }
    }

    /// Goes by the log's own time, so that a replay prunes exactly as the cache did.
    fn prune(&mut self, state: &State) {
        let now = state.time;
        let previous = std::mem::replace(&mut self.pruned, now);
        let settled = self
            .live
            .values()
            .filter_map(|question| question.settlement.as_ref());
        let mut ends: Vec<_> = settled.map(|settlement| settlement.ts).collect();
        ends.sort_unstable();
        let crowded_out = ends
            .into_iter()
            .nth_back(MOST_SETTLED)
            .map(|end| end.min(previous));
        self.live.retain(|_, question| match &question.settlement {
            Some(Settlement { how, ts, .. }) => {
                now <= *ts + REMEMBERED && (*how == Ending::Rejected || Some(*ts) > crowded_out)
            }
            None if question.is_granted() => {
                question.seq > state.epoch
                    && question
                        .retry
                        .is_none_or(|retry| now <= question.lapses(retry) + REMEMBERED)
            }
            None => true,
        });
        self.standing.retain(|standing| standing.lasts(now));
        self.requests.retain(|_, tally| !tally.is_over(now, HOUR));
    }

    /// Every question that is unsettled or lately settled, oldest first.
    pub fn all(&self) -> Vec<&Question> {
        self.matching(|_| true)
    }

    fn matching(&self, wanted: impl Fn(&&Question) -> bool) -> Vec<&Question> {
        let mut all: Vec<_> = self.live.values().filter(wanted).collect();
        all.sort_by_key(|question| question.seq);
        all
    }

    /// The question whose task is `task`, if its first request is record `seq`.
    pub fn get(&self, task: &str, seq: u64) -> Option<&Question> {
        self.live.get(task).filter(|question| question.seq == seq)
    }

    /// The question whose first request is on this line of the log.
    pub fn on_line(&self, line: &Range<u64>) -> Option<&Question> {
        self.live.values().find(|question| question.line == *line)
    }

    /// The questions that `id` names: by short id, task or any action key.
    ///
    /// Whoever writes a request chooses its task and keys, so those never pass for a short id.
    pub fn named(&self, id: &str) -> Vec<&Question> {
        if Digest::is_prefix(id) {
            return self.matching(|question| question.id == id);
        }
        self.matching(|it| it.task == id || it.asks.iter().any(|ask| ask.action_key == id))
    }

    /// What `actor` has asked about these bytes, oldest first.
    pub fn about(&self, actor: &str, payload: Digest) -> Vec<&Question> {
        self.matching(|question| question.payload_hash == Some(payload) && question.actor == actor)
    }

    /// Whether a new question must not take this task's name.
    pub fn uses_task(&self, task: &str) -> bool {
        self.live.contains_key(task) || self.standing.iter().any(|standing| standing.task == task)
    }

    pub fn standing(&self, now: Timestamp) -> impl Iterator<Item = &Standing> {
        self.standing
            .iter()
            .filter(move |standing| standing.lasts(now))
    }

    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.samples.values()
    }

    /// How many requests `actor` made in the last hour, of the classes that `pooled` picks.
    pub fn requests_by(&self, actor: &str, now: Timestamp, pooled: impl Fn(&str) -> bool) -> u64 {
        let tallies = self
            .requests
            .iter()
            .filter(|((by, class), _)| by == actor && pooled(class));
        tallies.map(|(_, tally)| tally.total(now, HOUR).count).sum()
    }
}

#[derive(Default, Deserialize)]
struct Timing {
    harness_cap_ms: Option<u64>,
    wait_ms: Option<u64>,
    grace_ms: Option<u64>,
}

#[derive(Deserialize)]
struct Review {
    subject_seq: u64,
}

fn withdrawal(record: &Record) -> Ending {
    #[derive(Deserialize)]
    struct Withdrawal {
        abandoned: bool,
    }
    match record.payload() {
        _ if record.role == Role::System => Ending::Drifted,
        Some(Withdrawal { abandoned: true }) => Ending::Abandoned,
        _ => Ending::Withdrawn,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::log::{Batch, Draft, Position};

    #[test]
    fn requests_whose_hashes_start_alike_get_different_ids() {
        let mut batch = Batch::new(Position::default(), Timestamp::default());
        let (agent, mut questions) = ("agent:a".parse().unwrap(), Questions::default());
        for (task, last) in [("one", "0"), ("two", "1")] {
            let draft = Draft::new(Event::Requested, &agent, json!({ "class": "deps.add" }));
            batch.push(draft.about(task, task)).unwrap();
            let mut record = batch.records().last().unwrap().clone();
            record.hash = format!("aaaaaaaa{}", last.repeat(56)).parse().unwrap();
            questions.apply(&record, &State::default());
        }
        for (id, task) in [("aaaaaaaa", "one"), ("aaaaaaaa1", "two")] {
            let named = questions.named(id).into_iter();
            assert_eq!(Vec::from_iter(named.map(|it| &it.task)), [task]);
        }
    }
}
