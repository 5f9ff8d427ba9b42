//! The records that the gate writes about a call.

use std::io;
use std::time::Duration;

use serde_json::{Value, json};

use super::details::Circumstances;
use super::judge::Judged;
use super::{Attempt, binding};
use crate::engine::actor::Actor;
use crate::engine::call::Action;
use crate::engine::class::Class;
use crate::engine::classify::Finding;
use crate::engine::json::with;
use crate::engine::log::{Batch, Draft, Event, Head};
use crate::engine::mask;
use crate::engine::policy::Ruling;
use crate::engine::state::{Ask, Question, Standing, Status, Window};
use crate::engine::time::{DAY, Timestamp, millis};
use crate::engine::verdict::Code;

/// Why a start may happen.
pub(super) enum Authority<'a> {
    Policy,
    /// `direct` when the call that asked is the one that spends.
    Grant {
        action_key: &'a str,
        seq: u64,
        direct: bool,
    },
    Standing(&'a Standing),
}

#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub attempt: &'a Attempt,
    pub judged: &'a Judged<'a>,
}

impl Call<'_> {
    fn draft(&self, event: Event, payload: Value) -> Draft {
        let payload = with(payload, self.attempt.referral_fields());
        let payload = with(payload, self.attempt.wrapping_fields());
        Draft::new(event, &self.attempt.caller.actor, payload)
    }

    fn tool(&self) -> String {
        mask::summary(&self.attempt.call.tool)
    }

    /// A rule may be named for a word of the command. A summary with no mask or cut had no secret.
    fn rule(&self, finding: &Finding) -> String {
        let rule = &finding.rule;
        if self.judged.summary.contains(['*', '…']) {
            mask::summary(&binding::secrets(&self.attempt.call, Some(finding)).hide(rule))
        } else {
            mask::summary(rule)
        }
    }

    /// `draft`, with what the call was, for a record that may be the call's only one.
    pub fn described(&self, mut draft: Draft) -> Draft {
        let call = json!({ "tool": self.tool(), "summary": self.judged.summary, "payload_hash": self.judged.payload.hash() });
        draft.payload = with(draft.payload, call);
        draft
    }

    /// What requests and starts have in common.
    fn bound(&self, class: &Class) -> Value {
        let Judged {
            payload,
            policy,
            summary,
            ..
        } = self.judged;
        json!({
            "class": class,
            "est_cost_usd": "0",
            "execution": "harness",
            "payload_hash": payload.hash(),
            "policy_sha256": policy.digest,
            "summary": summary,
        })
    }

    /// The format takes a harness's name and version together or not at all.
    fn harness(&self) -> Value {
        let caller = &self.attempt.caller;
        let printable = |version: &&String| {
            (1..=64).contains(&version.len())
                && version.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        };
        let pair = caller
            .harness
            .and_then(|harness| harness.logged_name())
            .zip(caller.harness_version.as_ref().filter(printable));
        pair.map_or(
            Value::Null,
            |(name, version)| json!({ "harness": name, "harness_version": version }),
        )
    }

    /// With a `refusal`, the record of an attempt that went no further.
    pub fn registration(&self, task: &str, refusal: Option<Code>) -> Draft {
        let Judged {
            parts,
            payload,
            summary,
            ..
        } = self.judged;
        let action = |class: &Class| json!({ "class": class, "idempotency_key": format!("{task}:{class}"), "payload_hash": payload.hash(), "summary": summary });
        let actions: Vec<_> = parts.iter().map(|part| action(&part.class)).collect();
        let payload = json!({ "state": "proposed", "actions": actions, "tool": self.tool(), "refusal": refusal.map(Code::as_str) });
        self.draft(Event::Registered, with(payload, self.harness()))
            .in_task(task)
    }

    /// The first request of a question carries its circumstances.
    pub fn request(
        &self,
        task: &str,
        class: &Class,
        circumstances: Option<Circumstances>,
    ) -> Draft {
        let patience = self.attempt.caller.patience;
        let terms = json!({
            "harness_cap_ms": patience.cap.map(|cap| millis(cap.duration.min(DAY))),
            "wait_ms": millis(patience.wait()),
            "grace_ms": millis(patience.grace),
            "call": circumstances,
        });
        self.draft(Event::Requested, with(self.bound(class), terms))
            .about(task, &format!("{task}:{class}"))
    }

    pub fn start(&self, task: &str, class: &Class, ruling: &Ruling, authority: Authority) -> Draft {
        let is_own_tool = !matches!(self.attempt.call.action, Action::Unknown);
        let grounds = json!({
            "autonomy": ruling.level,
            "policy_rule": ruling.rule.map(|rule| &rule.pattern),
            "rule": self.judged.findings_of(class).next().map(|finding| self.rule(finding)),
            "tool": self.tool(),
            "harness_tool": (!is_own_tool).then(|| self.tool()),
            "spent_by_task": (task != self.judged.task).then_some(&self.judged.task),
            "host": self.attempt.caller.remote_host,
        });
        let (key, authority) = match authority {
            Authority::Policy => (None, Value::Null),
            Authority::Grant {
                action_key,
                seq,
                direct,
            } => (
                Some(action_key.to_owned()),
                json!({ "grant_seq": seq, "grant_origin": if direct { "direct" } else { "carried" } }),
            ),
            Authority::Standing(standing) => (
                None,
                json!({ "standing_seq": standing.seq, "standing_by": standing.by }),
            ),
        };
        let payload = with(with(self.bound(class), grounds), authority);
        self.draft(Event::Started, payload)
            .about(task, &key.unwrap_or_else(|| format!("{task}:{class}")))
    }

    pub fn sample(
        &self,
        task: &str,
        class: &Class,
        start: Head,
        rate: f64,
        now: Timestamp,
    ) -> Draft {
        let payload = json!({
            "subject_seq": start.seq,
            "subject_hash": start.hash,
            "subject_event": Event::Started.as_str(),
            "subject_ts": now,
            "class": class,
            "rate": rate,
            "policy_sha256": self.judged.policy.digest,
            "payload_hash": self.judged.payload.hash(),
            "summary": self.judged.summary,
            "agent": self.attempt.caller.actor,
        });
        Draft::new(Event::Sampled, &Actor::sampler(), payload)
            .about(task, &format!("{task}:{class}"))
    }

    pub fn bypass(&self, window: &Window) -> Draft {
        let payload = json!({
            "opened_seq": window.seq,
            "tool": self.tool(),
            "summary": self.judged.summary,
            "classes": self.judged.parts.iter().map(|part| &part.class).collect::<Vec<_>>(),
            "payload_hash": self.judged.payload.hash(),
            "session_id": binding::session(&self.attempt.call),
        });
        self.draft(Event::Bypassed, with(payload, self.harness()))
            .in_task(&self.judged.task)
    }
}

/// One draft for each class of `question`.
pub(super) fn each_ask<'a>(
    question: &'a Question,
    draft: impl Fn(&Ask) -> Draft + 'a,
) -> impl Iterator<Item = Draft> + 'a {
    question
        .asks
        .iter()
        .map(move |ask| draft(ask).about(&question.task, &ask.action_key))
}

fn push_all(batch: &mut Batch, mut drafts: impl Iterator<Item = Draft>) -> io::Result<()> {
    drafts.try_for_each(|draft| batch.push(draft).map(drop))
}

pub(super) fn withdrawals<'a>(
    question: &'a Question,
    by: &'a Actor,
    terms: Value,
) -> impl Iterator<Item = Draft> + 'a {
    each_ask(question, move |ask| {
        Draft::new(
            Event::Withdrawn,
            by,
            with(json!({ "action_key": ask.action_key }), terms.clone()),
        )
    })
}

/// Withdraws a question with no view on the call, so that whoever else waits on it asks anew.
pub(super) fn abandon(
    batch: &mut Batch,
    question: &Question,
    by: &Actor,
    reason: &str,
) -> io::Result<()> {
    push_all(
        batch,
        withdrawals(question, by, json!({ "reason": reason, "abandoned": true })),
    )
}

pub(super) fn expire(
    batch: &mut Batch,
    question: &Question,
    ttl: Option<Duration>,
) -> io::Result<()> {
    let window = question
        .expires(ttl)
        .map(|end| millis(end.since(question.requested)));
    let expiry = |ask: &Ask| {
        let payload = json!({ "class": ask.class, "requested_ts": question.requested, "ttl_ms": window, "harness_cap_ms": question.cap.map(millis) });
        Draft::new(Event::Expired, &Actor::gate(), payload)
    };
    push_all(batch, each_ask(question, expiry))
}

/// Records the end of a question that was never answered and cannot be now. Only its `asker` can
/// withdraw one that has lapsed.
pub(super) fn close_dead(
    batch: &mut Batch,
    question: &Question,
    status: Status,
    ttl: Option<Duration>,
    asker: Option<&Actor>,
) -> io::Result<()> {
    match (status, asker) {
        _ if question.settlement.is_some() || question.is_granted() => Ok(()),
        (Status::Expired, _) => expire(batch, question, ttl),
        (Status::Void, _) => push_all(
            batch,
            withdrawals(
                question,
                &Actor::gate(),
                json!({ "reason": "policy-drift" }),
            ),
        ),
        (Status::Lapsed, Some(asker)) => abandon(batch, question, asker, "timeout"),
        _ => Ok(()),
    }
}
