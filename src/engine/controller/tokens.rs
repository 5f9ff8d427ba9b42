//! The bearer tokens that a server accepts. Only their hashes are kept.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::engine::actor::Actor;
use crate::engine::digest::Digest;
use crate::engine::files;

const MAX_FILE_BYTES: usize = 16 << 20;

/// Whoever has one token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub name: String,
    #[serde(flatten)]
    pub rights: Rights,
    sha256: Digest,
}

/// Neither kind includes the other, and neither can answer a question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Rights {
    Agent {
        actor: Actor,
        /// The machine's name, for the approver.
        host: Option<String>,
        /// The project's folder and the home folder on that machine.
        root: Option<PathBuf>,
        home: Option<PathBuf>,
    },
    Auditor,
}

impl Holder {
    pub fn of(token: &str, name: String, rights: Rights) -> Self {
        Self {
            name,
            rights,
            sha256: Digest::of(token),
        }
    }

    /// A new token, and its holder.
    pub fn issue(name: String, rights: Rights) -> io::Result<(String, Self)> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        let token = format!("apv_{}", hex::encode(secret));
        let holder = Self::of(&token, name, rights);
        Ok((token, holder))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens(pub Vec<Holder>);

impl Tokens {
    pub fn load(path: &Path) -> io::Result<Self> {
        let read = || match files::if_present(files::read(path, MAX_FILE_BYTES))? {
            Some(bytes) => Ok(serde_json::from_slice(&bytes)?),
            None => Ok(Self::default()),
        };
        read().map_err(|cause: io::Error| {
            io::Error::other(format!("{} cannot be read: {cause}", path.display()))
        })
    }

    /// Changes the file under a lock, so that a revocation cannot be lost to another change.
    pub fn edit<T>(path: &Path, change: impl FnOnce(&mut Vec<Holder>) -> T) -> io::Result<T> {
        let lock = files::options()
            .write(true)
            .create(true)
            .open(path.with_extension("lock"))?;
        lock.lock()?;
        let mut tokens = Self::load(path)?;
        let outcome = change(&mut tokens.0);
        files::rewrite(path, &serde_json::to_vec_pretty(&tokens)?)?;
        files::sync(path)?;
        Ok(outcome)
    }

    /// Takes the same time whichever token matches, and however much of one does.
    pub fn holder(&self, token: &str) -> Option<&Holder> {
        let presented = Digest::of(token);
        self.0.iter().fold(None, |found, holder| {
            let same = holder
                .sha256
                .as_str()
                .as_bytes()
                .ct_eq(presented.as_str().as_bytes());
            found.or(bool::from(same).then_some(holder))
        })
    }
}
