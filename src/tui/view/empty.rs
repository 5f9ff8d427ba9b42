//! A view with no rows says why, and what to do.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::padded;
use crate::engine::words::counted;
use crate::tui::doc::{Doc, Lead};
use crate::tui::model::{Model, Tab};
use crate::tui::text::{indented, text};
use crate::tui::theme::{FAINT, KEY, PLAIN, STRONG};

const WIDTH: u16 = 56;

pub fn draw(model: &Model, buffer: &mut Buffer, area: Rect) {
    let doc = words(model);
    let area = padded(area);
    let width = area.width.min(WIDTH);
    let spare = usize::from(area.height).saturating_sub(doc.height(width));
    let above = u16::try_from(spare * 2 / 5).unwrap_or(0);
    let area = indented(area, usize::from(area.width - width) / 2);
    doc.draw(
        0,
        buffer,
        Rect {
            width,
            y: area.y + above,
            height: area.height - above,
            ..area
        },
    );
}

fn words(model: &Model) -> Doc {
    let mut doc = Doc::default();
    let (headline, advice): (_, String) = match (model.tab, model.projects().count()) {
        _ if model.is_loading() => {
            doc.say("Verifying the log…", FAINT);
            return doc;
        }
        _ if model.list().hidden() > 0 => ("Nothing matches the filter.", "Esc clears it.".into()),
        (_, 0) => (
            "No project is gated yet.",
            "Run one of these in another terminal. A project appears here as soon as it is gated.".into(),
        ),
        (Tab::Pending, count) => {
            let watched = match (count, model.projects().next()) {
                (1, Some(only)) => only.name(),
                _ => format!("one of your {}", counted(count, "project")),
            };
            let advice = format!("Keep this open. When an agent in {watched} needs your answer, its call appears here and the bell rings.");
            ("Nothing is waiting for you.", advice)
        }
        (Tab::Granted, _) => (
            "No grant is open.",
            "A standing grant, made with `a`, stays here until it ends or you revoke it. So does a grant that its agent has yet to spend.".into(),
        ),
        _ => ("No agent has acted yet.", "Every call will be listed here as it happens, with who or which rule decided.".into()),
    };
    doc.say(headline, STRONG);
    doc.blank();
    doc.say(advice, PLAIN);
    let mut offer = |rows: &[(&str, &str)], column| {
        doc.blank();
        for (keys, what) in rows {
            doc.line(Lead::None, &text(keys, KEY).padded(column).and(what, FAINT));
        }
    };
    if model.projects().next().is_none() {
        offer(
            &[
                ("approval init claude-code", "gate a project"),
                ("approval demo", "try it first"),
            ],
            28,
        );
    } else if model.tab == Tab::Pending && model.list().hidden() == 0 {
        offer(
            &[
                ("3", "what agents have done"),
                ("4", "what the policy asks about"),
            ],
            3,
        );
    }
    doc
}
