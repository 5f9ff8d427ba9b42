//! The facts about every kind of row but a question.

use ratatui::style::Style;

use super::detail::Facts;
use super::words::{self, clock};
use crate::engine::actor::id_of;
use crate::engine::gate::SampleDetails;
use crate::engine::history::Row;
use crate::engine::state::{Standing, Terms};
use crate::engine::time::{exact, rough};
use crate::tui::doc::{Doc, Lead};
use crate::tui::item::Item;
use crate::tui::model::Model;
use crate::tui::project::Project;
use crate::tui::text::text;
use crate::tui::theme::{BAD, CAUTION, FAINT, GOOD, PLAIN, STRONG};

fn titled(item: &Item, words: &str) -> Facts {
    let title = text(item.subject(), STRONG).and(words, PLAIN);
    Facts {
        title,
        ..Facts::default()
    }
}

fn in_project(doc: &mut Doc, project: &Project) {
    doc.fact("In", &text(project.tilde(project.root()), PLAIN));
}

/// The folder, host, rule and session that terms name all come from the agent's call.
pub fn write_terms(doc: &mut Doc, model: &Model, terms: &Terms, style: Style) {
    doc.line(
        Lead::LabelledQuote("Covers"),
        &text(terms.to_string(), style),
    );
    let lasts = match (&terms.session, terms.until) {
        (Some(_), _) => text("for this session", PLAIN),
        (None, Some(until)) => text(format!("until {}", clock(model, until)), PLAIN),
        (None, None) => text("until revoked, in any session", CAUTION),
    };
    doc.fact("Lasts", &lasts);
    if let Some(session) = &terms.session {
        doc.end_with_quote(session, FAINT);
    }
}

pub fn standing(model: &Model, item: &Item, standing: &Standing) -> Facts {
    let mut facts = titled(item, " has a standing grant");
    let doc = &mut facts.before;
    write_terms(doc, model, &standing.terms, STRONG);
    in_project(doc, &item.project);
    let (by, at) = (id_of(&standing.by), clock(model, standing.ts));
    doc.fact(
        "Granted",
        &text(
            format!("by {by} at {at}, in answer to question {}", standing.id),
            PLAIN,
        ),
    );
    doc.blank();
    facts
}

pub fn sample(model: &Model, item: &Item, sample: &SampleDetails) -> Facts {
    let mut facts = titled(item, " ran this unasked. Was that fine?");
    let doc = &mut facts.after;
    doc.blank();
    doc.fact("Class", &text(item.classes(), CAUTION));
    in_project(doc, &item.project);
    let at = clock(model, item.time());
    doc.fact(
        "Sample",
        &text(format!("{}, drawn for review at {at}", sample.seq), PLAIN),
    );
    facts
}

pub fn call(model: &Model, item: &Item, call: &Row) -> Facts {
    let mut facts = titled(item, &format!(" at {}", clock(model, call.ts)));
    let doc = &mut facts.after;
    doc.blank();
    let mut decided = words::decision(&item.project, call);
    let by = call.decided_by();
    if by == call.actor {
        decided.push(" by the agent", PLAIN);
    } else if !by.is_empty() {
        decided.push(&format!(" by {by}"), PLAIN);
    }
    if let Some(waited) = call.waited() {
        decided.push(&format!(", after {}", rough(waited)), FAINT);
    }
    doc.fact("Decision", &decided);
    if let Some(note) = &call.note {
        doc.line(Lead::LabelledQuote("Note"), &text(note, PLAIN));
    }
    let (_, outcome, style) = words::outcome(call.outcome);
    doc.fact("Outcome", &text(outcome, style));
    doc.fact("Classes", &text(item.classes(), PLAIN));
    in_project(doc, &item.project);
    let is_whole = model
        .detail
        .body
        .as_ref()
        .is_some_and(|it| it.bound.is_some());
    let kept = if is_whole {
        ""
    } else {
        "; only its summary is kept"
    };
    doc.fact(
        "Call",
        &text(format!("{}, at record {}", call.id(), call.seq), PLAIN).and(kept, FAINT),
    );
    facts
}

pub fn policy(model: &Model, project: &Project) -> Facts {
    let title = text(project.name(), STRONG).and(format!(" {}", project.policy_name()), PLAIN);
    let mut facts = Facts {
        title,
        ..Facts::default()
    };
    let doc = &mut facts.before;
    if let Some(trouble) = &project.trouble {
        doc.line(Lead::Label("Log", BAD.bold()), &text(trouble, BAD));
    }
    let Some(rules) = &project.rules else {
        return facts;
    };
    if let Err(error) = &rules.loaded {
        doc.line(Lead::LabelledQuote("Error"), &text(error.to_string(), BAD));
    }
    if let Some(attestation) = &rules.attestation {
        let (by, at) = (id_of(&attestation.by), clock(model, attestation.ts));
        let (which, style) = if rules.fault().is_some() {
            ("another text, ", CAUTION)
        } else {
            ("", GOOD)
        };
        let words = text(format!("{which}by {by} at {at}"), style);
        doc.fact(
            "Attested",
            &words.and(format!("  {}", attestation.sha256.short()), FAINT),
        );
    }
    if let Some(policy) = rules.attested() {
        let window = rules.window.as_ref().map(|window| {
            let (until, by) = (clock(model, window.until), id_of(&window.by));
            text(
                format!("open until {until}, by {by}: {}", window.reason),
                CAUTION,
            )
        });
        doc.fact("Window", &window.unwrap_or_else(|| text("closed", PLAIN)));
        if let Some(ttl) = policy.approval_ttl {
            doc.fact(
                "Questions",
                &text(format!("live at most {}", exact(ttl)), PLAIN),
            );
        }
        if policy.unattended {
            doc.fact("Unattended", &text("what would ask is refused", CAUTION));
        }
    }
    for budget in &rules.budgets {
        let words = format!(
            "{}: {} used, {} left",
            budget.limit, budget.consumed, budget.remaining
        );
        doc.fact(
            "Budget",
            &text(words, if budget.pass { PLAIN } else { BAD }),
        );
    }
    for floor in &rules.floors {
        let words = format!(
            "side effects ask, after {} failures in a row",
            floor.failures
        );
        doc.fact("Floor", &text(words, CAUTION));
        doc.end_with_quote(&floor.scope, PLAIN);
    }
    doc.blank();
    facts
}
