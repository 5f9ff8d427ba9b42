//! The format of git's index.

use std::fs::Metadata;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use sha1::{Digest, Sha1};
use sha2::Sha256;

pub(super) const MAX_INDEX: u64 = 64 << 20;

/// An entry starts with ten 32-bit fields of `stat`, and then has the hash of its content.
const STAT_LENGTH: usize = 40;
const CHANGED_AT: usize = 0;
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
    /// Where a split index says how it differs from the shared one.
    link: Option<usize>,
}

impl Index {
    /// Reads the index from the files of a git folder, which `file` gives by name.
    pub(super) fn load(file: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Self> {
        let index = Self::read(file("index")?)?;
        let Some(link) = index.link else {
            return Some(index);
        };
        let hash = hex::encode(index.bytes.get(link..link + index.hash_length)?);
        let shared = Self::read(file(&format!("sharedindex.{hash}"))?)?;
        let bitmaps = link + index.hash_length;
        index.laid_over(shared, bitmaps)
    }

    /// Two bitmaps say which shared entries are deleted, and which are replaced by the first of these.
    fn laid_over(mut self, shared: Self, mut at: usize) -> Option<Self> {
        let deleted = self.bitmap(&mut at, shared.entries.len())?;
        let replaced = self.bitmap(&mut at, shared.entries.len())?;
        let mut own = std::mem::take(&mut self.entries).into_iter();
        let (bytes, names) = (self.bytes.len(), self.names.len());
        let fates = deleted.into_iter().zip(replaced);
        for ((entry, name), (deleted, replaced)) in shared.entries.into_iter().zip(fates) {
            let entry = if replaced {
                own.next()?.0
            } else {
                bytes + entry
            };
            if !deleted {
                self.entries
                    .push((entry, names + name.start..names + name.end));
            }
        }
        self.entries.extend(own);
        self.bytes.extend(shared.bytes);
        self.names.extend(shared.names);
        self.entries
            .sort_by_key(|(_, name)| self.names.get(name.clone()));
        Some(self)
    }

    /// The first `length` bits of an EWAH bitmap: runs of like words, each followed by literal ones.
    fn bitmap(&self, at: &mut usize, length: usize) -> Option<Vec<bool>> {
        let size = 8 * self.number(*at + 4)? as usize;
        let (words, _) = self.bytes.get(*at + 8..*at + 8 + size)?.as_chunks();
        *at += 12 + size;
        let mut words = words.iter().map(|word| u64::from_be_bytes(*word));
        let mut bits = Vec::new();
        while let Some(run) = words.next().filter(|_| bits.len() < length) {
            let run_length = 64 * ((run >> 1) as u32 as usize);
            bits.resize(length.min(bits.len() + run_length), run & 1 == 1);
            for word in words.by_ref().take((run >> 33) as usize) {
                bits.extend((0..64).map(|bit| (word >> bit) & 1 == 1));
            }
        }
        bits.resize(length, false);
        Some(bits)
    }

    /// The index does not say which hash it uses, but it reads to its end with only one.
    fn read(bytes: Vec<u8>) -> Option<Self> {
        let mut index = Self {
            bytes,
            hash_length: 0,
            names: Vec::new(),
            entries: Vec::new(),
            link: None,
        };
        let fits = HASH_LENGTHS.into_iter().any(|length| {
            index.hash_length = length;
            let end = index.read_entries();
            end.is_some_and(|end| index.read_extensions(end))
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

    /// Says whether the extensions from `at` lead to the checksum.
    fn read_extensions(&mut self, mut at: usize) -> bool {
        self.link = None;
        while at + self.hash_length < self.bytes.len() {
            let Some(size) = self.number(at + 4) else {
                return false;
            };
            if self.bytes.get(at..at + 4) == Some(b"link") {
                self.link = Some(at + 8);
            }
            at += 8 + size as usize;
        }
        at + self.hash_length == self.bytes.len()
    }

    /// The place and path of each entry whose path starts with `start`.
    pub(super) fn starting(&self, start: String) -> impl Iterator<Item = (usize, &[u8])> {
        let name = |range: &Range<usize>| self.names.get(range.clone()).unwrap_or_default();
        let first = self
            .entries
            .partition_point(|(_, range)| name(range) < start.as_bytes());
        let entries = self.entries.get(first..).unwrap_or_default().iter();
        entries
            .map(move |(entry, range)| (*entry, name(range)))
            .take_while(move |(_, name)| name.starts_with(start.as_bytes()))
    }

    /// The entries of `path`: one, or one for each side of a conflict.
    pub(super) fn entries_of(&self, path: &str) -> impl Iterator<Item = usize> {
        self.starting(path.to_owned())
            .map_while(move |(entry, name)| (name == path.as_bytes()).then_some(entry))
    }

    pub(super) fn holds(&self, path: &str) -> bool {
        self.entries_of(path).next().is_some() || self.starting(format!("{path}/")).next().is_some()
    }

    /// Whether `file` still has the `stat` of its entry, of which git keeps the low 32 bits.
    pub(super) fn is_untouched(&self, entry: usize, file: &Metadata) -> bool {
        [
            (SIZE_AT, file.size() as u32),
            (MODIFIED_AT, file.mtime() as u32),
            (MODIFIED_AT + 4, file.mtime_nsec() as u32),
            (CHANGED_AT, file.ctime() as u32),
            (CHANGED_AT + 4, file.ctime_nsec() as u32),
        ]
        .into_iter()
        .all(|(field, now)| self.number(entry + field) == Some(now))
    }

    pub(super) fn has_content(&self, entry: usize, content: &[u8]) -> bool {
        let blob = [format!("blob {}\0", content.len()).as_bytes(), content].concat();
        let kept = self.bytes.get(entry + STAT_LENGTH..).unwrap_or_default();
        if self.hash_length == Sha1::output_size() {
            kept.starts_with(&Sha1::digest(blob))
        } else {
            kept.starts_with(&Sha256::digest(blob))
        }
    }
}
