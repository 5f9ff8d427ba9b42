//! Ties what a person allows to their SSH key.
//!
//! A signature is in OpenSSH's SSHSIG format, under `ssh_signature` in the record's payload. It is
//! over the canonical record without that member and without `hash`, so it covers `seq` and `prev`.

mod keyring;
mod signers;

pub use keyring::{Keyring, SigningError};
pub use signers::{Flaw, Key, NotAKey, Signers, Vouching, check_ahead};

use super::actor::Role;
use super::log::{Event, Record};

pub const NAMESPACE: &str = "approval-gate";

/// Whether `record` would widen what may happen: a grant, a window, an attestation or a repair.
pub fn widens(record: &Record) -> bool {
    record.role == Role::Human
        && matches!(
            record.event,
            Event::Granted | Event::GateOpened | Event::PolicyUpdated
        )
}
