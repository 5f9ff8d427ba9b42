//! New records, chained and ready to be appended in one write.

use std::io;

use serde_json::{Value, json};

use super::record::ALGORITHM;
use super::{Event, Head, MAX_LINE_BYTES, Position, Record};
use crate::engine::actor::Actor;
use crate::engine::digest::Digest;
use crate::engine::time::{Timestamp, millis};
use crate::engine::{json, mask};

/// A record that has no place in the chain yet.
#[derive(Clone, Debug)]
pub struct Draft {
    pub event: Event,
    pub actor: Actor,
    pub task: Option<String>,
    pub action_key: Option<String>,
    pub channel: Option<String>,
    /// An object. Members that are null are left out, except `exit_code`.
    pub payload: Value,
}

impl Draft {
    pub fn new(event: Event, actor: &Actor, payload: Value) -> Self {
        Self {
            event,
            actor: actor.clone(),
            task: None,
            action_key: None,
            channel: None,
            payload,
        }
    }

    pub fn in_task(self, task: &str) -> Self {
        Self {
            task: Some(task.into()),
            ..self
        }
    }

    pub fn about(self, task: &str, action_key: &str) -> Self {
        Self {
            action_key: Some(action_key.into()),
            ..self.in_task(task)
        }
    }
}

/// Records that follow one place in a log, all with one time stamp.
#[must_use]
#[derive(Debug)]
pub struct Batch {
    end: Position,
    now: Timestamp,
    stamp: Timestamp,
    records: Vec<Record<'static>>,
}

impl Batch {
    pub fn new(after: Position, now: Timestamp) -> Self {
        Self {
            end: after,
            now,
            stamp: now,
            records: Vec::new(),
        }
    }

    /// Keeps the stamps from going back past `latest`. Each record then says how far behind it was.
    pub fn stamped_from(self, latest: Timestamp) -> Self {
        Self {
            stamp: self.now.max(latest),
            ..self
        }
    }

    /// Adds a record, which is verified as any reader will verify it.
    pub fn push(&mut self, mut draft: Draft) -> io::Result<Head> {
        if let Some(payload) = draft.payload.as_object_mut() {
            payload.retain(|key, value| !value.is_null() || key == "exit_code");
            if self.stamp > self.now {
                let behind = self.stamp.since(self.now);
                payload.insert("clock_behind_ms".into(), millis(behind).into());
            }
            // Anyone can paste a secret into words of their own.
            for key in ["note", "reason"] {
                if let Some(Value::String(words)) = payload.get_mut(key) {
                    *words = mask::whole(words);
                }
            }
        }
        let mut record = json!({
            "actor": draft.actor,
            "alg": ALGORITHM,
            "event": draft.event.as_str(),
            "ts": self.stamp,
        });
        let optional = [
            ("action_key", draft.action_key),
            ("channel", draft.channel),
            ("task", draft.task),
        ];
        if let Some(fields) = record.as_object_mut() {
            fields.extend(
                optional
                    .into_iter()
                    .filter_map(|(key, value)| Some((key.into(), value?.into()))),
            );
            fields.insert("payload".into(), draft.payload);
        }
        self.link(record)
    }

    /// These records again, each with the signature that `sign` gives for it in its new place.
    pub fn signed<E: From<io::Error>>(
        self,
        mut sign: impl FnMut(&Record) -> Result<Option<String>, E>,
    ) -> Result<Self, E> {
        let start = self.records.first().map_or(self.end, Record::before);
        let mut signed = Self::new(start, self.now);
        for record in &self.records {
            let mut fields: Value =
                serde_json::from_str(&record.signed_text()).map_err(io::Error::from)?;
            let mut unsigned = Self::new(signed.end, self.now);
            unsigned.link(fields.clone())?;
            let signature = unsigned
                .records
                .first()
                .map(&mut sign)
                .transpose()?
                .flatten();
            if let (Some(Value::Object(payload)), Some(signature)) =
                (fields.get_mut("payload"), signature)
            {
                payload.insert("ssh_signature".into(), signature.into());
            }
            signed.link(fields)?;
        }
        Ok(signed)
    }

    /// Gives `record` its place at the end, and its hash.
    fn link(&mut self, mut record: Value) -> io::Result<Head> {
        if let Some(fields) = record.as_object_mut() {
            fields.insert("prev".into(), json!(self.end.head.map(|head| head.hash)));
            fields.insert("seq".into(), json!(self.end.records() + 1));
        }
        let unhashed = json::canonical(&record).map_err(io::Error::other)?;
        // Only strings come before `payload`, and a string cannot hold these bare quotes.
        let hashed = format!(r#","hash":"{}","payload":"#, Digest::of(&unhashed));
        let line = unhashed.replacen(r#","payload":"#, &hashed, 1);
        if line.len() > MAX_LINE_BYTES {
            return Err(io::Error::other(
                "the record is larger than the limit of 1 MiB",
            ));
        }
        let record = Record::parse(line.as_bytes(), self.end.offset);
        let record =
            record.map_err(|fault| io::Error::other(format!("the record is invalid: {fault}")))?;
        self.end = record.after();
        let head = record.head();
        self.records.push(record.into_owned());
        Ok(head)
    }

    pub fn records(&self) -> &[Record<'static>] {
        &self.records
    }

    /// The place after the last record.
    pub fn end(&self) -> Position {
        self.end
    }

    /// The lines to append.
    pub fn text(&self) -> String {
        self.records
            .iter()
            .flat_map(|record| [record.json(), "\n"])
            .collect()
    }
}
