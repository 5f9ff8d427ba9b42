//! A person's answer to a question. The console and the verbs both come through here.

mod find;
mod grant;

use find::wrong_state;

use serde_json::json;

use super::{Gate, Person, Refusal, records};
use crate::engine::actor::Actor;
use crate::engine::digest::Digest;
use crate::engine::log::{Batch, Draft, Event, Record};
use crate::engine::state::{Question, Status, Terms};
use crate::engine::store::{Durability, Ledger};

const LONGEST_NOTE: usize = 4000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// With terms, it also stands for later calls.
    Grant(Option<Terms>),
    Reject,
    /// Takes back an unspent grant, and whatever stands by it.
    Revoke,
    /// Authorizes nothing, and lets the agent ask again.
    Withdraw,
}

/// The question that an answer is for.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    /// Its short id, its task or any of its action keys.
    pub id: &'a str,
    /// The payload that the person was shown, if they were.
    pub shown: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answered {
    pub id: String,
    pub action_key: String,
    /// The `seq` of the answer's first record.
    pub seq: u64,
    /// The ids of other questions that were granted, or revoked, along with a standing grant.
    pub also: Vec<String>,
}

/// A note as it is recorded.
pub(super) fn checked_note(note: Option<&str>) -> Result<Option<&str>, Refusal> {
    match note.map(str::trim).filter(|note| !note.is_empty()) {
        Some(note) if note.chars().count() > LONGEST_NOTE => Err(Refusal::new(
            "note-too-long",
            format!("a note can have at most {LONGEST_NOTE} characters"),
        )),
        note => Ok(note),
    }
}

impl Gate {
    /// Checks the answer against the log and appends it, under one lock.
    pub fn answer(
        &self,
        person: &Person,
        subject: Subject,
        answer: &Answer,
        note: Option<&str>,
    ) -> Result<Answered, Refusal> {
        let note = checked_note(note)?;
        self.record_as(person, |ledger, batch| {
            let desk = Desk {
                gate: self,
                ledger,
                person,
            };
            let outcome = match answer {
                Answer::Revoke => desk.revoke(batch, subject, note),
                _ => desk.settle(batch, subject, answer, note),
            };
            // Some refusals are facts that belong on record: an expiry, a budget that ran out.
            let is_fact =
                |record: &Record| matches!(record.event, Event::Expired | Event::BudgetExceeded);
            match outcome {
                Err(refusal) if !batch.records().iter().all(is_fact) => Err(refusal),
                outcome => Ok(outcome),
            }
        })?
    }

    /// An agent takes back a question of its own.
    pub fn withdraw_own(
        &self,
        agent: &Actor,
        id: &str,
        reason: &str,
        note: Option<&str>,
    ) -> Result<Answered, Refusal> {
        let note = checked_note(note)?;
        let mut ledger = self.lock()?;
        let question = self.find(&ledger, Subject { id, shown: None })?;
        if question.actor != agent.as_str() {
            return Err(Refusal::new(
                "not-requester",
                format!(
                    "{} asked this question, so {agent} cannot withdraw it",
                    question.actor
                ),
            ));
        }
        let policy = self.attested_policy(&ledger).ok();
        let mut batch = ledger.batch();
        match self.status(&ledger, policy.as_ref(), question) {
            Status::Pending | Status::Lapsed if !question.is_granted() => {}
            status => return Err(wrong_state(question, status)),
        }
        let answered = answered(question, &batch);
        for draft in
            records::withdrawals(question, agent, json!({ "reason": reason, "note": note }))
        {
            batch.push(draft)?;
        }
        ledger.append(batch, Durability::Synced)?;
        Ok(answered)
    }
}

/// A person, and the locked log that they answer on.
#[derive(Clone, Copy)]
struct Desk<'a> {
    gate: &'a Gate,
    ledger: &'a Ledger<'a>,
    person: &'a Person,
}

impl Desk<'_> {
    fn settle(
        &self,
        batch: &mut Batch,
        subject: Subject,
        answer: &Answer,
        note: Option<&str>,
    ) -> Result<Answered, Refusal> {
        let Self { ledger, person, .. } = *self;
        let policy = self.gate.attested_policy(ledger);
        let question = self.gate.find(ledger, subject)?;
        let status = self.gate.status(ledger, policy.as_ref().ok(), question);
        let can_refuse = status == Status::Lapsed
            && !question.is_granted()
            && !matches!(answer, Answer::Grant(_));
        if status != Status::Pending && !can_refuse {
            if status == Status::Expired {
                records::close_dead(
                    batch,
                    question,
                    status,
                    policy.ok().and_then(|policy| policy.approval_ttl),
                    None,
                )?;
            }
            return Err(wrong_state(question, status));
        }
        let mut answered = answered(question, batch);
        let drafts: Vec<_> = match answer {
            Answer::Grant(terms) => {
                let policy = policy?;
                let first = json!({ "standing": terms });
                self.grant(batch, &policy, question, first, note)?;
                if let Some(terms) = terms {
                    answered.also =
                        self.grant_covered(batch, &policy, question, (terms, answered.seq))?;
                }
                return Ok(answered);
            }
            Answer::Withdraw => records::withdrawals(
                question,
                &person.actor,
                json!({ "reason": "cancelled", "note": note }),
            )
            .collect(),
            _ => records::each_ask(question, |_| {
                Draft::new(Event::Rejected, &person.actor, json!({ "note": note }))
            })
            .collect(),
        };
        for draft in drafts {
            person.write(batch, draft)?;
        }
        question
            .payload_hash
            .inspect(|hash| self.gate.store.payloads().touch(*hash));
        Ok(answered)
    }

    fn revoke(
        &self,
        batch: &mut Batch,
        subject: Subject,
        note: Option<&str>,
    ) -> Result<Answered, Refusal> {
        let Self { ledger, person, .. } = *self;
        let (questions, id) = (ledger.questions()?, subject.id);
        let standing = questions.standing(ledger.now()).find(|it| it.is_named(id));
        let revocation = || {
            Draft::new(
                Event::Revoked,
                &person.actor,
                json!({ "note": note, "standing_seq": standing.map(|standing| standing.seq) }),
            )
        };
        if let Some(standing) = standing {
            let seq = person
                .write(
                    batch,
                    revocation().about(&standing.task, &standing.action_key),
                )?
                .seq;
            let covered = self.granted_with(standing)?;
            for question in &covered {
                for draft in records::each_ask(question, |_| revocation()) {
                    person.write(batch, draft)?;
                }
            }
            return Ok(Answered {
                id: standing.id.clone(),
                action_key: standing.action_key.clone(),
                seq,
                also: covered.iter().map(|other| other.id.clone()).collect(),
            });
        }
        let question = self.gate.find(ledger, subject)?;
        if question.settlement.is_some() || !question.is_granted() {
            return Err(match self.gate.status(ledger, None, question) {
                Status::Spent => Refusal::new(
                    "already-executed",
                    format!(
                        "the grant for question {} was spent already: the call ran",
                        question.id
                    ),
                ),
                status => Refusal::new(
                    "not-granted",
                    format!(
                        "question {} has no grant to take back: it is {status}",
                        question.id
                    ),
                ),
            });
        }
        let answered = answered(question, batch);
        for draft in records::each_ask(question, |_| revocation()) {
            person.write(batch, draft)?;
        }
        Ok(answered)
    }
}

fn answered(question: &Question, batch: &Batch) -> Answered {
    let action_key = question
        .asks
        .first()
        .map(|ask| ask.action_key.clone())
        .unwrap_or_default();
    Answered {
        id: question.id.clone(),
        action_key,
        seq: batch.end().records() + 1,
        also: Vec::new(),
    }
}
