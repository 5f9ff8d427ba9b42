//! The selected row in full: its body, between the facts that go before it and after it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::chrome::titled_rule;
use super::{facts, padded, question, take_top};
use crate::engine::words::counted;
use crate::tui::doc::Doc;
use crate::tui::item::Kind;
use crate::tui::model::{Drawn, Model};
use crate::tui::text::{Text, text};
use crate::tui::theme::{CAUTION, FAINT};

#[derive(Default)]
pub struct Facts {
    pub title: Text,
    pub before: Doc,
    pub after: Doc,
}

pub fn draw(
    model: &Model,
    buffer: &mut Buffer,
    mut area: Rect,
    lower_rule: Rect,
    is_roomy: bool,
) -> Drawn {
    let list = model.list();
    let Some(item) = list.selected() else {
        return Drawn::default();
    };
    let Facts {
        title,
        before,
        after,
    } = match &item.kind {
        Kind::Question(asked) => question::facts(model, item, asked, is_roomy),
        Kind::Standing(standing) => facts::standing(model, item, standing),
        Kind::Sample(sample) => facts::sample(model, item, sample),
        Kind::Call(call) => facts::call(model, item, call),
        Kind::Policy => facts::policy(model, &item.project),
    };
    let is_raw = model.detail.reading.is_some_and(|reading| reading.raw);
    let place = format!("{} of {}", list.position() + 1, list.rows.len());
    let aside = if is_raw {
        text("exact bytes", CAUTION)
    } else {
        text(place, FAINT)
    };
    titled_rule(buffer, take_top(&mut area, 1), title, &aside);
    if list.is_gone() {
        let notice = question::fate(item);
        area = Rect {
            x: area.x,
            width: area.width,
            ..notice.draw(0, buffer, padded(area))
        };
    } else if area.height >= 18 {
        take_top(&mut area, 1);
    }
    let area = padded(area);
    let mut drawn = Drawn {
        identity: Some(item.identity()).filter(|_| !area.is_empty()),
        columns: area.width,
        page: area.height.into(),
        ..Drawn::default()
    };
    let Some(body) = &model.detail.body else {
        text("Reading…", FAINT).draw(buffer, area);
        return drawn;
    };
    let docs = [&before, &body.doc, &after];
    let [above, own, below] = docs.map(|doc| doc.height(area.width));
    drawn.most_scroll = (above + own + below).saturating_sub(drawn.page);
    let scroll = model.detail.scroll.min(drawn.most_scroll);
    let (mut skipped, mut rest) = (scroll, area);
    for doc in docs {
        rest = doc.draw(skipped, buffer, rest);
        skipped = skipped.saturating_sub(doc.height(area.width));
    }
    let end = above + own;
    drawn.bound = body.bound;
    drawn.shows_end = (scroll + 1..=scroll + drawn.page).contains(&end);
    drawn.body_end = end;
    drawn.hunks = body
        .doc
        .hunk_rows(area.width)
        .iter()
        .map(|row| above + row)
        .collect();
    let unread = end.saturating_sub(scroll + drawn.page);
    let more = match drawn.most_scroll - scroll {
        0 => Text::default(),
        _ if unread > 0 && item.is_pending() && !model.detail.end_seen => text(
            format!("↓ {} unread", counted(unread, "row")),
            CAUTION.bold(),
        ),
        rows => text(format!("↓ {rows} more"), FAINT),
    };
    let passed = text(
        if scroll > 0 {
            format!("↑ {scroll} above")
        } else {
            String::new()
        },
        FAINT,
    );
    titled_rule(buffer, lower_rule, passed, &more);
    drawn
}
