//! `APPROVAL.md`: loading it, and resolving a class against it.

mod compile;
mod enrol;
mod error;
mod fence;
mod pattern;
mod resolve;
mod schema;
mod template;

use std::fmt;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use enrol::with_signer;
pub use error::{Error, ErrorKind};
pub use pattern::Pattern;
pub use resolve::{Provenance, Ruling};
pub use template::Template;

use super::classify::Settings;
use super::digest::Digest;
use super::files;
use super::signing::Signers;

const MAX_POLICY_BYTES: usize = 1 << 20;

/// How much oversight a class gets. The strictest is the greatest.
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Autonomous,
    /// Runs, and may be sampled for review afterwards.
    #[serde(alias = "supervised-retro")]
    Supervised,
    /// A drawn fraction waits for a person.
    SupervisedLive,
    Manual,
    HumanOnly,
}

impl Level {
    pub const ALL: [Self; 5] = [
        Self::Autonomous,
        Self::Supervised,
        Self::SupervisedLive,
        Self::Manual,
        Self::HumanOnly,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Autonomous => "autonomous",
            Self::Supervised => "supervised",
            Self::SupervisedLive => "supervised-live",
            Self::Manual => "manual",
            Self::HumanOnly => "human-only",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A policy that loaded. It decides only while its digest is the attested one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// Of the whole file, prose included.
    pub digest: Digest,
    pub default_level: Level,
    /// Most specific first.
    pub rules: Vec<Rule>,
    pub approval_ttl: Option<Duration>,
    /// The level of a tool with no class and no rule, if not the default.
    pub unmapped_tool: Option<Level>,
    /// Named limits that apply to every action.
    pub budgets: Vec<(String, Vec<Limit>)>,
    pub classifier: Settings,
    pub audit: Audit,
    pub payload_retention: Option<Duration>,
    /// Nobody is there, so what would ask is refused.
    pub unattended: bool,
    pub signers: Signers,
    pub sandbox: super::sandbox::Settings,
    /// Keys of approval.md's that are set, and that this program does not act on.
    pub ignored_keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub pattern: Pattern,
    pub level: Level,
    /// Its line in the policy file.
    pub line: u64,
    pub live_rate: Option<f64>,
    pub retro_rate: Option<f64>,
    /// Who may grant. Anyone, when it is empty.
    pub approvers: Vec<String>,
    pub limits: Vec<Limit>,
    pub allow_irreversible: bool,
}

/// Money is in millionths of a dollar.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    PerActionUsd(u64),
    DailyUsd(u64),
    DailyActions(u64),
    MaxPending(u64),
    RequestsPerHour(u64),
    /// A limit that cannot be measured, and so is never met.
    Unknown(String),
}

impl Limit {
    pub fn name(&self) -> &str {
        match self {
            Self::PerActionUsd(_) => "per_action_usd",
            Self::DailyUsd(_) => "daily_usd",
            Self::DailyActions(_) => "daily_actions",
            Self::MaxPending(_) => "max_pending",
            Self::RequestsPerHour(_) => "requests_per_hour",
            Self::Unknown(name) => name,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub sample_rate: f64,
    /// The environment variable that holds the key for draws.
    pub secret_variable: Option<String>,
    pub skew_tolerance: Duration,
    /// Ed25519 public keys, as base64 DER.
    pub checkpoint_keys: Vec<String>,
}

impl Audit {
    pub const SKEW_TOLERANCE: Duration = Duration::from_secs(2);
}

impl Policy {
    /// The bytes of a policy file.
    pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
        files::read(path, MAX_POLICY_BYTES)
            .map_err(|cause| Error::new(ErrorKind::FileMissing, format!("cannot read it: {cause}")))
    }

    /// Loads and validates a policy file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let text = str::from_utf8(bytes).map_err(|cause| {
            Error::new(ErrorKind::YamlError, format!("it is not UTF-8: {cause}"))
        })?;
        let text = text.trim_start_matches('\u{feff}');
        compile::compile(text, Digest::of(bytes)).map_err(|error| error.quoting(text))
    }
}

#[cfg(test)]
mod tests;
