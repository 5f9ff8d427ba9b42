//! Why a policy does not load.

use std::fmt;

use serde::Serialize;

use crate::engine::mask::clip;

/// approval.md's names for load failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    FileMissing,
    NoBlock,
    MultipleBlocks,
    YamlError,
    SchemaInvalid,
    ProtectedRouteFloor,
    DelegationNotSupported,
    ClassMinimum,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The number and the text of the file's line at fault.
    pub line: Option<(u64, String)>,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            line: None,
        }
    }

    pub(super) fn invalid(line: u64, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::SchemaInvalid, message).at(line)
    }

    pub(super) fn at(self, line: u64) -> Self {
        Self {
            line: Some((line, String::new())),
            ..self
        }
    }

    /// Fills in the line's text from the file's.
    pub(super) fn quoting(mut self, file: &str) -> Self {
        if let Some((number, text)) = &mut self.line {
            let line = file.lines().nth(number.saturating_sub(1) as usize);
            *text = clip(line.unwrap_or_default().trim(), 120);
        }
        self
    }
}

impl From<serde_saphyr::Error> for Error {
    fn from(error: serde_saphyr::Error) -> Self {
        use serde_saphyr::Error as Yaml;
        use serde_saphyr::MessageFormatter;
        let cause = error.without_snippet();
        let (kind, message) = match cause {
            Yaml::SerdeUnknownField {
                field, expected, ..
            } => (ErrorKind::SchemaInvalid, unknown("key", field, expected)),
            Yaml::SerdeUnknownVariant {
                variant, expected, ..
            } => (
                ErrorKind::SchemaInvalid,
                unknown("value", variant, expected),
            ),
            Yaml::Unexpected { expected: "mapping start", .. } => (
                ErrorKind::SchemaInvalid,
                "this needs keys and values, as in `read.*: { autonomy: manual }`. Remove a key that has none".into(),
            ),
            Yaml::Unexpected { expected: "sequence start", .. } => (
                ErrorKind::SchemaInvalid,
                "this needs a list, such as `[one, two]`. Remove a key that has none".into(),
            ),
            Yaml::UnknownAnchor { .. } => (
                ErrorKind::YamlError,
                "YAML reads a leading `*` as an alias, and there is none: put the pattern in quotes".into(),
            ),
            _ => {
                let is_schema = matches!(
                    cause,
                    Yaml::Message { .. }
                        | Yaml::SerdeMissingField { .. }
                        | Yaml::SerdeInvalidType { .. }
                );
                let kind = if is_schema {
                    ErrorKind::SchemaInvalid
                } else {
                    ErrorKind::YamlError
                };
                (
                    kind,
                    serde_saphyr::UserMessageFormatter
                        .format_message(cause)
                        .into_owned(),
                )
            }
        };
        Self {
            kind,
            message,
            line: error
                .location()
                .map(|location| (location.line(), String::new())),
        }
    }
}

/// Names a word that is none of `known`, with the nearest if it could be a slip.
pub(super) fn unknown(what: &str, word: &str, known: &[&str]) -> String {
    let scored = known
        .iter()
        .map(|name| (strsim::jaro_winkler(word, name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, nearest)) if score > 0.75 => {
            format!("unknown {what} `{word}`; did you mean `{nearest}`?")
        }
        _ => format!("unknown {what} `{word}`; choose from {}", known.join(", ")),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.line {
            Some((number, text)) => write!(f, "line {number}, `{text}`: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
