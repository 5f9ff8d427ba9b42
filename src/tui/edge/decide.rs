//! Records a person's decision through the gate, and words what came of it.

use crate::engine::gate::{Answer, Person, Refusal, Review, Subject};
use crate::engine::words::counted;
use crate::tui::item::{Item, Kind};
use crate::tui::message::{Decision, Message};
use crate::tui::text::{Text, text};
use crate::tui::theme::GOOD;

pub fn all(person: &Person, items: &[Item], decision: &Decision, note: Option<&str>) -> Message {
    let (mut also, mut failed, mut refusal) = (0, Vec::new(), None);
    for item in items {
        match one(person, item, decision, note) {
            Ok(others) => also += others,
            Err(cause) => {
                failed.push(item.key());
                refusal.get_or_insert(cause);
            }
        }
    }
    let words = match (refusal, items.len()) {
        (None, _) => Ok(report(items, decision, also)),
        (Some(cause), 1) => Err(format!("Not done: {cause}")),
        (Some(cause), all) => Err(format!("{} of {all} not done: {cause}", failed.len())),
    };
    Message::Decided(words, failed)
}

/// Records a decision, and counts the other questions that it settled.
fn one(
    person: &Person,
    item: &Item,
    decision: &Decision,
    note: Option<&str>,
) -> Result<usize, Refusal> {
    let gate = &item.project.gate;
    match decision {
        Decision::Attest(digest) => gate.attest(person, Some(*digest)).map(|_| 0),
        Decision::Review(review) => gate
            .review(person, item.key().seq, *review, note)
            .map(|_| 0),
        Decision::Answer(answer) => {
            let id = match &item.kind {
                Kind::Question(asked) => &asked.question.id,
                Kind::Standing(standing) => &standing.id,
                _ => "",
            };
            let subject = Subject {
                id,
                shown: item.identity().digest,
            };
            Ok(gate.answer(person, subject, answer, note)?.also.len())
        }
    }
}

fn report(items: &[Item], decision: &Decision, also: usize) -> Text {
    let verb = match decision {
        Decision::Answer(Answer::Grant(None)) => "Granted",
        Decision::Answer(Answer::Grant(Some(_))) => "Granted from now on",
        Decision::Answer(Answer::Reject) => "Denied",
        Decision::Answer(Answer::Revoke) => "Revoked",
        Decision::Answer(Answer::Withdraw) => "Withdrew",
        Decision::Review(Review::Ok) => "Passed",
        Decision::Review(Review::Denied) => "Flagged",
        Decision::Attest(_) => "Attested",
    };
    match items {
        [only] if also == 0 => {
            text(format!("{verb} "), GOOD.bold()).and_quote(only.summary(), GOOD)
        }
        _ => text(
            format!("{verb}: {}", counted(items.len() + also, "question")),
            GOOD.bold(),
        ),
    }
}
