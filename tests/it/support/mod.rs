//! A scratch project with a scratch HOME, and the real binary run in it.

mod engine;
mod forge;
mod hook;
mod terminal;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub use hook::{Answer, Hook, Waiting};
pub use terminal::Terminal;

pub const BINARY: &str = env!("CARGO_BIN_EXE_approval");

pub struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    _scratch: TempDir,
}

/// What a finished process printed.
#[derive(Debug)]
pub struct Ran {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Project {
    /// A folder that git would take for a repository on `main`, and nothing else.
    pub fn bare() -> Self {
        let scratch = TempDir::new().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let project = Self {
            root: base.join("project"),
            home: base.join("home"),
            _scratch: scratch,
        };
        fs::create_dir(&project.home).unwrap();
        project.write(".git/HEAD", "ref: refs/heads/main\n");
        for folder in ["objects", "refs"] {
            fs::create_dir(project.root.join(".git").join(folder)).unwrap();
        }
        project
    }

    /// Gated, under the default policy.
    pub fn new() -> Self {
        let project = Self::bare();
        project.ok(&["init"]);
        project
    }

    /// Gated, under a policy with this YAML after its `version`.
    pub fn with_policy(yaml: &str) -> Self {
        let project = Self::bare();
        project.write_policy(yaml);
        project.ok(&["init"]);
        project
    }

    /// Closing the fence inside `yaml` lets it go on to an `approval-gate` block.
    pub fn write_policy(&self, yaml: &str) {
        self.write(
            "APPROVAL.md",
            format!("```yaml approval-policy\nversion: \"0.1\"\n{yaml}\n```\n"),
        );
    }

    /// Replaces text in the policy, and attests the result.
    pub fn amend_policy(&self, from: &str, to: &str) {
        let text = fs::read_to_string(self.root.join("APPROVAL.md")).unwrap();
        assert!(text.contains(from), "the policy has no `{from}`");
        self.write("APPROVAL.md", text.replacen(from, to, 1));
        self.ok(&["policy", "attest"]);
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Any program, in the project, as the person `owner`, with nothing else inherited but PATH.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("HOME", &self.home)
            .env("USER", "owner");
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Ran {
        self.run(arguments).exits(0)
    }

    /// What a verb prints with `--json`, however it exits.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat()).json()
    }

    /// The code of a verb's refusal.
    #[track_caller]
    pub fn refusal(&self, arguments: &[&str]) -> String {
        let printed = self.json(arguments);
        printed["error"]["code"]
            .as_str()
            .unwrap_or_else(|| panic!("not refused: {printed}"))
            .into()
    }

    pub fn log_path(&self) -> PathBuf {
        self.root.join(".approval/log/events.jsonl")
    }

    pub fn append_to_log(&self, bytes: impl AsRef<[u8]>) {
        fs::File::options()
            .append(true)
            .open(self.log_path())
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }

    /// The registry.
    pub fn state(&self) -> PathBuf {
        let state = if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else {
            ".local/state"
        };
        self.home.join(state).join("approval-gate")
    }

    /// The folder with this store's anchor and caches.
    pub fn kept(&self) -> PathBuf {
        fs::read_dir(self.state().join("stores"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
    }

    /// The log's whole lines.
    pub fn records(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.log_path()).unwrap();
        text.split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn events(&self, event: &str) -> Vec<Value> {
        self.records()
            .into_iter()
            .filter(|record| record["event"] == event)
            .collect()
    }

    /// The ids of the pending questions, oldest first.
    pub fn pending(&self) -> Vec<String> {
        let queue = self.json(&["queue"]);
        let mut ids: Vec<_> = queue["pending"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["id"].as_str().unwrap().to_owned())
            .collect();
        ids.dedup();
        ids
    }

    /// Waits until exactly one question is pending, and gives its id.
    #[track_caller]
    pub fn question(&self) -> String {
        eventually("one pending question", || {
            Some(self.pending()).filter(|ids| ids.len() == 1)
        })
        .remove(0)
    }
}

/// Polls until `look` finds something. The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(
            started.elapsed() < Duration::from_secs(30),
            "gave up waiting for {what}"
        );
        thread::sleep(Duration::from_millis(10));
    }
}
