//! One line of the log, checked against the format and its own hash.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Event, Fault, Head, Position, Reason};
use crate::engine::actor::Role;
use crate::engine::digest::Digest;
use crate::engine::json::{self, Scanner};
use crate::engine::money;
use crate::engine::time::Timestamp;

pub(super) const ALGORITHM: &str = "sha256/jcs";

macro_rules! fields {
    (record: $($outer:ident $outer_key:literal)*; payload: $($inner:ident $inner_key:literal)*;) => {
        /// The fields that are found while a record is verified, and so cost nothing more to read.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field { $($outer,)* $($inner,)* }

        impl Field {
            const COUNT: usize = [$(Self::$outer,)* $(Self::$inner,)*].len();

            fn of_record(key: &[u8]) -> Option<Self> {
                match key { $($outer_key => Some(Self::$outer),)* _ => None }
            }

            fn of_payload(key: &[u8]) -> Option<Self> {
                match key { $($inner_key => Some(Self::$inner),)* _ => None }
            }
        }
    };
}

fields! {
    record: ActionKey b"action_key" Actor b"actor" Alg b"alg" Channel b"channel" Daemon b"daemon"
        Event b"event" Hash b"hash" Payload b"payload" Prev b"prev" Seq b"seq" Task b"task" Ts b"ts";
    payload: Autonomy b"autonomy" Class b"class" ClockBehind b"clock_behind_ms" Cost b"est_cost_usd" Execution b"execution"
        GrantSeq b"grant_seq" Note b"note" PayloadHash b"payload_hash" PolicyHash b"policy_sha256"
        PolicyRule b"policy_rule" Reason b"reason" Rule b"rule" SpentByTask b"spent_by_task" StandingSeq b"standing_seq"
        Summary b"summary" Tool b"tool"
        Actions b"actions" Classes b"classes" Controller b"controller" OpenedSeq b"opened_seq" Refusal b"refusal" StandingBy b"standing_by"
        SshSignature b"ssh_signature";
}

/// Where each field's value lies in a record's canonical text.
#[derive(Clone, Debug)]
struct Layout {
    spans: [Range<u32>; Field::COUNT],
    unknown_key: Option<String>,
}

impl Layout {
    /// Also says whether the text is certainly canonical.
    fn scan(text: &str) -> Option<(Self, bool)> {
        let mut layout = Self {
            spans: [const { 0..0 }; Field::COUNT],
            unknown_key: None,
        };
        let mut scanner = Scanner::new(text);
        scanner.object(|scanner, key| {
            let (field, start) = (Field::of_record(key), scanner.offset());
            if field == Some(Field::Payload) && scanner.peek() == Some(b'{') {
                scanner.object(|scanner, key| {
                    let start = scanner.offset();
                    scanner.value(2)?;
                    layout.note(Field::of_payload(key), start..scanner.offset());
                    Some(())
                })?;
            } else {
                scanner.value(1)?;
            }
            if field.is_none() {
                layout.unknown_key = Some(String::from_utf8_lossy(key).into());
            }
            layout.note(field, start..scanner.offset());
            Some(())
        })?;
        Some((layout, scanner.is_certain()))
    }

    fn note(&mut self, field: Option<Field>, span: Range<usize>) {
        if let Some(slot) = field.and_then(|field| self.spans.get_mut(field as usize)) {
            *slot = span.start as u32..span.end as u32;
        }
    }

    fn span(&self, field: Field) -> Range<usize> {
        self.spans
            .get(field as usize)
            .map_or(0..0, |span| span.start as usize..span.end as usize)
    }

    fn raw<'t>(&self, text: &'t str, field: Field) -> Option<&'t str> {
        text.get(self.span(field)).filter(|raw| !raw.is_empty())
    }
}

/// A record that fits the format and matches its hash. [`Position::extend`] checks its place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record<'a> {
    pub seq: u64,
    /// When it was written, by its writer's clock. See [`Self::stamp`].
    pub ts: Timestamp,
    /// Its `ts` field, which stays at the log's latest while the clock is behind that.
    pub stamp: Timestamp,
    pub event: Event,
    pub role: Role,
    pub hash: Digest,
    pub prev: Option<Digest>,
    /// Its line in the file, with the line break.
    pub bytes: Range<u64>,
    /// Whether its signature matches it, once [`crate::engine::signing`] has worked that out.
    pub(crate) signature_matches: OnceLock<bool>,
    text: Cow<'a, str>,
    layout: Layout,
}

impl<'a> Record<'a> {
    /// Reads the line, given without its line feed, that starts at `offset`.
    pub fn parse(line: &'a [u8], offset: u64) -> Result<Self, Fault> {
        let malformed =
            |cause: json::Error| Fault::new(Reason::MalformedLine, None, cause.to_string());
        let mut text = str::from_utf8(line).map_err(|cause| malformed(cause.into()))?;
        if offset == 0 {
            text = text.strip_prefix('\u{feff}').unwrap_or(text);
        }
        let text = text.strip_suffix('\r').unwrap_or(text);
        let bytes = offset..offset + line.len() as u64 + 1;
        if let Some((layout, true)) = Layout::scan(text) {
            return Self::check(text.into(), layout, bytes);
        }
        let text = json::canonicalize(text).map_err(malformed)?;
        match Layout::scan(&text) {
            Some((layout, _)) => Self::check(text.into(), layout, bytes),
            None => Err(Fault::new(
                Reason::MalformedLine,
                None,
                "it is not a JSON object",
            )),
        }
    }

    fn check(text: Cow<'a, str>, layout: Layout, bytes: Range<u64>) -> Result<Self, Fault> {
        let raw = |field| layout.raw(&text, field);
        // None of the values that this is used for can hold an escape.
        let word = |field| raw(field)?.strip_prefix('"')?.strip_suffix('"');
        let seq = raw(Field::Seq).and_then(|seq| seq.parse().ok());
        let invalid = |name: &str| {
            Fault::new(
                Reason::SchemaInvalid,
                seq,
                format!("its `{name}` is missing or does not fit the format"),
            )
        };
        if word(Field::Alg) != Some(ALGORITHM) {
            return Err(Fault::new(
                Reason::BadAlg,
                seq,
                format!("its `alg` is not `{ALGORITHM}`"),
            ));
        }
        if let Some(key) = &layout.unknown_key {
            return Err(invalid(key));
        }
        let seq = seq
            .filter(|seq| (1..1 << 53).contains(seq))
            .ok_or_else(|| invalid("seq"))?;
        let stamp: Timestamp = word(Field::Ts)
            .and_then(|ts| ts.parse().ok())
            .ok_or_else(|| invalid("ts"))?;
        let event = word(Field::Event)
            .and_then(Event::named)
            .ok_or_else(|| invalid("event"))?;
        let role = word(Field::Actor).and_then(Role::of);
        let role = role
            .filter(|role| event.author().is_none_or(|author| author == *role))
            .ok_or_else(|| invalid("actor"))?;
        let digest = |field, name| {
            word(field)
                .and_then(|hex| hex.parse().ok())
                .ok_or_else(|| invalid(name))
        };
        let hash: Digest = digest(Field::Hash, "hash")?;
        let prev = (raw(Field::Prev) != Some("null"))
            .then(|| digest(Field::Prev, "prev"))
            .transpose()?;
        for (field, name, needed) in [
            (Field::Task, "task", event.needs_task()),
            (Field::ActionKey, "action_key", event.needs_action_key()),
            (Field::Channel, "channel", false),
            (Field::Daemon, "daemon", false),
        ] {
            if (needed || raw(field).is_some()) && word(field).is_none_or(str::is_empty) {
                return Err(invalid(name));
            }
        }
        if !payload_fits(event, raw(Field::Payload).unwrap_or("{}")) {
            return Err(invalid("payload"));
        }
        let member = layout.span(Field::Hash);
        let before = text
            .as_bytes()
            .get(..member.start - r#""hash":"#.len())
            .unwrap_or_default();
        let after = text.as_bytes().get(member.end + 1..).unwrap_or_default();
        if Digest::of_parts(&[before, after]) != hash {
            return Err(Fault::new(
                Reason::HashMismatch,
                Some(seq),
                "its `hash` does not match its content",
            ));
        }
        let behind = raw(Field::ClockBehind).and_then(|millis| millis.parse().ok());
        Ok(Self {
            seq,
            ts: behind.map_or(stamp, |millis| stamp - Duration::from_millis(millis)),
            stamp,
            event,
            role,
            hash,
            prev,
            bytes,
            signature_matches: OnceLock::new(),
            text,
            layout,
        })
    }

    pub fn into_owned(self) -> Record<'static> {
        Record {
            text: self.text.into_owned().into(),
            ..self
        }
    }

    /// The canonical JSON of the whole record.
    pub fn json(&self) -> &str {
        &self.text
    }

    /// What a signature covers: the canonical record without its `hash` and that signature.
    pub fn signed_text(&self) -> String {
        let mut text = self.text.to_string();
        for (field, key) in [
            (Field::SshSignature, r#","ssh_signature":"#),
            (Field::Hash, r#","hash":"#),
        ] {
            let value = self.layout.span(field);
            let member = value.start.saturating_sub(key.len())..value.end;
            if text
                .get(member.clone())
                .is_some_and(|member| member.starts_with(key))
            {
                text.replace_range(member, "");
            }
        }
        text
    }

    pub fn head(&self) -> Head {
        Head {
            seq: self.seq,
            hash: self.hash,
        }
    }

    /// The place just past this record.
    pub fn after(&self) -> Position {
        Position {
            offset: self.bytes.end,
            head: Some(self.head()),
        }
    }

    /// The place just before this record.
    pub fn before(&self) -> Position {
        Position {
            offset: self.bytes.start,
            head: self.prev.map(|hash| Head {
                seq: self.seq - 1,
                hash,
            }),
        }
    }

    /// A field's value as JSON.
    pub fn raw(&self, field: Field) -> Option<&str> {
        self.layout.raw(&self.text, field)
    }

    pub fn has(&self, field: Field) -> bool {
        self.raw(field).is_some()
    }

    pub fn text(&self, field: Field) -> Option<Cow<'_, str>> {
        json::decode(self.raw(field)?)
    }

    pub fn string(&self, field: Field) -> Option<String> {
        self.text(field).map(Cow::into_owned)
    }

    /// A number, or a string that holds a value such as a digest.
    pub fn parsed<T: std::str::FromStr>(&self, field: Field) -> Option<T> {
        self.raw(field)?.trim_matches('"').parse().ok()
    }

    /// Whether `id` is the start of its hash or, if it has another form, its task or action key.
    pub fn is_named(&self, id: &str) -> bool {
        if Digest::is_prefix(id) {
            return self.hash.as_str().starts_with(id);
        }
        let is_id = |field| self.text(field).is_some_and(|name| name == id);
        is_id(Field::Task) || is_id(Field::ActionKey)
    }

    pub fn actor(&self) -> Cow<'_, str> {
        self.text(Field::Actor).unwrap_or_default()
    }

    /// The estimated cost, in millionths of a dollar.
    pub fn cost(&self) -> u64 {
        match self.raw(Field::Cost) {
            None | Some(r#""0""#) => 0,
            Some(_) => self.parsed(Field::Cost).map_or(0, money::micros),
        }
    }

    /// The payload, if it has the shape of `T`.
    pub fn payload<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.raw(Field::Payload).unwrap_or("{}")).ok()
    }
}

fn payload_fits(event: Event, payload: &str) -> bool {
    let needed = event.needs_keys();
    let has_all =
        |keys: BTreeMap<String, IgnoredAny>| needed.iter().all(|key| keys.contains_key(*key));
    payload.starts_with('{')
        && (needed.is_empty() || serde_json::from_str(payload).is_ok_and(has_all))
}
