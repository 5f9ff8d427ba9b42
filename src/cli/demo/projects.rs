//! The demo's projects: small git repositories with work in them that could be lost.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use crate::cli::machine::variable;

type Files = &'static [(&'static str, &'static str)];

pub struct Project {
    name: &'static str,
    committed: Files,
    /// The subjects of commits that only the remote has.
    remote: &'static [&'static str],
    uncommitted: Files,
}

const WORKFLOW: &str = "\
name: CI
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pip install -r requirements.txt
      - run: pytest --cov --cov-fail-under=90
      - run: ruff check .
";

pub const ALL: [Project; 2] = [
    Project {
        name: "shop",
        committed: &[
            (
                "package.json",
                "{ \"name\": \"shop\", \"scripts\": { \"test\": \"node --test\" } }\n",
            ),
            (
                "src/cart.js",
                "export const total = (items) => items.reduce((sum, it) => sum + it.price, 0);\n",
            ),
            (
                "src/legacy/coupons.js",
                "export const coupons = new Map();\n",
            ),
            (
                "src/legacy/invoice.js",
                "export const invoice = (order) => order.lines;\n",
            ),
            ("src/legacy/tax.js", "export const rate = 0.2;\n"),
        ],
        remote: &[
            "Round totals to the cent",
            "Fix the checkout on small screens",
        ],
        uncommitted: &[
            (
                "src/legacy/tax.js",
                "export const rate = 0.2;\nexport const reduced = 0.05;\n",
            ),
            (
                "src/legacy/migration-notes.md",
                "Move the coupons first: invoices depend on them.\n",
            ),
        ],
    },
    Project {
        name: "api",
        committed: &[
            (".github/workflows/ci.yml", WORKFLOW),
            ("requirements.txt", "flask\npytest\n"),
            (
                "app.py",
                "from flask import Flask\n\napp = Flask(__name__)\n",
            ),
        ],
        remote: &[],
        uncommitted: &[],
    },
];

fn write_all(root: &Path, files: Files) -> io::Result<()> {
    files.iter().try_for_each(|(name, content)| {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(path, content)
    })
}

pub fn root(home: &Path, name: &str) -> PathBuf {
    home.join("src").join(name)
}

impl Project {
    /// Writes the project under `home`, and gives its root.
    pub fn write(&self, home: &Path) -> io::Result<PathBuf> {
        let root = root(home, self.name);
        write_all(&root, self.committed).map(|()| root)
    }

    /// Gives it a history, and work that is not committed.
    pub fn work_in(&self, root: &Path) -> io::Result<()> {
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            git.env_clear()
                .env("GIT_CONFIG_NOSYSTEM", "1")
                .envs(variable("PATH").map(|path| ("PATH", path)));
            git.args([
                "-c",
                "user.name=demo",
                "-c",
                "user.email=demo@example.com",
                "-c",
                "maintenance.auto=false",
                "-C",
            ])
            .arg(root);
            git.args(arguments)
                .stdin(Stdio::null())
                .output()
                .is_ok_and(|ran| ran.status.success())
        };
        let commit = |subject: &&str| git(&["commit", "--allow-empty", "-m", subject]);
        // Without git the demo still runs, and only cannot tell what a call would lose.
        let _has_history = git(&["init", "--initial-branch=main"])
            && git(&["add", "."])
            && [&"Start"].into_iter().chain(self.remote).all(commit)
            && git(&["update-ref", "refs/remotes/origin/main", "HEAD"])
            && git(&["reset", "--soft", &format!("HEAD~{}", self.remote.len())]);
        write_all(root, self.uncommitted)
    }
}
