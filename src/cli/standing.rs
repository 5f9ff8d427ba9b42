//! `approval standing`: the grants that stand for later calls.

use serde_json::{Value, json};

use super::answer;
use super::common::Common;
use super::failure::{Done, SUCCESS};
use super::output::{print_json, print_listing, say};
use crate::engine::actor::id_of;
use crate::engine::gate::Answer;
use crate::engine::state::Standing;

/// List or revoke standing grants. `approval grant --always` makes one
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  approval standing list")]
pub enum Verb {
    /// List the standing grants that are in force
    #[command(after_help = "Example:\n  approval standing list --json")]
    List,
    /// End a standing grant
    #[command(after_help = "Example:\n  approval standing revoke 7f3a9c21")]
    Revoke(answer::Args),
}

pub fn run(common: &Common, verb: &Verb) -> Done {
    match verb {
        Verb::List => list(common),
        Verb::Revoke(args) => answer::run(common, args, &Answer::Revoke),
    }
}

pub fn to_json(standing: &Standing) -> Value {
    let Standing {
        id,
        action_key,
        seq,
        ts,
        actor,
        by,
        terms,
        ..
    } = standing;
    json!({ "id": id, "action_key": action_key, "seq": seq, "ts": ts, "actor": actor, "by": by, "terms": terms })
}

fn list(common: &Common) -> Done {
    let view = common.gate()?.view()?;
    let standing: Vec<_> = view.questions.standing(view.now).collect();
    if common.json {
        print_json(
            &json!({ "ok": true, "standing": standing.into_iter().map(to_json).collect::<Vec<_>>() }),
        )?;
    } else if standing.is_empty() {
        say!("No standing grant is in force.")?;
    } else {
        let row = |Standing {
                       id,
                       actor,
                       by,
                       terms,
                       ..
                   }: &Standing| {
            [
                id.clone(),
                id_of(actor).into(),
                id_of(by).into(),
                terms.lifetime(),
                terms.to_string(),
            ]
        };
        print_listing(
            ["ID", "AGENT", "BY", "LASTS", "COVERS"],
            standing.into_iter().map(row),
        )?;
    }
    SUCCESS
}
