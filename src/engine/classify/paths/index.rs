//! Reads git's index: which files it tracks, and which have been edited since.

use std::fs::Metadata;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::engine::classify::judge::Judge;
use crate::engine::classify::value;

const MAX_INDEX: u64 = 64 << 20;
const MAX_LISTED: usize = 2_000;
/// A larger file that has been touched counts as edited, without being hashed.
const MAX_HASHED: u64 = 8 << 20;

/// An entry starts with ten 32-bit fields of `stat`, and then has the hash of its content.
const STAT_LENGTH: usize = 40;
const MODIFIED_AT: usize = 8;
const SIZE_AT: usize = 36;
const HASH_LENGTHS: [usize; 2] = [20, 32];

/// The index in versions 2 to 4, as gitformat-index(5) describes it.
pub struct Index {
    bytes: Vec<u8>,
    hash_length: usize,
    /// Every path, end to end.
    names: Vec<u8>,
    /// Each entry's place in `bytes` and its path in `names`, in the order of the paths.
    entries: Vec<(usize, Range<usize>)>,
}

impl Index {
    /// The index does not say which hash it uses, but it reads to its end with only one.
    fn read(bytes: Vec<u8>) -> Option<Self> {
        let mut index = Self {
            bytes,
            hash_length: 0,
            names: Vec::new(),
            entries: Vec::new(),
        };
        let fits = HASH_LENGTHS.into_iter().any(|length| {
            index.hash_length = length;
            let end = index.read_entries();
            end.is_some_and(|end| index.is_whole(end))
        });
        fits.then_some(index)
    }

    fn number(&self, at: usize) -> Option<u32> {
        Some(u32::from_be_bytes(*self.bytes.get(at..)?.first_chunk()?))
    }

    /// Gives the place where the entries end.
    fn read_entries(&mut self) -> Option<usize> {
        const EXTENDED: u8 = 0x40;
        let version = self.number(4).filter(|version| (2..=4).contains(version))?;
        (self.names, self.entries) = Default::default();
        let (mut at, mut previous) = (12, 0..0_usize);
        for _ in 0..self.number(8)? {
            let (entry, start) = (at, self.names.len());
            at += STAT_LENGTH + self.hash_length;
            let extended = self.bytes.get(at)? & EXTENDED != 0;
            at += if extended { 4 } else { 2 };
            if version == 4 {
                let end = previous.end.checked_sub(self.offset(&mut at)?)?;
                self.names.get(previous.start..end)?;
                self.names.extend_from_within(previous.start..end);
            }
            let rest = self.bytes.get(at..)?;
            let name = rest.get(..memchr::memchr(0, rest)?)?;
            self.names.extend_from_slice(name);
            at += name.len() + 1;
            if version < 4 {
                at = entry + (at - entry).next_multiple_of(8);
            }
            previous = start..self.names.len();
            self.entries.push((entry, previous.clone()));
            if self.names.len() as u64 > MAX_INDEX {
                return None;
            }
        }
        Some(at)
    }

    /// How much of the path before it a version 4 entry drops.
    fn offset(&self, at: &mut usize) -> Option<usize> {
        let mut offset = 0_usize;
        loop {
            let byte = *self.bytes.get(*at)?;
            *at += 1;
            offset = offset.checked_add(usize::from(byte & 0x7f))?;
            if byte < 0x80 {
                return Some(offset);
            }
            offset = offset.checked_add(1)?.checked_mul(0x80)?;
        }
    }

    /// Whether the extensions from `at` lead to the checksum, and none says that the entries are in another file.
    fn is_whole(&self, mut at: usize) -> bool {
        while at + self.hash_length < self.bytes.len() {
            match self.number(at + 4) {
                Some(size) if self.bytes.get(at..at + 4) != Some(b"link") => {
                    at += 8 + size as usize
                }
                _ => return false,
            }
        }
        at + self.hash_length == self.bytes.len()
    }

    /// The place and path of each entry whose path starts with `start`.
    fn starting(&self, start: String) -> impl Iterator<Item = (usize, &[u8])> {
        let name = |range: &Range<usize>| self.names.get(range.clone()).unwrap_or_default();
        let first = self
            .entries
            .partition_point(|(_, range)| name(range) < start.as_bytes());
        let entries = self.entries.get(first..).unwrap_or_default().iter();
        entries
            .map(move |(entry, range)| (*entry, name(range)))
            .take_while(move |(_, name)| name.starts_with(start.as_bytes()))
    }

    fn entry(&self, path: &str) -> Option<usize> {
        let (entry, name) = self.starting(path.to_owned()).next()?;
        (name == path.as_bytes()).then_some(entry)
    }

    fn holds(&self, path: &str) -> bool {
        self.entry(path).is_some() || self.starting(format!("{path}/")).next().is_some()
    }

    /// Whether `file` still has the `stat` of its entry, of which git keeps the low 32 bits.
    fn is_untouched(&self, entry: usize, file: &Metadata) -> bool {
        [SIZE_AT, MODIFIED_AT, MODIFIED_AT + 4].map(|field| self.number(entry + field))
            == [
                file.size() as u32,
                file.mtime() as u32,
                file.mtime_nsec() as u32,
            ]
            .map(Some)
    }

    fn has_content(&self, entry: usize, content: &[u8]) -> bool {
        let blob = [format!("blob {}\0", content.len()).as_bytes(), content].concat();
        let kept = self.bytes.get(entry + STAT_LENGTH..).unwrap_or_default();
        if self.hash_length == Sha1::output_size() {
            kept.starts_with(&Sha1::digest(blob))
        } else {
            kept.starts_with(&Sha256::digest(blob))
        }
    }
}

impl Judge<'_> {
    /// The index of the checkout that holds `path`, and the name that `path` has in it.
    fn index<'p>(&self, path: &'p str) -> Option<(Rc<Index>, &'p str)> {
        let repository = self.repository(value::parent(path))?;
        let name = value::beneath(path, &repository.top)?;
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry(repository.own).or_insert_with_key(|own| {
            Index::read(self.file_bytes(&format!("{own}/index"), MAX_INDEX)?).map(Rc::new)
        });
        Some((Rc::clone(index.as_ref()?), name))
    }

    /// Whether git tracks `path` or something beneath it, if its index can say.
    pub fn is_tracked(&self, path: &str) -> Option<bool> {
        self.index(path).map(|(index, name)| index.holds(name))
    }

    /// The first of the tracked files beneath `folder`.
    pub(super) fn tracked_in(&self, folder: &str) -> Vec<String> {
        let Some((index, name)) = self.index(folder) else {
            return Vec::new();
        };
        let files = index.starting(format!("{name}/")).take(MAX_LISTED);
        let rests = files.filter_map(|(_, path)| str::from_utf8(path).ok()?.strip_prefix(name));
        rests.map(|rest| format!("{folder}{rest}")).collect()
    }

    /// Whether the tracked file at `path` holds anything that git has no copy of.
    pub fn is_edited(&self, path: &str) -> bool {
        let edited = || {
            let file = self.on_disk(path).filter(Metadata::is_file)?;
            let (index, name) = self.index(path)?;
            let entry = index.entry(name)?;
            let is_as_it_was = index.is_untouched(entry, &file)
                || self
                    .file_bytes(path, MAX_HASHED)
                    .is_some_and(|content| index.has_content(entry, &content));
            Some(!is_as_it_was)
        };
        edited().unwrap_or(false)
    }
}
