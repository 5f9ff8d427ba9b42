//! Reads JSON from an agent's side, within limits, and only if every parser would read it alike.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::Error;

pub const MAX_EVENT_BYTES: usize = 16 << 20;
/// A small value takes far more room parsed than written.
const MAX_VALUES: usize = 250_000;

/// Parses an event or a reply. A duplicate key is an error.
pub fn parse(bytes: &[u8]) -> Result<Value, Error> {
    if bytes.len() > MAX_EVENT_BYTES {
        return Err(Error::TooLarge);
    }
    let text = str::from_utf8(bytes)?.trim_start_matches('\u{feff}');
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Strict(&Cell::new(0))
        .deserialize(&mut parser)
        .map_err(|error| {
            if error.to_string().starts_with("recursion limit") {
                Error::TooDeep
            } else {
                error.into()
            }
        })?;
    parser.end()?;
    Ok(value)
}

/// Counts the values read so far.
#[derive(Clone, Copy)]
struct Strict<'a>(&'a Cell<usize>);

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.0.replace(self.0.get() + 1) == MAX_VALUES {
            return Err(de::Error::custom(format!(
                "more values than the limit of {MAX_VALUES}"
            )));
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident $kind:ty,)*) => {
        $(fn $method<E>(self, scalar: $kind) -> Result<Value, E> { Ok(scalar.into()) })*
    };
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars! { visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str, }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            if object.contains_key(&key) {
                return Err(de::Error::custom(Error::DuplicateKey(key)));
            }
            object.insert(key, members.next_value_seed(self)?);
        }
        Ok(object.into())
    }
}
