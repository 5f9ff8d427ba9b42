//! Seeded sequences of operations, after each of which the gate's invariants hold.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use approval_gate::engine::call::Outcome;
use approval_gate::engine::gate::{Answer, Attempt, Lifetime, ReachKind};
use approval_gate::engine::log::{Event, Field};
use approval_gate::engine::state::Terms;
use approval_gate::engine::store::{Finding, Snapshot};

use crate::support::Project;

const COMMANDS: [&str; 6] = [
    "ls",
    "cargo test",
    "npm publish",
    "pip install a",
    "pip install b && git push origin main",
    "git push origin feature",
];

/// What the records alone say has been authorized, worked out apart from the gate's own fold.
#[derive(Default)]
struct Audit {
    /// Each grant that can still be spent, with its action key and payload.
    unspent: HashMap<u64, (String, String)>,
    standing: HashMap<u64, String>,
    spent: HashSet<u64>,
}

impl Audit {
    fn see(&mut self, record: &approval_gate::engine::log::Record) {
        let text = |field| record.string(field).unwrap_or_default();
        let subject = (text(Field::ActionKey), text(Field::PayloadHash));
        match (
            record.event,
            record.parsed(Field::GrantSeq),
            record.parsed(Field::StandingSeq),
        ) {
            (Event::Granted, ..) => {
                self.standing.extend(
                    record
                        .json()
                        .contains(r#""standing":"#)
                        .then(|| (record.seq, text(Field::Task))),
                );
                self.unspent.insert(record.seq, subject);
            }
            (Event::Revoked | Event::Rejected | Event::Withdrawn | Event::Expired, ..) => {
                self.unspent.retain(|_, (key, _)| *key != subject.0);
                self.standing
                    .retain(|_, task| record.event != Event::Revoked || *task != text(Field::Task));
            }
            (Event::PolicyUpdated, ..) => self.unspent.clear(),
            (Event::Started, Some(grant), _) => assert!(
                self.unspent.remove(&grant) == Some(subject) && self.spent.insert(grant),
                "{}",
                record.json()
            ),
            (Event::Started, _, Some(grant)) => {
                assert!(self.standing.contains_key(&grant), "{}", record.json())
            }
            (Event::Started, ..) => {
                assert_ne!(text(Field::Autonomy), "manual", "{}", record.json())
            }
            _ => {}
        }
    }
}

/// Runs one sequence, and gives the number of grants spent.
fn run(seed: u64) -> usize {
    let project = Project::new();
    project.amend_policy("approval_ttl: 24h", "approval_ttl: 8m");
    let (clocked, mut random) = (project.clocked(), fastrand::Rng::with_seed(seed));
    let (gate, person) = (&clocked.gate, &clocked.person);
    let mut waiting: Vec<Attempt> = Vec::new();
    let mut spent = 0;
    for round in 0..120 {
        let view = gate.view().unwrap();
        let question = random.choice(
            view.questions
                .all()
                .into_iter()
                .filter(|question| question.settlement.is_none())
                .collect::<Vec<_>>(),
        );
        let answer = |answer| drop(question.map(|question| clocked.answer(&question.id, answer)));
        match random.u8(..24) {
            0..8 => waiting.push(clocked.attempt(
                ["a", "b"][random.usize(..2)],
                random.choice(COMMANDS).unwrap(),
            )),
            8..13 => answer(Answer::Grant(None)),
            13 => answer(Answer::Reject),
            14 => answer(Answer::Revoke),
            15 => answer(Answer::Withdraw),
            16 => answer(Answer::Grant(question.and_then(|question| {
                let call = gate
                    .details(&gate.store.open_log().unwrap(), &question.line)
                    .unwrap()
                    .circumstances;
                Terms::propose(
                    question,
                    call.as_ref(),
                    ReachKind::Rule,
                    Lifetime::For(Duration::from_mins(9)),
                    view.now,
                )
                .ok()
            }))),
            17 => drop(waiting.pop().map(|attempt| gate.interrupt(attempt))),
            18 | 19 => waiting.clear(),
            20 => clocked.pass(Duration::from_secs(random.u64(..400))),
            21 => clocked.set_back(Duration::from_secs(random.u64(..100))),
            22 => gate.close_dead_questions().unwrap(),
            _ if random.bool() => {
                gate.open_window(person, Duration::from_secs(5), "testing")
                    .unwrap();
            }
            _ => {
                let policy = &gate.store.location.policy;
                std::fs::write(policy, std::fs::read_to_string(policy).unwrap() + "\n").unwrap();
                gate.attest(person, None).unwrap();
            }
        }
        clocked.pass(Duration::from_secs(1));
        waiting.retain_mut(|attempt| {
            let step = if random.bool() {
                clocked.step(attempt)
            } else {
                "wait".into()
            };
            if step == "allow" {
                gate.report(
                    &attempt.call,
                    &attempt.caller.actor,
                    Outcome {
                        failed: random.bool(),
                        exit_code: None,
                    },
                )
                .unwrap();
            }
            step.starts_with("wait")
        });

        let (mut replayed, mut audit) = (Snapshot::default(), Audit::default());
        let verification = gate.store.verify(gate.moment(), |record| {
            replayed.apply(record);
            audit.see(record);
        });
        assert_eq!(verification.unwrap().finding, Finding::Clean);
        if replayed.state.is_set_back(gate.moment().now) {
            replayed
                .state
                .set_back(&mut replayed.questions, gate.moment().now);
        }
        let cached = gate.view().unwrap().snapshot;
        assert_eq!(
            (cached.state, cached.questions),
            (replayed.state, replayed.questions),
            "seed {seed}, round {round}"
        );
        spent = audit.spent.len();
    }
    spent
}

#[test]
fn the_cache_equals_a_replay_and_no_grant_is_spent_twice() {
    let seeds = std::env::var("MODEL_SEEDS").map_or(5, |seeds| seeds.parse().unwrap());
    assert!(
        (0..seeds).map(run).sum::<usize>() >= seeds as usize,
        "the sequences spend too few grants to show anything"
    );
}
