//! What an approver is told about a question, beside its payload.

use std::fs::File;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::form::forms;
use super::judge::{Judged, Part};
use super::{Attempt, Gate, binding};
use crate::engine::call::Subagent;
use crate::engine::classify::{Finding, Target};
use crate::engine::log::{self, Field};
use crate::engine::mask::{Known, line, summary, whole};
use crate::engine::state::Form;
use crate::engine::store;

const MOST_FINDINGS: usize = 64;
const LONGEST_PATH: usize = 1024;

/// What the first request of a question holds under `call`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Circumstances {
    pub tool: String,
    pub cwd: String,
    /// How the call arrived, in words.
    pub via: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    /// The machine that asked, when it is not this one. Its paths are not on this disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<Subagent>,
    /// What the agent says the call is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    /// Why a run of failures sent the call to a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floor: Option<String>,
    /// Those that ask come first.
    pub findings: Vec<Finding>,
    /// Those of the findings that ask.
    pub forms: Vec<Form>,
    /// How many findings that ask did not fit.
    pub unlisted: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    pub summary: String,
    /// There are none for a question that approval.md asked.
    pub circumstances: Option<Circumstances>,
}

impl Circumstances {
    /// Each of the classifier's reasons for `class`, once.
    pub fn reasons(&self, class: &str) -> Vec<&str> {
        let mut reasons = Vec::new();
        for finding in &self.findings {
            if finding.class.as_str() == class && !reasons.contains(&&*finding.why) {
                reasons.push(&*finding.why);
            }
        }
        reasons
    }

    pub(super) fn of(
        Attempt { call, caller, .. }: &Attempt,
        judged: &Judged,
        asking: &[&Part],
        floor: Option<String>,
    ) -> Self {
        let asks = |finding: &&Finding| asking.iter().any(|part| part.class == finding.class);
        let (asked, others): (Vec<_>, Vec<_>) = judged.findings.iter().partition(asks);
        let subagent = |agent: &Subagent| Subagent {
            id: summary(&agent.id),
            kind: agent.kind.as_deref().map(summary),
        };
        Self {
            tool: summary(&call.tool),
            cwd: line(&call.cwd, LONGEST_PATH),
            via: caller.via.clone(),
            harness: caller.harness.map(|harness| harness.name().into()),
            host: caller.remote_host.clone(),
            session: binding::session(call).map(String::from),
            subagent: call.subagent.as_ref().map(subagent),
            claim: call
                .claim
                .as_deref()
                .map(|claim| summary(&binding::secrets(call, None).hide(claim))),
            floor,
            unlisted: asked.len().saturating_sub(MOST_FINDINGS),
            forms: forms(call, asked.iter().copied().take(MOST_FINDINGS)),
            findings: asked
                .into_iter()
                .chain(others)
                .take(MOST_FINDINGS)
                .map(|finding| for_the_log(finding, &binding::secrets(call, Some(finding))))
                .collect(),
        }
    }
}

/// Bounded in size, with no secret. A remote that is given as a URL may hold one.
fn for_the_log(finding: &Finding, secrets: &Known) -> Finding {
    let fits = |target: &Target| {
        serde_json::to_string(target).is_ok_and(|text| {
            text.len() <= LONGEST_PATH
                && !text.contains("://")
                && whole(&secrets.hide(&text)) == text
        })
    };
    Finding {
        rule: summary(&secrets.hide(&finding.rule)).into(),
        why: summary(&secrets.hide(&finding.why)).into(),
        target: finding.target.clone().filter(fits),
        ..finding.clone()
    }
}

impl Gate {
    /// Reads the details from a question's `line` of `log`, which is [`store::Store::open_log`].
    pub fn details(&self, log: &File, line: &Range<u64>) -> Result<Details, store::Error> {
        #[derive(Deserialize)]
        struct Request {
            call: Circumstances,
        }
        let record =
            log::read_at(log, line.clone()).map_err(|cause| self.store.unreadable(cause))?;
        let circumstances = record.payload().map(|Request { call }| call);
        Ok(Details {
            summary: record.string(Field::Summary).unwrap_or_default(),
            circumstances,
        })
    }
}
