//! `approval log verify`. Its statuses, reasons and exit codes are approval.md's.

use serde_json::json;

use crate::cli::common::Common;
use crate::cli::failure::{Done, REFUSED, TORN_TAIL};
use crate::cli::output::{counted, print_json, say};
use crate::engine::log::Reason;
use crate::engine::store::{Finding, Verification};

/// Check every record and link. Exits 1 if the log is corrupt, 3 if its tail is torn
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval log verify --json")]
pub struct Args {}

pub fn run(common: &Common, _: &Args) -> Done {
    let gate = common.gate()?;
    let Verification { intact, finding } = gate.store.verify(gate.moment(), |_| {})?;
    let records = intact.records();
    let corrupt = |seq: Option<u64>, reason, message: String| {
        (
            REFUSED,
            json!({ "status": "corrupt", "records": null, "head": null, "firstBadSeq": seq, "reason": reason, "message": message }),
            message,
        )
    };
    let (exit, report, message) = match finding {
        Finding::Clean => {
            let head = intact.head.map_or(String::new(), |head| {
                format!(", head {}:{}", head.seq, head.hash)
            });
            (
                0,
                json!({ "status": "clean", "records": records, "head": intact.head }),
                format!("{}{head}", counted(records, "record")),
            )
        }
        Finding::Torn(bytes) => {
            let message = format!(
                "{} verify, and a crashed write of {} follows. The next call sets it aside",
                counted(records, "record"),
                counted(bytes.len(), "byte")
            );
            let report = json!({
                "status": "torn-tail",
                "records": records,
                "head": null,
                "intactThroughSeq": records,
                "tear": if bytes.iter().all(|byte| *byte == 0) { "nul-filled" } else { "partial-line" },
                "tornBytes": bytes.len(),
                "intactBytes": intact.offset,
                "message": message,
            });
            (TORN_TAIL, report, message)
        }
        Finding::Corrupt(fault) => corrupt(
            fault.seq,
            fault.reason,
            format!("line {} does not verify: {fault}", records + 1),
        ),
        Finding::Contradicted(how) => corrupt(None, Reason::HeadMismatch, how),
    };
    if common.json {
        print_json(&report)?;
    } else {
        say!(
            "{}: {message}",
            report
                .get("status")
                .and_then(|status| status.as_str())
                .unwrap_or_default()
        )?;
    }
    Ok(exit.into())
}
