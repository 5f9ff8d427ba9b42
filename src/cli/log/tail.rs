//! `approval log tail`: the latest records.

use std::ops::ControlFlow;

use serde_json::value::RawValue;

use crate::cli::common::Common;
use crate::cli::failure::{Done, SUCCESS};
use crate::cli::output::{note, print_json, print_table};
use crate::engine::log::{self, Field, Record};

/// Print the latest records, verified
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval log tail -n 50")]
pub struct Args {
    /// How many
    #[arg(short = 'n', long = "lines", default_value = "10")]
    count: usize,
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
            records: records.map_err(std::io::Error::from)?,
        })?;
    } else {
        print_table(records.iter().map(row))?;
    }
    SUCCESS
}

fn row(record: &Record) -> [String; 6] {
    let text = [Field::Summary, Field::Note, Field::Reason]
        .into_iter()
        .find_map(|field| record.text(field));
    let text = text.map_or(String::new(), |text| format!("│ {text}"));
    [
        record.seq.to_string(),
        record.ts.to_string(),
        record.event.to_string(),
        record.actor().into(),
        record.string(Field::Class).unwrap_or_default(),
        text,
    ]
}
