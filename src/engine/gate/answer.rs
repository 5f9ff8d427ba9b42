//! A person's answer to a question. The console and the verbs both come through here.

use std::ops::ControlFlow;

use serde_json::json;

use super::limits::{Limits, Stage};
use super::{Gate, Person, Refusal, records};
use crate::engine::actor::Actor;
use crate::engine::digest::Digest;
use crate::engine::log::{self, Batch, Draft, Event, Field, Record};
use crate::engine::money::dollars;
use crate::engine::policy::{Level, Policy};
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
    /// The ids of other waiting questions that a standing grant settled.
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
            let policy = self.attested_policy(ledger);
            let outcome = match answer {
                Answer::Revoke => self.revoke(ledger, batch, person, subject, note),
                _ => self.settle(ledger, batch, person, subject, answer, note, policy),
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

    pub(super) fn attested_policy(&self, ledger: &Ledger) -> Result<Policy, Refusal> {
        let policy = self
            .store
            .policy()
            .ok()
            .filter(|policy| ledger.state().attests(policy));
        let path = self.store.location.policy.display();
        policy.ok_or_else(|| {
            Refusal::new(
                "policy-not-attested",
                format!(
                    "{path} is not the attested policy. Read it, then run `approval policy attest`"
                ),
            )
        })
    }

    pub(super) fn status(
        &self,
        ledger: &Ledger,
        policy: Option<&Policy>,
        question: &Question,
    ) -> Status {
        let is_awaited = || {
            question
                .payload_hash
                .is_some_and(|hash| self.store.is_awaited(hash))
        };
        question.status(
            ledger.now(),
            ledger.state().epoch,
            policy.and_then(|policy| policy.approval_ttl),
            is_awaited,
        )
    }

    fn find<'l>(
        &self,
        ledger: &'l Ledger,
        Subject { id, shown }: Subject,
    ) -> Result<&'l Question, Refusal> {
        match ledger.questions()?.named(id).as_slice() {
            [question] if shown.is_none() || shown == question.payload_hash => Ok(question),
            [_] => Err(Refusal::new(
                "payload-mismatch",
                "the question is not the one that was shown. Look at it again",
            )),
            [] => Err(self.long_over(ledger, id)?),
            _ => Err(Refusal::new(
                "ambiguous-id",
                format!(
                    "`{id}` names several questions. Give an action key, from `approval queue --json`"
                ),
            )),
        }
    }

    /// What became of a question that the state has forgotten.
    fn long_over(&self, ledger: &Ledger, id: &str) -> Result<Refusal, Refusal> {
        let mut code = None;
        log::read_back(&self.store.open_log()?, ledger.state().position, |record| {
            let named = [Field::ActionKey, Field::Task]
                .iter()
                .any(|field| record.text(*field).is_some_and(|name| name == id));
            code = match record.event {
                Event::Expired if named => Some("expired"),
                Event::Withdrawn if named => Some("request-withdrawn"),
                Event::Granted | Event::Rejected if named => Some("already-decided"),
                Event::Requested if record.hash.short() == id => Some("already-decided"),
                _ => return ControlFlow::Continue(()),
            };
            ControlFlow::Break(())
        })?;
        Ok(match code {
            Some(code) => Refusal::new(
                code,
                format!("question {id} is over. `approval show {id}` tells how it ended"),
            ),
            None => Refusal::new(
                "not-requested",
                format!("no question is named `{id}`. `approval queue` lists those that wait"),
            ),
        })
    }

    #[expect(
        clippy::too_many_arguments,
        reason = "the parts of one answer, and where it goes"
    )]
    fn settle(
        &self,
        ledger: &Ledger,
        batch: &mut Batch,
        person: &Person,
        subject: Subject,
        answer: &Answer,
        note: Option<&str>,
        policy: Result<Policy, Refusal>,
    ) -> Result<Answered, Refusal> {
        let question = self.find(ledger, subject)?;
        let status = self.status(ledger, policy.as_ref().ok(), question);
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
                self.grant(
                    ledger,
                    batch,
                    person,
                    &policy,
                    question,
                    terms.as_ref(),
                    note,
                )?;
                if let Some(terms) = terms {
                    answered.also =
                        self.grant_covered(ledger, batch, person, &policy, question, terms)?;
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
            .inspect(|hash| self.store.payloads().touch(*hash));
        Ok(answered)
    }

    /// Checks that `person` can grant `question`, beside what `batch` grants already.
    pub(super) fn check_grant(
        &self,
        person: &Person,
        policy: &Policy,
        question: &Question,
    ) -> Result<Digest, Refusal> {
        let foreign = || {
            Refusal::new(
                "not-delegated",
                "approval.md asked this for a token of its own, which only it can issue",
            )
        };
        let hash = question.payload_hash.ok_or_else(foreign)?;
        for class in question.classes() {
            let ruling = policy.resolve(class);
            if ruling.level == Level::HumanOnly {
                return Err(Refusal::new(
                    "class-human-only",
                    format!("{class} is for people only, so no agent can be granted it"),
                ));
            }
            if !ruling.admits(person.actor.as_str()) {
                let approvers = ruling
                    .rule
                    .map(|rule| rule.approvers.join(", "))
                    .unwrap_or_default();
                return Err(Refusal::new(
                    "actor-not-approver",
                    format!(
                        "only {approvers} can grant {class}, and you are {}",
                        person.actor
                    ),
                ));
            }
        }
        let unseen = |cause| {
            Refusal::new(
                "payload-mismatch",
                format!(
                    "question {} cannot be granted: {cause}. Deny it, or let the agent retry",
                    question.id
                ),
            )
        };
        self.store.payloads().get(hash).map_err(unseen)?;
        Ok(hash)
    }

    #[expect(
        clippy::too_many_arguments,
        reason = "the parts of one answer, and where it goes"
    )]
    pub(super) fn grant(
        &self,
        ledger: &Ledger,
        batch: &mut Batch,
        person: &Person,
        policy: &Policy,
        question: &Question,
        mut terms: Option<&Terms>,
        note: Option<&str>,
    ) -> Result<(), Refusal> {
        let hash = self.check_grant(person, policy, question)?;
        let ungranted = || question.asks.iter().filter(|ask| ask.grant.is_none());
        let earlier: Vec<_> = batch
            .records()
            .iter()
            .filter_map(|record| record.parsed(Field::Class))
            .collect();
        let charges: Vec<_> = ungranted()
            .map(|ask| (&ask.class, ask.cost, true))
            .chain(earlier.iter().map(|class| (class, 0, true)))
            .collect();
        if let Some(excess) = (Limits {
            policy,
            state: ledger.state(),
            now: ledger.now(),
        })
        .excess(&charges)
        {
            if earlier.is_empty() {
                person.write(
                    batch,
                    excess.record(&person.actor, &question.task, Stage::Grant),
                )?;
            }
            return Err(Refusal::new("budget-exceeded", excess.to_string()));
        }
        self.store.payloads().sync(hash)?;
        for ask in ungranted() {
            let payload = json!({
                "class": ask.class,
                "est_cost_usd": dollars(ask.cost.into()),
                "execution": "harness",
                "payload_hash": hash,
                "policy_sha256": policy.digest,
                "note": note,
                "standing": terms.take(),
            });
            person.write(
                batch,
                Draft::new(Event::Granted, &person.actor, payload)
                    .about(&question.task, &ask.action_key),
            )?;
        }
        Ok(())
    }

    fn revoke(
        &self,
        ledger: &Ledger,
        batch: &mut Batch,
        person: &Person,
        subject: Subject,
        note: Option<&str>,
    ) -> Result<Answered, Refusal> {
        let (questions, id) = (ledger.questions()?, subject.id);
        let standing = questions.standing(ledger.now()).find(|standing| {
            standing.id == id
                || standing.task == id
                || standing
                    .terms
                    .classes
                    .iter()
                    .any(|class| format!("{}:{class}", standing.task) == id)
        });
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
            return Ok(Answered {
                id: standing.id.clone(),
                action_key: standing.action_key.clone(),
                seq,
                also: Vec::new(),
            });
        }
        let question = self.find(ledger, subject)?;
        if question.settlement.is_some() || !question.is_granted() {
            return Err(match self.status(ledger, None, question) {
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

fn wrong_state(question: &Question, status: Status) -> Refusal {
    let by = question.settlement.as_ref().map_or("", |end| &end.by);
    let (code, state) = match status {
        Status::Expired => ("expired", "has expired. The agent can ask again".into()),
        Status::Lapsed => (
            "expired",
            "has lapsed: no retry could still use an answer. The agent can ask again".into(),
        ),
        Status::Void => (
            "policy-drift",
            "was asked under another policy. The agent can ask again".into(),
        ),
        Status::Withdrawn => ("request-withdrawn", format!("was withdrawn by {by}")),
        Status::Rejected | Status::Revoked => ("already-decided", format!("was {status} by {by}")),
        Status::Spent => ("already-decided", "was granted, and the call ran".into()),
        Status::Granted | Status::Pending => (
            "already-decided",
            "is granted already. `approval revoke` takes that back".into(),
        ),
    };
    Refusal::new(code, format!("question {} {state}", question.id))
}
