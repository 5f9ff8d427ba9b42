//! The help, and the choice of a standing grant.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::chrome::titled_rule;
use super::facts::write_terms;
use super::{padded, take_top};
use crate::engine::gate::{Answer, ReachKind};
use crate::engine::words::counted;
use crate::tui::doc::{Doc, Lead};
use crate::tui::drawn::Drawn;
use crate::tui::item::{Item, Kind};
use crate::tui::keys::{Binding, GROUPS};
use crate::tui::message::Decision;
use crate::tui::model::{Always, LIFETIMES, Model};
use crate::tui::text::{Text, indented, text};
use crate::tui::theme::{BAD, CAUTION, FAINT, KEY, PLAIN, SELECTED, STRONG};

const HELP_COLUMN: u16 = 39;

pub fn help(scroll: usize, buffer: &mut Buffer, mut area: Rect, lower_rule: Rect) -> Drawn {
    titled_rule(
        buffer,
        take_top(&mut area, 1),
        text("Keys", STRONG),
        &Text::default(),
    );
    let area = padded(area);
    let columns = if area.width >= 2 * HELP_COLUMN { 2 } else { 1 };
    let width = if columns == 1 {
        area.width
    } else {
        (area.width / 2).min(50)
    };
    let column = |groups: &[(&str, &[Binding])]| {
        let mut doc = Doc::default();
        for (name, bindings) in groups {
            doc.blank();
            doc.say(name, STRONG);
            for binding in *bindings {
                doc.line(
                    Lead::None,
                    &text(binding.shown, KEY).padded(9).and(binding.help, PLAIN),
                );
            }
        }
        doc
    };
    let docs: Vec<_> = GROUPS
        .chunks(GROUPS.len().div_ceil(columns))
        .map(column)
        .collect();
    let (page, height) = (
        area.height.into(),
        docs.iter().map(|doc| doc.height(width)).max(),
    );
    let most_scroll = height.unwrap_or(0).saturating_sub(page);
    for (index, doc) in docs.iter().enumerate() {
        let place = Rect {
            width,
            ..indented(area, index * usize::from(width))
        };
        doc.draw(scroll.min(most_scroll), buffer, place);
    }
    if scroll < most_scroll {
        titled_rule(
            buffer,
            lower_rule,
            Text::default(),
            &text(format!("↓ {} more", most_scroll - scroll), FAINT),
        );
    }
    Drawn {
        page,
        most_scroll,
        ..Drawn::default()
    }
}

fn reach_name(kind: ReachKind) -> &'static str {
    match kind {
        ReachKind::Bytes => "this exact call",
        ReachKind::Rule => "calls of this kind",
        ReachKind::Folder => "this folder",
        ReachKind::Host => "this host",
    }
}

pub fn always(
    model: &Model,
    always: &Always,
    buffer: &mut Buffer,
    mut area: Rect,
    lower_rule: Rect,
) -> Drawn {
    let item = &always.item;
    let title = text("Grant now, and stop asking ", PLAIN)
        .and(item.subject(), STRONG)
        .and(" about…", PLAIN);
    titled_rule(
        buffer,
        take_top(&mut area, 1),
        title,
        &text(item.project.name(), FAINT),
    );
    let (area, mut doc) = (padded(area), Doc::default());
    let is_roomy = area.height >= 14;
    let space = |doc: &mut Doc| is_roomy.then(|| doc.blank());
    space(&mut doc);
    let possible = always
        .offers
        .iter()
        .enumerate()
        .filter(|(_, offer)| offer.terms.is_ok());
    for (row, (index, offer)) in possible.enumerate() {
        let (sign, style) = if index == always.reach {
            ("▸ ", KEY)
        } else {
            ("  ", PLAIN)
        };
        doc.fact(
            if row == 0 { "Reach" } else { "" },
            &text(sign, KEY).and(reach_name(offer.kind), style),
        );
    }
    let mut drawn = Drawn {
        identity: Some(item.identity()),
        ..Drawn::default()
    };
    let Some(offer) = always.offers.get(always.reach) else {
        return drawn;
    };
    let terms = match &offer.terms {
        Ok(terms) => terms,
        Err(why) => {
            doc.say(why, BAD);
            doc.draw(0, buffer, area);
            return drawn;
        }
    };
    let mut choices = Text::default();
    for (index, (_, name)) in LIFETIMES.iter().enumerate() {
        choices.push(
            &format!(" {name} "),
            if index == always.lifetime {
                SELECTED.bold()
            } else {
                PLAIN
            },
        );
    }
    doc.fact("For", &choices);
    space(&mut doc);
    write_terms(&mut doc, model, terms, CAUTION.bold());
    let others = counted(offer.covers.len(), "other waiting question");
    doc.fact(
        "Settles",
        &if offer.covers.is_empty() {
            text("only this question", PLAIN)
        } else {
            text(format!("this, and {others}"), CAUTION)
        },
    );
    if doc.height(area.width) > area.height.into() {
        let words = text("Make the window larger to grant", BAD);
        titled_rule(buffer, lower_rule, Text::default(), &words);
    } else if always.offer().is_some() {
        drawn.proposal = Some(Decision::Answer(Answer::Grant(Some(terms.clone()))));
    }
    let project = model
        .projects()
        .find(|it| it.id == item.project.id)
        .unwrap_or(&item.project);
    for asked in offer
        .covers
        .iter()
        .filter_map(|seq| project.question(*seq))
        .take(area.height.into())
    {
        let other = Item {
            project: project.clone(),
            kind: Kind::Question(asked.clone()),
        };
        doc.line(Lead::LabelledQuote(""), &text(other.summary(), PLAIN));
    }
    doc.draw(0, buffer, area);
    drawn
}
