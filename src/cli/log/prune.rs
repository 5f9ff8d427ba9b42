//! `approval log prune`: applies `payload_retention`, as a running console does.

use serde_json::json;

use crate::cli::common::{Common, refuse_agents};
use crate::cli::failure::{Done, SUCCESS};
use crate::cli::output::{counted, print_json, say};

/// Delete the payloads that are past `payload_retention`. A running console does this too
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval log prune")]
pub struct Args {}

pub fn run(common: &Common, _: &Args) -> Done {
    refuse_agents()?;
    let gate = common.gate()?;
    gate.close_dead_questions()?;
    let pruned = gate.prune_payloads()?;
    if common.json {
        print_json(&json!({ "ok": true, "pruned": pruned }))?;
    } else {
        say!("Pruned {}.", counted(pruned, "payload"))?;
    }
    SUCCESS
}
