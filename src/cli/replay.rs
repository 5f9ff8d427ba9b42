//! `approval policy replay`: tries a draft policy on past calls.

use std::io;
use std::path::PathBuf;

use serde_json::json;

use super::calendar::Period;
use super::calls::Call;
use super::common::Common;
use super::failure::{Done, SUCCESS};
use super::output::{counted, print_json, print_table, say};
use crate::engine::audit::{Change, Replay, Treatment};
use crate::engine::gate::Refusal;
use crate::engine::policy::Policy;

/// Show which past calls a draft policy would have treated differently, loosened ones first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval policy replay draft.md --since 30d")]
pub struct Args {
    /// The draft [default: the project's policy, as it is on disk]
    file: Option<PathBuf>,
    #[command(flatten)]
    period: Period,
    /// How many different calls to list for each change
    #[arg(long, value_name = "COUNT", default_value = "5")]
    examples: usize,
}

pub fn run(common: &Common, args: &Args) -> Done {
    let (gate, filter) = (common.gate()?, args.period.filter());
    let path = args.file.as_ref().unwrap_or(&gate.store.location.policy);
    let draft = Policy::read(path).and_then(|bytes| Policy::parse(&bytes));
    let draft = draft.map_err(|error| Refusal::unloadable(path, &error))?;
    let current = gate.last_policy()?;
    let replay = Replay::run(&gate, (current.as_ref(), &draft), &filter, args.examples)?;
    let changes = replay.changes();
    let count = |loosens| {
        changes
            .iter()
            .filter(|change| change.loosens() == loosens)
            .map(|change| change.calls)
            .sum::<u64>()
    };
    let (calls, loosened, tightened, unclassifiable) = (
        replay.calls,
        count(true),
        count(false),
        replay.unclassifiable,
    );
    if common.json {
        let describe = |change: &&Change| {
            let Change {
                before,
                after,
                classes,
                calls,
                denied,
                examples,
            } = change;
            let (classes, examples) = (
                Vec::from_iter(classes.split(", ")),
                Vec::from_iter(examples.iter().map(Call::from)),
            );
            json!({ "loosens": change.loosens(), "before": before, "after": after, "classes": classes, "calls": calls, "denied": denied, "examples": examples })
        };
        let changes = Vec::from_iter(changes.iter().map(describe));
        print_json(
            &json!({ "ok": true, "calls": calls, "loosened": loosened, "tightened": tightened, "unclassifiable": unclassifiable, "changes": changes }),
        )?;
        return SUCCESS;
    }
    say!(
        "Of {}, this policy would have loosened {loosened} and tightened {tightened}.",
        counted(calls, "call")
    )?;
    if unclassifiable > 0 {
        say!(
            "Too little was kept of {} to apply its scopes, paths, commands and tools.",
            counted(unclassifiable, "call")
        )?;
    }
    changes.into_iter().try_for_each(print_change)?;
    SUCCESS
}

fn words(treatment: Treatment) -> &'static str {
    match treatment {
        Treatment::Runs => "runs",
        Treatment::Supervised => "runs supervised",
        Treatment::SometimesAsks => "sometimes asks",
        Treatment::Asks => "asks",
        Treatment::Refused => "refused",
    }
}

fn print_change(change: &Change) -> io::Result<()> {
    let direction = if change.loosens() {
        "Loosened"
    } else {
        "Tightened"
    };
    let denied = match change.denied {
        0 => String::new(),
        count => format!(", {count} denied by a person"),
    };
    let (before, after, calls) = (
        words(change.before),
        words(change.after),
        counted(change.calls, "call"),
    );
    say!()?;
    say!(
        "{direction}: {}: {before} -> {after} ({calls}{denied})",
        change.classes
    )?;
    print_table(change.examples.iter().map(|row| {
        [
            format!("  {}", row.id()),
            row.decision.to_string(),
            format!("│ {}", row.summary),
        ]
    }))
}
