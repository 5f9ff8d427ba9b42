//! A policy: its rules while it is the attested one, and otherwise how it differs from that.

use ratatui::style::Style;

use super::Body;
use super::diff::Diff;
use crate::engine::digest::Digest;
use crate::engine::policy::{Level, Policy, Rule};
use crate::tui::doc::{Doc, Lead};
use crate::tui::project::Project;
use crate::tui::text::text;
use crate::tui::theme::{ACCENT, BAD, CAUTION, FAINT, GOOD, PLAIN, STRONG};

const LEVELS: [(Level, &str, Style); 5] = [
    (Level::HumanOnly, "refused", BAD),
    (Level::Manual, "asks a person", CAUTION),
    (Level::SupervisedLive, "a drawn share asks", ACCENT),
    (Level::Supervised, "runs, and is kept for review", ACCENT),
    (Level::Autonomous, "runs unasked", GOOD),
];

pub fn read(project: &Project, raw: bool) -> Body {
    let mut body = Body::default();
    let Some(rules) = &project.rules else {
        return body;
    };
    if let Some(policy) = rules.attested().filter(|_| !raw) {
        write_rules(&mut body.doc, policy);
        return body;
    }
    let bytes = Policy::read(&project.gate.store.location.policy);
    let Ok(Ok(now)) = bytes.map(String::from_utf8) else {
        return body;
    };
    body.bound = Some(Digest::of(&now));
    let attested = rules.attestation.as_ref().filter(|_| !raw);
    let before = attested.and_then(|attestation| project.gate.attested_text(attestation));
    match before.filter(|before| *before != now) {
        Some(before) => {
            let diff = Diff::of(&before, &now);
            body.doc.fact(
                "Changes",
                &diff.counts().and("  since it was attested", PLAIN),
            );
            diff.write(&mut body.doc);
        }
        None => body
            .doc
            .quote(now.strip_suffix('\n').unwrap_or(&now), PLAIN),
    }
    body
}

fn write_rules(doc: &mut Doc, policy: &Policy) {
    let widest = policy
        .rules
        .iter()
        .map(|rule| rule.pattern.as_str().len())
        .max();
    let column = widest.unwrap_or(0).clamp(14, 34) + 4;
    for (level, meaning, style) in LEVELS {
        let mut rules: Vec<_> = policy
            .rules
            .iter()
            .filter(|rule| rule.level == level)
            .collect();
        rules.sort_by_key(|rule| rule.line);
        if rules.is_empty() && policy.default_level != level {
            continue;
        }
        doc.start_hunk();
        let heading = text(level.as_str(), style.bold()).and(format!("  {meaning}"), FAINT);
        doc.line(Lead::None, &heading);
        for rule in rules {
            let name = text(format!("  {}  ", rule.pattern), PLAIN).padded(column);
            let line = name.and(format!("line {}", rule.line), FAINT);
            doc.line(Lead::None, &line.and(conditions(rule), STRONG));
        }
        if policy.default_level == level {
            doc.say("  anything else", PLAIN.italic());
        }
        doc.blank();
    }
}

fn conditions(rule: &Rule) -> String {
    let approvers =
        (!rule.approvers.is_empty()).then(|| format!("only {}", rule.approvers.join(", ")));
    let live = rule
        .live_rate
        .map(|rate| format!("asks at a rate of {rate}"));
    let sampled = rule
        .retro_rate
        .map(|rate| format!("sampled at a rate of {rate}"));
    let limits = rule.limits.iter().map(|limit| limit.name().to_owned());
    let all = approvers
        .into_iter()
        .chain(live)
        .chain(sampled)
        .chain(limits);
    all.map(|condition| format!("  {condition}")).collect()
}
