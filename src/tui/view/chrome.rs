//! The tabs, the banners and the titled rules.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;

use super::words::clock;
use super::{padded, rule, take_top};
use crate::engine::actor::id_of;
use crate::engine::words::counted;
use crate::tui::doc::{Doc, Lead};
use crate::tui::model::{Model, Tab};
use crate::tui::text::{Text, text};
use crate::tui::theme::{ACCENT, BAD, CAUTION, FAINT, GOOD, PLAIN, SELECTED};

/// What the right end of a rule may need for itself.
const ASIDE_ROOM: usize = 22;

pub fn header(model: &Model, buffer: &mut Buffer, row: Rect) {
    let samples: usize = model.projects().map(|project| project.samples.len()).sum();
    let is_drifted = model
        .projects()
        .filter_map(|it| it.rules.as_ref())
        .any(|it| it.fault().is_some());
    let mut tabs = Text::default();
    for tab in Tab::ALL {
        let (badge, style) = match (tab, model.list_of(tab).total) {
            (Tab::History, _) if samples > 0 => (format!("{samples} to review "), CAUTION),
            (Tab::Policy, _) if is_drifted => ("! ".into(), BAD.bold()),
            (Tab::Pending, count @ 1..) => (format!("{count} "), CAUTION.bold()),
            (Tab::Granted, count @ 1..) => (format!("{count} "), GOOD),
            _ => (String::new(), PLAIN),
        };
        let or = |style| {
            if tab == model.tab {
                SELECTED.bold()
            } else {
                style
            }
        };
        tabs = tabs
            .and(format!(" {tab:?} "), or(PLAIN))
            .and(badge, or(style));
        tabs.push(if row.width < 60 { "" } else { " " }, PLAIN);
    }
    tabs.draw(buffer, row);
    let records: u64 = model
        .projects()
        .map(|project| project.position.records())
        .sum();
    let logs = match model.projects().count() {
        0 => return,
        1 => "log".into(),
        count => format!("{count} logs"),
    };
    let choices = if model.projects().any(|project| project.trouble.is_some()) {
        vec![text("read-only log", BAD.bold())]
    } else if model.projects().any(|project| !project.is_read()) {
        vec![text("verifying…", FAINT)]
    } else {
        let long = format!("{logs} verified, {}", counted(records, "record"));
        vec![text(long, FAINT), text(format!("{logs} verified"), FAINT)]
    };
    let room = usize::from(row.width).saturating_sub(tabs.width() + 1);
    if let Some(state) = choices.iter().find(|choice| choice.width() <= room) {
        state.draw_right(buffer, padded(row));
    }
}

/// What needs a person's eye in any view, the gravest first.
pub fn banners(model: &Model, most: usize) -> Vec<Text> {
    let mut banners = Vec::new();
    for project in model.projects() {
        let (name, rules) = (project.name(), project.rules.as_deref());
        let banner = |rank, tag: &str, style: Style, words: String| {
            (
                rank,
                text(format!(" {tag} "), style.reversed().bold())
                    .and(format!(" {name}: {words}"), style),
            )
        };
        if let Some(trouble) = &project.trouble {
            banners.push(banner(0, "READ-ONLY", BAD, trouble.clone()));
        } else if let Some(fault) = rules.and_then(|rules| rules.fault()) {
            let next = if model.tab == Tab::Policy {
                ""
            } else {
                " (press 4)"
            };
            let words = format!(
                "{} {fault}{next}, so nothing is allowed.",
                project.policy_name()
            );
            banners.push(banner(1, "POLICY", CAUTION, words));
        } else if let Some(window) = rules.and_then(|rules| rules.window.as_ref()) {
            let (until, by) = (clock(model, window.until), id_of(&window.by));
            banners.push(banner(
                2,
                "OPEN",
                CAUTION,
                format!("nothing asks until {until}; {by} opened the gate"),
            ));
        }
    }
    banners.sort_by_key(|(rank, _)| *rank);
    let first = banners.into_iter().take(most);
    first.map(|(_, banner)| banner).collect()
}

/// Draws what narrates a demonstration, on a few rows that it takes from `area`.
pub fn caption(model: &Model, buffer: &mut Buffer, area: &mut Rect) {
    let Some(words) = &model.caption else { return };
    let mut doc = Doc::default();
    doc.line(
        Lead::None,
        &text("Demo  ", ACCENT.bold()).and(words, ACCENT),
    );
    let rows = u16::try_from(doc.height(padded(*area).width)).unwrap_or(u16::MAX);
    doc.draw(0, buffer, padded(take_top(area, rows.min(area.height / 6))));
}

/// A rule with a title on its left, and on its right an aside if that fits.
pub fn titled_rule(buffer: &mut Buffer, row: Rect, title: Text, aside: &Text) {
    rule(buffer, row);
    let inside = row.inner(Margin::new(2, 0));
    let spaced = |words: &Text| text(" ", PLAIN).join(words).and(" ", PLAIN);
    let room = usize::from(inside.width).saturating_sub(2);
    if aside.width() > 0 && title.width() + aside.width() + 2 <= room {
        spaced(aside).draw_right(buffer, inside);
    }
    if title.width() > 0 {
        spaced(&title.clipped(room)).draw(buffer, inside);
    }
}

/// Draws a notice over the start of a rule. A long one takes all of it.
pub fn notice(buffer: &mut Buffer, row: Rect, words: Text) {
    let line = text(" ", PLAIN).join(&words).and(" ", PLAIN);
    let room = usize::from(row.width);
    let line = if line.width() + ASIDE_ROOM > room {
        line.fitted(room)
    } else {
        line
    };
    line.draw(buffer, row);
}
