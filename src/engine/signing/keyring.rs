//! Where a person's private keys are.

use std::collections::BTreeSet;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ssh_agent_client_rs::Client;
use ssh_key::public::KeyData;
use ssh_key::{HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

use super::{Key, NAMESPACE};

#[derive(Clone, Debug, Default)]
pub enum Keyring {
    #[default]
    Empty,
    /// A key that has been decrypted.
    Held(Arc<PrivateKey>),
    /// An ssh-agent's socket, and the one key of its to use, if the person chose one.
    Agent(PathBuf, Option<Key>),
}

#[derive(Debug, thiserror::Error)]
pub enum SigningError {
    #[error("no ssh-agent is running. Start one and `ssh-add` your key, or pass `--key FILE`")]
    NoKeys,
    #[error(
        "the key at hand is not enrolled, or is not in the ssh-agent. It takes one of: {0}. `ssh-add` it, or pass `--key FILE`"
    )]
    NoneOf(String),
    #[error("the ssh-agent did not sign: {0}")]
    Agent(#[from] ssh_agent_client_rs::Error),
    #[error("the key did not sign: {0}")]
    Key(#[from] ssh_key::Error),
}

fn connect(socket: &Path, patience: Option<Duration>) -> ssh_agent_client_rs::Result<Client> {
    let stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(patience)?;
    Ok(Client::with_read_write(Box::new(stream)))
}

impl Keyring {
    /// The public halves of the keys that it can sign with.
    pub fn keys(&self, patience: Option<Duration>) -> Result<Vec<Key>, SigningError> {
        match self {
            Self::Empty => Err(SigningError::NoKeys),
            Self::Held(key) => Ok(Key::of(key.public_key().key_data()).into_iter().collect()),
            Self::Agent(socket, chosen) => {
                let identities = connect(socket, patience)?.list_all_identities()?;
                let keys = identities
                    .iter()
                    .filter_map(|identity| Key::of(<&KeyData>::from(identity)).ok());
                Ok(keys
                    .filter(|key| chosen.as_ref().is_none_or(|chosen| chosen == key))
                    .collect())
            }
        }
    }

    fn choose(
        &self,
        among: &BTreeSet<Key>,
        patience: Option<Duration>,
    ) -> Result<PublicKey, SigningError> {
        let key = self
            .keys(patience)?
            .into_iter()
            .find(|key| among.contains(key));
        key.and_then(|key| key.public()).ok_or_else(|| {
            let fingerprints: Vec<_> = among.iter().map(Key::fingerprint).collect();
            SigningError::NoneOf(fingerprints.join(", "))
        })
    }

    /// An armoured SSHSIG of `message` by a key `among` these. An agent may wait for a touch or a
    /// confirmation, for as long as `patience` allows.
    pub fn sign(
        &self,
        among: &BTreeSet<Key>,
        message: &str,
        patience: Option<Duration>,
    ) -> Result<String, SigningError> {
        let key = self.choose(among, patience)?;
        let data = SshSig::signed_data(NAMESPACE, HashAlg::Sha512, message.as_bytes())?;
        let signature = self.sign_bytes(&key, &data, patience)?;
        let signature = SshSig::new(key.into(), NAMESPACE, HashAlg::Sha512, signature)?;
        Ok(signature.to_pem(LineEnding::LF)?)
    }

    /// A bare signature of `data` by `key`.
    pub fn sign_bytes(
        &self,
        key: &PublicKey,
        data: &[u8],
        patience: Option<Duration>,
    ) -> Result<ssh_key::Signature, SigningError> {
        match self {
            Self::Empty => Err(SigningError::NoKeys),
            Self::Held(private) => {
                Ok(ed25519_dalek::Signer::try_sign(&**private, data)
                    .map_err(ssh_key::Error::from)?)
            }
            Self::Agent(socket, _) => Ok(connect(socket, patience)?.sign(key, data)?),
        }
    }
}
