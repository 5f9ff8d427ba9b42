//! The bridge's own refusals. Their codes are a contract with scripts.

use crate::engine::verdict::Denial;

/// Why one request was declined. The turn goes on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Decline {
    #[error("{}", .0.detail)]
    Gate(Denial),
    #[error(
        "the request lacks its id, its command or a local, absolute directory. Retry with an absolute `workdir`"
    )]
    RequestUnbound,
    #[error("the command does not split back into its arguments. Write it more plainly")]
    CommandUnbound,
    #[error("Codex did not show what the change is. Make the change again")]
    FileChangeUnbound,
    #[error("Codex asked about a change that was already over. Check the files")]
    FileChangeCompleted,
    #[error(
        "the request repeats a call, or is not from this turn. Make the call anew, with no subagent"
    )]
    Mismatch,
    #[error(
        "the bridge answers for one command or one file change, and this asks for {0}. Do without it"
    )]
    Unknown(String),
}

impl Decline {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Gate(denial) => denial.code.as_str(),
            Self::RequestUnbound => "bridge-request-unbound",
            Self::CommandUnbound => "bridge-command-unbound",
            Self::FileChangeUnbound => "bridge-file-change-unbound",
            Self::FileChangeCompleted => "bridge-file-change-already-completed",
            Self::Mismatch => "bridge-request-mismatch",
            Self::Unknown(_) => "bridge-unknown-request",
        }
    }
}

/// Why the session ends early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error(
        "a model answers Codex's approval requests before the gate does. Set `approvals_reviewer` to `user` in Codex"
    )]
    AutoReviewer,
    #[error("{0}, so calls would run unasked. Check Codex's approval policy and its rules")]
    PolicyMismatch(String),
    #[error(
        "the model ran no command when asked to, so nothing shows that Codex asks the gate. Try again, and run `approval doctor` if a hook blocked it"
    )]
    PreflightVoid,
    #[error("Codex refused to start: {0}")]
    Refused(String),
    #[error("the turn failed: {0}")]
    TurnFailed(String),
    #[error("the app-server is not running: {0}")]
    Exited(String),
    #[error("the app-server has gone silent. Try again, or raise `--lifecycle-timeout`")]
    Silent,
    #[error("a signal ended the session")]
    Interrupted,
}

impl Stop {
    pub fn code(&self) -> &'static str {
        match self {
            Self::AutoReviewer => "bridge-auto-reviewer-active",
            Self::PolicyMismatch(_) => "bridge-approval-policy-mismatch",
            Self::PreflightVoid => "bridge-preflight-void",
            Self::Refused(_) => "bridge-thread-start-refused",
            Self::TurnFailed(_) => "bridge-turn-failed",
            Self::Exited(_) => "bridge-server-exited",
            Self::Silent => "bridge-server-silent",
            Self::Interrupted => "bridge-interrupted",
        }
    }
}
