//! `approval gate`: a timed window in which calls pass without a question.

use std::time::Duration;

use serde_json::json;

use super::common::{Common, PersonArgs};
use super::failure::{Done, SUCCESS};
use super::output::{confirm, print_json, say};
use crate::engine::state::Window;
use crate::engine::time::{Timestamp, exact, parse_duration, rough};

/// Open or close a window in which calls pass without a question
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  approval gate open --for 15m --reason 'pairing on a release'")]
pub enum Verb {
    /// Let calls pass for a time. They are recorded, and human-only classes are still refused
    #[command(
        after_help = "Example:\n  approval gate open --for 15m --reason 'pairing on a release'"
    )]
    Open {
        /// How long, up to 24h
        #[arg(long = "for", value_name = "DURATION", default_value = "30m", value_parser = parse_duration)]
        duration: Duration,
        /// Why, for the record
        #[arg(long)]
        reason: String,
        #[command(flatten)]
        person: PersonArgs,
    },
    /// End the window now
    #[command(after_help = "Example:\n  approval gate close")]
    Close {
        /// Goes on record
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        person: PersonArgs,
    },
    /// Say whether a window is open
    #[command(after_help = "Example:\n  approval gate status")]
    Status,
}

pub fn run(common: &Common, verb: &Verb) -> Done {
    let gate = common.gate()?;
    let (window, seq) = match verb {
        Verb::Open {
            duration,
            reason,
            person,
        } => {
            let person = person.person()?;
            confirm(
                &format!(
                    "For {}, agents in this project will not be asked about.",
                    exact(*duration)
                ),
                "understood",
            )?;
            let window = gate.open_window(&person, *duration, reason)?;
            (Some(window.clone()), Some(window.seq))
        }
        Verb::Close { note, person } => (
            None,
            Some(gate.close_window(&person.person()?, note.as_deref())?.seq),
        ),
        Verb::Status => {
            let view = gate.view()?;
            (view.state.open_window(view.now).cloned(), None)
        }
    };
    if common.json {
        print_json(&json!({ "ok": true, "open": window.is_some(), "window": window, "seq": seq }))?;
    } else {
        say!(
            "The window is {}.",
            describe(window.as_ref(), gate.moment().now)
        )?;
    }
    SUCCESS
}

pub fn describe(window: Option<&Window>, now: Timestamp) -> String {
    window.map_or(
        "closed".into(),
        |Window {
             by, reason, until, ..
         }| {
            format!(
                "OPEN for another {}, by {by}: {reason}",
                rough(until.since(now))
            )
        },
    )
}
