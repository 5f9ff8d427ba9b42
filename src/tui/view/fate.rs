//! What became of a row that left its view while it was selected.

use crate::engine::actor::id_of;
use crate::engine::state::Status;
use crate::tui::doc::Doc;
use crate::tui::item::Item;
use crate::tui::theme::CAUTION;

pub fn notice(item: &Item) -> Doc {
    let now = item
        .asked()
        .and_then(|asked| item.project.question(asked.question.seq));
    let words = now.map_or("This is over".into(), |now| {
        let question = &now.question;
        let granter = question
            .asks
            .iter()
            .find_map(|ask| Some(&ask.grant.as_ref()?.by));
        let granter = granter.map_or("", |by| id_of(by));
        let by = question.settlement.as_ref().map_or("", |end| {
            if end.by == question.actor {
                item.subject()
            } else {
                id_of(&end.by)
            }
        });
        match now.status {
            Status::Granted => format!("Granted elsewhere, by {granter}"),
            Status::Spent if item.is_pending() => {
                format!("Granted elsewhere, by {granter}, and run")
            }
            Status::Spent => "Spent: the call ran".into(),
            Status::Rejected => format!("Denied elsewhere, by {by}"),
            Status::Revoked => format!("Revoked by {by}"),
            Status::Withdrawn => format!("Withdrawn by {by}"),
            Status::Expired => "Expired, so the call does not run".into(),
            Status::Lapsed => "Lapsed: no retry could still use an answer".into(),
            Status::Void => "Void: another policy was attested".into(),
            Status::Pending => "Waiting again".into(),
        }
    });
    let mut doc = Doc::default();
    doc.say(format!(" {words}. "), CAUTION.reversed().bold());
    doc
}
