//! RFC 8785 for any JSON text, including the lone surrogates that JavaScript writes.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Error, MAX_DEPTH};

/// The canonical form of the JSON in `text`.
pub fn canonicalize(text: &str) -> Result<String, Error> {
    let mut out = String::with_capacity(text.len());
    write_value(serde_json::from_str(text)?, 0, &mut out)?;
    Ok(out)
}

/// The content of a JSON string, given with its quotes. A lone surrogate becomes U+FFFD.
pub fn decode(quoted: &str) -> Option<Cow<'_, str>> {
    let inner = quoted.strip_prefix('"')?.strip_suffix('"')?;
    if !inner.contains('\\') {
        return Some(inner.into());
    }
    let Units(units) = serde_json::from_str(quoted).ok()?;
    Some(String::from_utf16_lossy(&units).into())
}

fn write_value(value: &RawValue, depth: usize, out: &mut String) -> Result<(), Error> {
    let text = value.get();
    match text.bytes().next() {
        Some(b'{' | b'[') if depth >= MAX_DEPTH => return Err(Error::TooDeep),
        Some(b'{') => write_object(serde_json::from_str(text)?, depth, out)?,
        Some(b'[') => {
            out.push('[');
            for (index, item) in serde_json::from_str::<Vec<_>>(text)?
                .into_iter()
                .enumerate()
            {
                out.extend((index > 0).then_some(','));
                write_value(item, depth + 1, out)?;
            }
            out.push(']');
        }
        Some(b'"') if text.contains('\\') => write_string(&serde_json::from_str(text)?, out),
        Some(b'-' | b'0'..=b'9') => {
            out.push_str(ryu_js::Buffer::new().format(serde_json::from_str::<f64>(text)?))
        }
        _ => out.push_str(text),
    }
    Ok(())
}

fn write_object(
    Members(mut members): Members,
    depth: usize,
    out: &mut String,
) -> Result<(), Error> {
    members.sort_by(|(a, _), (b, _)| a.cmp(b));
    if let Some([(Units(key), _), _]) = members.array_windows().find(|[a, b]| a.0 == b.0) {
        return Err(Error::DuplicateKey(String::from_utf16_lossy(key)));
    }
    out.push('{');
    for (index, (key, value)) in members.iter().enumerate() {
        out.extend((index > 0).then_some(','));
        write_string(key, out);
        out.push(':');
        write_value(value, depth + 1, out)?;
    }
    out.push('}');
    Ok(())
}

fn write_string(Units(units): &Units, out: &mut String) {
    out.push('"');
    for character in char::decode_utf16(units.iter().copied()) {
        match character.map_err(|lone| lone.unpaired_surrogate()) {
            Ok('"') => out.push_str("\\\""),
            Ok('\\') => out.push_str("\\\\"),
            Ok('\u{8}') => out.push_str("\\b"),
            Ok('\t') => out.push_str("\\t"),
            Ok('\n') => out.push_str("\\n"),
            Ok('\u{c}') => out.push_str("\\f"),
            Ok('\r') => out.push_str("\\r"),
            Ok(control @ ..' ') => out.push_str(&format!("\\u{:04x}", u32::from(control))),
            Ok(plain) => out.push(plain),
            Err(lone) => out.push_str(&format!("\\u{lone:04x}")),
        }
    }
    out.push('"');
}

/// A string as UTF-16, which is how keys sort.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Units(Vec<u16>);

impl<'de> Deserialize<'de> for Units {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Self(Vec::new()))
    }
}

impl Visitor<'_> for Units {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    /// As bytes, serde_json gives UTF-8 with three bytes for each lone surrogate.
    fn visit_bytes<E: de::Error>(mut self, mut bytes: &[u8]) -> Result<Self, E> {
        while let Some(chunk) = bytes.utf8_chunks().next() {
            self.0.extend(chunk.valid().encode_utf16());
            let Some([_, high, low, rest @ ..]) = bytes.get(chunk.valid().len()..) else {
                break;
            };
            self.0
                .push(0xD000 | u16::from(high & 0x3F) << 6 | u16::from(low & 0x3F));
            bytes = rest;
        }
        Ok(self)
    }
}

/// An object's members in the order written, duplicates included.
struct Members<'a>(Vec<(Units, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
