//! Works out what a tool call would do, as a list of findings.

mod inline;
mod judge;
mod names;
mod paths;
mod prelude;
mod programs;
mod runs;
mod shell;
mod sitter;
mod syntax;
mod table;
mod tools;
mod value;

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::call::{Action, ToolCall};
use super::class::Class;
use super::verdict::Denial;

pub use names::system_credentials;
pub use names::{
    credential_name_test, guarded_paths, home_credentials, is_credential_name, is_secret_variable,
};
pub use prelude::{Prelude, Preludes};
pub use runs::{Run, runs};
pub use syntax::{Token, highlight};
pub use table::rules_page;
pub use value::listed as is_listed;

/// The longest command that is read, in bytes.
const MAX_COMMAND: usize = 1 << 20;

/// Where a call is judged.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The store's root, with links resolved. Scopes come from it, never from the call's `cwd`.
    pub root: &'a Path,
    pub home: Option<&'a Path>,
    /// The system's temporary folders.
    pub temp: &'a [PathBuf],
    /// The policy file and the running binary, which are `policy.core` wherever they are.
    pub core_files: &'a [PathBuf],
    /// The log's folder and the user's state folder, which are `log.mutate` wherever they are.
    pub log_folders: &'a [PathBuf],
    pub settings: &'a Settings,
    /// The call runs on another machine, so its paths are judged by their text alone.
    pub remote: bool,
    /// True once the time for classifying is spent.
    pub out_of_time: &'a dyn Fn() -> bool,
}

/// The parts of a policy that the classifier reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The policy names a class that approval.md lacks. Until it does, some commands keep
    /// approval.md's stricter classes, so that switching permits nothing new.
    pub native: bool,
    /// Absolute, or relative to the root.
    pub read_roots: Vec<PathBuf>,
    pub write_roots: Vec<PathBuf>,
    /// `protected_paths`: a file entry matches trailing segments, and `dir/` that run anywhere.
    pub protected: Vec<(String, Class)>,
    /// `commands`: a program and any leading subcommands, such as `acme deploy`, and their class.
    pub commands: Vec<(String, Class)>,
    /// `tools`: the first whole-name match wins, and `*` is the only wildcard.
    pub tools: Vec<(String, Class)>,
}

/// One thing that a call would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub class: Class,
    /// The rule that fired, such as `pip install`. A standing grant may cover it by this name.
    pub rule: Cow<'static, str>,
    /// Why, in a few plain words, such as `force push to main`.
    pub why: Cow<'static, str>,
    /// The bytes of a shell command that this is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<Range<usize>>,
    /// What it acts on, when that is known for certain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// It is inside `approval sandbox`.
    #[serde(skip)]
    pub sandboxed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Where a path lands. For `vcs.discard`, the file or folder whose work is lost.
    Path(String),
    /// An absolute glob pattern.
    Glob(String),
    Host(String),
    /// A push from `source` in the checkout at `repo` to `branch` on `remote`.
    Push {
        repo: String,
        remote: String,
        source: String,
        branch: String,
    },
    /// A move of the branch that is checked out at `repo` to `revision`.
    Reset {
        repo: String,
        revision: String,
    },
}

/// Everything that `call` would do. Only an inert call has no findings.
///
/// Fails for input past the limits of size, depth or time.
pub fn classify(call: &ToolCall, context: &Context<'_>) -> Result<Vec<Finding>, Denial> {
    if call.action == Action::Inert {
        return Ok(Vec::new());
    }
    let mut judge = judge::Judge::new(context, &call.tool);
    judge.tool_call(call);
    judge.finish()
}
