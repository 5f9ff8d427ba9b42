//! Follows a path to where it lands, through what is on disk and what the command has made.

use std::fs::{self, Metadata};
use std::io::Read;

use crate::engine::classify::judge::Judge;
use crate::engine::classify::value;

/// The kernel gives up after as many.
const MAX_LINKS: usize = 40;

/// What an earlier part of the command left at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Made {
    Folder,
    /// The root of a new git repository.
    Repository,
    Text(String),
    Link(String),
    Copy(String),
    /// The output of a compiler.
    Built,
    /// A file as some commit has it.
    Committed,
    /// Content that cannot be known: downloaded, unpacked or computed.
    Foreign,
    /// Deleted or moved away.
    Gone,
}

/// Drops `.` and resolves `..` by the text alone.
pub fn normalise(path: &str) -> String {
    let mut normal = String::new();
    for component in path.split('/') {
        step(&mut normal, component);
    }
    if normal.is_empty() {
        "/".into()
    } else {
        normal
    }
}

fn step(path: &mut String, component: &str) {
    match component {
        "" | "." => {}
        ".." => path.truncate(path.rfind('/').unwrap_or(0)),
        _ => path.extend(["/", component]),
    }
}

impl Judge<'_> {
    /// Where the absolute `path` lands, if that can be known.
    pub fn land(&self, path: &str, follow_last: bool) -> Option<String> {
        if value::is_unknown(path) || path.contains('\0') {
            return None;
        }
        let mut ahead: Vec<String> = path
            .rsplit('/')
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
        let (mut landed, mut links) = (String::new(), 0);
        while let Some(name) = ahead.pop() {
            let leaves_unknown_depth =
                name == ".." && landed.contains([value::DEEP, value::LISTED]);
            let through_a_process = (landed.starts_with("/proc/")
                && value::listed("cwd root fd map_files", &name))
                || landed == "/dev/fd";
            if leaves_unknown_depth || through_a_process || links > MAX_LINKS || landed.len() > 4096
            {
                return None;
            }
            step(&mut landed, &name);
            if name == "." || name == ".." || (ahead.is_empty() && !follow_last) {
                continue;
            }
            if let Some(target) = self.link_target(&landed) {
                if value::is_unknown(&target) {
                    return None;
                }
                links += 1;
                landed.truncate(if target.starts_with('/') {
                    0
                } else {
                    landed.rfind('/').unwrap_or(0)
                });
                ahead.extend(
                    target
                        .rsplit('/')
                        .filter(|name| !name.is_empty())
                        .map(str::to_owned),
                );
            }
        }
        Some(if landed.is_empty() {
            "/".into()
        } else {
            landed
        })
    }

    /// Where `path`, as a program in `cwd` would open it, lands.
    pub fn resolve(&self, cwd: &str, path: &str) -> Option<String> {
        self.land(&value::join(cwd, path), true)
    }

    fn link_target(&self, path: &str) -> Option<String> {
        let mut made = self.made_at(path).filter_map(|made| {
            if let Made::Link(target) = made {
                Some(target)
            } else {
                None
            }
        });
        if let Some(target) = made.next() {
            // The command may not have got as far as making the link, or may have made another.
            let certain = made.all(|other| other == target) && self.on_disk(path).is_none();
            return Some(if certain {
                target.clone()
            } else {
                value::any()
            });
        }
        let has_no_links = value::is_within(&self.root, path)
            || path.starts_with("/proc")
            || path.starts_with("/dev/");
        if has_no_links || self.context.remote || !value::is_exact(path) {
            return None;
        }
        fs::read_link(path).ok().map(|target| {
            target
                .into_os_string()
                .into_string()
                .unwrap_or_else(|_| value::any())
        })
    }

    pub fn made_at(&self, path: &str) -> impl DoubleEndedIterator<Item = &Made> {
        self.made
            .iter()
            .filter(move |(at, _)| at == path)
            .map(|(_, made)| made)
    }

    /// Whether the command has left `made` at `path` or at a folder above it.
    pub fn made_above(&self, path: &str, made: &Made) -> bool {
        self.made
            .iter()
            .any(|(at, what)| what == made && value::is_within(path, at))
    }

    pub fn make(&mut self, cwd: &str, path: &str, made: Made) {
        let size = if let Made::Text(text) = &made {
            text.len()
        } else {
            0
        };
        let landed = self.land(&value::join(cwd, path), !matches!(made, Made::Link(_)));
        if let Some(landed) = landed.filter(|_| self.spend(size + path.len())) {
            if let Some(write) = self.changed.iter().rposition(|path| *path == landed) {
                self.changed.remove(write);
            }
            self.made.push((landed, made));
        }
    }

    /// Whether the command has edited the file at `path` in a way that is not known.
    pub fn was_changed(&self, path: &str) -> bool {
        self.changed
            .iter()
            .any(|changed| value::matches(changed, path))
    }

    /// What is at `path` now, without following a link there.
    pub fn on_disk(&self, path: &str) -> Option<Metadata> {
        (!self.context.remote && value::is_exact(path)).then(|| fs::symlink_metadata(path).ok())?
    }

    /// Whether `path` is surely a folder by this point of the command.
    pub fn is_folder(&self, path: &str) -> bool {
        let latest = self.made.iter().rev().find_map(|(at, made)| match made {
            Made::Folder | Made::Repository if value::is_within(at, path) => Some(true),
            Made::Gone if value::is_within(path, at) => Some(false),
            _ => None,
        });
        latest.unwrap_or_else(|| self.on_disk(path).is_some_and(|found| found.is_dir()))
    }

    /// The bytes of a regular file of at most `limit` bytes.
    pub fn file_bytes(&self, path: &str, limit: u64) -> Option<Vec<u8>> {
        let size = self
            .on_disk(path)
            .filter(|found| found.is_file() && found.len() <= limit)?
            .len();
        let mut bytes = Vec::with_capacity(usize::try_from(size).ok()? + 1);
        fs::File::open(path)
            .ok()?
            .take(limit)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(bytes)
    }

    pub fn file_text(&self, path: &str) -> Option<String> {
        String::from_utf8(self.file_bytes(path, 1 << 20)?).ok()
    }

    /// The names in a folder, and whether each is itself a folder.
    pub fn entries(&self, folder: &str) -> impl Iterator<Item = (String, bool)> + use<> {
        let entries = (!self.context.remote && value::is_exact(folder))
            .then(|| fs::read_dir(folder).ok())
            .flatten();
        let describe = |entry: fs::DirEntry| {
            (
                entry
                    .file_name()
                    .into_string()
                    .unwrap_or_else(|name| name.display().to_string()),
                entry.file_type().is_ok_and(|kind| kind.is_dir()),
            )
        };
        entries.into_iter().flatten().flatten().map(describe)
    }
}
