//! Registers the hook in a harness's settings, finds it there, and takes it out again.
//!
//! A hook goes in the project only where the harness has a personal file that also reaches
//! subfolders and linked worktrees. Otherwise it goes in the user's settings, with
//! `--project-only`, so that no machine path lands in a file that a team commits.

mod check;
mod command;
mod consent;
mod document;
mod edit;
mod handler;
mod plan;
mod probe;
mod scope;
mod settings;
pub(super) mod setup;

use std::io;
use std::path::{Path, PathBuf};

pub use check::{Fault, Inspection};
pub use command::HookCommand;
pub(super) use document::Syntax;
pub use edit::Edit;
pub use plan::Plan;
pub use probe::{Probe, Probed, is_probe};
pub use settings::Registration;

use super::Harness;

/// The project and the user that hooks are registered for. Paths are absolute.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The store's root.
    pub root: &'a Path,
    /// This program.
    pub binary: &'a Path,
    pub home: &'a Path,
    /// The path in an environment variable, if it is set and not empty.
    pub variable: &'a dyn Fn(&str) -> Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read or write {}: {source}", file.display())]
    Io { file: PathBuf, source: io::Error },
    #[error("cannot use {}: {cause}", file.display())]
    Unusable { file: PathBuf, cause: String },
    #[error("{} skips {}, so a hook there would not run: {cause}", harness.title(), file.display())]
    Skipped {
        harness: Harness,
        file: PathBuf,
        cause: String,
    },
    #[error("a settings file cannot hold the path {}, which is not UTF-8", .0.display())]
    NotText(PathBuf),
}

impl Harness {
    /// The harness's executable.
    pub fn program(self) -> &'static str {
        self.adapter().setup.program
    }

    /// What a person has to do after installing, before the harness runs the hook.
    pub fn activation(self) -> Option<&'static str> {
        self.adapter().setup.activation
    }

    /// The file of the user's own settings.
    pub fn user_file(self, site: &Site) -> Option<PathBuf> {
        let file = self.adapter().setup.user_file.as_ref()?;
        let moved = file.variable.and_then(site.variable);
        Some(
            moved
                .unwrap_or_else(|| site.home.join(file.folder))
                .join(file.name),
        )
    }
}
