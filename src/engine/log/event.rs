//! The event types of approval.md's format. There are no others: we extend inside `payload`.

use std::fmt;

use crate::engine::actor::Role;

macro_rules! events {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Event { $($variant,)* }

        impl Event {
            pub fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

events! {
    Started "execution.started",
    Completed "execution.completed",
    Failed "execution.failed",
    Indeterminate "execution.indeterminate",
    Reconciled "execution.reconciled",
    Registered "task.registered",
    RouteProposed "route.proposed",
    RouteAccepted "route.accepted",
    Requested "approval.requested",
    Granted "approval.granted",
    Rejected "approval.rejected",
    Expired "approval.expired",
    Revoked "approval.revoked",
    Withdrawn "approval.withdrawn",
    BudgetExceeded "budget.exceeded",
    PolicyUpdated "policy.updated",
    PolicyProposed "policy.proposed",
    PolicyDeclined "policy.declined",
    EnvelopeDrift "envelope.drift",
    Sampled "audit.sampled",
    Reviewed "audit.reviewed",
    DarkSession "audit.dark_session",
    DecisionRefused "audit.decision_refused",
    GestureRefused "audit.gesture_refused",
    QuestionPreempted "audit.question_preempted",
    LockReclaimed "audit.lock_reclaimed",
    ReconciliationRequired "reconciliation.required",
    ReconciliationSatisfied "reconciliation.satisfied",
    PayloadPruned "payload.pruned",
    GateOpened "gate.opened",
    GateClosed "gate.closed",
    Bypassed "gate.bypassed",
    OrganAttested "gate.organ.attested",
    PathSignedOff "gate.path.signed_off",
    Checkpoint "log.checkpoint",
}

impl Event {
    pub(super) fn needs_action_key(self) -> bool {
        let name = self.as_str();
        name.starts_with("execution.") || name.starts_with("approval.")
    }

    pub(super) fn needs_task(self) -> bool {
        use Event::*;
        self.needs_action_key()
            || matches!(
                self,
                Registered | RouteProposed | RouteAccepted | EnvelopeDrift | BudgetExceeded
            )
    }

    /// The only kind of actor that may write this event, if the format names one.
    pub(super) fn author(self) -> Option<Role> {
        use Event::*;
        match self {
            Granted | Rejected | Reviewed | Checkpoint | GateOpened | GateClosed => {
                Some(Role::Human)
            }
            PayloadPruned | DecisionRefused => Some(Role::System),
            _ => None,
        }
    }

    /// The payload keys that every version of the format requires.
    pub(super) fn needs_keys(self) -> &'static [&'static str] {
        match self {
            Self::Withdrawn => &["action_key", "reason"],
            Self::PayloadPruned => &["payload_hash"],
            Self::DecisionRefused => &["decision", "code"],
            Self::Checkpoint => &["seq", "hash", "alg", "key_sha256", "signature"],
            Self::GateOpened => &["duration", "expires_at", "reason", "scope"],
            Self::GateClosed => &["opened_seq"],
            Self::Bypassed => &["opened_seq", "tool", "summary", "classes", "payload_hash"],
            _ => &[],
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
