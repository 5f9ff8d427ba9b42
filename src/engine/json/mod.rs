//! JSON as the log needs it: one canonical text for each value (RFC 8785), and no ambiguity.

mod canonical;
mod scan;
mod strict;

use serde_json::Value;

pub use canonical::{canonicalize, decode};
pub(crate) use scan::Scanner;
pub use strict::{MAX_EVENT_BYTES, parse};

const MAX_DEPTH: usize = 128;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not UTF-8: {0}")]
    NotText(#[from] std::str::Utf8Error),
    #[error("it is not usable JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("it has the key {0:?} twice")]
    DuplicateKey(String),
    #[error("it is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("it is larger than the limit of {} MiB", MAX_EVENT_BYTES >> 20)]
    TooLarge,
}

/// The canonical text of `value`.
pub fn canonical(value: &Value) -> Result<String, Error> {
    let text = serde_json::to_string(value)?;
    if Scanner::is_canonical(&text) {
        Ok(text)
    } else {
        canonicalize(&text)
    }
}

/// `object` with the members of `more`.
pub fn with(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn text_is_made_canonical() {
        for (text, expected) in [
            (
                r#" {"b": 1.0, "a": [1E30, 2e-3, -0, 1e21, 1e-7]} "#,
                r#"{"a":[1e+30,0.002,0,1e+21,1e-7],"b":1}"#,
            ),
            (r#""\u0041\/\u00e9\u001F\u007f""#, "\"A/é\\u001f\u{7f}\""),
            (
                r#""\uD83D x \ud83d\ude80 \udc00""#,
                r#""\ud83d x 🚀 \udc00""#,
            ),
            ("{\"\u{fb33}\":1,\"😀\":2}", "{\"😀\":2,\"\u{fb33}\":1}"),
            ("9007199254740993", "9007199254740992"),
        ] {
            assert_eq!(canonicalize(text).unwrap(), expected);
        }
    }

    #[test]
    fn ambiguous_or_oversized_input_is_refused() {
        let deep = format!("{}{}", "[".repeat(130), "]".repeat(130));
        for text in [
            r#"{"a":1,"\u0061":2}"#,
            r#"[{"x":{"a":1,"a":1}}]"#,
            &deep,
            "1e999",
            "{} x",
        ] {
            assert!(
                canonicalize(text).is_err() && parse(text.as_bytes()).is_err(),
                "{text}"
            );
            assert!(!Scanner::is_canonical(text));
        }
        assert!(parse(b"\"\xff\"").is_err());
        assert_eq!(parse("\u{feff}{}\r\n".as_bytes()).unwrap(), json!({}));
    }

    fn values() -> impl Strategy<Value = Value> {
        let text = "[a-c\"\\\\/\\x00-\\x20é😀\u{fb33}]{0,12}";
        let leaf = prop_oneof![
            any::<i64>().prop_map(Value::from),
            (-99..99).prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            any::<Option<bool>>().prop_map(Value::from),
            text.prop_map(Value::from),
        ];
        leaf.prop_recursive(3, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn the_quick_path_agrees_with_the_full_one(value in values()) {
            let pretty = serde_json::to_string_pretty(&value).unwrap();
            prop_assert_eq!(canonical(&value).unwrap(), canonicalize(&pretty).unwrap());
        }
    }
}
