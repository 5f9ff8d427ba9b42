//! Finds the keys that a person signs with.

use std::path::Path;
use std::sync::Arc;

use ssh_key::{Algorithm, PrivateKey};

use super::failure::Failure;
use super::machine::path_variable;
use crate::engine::files;
use crate::engine::shown::Shown;
use crate::engine::signing::{Key, Keyring};

pub fn unusable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::usage(
        "key-unusable",
        format!("cannot use the key {}: {cause}", path.display()),
    )
}

pub fn read(path: &Path) -> Result<String, Failure> {
    let bytes = files::read(path, 1 << 20).map_err(|cause| unusable(path, cause))?;
    let text = String::from_utf8(bytes).map_err(|cause| unusable(path, cause))?;
    Ok(text.trim_start_matches('\u{feff}').trim().into())
}

/// The public half of the key in a public or private key file.
pub fn public_key(path: &Path) -> Result<Key, Failure> {
    let text = read(path)?;
    match PrivateKey::from_openssh(&text) {
        Ok(private) => Key::of(private.public_key().key_data()),
        Err(_) => text.parse(),
    }
    .map_err(|cause| unusable(path, cause))
}

/// The key in `file`, decrypted now, or else the ssh-agent, which is not called until it is needed.
pub fn keyring(file: Option<&Path>) -> Result<Keyring, Failure> {
    let agent = |key| {
        path_variable("SSH_AUTH_SOCK").map_or(Keyring::Empty, |socket| Keyring::Agent(socket, key))
    };
    let Some(path) = file else {
        return Ok(agent(None));
    };
    // Only the agent can reach a hardware key, and ssh-key cannot sign with an RSA one.
    let can_hold = |key: &PrivateKey| {
        matches!(
            key.algorithm(),
            Algorithm::Ed25519 | Algorithm::Ecdsa { .. }
        )
    };
    let Some(mut key) = PrivateKey::from_openssh(read(path)?).ok().filter(can_hold) else {
        return Ok(agent(Some(public_key(path)?)));
    };
    if key.is_encrypted() {
        let prompt = format!("Passphrase for {}: ", Shown(&path.to_string_lossy()));
        let passphrase = rpassword::prompt_password(prompt).map_err(|cause| {
            unusable(path, format!("its passphrase cannot be asked for: {cause}"))
        })?;
        key = key
            .decrypt(passphrase)
            .map_err(|_| unusable(path, "the passphrase is wrong"))?;
    }
    Ok(Keyring::Held(Arc::new(key)))
}
