//! One session of a real client, offline, against a scripted model.

use std::env;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use approval_gate::engine::harness::Harness;
use serde_json::{Value, json};

use crate::support::{BINARY, Project, Ran};

pub struct Session<'a> {
    pub project: &'a Project,
    pub harness: Harness,
    /// Where the client starts.
    pub folder: PathBuf,
    /// Shell lines that run in the project, with the client's home folder, before the client does.
    pub before: String,
    /// The shell line that starts the client.
    pub launch: String,
}

pub struct Running(Option<Child>);

/// What the rig saw.
#[derive(Debug)]
pub struct Report(Value);

fn required(name: &str) -> PathBuf {
    env::var_os(name)
        .unwrap_or_else(|| panic!("set {name}: see docs/building.md"))
        .into()
}

fn quoted(path: &Path) -> String {
    shlex::try_quote(path.to_str().unwrap()).unwrap().into()
}

impl<'a> Session<'a> {
    /// A session in the project's root, after `approval init HARNESS`.
    pub fn new(project: &'a Project, harness: Harness) -> Self {
        Self {
            project,
            harness,
            folder: project.root.clone(),
            before: format!("approval init {harness}"),
            launch: format!(r#"{} "$@""#, harness.program()),
        }
    }

    pub fn then(self, line: &str) -> Self {
        Self {
            before: format!("{}\n{line}", self.before),
            ..self
        }
    }

    /// A folder of clients for the rig, in which this one is a script that prepares and starts it.
    ///
    /// The rig makes a new home folder for each run, so that is the only place to install from.
    fn tools(&self) -> PathBuf {
        let (home, tools) = (&self.project.home, self.project.home.join("tools"));
        let folder = if self.harness == Harness::Hermes {
            "hermes/bin"
        } else {
            "node_modules/.bin"
        };
        for made in [
            tools.join(folder),
            home.join("bin"),
            home.join(".local/state"),
        ] {
            fs::create_dir_all(made).unwrap();
        }
        // A test may delete this copy.
        let _ = fs::remove_file(home.join("bin/approval"));
        fs::hard_link(BINARY, home.join("bin/approval")).unwrap();
        let [clients, home, root] = [
            &required("RIG_TOOLS").join(folder),
            home,
            &self.project.root,
        ]
        .map(|path| quoted(path));
        let Self { before, launch, .. } = self;
        let script = format!(
            "#!/bin/sh -e\nPATH={home}/bin:{clients}:$PATH\nmkdir -p ~/.local\nln -s {home}/.local/state ~/.local/state\n(\ncd {root}\n{before}\n)\nexec {launch}\n"
        );
        let file = tools.join(folder).join(self.harness.program());
        fs::write(&file, script).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
        tools
    }

    /// Starts a session in which the model runs `commands`, and then does `more` in the rig's words.
    pub fn start(&self, commands: &[&str], more: &[&str]) -> Running {
        let mut rig = self.project.program("python3");
        rig.arg("-B")
            .arg(required("APPROVAL_CLIENT_RIG"))
            .arg(self.harness.program());
        rig.env("RIG_TOOLS", self.tools())
            .args(["--timeout", "240", "--workdir"])
            .arg(&self.folder);
        for command in commands {
            match self.harness {
                Harness::Hermes => rig
                    .args(["--call", "terminal"])
                    .arg(json!({ "command": command, "workdir": self.folder }).to_string()),
                _ => rig.args(["--shell", command]),
            };
        }
        Running(Some(
            rig.args(more)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        ))
    }
}

impl Running {
    /// The session's one process that is our hook.
    pub fn hook(&self) -> rustix::process::Pid {
        let mut family = vec![self.0.as_ref().unwrap().id().to_string()];
        while let Some(process) = family.pop() {
            let line = fs::read_to_string(format!("/proc/{process}/cmdline")).unwrap_or_default();
            if line.split('\0').nth(1) == Some("hook") {
                return rustix::process::Pid::from_raw(process.parse().unwrap()).unwrap();
            }
            for thread in fs::read_dir(format!("/proc/{process}/task"))
                .into_iter()
                .flatten()
                .flatten()
            {
                let children =
                    fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                family.extend(children.split_whitespace().map(String::from));
            }
        }
        panic!("no hook is running")
    }

    #[track_caller]
    pub fn report(mut self) -> Report {
        Report(
            Ran::from(self.0.take().unwrap().wait_with_output().unwrap())
                .exits(0)
                .json(),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut rig) = self.0.take() {
            let _ = rig.kill();
            let _ = rig.wait();
        }
    }
}

impl Report {
    /// Asserts that the model was shown `words` as the result of its call at `index`.
    #[track_caller]
    pub fn shows(&self, index: usize, words: &str) {
        assert!(
            self.0["calls"][index]["model_saw"]
                .to_string()
                .contains(words),
            "expected `{words}`: {:#}",
            self.0
        );
    }

    /// Asserts that `words` are in the field `key`.
    #[track_caller]
    pub fn has(&self, key: &str, words: &str) {
        assert!(
            self.0[key].to_string().contains(words),
            "expected `{words}`: {}",
            self.0["output"]
        );
    }
}
