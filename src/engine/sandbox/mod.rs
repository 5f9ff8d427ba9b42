//! Contains a command that cannot be read in advance: what it may see and change, and how.

mod bubblewrap;
mod credentials;
mod descriptors;
mod environment;
mod mounts;
mod plan;
mod reserve;
mod survey;
mod syscalls;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use bubblewrap::{Bubblewrap, Running};

use super::policy::Policy;
use super::store::Store;

/// The sandbox keys of the `approval-gate` fence.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub mode: Mode,
    /// Absolute, under `~`, or relative to the project.
    pub writable: Vec<PathBuf>,
    /// Files and folders that stay readable, though their names say that they hold secrets.
    pub readable: Vec<PathBuf>,
}

/// What happens to code that would run unasked outside the sandbox.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// It runs.
    #[default]
    Off,
    /// It is refused.
    Require,
    /// It is wrapped where the harness can rewrite a call, and refused elsewhere.
    Auto,
}

/// One command, and where it is to run.
pub struct Job<'a> {
    pub arguments: &'a [OsString],
    /// With links resolved.
    pub cwd: &'a Path,
    pub environment: &'a [(OsString, OsString)],
    pub home: Option<&'a Path>,
    /// This program.
    pub binary: &'a Path,
    pub store: &'a Store,
    /// The store's policy, if it is attested.
    pub policy: Option<&'a Policy>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the sandbox needs Linux, on x86-64, AArch64 or RISC-V")]
    Unsupported,
    #[error(
        "`bwrap` is not on PATH, outside the folders that the sandbox can write. Install the `bubblewrap` package"
    )]
    NotInstalled,
    #[error(
        "bubblewrap cannot make a sandbox here ({0}). It needs unprivileged user namespaces, which containers and AppArmor may forbid"
    )]
    Unusable(String),
    #[error(
        "{0} is not in the gated project, so there is no telling what may be written. Start there, after `approval init`"
    )]
    NoProject(PathBuf),
    #[error("the project {0} is a home folder or the whole disk, which cannot be made writable")]
    TooWide(PathBuf),
    #[error(
        "`sandbox_writable` names {0}, which leads through a link that a command could have made. Name the real folder"
    )]
    Linked(PathBuf),
    #[error("stdout or stderr is not open for writing")]
    UnwritableOutput,
    #[error("cannot guard {path}: {cause}")]
    Unguarded { path: PathBuf, cause: io::Error },
    #[error("the sandbox cannot be set up: {0}")]
    Io(#[from] io::Error),
}

impl Job<'_> {
    fn variable(&self, name: &str) -> Option<&Path> {
        let (_, value) = self.environment.iter().find(|(key, _)| key == name)?;
        Some(Path::new(value))
    }

    /// The absolute folders on `PATH`.
    fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.variable("PATH").into_iter();
        folders
            .flat_map(std::env::split_paths)
            .filter(|folder| folder.is_absolute())
    }
}
