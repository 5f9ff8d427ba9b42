//! Settings files, read as values and rewritten with their comments and layout kept.

mod json;
mod yaml;

use serde_json::Value;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// What a harness can read. Most skip a file with anything else in it, and say nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json {
        comments: bool,
        byte_order_mark: bool,
    },
    Yaml,
}

impl Syntax {
    pub const STRICT: Self = Self::Json {
        comments: false,
        byte_order_mark: false,
    };

    /// The settings in `text`, however forgiving the harness is. An empty file has none.
    pub fn parse(self, text: &str) -> Result<Value, String> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let value = match self {
            Self::Json { .. } => json::parse(text, json::Leniency::TrailingCommas)?,
            Self::Yaml => yaml::parse(text)?,
        };
        match value {
            Value::Null => Ok(Value::Object(Default::default())),
            Value::Object(_) => Ok(value),
            _ => Err("its top level is not a map of settings".into()),
        }
    }

    /// Why the harness would skip a file that [`Self::parse`] accepts.
    pub fn objection(self, text: &str) -> Option<String> {
        let Self::Json { comments, .. } = self else {
            return None;
        };
        if text.starts_with(BYTE_ORDER_MARK) && !self.takes_byte_order_mark() {
            return Some("it starts with a byte-order mark".into());
        }
        let leniency = if comments {
            json::Leniency::Comments
        } else {
            json::Leniency::None
        };
        json::parse(text.trim_start_matches(BYTE_ORDER_MARK), leniency).err()
    }

    /// `text`, changed as little as will make it say `wanted`.
    pub fn rewrite(self, text: &str, wanted: &Value) -> Result<String, String> {
        let (body, present) = (text.trim_start_matches(BYTE_ORDER_MARK), self.parse(text)?);
        let is_json = self != Self::Yaml || body.trim_start().starts_with('{');
        let mut rewritten = match is_json {
            _ if present == *wanted => body.into(),
            true => json::rewrite(body, wanted)?,
            false => yaml::rewrite(body, &present, wanted),
        };
        if self.parse(&rewritten).as_ref() != Ok(wanted) {
            return Err(
                "its layout cannot be edited safely: look for a repeated key or an alias".into(),
            );
        }
        if text.starts_with(BYTE_ORDER_MARK) && self.takes_byte_order_mark() {
            rewritten.insert(0, BYTE_ORDER_MARK);
        }
        Ok(rewritten)
    }

    fn takes_byte_order_mark(self) -> bool {
        match self {
            Self::Json {
                byte_order_mark, ..
            } => byte_order_mark,
            Self::Yaml => true,
        }
    }
}

/// What each of a list's `present` items becomes, `None` if it goes, and the items to append.
fn align<'a>(present: &[Value], wanted: &'a [Value]) -> (Vec<Option<&'a Value>>, &'a [Value]) {
    let mut rest = wanted;
    let mut surplus = present.len().saturating_sub(wanted.len());
    let fate = |item| {
        let (next, after) = rest.split_first()?;
        if next != item && surplus > 0 {
            surplus -= 1;
            return None;
        }
        rest = after;
        Some(next)
    };
    let fates = present.iter().map(fate).collect();
    (fates, rest)
}

#[cfg(test)]
mod tests;
