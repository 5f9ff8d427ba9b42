//! A project's log and policy on disk, and what this user keeps about them elsewhere.

mod anchor;
mod cache;
mod error;
mod ledger;
mod locate;
mod lock;
mod presence;
mod registry;
mod repair;
mod snapshot;
mod verify;

use std::fs::File;
use std::path::{Path, PathBuf};

pub use anchor::Expectation;
pub use cache::Identity;
pub use error::Error;
pub use ledger::{Durability, Ledger};
pub use locate::{Location, find_root, repository_root};
pub use presence::Presence;
pub use registry::Registry;
pub use repair::Damage;
pub use snapshot::Snapshot;
pub use verify::{Finding, Verification};

use super::digest::Digest;
use super::files;
use super::log::Payloads;
use super::policy::{self, Policy};
use super::time::Timestamp;

/// The present, as the caller's clocks tell it.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub now: Timestamp,
    /// When this machine started. Records that were not synced before then may be lost.
    pub booted: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Store {
    pub location: Location,
    pub registry: Registry,
    /// This store's folder in the registry.
    kept: PathBuf,
}

impl Store {
    pub fn new(location: Location, registry: Registry) -> Self {
        Self {
            kept: registry.folder_of(&location),
            location,
            registry,
        }
    }

    pub fn payloads(&self) -> Payloads {
        Payloads::beside(self.log_folder())
    }

    /// The file with the hashes of the tokens that `serve` accepts.
    pub fn tokens_path(&self) -> PathBuf {
        self.kept.join("tokens.json")
    }

    /// Where hooks leave word for `approval run` of the calls that they allowed.
    pub fn tickets(&self) -> PathBuf {
        self.kept.join("tickets")
    }

    pub fn log_folder(&self) -> &Path {
        self.location.log.parent().unwrap_or(&self.location.root)
    }

    /// The log, for reading records that have been verified.
    pub fn open_log(&self) -> Result<File, Error> {
        files::options()
            .open(&self.location.log)
            .map_err(|cause| self.unopened(cause))
    }

    /// The policy on disk, whether or not it is the attested one.
    pub fn policy(&self) -> Result<Policy, policy::Error> {
        let bytes = Policy::read(&self.location.policy)?;
        let path = self.kept.join("policy");
        if let Some((policy, _)) =
            cache::load::<Policy>(&path).filter(|(policy, _)| policy.digest == Digest::of(&bytes))
        {
            return Ok(policy);
        }
        let policy = Policy::parse(&bytes)?;
        cache::save(&path, &policy);
        Ok(policy)
    }

    /// The log's path with `suffix` added.
    fn beside_log(&self, suffix: &str) -> PathBuf {
        self.location.log.with_added_extension(suffix)
    }
}
