//! Which files git tracks, and which have been edited since.

use std::fs::Metadata;
use std::rc::Rc;

use super::index::{Index, MAX_INDEX};
use crate::engine::classify::judge::Judge;
use crate::engine::classify::value;

/// A larger file that has been touched counts as edited, without being hashed.
const MAX_HASHED: u64 = 8 << 20;

impl Judge<'_> {
    /// The index of the checkout that holds `path`, and the name that `path` has in it.
    fn index<'p>(&self, path: &'p str) -> Option<(Rc<Index>, &'p str)> {
        let repository = self.repository(value::parent(path))?;
        let name = value::beneath(path, &repository.top)?;
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry(repository.own).or_insert_with_key(|own| {
            Index::load(|name| self.file_bytes(&format!("{own}/{name}"), MAX_INDEX)).map(Rc::new)
        });
        Some((Rc::clone(index.as_ref()?), name))
    }

    /// Whether git tracks `path` or something beneath it, if its index can say.
    pub fn is_tracked(&self, path: &str) -> Option<bool> {
        self.index(path).map(|(index, name)| index.holds(name))
    }

    /// The edited files at or beneath `path`, at the cost of one `stat` for each that is tracked.
    pub(super) fn edited_in(&mut self, path: &str) -> Vec<String> {
        let Some((index, name)) = self.index(path) else {
            return Vec::new();
        };
        let files = index.starting(name.to_owned());
        let names = files.filter_map(|(_, file)| str::from_utf8(file).ok());
        let mut edited = Vec::new();
        for tracked in names.filter(|tracked| value::is_within(tracked, name)) {
            let file = tracked.replacen(name, path, 1);
            if self.spend(0) && self.differs(&index, tracked, &file) {
                edited.push(file);
            }
        }
        edited
    }

    /// Whether the tracked file at `path` holds anything that git has no copy of.
    pub fn is_edited(&self, path: &str) -> bool {
        let index = self.on_disk(path).and_then(|_| self.index(path));
        index.is_some_and(|(index, name)| self.differs(&index, name, path))
    }

    fn differs(&self, index: &Index, name: &str, path: &str) -> bool {
        let entries: Vec<usize> = index.entries_of(name).collect();
        let is_kept = |content: &[u8]| {
            entries
                .iter()
                .any(|entry| index.has_content(*entry, content))
        };
        let is_as_it_was = |content: Vec<u8>| {
            // Git may have written CRLF for its LF, and can write the markers of a conflict again.
            is_kept(&content)
                || str::from_utf8(&content).is_ok_and(|text| {
                    is_kept(text.replace("\r\n", "\n").as_bytes())
                        || entries.len() > 1
                            && text.lines().any(|line| line.starts_with("<<<<<<< "))
                })
        };
        let file = self.on_disk(path).filter(Metadata::is_file);
        entries.first().zip(file).is_some_and(|(entry, file)| {
            !index.is_untouched(*entry, &file)
                && !self.file_bytes(path, MAX_HASHED).is_some_and(is_as_it_was)
        })
    }
}
