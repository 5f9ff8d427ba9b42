//! The decision, made under the lock: refuse, run, spend a grant, or ask.

use std::io;
use std::time::Duration;

use super::attempt::Held;
use super::details::Circumstances;
use super::judge::{Judged, Part};
use super::limits::{Limits, Stage};
use super::records::{self, Authority, Call};
use super::referral::{self, Referral};
use super::{Attempt, Gate, Step, Syncing, Wait, binding, draw, signed};
use crate::engine::call::Action;
use crate::engine::class::Class;
use crate::engine::log::Batch;
use crate::engine::policy::Level;
use crate::engine::state::{Ending, Question, Standing, Status};
use crate::engine::store::{Durability, Ledger};
use crate::engine::time::{MINUTE, exact};
use crate::engine::verdict::{Allowance, Code, Denial, Verdict};

/// How long a denial answers for the same bytes.
const DENIAL_STANDS: Duration = MINUTE;

/// What a decision comes to, once its records are written.
enum Conclusion {
    Allow(String),
    Deny(Denial),
    /// The controller is to be asked about these classes.
    Refer(Vec<Class>),
    Wait {
        task: String,
        seq: u64,
        adopted: bool,
    },
}

impl From<io::Error> for Denial {
    fn from(cause: io::Error) -> Self {
        Self::new(
            Code::AppendFailed,
            format!("the call could not be recorded: {cause}. Try again, or tell a person"),
        )
    }
}

impl Gate {
    pub(super) fn decide(&self, attempt: &mut Attempt) -> Result<Step, Denial> {
        if attempt.call.action == Action::Inert {
            return Ok(Step::Done(Verdict::Pass));
        }
        let policy = self
            .store
            .policy()
            .map_err(|error| self.unloadable(&error))?;
        let judged = self.judge_contained(attempt, &policy)?;
        let mut ledger = self.lock()?;
        if attempt.is_cancelled() {
            return Err(Attempt::interruption());
        }
        let attested = ledger.state().attests(&policy);
        if !attested
            && self
                .store
                .policy()
                .is_ok_and(|newer| newer.digest != policy.digest)
        {
            drop(ledger);
            return self.decide(attempt);
        }

        let mut decision = Decision::new(self, &ledger, attempt, &judged);
        let conclusion = if attested {
            decision.conclude()?
        } else {
            decision.refuse_unattested()?
        };
        let (grounds, in_window) = (
            decision.grounds(),
            ledger.state().open_window(ledger.now()).is_some(),
        );
        let Decision { batch, asking, .. } = decision;
        let unasked = asking.is_empty() && matches!(conclusion, Conclusion::Allow(_));
        let durability = if unasked && judged.parts.iter().all(|part| part.class.is_read()) {
            Durability::Written
        } else if unasked && attempt.syncing == Syncing::Deferred {
            attempt.syncing = Syncing::Owed;
            Durability::Written
        } else {
            Durability::Synced
        };
        ledger.append(batch, durability)?;

        match conclusion {
            Conclusion::Allow(reason) => {
                // Without its ticket, `approval run` asks again.
                let _ = self.hand_over(&ledger, attempt, &judged);
                Ok(Step::Done(Verdict::Allow(Allowance {
                    reason,
                    updated_input: attempt.wrapped_input(),
                })))
            }
            Conclusion::Deny(denial) => {
                drop(ledger);
                Err(denial)
            }
            Conclusion::Refer(classes) => {
                attempt.referral = Some(Referral::Needed(classes));
                Err(referral::unasked())
            }
            Conclusion::Wait { task, seq, adopted } => {
                let question = ledger
                    .questions()?
                    .get(&task, seq)
                    .ok_or_else(|| io::Error::other("its question is not in the log"))?;
                let expires_in = question
                    .expires(policy.approval_ttl)
                    .map(|end| end.since(ledger.now()));
                let wait = Wait {
                    id: question.id.clone(),
                    adopted,
                    expires_in,
                };
                let _presence = self.store.await_payload(judged.payload.hash()).ok();
                attempt.held = Some(Held {
                    wait: wait.clone(),
                    task,
                    seq,
                    grounds,
                    in_window,
                    _presence,
                });
                if policy.unattended {
                    Ok(Step::Done(Verdict::Deny(unattended_floor(attempt, &wait))))
                } else {
                    Ok(Step::Wait(wait))
                }
            }
        }
    }
}

/// Only a call that completes lifts a floor, so even with nobody there a person must be able to allow one.
fn unattended_floor(attempt: &Attempt, wait: &Wait) -> Denial {
    let grounds = attempt.held.as_ref().map_or("", |held| &held.grounds);
    Denial::new(
        Code::Unattended,
        format!(
            "{grounds}, and nobody is there to answer. Stop; once a person grants question {}, the same call runs",
            wait.id
        ),
    )
}

struct Decision<'a> {
    gate: &'a Gate,
    ledger: &'a Ledger<'a>,
    attempt: &'a Attempt,
    judged: &'a Judged<'a>,
    /// Why failures send this call's side effects to a person, if they do.
    floor: Option<String>,
    /// The classes that need a person.
    asking: Vec<&'a Part<'a>>,
    batch: Batch,
}

impl<'a> Decision<'a> {
    fn new(
        gate: &'a Gate,
        ledger: &'a Ledger<'a>,
        attempt: &'a Attempt,
        judged: &'a Judged<'a>,
    ) -> Self {
        let has_effects = judged.parts.iter().any(|part| !part.class.is_read());
        let streak = ledger
            .state()
            .runs
            .floor(attempt.caller.actor.as_str(), &judged.task)
            .filter(|_| has_effects);
        let floor = streak.map(|streak| {
            format!("{} calls with side effects failed in a row ({}), so side effects need a person until one completes", streak.failures, streak.scope)
        });
        let asks = |part: &&Part| match part.ruling.level {
            Level::Manual | Level::HumanOnly => true,
            _ if floor.is_some() && !part.class.is_read() => true,
            Level::SupervisedLive => draw::asks_live(&gate.host, judged, part),
            Level::Autonomous | Level::Supervised => false,
        };
        let asking = judged.parts.iter().filter(asks).collect();
        Self {
            gate,
            ledger,
            attempt,
            judged,
            floor,
            asking,
            batch: ledger.batch(),
        }
    }

    fn call(&self) -> Call<'a> {
        Call {
            attempt: self.attempt,
            judged: self.judged,
        }
    }

    /// What asks, and why.
    fn grounds(&self) -> String {
        let classes = self.judged.explain(self.asking.iter().copied());
        match &self.floor {
            Some(floor) => format!("It needs a person for {classes}: {floor}"),
            None => format!("It needs a person for {classes}"),
        }
    }

    fn refuse_unattested(&mut self) -> Result<Conclusion, Denial> {
        // These two are refused whatever a policy says, and the attempt belongs on record.
        if let Some(part) = self
            .judged
            .parts
            .iter()
            .find(|part| [Class::GATE_DECIDE, Class::LOG_MUTATE].contains(&part.class))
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

    fn conclude(&mut self) -> Result<Conclusion, Denial> {
        let parts = &self.judged.parts;
        let refused = parts
            .iter()
            .filter(|part| part.ruling.refusal.is_some())
            .max_by_key(|part| part.ruling.level);
        if let Some(code) = refused.and_then(|part| part.ruling.refusal) {
            return self.refuse(
                code,
                &parts
                    .iter()
                    .filter(|part| part.ruling.refusal == Some(code))
                    .collect::<Vec<_>>(),
            );
        }
        // An edit to the gate's own files would outlast the window.
        let outlasts = self
            .asking
            .iter()
            .any(|part| part.class == Class::POLICY_CORE);
        let window = self
            .ledger
            .state()
            .open_window(self.ledger.now())
            .filter(|_| !outlasts);
        if self.attempt.held.is_some() || (!self.asking.is_empty() && window.is_none()) {
            if let Some(conclusion) = self.by_questions(window.is_some())? {
                return Ok(conclusion);
            }
            self.supersede()?;
        }
        let Some(window) = window else {
            return self.run(&[]);
        };
        self.store_payload_if(!self.asking.is_empty())?;
        self.batch.push(self.call().bypass(window))?;
        Ok(Conclusion::Allow(format!(
            "{} opened the gate until {}",
            window.by, window.until
        )))
    }

    fn refuse(&mut self, code: Code, parts: &[&Part]) -> Result<Conclusion, Denial> {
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
        self.batch
            .push(self.call().registration(&self.judged.task, Some(code)))?;
        Ok(Conclusion::Deny(Denial::new(code, detail)))
    }

    /// Starts the call with no grant of its own.
    fn run(&mut self, standing: &[&Standing]) -> Result<Conclusion, Denial> {
        let (call, parts) = (self.call(), &self.judged.parts);
        for standing in standing {
            signed::verify_standing(self.ledger, &self.judged.policy.signers, standing)?;
        }
        if let Some(denial) = &self.judged.uncontained
            && !self.attempt.is_allowed_by_controller()
        {
            let attempt = call.registration(&self.judged.task, Some(denial.code));
            self.batch.push(attempt)?;
            return Ok(Conclusion::Deny(denial.clone()));
        }
        if let Some(denial) = self.over_limits(Stage::Execution)? {
            return Ok(Conclusion::Deny(denial));
        }
        if parts
            .iter()
            .any(|part| part.ruling.level > Level::Autonomous)
            || self.attempt.is_allowed_by_controller()
            || self.attempt.unwrapped.is_some()
        {
            self.store_payload_if(true)?;
            self.batch
                .push(call.registration(&self.judged.task, None))?;
        }
        for part in parts {
            let covering = self
                .asking
                .iter()
                .position(|asking| asking.class == part.class)
                .and_then(|at| standing.get(at));
            self.start(
                &self.judged.task,
                part,
                covering.map_or(Authority::Policy, |standing| Authority::Standing(standing)),
            )?;
        }
        let levels = parts
            .iter()
            .map(|part| format!("{} is {}", part.class, part.ruling.level));
        Ok(Conclusion::Allow(match standing.first() {
            Some(standing) => format!("standing grant {} by {}", standing.id, standing.by),
            None => levels.collect::<Vec<_>>().join(", "),
        }))
    }

    fn start(&mut self, task: &str, part: &Part, authority: Authority) -> io::Result<()> {
        let unasked = matches!(authority, Authority::Policy);
        let start =
            self.batch.push(
                self.call()
                    .start(task, &part.class, &part.ruling, authority),
            )?;
        if unasked
            && let Some(rate) = draw::sampled(&self.gate.host, self.judged.policy, part, start.hash)
        {
            self.batch.push(self.call().sample(
                task,
                &part.class,
                start,
                rate,
                self.ledger.now(),
            ))?;
        }
        Ok(())
    }

    /// Gives `None` when no question is needed after all.
    fn by_questions(&mut self, in_window: bool) -> Result<Option<Conclusion>, Denial> {
        let (questions, now) = (self.ledger.questions()?, self.ledger.now());
        let mine = questions.about(
            self.attempt.caller.actor.as_str(),
            self.judged.payload.hash(),
        );
        let needs_person = !self.asking.is_empty() && !in_window;
        for question in mine.iter().rev() {
            let lately_denied = question
                .settlement
                .as_ref()
                .is_some_and(|end| end.how == Ending::Rejected && now <= end.ts + DENIAL_STANDS);
            if (self.holds(question) || (lately_denied && needs_person))
                && let Some(denial) = self.ended(question)?
            {
                return Ok(Some(Conclusion::Deny(denial)));
            }
        }
        let usable = |status| {
            mine.iter()
                .copied()
                .rfind(|question| self.status(question) == status && self.answers_call(question))
        };
        let (granted, pending) = (usable(Status::Granted), usable(Status::Pending));
        let standing = self.standing_cover()?;
        if needs_person && granted.is_none() && pending.is_none() && standing.is_none() {
            let policy_asks = self
                .asking
                .iter()
                .any(|part| part.ruling.level >= Level::SupervisedLive);
            if self.judged.policy.unattended && policy_asks {
                return self.refuse(Code::Unattended, &[]).map(Some);
            }
            if self.attempt.referral.is_none() {
                self.check_room()?;
            }
        }
        self.sweep()?;
        Ok(Some(match (granted, standing, pending) {
            (Some(question), ..) => self.spend(question)?,
            _ if !needs_person => return Ok(None),
            (_, Some(standing), _) => {
                self.supersede()?;
                self.run(&standing)?
            }
            _ if self.attempt.referral.is_some() => self.refer()?,
            (.., Some(question)) => {
                self.store_payload_if(true)?;
                let adopted = !self.opened(question);
                Conclusion::Wait {
                    task: question.task.clone(),
                    seq: question.seq,
                    adopted,
                }
            }
            (None, None, None) => self.ask()?,
        }))
    }

    fn holds(&self, question: &Question) -> bool {
        self.attempt
            .held
            .as_ref()
            .is_some_and(|held| held.seq == question.seq)
    }

    fn opened(&self, question: &Question) -> bool {
        self.holds(question)
            && self
                .attempt
                .held
                .as_ref()
                .is_some_and(|held| !held.wait.adopted)
    }

    /// A question lapses by the patience of the call that asked, or of this one if that is less.
    fn status(&self, question: &Question) -> Status {
        let (now, epoch) = (self.ledger.now(), self.ledger.state().epoch);
        let is_awaited = || {
            self.holds(question)
                || question
                    .payload_hash
                    .is_some_and(|hash| self.gate.store.is_awaited(hash))
        };
        let status = question.status(now, epoch, self.judged.policy.approval_ttl, is_awaited);
        let judged_by_caller =
            question.retry.is_some() || question.payload_hash != Some(self.judged.payload.hash());
        let too_late =
            judged_by_caller && now > question.lapses(self.attempt.caller.patience.retry());
        if matches!(status, Status::Pending | Status::Granted) && too_late && !is_awaited() {
            Status::Lapsed
        } else {
            status
        }
    }

    /// Whether it asks about every class that needs a person now, and no grant is a stranger's.
    fn answers_call(&self, question: &Question) -> bool {
        let admitted = question.asks.iter().all(|ask| {
            ask.grant
                .as_ref()
                .is_none_or(|grant| self.judged.policy.resolve(&ask.class).admits(&grant.by))
        });
        admitted
            && self
                .asking
                .iter()
                .all(|part| question.classes().any(|class| *class == part.class))
    }

    /// The denial for a question that ended in one.
    fn ended(&mut self, question: &Question) -> io::Result<Option<Denial>> {
        let classes = self.judged.explain(self.asking.iter().copied());
        let end = question.settlement.as_ref();
        let by = end.map_or("", |end| &end.by);
        let note = end
            .and_then(|end| end.note.as_ref())
            .map_or(String::new(), |note| format!(" Their note: {note}"));
        let why = self
            .floor
            .as_ref()
            .map_or(String::new(), |floor| format!(" It asked because {floor}."));
        let (code, detail) = match (self.status(question), end.map(|end| end.how)) {
            (Status::Rejected, _) => (
                Code::Rejected,
                format!(
                    "{by} denied {classes}.{why} Do not retry it or reach the same end another way.{note}"
                ),
            ),
            (Status::Revoked, _) => (
                Code::Revoked,
                format!(
                    "{by} took back the grant for {classes}. Do not retry it unless they say so.{note}"
                ),
            ),
            (_, Some(Ending::Withdrawn)) => (
                Code::Withdrawn,
                format!(
                    "{by} withdrew the question about {classes}. Make the call again to ask anew.{note}"
                ),
            ),
            (Status::Expired, settled) => {
                if settled.is_none() {
                    records::expire(&mut self.batch, question, self.judged.policy.approval_ttl)?;
                }
                (
                    Code::Expired,
                    format!(
                        "the question about {classes} expired with no answer. Retry the same call to ask anew"
                    ),
                )
            }
            _ => return Ok(None),
        };
        Ok(Some(Denial::new(code, detail)))
    }

    /// A standing grant for each class that asks, if they cover all that it would do.
    fn standing_cover(&self) -> Result<Option<Vec<&'a Standing>>, Denial> {
        let (judged, session) = (self.judged, binding::session(&self.attempt.call));
        let standing = self.ledger.questions()?.standing(self.ledger.now());
        let standing: Vec<_> = standing
            .filter(|standing| standing.actor == self.attempt.caller.actor.as_str())
            .collect();
        let cover = |part: &&Part| {
            let covering = |finding| {
                let covers = |standing: &&Standing| {
                    standing
                        .terms
                        .cover(finding, judged.payload.hash(), session.as_deref())
                };
                standing
                    .iter()
                    .copied()
                    .filter(|standing| part.ruling.admits(&standing.by))
                    .find(covers)
            };
            judged
                .findings_of(&part.class)
                .map(covering)
                .collect::<Option<Vec<_>>>()?
                .first()
                .copied()
        };
        Ok(self
            .asking
            .iter()
            .map(cover)
            .collect::<Option<_>>()
            .filter(|_| self.floor.is_none()))
    }

    fn spend(&mut self, question: &Question) -> Result<Conclusion, Denial> {
        let (call, direct) = (self.call(), self.opened(question));
        let mut granters = Vec::new();
        for (ask, grant) in question
            .asks
            .iter()
            .filter_map(|ask| Some((ask, ask.grant.as_ref()?)))
        {
            let bound = (ask.action_key.as_str(), self.judged.payload.hash());
            signed::verify_spend(self.ledger, &self.judged.policy.signers, &grant.line, bound)?;
            let authority = Authority::Grant {
                action_key: &ask.action_key,
                seq: grant.seq,
                direct,
            };
            self.batch.push(call.start(
                &question.task,
                &ask.class,
                &self.judged.policy.resolve(&ask.class),
                authority,
            ))?;
            granters.push(grant.by.as_str());
        }
        for part in self
            .judged
            .parts
            .iter()
            .filter(|part| question.classes().all(|class| *class != part.class))
        {
            self.start(&question.task, part, Authority::Policy)?;
        }
        self.gate.store.payloads().touch(self.judged.payload.hash());
        granters.dedup();
        Ok(Conclusion::Allow(format!(
            "granted by {} (question {})",
            granters.join(", "),
            question.id
        )))
    }

    fn check_room(&self) -> Result<(), Denial> {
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

    fn refer(&mut self) -> Result<Conclusion, Denial> {
        if self.attempt.is_allowed_by_controller() {
            self.supersede()?;
            return self.run(&[]);
        }
        if let Some(denial) = self.over_limits(Stage::Request)? {
            return Ok(Conclusion::Deny(denial));
        }
        self.store_payload_if(true)?;
        let classes = self.asking.iter().map(|part| part.class.clone());
        Ok(Conclusion::Refer(classes.collect()))
    }

    fn ask(&mut self) -> Result<Conclusion, Denial> {
        if let Some(denial) = self.over_limits(Stage::Request)? {
            return Ok(Conclusion::Deny(denial));
        }
        self.supersede()?;
        self.store_payload_if(true)?;
        let (call, questions, own) = (self.call(), self.ledger.questions()?, &self.judged.task);
        let mut names = [own.clone()]
            .into_iter()
            .chain((2..).map(|count| format!("{own}~{count}")));
        let task = names
            .find(|task| !questions.uses_task(task))
            .unwrap_or_default();
        let seq = self.batch.push(call.registration(&task, None))?.seq + 1;
        let mut circumstances = Some(Circumstances::of(
            self.attempt,
            self.judged,
            &self.asking,
            self.floor.clone(),
        ));
        for part in &self.asking {
            self.batch
                .push(call.request(&task, &part.class, circumstances.take()))?;
        }
        Ok(Conclusion::Wait {
            task,
            seq,
            adopted: false,
        })
    }

    /// Closes this actor's questions that nobody could still use.
    fn sweep(&mut self) -> Result<(), Denial> {
        let actor = &self.attempt.caller.actor;
        for question in self.ledger.questions()?.all() {
            if question.actor == actor.as_str() && question.payload_hash.is_some() {
                let status = self.status(question);
                records::close_dead(
                    &mut self.batch,
                    question,
                    status,
                    self.judged.policy.approval_ttl,
                    Some(actor),
                )?;
            }
        }
        Ok(())
    }

    /// Withdraws a pending question about these bytes, which the call is not going to use.
    fn supersede(&mut self) -> Result<(), Denial> {
        let actor = &self.attempt.caller.actor;
        for question in self
            .ledger
            .questions()?
            .about(actor.as_str(), self.judged.payload.hash())
        {
            if self.status(question) == Status::Pending {
                records::abandon(&mut self.batch, question, actor, "superseded")?;
            }
        }
        Ok(())
    }

    fn over_limits(&mut self, stage: Stage) -> Result<Option<Denial>, Denial> {
        let (policy, actor) = (self.judged.policy, &self.attempt.caller.actor);
        let limits = Limits {
            policy,
            state: self.ledger.state(),
            now: self.ledger.now(),
        };
        let unasked_tool =
            |part: &Part| part.class == Class::TOOL_UNMAPPED && stage == Stage::Execution;
        let charges: Vec<_> = self
            .judged
            .parts
            .iter()
            .map(|part| (&part.class, 0, !unasked_tool(part)))
            .collect();
        if let Some(excess) = limits.excess(&charges) {
            let draft = excess.record(actor, &self.judged.task, stage);
            self.batch.push(self.call().described(draft))?;
            return Ok(Some(Denial::new(
                Code::BudgetExceeded,
                format!("{excess}. Wait for the day to roll on, or ask a person to raise it"),
            )));
        }
        if stage == Stage::Execution {
            return Ok(None);
        }
        let questions = self.ledger.questions()?;
        let pending = || {
            questions
                .all()
                .into_iter()
                .filter(|question| self.status(question) == Status::Pending)
                .collect()
        };
        Ok(limits.crowding(
            self.asking.iter().map(|part| &part.class),
            actor.as_str(),
            questions,
            &pending,
        ))
    }

    fn store_payload_if(&self, needed: bool) -> Result<(), Denial> {
        let payloads = self.gate.store.payloads();
        needed
            .then(|| {
                let mut forms = self.attempt.unwrapped.iter().chain([&self.judged.payload]);
                forms.try_for_each(|payload| payloads.put(payload))
            })
            .transpose()
            .map(drop)
            .map_err(|cause| {
                let folder = payloads.folder().display();
                Denial::new(
                    Code::PayloadStoreFailed,
                    format!("cannot write to {folder}: {cause}. A person must fix that"),
                )
            })
    }
}
