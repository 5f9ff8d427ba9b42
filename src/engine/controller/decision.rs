//! The answer. Whatever the bytes, reading them ends in an allow or in a denial.

use serde_json::{Value, json};

use super::outage;
use crate::engine::verdict::{Code, Denial};
use crate::engine::{json, mask};

const EXCERPT_CHARACTERS: usize = 512;
/// The message goes into a model's context, through a harness that may cut long output short.
const MESSAGE_UNITS: usize = 8192;

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Allow { updated_input: Option<Value> },
    Deny { message: String, interrupt: bool },
}

impl Decision {
    /// Reads the body of a 2xx. `secret` is struck from all that a controller's words could reach.
    pub fn read(body: &[u8], secret: Option<&str>) -> Result<Self, Denial> {
        let hide = |text: &str| match secret {
            Some(secret) => {
                let escaped = secret.replace('\\', r"\\").replace('"', r#"\""#);
                text.replace(secret, "***").replace(&escaped, "***")
            }
            None => text.into(),
        };
        let text = match json::parse(body) {
            Ok(value) => match Self::of(&value) {
                Some(Self::Deny { message, interrupt }) => {
                    let message = mask::clip(&hide(&message), MESSAGE_UNITS);
                    return Ok(Self::Deny { message, interrupt });
                }
                Some(allow) => return Ok(allow),
                None => value.to_string(),
            },
            // JSON that parsers disagree on, such as a key given twice, is still JSON.
            Err(_) => match serde_json::from_slice::<&serde_json::value::RawValue>(body) {
                Ok(raw) => raw.get().into(),
                Err(_) => {
                    return Err(outage(
                        "the controller's answer is not JSON. Ask a person to check that the URL is its decision endpoint",
                    ));
                }
            },
        };
        let text = hide(&text);
        let mut rest = text.chars();
        let kept: String = rest.by_ref().take(EXCERPT_CHARACTERS).collect();
        let mark = rest.next().map_or("", |_| "… (truncated)");
        Err(Denial::new(
            Code::ControllerUnrecognised,
            format!(
                "the controller's answer is not a decision, so a person must fix the controller. It said: {kept}{mark}"
            ),
        ))
    }

    fn of(value: &Value) -> Option<Self> {
        match value.get("behavior")?.as_str()? {
            "allow" => {
                let updated_input = value.get("updatedInput").cloned();
                let is_valid = updated_input.as_ref().is_none_or(Value::is_object);
                is_valid.then_some(Self::Allow { updated_input })
            }
            "deny" => {
                let message = value.get("message")?.as_str()?;
                let interrupt = value.get("interrupt").map_or(Some(false), Value::as_bool)?;
                (!message.is_empty()).then(|| Self::Deny {
                    message: message.into(),
                    interrupt,
                })
            }
            _ => None,
        }
    }

    /// A member that is not used is left out, since a null would spoil the answer.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Allow {
                updated_input: None,
            } => json!({ "behavior": "allow" }),
            Self::Allow { updated_input } => {
                json!({ "behavior": "allow", "updatedInput": updated_input })
            }
            Self::Deny { message, interrupt } => {
                json!({ "behavior": "deny", "message": message, "interrupt": interrupt })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detail(body: &str, secret: Option<&str>) -> String {
        Decision::read(body.as_bytes(), secret).unwrap_err().detail
    }

    #[test]
    fn an_excerpt_is_cut_at_512_characters_and_says_so() {
        let string = |length| format!("\"{}\"", "é".repeat(length));
        assert!(detail(&string(510), None).ends_with(&string(510)));
        let cut = format!("\"{}… (truncated)", "é".repeat(511));
        assert!(detail(&string(511), None).ends_with(&cut));
    }

    #[test]
    fn a_long_message_is_cut_and_still_denies() {
        let body = json!({ "behavior": "deny", "message": "x".repeat(1 << 20) }).to_string();
        let decision = Decision::read(body.as_bytes(), None);
        assert!(
            matches!(decision, Ok(Decision::Deny { message, .. }) if message.chars().count() <= MESSAGE_UNITS)
        );
    }

    #[test]
    fn an_echoed_secret_is_struck_before_the_cut() {
        let secret = r#"abcdefgh"ijklmnop"#;
        let body = json!(format!("{}{secret}", "x".repeat(505))).to_string();
        assert!(detail(&body, Some(secret)).ends_with("x***\""));
    }
}
