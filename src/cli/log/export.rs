//! `approval log export`: the verified log, byte for byte.

use std::io::{self, Read};

use crate::cli::calls::{self, Form};
use crate::cli::common::Common;
use crate::cli::failure::{Done, SUCCESS};
use crate::cli::output::note;
use crate::engine::audit::Filter;
use crate::engine::store::Finding;

/// Verify the log, then print it byte for byte
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval log export > events.jsonl\n  approval log export --csv > calls.csv"
)]
pub struct Args {
    /// Print a row for each call instead, as CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub fn run(common: &Common, args: &Args) -> Done {
    let gate = common.gate()?;
    if args.csv {
        calls::print(&gate, &Filter::default(), Form::Csv, None)?;
        return SUCCESS;
    }
    let verification = gate.store.verify(gate.moment(), |_| {})?;
    if matches!(verification.finding, Finding::Torn(_)) {
        note("a crashed write follows the last record, and is left out");
    }
    let end = verification.trusted()?;
    io::copy(
        &mut gate.store.open_log()?.take(end.offset),
        &mut io::stdout().lock(),
    )?;
    SUCCESS
}
