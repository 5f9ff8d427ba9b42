//! How much agents did, and how often they had to wait for a person.

use std::collections::BTreeMap;
use std::fs::File;

use rustc_hash::FxHashMap;
use serde::Serialize;
use time::Date;

use crate::engine::class::Class;
use crate::engine::gate::Gate;
use crate::engine::history::{Decision, Outcome, Row};
use crate::engine::policy::{Level, Policy};
use crate::engine::state::Terms;
use crate::engine::time::millis;

/// Agents choose their own names, so past this many the rest are counted together.
const MOST_NAMES: usize = 4096;
const OTHERS: &str = "(others)";
/// Fewer grants than this are no habit.
const HABITUAL: u64 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub calls: u64,
    /// Calls that were put to a person.
    pub asked: u64,
    pub granted: u64,
    /// Rejected, or granted and then revoked.
    pub denied: u64,
    pub refused: u64,
    pub failed: u64,
    /// From question to answer, for the questions that a person answered.
    pub waited_ms: i64,
}

impl Counts {
    fn of(row: &Row, was_asked: bool) -> Self {
        let asked = |holds: bool| u64::from(was_asked && holds);
        let waited = row.waited().filter(|_| was_asked && row.person().is_some());
        Self {
            calls: 1,
            asked: asked(true),
            granted: asked(row.decision == Decision::Granted),
            denied: asked(matches!(
                row.decision,
                Decision::Rejected | Decision::Revoked
            )),
            refused: u64::from(row.decision == Decision::Refused),
            failed: u64::from(row.outcome == Outcome::Failed),
            waited_ms: waited.map_or(0, millis),
        }
    }

    fn add(&mut self, more: Self) {
        self.calls += more.calls;
        self.asked += more.asked;
        self.granted += more.granted;
        self.denied += more.denied;
        self.refused += more.refused;
        self.failed += more.failed;
        self.waited_ms = self.waited_ms.saturating_add(more.waited_ms);
    }
}

#[derive(Default)]
pub struct Report {
    pub total: Counts,
    pub agents: FxHashMap<String, Counts>,
    pub classes: FxHashMap<String, Counts>,
    pub days: BTreeMap<Date, Counts>,
    /// The questions about each program that has no rule, and about each tool that has no class.
    programs: FxHashMap<String, Counts>,
    tools: FxHashMap<String, Counts>,
}

/// A question that has only ever been granted, and the line of policy that would end it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Habit {
    pub about: String,
    pub granted: u64,
    pub waited_ms: i64,
    /// The key of the policy that the line goes under.
    pub under: &'static str,
    pub rule: String,
}

fn count(table: &mut FxHashMap<String, Counts>, name: &str, counts: Counts) {
    if let Some(known) = table.get_mut(name) {
        return known.add(counts);
    }
    let name = if table.len() < MOST_NAMES {
        name
    } else {
        OTHERS
    };
    table.entry(name.into()).or_default().add(counts);
}

impl Report {
    /// Counts a call that was made on `day`. `log` is the one that the row came from.
    pub fn add(&mut self, row: &Row, day: Date, gate: &Gate, log: &File) {
        let counts = Counts::of(row, row.asked.is_some());
        self.total.add(counts);
        self.days.entry(day).or_default().add(counts);
        count(&mut self.agents, &row.actor, counts);
        for part in &row.parts {
            count(&mut self.classes, &part.class, Counts::of(row, part.asked));
            if part.asked && part.class == Class::TOOL_UNMAPPED.as_str() {
                count(&mut self.tools, &row.tool, counts);
            } else if part.asked && part.class == Class::EXEC_UNCLASSIFIED.as_str() {
                let call = gate
                    .details(log, &row.line)
                    .ok()
                    .and_then(|details| details.circumstances);
                let mut findings = call.map(|call| call.findings).unwrap_or_default();
                findings.retain(|finding| finding.class == Class::EXEC_UNCLASSIFIED);
                findings.sort_by(|a, b| a.rule.cmp(&b.rule));
                findings.dedup_by(|a, b| a.rule == b.rule);
                for finding in findings {
                    count(&mut self.programs, &finding.rule, counts);
                }
            }
        }
    }

    /// The habits that `policy` still asks about, the most frequent first.
    pub fn habits(&self, policy: &Policy) -> Vec<Habit> {
        let for_class = |name: &str| {
            let class: Class = name.parse().ok()?;
            // One line would let through far more than was ever granted.
            let is_catch_all = class.is_under("exec") && class != Class::EXEC_LOCAL
                || class == Class::TOOL_UNMAPPED;
            let can_loosen =
                Terms::may_cover(&class) && class != Class::WRITE_GUARDED && !is_catch_all;
            (can_loosen && policy.resolve(&class).level == Level::Manual)
                .then(|| format!("{class}: {{ autonomy: supervised }}"))
        };
        let mapping = |mapped: &[(String, Class)], name: &str| {
            let is_new = !name.is_empty() && mapped.iter().all(|(known, _)| known != name);
            is_new.then(|| format!("{}: {}", serde_json::Value::from(name), Class::EXEC_LOCAL))
        };
        let settings = &policy.classifier;
        let mut habits: Vec<_> = habits_in(&self.classes, "classes", for_class)
            .chain(habits_in(&self.programs, "commands", |name| {
                mapping(&settings.commands, name)
            }))
            .chain(habits_in(&self.tools, "tools", |name| {
                mapping(&settings.tools, name)
            }))
            .collect();
        habits.sort_by(|a, b| (b.granted, &a.about).cmp(&(a.granted, &b.about)));
        habits
    }
}

fn habits_in(
    table: &FxHashMap<String, Counts>,
    under: &'static str,
    rule: impl Fn(&str) -> Option<String>,
) -> impl Iterator<Item = Habit> {
    let habitual = table.iter().filter(|(name, counts)| {
        counts.granted >= HABITUAL && counts.denied == 0 && *name != OTHERS
    });
    habitual.filter_map(move |(name, counts)| {
        Some(Habit {
            about: name.clone(),
            granted: counts.granted,
            waited_ms: counts.waited_ms,
            under,
            rule: rule(name)?,
        })
    })
}
