//! From a class to its level, and why.

use serde::Serialize;

use super::{Level, Policy, Rule};
use crate::engine::actor::id_of;
use crate::engine::class::Class;
use crate::engine::classify::Settings;
use crate::engine::verdict::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provenance {
    Rule,
    Default,
    /// The rule of a related class.
    Inherited,
    /// A minimum that the gate holds whatever the policy says.
    Floor,
}

#[must_use]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ruling<'p> {
    pub level: Level,
    pub provenance: Provenance,
    /// The winning rule, which alone supplies approvers and limits.
    pub rule: Option<&'p Rule>,
    /// Set when the class is refused outright, with no question.
    pub refusal: Option<Code>,
}

/// Classes with side effects that approval.md does not have. A wildcard written for that program
/// must not let them run.
const ADDED: &[Class] = &[
    Class::VCS_DISCARD,
    Class::DATA_DELETE,
    Class::INFRA_CHANGE,
    Class::SYSTEM_ADMIN,
    Class::PROCESS_SIGNAL,
    Class::EXEC_SANDBOXED,
];

impl Rule {
    pub fn admits(&self, person: &str) -> bool {
        self.approvers.is_empty() || self.approvers.iter().any(|id| id == id_of(person))
    }
}

impl<'p> Ruling<'p> {
    fn at_least(self, level: Level) -> Self {
        if self.level >= level {
            self
        } else {
            Self {
                level,
                provenance: Provenance::Floor,
                ..self
            }
        }
    }

    fn refused(self, code: Code) -> Self {
        Self {
            refusal: Some(code),
            ..self.at_least(Level::Manual)
        }
    }

    fn inherited(self) -> Self {
        Self {
            provenance: Provenance::Inherited,
            ..self
        }
    }

    /// This ruling, unless `other` is stricter.
    fn or_stricter(self, other: Self) -> Self {
        if other.level > self.level {
            other
        } else {
            self
        }
    }

    /// Whether the rule's `approvers` let this person grant.
    pub fn admits(&self, person: &str) -> bool {
        self.rule.is_none_or(|rule| rule.admits(person))
    }

    /// Where the level comes from, in a few words.
    pub fn source(&self) -> String {
        match (self.provenance, self.rule) {
            (Provenance::Floor, _) => "the gate's own minimum".into(),
            (_, Some(rule)) => format!("rule {}, line {}", rule.pattern, rule.line),
            (_, None) => "the policy's default".into(),
        }
    }
}

impl Policy {
    pub fn resolve(&self, class: &Class) -> Ruling<'_> {
        let ruling = self.with_floors(class);
        if ruling.level == Level::HumanOnly {
            ruling.refused(Code::HumanOnly)
        } else {
            ruling
        }
    }

    /// As [`Self::resolve`], for an action that is declared irreversible.
    pub fn resolve_irreversible(&self, class: &Class) -> Ruling<'_> {
        let ruling = self.resolve(class);
        let rank = ruling.rule.map(|rule| rule.pattern.specificity());
        let mut top = self
            .matching(class)
            .filter(|rule| Some(rule.pattern.specificity()) == rank)
            .peekable();
        if top.peek().is_some() && top.all(|rule| rule.allow_irreversible) {
            ruling
        } else {
            ruling.at_least(Level::Manual)
        }
    }

    /// The rules that match `class`, the winner first.
    pub fn matching<'p>(&'p self, class: &Class) -> impl Iterator<Item = &'p Rule> {
        self.rules
            .iter()
            .filter(|rule| rule.pattern.matches(class.as_str()))
    }

    /// Each rule that no class of ours or of this policy's meets, with the built-in class that it
    /// is a slip away from. It may still be meant for approval.md, where any name is a class.
    pub fn misspelt(&self) -> impl Iterator<Item = (&Rule, &'static Class)> {
        let built_in = || Class::BUILT_IN.iter().map(|(class, _)| class);
        let Settings {
            commands,
            tools,
            protected,
            ..
        } = &self.classifier;
        let own = commands.iter().chain(tools).chain(protected);
        let known = own.map(|(_, class)| class);
        self.rules.iter().filter_map(move |rule| {
            let meets = |class: &Class| rule.pattern.matches(class.as_str());
            let pattern = rule.pattern.as_str();
            let slip = |class: &&Class| strsim::osa_distance(pattern, class.as_str());
            let is_known =
                pattern.contains('*') || built_in().any(meets) || known.clone().any(meets);
            let nearest = (!is_known).then(|| built_in().min_by_key(slip))??;
            (slip(&nearest) <= 2).then_some((rule, nearest))
        })
    }

    fn by_rule(&self, class: &Class) -> Ruling<'_> {
        let rule = self.matching(class).next();
        let (level, provenance) = rule.map_or((self.default_level, Provenance::Default), |rule| {
            (rule.level, Provenance::Rule)
        });
        Ruling {
            level,
            provenance,
            rule,
            refusal: None,
        }
    }

    fn with_floors(&self, class: &Class) -> Ruling<'_> {
        let ruling = self.by_rule(class);
        let matched = ruling.rule.is_some();
        let named = ruling
            .rule
            .is_some_and(|rule| rule.pattern.as_str() == class.as_str());
        let workspace = || self.by_rule(&Class::WRITE_WORKSPACE).inherited();
        match class.as_str() {
            "gate.decide" | "log.mutate" => ruling.at_least(Level::HumanOnly),
            "files.write.guarded" => ruling.at_least(Level::Manual),
            _ if named => ruling,
            "exec.opaque" => ruling.refused(Code::Opaque),
            "exec.unclassified" => ruling.refused(Code::Unclassified),
            "exec.local" if !matched => workspace(),
            "exec.local" => workspace().or_stricter(ruling),
            "files.write.out_of_scope" => ruling.or_stricter(workspace()),
            _ if ADDED.contains(class) => ruling.at_least(Level::Manual),
            _ if matched => ruling,
            "harness.tool.unmapped" => Ruling {
                level: self.unmapped_tool.unwrap_or(ruling.level),
                ..ruling
            },
            _ if class.is_under("harness.launch") => ruling.refused(Code::LaunchUnruled),
            name if name.starts_with("policy.edit.") => match self.by_rule(&Class::POLICY_EDIT) {
                parent if parent.rule.is_some() => parent.inherited(),
                _ => ruling,
            },
            _ => ruling,
        }
    }
}
