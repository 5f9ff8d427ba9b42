//! Codex's own account of its hooks, which alone says whether the user has trusted them.

use serde::Deserialize;
use serde_json::json;

use super::{Link, Server, Stop};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedHook {
    pub command: Option<String>,
    enabled: bool,
    trust_status: String,
}

impl ListedHook {
    /// Whether Codex would run it. It skips any other without a word.
    pub fn runs(&self) -> bool {
        self.enabled && matches!(self.trust_status.as_str(), "trusted" | "managed")
    }
}

/// The hooks that Codex loads for a session in `directory`.
pub fn list_hooks(server: &mut dyn Server, directory: &str) -> Result<Vec<ListedHook>, Stop> {
    let listing = Link::open(server)?.call("hooks/list", json!({ "cwds": [directory] }))?;
    let hooks = listing
        .pointer("/data/0/hooks")
        .cloned()
        .unwrap_or_default();
    serde_json::from_value(hooks).map_err(|error| Stop::Refused(error.to_string()))
}
