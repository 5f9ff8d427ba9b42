//! The last row: a field that is being edited, a notice, or the keys that would do something now.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tui_input::Input;

use super::{padded, take_bottom};
use crate::engine::words::counted;
use crate::tui::arming::Weight;
use crate::tui::doc::{Doc, Lead};
use crate::tui::drawn::{Drawn, Hindrance};
use crate::tui::item::Kind;
use crate::tui::keys::Action;
use crate::tui::model::{Dialog, Model, Tab};
use crate::tui::text::{Text, text};
use crate::tui::theme::{BAD, CAUTION, FAINT, KEY, PLAIN, STRONG};

/// Gives the cursor's place, if a field has it.
pub fn draw(model: &Model, drawn: &Drawn, buffer: &mut Buffer, row: Rect) -> Option<Position> {
    let room = usize::from(row.width);
    let is_armed = model.is_armed(Weight::Grant, drawn);
    let confirm = |what| dimmed_unless(is_armed && drawn.proposal.is_some(), "y", what);
    let hints = match &model.dialog {
        Some(Dialog::Filter) => {
            let hidden = model.list().hidden();
            let enter = if model.tab == Tab::History {
                "search all"
            } else {
                "keep"
            };
            let aside = text(format!("{hidden} hidden  "), FAINT).join(&hint("Enter", enter));
            return Some(field(
                text("/", KEY),
                &model.list().filter,
                &aside,
                buffer,
                row,
            ));
        }
        Some(Dialog::Note { items, input }) => {
            let (prompt, verb) = match items.as_slice() {
                [only] if matches!(only.kind, Kind::Sample(_)) => ("Note: ".into(), "flag"),
                [only] => (format!("Tell {}: ", only.subject()), "deny"),
                _ => (
                    format!("Note on {}: ", counted(items.len(), "question")),
                    "deny",
                ),
            };
            let prompt = text(prompt, KEY).clipped(room / 2);
            return Some(field(prompt, input, &hint("Enter", verb), buffer, row));
        }
        Some(Dialog::Help { .. }) => vec![hint("j k", "scroll"), hint("Esc", "back")],
        Some(Dialog::Always(_)) => {
            vec![
                confirm("grant"),
                hint("j k", "reach"),
                hint("h l", "how long"),
                hint("Esc", "cancel"),
            ]
        }
        Some(Dialog::Attest(..)) if drawn.proposal.is_none() => {
            vec![
                text("The policy has changed again.", BAD),
                hint("Esc", "look at it"),
            ]
        }
        Some(Dialog::Attest(..)) => {
            vec![
                text("Let this text decide?", CAUTION.bold()),
                confirm("attest"),
                hint("Esc", "cancel"),
            ]
        }
        None => offered(model, drawn),
    };
    let help = if model.dialog.is_none() {
        hint(&Action::Help.key(), "help")
    } else {
        Text::default()
    };
    let mut line = Text::default();
    for hint in hints {
        if line.width() + hint.width() + 2 + help.width() <= room {
            line = line.join(&hint).and("  ", PLAIN);
        }
    }
    line.draw(buffer, row);
    help.draw_right(buffer, row);
    None
}

/// Gives the latest notice, for the rule above the footer. A failure that is too long for that is
/// never clipped: it is drawn here, on rows that it takes from `area`.
pub fn notice(model: &Model, buffer: &mut Buffer, area: &mut Rect) -> Option<Text> {
    let failure = match &model.notice.as_ref()?.words {
        Ok(words) => return Some(words.clone()),
        Err(words) => text(words, BAD.bold()),
    };
    let width = padded(*area).width;
    if failure.width() <= width.into() {
        return Some(failure);
    }
    let mut doc = Doc::default();
    doc.line(Lead::None, &failure);
    let rows = u16::try_from(doc.height(width)).unwrap_or(u16::MAX);
    doc.draw(
        0,
        buffer,
        padded(take_bottom(area, rows.min(area.height / 2))),
    );
    None
}

fn hint(key: &str, what: &str) -> Text {
    text(key, KEY).and(format!(" {what}"), PLAIN)
}

fn dimmed_unless(is_ready: bool, key: &str, what: &str) -> Text {
    if is_ready {
        hint(key, what)
    } else {
        text(format!("{key} {what}"), FAINT)
    }
}

/// The most useful first, since a narrow row drops the last.
fn offered(model: &Model, drawn: &Drawn) -> Vec<Text> {
    use Action::*;
    let (list, mut hints) = (model.list(), Vec::new());
    let key = |action: Action, what| hint(&action.key(), what);
    let filter = list.filter.value();
    if !filter.is_empty() {
        let is_history = model.tab == Tab::History;
        let state = match model
            .search
            .as_ref()
            .filter(|_| is_history)
            .map(|it| it.found.is_some())
        {
            Some(false) => " searching…".into(),
            Some(true) => format!(" {} found", list.rows.len()),
            None => format!(" hides {}", list.hidden()),
        };
        hints.push(
            text(format!("/{filter}"), CAUTION)
                .clipped(16)
                .and(state, CAUTION),
        );
    }
    if !model.deciding.is_empty() {
        let signs = model.projects().any(|project| {
            model.deciding.iter().any(|key| key.project == project.id)
                && project.attested().is_some_and(|it| !it.signers.is_empty())
        });
        let key = if signs { " your key may ask you" } else { "" };
        hints.push(text(format!("Recording…{key}"), CAUTION));
    }
    if model.has_marks() {
        hints.push(text(format!("{} marked", model.marked.len()), STRONG));
    }
    let hindrance = drawn.read_in_full().err();
    let hindrance = hindrance.filter(|_| model.meaning(Always).is_some());
    let needs_reading = hindrance == Some(Hindrance::Unread);
    if needs_reading {
        hints.extend([key(PageDown, "read on"), key(End, "end")]);
    } else if hindrance == Some(Hindrance::Unfinished) && model.is_armed(Weight::Grant, drawn) {
        hints.push(text("Finding what is at stake…", CAUTION));
    }
    for action in [Yes, No, Always, NoWithNote, Withdraw, Mark] {
        let is_ready = match action {
            Yes | Always if needs_reading => continue,
            Yes | Always if hindrance.is_some() => false,
            _ => action.weight().is_none_or(|it| model.is_armed(it, drawn)),
        };
        hints.extend(
            model
                .meaning(action)
                .map(|what| dimmed_unless(is_ready, &action.key(), what)),
        );
    }
    if list.is_gone() {
        hints.push(key(Down, "move on"));
    }
    let is_raw = model.detail.is_raw();
    if model.zoomed || is_raw || model.has_marks() || !filter.is_empty() {
        hints.push(key(Back, "back"));
    }
    if drawn.most_scroll > 0 && !needs_reading {
        hints.push(key(PageDown, "scroll"));
    }
    hints.extend((list.total > 1).then(|| key(Filter, "filter")));
    hints.extend((drawn.bound.is_some() && !is_raw).then(|| key(Raw, "bytes")));
    hints.extend([key(NextView, "views"), key(Quit, "quit")]);
    hints
}

/// Draws a prompt and as much of `input` as fits around its cursor.
fn field(prompt: Text, input: &Input, aside: &Text, buffer: &mut Buffer, row: Rect) -> Position {
    let mut room = usize::from(row.width).saturating_sub(prompt.width() + 1);
    if room >= aside.width() + 24 {
        aside.draw_right(buffer, row);
        room -= aside.width() + 2;
    }
    let letters: Vec<char> = input.value().chars().collect();
    let part = |from: usize, to: usize| {
        text(
            String::from_iter(letters.get(from..to).unwrap_or_default()),
            PLAIN,
        )
    };
    let cursor = input.cursor();
    let start =
        (cursor.saturating_sub(room)..cursor).find(|start| part(*start, cursor).width() <= room);
    let start = start.unwrap_or(cursor);
    let column = prompt.width() + part(start, cursor).width();
    prompt
        .join(&part(start, letters.len()).clipped(room + 1))
        .draw(buffer, row);
    Position::new(row.x + u16::try_from(column).unwrap_or(0), row.y)
}
