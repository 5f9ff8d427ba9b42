//! Budgets and limits, measured from the log.

use std::fmt;

use serde::Serialize;
use serde_json::json;

use crate::engine::actor::Actor;
use crate::engine::class::Class;
use crate::engine::log::{Draft, Event};
use crate::engine::money::dollars;
use crate::engine::policy::{Limit, Policy, Rule};
use crate::engine::state::{Question, Questions, State, Use};
use crate::engine::time::Timestamp;
use crate::engine::verdict::{Code, Denial};

const ROLLING: &str = "rolling-24h";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Request,
    Grant,
    Execution,
}

/// One limit against what has been used, in the shape that `budget.exceeded` records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Measure {
    /// The budget's name or the rule's pattern, a dot, and the limit's name.
    pub limit: String,
    pub scope: &'static str,
    pub window: &'static str,
    pub consumed: String,
    pub requested: String,
    pub remaining: String,
    pub pass: bool,
}

/// A class, its cost in millionths of a dollar, and whether the global count of actions includes it.
pub(super) type Charge<'a> = (&'a Class, u64, bool);

pub(super) struct Limits<'a> {
    pub policy: &'a Policy,
    pub state: &'a State,
    pub now: Timestamp,
}

/// The limits that a call would break.
pub(super) struct Excess {
    class: Class,
    failed: Vec<Measure>,
}

impl Limits<'_> {
    /// Every budget and limit on spending that `charges` touch. With no charges, every one there is.
    pub fn measure(&self, charges: &[Charge]) -> Vec<Measure> {
        let mut measures = Vec::new();
        for (name, limits) in &self.policy.budgets {
            let wanted = charges
                .iter()
                .map(|(_, cost, counts)| Use {
                    count: u64::from(*counts),
                    cost: *cost,
                })
                .sum();
            let used = self.state.charged_globally(self.now);
            measures.extend(
                limits
                    .iter()
                    .filter_map(|limit| measure(name, "global", limit, used, wanted)),
            );
        }
        for rule in self.limited_rules() {
            let own = charges
                .iter()
                .filter(|(class, ..)| self.governs(rule, class.as_str()));
            let wanted: Use = own
                .map(|(_, cost, _)| Use {
                    count: 1,
                    cost: *cost,
                })
                .sum();
            if wanted.count > 0 || charges.is_empty() {
                let used = self
                    .state
                    .charged(self.now, |class| self.governs(rule, class));
                measures.extend(rule.limits.iter().filter_map(|limit| {
                    measure(rule.pattern.as_str(), "class", limit, used, wanted)
                }));
            }
        }
        measures
    }

    pub fn excess(&self, charges: &[Charge]) -> Option<Excess> {
        let mut failed = self.measure(charges);
        failed.retain(|measure| !measure.pass);
        let (class, ..) = charges.first().filter(|_| !failed.is_empty())?;
        Some(Excess {
            class: (*class).clone(),
            failed,
        })
    }

    /// The denial for a new question about `classes`, if too many wait or `actor` asks too often.
    pub fn crowding<'q>(
        &self,
        classes: impl Iterator<Item = &'q Class> + Clone,
        actor: &str,
        questions: &Questions,
        pending: &dyn Fn() -> Vec<&'q Question>,
    ) -> Option<Denial> {
        let global = self
            .policy
            .budgets
            .iter()
            .map(|(name, limits)| (name.as_str(), None, limits));
        let rules = self.limited_rules().filter(|rule| {
            classes
                .clone()
                .any(|class| self.governs(rule, class.as_str()))
        });
        let mut scopes =
            global.chain(rules.map(|rule| (rule.pattern.as_str(), Some(rule), &rule.limits)));
        let asked = classes
            .clone()
            .map(Class::as_str)
            .collect::<Vec<_>>()
            .join(", ");
        scopes.find_map(|(name, rule, limits)| {
            let pooled = |class: &str| rule.is_none_or(|rule| self.governs(rule, class));
            let waiting = || pending().iter().filter(|question| question.classes().any(|class| pooled(class.as_str()))).count() as u64;
            limits.iter().find_map(|limit| match *limit {
                Limit::MaxPending(most) if waiting() >= most => Some(Denial::new(
                    Code::QueueFull,
                    format!("{asked} needs a person, and {name}.max_pending allows only {most} waiting. Retry once a person has answered some"),
                )),
                Limit::RequestsPerHour(most) if questions.requests_by(actor, self.now, pooled) >= most => Some(Denial::new(
                    Code::RateLimited,
                    format!("{asked} needs a person, and {name}.requests_per_hour allows only {most}. Retry later"),
                )),
                _ => None,
            })
        })
    }

    fn limited_rules(&self) -> impl Iterator<Item = &Rule> {
        self.policy
            .rules
            .iter()
            .filter(|rule| !rule.limits.is_empty())
    }

    /// A rule's limits pool over the classes for which it wins.
    fn governs(&self, rule: &Rule, class: &str) -> bool {
        class.parse().is_ok_and(|class| {
            self.policy
                .resolve(&class)
                .rule
                .is_some_and(|winner| winner.pattern == rule.pattern)
        })
    }
}

/// Limits on the queue are no matter of spending, and give `None`.
fn measure(
    name: &str,
    scope: &'static str,
    limit: &Limit,
    used: Use,
    wanted: Use,
) -> Option<Measure> {
    const ONE: i128 = 1_000_000;
    let (window, unit, most, consumed, requested) = match *limit {
        Limit::DailyActions(most) => (ROLLING, ONE, most, used.count, wanted.count),
        Limit::DailyUsd(most) => (ROLLING, 1, most, used.cost, wanted.cost),
        Limit::PerActionUsd(most) => ("per-action", 1, most, 0, wanted.cost),
        Limit::Unknown(_) => ("per-action", ONE, 0, 0, 1),
        Limit::MaxPending(_) | Limit::RequestsPerHour(_) => return None,
    };
    let [most, consumed, requested] =
        [most, consumed, requested].map(|amount| i128::from(amount) * unit);
    let remaining = most - consumed - requested;
    let exempt = matches!(limit, Limit::DailyActions(_))
        && requested == 0
        && wanted.cost == 0
        && consumed > most;
    let [consumed, requested, left] = [consumed, requested, remaining].map(dollars);
    Some(Measure {
        limit: format!("{name}.{}", limit.name()),
        scope,
        window,
        consumed,
        requested,
        remaining: left,
        pass: remaining >= 0 || exempt,
    })
}

impl Excess {
    pub fn denial(&self) -> Denial {
        let rolls = |measure: &Measure| measure.window == ROLLING;
        let next = if self.failed.iter().all(rolls) {
            "Wait for the day to roll on, or ask a person to raise it"
        } else {
            "Waiting will not help: ask a person to raise it, or to correct its name if the gate has no such limit"
        };
        Denial::new(Code::BudgetExceeded, format!("{self}. {next}"))
    }

    pub fn record(&self, actor: &Actor, task: &str, stage: Stage) -> Draft {
        let payload = json!({ "class": self.class, "est_cost_usd": "0", "stage": stage, "verdicts": self.failed });
        Draft::new(Event::BudgetExceeded, actor, payload)
            .about(task, &format!("{task}:{}", self.class))
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self
            .failed
            .iter()
            .map(|measure| format!("{} ({} used)", measure.limit, measure.consumed));
        write!(
            f,
            "{} would exceed {}",
            self.class,
            each.collect::<Vec<_>>().join(" and ")
        )
    }
}
