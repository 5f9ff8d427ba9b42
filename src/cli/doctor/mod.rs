//! `approval doctor`: proves that the gate is closed.

mod hooks;

use serde::Serialize;
use serde_json::json;

use super::common::Common;
use super::failure::{Done, REFUSED, SUCCESS};
use super::output::{counted, print_json, say};
use super::status::describe_policy;
use crate::engine::gate::{Gate, View};

/// Prove that the gate is closed, by running each installed hook. Exits 1 if any check fails
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval doctor")]
pub struct Args {}

#[derive(Serialize)]
struct Check {
    check: &'static str,
    status: Status,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Pass,
    Warn,
    Fail,
}

impl Check {
    fn pass(check: &'static str, detail: impl Into<String>) -> Self {
        Self {
            check,
            status: Status::Pass,
            detail: detail.into(),
            fix: None,
        }
    }

    fn warn(check: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Warn,
            ..Self::fail(check, detail, fix)
        }
    }

    fn fail(check: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            check,
            status: Status::Fail,
            detail: detail.into(),
            fix: Some(fix.into()),
        }
    }
}

pub fn run(common: &Common) -> Done {
    let gate = common.gate()?;
    let root = gate.store.location.root.display();
    let checks = if gate.store.is_registered() {
        let mut checks = store_checks(&gate);
        checks.extend(hooks::checks(&gate)?);
        checks
    } else {
        // Its settings may be a stranger's, so nothing in them is run.
        let detail = format!("{root} has no store that this user registered");
        vec![Check::fail(
            "log",
            detail,
            "Read APPROVAL.md if there is one, then run `approval init`",
        )]
    };
    let failures = checks
        .iter()
        .filter(|check| check.status == Status::Fail)
        .count();
    if common.json {
        print_json(&json!({ "ok": failures == 0, "checks": checks }))?;
    } else {
        print(&checks)?;
        match failures {
            0 => say!("The gate of {root} is closed."),
            _ => say!("{} failed.", counted(failures, "check")),
        }?;
    }
    if failures == 0 {
        SUCCESS
    } else {
        Ok(REFUSED.into())
    }
}

fn print(checks: &[Check]) -> std::io::Result<()> {
    for Check {
        check,
        status,
        detail,
        fix,
    } in checks
    {
        let mark = match status {
            Status::Pass => "ok",
            Status::Warn => "note",
            Status::Fail => "FAIL",
        };
        say!("{mark:4}  {check:11}  {detail}")?;
        fix.iter().try_for_each(|fix| say!("{:19}Fix: {fix}", ""))?;
    }
    Ok(())
}

fn store_checks(gate: &Gate) -> Vec<Check> {
    let view = match gate.view() {
        Ok(view) => view,
        Err(error) => {
            let fix = "Run `approval log verify`, then `approval log repair`";
            return vec![Check::fail("log", error.to_string(), fix)];
        }
    };
    let records = counted(view.state.position.records(), "record");
    let mut checks = vec![Check::pass("log", format!("{records} verified"))];
    checks.extend(policy_checks(&view));
    checks.extend(view.state.open_window(view.now).map(|window| {
        let detail = format!(
            "{} opened the gate until {}, so calls run unasked",
            window.by, window.until
        );
        Check::fail("window", detail, "Run `approval gate close`")
    }));
    checks
}

fn policy_checks(view: &View) -> Vec<Check> {
    let (_, detail) = describe_policy(view);
    let mut checks = vec![match (&view.policy, view.attested()) {
        (_, Some(_)) => Check::pass("policy", detail),
        (Ok(_), None) => Check::fail("policy", detail, "Run `approval policy attest`"),
        (Err(_), None) => Check::fail(
            "policy",
            detail,
            "Correct it, then run `approval policy attest`",
        ),
    }];
    let ignored = view
        .policy
        .iter()
        .map(|policy| &policy.ignored_keys)
        .find(|keys| !keys.is_empty());
    checks.extend(ignored.map(|keys| {
        let detail = format!(
            "these keys have no effect in this program: {}",
            keys.join(", ")
        );
        Check::warn("policy", detail, "Do not rely on them, or remove them")
    }));
    checks
}
