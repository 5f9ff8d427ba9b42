//! The rows of one view, and the selection, which follows a row and never a position.

use tui_input::Input;

use super::item::{Item, Key};

#[derive(Default)]
pub struct List {
    /// Those that pass the filter.
    pub rows: Vec<Item>,
    /// How many there are, hidden or not.
    pub total: usize,
    pub filter: Input,
    /// The first row on screen.
    pub top: usize,
    at: usize,
    /// The selected row has left the view, and keeps its place until the person moves.
    is_gone: bool,
}

impl List {
    pub fn selected(&self) -> Option<&Item> {
        self.rows.get(self.at)
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// The rows that pass the filter and are still there.
    pub fn live(&self) -> impl Iterator<Item = &Item> {
        let rows = self.rows.iter().enumerate();
        rows.filter_map(|(at, row)| (!self.is_gone || at != self.at).then_some(row))
    }

    pub fn hidden(&self) -> usize {
        self.total + usize::from(self.is_gone) - self.rows.len()
    }

    pub fn words(&self) -> Vec<String> {
        let words = self.filter.value().split_whitespace();
        words.map(str::to_lowercase).collect()
    }

    /// Takes new rows. If the selected one is not among them, `remains` may give what stays in its place.
    pub fn replace(&mut self, mut rows: Vec<Item>, remains: impl FnOnce(&Item) -> Option<Item>) {
        let selected = self.selected().cloned();
        let place = |rows: &[Item], key: Key| rows.iter().position(|row| row.key() == key);
        let left = selected
            .as_ref()
            .filter(|it| place(&rows, it.key()).is_none());
        let (remains, words) = (left.and_then(remains), self.words());
        self.total = rows.len();
        rows.retain(|row| row.matches(&words));
        // The next row that is still there takes the place of one that is not.
        let mut onwards = self.rows.iter().skip(self.at);
        let at = match onwards.find_map(|row| place(&rows, row.key())) {
            None if remains.is_some() => self.at.min(rows.len()),
            at => at.unwrap_or(0),
        };
        (self.at, self.is_gone) = (at, remains.is_some());
        rows.splice(at..at, remains);
        self.rows = rows;
    }

    /// Moves by `step` rows, as far as there are any. A row that is gone then leaves.
    pub fn step(&mut self, mut step: isize) {
        if std::mem::take(&mut self.is_gone) {
            self.rows.remove(self.at);
            step -= isize::from(step > 0);
        }
        let last = self.rows.len().saturating_sub(1);
        self.at = self.at.saturating_add_signed(step).min(last);
    }
}
