//! `approval queue`: the questions that wait.

use serde_json::json;

use super::common::Common;
use super::failure::{Done, SUCCESS};
use super::output::{print_json, print_listing, say};
use crate::engine::actor::id_of;
use crate::engine::class::Class;
use crate::engine::money::dollars;
use crate::engine::state::Status;
use crate::engine::time::{Timestamp, millis, rough};

/// List the questions that wait for an answer, oldest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval queue --json")]
pub struct Args {}

pub fn run(common: &Common) -> Done {
    let gate = common.gate()?;
    let (view, log) = (gate.view()?, gate.store.open_log()?);
    let pending = view
        .with_status(Status::Pending)
        .into_iter()
        .map(|question| Ok((question, gate.details(&log, &question.line)?.summary)));
    let pending = pending.collect::<Result<Vec<_>, crate::engine::store::Error>>()?;
    let left = |end: Option<Timestamp>| end.map(|end| end.since(view.now));
    if common.json {
        let rows = pending.iter().flat_map(|(question, summary)| {
            let (ttl, waiting) = (
                left(question.expires(view.ttl())).map(millis),
                view.is_awaited(question),
            );
            question
                .asks
                .iter()
                .filter(|ask| ask.grant.is_none())
                .map(move |ask| {
                    json!({
                        "id": question.id,
                        "action_key": ask.action_key,
                        "task": question.task,
                        "class": ask.class,
                        "est_cost_usd": dollars(ask.cost.into()),
                        "requested_ts": question.requested,
                        "seq": ask.seq,
                        "ttl_remaining_ms": ttl,
                        "actor": question.actor,
                        "payload_hash": question.payload_hash,
                        "summary": summary,
                        "waiting": waiting,
                    })
                })
        });
        print_json(&json!({ "ok": true, "pending": rows.collect::<Vec<_>>() }))?;
    } else if pending.is_empty() {
        say!("No question is waiting.")?;
    } else {
        let rows = pending.iter().map(|(question, summary)| {
            let classes: Vec<_> = question.classes().map(Class::as_str).collect();
            let left = left(view.deadline(question)).map_or("-".into(), rough);
            [
                question.id.clone(),
                id_of(&question.actor).into(),
                classes.join(","),
                left,
                format!("│ {summary}"),
            ]
        });
        print_listing(["ID", "AGENT", "CLASS", "LEFT", "CALL"], rows)?;
        say!(
            "`approval show ID` gives the whole call. Answer with `approval grant ID` or `approval deny ID`."
        )?;
    }
    SUCCESS
}
