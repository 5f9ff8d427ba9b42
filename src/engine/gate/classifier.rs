//! Tells the classifier where a project's things are.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Caller, Gate, Layout};
use crate::engine::call::ToolCall;
use crate::engine::classify::{self, Finding};
use crate::engine::policy::Policy;
use crate::engine::verdict::Denial;

pub(super) const TIME_TO_CLASSIFY: Duration = Duration::from_secs(2);

/// Finding the gate's own files takes longer than most calls do, so one of these serves many.
pub struct Classifier<'a> {
    gate: &'a Gate,
    /// Without one, the project and the home folder are where they are on this machine.
    layout: Option<&'a Layout>,
    /// The paths of a remote call are not on this disk.
    remote: bool,
    core_files: [PathBuf; 3],
    log_folders: [PathBuf; 3],
}

impl Gate {
    /// For calls on this machine.
    pub fn classifier(&self) -> Classifier<'_> {
        let location = &self.store.location;
        // A log that was put among other files guards itself, not them.
        let log = Some(self.store.log_folder())
            .filter(|folder| folder.ends_with("log"))
            .unwrap_or(&location.log);
        // The log and the policy may be links, or lie in a linked folder.
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        Classifier {
            gate: self,
            layout: None,
            remote: false,
            core_files: [
                location.policy.clone(),
                real(&location.policy),
                self.host.binary.clone(),
            ],
            log_folders: [
                log.into(),
                real(&location.log),
                self.store.registry.folder().into(),
            ],
        }
    }

    pub(super) fn classifier_for<'a>(&'a self, caller: &'a Caller) -> Classifier<'a> {
        Classifier {
            layout: caller.remote_layout.as_ref(),
            remote: caller.remote_host.is_some(),
            ..self.classifier()
        }
    }
}

impl Classifier<'_> {
    /// Everything that `call` would do.
    pub fn classify(&self, call: &ToolCall, policy: &Policy) -> Result<Vec<Finding>, Denial> {
        let Self {
            gate,
            layout,
            remote,
            ..
        } = *self;
        let deadline = gate.moment().now + TIME_TO_CLASSIFY;
        // This machine's `TMPDIR` says nothing of another's.
        let usual_temp = remote.then(|| ["/tmp", "/var/tmp"].map(PathBuf::from));
        let context = classify::Context {
            root: layout.map_or(&gate.store.location.root, |layout| &layout.root),
            home: layout
                .map_or(&gate.host.home, |layout| &layout.home)
                .as_deref(),
            temp: usual_temp
                .as_ref()
                .map_or(&gate.host.temp[..], |usual| usual),
            core_files: &self.core_files,
            log_folders: &self.log_folders,
            settings: &policy.classifier,
            remote,
            out_of_time: &|| gate.moment().now > deadline,
        };
        classify::classify(call, &context)
    }
}
