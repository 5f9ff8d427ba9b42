//! The one table of keys. Dispatch, the footer and the help all come from it.

use crossterm::event::KeyCode::{self, Char};
use crossterm::event::{KeyEvent, KeyModifiers};

use super::arming::Weight;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Yes,
    Always,
    No,
    NoWithNote,
    Withdraw,
    Mark,
    MarkAll,
    Down,
    Up,
    First,
    Last,
    PageDown,
    PageUp,
    LineDown,
    LineUp,
    Top,
    End,
    NextHunk,
    PreviousHunk,
    Zoom,
    Back,
    Raw,
    Filter,
    NextView,
    PreviousView,
    View(usize),
    Help,
    Quit,
}

/// A line of the help, with each action that it describes and the keys for that.
pub struct Binding {
    pub shown: &'static str,
    pub help: &'static str,
    actions: &'static [(Action, &'static [KeyCode])],
}

macro_rules! bindings {
    ($($group:literal { $($shown:literal $help:literal $($action:expr => $keys:expr),+;)* })*) => {
        pub const GROUPS: &[(&str, &[Binding])] = {
            use Action::*;
            &[$(($group, &[$(Binding { shown: $shown, help: $help, actions: &[$(($action, &$keys)),+] }),*])),*]
        };
    };
}

bindings! {
    "Answer" {
        "y" "grant once; pass a sample" Yes => [Char('y')];
        "a" "grant always; attest" Always => [Char('a')];
        "n" "deny; flag a sample" No => [Char('n')];
        "r" "the same, with a note" NoWithNote => [Char('r')];
        "w" "withdraw; revoke a grant" Withdraw => [Char('w')];
        "x X" "mark one, or all, to deny" Mark => [Char('x')], MarkAll => [Char('X')];
    }
    "Move" {
        "j k ↓ ↑" "next, previous" Down => [Char('j'), KeyCode::Down], Up => [Char('k'), KeyCode::Up];
        "g G" "first, last" First => [Char('g')], Last => [Char('G')];
        "/" "filter" Filter => [Char('/')];
        "Tab 1-4" "another view" NextView => [KeyCode::Tab], PreviousView => [KeyCode::BackTab],
            View(0) => [Char('1')], View(1) => [Char('2')], View(2) => [Char('3')], View(3) => [Char('4')];
    }
    "Read" {
        "Space b" "a page down, up" PageDown => [Char(' '), KeyCode::PageDown], PageUp => [Char('b'), KeyCode::PageUp];
        "J K" "a line down, up" LineDown => [Char('J')], LineUp => [Char('K')];
        "> <" "the end, the start" End => [Char('>'), KeyCode::End], Top => [Char('<'), KeyCode::Home];
        "] [" "next, previous hunk" NextHunk => [Char(']')], PreviousHunk => [Char('[')];
        "v" "the exact bytes" Raw => [Char('v')];
        "Enter" "zoom; it never grants" Zoom => [KeyCode::Enter];
    }
    "Leave" {
        "Esc" "back" Back => [KeyCode::Esc];
        "?" "this help" Help => [Char('?')];
        "q" "quit, answering nothing" Quit => [Char('q')];
    }
}

fn all() -> impl Iterator<Item = &'static (Action, &'static [KeyCode])> {
    let bindings = GROUPS.iter().flat_map(|(_, bindings)| *bindings);
    bindings.flat_map(|binding| binding.actions)
}

impl Action {
    pub fn of(key: KeyEvent) -> Option<Self> {
        let is_bare = key.modifiers.difference(KeyModifiers::SHIFT).is_empty();
        let found = all().find(|(_, keys)| is_bare && keys.contains(&key.code));
        found.map(|(action, _)| *action)
    }

    /// What it weighs, if one press of its key writes to the log.
    pub fn weight(self) -> Option<Weight> {
        match self {
            Self::Yes => Some(Weight::Grant),
            Self::No | Self::Withdraw => Some(Weight::Refusal),
            _ => None,
        }
    }

    /// The name of its first key.
    pub fn key(self) -> String {
        let key = all().find(|(action, _)| *action == self);
        match key.and_then(|(_, keys)| keys.first()) {
            Some(KeyCode::Enter) => "Enter".into(),
            key => key.map(ToString::to_string).unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_key_has_two_meanings() {
        let keys: Vec<_> = super::all().flat_map(|(_, keys)| *keys).collect();
        let distinct: std::collections::HashSet<_> = keys.iter().collect();
        assert_eq!(keys.len(), distinct.len());
    }
}
