//! Scratch projects with logs of a chosen length.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use approval_gate::engine::digest::Digest;
use approval_gate::engine::log::{self, Batch, Draft, Event, Field, Position, Record};
use approval_gate::engine::signing::{Keyring, widens};
use approval_gate::engine::time::{DAY, MINUTE, Timestamp};
use serde_json::{Value, json};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

/// The calls that fall in the last day of a long log.
const RECENT_CALLS: u64 = 100_000;

pub struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    binary: PathBuf,
}

impl Project {
    /// Gated under the default policy with a budget on, and with about `records` records.
    pub fn new(base: &Path, binary: &Path, name: &str, records: u64) -> Self {
        let home = base.join(name);
        let project = Self {
            root: home.join("project"),
            home,
            binary: binary.into(),
        };
        for folder in [".git/objects", ".git/refs", "src"] {
            fs::create_dir_all(project.root.join(folder)).unwrap();
        }
        fs::write(project.root.join(".git/HEAD"), "ref: refs/heads/topic\n").unwrap();
        let policy = approval_gate::engine::policy::Template::Default.text();
        let budget = "# budgets: { global: { daily_actions: 5000 } }";
        assert!(policy.contains(budget));
        fs::write(
            project.root.join("APPROVAL.md"),
            policy.replace(budget, "budgets: { global: { daily_actions: 9000000 } }"),
        )
        .unwrap();
        project.run(&["init"]);
        if records > 0 {
            project.lengthen(records);
        }
        project
    }

    pub fn log(&self) -> PathBuf {
        self.root.join(".approval/log/events.jsonl")
    }

    pub fn program(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(&self.root).env_clear();
        command
            .env("HOME", &self.home)
            .env("USER", "owner")
            .env("PATH", "/usr/bin:/bin");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(&self.binary, arguments)
    }

    /// The hook as `install` registers it, but with its own patience.
    pub fn hook(&self, harness: &str, timeout: &str) -> Command {
        let root = self.root.to_str().unwrap();
        self.command(&[
            "hook",
            harness,
            "--dir",
            root,
            "--timeout",
            timeout,
            "--harness-cap",
            "61m",
        ])
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn event(&self, id: &str, tool: &str, input: Value) -> Value {
        json!({
            "hook_event_name": "PreToolUse",
            "session_id": "3f0c9a52-7d14-4b6e-9c1a-52e8d7b0a4f1",
            "tool_use_id": format!("toolu_{id:0>24}"),
            "cwd": self.root,
            "permission_mode": "default",
            "tool_name": tool,
            "tool_input": input,
        })
    }

    pub fn shell(&self, id: &str, command: &str) -> Value {
        self.event(id, "Bash", json!({ "command": command }))
    }

    /// Sends an event to the hook, untimed, and gives what it printed.
    pub fn send(&self, event: &Value) -> String {
        crate::timing::run(self.hook("claude-code", "0"), event.to_string().as_bytes()).stdout
    }

    /// Opens a question about `command`, and gives its id.
    pub fn ask(&self, id: &str, command: &str) -> String {
        let denial = self.send(&self.shell(id, command));
        denial
            .split_once("Question ")
            .unwrap_or_else(|| panic!("no question: {denial}"))
            .1
            .chars()
            .take(8)
            .collect()
    }

    pub fn forget_cache(&self) {
        let state = if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else {
            ".local/state"
        };
        for store in fs::read_dir(self.home.join(state).join("approval-gate/stores")).unwrap() {
            fs::remove_file(store.unwrap().path().join("state")).unwrap();
        }
    }

    /// Rewrites the log as many copies of what real hooks wrote for a mix of calls.
    fn lengthen(&self, records: u64) {
        let commands = [
            "git status",
            "cargo test -p core",
            "grep -rn needle src | head -20",
            "touch src/new.rs",
            "cat README.md",
        ];
        for (index, command) in commands.into_iter().enumerate() {
            let event = self.shell(&index.to_string(), command);
            self.send(&event);
            self.send(&post(event));
        }
        let pace = DAY / (RECENT_CALLS / commands.len() as u64) as u32;
        self.repeat(1, records, pace, |batch| batch);
    }

    /// A log of `records` records in which every call asks, and is granted with a signature.
    pub fn lengthen_signed(&self, records: u64) {
        let (key, path) = (
            PrivateKey::from(Ed25519Keypair::from_seed(&[1; 32])),
            self.home.join("key"),
        );
        key.write_openssh_file(&path, LineEnding::LF).unwrap();
        self.run(&["signer", "add", "--key", path.to_str().unwrap()]);
        let id = self.ask("0", "npm publish");
        self.run(&["grant", &id, "--key", path.to_str().unwrap()]);
        self.send(&self.shell("0", "npm publish"));
        let keyring = Keyring::Held(key.into());
        let keys = keyring.keys(None).unwrap().into_iter().collect();
        let sign = |record: &Record| {
            let signature = || keyring.sign(&keys, &record.signed_text(), None).unwrap();
            std::io::Result::Ok((widens(record) && record.seq > 1).then(signature))
        };
        self.repeat(2, records, MINUTE, |batch| batch.signed(sign).unwrap());
    }

    /// Keeps the first `once` records, and copies the rest at this `pace` up to `records` in all.
    fn repeat(&self, once: usize, records: u64, pace: Duration, finish: impl Fn(Batch) -> Batch) {
        let (file, mut pattern) = (File::open(self.log()).unwrap(), Vec::new());
        let collect = |record: &Record| {
            pattern.push(record.clone().into_owned());
            ControlFlow::Continue(())
        };
        log::walk(
            &file,
            Position::default(),
            file.metadata().unwrap().len(),
            collect,
        )
        .unwrap();
        let (attestations, calls) = pattern.split_at(once);

        let rounds = records / calls.len() as u64;
        let start = Timestamp::from(SystemTime::now()) - pace * rounds as u32;
        let (mut out, mut end) = (
            BufWriter::new(File::create(self.log()).unwrap()),
            Position::default(),
        );
        for round in 0..rounds {
            let mut batch = Batch::new(end, start + pace * round as u32);
            for record in attestations.iter().filter(|_| round == 0).chain(calls) {
                let renamed = |field| {
                    record
                        .string(field)
                        .map(|name| name.replace("_00000000", &format!("_{round:08}")))
                };
                let mut payload: Value = record.payload().unwrap();
                // Few real calls are the same as an earlier one.
                if let Some(summary) = record
                    .string(Field::Summary)
                    .filter(|_| !record.has(Field::GrantSeq) && record.event == Event::Started)
                {
                    let summary = format!("{summary} -- {round}");
                    payload["payload_hash"] = json!(Digest::of(&summary));
                    payload["summary"] = summary.into();
                }
                if let Some(seq) = record.parsed::<u64>(Field::GrantSeq) {
                    payload["grant_seq"] = json!(seq + round * calls.len() as u64);
                }
                let draft = Draft::new(record.event, &record.actor().parse().unwrap(), payload);
                batch
                    .push(Draft {
                        task: renamed(Field::Task),
                        action_key: renamed(Field::ActionKey),
                        ..draft
                    })
                    .unwrap();
            }
            let batch = finish(batch);
            out.write_all(batch.text().as_bytes()).unwrap();
            end = batch.end();
        }
        out.into_inner().unwrap().sync_all().unwrap();
        for state in [".local", "Library"]
            .map(|folder| self.home.join(folder))
            .iter()
            .filter(|folder| folder.exists())
        {
            fs::remove_dir_all(state).unwrap();
        }
        self.run(&["init"]);
    }
}

/// The post-tool event of a call that completed.
pub fn post(mut event: Value) -> Value {
    event["hook_event_name"] = "PostToolUse".into();
    event["tool_response"] = json!({ "stdout": "done", "stderr": "", "interrupted": false });
    event
}
