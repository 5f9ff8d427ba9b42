//! A person starts to gate a project.

use std::fs::{self, File};
use std::io::Write;

use super::{Gate, Person, Refusal};
use crate::engine::policy::Template;

/// The steps that had not been taken before.
pub struct Founded {
    pub wrote_policy: bool,
    pub attested: bool,
}

impl Gate {
    /// Writes the policy if there is none, registers the store, and attests the store's first policy.
    pub fn found(&self, person: &Person, template: Template) -> Result<Founded, Refusal> {
        let (root, path) = (&self.store.location.root, &self.store.location.policy);
        fs::metadata(root).map_err(|cause| {
            Refusal::new("io", format!("cannot use {}: {cause}", root.display()))
        })?;
        let wrote_policy = !path.exists();
        if wrote_policy {
            File::create_new(path)
                .and_then(|mut file| file.write_all(template.text().as_bytes()))
                .map_err(|cause| {
                    Refusal::new("io", format!("cannot write {}: {cause}", path.display()))
                })?;
        }
        let policy = self.store.policy();
        let policy = policy.map_err(|error| Refusal::unloadable(path, &error))?;
        self.store.register()?;
        // A repair leaves a changed policy unattested on purpose.
        let attested = self.view()?.state.epoch == 0;
        if attested {
            self.attest(person, Some(policy.digest))?;
        }
        Ok(Founded {
            wrote_policy,
            attested,
        })
    }
}
