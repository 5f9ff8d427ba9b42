//! `approval status`: the gate at a glance.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::common::Common;
use super::failure::{Done, REFUSED};
use super::output::{counted, print_json, print_table};
use super::{standing, window};
use crate::engine::gate::{Gate, View};
use crate::engine::state::Status;
use crate::engine::time::{millis, rough};

/// Show what waits, and whether the gate is healthy. Exits 1 if it is not
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval status --json")]
pub struct Args {}

pub fn run(common: &Common) -> Done {
    let gate = common.gate()?;
    let (view, registered) = (gate.view()?, gate.store.is_registered());
    let (state, root) = (&view.state, gate.store.location.root.to_string_lossy());
    let [pending, granted] =
        [Status::Pending, Status::Granted].map(|status| view.with_status(status).len());
    let (floors, window) = (
        state.runs.floors(view.now).collect::<Vec<_>>(),
        state.open_window(view.now),
    );
    let (budgets, samples) = (view.budgets(), view.questions.samples().count());
    let (_, policy_words) = describe_policy(&view);

    if common.json {
        print_json(&to_json(&gate, &view))?;
    } else {
        let torn = if view.torn.is_empty() {
            ""
        } else {
            ", then a crashed write that the next call sets aside"
        };
        let console = if gate.store.is_attended() {
            "a console is watching"
        } else {
            "no console is watching"
        };
        let standing = counted(view.questions.standing(view.now).count(), "standing grant");
        let mut rows = vec![
            (
                "Project",
                if registered {
                    root.into()
                } else {
                    format!("{root}, NOT REGISTERED: read the policy, then run `approval init`")
                },
            ),
            ("Policy", policy_words),
            (
                "Log",
                format!(
                    "{} verified{torn}",
                    counted(state.position.records(), "record")
                ),
            ),
            (
                "Waiting",
                format!("{}; {console}", counted(pending, "question")),
            ),
            ("Granted", format!("{granted} unspent, {standing}")),
            ("Window", window::describe(window, view.now)),
        ];
        rows.extend(view.clock_behind.map(|behind| {
            let fact = format!(
                "{} BEHIND the log's stamps. If the clock is right, `approval log repair` brings them back to it",
                rough(behind)
            );
            ("Clock", fact)
        }));
        rows.extend(floors.iter().map(|floor| {
            (
                "Floor",
                format!(
                    "{} failed {} times in a row, so its side effects ask until one completes",
                    floor.scope, floor.failures
                ),
            )
        }));
        rows.extend(budgets.iter().map(|budget| {
            (
                "Budget",
                format!(
                    "{}: {} used, {} left",
                    budget.limit, budget.consumed, budget.remaining
                ),
            )
        }));
        rows.extend((samples > 0).then(|| {
            (
                "Audit",
                format!(
                    "{} to review: `approval audit list`",
                    counted(samples, "sample")
                ),
            )
        }));
        print_table(rows.into_iter().map(|(name, fact)| [name.into(), fact]))?;
    }
    Ok(if is_healthy(&gate, &view) {
        ExitCode::SUCCESS
    } else {
        REFUSED.into()
    })
}

fn is_healthy(gate: &Gate, view: &View) -> bool {
    gate.store.is_registered()
        && view.attested().is_some()
        && view.torn.is_empty()
        && view.clock_behind.is_none()
        && view.state.runs.floors(view.now).next().is_none()
        && view.state.open_window(view.now).is_none()
}

pub fn to_json(gate: &Gate, view: &View) -> Value {
    let (state, (policy_state, policy_words)) = (&view.state, describe_policy(view));
    json!({
        "ok": true,
        "healthy": is_healthy(gate, view),
        "dir": gate.store.location.root.to_string_lossy(),
        "registered": gate.store.is_registered(),
        "attestation": { "state": policy_state, "detail": policy_words, "latest": state.attestation },
        "verification": { "status": if view.torn.is_empty() { "clean" } else { "torn-tail" }, "records": state.position.records(), "head": state.position.head },
        "pending": view.with_status(Status::Pending).len(),
        "granted": view.with_status(Status::Granted).len(),
        "console": gate.store.is_attended(),
        "standing": view.questions.standing(view.now).map(standing::to_json).collect::<Vec<_>>(),
        "floors": state.runs.floors(view.now).map(|floor| json!({ "scope": floor.scope, "failures": floor.failures })).collect::<Vec<_>>(),
        "budgets": view.budgets(),
        "window": state.open_window(view.now),
        "clock_behind_ms": view.clock_behind.map(millis),
        "samples": view.questions.samples().count(),
    })
}

pub fn describe_policy(view: &View) -> (&'static str, String) {
    const ATTEST: &str = "so nothing is allowed. Read it, then run `approval policy attest`";
    match (&view.policy, &view.state.attestation) {
        (Err(error), _) => (
            "unreadable",
            format!("DOES NOT LOAD, so nothing is allowed: {error}"),
        ),
        (Ok(_), None) => ("not-attested", format!("NEVER ATTESTED, {ATTEST}")),
        (Ok(policy), Some(attestation)) if attestation.sha256 != policy.digest => (
            "hash-mismatch",
            format!("CHANGED since it was attested, {ATTEST}"),
        ),
        (Ok(policy), Some(_)) if !view.state.attests(policy) => (
            "not-attested",
            format!("ATTESTED WITHOUT ITS SIGNERS, {ATTEST}"),
        ),
        (Ok(_), Some(attestation)) => (
            "attested",
            format!(
                "attested by {} at {} ({})",
                attestation.by,
                attestation.ts,
                attestation.sha256.short()
            ),
        ),
    }
}
