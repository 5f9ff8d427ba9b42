//! `approval log export`: the verified log, byte for byte.

use std::io::{self, Read};

use crate::cli::common::Common;
use crate::cli::failure::{Done, SUCCESS};
use crate::cli::output::note;
use crate::engine::store::Finding;

/// Verify the log, then print it byte for byte
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval log export > events.jsonl")]
pub struct Args {}

pub fn run(common: &Common, _: &Args) -> Done {
    let gate = common.gate()?;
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
