//! `approval show`: one question, whole.

use serde_json::json;

use super::common::Common;
use super::failure::{Done, Failure, SUCCESS};
use super::output::{print_json, print_quoted, print_table, say};

/// Show one call: its whole payload, and what became of it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval show 7f3a9c21")]
pub struct Args {
    /// The short id, the task or any action key
    id: String,
}

pub fn run(common: &Common, Args { id }: &Args) -> Done {
    let gate = common.gate()?;
    let view = gate.view()?;
    let question =
        view.questions.named(id).pop().ok_or_else(|| {
            Failure::refused("not-requested", format!("no question is named `{id}`"))
        })?;
    let details = gate.details(&gate.store.open_log()?, &question.line)?;
    let payload = question
        .payload_hash
        .map(|hash| gate.store.payloads().get(hash))
        .transpose();
    let payload = payload.map_err(|cause| {
        Failure::refused(
            "payload-mismatch",
            format!("question {id} cannot be shown: {cause}"),
        )
    })?;
    let classes: Vec<_> = question.classes().map(|class| class.as_str()).collect();
    if common.json {
        print_json(&json!({
            "ok": true,
            "id": question.id,
            "task": question.task,
            "actor": question.actor,
            "state": view.status(question),
            "classes": classes,
            "payload_hash": question.payload_hash,
            "payload": payload.and_then(|payload| payload.value()),
            "call": details.circumstances,
        }))?;
        return SUCCESS;
    }
    say!("Question {} is {}.", question.id, view.status(question))?;
    print_table([
        ["agent".into(), question.actor.clone()],
        ["asks".into(), classes.join(", ")],
    ])?;
    print_quoted(
        payload
            .as_ref()
            .map_or(&details.summary, |payload| payload.text()),
    )?;
    SUCCESS
}
