//! Decisions that end in a denial.

use std::io;

use super::{Conclusion, Decision};
use crate::engine::class::Class;
use crate::engine::gate::judge::Part;
use crate::engine::gate::records::{self};
use crate::engine::harness::install::is_probe;
use crate::engine::state::{Ending, Question, Settlement, Status};
use crate::engine::time::exact;
use crate::engine::verdict::{Code, Denial};

impl Decision<'_> {
    pub(super) fn refuse_unattested(&mut self) -> Result<Conclusion, Denial> {
        // These two are refused whatever a policy says, and the attempt belongs on record.
        if let Some(part) = self
            .judged
            .parts
            .iter()
            .find(|part| [Class::GATE_DECIDE, Class::LOG_MUTATE].contains(&part.class))
            && !is_probe(&self.attempt.call)
        {
            return self.refuse(Code::HumanOnly, &[part]);
        }
        let location = &self.gate.store.location;
        let state = if self.ledger.state().attestation.is_some() {
            "has changed since it was attested"
        } else {
            "has never been attested"
        };
        let (policy, root) = (location.policy.display(), location.root.display());
        let detail = format!(
            "the policy {policy} {state}, so nothing is allowed. A person must read it, then run `approval policy attest` in {root}"
        );
        Err(Denial::new(Code::NotAttested, detail))
    }

    pub(super) fn refuse(&mut self, code: Code, parts: &[&Part]) -> Result<Conclusion, Denial> {
        let classes = self.judged.explain(parts.iter().copied());
        let detail = match code {
            Code::HumanOnly => format!(
                "{classes} is for people only. Do not try another way: ask a person to do it"
            ),
            Code::Opaque => format!(
                "{classes}: the command cannot be read in advance. Write it plainly, or have a person add a rule for exec.opaque, or ask with `approval run -- COMMAND`"
            ),
            Code::Unattended => format!(
                "{}, and the policy says that nobody is there. Do without it, and say so in your result",
                self.grounds()
            ),
            _ => format!(
                "the policy has no rule for {classes}. Ask a person to add one, or to do it"
            ),
        };
        if !is_probe(&self.attempt.call) {
            self.batch
                .push(self.call().registration(&self.judged.task, Some(code)))?;
        }
        Ok(Conclusion::Deny(Denial::new(code, detail)))
    }

    pub(super) fn check_room(&self) -> Result<(), Denial> {
        let Some(cap) = self
            .attempt
            .caller
            .patience
            .cap
            .filter(|cap| cap.duration <= Question::CAP_MARGIN)
        else {
            return Ok(());
        };
        let (grounds, duration, origin) = (
            self.grounds(),
            exact(cap.duration),
            if cap.stated { "stated" } else { "assumed" },
        );
        let detail = format!(
            "{grounds}, but the harness's {origin} cap of {duration} leaves no time to ask. A person must raise the hook's `timeout` \
             in the harness's settings above 60 seconds and pass it as `--harness-cap`, as `approval install` does"
        );
        Err(Denial::new(Code::CapTooShort, detail))
    }

    /// The denial for a question that ended in one.
    pub(super) fn ended(&mut self, question: &Question) -> io::Result<Option<Denial>> {
        let classes = self.judged.explain(self.asking.iter().copied());
        let why = self
            .floor
            .as_ref()
            .map_or(String::new(), |floor| format!(" It asked because {floor}."));
        let end = question.settlement.as_ref();
        if self.status(question) != Status::Expired {
            return Ok(end.and_then(|end| turned_down(end, &classes, &why)));
        }
        if end.is_none() {
            records::expire(&mut self.batch, question, self.judged.policy.approval_ttl)?;
        }
        let detail = format!(
            "the question about {classes} expired with no answer. Retry the same call to ask anew"
        );
        Ok(Some(Denial::new(Code::Expired, detail)))
    }
}

/// The denial for a question about `classes` that someone denied, revoked or withdrew.
pub fn turned_down(end: &Settlement, classes: &str, why: &str) -> Option<Denial> {
    let by = &end.by;
    let (code, detail) = match end.how {
        Ending::Rejected => (
            Code::Rejected,
            format!(
                "{by} denied {classes}.{why} Do not retry it or reach the same end another way."
            ),
        ),
        Ending::Revoked => (
            Code::Revoked,
            format!("{by} took back the grant for {classes}. Do not retry it unless they say so."),
        ),
        Ending::Withdrawn => (
            Code::Withdrawn,
            format!("{by} withdrew the question about {classes}. Make the call again to ask anew."),
        ),
        Ending::Spent | Ending::Expired | Ending::Abandoned | Ending::Drifted => return None,
    };
    let note = end.note.as_ref().map(|note| format!(" Their note: {note}"));
    Some(Denial::new(code, detail + &note.unwrap_or_default()))
}
