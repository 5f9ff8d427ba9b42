//! Asks git about a repository that an agent may have configured, and runs nothing that it names.
//!
//! Comparing files runs filters and monitors, and reading objects may fetch them. So git does both
//! from an empty git folder that borrows the repository's objects and index, and has none of its
//! settings. Only names are resolved in the repository itself.

use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::Probe;
use crate::engine::child::end_in_time;

const LONGEST_OUTPUT: u64 = 32 << 20;

pub struct Repository<'a> {
    probe: Probe<'a>,
    top: PathBuf,
    index: PathBuf,
    objects: PathBuf,
    stand_in: TempDir,
}

/// How a path differs from the last commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Modified,
    Untracked,
    Ignored,
}

impl<'a> Repository<'a> {
    /// The checkout whose top is `folder`, unless its settings put its files elsewhere.
    pub fn open(folder: &Path, probe: Probe<'a>) -> Option<Self> {
        let mut git = command(probe, folder);
        git.args([
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
        ]);
        git.args(["--git-common-dir", "--show-object-format"]);
        let places = String::from_utf8(output(git, probe)?).ok()?;
        let [top, own, common, format] = places.lines().collect::<Vec<_>>()[..] else {
            return None;
        };
        let (own, common) = (Path::new(own), Path::new(common));
        let repository = Self {
            probe,
            top: Some(PathBuf::from(top)).filter(|top| top == folder)?,
            index: own.join("index"),
            objects: common.join("objects"),
            stand_in: TempDir::new().ok()?,
        };
        let folder = repository.stand_in.path();
        let head = repository.resolve("HEAD");
        let format = if format == "sha256" { "sha256" } else { "sha1" };
        let settings =
            format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n");
        fs::write(folder.join("config"), settings).ok()?;
        fs::write(
            folder.join("HEAD"),
            head.as_deref().unwrap_or("ref: refs/heads/unborn"),
        )
        .ok()?;
        for name in ["refs", "info"] {
            fs::create_dir(folder.join(name)).ok()?;
        }
        for name in ["info/exclude", "shallow"] {
            symlink(common.join(name), folder.join(name)).ok()?;
        }
        Some(repository)
    }

    /// The id of the commit with this name.
    pub fn resolve(&self, name: &str) -> Option<String> {
        // A colon would make git read the index.
        let name = Some(name).filter(|name| !name.contains(':') && !name.starts_with('-'))?;
        let mut git = command(self.probe, &self.top);
        git.args(["rev-parse", "--verify", "--quiet", name]);
        let id = String::from_utf8(output(git, self.probe)?).ok()?;
        Some(id.trim().to_owned()).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }

    fn ask(&self, arguments: &[&str], paths: &[PathBuf]) -> Option<Vec<u8>> {
        let mut git = command(self.probe, &self.top);
        git.env("GIT_DIR", self.stand_in.path())
            .env("GIT_WORK_TREE", &self.top)
            .env("GIT_INDEX_FILE", &self.index)
            .env("GIT_OBJECT_DIRECTORY", &self.objects);
        git.args(arguments).arg("--").args(paths);
        output(git, self.probe)
    }

    /// Everything under `paths` that the last commit would not bring back. A folder that is ignored
    /// whole is one entry.
    pub fn status(&self, paths: &[PathBuf]) -> Option<Vec<(Standing, PathBuf)>> {
        let flags = [
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--ignored=matching",
            "--no-renames",
            "--ignore-submodules=all",
        ];
        let listed = self.ask(&flags, paths)?;
        let entry = |entry: &[u8]| {
            let (code, path) = entry.split_at_checked(3)?;
            let standing = match code {
                b"?? " => Standing::Untracked,
                b"!! " => Standing::Ignored,
                _ => Standing::Modified,
            };
            Some((standing, self.top.join(OsStr::from_bytes(path))))
        };
        Some(listed.split(|byte| *byte == 0).filter_map(entry).collect())
    }

    /// The lines that uncommitted edits under `paths` add and remove.
    pub fn edited_lines(&self, paths: &[PathBuf]) -> Option<(u64, u64)> {
        let flags = ["diff-index", "--numstat", "--ignore-submodules=all", "HEAD"];
        let listed = String::from_utf8(self.ask(&flags, paths)?).ok()?;
        let column = |index| {
            let cells = listed
                .lines()
                .filter_map(|line| line.split('\t').nth(index));
            cells.filter_map(|cell| cell.parse::<u64>().ok()).sum()
        };
        Some((column(0), column(1)))
    }

    /// The commits that `tip` has and `base` lacks, newest first, each as its id and subject.
    pub fn commits(&self, tip: &str, base: &str) -> Option<Vec<String>> {
        let listed = self.ask(&["log", "--format=%h %s", &format!("{base}..{tip}")], &[])?;
        Some(
            String::from_utf8_lossy(&listed)
                .lines()
                .map(String::from)
                .collect(),
        )
    }
}

fn command(probe: Probe, folder: &Path) -> Command {
    let mut git = Command::new("git");
    // From the root, a relative entry of PATH cannot find a `git` that the project holds.
    git.current_dir("/").env_clear().envs([
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_LITERAL_PATHSPECS", "1"),
        ("GIT_ALLOW_PROTOCOL", ""),
    ]);
    git.envs((probe.host.variable)("PATH").map(|path| ("PATH", path)));
    git.envs(probe.host.home.as_ref().map(|home| ("HOME", home)));
    git.args(["-c", "core.fsmonitor=", "-C"]).arg(folder);
    git
}

/// What `git` prints, if it succeeds in time.
fn output(mut git: Command, probe: Probe) -> Option<Vec<u8>> {
    let mut file = tempfile::tempfile().ok()?;
    git.stdin(Stdio::null()).stderr(Stdio::null());
    let mut child = git.stdout(file.try_clone().ok()?).spawn().ok()?;
    end_in_time(&mut child, probe.out_of_time).ok()?;
    if !child.wait().ok()?.success() || file.metadata().ok()?.len() > LONGEST_OUTPUT {
        return None;
    }
    let mut bytes = Vec::new();
    file.rewind()
        .and_then(|()| file.read_to_end(&mut bytes))
        .ok()?;
    Some(bytes)
}
