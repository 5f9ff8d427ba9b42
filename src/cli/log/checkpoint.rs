//! `approval log checkpoint`: signs the log's head.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use ed25519_dalek::SigningKey;
use ed25519_dalek::pkcs8::DecodePrivateKey;
use serde_json::json;
use ssh_key::private::Ed25519Keypair;

use crate::cli::common::{Common, PersonArgs};
use crate::cli::failure::{Done, Failure, SUCCESS};
use crate::cli::keys;
use crate::cli::output::{print_json, say};
use crate::engine::signing::Keyring;

/// Verify the log and sign its head, with an Ed25519 key that `audit.checkpoint_keys` lists
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval log checkpoint --key ~/.ssh/approval")]
pub struct Args {
    /// A PKCS #8 key, as PEM or base64, to use in place of an SSH key
    #[arg(long, value_name = "FILE", conflicts_with = "key")]
    key_file: Option<PathBuf>,
    #[command(flatten)]
    person: PersonArgs,
}

fn pkcs8_key(path: &Path) -> Result<Keyring, Failure> {
    let text = keys::read(path)?;
    let key = match BASE64_STANDARD.decode(String::from_iter(text.split_whitespace())) {
        Ok(der) => SigningKey::from_pkcs8_der(&der),
        Err(_) => SigningKey::from_pkcs8_pem(&text),
    };
    let key = key.map_err(|_| {
        keys::unusable(
            path,
            "it is not an Ed25519 key in PKCS #8. For an SSH key, use `--key`",
        )
    })?;
    Ok(Keyring::Held(Arc::new(
        Ed25519Keypair::from_seed(key.as_bytes()).into(),
    )))
}

pub fn run(common: &Common, args: &Args) -> Done {
    let mut person = args.person.person()?;
    if let Some(path) = &args.key_file {
        person = person.signing_with(pkcs8_key(path)?);
    }
    let (signed, own) = common.gate()?.checkpoint(&person)?;
    if common.json {
        print_json(&json!({ "ok": true, "seq": own.seq, "signed": signed, "head": own }))?;
    } else {
        say!(
            "Signed the log through record {}. Keep this elsewhere, for `approval log verify --head`:",
            signed.seq
        )?;
        say!("{}:{}", own.seq, own.hash)?;
    }
    SUCCESS
}
