//! Decisions that start the call: by the policy, a standing grant, or a grant of its own.

use std::io;

use super::{Conclusion, Decision};
use crate::engine::gate::form::forms;
use crate::engine::gate::judge::Part;
use crate::engine::gate::limits::Stage;
use crate::engine::gate::records::Authority;
use crate::engine::gate::{binding, draw, signed};
use crate::engine::policy::Level;
use crate::engine::state::{Question, Reach, Standing};
use crate::engine::verdict::Denial;

impl<'a> Decision<'a> {
    /// Starts the call with no grant of its own.
    pub(super) fn run(&mut self, standing: &[&Standing]) -> Result<Conclusion, Denial> {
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
            self.store_payload()?;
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

    pub(super) fn spend(&mut self, question: &Question) -> Result<Conclusion, Denial> {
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

    /// A standing grant for each class that asks, if they cover all that it would do.
    pub(super) fn standing_cover(&self) -> Result<Option<Vec<&'a Standing>>, Denial> {
        let (judged, session) = (self.judged, binding::session(&self.attempt.call));
        let standing = self.ledger.questions()?.standing(self.ledger.now());
        let standing: Vec<_> = standing
            .filter(|standing| standing.actor == self.attempt.caller.actor.as_str())
            .collect();
        let has_forms = |standing: &&Standing| matches!(standing.terms.reach, Reach::Forms(_));
        let asked = self
            .asking
            .iter()
            .flat_map(|it| judged.findings_of(&it.class));
        let forms = if standing.iter().any(has_forms) {
            forms(&self.attempt.call, asked)
        } else {
            Vec::new()
        };
        let cover = |part: &&Part| {
            let covering = |finding| {
                let covers = |standing: &&Standing| {
                    standing.terms.cover(
                        finding,
                        (judged.payload.hash(), &forms),
                        session.as_deref(),
                    )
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
}
