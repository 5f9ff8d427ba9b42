//! `approval log tail`: the latest records.

use std::ops::ControlFlow;
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use serde_json::value::RawValue;

use crate::cli::common::Common;
use crate::cli::failure::{Done, Failure, SUCCESS};
use crate::cli::output::{note, print_json, print_table, write_json, write_line};
use crate::cli::waiting::follow_log;
use crate::engine::gate::Gate;
use crate::engine::log::{self, Field, Position, Record};
use crate::engine::state::State;

const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const POLL: Duration = Duration::from_secs(1);

/// Print the latest records, verified
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  approval log tail -n 50\n  approval log tail -f")]
pub struct Args {
    /// How many
    #[arg(short = 'n', long = "lines", default_value = "10")]
    count: usize,
    /// Go on printing records as they are written. With --json, each is a line
    #[arg(short, long)]
    follow: bool,
}

pub fn run(common: &Common, args: &Args) -> Done {
    let gate = common.gate()?;
    let view = gate.view()?;
    if !view.torn.is_empty() {
        note("a crashed write follows the last record, and is not shown");
    }
    let mut records = Vec::new();
    log::read_back(&gate.store.open_log()?, view.state.position, |record| {
        records.push(record.clone().into_owned());
        if records.len() < args.count {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    records.truncate(args.count);
    records.reverse();
    if args.follow {
        records
            .iter()
            .try_for_each(|record| print_one(record, &view.state, common.json))?;
        return follow(&gate, view.state.position, common.json);
    }
    if common.json {
        #[derive(serde::Serialize)]
        struct Tail<'a> {
            ok: bool,
            records: Vec<&'a RawValue>,
        }
        let records = records
            .iter()
            .map(|record| serde_json::from_str(record.json()))
            .collect::<Result<_, _>>();
        print_json(&Tail {
            ok: true,
            records: records.map_err(io::Error::from)?,
        })?;
    } else {
        print_table(records.iter().map(|record| row(record, &view.state)))?;
    }
    SUCCESS
}

/// Prints each record after `position` once the gate has verified it, until the log fails.
fn follow(gate: &Gate, mut position: Position, as_json: bool) -> Done {
    let (bell, rung) = mpsc::sync_channel(1);
    let ringer = bell.clone();
    let _follower = follow_log(gate, move || ringer.try_send(()).unwrap_or(()));
    loop {
        let view = gate.view()?;
        let (end, mut printed) = (view.state.position, Ok(()));
        let walked = log::walk(&gate.store.open_log()?, position, end.offset, |record| {
            printed = print_one(record, &view.state, as_json);
            printed
                .as_ref()
                .map_or(ControlFlow::Break(()), |()| ControlFlow::Continue(()))
        })?;
        printed?;
        if walked.intact != end {
            return Err(Failure::refused(
                "log-corrupt",
                "the log was replaced while it was followed. Run `approval log verify`",
            ));
        }
        position = end;
        // Each look takes the log's lock, so a busy log is read in batches.
        thread::sleep(SHORTEST_PAUSE);
        rung.recv_timeout(POLL).unwrap_or(());
    }
}

fn print_one(record: &Record, state: &State, as_json: bool) -> io::Result<()> {
    let out = &mut io::stdout();
    if as_json {
        return write_json(out, &serde_json::from_str::<&RawValue>(record.json())?);
    }
    let [seq, ts, event, actor, class, text] = row(record, state);
    write_line(
        out,
        format!("{seq:<6}  {ts}  {event:<19}  {actor:<17}  {class:<21}  {text}").trim_end(),
    )
}

fn row(record: &Record, state: &State) -> [String; 6] {
    let text = [Field::Summary, Field::Note, Field::Reason]
        .into_iter()
        .find_map(|field| record.text(field));
    let text = text.map_or(String::new(), |text| format!("│ {text}"));
    let text = if state.counts(record) {
        text
    } else {
        format!("counts for nothing: no valid signature {text}")
    };
    [
        record.seq.to_string(),
        record.ts.to_string(),
        record.event.to_string(),
        record.actor().into(),
        record.string(Field::Class).unwrap_or_default(),
        text,
    ]
}
