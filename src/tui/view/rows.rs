//! The list. A row may be clipped, since the detail never is.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::words::{self, clock, time_left};
use super::{padded, take_top};
use crate::engine::actor::id_of;
use crate::tui::item::{Item, Kind};
use crate::tui::model::{Model, Tab};
use crate::tui::text::{Text, text};
use crate::tui::theme::{ACCENT, BAD, CAUTION, FAINT, GOOD, PLAIN, SELECTED};

const WIDEST_NAME: usize = 16;
const NARROW_NAME: usize = 11;
const WIDEST_ASIDE: usize = 28;
/// The summary keeps this much room before the aside gets any.
const SUMMARY_ROOM: usize = 44;

struct Cells {
    /// The columns before the summary.
    names: [Text; 4],
    summary: Text,
    aside: Text,
    end: Text,
}

impl Cells {
    fn of(model: &Model, item: &Item, is_selected: bool) -> Self {
        let nothing = Text::default;
        let classes = text(item.classes(), CAUTION);
        let (state, aside, end) = match &item.kind {
            _ if is_selected && model.list().is_gone() => (nothing(), nothing(), text("over", BAD)),
            Kind::Question(asked) => {
                let state = text(if item.is_pending() { "" } else { "once" }, GOOD);
                let left = asked.deadline.map(|end| time_left(model, end));
                (state, classes, left.unwrap_or_default())
            }
            Kind::Standing(standing) => {
                let left = match (&standing.terms.session, standing.terms.until) {
                    (Some(_), _) => text("session", PLAIN),
                    (None, Some(end)) => time_left(model, end),
                    (None, None) => text("no end", PLAIN),
                };
                (text("always", GOOD.bold()), classes, left)
            }
            Kind::Sample(_) => (text("review", CAUTION.bold()), classes, nothing()),
            Kind::Call(call) => {
                let by = call
                    .person()
                    .map_or_else(|| call.decided_by(), |by| id_of(by).into());
                let (outcome, _, style) = words::outcome(call.outcome);
                (
                    words::decision(&item.project, call),
                    text(by, FAINT),
                    text(outcome, style),
                )
            }
            Kind::Policy => {
                let state = match (&item.project.trouble, &item.project.rules) {
                    (Some(_), _) => text("read-only", BAD),
                    (None, None) => text("verifying…", FAINT),
                    (None, Some(rules)) => rules
                        .fault()
                        .map_or(text("attested", GOOD), |it| text(it, BAD)),
                };
                (nothing(), nothing(), state)
            }
        };
        let time = (model.tab == Tab::History).then(|| text(clock(model, item.time()), FAINT));
        let is_named = model.projects().nth(1).is_some();
        let project = is_named.then(|| text(item.project.name(), ACCENT));

        Self {
            names: [
                time.unwrap_or_default(),
                state,
                text(item.subject(), PLAIN),
                project.unwrap_or_default(),
            ],
            summary: nothing().and_quote(item.summary(), PLAIN),
            aside,
            end,
        }
    }
}

/// Draws the rows around the selection, and gives the index of the first.
pub fn draw(model: &Model, buffer: &mut Buffer, mut area: Rect, is_beside: bool) -> usize {
    let list = model.list();
    let is_double = is_beside && model.tab != Tab::History;
    let fit = usize::from(if is_double {
        area.height / 2
    } else {
        area.height
    })
    .max(1);
    let at = list.position();
    let top = list
        .top
        .clamp((at + 1).saturating_sub(fit), at)
        .min(list.rows.len().saturating_sub(fit));
    let shown = || list.rows.iter().enumerate().skip(top).take(fit);
    let cells: Vec<_> = shown()
        .map(|(index, item)| Cells::of(model, item, index == at))
        .collect();
    let widest = |cell: &dyn Fn(&Cells) -> usize| cells.iter().map(cell).max().unwrap_or(0);
    let room = usize::from(padded(area).width);
    let most = if room < 70 { NARROW_NAME } else { WIDEST_NAME };
    let names = [0, 1, 2, 3]
        .map(|column| widest(&|it| it.names.get(column).map_or(0, Text::width)).min(most));
    let (aside, end) = (
        widest(&|it| it.aside.width()).min(WIDEST_ASIDE),
        widest(&|it| it.end.width()),
    );
    let gap = if room < 70 { 1 } else { 2 };
    for ((index, item), cells) in shown().zip(cells) {
        let is_marked = model.has_marks() && model.marked.contains(&item.key());
        let mut line = text(if index == at { "▸" } else { " " }, PLAIN);
        line.push(if is_marked { "✗" } else { " " }, BAD.bold());
        let first = take_top(&mut area, 1);
        for (name, width) in cells
            .names
            .into_iter()
            .zip(names)
            .filter(|(_, width)| *width > 0)
        {
            line.append(&name.fitted(width).padded(width + gap));
        }
        let (row, rest) = (padded(first), room.saturating_sub(line.width() + end + 1));
        if is_double {
            line.append(&cells.aside.clipped(rest));
            let second = text("  ", PLAIN).join(&cells.summary);
            second
                .clipped(room)
                .draw(buffer, padded(take_top(&mut area, 1)));
        } else if rest >= SUMMARY_ROOM + aside {
            line.append(&cells.summary.fitted(rest - aside - 2).and(" ", PLAIN));
            line.append(&cells.aside.clipped(aside));
        } else {
            line.append(&cells.summary.clipped(rest));
        }
        line.clipped(room.saturating_sub(end + 1)).draw(buffer, row);
        cells.end.draw_right(buffer, row);
        if index == at {
            let bar = Rect {
                height: area.y - first.y,
                ..first
            };
            buffer.set_style(bar, Style::reset().patch(SELECTED));
        }
    }
    top
}
