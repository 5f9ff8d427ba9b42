//! `approval report`: how much agents did, and what it cost in interruptions.

use std::io;
use std::time::Duration;

use serde_json::{Value, json};

use super::calendar::{Calendar, Period};
use super::common::Common;
use super::failure::{Done, SUCCESS};
use super::output::{counted, print_json, print_listing, say};
use crate::engine::audit::{Counts, Filter, Habit, Report};
use crate::engine::time::rough;

const MOST_ROWS: usize = 14;
const BAR_CELLS: u64 = 20;

/// Count calls, interruptions and waiting, and list the questions that are always granted
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval report --since 7d")]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Only this agent's calls, or those that this person decided
    #[arg(long, value_delimiter = ',')]
    actor: Vec<String>,
}

type Table = Vec<(String, Counts)>;

pub fn run(common: &Common, args: &Args) -> Done {
    let (gate, mut report, mut calendar) = (common.gate()?, Report::default(), Calendar::default());
    let (log, filter) = (
        gate.store.open_log()?,
        Filter {
            actors: args.actor.clone(),
            ..args.period.filter()
        },
    );
    gate.each_call(|row| {
        if filter.admits(row) {
            report.add(row, calendar.local(row.ts).date(), &gate, &log);
        }
    })?;
    let habits = gate
        .store
        .policy()
        .map(|policy| report.habits(&policy))
        .unwrap_or_default();
    let days: Table = report
        .days
        .iter()
        .map(|(day, counts)| (day.to_string(), *counts))
        .collect();
    let [agents, classes] = [report.agents, report.classes].map(|counted| {
        let mut table = Table::from_iter(counted);
        table.sort_by(|(a, of_a), (b, of_b)| {
            (of_b.asked, of_b.calls, a).cmp(&(of_a.asked, of_a.calls, b))
        });
        table
    });
    if common.json {
        let object = |table: Table| {
            Value::from_iter(
                table
                    .into_iter()
                    .map(|(name, counts)| (name, json!(counts))),
            )
        };
        let (agents, classes, days) = (object(agents), object(classes), object(days));
        print_json(
            &json!({ "ok": true, "total": report.total, "agents": agents, "classes": classes, "days": days, "always_granted": habits }),
        )?;
    } else if report.total.calls == 0 {
        say!("No calls.")?;
    } else {
        print_total(report.total)?;
        let latest = days
            .get(days.len().saturating_sub(MOST_ROWS)..)
            .unwrap_or_default();
        print_chart("AGENT", &agents, agents.len())?;
        print_chart("CLASS", &classes, classes.len())?;
        print_chart("DAY", latest, days.len())?;
        print_habits(&habits)?;
    }
    SUCCESS
}

fn waited(millis: i64) -> String {
    rough(Duration::from_millis(millis.unsigned_abs()))
}

fn print_total(total: Counts) -> io::Result<()> {
    let Counts {
        calls,
        asked,
        granted,
        denied,
        refused,
        failed,
        waited_ms,
    } = total;
    let share = 100.0 * asked as f64 / calls as f64;
    say!(
        "{}: {asked} asked ({share:.1}%), {refused} refused, {failed} failed.",
        counted(calls, "call")
    )?;
    say!(
        "{granted} granted, {denied} denied, {} unanswered. Agents waited {} for answers.",
        asked - granted - denied,
        waited(waited_ms)
    )
}

/// A bar as long as the calls are many, solid for the share that asked.
fn bar(counts: &Counts, most: u64) -> String {
    let cells = |count: u64| (count * BAR_CELLS).div_ceil(most.max(1)) as usize;
    "█".repeat(cells(counts.asked)) + &"░".repeat(cells(counts.calls) - cells(counts.asked))
}

fn print_chart(heading: &str, table: &[(String, Counts)], all: usize) -> io::Result<()> {
    let shown = table.iter().take(MOST_ROWS);
    let most = shown
        .clone()
        .map(|(_, counts)| counts.calls)
        .max()
        .unwrap_or(0);
    let headings = [
        heading,
        "CALLS",
        "ASKED",
        "DENIED",
        "WAITED",
        "█ asked ░ not",
    ];
    let rows = shown.map(|(name, counts)| {
        let [calls, asked, denied] =
            [counts.calls, counts.asked, counts.denied].map(|count| count.to_string());
        [
            name.clone(),
            calls,
            asked,
            denied,
            waited(counts.waited_ms),
            bar(counts, most),
        ]
    });
    say!()?;
    print_listing(headings, rows)?;
    if all > MOST_ROWS {
        say!("and {} more, which `--json` lists", all - MOST_ROWS)?;
    }
    Ok(())
}

fn print_habits(habits: &[Habit]) -> io::Result<()> {
    if habits.is_empty() {
        return Ok(());
    }
    let headings = [
        "ALWAYS GRANTED",
        "TIMES",
        "WAITED",
        "UNDER",
        "THIS LINE ENDS THE QUESTION",
    ];
    let rows = habits.iter().map(|habit| {
        [
            habit.about.clone(),
            habit.granted.to_string(),
            waited(habit.waited_ms),
            format!("{}:", habit.under),
            habit.rule.clone(),
        ]
    });
    say!()?;
    print_listing(headings, rows)?;
    say!(
        "Add or replace a line in a copy of the policy, and see what else it would let through: `approval policy replay FILE`."
    )
}
