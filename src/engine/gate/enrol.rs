//! A person adds a signer to the policy.

use std::fs;

use super::{Gate, Person, Refusal};
use crate::engine::actor::Actor;
use crate::engine::digest::Digest;
use crate::engine::signing::Key;
use crate::engine::{files, policy};

impl Gate {
    /// Says whether the key is new. Attests no edit but its own, and takes that back if it cannot be signed.
    pub fn enrol(&self, person: &Person, holder: &Actor, key: &Key) -> Result<bool, Refusal> {
        let (view, path) = (self.view()?, &self.store.location.policy);
        if view.state.signers.keys_of(holder.as_str()).contains(key) {
            return Ok(false);
        }
        let (text, file, id) = (fs::read_to_string(path)?, path.display(), holder.id());
        if view.attested().map(|policy| policy.digest) != Some(Digest::of(&text)) {
            let message = format!(
                "{file} is not the attested policy. Read it, then run `approval policy attest`"
            );
            return Err(Refusal::new("policy-not-attested", message));
        }
        let edited = policy::with_signer(&text, id, key).ok_or_else(|| {
            let message = format!("add `{key}` for {id} under `signers` in {file} yourself, then run `approval policy attest`");
            Refusal::new("policy-not-editable", message)
        })?;
        files::rewrite(path, edited.as_bytes())?;
        if let Err(refusal) = self.attest(person, Some(Digest::of(&edited))) {
            files::rewrite(path, text.as_bytes())?;
            return Err(refusal);
        }
        Ok(true)
    }
}
