//! Starts a damaged log again from its intact records, and keeps the damaged file.

use std::fs;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use super::anchor::Anchor;
use super::lock::Lock;
use super::{Error, Finding, Moment, Snapshot, Store};
use crate::engine::digest::Digest;
use crate::engine::files;
use crate::engine::log::{Batch, Head};
use crate::engine::time::rough;

/// What is wrong with a log, and what a repair would keep.
#[derive(Clone, Debug, PartialEq)]
pub struct Damage {
    pub cause: String,
    /// The fold of the records that still verify.
    pub kept: Snapshot,
    /// The last record that this user wrote.
    pub anchored: Option<Head>,
    /// The policy that was attested then.
    pub policy: Option<Digest>,
    /// The digest of the signers then, or of the intact records' if this user has no anchor.
    pub signers: Option<Digest>,
    /// How many bytes follow the intact records.
    pub dropped_bytes: u64,
    /// Where the damaged file is kept. There is none when the log was deleted.
    pub saved_as: Option<PathBuf>,
}

impl Store {
    /// Damage is what makes a hook refuse the log, or keeps its stamps from following the clock.
    pub fn damage(&self, moment: Moment) -> Result<Option<Damage>, Error> {
        self.damage_under(Lock::exclusive(self).ok(), moment)
    }

    fn damage_under(&self, lock: Option<Lock>, moment: Moment) -> Result<Option<Damage>, Error> {
        let mut kept = Snapshot::default();
        let verification = self.verify_from(lock, moment, |record| kept.apply(record))?;
        let size = fs::metadata(&self.location.log)
            .ok()
            .map(|metadata| metadata.len());
        let anchor = Anchor::open(self).map(|(anchor, _)| anchor);
        let cause = match verification.finding {
            _ if size.is_none() && anchor.is_some() => "the log was deleted".into(),
            Finding::Corrupt(fault) => format!(
                "line {} does not verify: {fault}",
                verification.intact.records() + 1
            ),
            Finding::Contradicted(how) => how,
            Finding::Clean | Finding::Torn(_) => match kept.state.stamps_ahead(moment.now) {
                Some(ahead) => format!("its stamps are {} ahead of the clock", rough(ahead)),
                None => return Ok(None),
            },
        };
        kept.now = kept.state.now(moment.now);
        Ok(Some(Damage {
            cause,
            anchored: anchor.and_then(|anchor| anchor.written),
            policy: anchor.and_then(|anchor| anchor.policy),
            signers: anchor.map_or(kept.state.signers.digest(), |anchor| anchor.signers),
            dropped_bytes: size.unwrap_or(0).saturating_sub(verification.intact.offset),
            saved_as: size.map(|_| self.beside_log(&format!("damaged-{}", moment.now.millis()))),
            kept,
        }))
    }

    /// Replaces a damaged log with its intact records and those that `record` adds.
    pub fn repair<E: From<Error>>(
        &self,
        moment: Moment,
        record: impl FnOnce(&Damage, Batch) -> Result<Batch, E>,
    ) -> Result<Option<Damage>, E> {
        let unwritable = |cause| self.unwritable(cause);
        files::create_private_folder(self.log_folder()).map_err(unwritable)?;
        let _lock = Lock::for_writing(self)?;
        let Some(damage) = self.damage_under(None, moment)? else {
            return Ok(None);
        };
        let batch = record(
            &damage,
            Batch::new(damage.kept.state.position, damage.kept.now),
        )?;
        self.rewrite(&damage, &batch).map_err(unwritable)?;
        let repaired = self.replay(&self.open_log()?, None)?;
        if self.is_registered() {
            Anchor::at(&repaired.state)
                .create(self)
                .map_err(unwritable)?;
        }
        Ok(Some(damage))
    }

    fn rewrite(&self, damage: &Damage, batch: &Batch) -> io::Result<()> {
        let log = &self.location.log;
        self.create_log()?;
        let mut new = tempfile::NamedTempFile::new_in(self.log_folder())?;
        io::copy(
            &mut files::options()
                .open(log)?
                .take(damage.kept.state.position.offset),
            &mut new,
        )?;
        new.write_all(batch.text().as_bytes())?;
        new.as_file().sync_all()?;
        if let Some(saved) = &damage.saved_as {
            // An earlier repair's copy may hold the only trace of some records.
            let mut copy = files::options().write(true).create_new(true).open(saved)?;
            io::copy(&mut files::options().open(log)?, &mut copy)?;
            files::sync(saved)?;
        }
        new.persist(log)?;
        files::sync(log)
    }
}
