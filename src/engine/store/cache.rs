//! Files that only save time. One that is missing, garbled or from another build is rebuilt.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::files;

const MAX_BYTES: usize = 256 << 20;
/// A checksum and a length, four bytes each.
const HEADER: usize = 8;

/// A file as `stat` sees it. Anything that writes the file moves its `ctime`, which cannot be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub inode: u64,
    pub size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Identity {
    pub fn of(file: &File) -> io::Result<Self> {
        let stat = Some(file.metadata()?).filter(Metadata::is_file);
        stat.map(Self::from)
            .ok_or_else(|| io::Error::other("it is not a regular file"))
    }

    /// Of whatever `path` leads to, if anything is there.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(Self::from)
    }
}

impl From<Metadata> for Identity {
    fn from(stat: Metadata) -> Self {
        Self {
            inode: stat.ino(),
            size: stat.size(),
            modified: (stat.mtime(), stat.mtime_nsec()),
            changed: (stat.ctime(), stat.ctime_nsec()),
        }
    }
}

fn checksum(body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(env!("ENGINE_STAMP").as_bytes());
    hasher.update(body);
    hasher.finalize()
}

/// The cached value and its checksum.
pub(super) fn load<T: DeserializeOwned>(path: &Path) -> Option<(T, u32)> {
    let bytes = files::read(path, MAX_BYTES).ok()?;
    let (sum, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let (sum, body) = (
        u32::from_le_bytes(*sum),
        rest.get(..u32::from_le_bytes(*length) as usize)?,
    );
    (checksum(body) == sum).then(|| Some((postcard::from_bytes(body).ok()?, sum)))?
}

/// Saves `value` if it can, and gives its checksum.
///
/// Writing in place is several times cheaper than a rename. The checksum reveals half a write.
pub(super) fn save<T: Serialize>(path: &Path, value: &T) -> Option<u32> {
    let mut bytes = Vec::with_capacity(16 << 10);
    bytes.resize(HEADER, 0);
    let mut bytes = postcard::to_extend(value, bytes).ok()?;
    let (header, body) = bytes.split_at_mut_checked(HEADER)?;
    let sum = checksum(body);
    header.copy_from_slice(
        [sum, body.len() as u32]
            .map(u32::to_le_bytes)
            .as_flattened(),
    );
    let file = files::options().write(true).create(true).open(path).ok()?;
    file.write_all_at(&bytes, 0).ok()?;
    if file.metadata().ok()?.len() > 2 * bytes.len() as u64 {
        file.set_len(bytes.len() as u64).ok()?;
    }
    Some(sum)
}
