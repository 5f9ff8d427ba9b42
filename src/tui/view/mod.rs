//! Draws the model, and reports what that put on screen.

mod chrome;
mod detail;
mod dialog;
mod empty;
mod facts;
mod fate;
mod footer;
mod loss;
mod question;
mod rows;
mod words;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use super::doc::Doc;
use super::drawn::Drawn;
use super::message::Decision;
use super::model::{Dialog, Model, Tab};
use super::text::{indented, text};
use super::theme::{FAINT, PLAIN};

/// From this width the list and the detail stand side by side.
const WIDE: u16 = 110;
/// The rows of the history need more.
const WIDE_HISTORY: u16 = 170;
const SMALLEST: (u16, u16) = (36, 8);

pub fn draw(model: &Model, frame: &mut Frame) -> Drawn {
    let (mut area, buffer) = (frame.area(), frame.buffer_mut());
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let mut doc = Doc::default();
        doc.say(
            format!(
                "{} pending. Make this window larger to answer.",
                model.pending()
            ),
            PLAIN,
        );
        doc.draw(0, buffer, area);
        return Drawn::default();
    }
    let is_roomy = area.height >= 20;
    chrome::header(model, buffer, take_top(&mut area, 1));
    let last = take_bottom(&mut area, 1);
    let most = usize::from(area.height / 6).max(1);
    for banner in chrome::banners(model, most) {
        let row = padded(take_top(&mut area, 1));
        banner.clipped(row.width.into()).draw(buffer, row);
    }
    chrome::caption(model, buffer, &mut area);
    let notice = footer::notice(model, buffer, &mut area);
    let lower_rule = take_bottom(&mut area, 1);
    rule(buffer, lower_rule);
    let mut drawn = match &model.dialog {
        Some(Dialog::Help { scroll }) => dialog::help(*scroll, buffer, area, lower_rule),
        _ if model.list().rows.is_empty() => {
            rule(buffer, take_top(&mut area, 1));
            empty::draw(model, buffer, area);
            Drawn::default()
        }
        _ => panes(model, buffer, area, lower_rule, is_roomy),
    };
    drawn.has_marks = model.has_marks();
    if let Some(Dialog::Attest(item, digest)) = &model.dialog {
        let is_shown = drawn.identity == Some(item.identity()) && drawn.bound == Some(*digest);
        drawn.proposal = is_shown.then_some(Decision::Attest(*digest));
    }
    if let Some(notice) = notice {
        chrome::notice(buffer, lower_rule, notice);
    }
    if let Some(cursor) = footer::draw(model, &drawn, buffer, padded(last)) {
        frame.set_cursor_position(cursor);
    }
    drawn
}

fn panes(
    model: &Model,
    buffer: &mut Buffer,
    mut area: Rect,
    mut lower_rule: Rect,
    is_roomy: bool,
) -> Drawn {
    let (list, is_history) = (model.list(), model.tab == Tab::History);
    let is_choosing = matches!(model.dialog, Some(Dialog::Always(_)));
    let is_only_policy = model.tab == Tab::Policy && list.total == 1;
    let mut list_top = list.top;
    if model.zoomed || is_only_policy || (is_choosing && !is_roomy) {
        // The detail has the whole screen.
    } else if area.width >= if is_history { WIDE_HISTORY } else { WIDE } {
        let width = if is_history {
            area.width * 3 / 5
        } else {
            (area.width * 2 / 5).min(90)
        };
        let mut left = Rect { width, ..area };
        rule(buffer, take_top(&mut left, 1));
        list_top = rows::draw(model, buffer, left, true);
        let column = Rect {
            x: left.right(),
            width: 1,
            height: area.height + 1,
            ..area
        };
        for place in column.rows() {
            let sign = match place.y {
                y if y == area.y => "┬",
                y if y == lower_rule.y => "┴",
                _ => "│",
            };
            text(sign, FAINT).draw(buffer, place);
        }
        [area, lower_rule] = [area, lower_rule].map(|it| indented(it, usize::from(width) + 1));
    } else {
        if is_roomy {
            rule(buffer, take_top(&mut area, 1));
        }
        let most = if is_history {
            area.height / 2
        } else {
            area.height / 4
        };
        let height = u16::try_from(list.rows.len())
            .unwrap_or(most)
            .min(most)
            .max(1);
        list_top = rows::draw(model, buffer, take_top(&mut area, height), false);
    }
    let drawn = match &model.dialog {
        Some(Dialog::Always(always)) => dialog::always(model, always, buffer, area, lower_rule),
        _ => detail::draw(model, buffer, area, lower_rule, is_roomy),
    };
    Drawn { list_top, ..drawn }
}

fn take_top(area: &mut Rect, rows: u16) -> Rect {
    let top = Rect {
        height: rows.min(area.height),
        ..*area
    };
    (area.y, area.height) = (area.y + top.height, area.height - top.height);
    top
}

fn take_bottom(area: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(area.height);
    area.height -= height;
    Rect {
        y: area.bottom(),
        height,
        ..*area
    }
}

fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

fn rule(buffer: &mut Buffer, row: Rect) {
    text("─".repeat(row.width.into()), FAINT).draw(buffer, row);
}
