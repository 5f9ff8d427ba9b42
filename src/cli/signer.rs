//! `approval signer`: whose keys an answer must be signed with.

use std::path::PathBuf;

use serde_json::json;

use super::common::{Common, PersonArgs, parse_actor};
use super::failure::{Done, Failure, SUCCESS};
use super::keys;
use super::output::{print_json, print_table, say};
use crate::engine::actor::id_of;
use crate::engine::gate::{Person, Refusal};
use crate::engine::signing::Key;

/// Enrol or list the SSH keys that sign grants
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  approval signer add ~/.ssh/approval.pub")]
pub enum Verb {
    Add(AddArgs),
    /// List the keys in force
    #[command(after_help = "Example:\n  approval signer list --allowed-signers > allowed_signers")]
    List {
        /// Print the file that `ssh-keygen -Y verify` reads
        #[arg(long, conflicts_with = "json")]
        allowed_signers: bool,
    },
}

/// Add a key to the policy and attest that. From then on, only signed grants count
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval signer add ~/.ssh/approval.pub\n  approval signer add teammate.pub --for teammate"
)]
pub struct AddArgs {
    /// A public key [default: that of --key, or the only one in your ssh-agent]
    file: Option<PathBuf>,
    /// Whose key it is [default: yours]
    #[arg(long = "for", value_name = "ID")]
    holder: Option<String>,
    #[command(flatten)]
    person: PersonArgs,
}

pub fn run(common: &Common, verb: &Verb) -> Done {
    match verb {
        Verb::Add(args) => add(common, args),
        Verb::List { allowed_signers } => list(common, *allowed_signers),
    }
}

fn list(common: &Common, as_allowed_signers: bool) -> Done {
    let signers = common.gate()?.view()?.snapshot.state.signers;
    if common.json {
        let entry = |(id, key): (&str, &Key)| json!({ "id": id, "key": key, "fingerprint": key.fingerprint() });
        print_json(&json!({ "ok": true, "signers": Vec::from_iter(signers.iter().map(entry)) }))?;
    } else if as_allowed_signers {
        signers
            .iter()
            .try_for_each(|(id, key)| say!("\"human:{id}\" {key}"))?;
    } else if signers.is_empty() {
        say!(
            "There are no signers, so answers are not signed. `approval signer add` enrols a key."
        )?;
    } else {
        print_table(
            signers
                .iter()
                .map(|(id, key)| [format!("human:{id}"), key.fingerprint()]),
        )?;
    }
    SUCCESS
}

fn only_key(person: &Person) -> Result<Key, Failure> {
    match person
        .keyring()
        .keys(None)
        .map_err(Refusal::from)?
        .as_slice()
    {
        [key] => Ok(key.clone()),
        keys => Err(Failure::usage(
            "key-required",
            format!(
                "the ssh-agent holds {} keys. Name the .pub file of the one to enrol",
                keys.len()
            ),
        )),
    }
}

fn add(common: &Common, args: &AddArgs) -> Done {
    let (person, gate) = (args.person.person()?, common.gate()?);
    let key = args
        .file
        .as_deref()
        .map_or_else(|| only_key(&person), keys::public_key)?;
    let holder = args.holder.as_deref().unwrap_or(person.actor().as_str());
    let holder = parse_actor(&format!("human:{}", id_of(holder)))?;
    let is_new = gate.enrol(&person, &holder, &key)?;
    let fingerprint = key.fingerprint();
    if common.json {
        print_json(
            &json!({ "ok": true, "id": holder.id(), "fingerprint": fingerprint, "added": is_new }),
        )?;
    } else if is_new {
        say!("Enrolled {fingerprint} for {holder}, and attested the policy.")?;
        say!(
            "Grants, windows, attestations and repairs count only when signed. Enrol a spare key too."
        )?;
    } else {
        say!("{fingerprint} is enrolled for {holder} already.")?;
    }
    SUCCESS
}
