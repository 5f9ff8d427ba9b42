//! What the gate answers, and the stable code of each refusal.

use std::fmt;

use serde_json::Value;

#[must_use]
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// The policy or a person allowed the call, and its start is on record.
    Allow(Allowance),
    /// The call touches nothing, so the gate has no opinion.
    Pass,
    Deny(Denial),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Allowance {
    /// Which rule or who allowed it.
    pub reason: String,
    /// The tool input to run in place of the agent's.
    pub updated_input: Option<Value>,
}

/// A refusal. Its detail says what to do next.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {detail}")]
pub struct Denial {
    pub code: Code,
    pub detail: String,
    /// Asks the harness to end the agent's turn, where it can.
    pub interrupt: bool,
}

impl Denial {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self {
            code,
            detail: detail.into(),
            interrupt: false,
        }
    }
}

macro_rules! codes {
    ($($variant:ident $code:literal $cause:literal $repair:literal,)*) => {
        /// Why a call was denied. The strings are a contract with scripts and auditors.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $code,)* }
            }

            /// The cause and the repair, as the manual lists them.
            pub fn help(self) -> (&'static str, &'static str) {
                match self { $(Self::$variant => ($cause, $repair),)* }
            }
        }
    };
}

codes! {
    Rejected "hook-rejected" "A person denied the call" "Follow the note. The same call gets the same answer for a minute",
    Revoked "hook-revoked" "A person took the grant back" "Follow the note",
    Withdrawn "hook-withdrawn" "The question was withdrawn" "Make the call again to ask anew",
    Expired "hook-expired" "The question outlived `approval_ttl` or the harness cap" "Make the call again to ask anew",
    Timeout "hook-timeout" "Nobody answered within the wait" "Retry the same call: it adopts the question or carries the grant",
    Interrupted "hook-interrupted" "A signal ended the wait" "Make the call again",
    HumanOnly "hook-class-human-only" "The policy keeps the class for people" "A person does it",
    Unattended "hook-unattended" "The call would ask, and the policy says that nobody is there" "Do without it, or change the policy",
    Opaque "hook-opaque" "The command cannot be read, and no rule names `exec.opaque`" "Write it plainly, use `approval run`, or add the rule",
    Unclassified "hook-unclassified" "The program is unknown, and no rule names `exec.unclassified`" "List it under `commands`, or add the rule",
    LaunchUnruled "hook-harness-launch-unruled" "The call starts another agent, and no rule names that" "Add a rule for `harness.launch.*`",
    Unparseable "hook-unparseable" "The command is past a limit of size or depth" "Split it, or put it in a script",
    Deadline "hook-deadline" "Classification ran out of time or memory" "Split the command",
    SandboxRequired "hook-sandbox-required" "Code must run in the sandbox" "Run the command that the denial gives",
    CapTooShort "hook-harness-cap-too-short" "The harness would kill the hook before a person could answer" "Raise the harness's timeout and `--harness-cap`",
    UnsupportedContext "hook-unsupported-execution-context" "The event hides where or what the call would run" "Use absolute paths, or run `approval install` again",
    ForeignEnvelope "hook-foreign-envelope" "Another harness sent the event" "Run `approval install` for that harness",
    MuseContributor "hook-muse-contributor-model" "The Muse model trains on its input, or is not named" "Choose another model",
    HermesExecuteCode "hook-hermes-execute-code-unbound" "Hermes's `execute_code` can act without firing hooks" "Use the terminal and file tools",
    PolicyUnavailable "hook-policy-unavailable" "The policy is missing or does not load" "Fix the line that is named, then run `approval policy attest`",
    LogUnreachable "hook-log-unreachable" "There is no log" "Run `approval init`; for a deleted log, `approval log repair`",
    StoreUnregistered "hook-store-unregistered" "This user never registered the store" "Read the policy, then run `approval init`",
    GrantUnverified "hook-grant-unverified" "The grant has no valid signature" "Revoke it, and grant again with a signer's key",
    Io "hook-io" "The event is unreadable, or the hook failed" "Fix the cause that is named; run `approval doctor`",
    NotAttested "hook-gate-refused:policy-not-attested" "The policy on disk is not the attested one" "A person reads it and runs `approval policy attest`",
    BudgetExceeded "hook-gate-refused:budget-exceeded" "A budget is used up" "Wait, or raise the budget",
    QueueFull "hook-gate-refused:queue-full" "`max_pending` questions are waiting" "Answer some, then retry",
    RateLimited "hook-gate-refused:rate-limited" "The agent reached `requests_per_hour`" "Wait, or raise the limit",
    PayloadStoreFailed "hook-gate-refused:payload-store-failed" "The payload could not be stored" "Free disk space, or fix the folder's permissions",
    LogUnreadable "hook-gate-refused:log-unreadable" "The log cannot be opened or read" "Fix its permissions",
    LogCorrupt "hook-gate-refused:log-corrupt" "The log does not verify, or contradicts its anchor" "A person runs `approval log repair`",
    AppendFailed "hook-gate-refused:append-failed" "The record could not be written, or the lock is held" "Free disk space, or remove a dead program's lock file",
    ControllerDenied "permission-denied" "The controller said no" "Follow its message",
    ControllerUnavailable "permission-decision-unavailable" "The controller could not be asked, or did not answer in time" "Fix the cause that is named, then retry",
    ControllerUnrecognised "permission-decision-unrecognised" "The controller's answer is not a usable decision" "Fix the controller",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
