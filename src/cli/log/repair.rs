//! `approval log repair`: shows what is wrong with a log, and starts it again from what is intact.

use serde_json::json;

use crate::cli::common::{Common, PersonArgs};
use crate::cli::failure::{Done, SUCCESS};
use crate::cli::output::{confirm, counted, print_json, print_table, say};
use crate::engine::log::Head;
use crate::engine::store::Damage;

/// Show how the log is damaged, keep the damaged file, and go on from its intact records
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval log repair --dry-run\n  approval log repair --note 'restored from an old backup'"
)]
pub struct Args {
    /// Only show what differs
    #[arg(long)]
    dry_run: bool,
    /// Do not ask at the terminal
    #[arg(long, short)]
    yes: bool,
    /// Goes on record
    #[arg(long)]
    note: Option<String>,
    #[command(flatten)]
    person: PersonArgs,
}

pub fn run(common: &Common, args: &Args) -> Done {
    let (person, gate) = (args.person.person()?, common.gate()?);
    let mut damage = gate.store.damage(gate.moment())?;
    if !common.json {
        damage
            .as_ref()
            .map_or_else(|| say!("The log needs no repair."), describe)?;
    }
    let repairing = damage.is_some() && !args.dry_run;
    if repairing {
        if !args.yes {
            confirm("The gate will go on from the intact records.", "repair")?;
        }
        damage = gate.repair(&person, args.note.as_deref())?;
    }
    let saved_as = damage
        .as_ref()
        .filter(|_| repairing)
        .and_then(|damage| damage.saved_as.as_ref())
        .map(|path| path.to_string_lossy());
    if common.json {
        let damage = damage.as_ref().map(|Damage { cause, kept, anchored, dropped_bytes, .. }| {
            json!({ "cause": cause, "intact": kept.state.position.head, "anchored": anchored, "dropped_bytes": dropped_bytes })
        });
        print_json(
            &json!({ "ok": true, "repaired": repairing, "damage": damage, "saved_as": saved_as }),
        )?;
    } else if repairing {
        say!("Repaired, and the repair is on record.")?;
        saved_as
            .map(|path| say!("The damaged file is kept as {path}."))
            .transpose()?;
        if gate.view()?.attested().is_none() {
            say!("Nothing is allowed until you read the policy and run `approval policy attest`.")?;
        }
    }
    SUCCESS
}

fn describe(
    Damage {
        cause,
        kept,
        anchored,
        dropped_bytes,
        ..
    }: &Damage,
) -> std::io::Result<()> {
    let head = |head: Option<Head>| {
        head.map_or("no record".into(), |head| {
            format!("record {} ({})", head.seq, head.hash.short())
        })
    };
    let rows = [
        ("Damage", cause.clone()),
        ("Last written", head(*anchored)),
        ("Intact through", head(kept.state.position.head)),
        (
            "Left out",
            format!("{} after that", counted(*dropped_bytes, "byte")),
        ),
        (
            "Ended",
            "every open question, unspent grant, standing grant and window".into(),
        ),
    ];
    print_table(rows.map(|(name, fact)| [name.into(), fact]))
}
