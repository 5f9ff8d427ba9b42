//! The selected row in full: its body, between the facts that go before it and after it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::chrome::titled_rule;
use super::{facts, fate, padded, question, take_top};
use crate::engine::words::counted;
use crate::tui::detail::Seen;
use crate::tui::doc::{Doc, Lead};
use crate::tui::drawn::Drawn;
use crate::tui::item::Kind;
use crate::tui::model::Model;
use crate::tui::text::{Text, text};
use crate::tui::theme::{CAUTION, FAINT, PLAIN};

#[derive(Default)]
pub struct Facts {
    pub title: Text,
    pub before: Doc,
    pub after: Doc,
    /// How many lines of `after` there are to the end of what is at stake, if anything is.
    pub stakes_end: Option<usize>,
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
        mut after,
        stakes_end,
    } = match &item.kind {
        Kind::Question(asked) => question::facts(model, item, asked, is_roomy),
        Kind::Standing(standing) => facts::standing(model, item, standing),
        Kind::Sample(sample) => facts::sample(model, item, sample),
        Kind::Call(call) => facts::call(model, item, call),
        Kind::Policy => facts::policy(model, &item.project),
    };
    if item.subject() != item.agent() {
        after.line(Lead::LabelledQuote("Agent"), &text(item.agent(), PLAIN));
    }
    let place = format!("{} of {}", list.position() + 1, list.rows.len());
    let aside = if model.detail.is_raw() {
        text("exact bytes", CAUTION)
    } else {
        text(place, FAINT)
    };
    titled_rule(buffer, take_top(&mut area, 1), title, &aside);
    if list.is_gone() {
        let notice = fate::notice(item);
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
    let body_end = above + own;
    let stakes_end = stakes_end.map(|lines| body_end + after.height_of(lines, area.width));
    let shows = |end| (scroll + 1..=scroll + drawn.page).contains(&end);
    drawn.seen = Seen {
        body: model.detail.seen.body || shows(body_end),
        stakes: model.detail.seen.stakes || stakes_end.is_some_and(shows),
    };
    let body_end = Some(body_end).filter(|_| !drawn.seen.body);
    let stakes_end = stakes_end.filter(|_| !drawn.seen.stakes);
    // The end of the body comes with what follows it, and that of the stakes with what they are.
    let stops = [
        body_end.map(|end| end.saturating_sub(1)),
        stakes_end.map(|end| end.saturating_sub(drawn.page)),
    ];
    drawn.stop = stops.into_iter().flatten().min();
    drawn.bound = body.bound;
    let is_finished = item.asked().is_none() || model.detail.stakes.is_some();
    drawn.revision = is_finished.then_some(model.detail.revision);
    drawn.hunks = body
        .doc
        .hunk_rows(area.width)
        .iter()
        .map(|row| above + row)
        .collect();
    let unread = stakes_end
        .or(body_end)
        .unwrap_or(0)
        .saturating_sub(scroll + drawn.page);
    let more = match drawn.most_scroll - scroll {
        0 => Text::default(),
        _ if unread > 0 && item.is_pending() => text(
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
