//! What the gate knows about a question. The agent's own words stand apart, behind a gutter.

use std::collections::BTreeSet;
use std::path::Path;

use ratatui::style::Style;

use super::detail::Facts;
use super::loss;
use super::words::{clock, time_left};
use crate::engine::actor::id_of;
use crate::engine::class::Class;
use crate::engine::gate::{Circumstances, Precedents};
use crate::engine::log::Event;
use crate::engine::time::rough;
use crate::engine::words::counted;
use crate::tui::body::{Body, Form};
use crate::tui::doc::{Doc, Lead};
use crate::tui::item::Item;
use crate::tui::model::Model;
use crate::tui::project::{Asked, Project};
use crate::tui::text::{is_a_word, text};
use crate::tui::theme::{BAD, CAUTION, CLAIM, FAINT, GOOD, PLAIN, STRONG};

const MOST_PRECEDENTS: usize = 3;

pub fn facts(model: &Model, item: &Item, asked: &Asked, is_roomy: bool) -> Facts {
    let body = model.detail.body.as_deref();
    let form = body.map(|body| body.form).unwrap_or_default();
    let wish = match (form, asked.call()) {
        (Form::Command, _) => "run a command".into(),
        (Form::Edit, _) => "edit a file".into(),
        (Form::Write, _) => "write a file".into(),
        (Form::Patch, _) => "apply a patch".into(),
        (Form::Other, Some(call)) if is_a_word(&call.tool) => format!("use {}", call.tool),
        (Form::Other, Some(_)) => "use a tool".into(),
        (Form::Other, None) => "act".into(),
    };
    let verb = if item.is_pending() {
        "wants to"
    } else {
        "may, once,"
    };
    let title = text(item.subject(), STRONG).and(format!(" {verb} {wish}"), PLAIN);
    let (mut before, mut after) = (Doc::default(), Doc::default());
    let space = |doc: &mut Doc| is_roomy.then(|| doc.blank());
    // A short command is the headline. Anything longer would push the reasons off the screen.
    let is_short = body.is_some_and(|body| body.is_short);
    if is_short {
        space(&mut after);
    }
    reasons(
        if is_short { &mut after } else { &mut before },
        &item.project,
        asked,
    );
    if !is_short {
        space(&mut before);
        space(&mut after);
    }
    let losses = model.detail.losses();
    for lost in losses {
        loss::write(&mut after, &item.project, lost);
    }
    let stakes_end = (!losses.is_empty()).then(|| after.line_count());
    unasked(&mut after, asked);
    if is_short {
        space(&mut after);
    }
    circumstances(&mut after, model, item, asked, body);
    if let Some(precedents) = &model.detail.precedents {
        earlier(&mut after, model, precedents);
    }
    Facts {
        title,
        before,
        after,
        stakes_end,
    }
}

/// Ends a line with why the call has `class`. The classifier's words quote the agent's operands.
fn say_why(doc: &mut Doc, asked: &Asked, class: &Class, style: Style) {
    let mut whys = asked
        .call()
        .map(|call| call.reasons(class.as_str()))
        .unwrap_or_default();
    whys.extend(class.meaning().filter(|_| whys.is_empty()));
    if !whys.is_empty() {
        doc.end_with_quote(&whys.join("; "), style);
    }
}

/// Each class that asks, why, and the line of the policy that says so.
fn reasons(doc: &mut Doc, project: &Project, asked: &Asked) {
    for class in asked.question.classes() {
        let mut line = text(class.as_str(), CAUTION.bold());
        if let Some(ruling) = project.attested().map(|policy| policy.resolve(class)) {
            let source = match ruling.rule.filter(|rule| rule.level == ruling.level) {
                Some(rule) => format!("  {}:{}", project.policy_name(), rule.line),
                None => format!("  by {}", ruling.source()),
            };
            line.push(&source, FAINT);
        }
        doc.line(Lead::Label("Asks", CAUTION.bold()), &line);
        say_why(doc, asked, class, PLAIN);
    }
    let Some(call) = asked.call() else { return };
    if call.unlisted > 0 {
        doc.fact(
            "",
            &text(format!("and {} more of these", call.unlisted), CAUTION),
        );
    }
    if let Some(floor) = &call.floor {
        doc.line(Lead::LabelledQuote("Because"), &text(floor, CAUTION));
    }
}

/// The side effects that a grant would let run too, which would not have asked by themselves.
fn unasked(doc: &mut Doc, asked: &Asked) {
    let classes: BTreeSet<_> = asked.findings().map(|finding| &finding.class).collect();
    for class in classes
        .into_iter()
        .filter(|class| !asked.asks(class) && !class.is_read())
    {
        doc.fact("Also", &text(class.as_str(), PLAIN));
        say_why(doc, asked, class, FAINT);
    }
}

/// Where the call acts. A folder or a branch whose name is not one word goes behind a gutter.
fn place(doc: &mut Doc, project: &Project, call: &Circumstances, body: Option<&Body>) {
    let cwd = body.and_then(|body| body.cwd.as_ref()).unwrap_or(&call.cwd);
    let (folder, name) = (Path::new(cwd), project.name());
    let (shown, remark) = match &call.host {
        Some(host) => (cwd.clone(), format!(" on {host}, for {name}")),
        None if cwd.is_empty() => (project.tilde(project.root()), String::new()),
        None if folder.starts_with(project.root()) => (project.tilde(folder), String::new()),
        None => (project.tilde(folder), format!(", outside {name}")),
    };
    let branch = body.and_then(|body| body.basis.branch());
    let is_plain = is_a_word(&shown);
    let mut line = text(if is_plain { &shown } else { "this folder" }, PLAIN).and(remark, CAUTION);
    if let Some(branch) = branch.filter(|branch| is_a_word(branch)) {
        line = line.and(", branch ", PLAIN).and(branch, STRONG);
    }
    doc.fact("In", &line);
    if !is_plain {
        doc.end_with_quote(&shown, PLAIN);
    }
    if let Some(branch) = branch.filter(|branch| !is_a_word(branch)) {
        doc.line(Lead::LabelledQuote("Branch"), &text(branch, STRONG));
    }
}

fn circumstances(doc: &mut Doc, model: &Model, item: &Item, asked: &Asked, body: Option<&Body>) {
    let question = &asked.question;
    if let Some(call) = asked.call() {
        if let Some(claim) = &call.claim {
            doc.line(Lead::LabelledQuote("Agent says"), &text(claim, CLAIM));
        }
        place(doc, &item.project, call, body);
        if let Some(subagent) = &call.subagent {
            let kind = subagent
                .kind
                .as_ref()
                .map(|kind| format!("{kind} "))
                .unwrap_or_default();
            doc.line(
                Lead::LabelledQuote("Subagent"),
                &text(format!("{kind}{}", subagent.id), CLAIM),
            );
        }
        let channel = text(format!("cli, through {}", call.via), PLAIN);
        if is_a_word(&call.tool) {
            doc.fact("Channel", &channel.and(format!("  {}", call.tool), FAINT));
        } else {
            doc.fact("Channel", &channel);
            doc.line(Lead::LabelledQuote("Tool"), &text(&call.tool, CLAIM));
        }
    } else {
        doc.fact("In", &text(item.project.tilde(item.project.root()), PLAIN));
        doc.fact("Channel", &text("cli, from approval.md", PLAIN));
    }
    if let Some(grant) = question.asks.iter().find_map(|ask| ask.grant.as_ref()) {
        let words = format!(
            "by {} at {}, and not yet spent",
            id_of(&grant.by),
            clock(model, grant.ts)
        );
        doc.fact("Granted", &text(words, GOOD));
    }
    if !model.list().is_gone() {
        let mut waiting = match model.detail.awaited {
            Some(true) => text("the agent is waiting", GOOD),
            _ => text("no hook waits; a retry will carry the answer", CAUTION),
        };
        if let Some(deadline) = asked.deadline {
            waiting = waiting
                .and("; lapses in ", PLAIN)
                .join(&time_left(model, deadline));
        }
        doc.fact("Status", &waiting);
    }
    let age = rough(model.now.wall.since(question.requested));
    let mut about = text(format!("{}, asked {age} ago", question.id), PLAIN);
    if let Some(hash) = body.and_then(|body| body.bound) {
        about.push(&format!("; payload {} verified", hash.short()), PLAIN);
    }
    doc.fact("Question", &about);
}

fn earlier(doc: &mut Doc, model: &Model, Precedents { answers, searched }: &Precedents) {
    let mut label = "Earlier";
    for answer in answers.iter().take(MOST_PRECEDENTS) {
        let verb = match answer.event {
            Event::Granted => text("granted", GOOD),
            Event::Revoked => text("revoked", BAD),
            _ => text("denied", BAD),
        };
        let note = answer
            .note
            .as_ref()
            .map(|note| format!(": {note}"))
            .unwrap_or_default();
        let rest = format!(
            " by {} at {}{note}",
            id_of(&answer.by),
            clock(model, answer.ts)
        );
        doc.fact(std::mem::take(&mut label), &verb.and(rest, PLAIN));
    }
    let more = answers.len().saturating_sub(MOST_PRECEDENTS);
    if more > 0 {
        let within = searched.map(|records| format!(" in the last {}", counted(records, "record")));
        doc.fact(
            "",
            &text(
                format!("and {more} more{}", within.unwrap_or_default()),
                FAINT,
            ),
        );
    }
}
