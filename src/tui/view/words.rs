//! Numbers, times and states, as a person reads them.

use std::time::Duration;

use ratatui::style::Style;
use time::macros::format_description;

use crate::engine::history::{Decision, Outcome, Row};
use crate::engine::state::Status;
use crate::engine::time::{Timestamp, rough};
use crate::tui::item::decision_word;
use crate::tui::model::Model;
use crate::tui::project::Project;
use crate::tui::text::{Text, text};
use crate::tui::theme::{BAD, CAUTION, FAINT, GOOD, PLAIN};

/// `4:12`, or `23h 59m`.
fn countdown(left: Duration) -> String {
    match left.as_secs() {
        seconds @ ..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        _ => rough(left),
    }
}

pub fn time_left(model: &Model, deadline: Timestamp) -> Text {
    let left = deadline.since(model.now.wall);
    text(
        countdown(left),
        if left.as_secs() < 60 {
            BAD.bold()
        } else {
            PLAIN
        },
    )
}

/// The local time of day, or the date and the minute on another day.
pub fn clock(model: &Model, time: Timestamp) -> String {
    let local = |time: Timestamp| {
        time.utc()
            .checked_to_offset(model.zone)
            .unwrap_or(time.utc())
    };
    let form = if local(time).date() == local(model.now.wall).date() {
        format_description!("[hour]:[minute]:[second]")
    } else {
        format_description!("[month repr:short] [day padding:none] [hour]:[minute]")
    };
    local(time).format(form).unwrap_or_default()
}

pub fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}

pub fn decision(project: &Project, call: &Row) -> Text {
    // No record marks a lapse.
    let is_lapsed = || {
        project
            .with_status(Status::Lapsed)
            .any(|it| it.question.id == call.id())
    };
    if call.is_open() && is_lapsed() {
        return text("lapsed", FAINT);
    }
    let style = match call.decision {
        Decision::Allowed | Decision::Withdrawn | Decision::Expired => FAINT,
        Decision::Granted => GOOD,
        Decision::Pending => CAUTION,
        Decision::Refused | Decision::Rejected | Decision::Revoked => BAD,
    };
    text(decision_word(call.decision), style)
}

/// In a word for the list, in full for the detail.
pub fn outcome(outcome: Outcome) -> (&'static str, &'static str, Style) {
    match outcome {
        Outcome::NotRun => ("", "it has not run", FAINT),
        Outcome::Started => ("ran", "it was let run, and has reported no end", FAINT),
        Outcome::Completed => ("ok", "it completed", GOOD),
        Outcome::Indeterminate => ("unclear", "how it ended is unknown", CAUTION),
        Outcome::Failed => ("failed", "it failed", BAD),
    }
}
