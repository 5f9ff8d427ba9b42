//! `approval show`: one call, whole, and all that became of it.

use std::io;

use serde_json::{Value, json};

use super::calendar::Calendar;
use super::calls::Call;
use super::common::Common;
use super::failure::{Done, Failure, SUCCESS};
use super::output::{print_json, print_quoted, print_table, say};
use crate::engine::audit::Story;
use crate::engine::gate::{Circumstances, View};
use crate::engine::history::{Decision, Outcome, Row};
use crate::engine::log::{Field, Payload, PayloadError, Record};
use crate::engine::state::{Question, Status, Terms};
use crate::engine::time::rough;

/// Show one call: its whole payload, and what became of it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval show 7f3a9c21")]
pub struct Args {
    /// The short id, the task or any action key
    id: String,
}

struct Telling<'a> {
    view: &'a View,
    story: &'a Story,
    live: Option<&'a Question>,
    call: Option<Circumstances>,
    payload: Result<Payload, PayloadError>,
}

pub fn run(common: &Common, Args { id }: &Args) -> Done {
    let gate = common.gate()?;
    let (view, log) = (gate.view()?, gate.store.open_log()?);
    let unknown = || {
        Failure::refused(
            "not-requested",
            format!("no call is named `{id}`. `approval log search` lists them"),
        )
    };
    let story = Story::find(&log, &view, id)?.ok_or_else(unknown)?;
    let row = &story.row;
    let live = view.questions.on_line(&row.line);
    let payload = row.payload_hash.map_or(Err(PayloadError::Missing), |hash| {
        gate.store.payloads().get(hash)
    });
    let can_be_granted = live
        .is_some_and(|question| question.payload_hash.is_some() && question.settlement.is_none());
    if let (true, Err(cause)) = (can_be_granted, &payload) {
        return Err(Failure::refused(
            "payload-mismatch",
            format!("question {id} cannot be shown: {cause}"),
        ));
    }
    let call = gate.details(&log, &row.line)?.circumstances;
    let telling = Telling {
        view: &view,
        story: &story,
        live,
        call,
        payload,
    };
    if common.json {
        print_json(&telling.json())?;
    } else {
        telling.print()?;
    }
    SUCCESS
}

impl Telling<'_> {
    fn id(&self) -> &str {
        self.live
            .map_or(self.story.row.id(), |question| &question.id)
    }

    /// A question's status, or the decision on a call that asked nobody.
    fn state(&self) -> String {
        let Row {
            decision, outcome, ..
        } = self.story.row;
        match (self.live, decision) {
            (Some(question), _) => self.view.status(question).to_string(),
            (_, Decision::Granted) if outcome > Outcome::NotRun => Status::Spent.to_string(),
            (_, Decision::Granted | Decision::Pending) => Status::Lapsed.to_string(),
            _ => decision.to_string(),
        }
    }

    fn json(&self) -> Value {
        let records = self.story.records.iter();
        let records = records.map(|record| {
            serde_json::from_str(record.json()).unwrap_or_else(|_| Value::from(record.json()))
        });
        let more = [
            ("ok", json!(true)),
            ("state", json!(self.state())),
            (
                "payload",
                json!(self.payload.as_ref().ok().and_then(Payload::value)),
            ),
            (
                "payload_error",
                json!(self.payload.as_ref().err().map(ToString::to_string)),
            ),
            ("call", json!(self.call)),
            ("records", records.collect()),
        ];
        let mut all = json!(Call::from(&self.story.row));
        if let Some(fields) = all.as_object_mut() {
            fields.extend(more.map(|(key, value)| (key.into(), value)));
        }
        all
    }

    fn print(&self) -> io::Result<()> {
        let row = &self.story.row;
        match row.asked {
            Some(_) => say!("Question {} is {}.", self.id(), self.state())?,
            None => say!("Call {} was {}.", row.id(), self.state())?,
        }
        print_table(
            self.facts()
                .into_iter()
                .map(|(name, fact)| [format!("  {name}"), fact]),
        )?;
        say!()?;
        match &self.payload {
            Ok(payload) => print_payload(payload)?,
            Err(cause) => {
                say!("Summary ({cause})")?;
                print_quoted(&row.summary)?;
            }
        }
        if let Some(claim) = self.call.as_ref().and_then(|call| call.claim.as_ref()) {
            say!("The agent says, unchecked")?;
            print_quoted(claim)?;
        }
        say!()?;
        let mut calendar = Calendar::default();
        print_table(self.story.records.iter().map(|record| {
            [
                record.seq.to_string(),
                calendar.written(record.ts),
                record.event.to_string(),
                record.actor().into(),
                self.gist(record),
            ]
        }))?;
        if self
            .live
            .is_some_and(|question| self.view.status(question) == Status::Pending)
        {
            say!()?;
            say!(
                "Answer with `approval grant {0}` or `approval deny {0} --note WHY`.",
                self.id()
            )?;
        }
        Ok(())
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let (row, call) = (&self.story.row, self.call.as_ref());
        let open = self
            .live
            .filter(|question| self.view.status(question).is_open());
        let left = open
            .and_then(|question| self.view.deadline(question))
            .map(|end| rough(end.since(self.view.now)));
        let mut facts = vec![
            ("agent", Some(row.actor.clone())),
            (
                "subagent",
                call.and_then(|call| call.subagent.as_ref())
                    .map(|agent| agent.kind.clone().unwrap_or(agent.id.clone())),
            ),
            ("tool", Some(row.tool.clone())),
            ("via", call.map(|call| call.via.clone())),
            ("host", call.and_then(|call| call.host.clone())),
        ];
        for part in &row.parts {
            let reasons = call
                .map(|call| call.reasons(&part.class))
                .unwrap_or_default();
            let reasons = if reasons.is_empty() {
                String::new()
            } else {
                format!(": {}", reasons.join("; "))
            };
            facts.push((
                if part.asked { "asks" } else { "class" },
                Some(format!("{}{reasons}", part.class)),
            ));
        }
        facts.extend([
            ("because", call.and_then(|call| call.floor.clone())),
            ("time left", left),
            ("decided by", Some(row.decided_by())),
            ("waited", row.waited().map(rough)),
            (
                "outcome",
                (row.outcome > Outcome::NotRun).then(|| row.outcome.to_string()),
            ),
            ("payload", row.payload_hash.map(|hash| hash.to_string())),
        ]);
        let known = facts
            .into_iter()
            .filter_map(|(name, fact)| Some((name, fact?)));
        known.filter(|(_, fact)| !fact.is_empty()).collect()
    }

    /// What one record adds to the story.
    fn gist(&self, record: &Record) -> String {
        let payload: Value = record.payload().unwrap_or_default();
        let labelled = |label: &str, key: &str| {
            let value = payload.get(key).filter(|value| !value.is_null())?;
            Some(format!(
                "{label}{}",
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), String::from)
            ))
        };
        let signature = match self.view.state.counts(record) {
            true => record.has(Field::SshSignature).then(|| "signed".into()),
            false => Some("COUNTS FOR NOTHING: no valid signature".into()),
        };
        let parts = [
            labelled("", "class"),
            labelled("", "autonomy"),
            labelled("", "refusal"),
            labelled("grant ", "grant_seq"),
            labelled("standing grant ", "standing_seq"),
            labelled("controller ", "controller"),
            labelled("in place of payload ", "original_payload_hash"),
            labelled("exit ", "exit_code"),
            labelled("verdict ", "verdict"),
            Terms::granted_by(record)
                .map(|terms| format!("stands for {terms}, {}", terms.lifetime())),
            signature,
            labelled("│ ", "note")
                .or_else(|| labelled("│ ", "reason"))
                .or_else(|| labelled("│ ", "detail")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// Prints every member of a payload, each under its name, and text as text.
fn print_payload(payload: &Payload) -> io::Result<()> {
    const ORDER: [&str; 6] = ["command", "file", "before", "after", "content", "patch"];
    let Some(Value::Object(fields)) = payload.value() else {
        return print_quoted(payload.text());
    };
    let mut fields = Vec::from_iter(fields);
    fields.sort_by_key(|(name, _)| {
        ORDER
            .iter()
            .position(|known| known == name)
            .unwrap_or(ORDER.len())
    });
    for (name, value) in fields {
        say!("{name}")?;
        match value {
            Value::String(text) => print_quoted(&text)?,
            other => print_quoted(&format!("{other:#}"))?,
        }
    }
    Ok(())
}
