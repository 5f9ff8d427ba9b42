//! Which past calls a draft policy would have treated differently.

use std::collections::BTreeMap;
use std::fs::File;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Filter;
use super::reclassify::{Classes, Reclassifier};
use crate::engine::class::Class;
use crate::engine::gate::Gate;
use crate::engine::history::{Decider, Decision, Row};
use crate::engine::policy::{Level, Policy};
use crate::engine::store;
use crate::engine::verdict::Code;

/// How many classes are remembered.
const REMEMBERED: usize = 1 << 15;
/// How many calls are classified again at a time.
const BATCH: usize = 1024;

/// The strictest is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Treatment {
    Runs,
    Supervised,
    SometimesAsks,
    Asks,
    Refused,
}

impl From<Level> for Treatment {
    fn from(level: Level) -> Self {
        match level {
            Level::Autonomous => Self::Runs,
            Level::Supervised => Self::Supervised,
            Level::SupervisedLive => Self::SometimesAsks,
            Level::Manual => Self::Asks,
            Level::HumanOnly => Self::Refused,
        }
    }
}

/// The calls of the same classes that would change in the same way.
#[derive(Clone, Debug)]
pub struct Change {
    pub before: Treatment,
    pub after: Treatment,
    /// The classes that decided, when it loosens, or that would, when it tightens.
    pub classes: String,
    pub calls: u64,
    /// How many of them a person said no to.
    pub denied: u64,
    /// The first of them, each with a summary of its own.
    pub examples: Vec<Row>,
}

impl Change {
    pub fn loosens(&self) -> bool {
        self.after < self.before
    }
}

pub struct Replay<'a> {
    gate: &'a Gate,
    log: File,
    draft: &'a Policy,
    most_examples: usize,
    treatments: FxHashMap<String, Treatment>,
    changes: BTreeMap<(Treatment, Treatment, String), Change>,
    pub calls: u64,
    /// Calls of which too little was kept to classify them again. Their recorded classes were used.
    pub unclassifiable: u64,
}

impl<'a> Replay<'a> {
    /// Tries `draft` on the calls that `filter` admits. `current` is the policy in force.
    pub fn run(
        gate: &'a Gate,
        (current, draft): (Option<&'a Policy>, &'a Policy),
        filter: &Filter,
        most_examples: usize,
    ) -> Result<Self, store::Error> {
        let mut replay = Self {
            gate,
            log: gate.store.open_log()?,
            draft,
            most_examples,
            treatments: FxHashMap::default(),
            changes: BTreeMap::new(),
            calls: 0,
            unclassifiable: 0,
        };
        let mut reclassifier = current.and_then(|current| Reclassifier::new(gate, current, draft));
        let mut batch = Vec::new();
        gate.each_call(|row| match &mut reclassifier {
            _ if !filter.admits(row) => {}
            None => replay.add(row, None),
            Some(reclassifier) => {
                batch.push(row.clone());
                if batch.len() == BATCH {
                    replay.add_anew(&std::mem::take(&mut batch), reclassifier);
                }
            }
        })?;
        if let Some(reclassifier) = &mut reclassifier {
            replay.add_anew(&batch, reclassifier);
        }
        Ok(replay)
    }

    fn add_anew(&mut self, rows: &[Row], reclassifier: &mut Reclassifier) {
        for (row, classes) in rows.iter().zip(reclassifier.all(rows)) {
            self.unclassifiable += u64::from(classes.is_none());
            self.add(row, classes);
        }
    }

    fn add(&mut self, row: &Row, anew: Classes) {
        self.calls += 1;
        let classes = || {
            let recorded = row.classes().filter(|_| anew.is_none());
            anew.iter().flatten().map(String::as_str).chain(recorded)
        };
        let Some(after) = classes().map(|class| self.treatment(class)).max() else {
            return;
        };
        let Some(before) = self.recorded(row, after).filter(|before| *before != after) else {
            return;
        };
        let deciding: Vec<_> = if after > before {
            classes()
                .filter(|class| self.treatment(class) == after)
                .collect()
        } else {
            let asked = row.parts.iter().filter(|part| {
                part.asked || (row.asked.is_none() && part.level != Level::Autonomous.as_str())
            });
            asked.map(|part| part.class.as_str()).collect()
        };
        let change = self
            .changes
            .entry((before, after, deciding.join(", ")))
            .or_insert_with_key(|(.., classes)| Change {
                before,
                after,
                classes: classes.clone(),
                calls: 0,
                denied: 0,
                examples: Vec::new(),
            });
        change.calls += 1;
        change.denied += u64::from(matches!(
            row.decision,
            Decision::Rejected | Decision::Revoked
        ));
        if change.examples.len() < self.most_examples
            && change
                .examples
                .iter()
                .all(|example| example.summary != row.summary)
        {
            change.examples.push(row.clone());
        }
    }

    /// Those that loosen come first, and among them those that a person had denied.
    pub fn changes(&self) -> Vec<&Change> {
        let mut changes: Vec<_> = self.changes.values().collect();
        changes.sort_by_key(|change| {
            std::cmp::Reverse((change.loosens(), change.denied > 0, change.calls))
        });
        changes
    }

    fn treatment(&mut self, name: &str) -> Treatment {
        if let Some(known) = self.treatments.get(name) {
            return *known;
        }
        let ruling = name.parse().map(|class: Class| self.draft.resolve(&class));
        let treatment = match ruling {
            Ok(ruling) if ruling.level == Level::Manual && self.draft.unattended => {
                Treatment::Refused
            }
            Ok(ruling) if ruling.refusal.is_none() => ruling.level.into(),
            _ => Treatment::Refused,
        };
        if self.treatments.len() < REMEMBERED {
            self.treatments.insert(name.into(), treatment);
        }
        treatment
    }

    /// How the policy of its day treated the call. Where the log cannot tell, as when a budget, a
    /// window or a run of failures decided, there is none, or the nearest to `after` that fits.
    fn recorded(&self, row: &Row, after: Treatment) -> Option<Treatment> {
        let levels = row.parts.iter().map(|part| {
            Level::ALL
                .into_iter()
                .find(|level| level.as_str() == part.level)
        });
        if let Some(level) = levels
            .clone()
            .flatten()
            .max()
            .filter(|_| levels.clone().all(|level| level.is_some()))
        {
            return Some(level.into());
        }
        let is_floored = || {
            let details = self.gate.details(&self.log, &row.line).ok();
            details
                .and_then(|details| details.circumstances?.floor)
                .is_some()
        };
        match &row.decider {
            Decider::Refusal(code) if code == Code::BudgetExceeded.as_str() => None,
            Decider::Refusal(_) => Some(Treatment::Refused),
            Decider::Window { .. } => Some(after.min(Treatment::Asks)),
            Decider::Policy => Some(after.min(Treatment::Supervised)),
            _ if after == Treatment::SometimesAsks || (after < Treatment::Asks && is_floored()) => {
                None
            }
            _ => Some(Treatment::Asks),
        }
    }
}
