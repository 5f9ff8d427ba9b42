//! All that can be known of a call without the log, worked out before the lock is taken.

use std::path::Path;

use super::classifier::TIME_TO_CLASSIFY;
use super::{Attempt, Gate, binding, handover};
use crate::engine::call::{Action, Dialect};
use crate::engine::class::Class;
use crate::engine::classify::{self, Finding, Run};
use crate::engine::log::Payload;
use crate::engine::policy::{self, Policy, Ruling};
use crate::engine::verdict::{Code, Denial};

pub(super) struct Judged<'a> {
    pub policy: &'a Policy,
    pub findings: Vec<Finding>,
    /// One for each class, in the order found.
    pub parts: Vec<Part<'a>>,
    pub payload: Payload,
    pub summary: String,
    pub task: String,
    /// Where it calls `approval run`.
    pub runs: Vec<Run>,
    /// Why it may not start unasked, if it has code that must run in the sandbox.
    pub uncontained: Option<Denial>,
}

pub(super) struct Part<'a> {
    pub class: Class,
    pub ruling: Ruling<'a>,
}

impl Judged<'_> {
    pub fn findings_of<'a>(&'a self, class: &'a Class) -> impl Iterator<Item = &'a Finding> {
        self.findings
            .iter()
            .filter(move |finding| finding.class == *class)
    }

    /// Each class with what gave it, such as `vcs.push.main (push to main)`.
    pub fn explain<'p>(&self, parts: impl IntoIterator<Item = &'p Part<'p>>) -> String {
        let explain = |part: &Part| match self.findings_of(&part.class).next() {
            Some(finding) => format!(
                "{} ({})",
                part.class,
                crate::engine::mask::summary(&finding.why)
            ),
            None => part.class.to_string(),
        };
        parts
            .into_iter()
            .map(explain)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl Gate {
    pub(super) fn judge<'p>(
        &self,
        attempt: &Attempt,
        policy: &'p Policy,
    ) -> Result<Judged<'p>, Denial> {
        let Attempt { call, caller, .. } = attempt;
        let mut findings = self.classifier_for(caller).classify(call, policy)?;
        let deadline = self.moment().now + TIME_TO_CLASSIFY;
        let runs = match &call.action {
            Action::Shell {
                command,
                dialect: Dialect::Posix,
            } => classify::runs(command, Path::new(&call.cwd), &|| {
                self.moment().now > deadline
            }),
            _ => Vec::new(),
        };
        let added = runs.iter().flat_map(|run| &run.classes);
        for class in added.chain(&caller.added_classes) {
            if findings.iter().all(|finding| finding.class != *class) {
                findings.push(declared(class));
            }
        }
        let mut parts: Vec<Part> = Vec::new();
        for Finding { class, .. } in &findings {
            if parts.iter().all(|part| part.class != *class) {
                let mut ruling = policy.resolve(class);
                let own = findings.iter().filter(|finding| finding.class == *class);
                ruling
                    .refusal
                    .take_if(|code| handover::asks_instead(*code, caller, &runs, own));
                parts.push(Part {
                    class: class.clone(),
                    ruling,
                });
            }
        }
        if parts.is_empty() {
            return Err(Denial::new(
                Code::Io,
                "the call has no class, so it cannot be judged. Write it another way",
            ));
        }
        let payload = binding::payload(call, &self.store.location.root)?;
        let task = binding::task(call, || Ok(payload.hash()))?;
        Ok(Judged {
            policy,
            findings,
            parts,
            payload,
            summary: binding::summary(call),
            task,
            runs,
            uncontained: None,
        })
    }

    /// A policy that is missing along with its log is a project that was never set up.
    pub(super) fn unloadable(&self, error: &policy::Error) -> Denial {
        if let (policy::ErrorKind::FileMissing, Err(no_log)) = (error.kind, self.store.open_log()) {
            return no_log.into();
        }
        let path = self.store.location.policy.display();
        let detail = format!(
            "the policy {path} does not load: {error}. A person must fix it, then run `approval policy attest`"
        );
        Denial::new(Code::PolicyUnavailable, detail)
    }
}

fn declared(class: &Class) -> Finding {
    Finding {
        class: class.clone(),
        rule: "--class".into(),
        why: "declared by the caller".into(),
        span: None,
        target: None,
        sandboxed: false,
    }
}
