//! Which calls a search is for.

use crate::engine::actor::id_of;
use crate::engine::class::is_under;
use crate::engine::history::{Decision, Outcome, Row};
use crate::engine::policy::Pattern;
use crate::engine::time::Timestamp;

/// A call must meet every condition that is set, by any one entry of a list.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The agent that made the call or the person who decided it, with or without the role.
    pub actors: Vec<String>,
    /// Patterns, or the families that classes lie under.
    pub classes: Vec<Pattern>,
    pub decisions: Vec<Decision>,
    pub outcomes: Vec<Outcome>,
    pub since: Option<Timestamp>,
    /// The first moment that is left out.
    pub until: Option<Timestamp>,
    /// In lower case. Each must be in the summary, the note or the call's names.
    pub words: Vec<String>,
}

fn any_or_none<T>(entries: &[T], fits: impl Fn(&T) -> bool) -> bool {
    entries.is_empty() || entries.iter().any(fits)
}

fn mentions(text: &str, word: &str) -> bool {
    if word.is_ascii() && !word.is_empty() {
        let mut places = text.as_bytes().windows(word.len());
        places.any(|place| place.eq_ignore_ascii_case(word.as_bytes()))
    } else {
        text.to_lowercase().contains(word)
    }
}

impl Filter {
    pub fn admits(&self, row: &Row) -> bool {
        let involves = |name: &String| {
            let mut actors = [Some(row.actor.as_str()), row.person()]
                .into_iter()
                .flatten();
            actors.any(|actor| actor == name || id_of(actor) == name)
        };
        let has_class = |pattern: &Pattern| {
            row.classes()
                .any(|class| is_under(class, pattern.as_str()) || pattern.matches(class))
        };
        let says = |word: &String| {
            [&row.summary, &row.task]
                .into_iter()
                .chain(&row.note)
                .any(|text| mentions(text, word))
                || row.id() == word
        };
        self.since.is_none_or(|since| row.ts >= since)
            && self.until.is_none_or(|until| row.ts < until)
            && any_or_none(&self.decisions, |decision| *decision == row.decision)
            && any_or_none(&self.outcomes, |outcome| *outcome == row.outcome)
            && any_or_none(&self.actors, involves)
            && any_or_none(&self.classes, has_class)
            && self.words.iter().all(says)
    }
}
