//! `approval install`.

use serde_json::Value;

use super::failure::Failure;
use crate::engine::gate::Gate;
use crate::engine::harness::Harness;

/// Installs the hook, and gives what `--json` says of it. With `quiet`, prints nothing.
pub fn install(_gate: &Gate, harness: Harness, _quiet: bool) -> Result<Value, Failure> {
    Err(Failure::refused(
        "unsupported",
        format!("cannot install the hook in {harness}"),
    ))
}
