//! `approval log verify`. Its statuses, reasons and exit codes are approval.md's, with some more.

mod checks;

use std::fs;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::cli::common::Common;
use crate::cli::failure::{Done, Failure, REFUSED, TORN_TAIL};
use crate::cli::output::{counted, print_json, say};
use crate::engine::audit::{Anomalies, Checkpoints, Inspection, PayloadCheck};
use crate::engine::gate::{Gate, Refusal};
use crate::engine::log::{Head, Reason};
use crate::engine::store::{Finding, Verification};
use checks::Check;

/// Progress shows from this many records on, and moves by as many.
const STRIDE: u64 = 1 << 14;

/// Check every record, link and signature. Exits 1 if any fails, 3 if the tail is torn
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval log verify\n  approval log verify --checkpoints --payloads --strict"
)]
pub struct Args {
    /// A head that you kept elsewhere, which the log must still have
    #[arg(long, value_name = "SEQ:HASH", value_parser = parse_head)]
    head: Option<Head>,
    /// Check the signed checkpoints against the policy's keys
    #[arg(long)]
    checkpoints: bool,
    /// Check the log against its copy in git
    #[arg(long)]
    anchor: bool,
    /// As --anchor, with the copy in this revision
    #[arg(long, value_name = "REV")]
    anchor_rev: Option<String>,
    /// Check that no stored payload is changed, and no question's is missing
    #[arg(long)]
    payloads: bool,
    /// Exit 1 on an anomaly too, such as a start with no grant
    #[arg(long)]
    strict: bool,
}

fn parse_head(text: &str) -> Result<Head, &'static str> {
    let read = |(seq, hash): (&str, &str)| {
        Some(Head {
            seq: seq.parse().ok()?,
            hash: hash.parse().ok()?,
        })
    };
    let head = text.trim().split_once(':').and_then(read);
    head.ok_or(
        "write a record's number, a colon and its whole hash, as `approval log verify` prints them",
    )
}

pub fn run(common: &Common, args: &Args) -> Done {
    let gate = common.gate()?;
    let policy = gate.store.policy();
    let mut inspection = Inspection::new(policy.as_ref().ok(), args.head);
    if args.checkpoints {
        let keys = &policy
            .as_ref()
            .map_err(|error| Refusal::unloadable(&gate.store.location.policy, error))?
            .audit
            .checkpoint_keys;
        inspection.checkpoints = (!keys.is_empty()).then(|| Checkpoints::new(keys));
    }
    inspection.payloads = args
        .payloads
        .then(|| PayloadCheck::new(gate.store.payloads()));
    let verification = inspect(&gate, &mut inspection)?;
    let mut verdict = Verdict::of(&verification);
    if verdict.exit == REFUSED {
        return verdict.print(common, &[], &Anomalies::default());
    }

    let end = verification.intact;
    let mut checks = Vec::from_iter(checks::signatures(&inspection, policy.as_ref().ok()));
    if args.checkpoints {
        checks.push(checks::checkpoints(
            &gate,
            inspection.checkpoints.as_ref(),
            end,
        )?);
    }
    if args.anchor || args.anchor_rev.is_some() {
        checks.push(checks::anchor(
            &gate,
            args.anchor_rev.as_deref(),
            end.offset,
        )?);
    }
    checks.extend(
        inspection
            .payloads
            .as_ref()
            .map(checks::payloads)
            .transpose()?,
    );
    let anomalies = &inspection.anomalies;
    if let Some((status, check)) = checks
        .iter()
        .find_map(|check| Some((check.failure?, check)))
    {
        verdict = Verdict::failed(status, check.message.clone(), end.records());
    } else if args.strict && anomalies.count > 0 {
        verdict = Verdict::failed(
            "anomalous",
            "the chain holds, and tells of what should not happen".into(),
            end.records(),
        );
    }
    verdict.print(common, &checks, anomalies)
}

fn inspect(gate: &Gate, inspection: &mut Inspection) -> Result<Verification, Failure> {
    // It draws on stderr, and only at a terminal.
    let progress =
        ProgressBar::new(fs::metadata(&gate.store.location.log).map_or(0, |log| log.len()));
    if let Ok(style) = ProgressStyle::with_template("verifying {wide_bar} {bytes} of {total_bytes}")
    {
        progress.set_style(style);
    }
    let verification = gate.store.verify(gate.moment(), |record| {
        inspection.see(record);
        if record.seq.is_multiple_of(STRIDE) {
            progress.set_position(record.bytes.end);
        }
    });
    progress.finish_and_clear();
    let mut verification = verification?;
    if let (Finding::Clean | Finding::Torn(_), Some(how)) = (
        &verification.finding,
        inspection
            .head
            .contradiction(verification.intact.records(), "the head was taken"),
    ) {
        verification.finding = Finding::Contradicted(how);
    }
    Ok(verification)
}

struct Verdict {
    exit: u8,
    status: &'static str,
    message: String,
    facts: Value,
}

impl Verdict {
    fn failed(status: &'static str, message: String, records: u64) -> Self {
        Self {
            exit: REFUSED,
            status,
            message,
            facts: json!({ "records": records, "head": null }),
        }
    }

    fn of(Verification { intact, finding }: &Verification) -> Self {
        let records = intact.records();
        let corrupt = |seq: Option<u64>, reason, message| Self {
            facts: json!({ "records": null, "head": null, "firstBadSeq": seq, "reason": reason }),
            ..Self::failed("corrupt", message, records)
        };
        match finding {
            Finding::Clean => {
                let head = intact
                    .head
                    .map(|head| format!(", head {}:{}", head.seq, head.hash));
                Self {
                    exit: 0,
                    status: "clean",
                    message: counted(records, "record") + &head.unwrap_or_default(),
                    facts: json!({ "records": records, "head": intact.head }),
                }
            }
            Finding::Torn(bytes) => Self {
                exit: TORN_TAIL,
                status: "torn-tail",
                message: format!(
                    "{} verify, and a crashed write of {} follows. The next call sets it aside",
                    counted(records, "record"),
                    counted(bytes.len(), "byte")
                ),
                facts: json!({
                    "records": records,
                    "head": null,
                    "intactThroughSeq": records,
                    "tear": if bytes.iter().all(|byte| *byte == 0) { "nul-filled" } else { "partial-line" },
                    "tornBytes": bytes.len(),
                    "intactBytes": intact.offset,
                }),
            },
            Finding::Corrupt(fault) => corrupt(
                fault.seq,
                fault.reason,
                format!("line {} does not verify: {fault}", records + 1),
            ),
            Finding::Contradicted(how) => corrupt(None, Reason::HeadMismatch, how.clone()),
        }
    }

    fn print(mut self, common: &Common, checks: &[Check], anomalies: &Anomalies) -> Done {
        if let (true, Some(report)) = (common.json, self.facts.as_object_mut()) {
            report.insert("status".into(), self.status.into());
            report.extend((self.exit != 0).then(|| ("message".into(), self.message.into())));
            report.extend(
                checks
                    .iter()
                    .map(|check| (check.name.into(), check.facts.clone().into())),
            );
            if anomalies.count > 0 {
                report.insert("anomalies".into(), json!(anomalies.listed));
                report.insert("anomalyCount".into(), anomalies.count.into());
            }
            print_json(report)?;
            return Ok(self.exit.into());
        }
        say!("{}: {}", self.status, self.message)?;
        for check in checks.iter().filter(|check| check.message != self.message) {
            say!("{}: {}", check.name, check.message)?;
        }
        for anomaly in &anomalies.listed {
            say!(
                "anomaly: record {}: {} ({})",
                anomaly.seq,
                anomaly.message,
                anomaly.kind
            )?;
        }
        if let unlisted @ 1.. = anomalies.count - anomalies.listed.len() as u64 {
            say!("anomaly: and {unlisted} more")?;
        }
        Ok(self.exit.into())
    }
}
