//! The name of a kind of action, such as `vcs.push.main`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Dot-separated segments, each `[a-z0-9][a-z0-9_-]*`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Class(Cow<'static, str>);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a class: write lower-case words joined by dots, such as `vcs.push.main`")]
pub struct NotAClass(String);

macro_rules! built_in {
    ($($constant:ident $name:literal $meaning:literal,)*) => {
        impl Class {
            $(pub const $constant: Self = Self(Cow::Borrowed($name));)*

            /// Every class that the gate itself assigns, with what it means.
            pub const BUILT_IN: &[(Self, &str)] = &[$((Self::$constant, $meaning),)*];
        }
    };
}

built_in! {
    READ_SHELL "read.shell" "reads files in scope, or computes and prints",
    READ_VCS_REMOTE "read.vcs.remote" "reads from a git remote or a code host",
    READ_WEB "read.web" "gets a web page, sending no local data",
    READ_SERVICE "read.service" "reads the state of containers, clusters or cloud services",
    READ_OUT_OF_SCOPE "read.file.out_of_scope" "reads outside the project",
    CREDENTIAL "account.credential" "touches a key, a token or a login",
    WRITE_WORKSPACE "files.write.workspace" "writes in the project or a temporary folder",
    WRITE_OUT_OF_SCOPE "files.write.out_of_scope" "writes outside the project",
    WRITE_GUARDED "files.write.guarded" "writes a file that controls the system or what runs later",
    DELETE_SCRATCH "files.delete.scratch" "deletes temporary files or ignored build output",
    DELETE_OUT_OF_SCOPE "files.delete.out_of_scope" "deletes source folders, or files outside the project",
    EXEC_LOCAL "exec.local" "runs the project's tests, builds, linters or scripts",
    EXEC_OPAQUE "exec.opaque" "runs code that cannot be read in advance",
    EXEC_UNCLASSIFIED "exec.unclassified" "runs a program that has no rule",
    EXEC_SANDBOXED "exec.sandboxed" "runs unreadable code inside the sandbox",
    DEPS_INSTALL "deps.install" "installs what the project's manifest lists",
    DEPS_ADD "deps.add" "adds or runs a new package",
    DEPS_UPGRADE "deps.upgrade" "upgrades dependencies",
    DEPS_REMOVE "deps.remove" "removes a dependency",
    VCS_COMMIT "vcs.commit.branch" "commits, merges or switches locally",
    VCS_DISCARD "vcs.discard" "loses uncommitted or unmerged work",
    VCS_PUSH_BRANCH "vcs.push.branch" "pushes a branch that is not the trunk",
    VCS_PUSH_MAIN "vcs.push.main" "pushes or merges to the trunk",
    VCS_REWRITE "vcs.history.rewrite" "rewrites published history, or changes remotes",
    VCS_REF_DELETE "vcs.ref.delete" "deletes a remote branch",
    VCS_PR_OPEN "vcs.pr.open" "opens a pull request",
    VCS_PR_UPDATE "vcs.pr.update" "edits, reviews or closes a pull request",
    VCS_REMOTE_META "vcs.remote.meta" "changes checks or metadata on the code host",
    RELEASE_PUBLISH "release.publish" "publishes, tags or deploys a release",
    NETWORK_CALL "network.call" "sends data to another machine",
    DATA_DELETE "data.delete" "destroys data in a database, bucket or volume",
    INFRA_CHANGE "infra.change" "changes containers, clusters or cloud resources",
    SYSTEM_ADMIN "system.admin" "administers this machine",
    PROCESS_SIGNAL "process.signal" "signals or kills processes",
    POLICY_EDIT "policy.edit" "edits agents' instructions, CI workflows or a protected path",
    POLICY_CORE "policy.core" "edits the policy, the gate's files or a harness's settings",
    LOG_MUTATE "log.mutate" "writes to the gate's log",
    GATE_DECIDE "gate.decide" "runs a verb of the gate that is a person's",
    TOOL_UNMAPPED "harness.tool.unmapped" "uses a tool that has no class",
}

impl Class {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What a built-in class means, in plain words.
    pub fn meaning(&self) -> Option<&'static str> {
        Self::BUILT_IN
            .iter()
            .find(|(class, _)| class == self)
            .map(|(_, meaning)| *meaning)
    }

    pub fn is_read(&self) -> bool {
        is_under(&self.0, "read")
    }

    /// Whether this is `family` or a class beneath it.
    pub fn is_under(&self, family: &str) -> bool {
        is_under(&self.0, family)
    }
}

/// Whether the class named `name` is `family` or beneath it.
pub fn is_under(name: &str, family: &str) -> bool {
    name.strip_prefix(family)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Whether `text` is one segment of a class. Approvers' ids have the same form.
pub fn is_segment(text: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    text.bytes().next().is_some_and(plain)
        && text
            .bytes()
            .all(|byte| plain(byte) || b"_-".contains(&byte))
}

impl TryFrom<String> for Class {
    type Error = NotAClass;

    fn try_from(name: String) -> Result<Self, NotAClass> {
        if name.split('.').all(is_segment) {
            Ok(Self(name.into()))
        } else {
            Err(NotAClass(name))
        }
    }
}

impl FromStr for Class {
    type Err = NotAClass;

    fn from_str(name: &str) -> Result<Self, NotAClass> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
