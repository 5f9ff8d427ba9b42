//! What each check beyond the chain comes to.

use serde_json::{Map, Value, json};

use crate::cli::failure::Failure;
use crate::cli::output::counted;
use crate::engine::audit::{Checkpoints, Inspection, Likeness, PayloadCheck};
use crate::engine::gate::Gate;
use crate::engine::log::Position;
use crate::engine::policy::Policy;

pub struct Check {
    /// Its key in the JSON report.
    pub name: &'static str,
    /// The status of the whole verification, if this check fails it.
    pub failure: Option<&'static str>,
    pub message: String,
    pub facts: Map<String, Value>,
}

impl Check {
    fn new(name: &'static str, status: &str, message: String) -> Self {
        let facts = json!({ "status": status, "message": message });
        Self {
            name,
            failure: None,
            message,
            facts: Map::new(),
        }
        .with(facts)
    }

    fn passed(name: &'static str, message: String) -> Self {
        Self::new(name, "pass", message)
    }

    fn skipped(name: &'static str, why: impl Into<String>) -> Self {
        Self::new(name, "skip", why.into())
    }

    fn failed(name: &'static str, failure: &'static str, message: String) -> Self {
        Self {
            failure: Some(failure),
            ..Self::new(name, "fail", message)
        }
    }

    fn with(mut self, facts: Value) -> Self {
        if let Value::Object(facts) = facts {
            self.facts.extend(facts);
        }
        self
    }
}

/// There is nothing to say of a log that never had signers.
pub fn signatures(
    Inspection {
        signatures,
        anomalies,
        ..
    }: &Inspection,
    policy: Option<&Policy>,
) -> Option<Check> {
    let failed = |message| Check::failed("signatures", "signature-invalid", message);
    let omits_signers = |policy: &Policy| {
        anomalies.attested() == Some(policy.digest) && policy.signers != *signatures.signers()
    };
    let signers = signatures
        .signed
        .iter()
        .map(|((actor, key), (count, last))| (actor, key.fingerprint(), count, last));
    let check = if let Some((seq, flaw)) = signatures.first_flawed {
        let all = counted(signatures.flawed, "record");
        failed(format!(
            "record {seq} counts for nothing: {flaw} ({all} in all)"
        ))
        .with(json!({ "seq": seq, "flawed": signatures.flawed }))
    } else if policy.is_some_and(omits_signers) {
        failed("the latest attestation leaves out the signers that its policy names".into())
    } else if signatures.signed.is_empty() {
        policy.filter(|policy| !policy.signers.is_empty())?;
        Check::skipped(
            "signatures",
            "the policy names signers, and nothing is signed. If you attested them, the log was rewritten",
        )
    } else {
        let each = signers.clone().map(|(actor, key, count, last)| {
            format!(
                "{actor} signed {} with {key}, the last at {last}",
                counted(*count, "record")
            )
        });
        Check::passed("signatures", each.collect::<Vec<_>>().join("; "))
    };
    let signers = signers.map(|(actor, key, count, last)| json!({ "actor": actor, "fingerprint": key, "records": count, "last_seq": last }));
    Some(check.with(json!({ "signers": signers.collect::<Vec<_>>() })))
}

pub fn checkpoints(
    gate: &Gate,
    seen: Option<&Checkpoints>,
    end: Position,
) -> Result<Check, Failure> {
    let Some(seen) = seen else {
        return Ok(Check::skipped(
            "checkpoints",
            "the policy lists no `audit.checkpoint_keys`",
        ));
    };
    let check = match seen.fault(&gate.store, end)? {
        Some(fault) => {
            let message = format!(
                "the checkpoint at record {} fails: {}",
                fault.seq, fault.cause
            );
            Check::failed("checkpoints", "checkpoint-invalid", message)
                .with(json!({ "code": fault.code, "seq": fault.seq }))
        }
        None if seen.count == 0 => Check::skipped(
            "checkpoints",
            "the log has none. If you made one, the log was rewritten",
        ),
        None => Check::passed(
            "checkpoints",
            format!("{} valid, through record {}", seen.count, seen.through),
        )
        .with(json!({ "through": seen.through })),
    };
    Ok(check.with(json!({ "checked": seen.count })))
}

pub fn anchor(gate: &Gate, chosen: Option<&str>, length: u64) -> Result<Check, Failure> {
    let failed = |message| Check::failed("anchor", "anchor-diverged", message);
    let Some((revision, likeness)) = gate.compare_with_git(chosen, length)? else {
        return Ok(match chosen {
            None => Check::skipped("anchor", "no commit has the log"),
            Some(revision) => failed(format!("`{revision}` has no copy of the log")),
        });
    };
    let copy = format!("its copy in {revision}");
    let diverged = |message| failed(message).with(json!({ "status": "diverged" }));
    let check = match likeness {
        Likeness::BeginsWith => Check::passed("anchor", format!("the log begins with {copy}")),
        Likeness::Behind => Check::new("anchor", "behind", format!("the log is behind {copy}")),
        Likeness::CutShort => diverged(format!("the log was cut short: {copy} is longer")),
        Likeness::Differs => diverged(format!("the log differs from {copy}")),
    };
    Ok(check.with(json!({ "rev": revision })))
}

pub fn payloads(seen: &PayloadCheck) -> Result<Check, Failure> {
    let (stored, changed) = seen.read_all()?;
    let faults = [
        changed.first().map(|hash| {
            format!(
                "{} changed, such as {hash}.json",
                counted(changed.len(), "payload")
            )
        }),
        seen.missing.values().min().map(|seq| {
            format!(
                "{} missing, such as that of record {seq}",
                counted(seen.missing.len(), "payload")
            )
        }),
    ];
    let faults: Vec<_> = faults.into_iter().flatten().collect();
    let check = if faults.is_empty() {
        Check::passed(
            "payloads",
            format!("{stored} stored, none changed or missing"),
        )
    } else {
        Check::failed("payloads", "payloads-invalid", faults.join("; "))
    };
    Ok(check.with(json!({ "stored": stored, "changed": changed, "missing": seen.missing.keys().collect::<Vec<_>>() })))
}
