//! A rule's pattern over classes, such as `vcs.pr.*`.

use std::cmp::Reverse;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::class::is_segment;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A final `.*` takes one or more segments. Any other `*` takes exactly one.
    pub fn matches(&self, class: &str) -> bool {
        let mut segments = class.split('.');
        let mut fits = |part| {
            segments
                .next()
                .is_some_and(|segment| part == "*" || part == segment)
        };
        self.0.split('.').all(&mut fits) && (self.0.ends_with(".*") || segments.next().is_none())
    }

    /// Sorts the most specific first: most literal segments, then fewest wildcards.
    pub(super) fn specificity(&self) -> (Reverse<usize>, usize) {
        let wildcards = self.0.matches('*').count();
        (Reverse(self.0.split('.').count() - wildcards), wildcards)
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.split('.').all(|part| part == "*" || is_segment(part)) {
            Ok(Self(text))
        } else {
            Err(format!(
                "`{text}` is not a class pattern: write lower-case words or `*`, joined by dots"
            ))
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
