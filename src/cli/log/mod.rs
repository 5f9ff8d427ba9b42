//! `approval log`: read, verify and maintain the log.

mod checkpoint;
mod export;
mod prune;
mod repair;
mod search;
mod tail;
mod verify;

use super::common::Common;
use super::failure::Done;

/// Verify, read or repair the log
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  approval log verify")]
pub enum Verb {
    Verify(verify::Args),
    Search(search::Args),
    Tail(tail::Args),
    Export(export::Args),

    Checkpoint(checkpoint::Args),
    Repair(repair::Args),
    Prune(prune::Args),
}

pub fn run(common: &Common, verb: &Verb) -> Done {
    match verb {
        Verb::Verify(args) => verify::run(common, args),
        Verb::Search(args) => search::run(common, args),
        Verb::Tail(args) => tail::run(common, args),
        Verb::Export(args) => export::run(common, args),

        Verb::Checkpoint(args) => checkpoint::run(common, args),
        Verb::Repair(args) => repair::run(common, args),
        Verb::Prune(args) => prune::run(common, args),
    }
}
