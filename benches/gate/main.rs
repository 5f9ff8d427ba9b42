//! `cargo bench --bench gate [-- SECTION…]` times whole processes side by side, and prints ratios.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `BENCH_COMMANDS` | A JSON Lines file of real commands, each under `command`. They are never run |
//! | `BENCH_PEER` | cc-toolgate, if it is not on the PATH |
//! | `BENCH_BINARY` | The build of `approval` to time, if not this one |
//! | `BENCH_RECORDS` | The length of the longest log, if not a million |
#![expect(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "a benchmark stops at its first surprise"
)]

mod calls;
mod rig;
mod scaling;
mod serve;
mod timing;
mod verbs;

use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};

use rig::Project;

pub struct Bench<'a> {
    pub base: &'a Path,
    pub binary: PathBuf,
    projects: OnceCell<[(u64, Project); 3]>,
}

impl Bench<'_> {
    pub fn project(&self, name: &str) -> Project {
        Project::new(self.base, &self.binary, name, 0)
    }

    /// Projects with an empty, a long and a very long log, and the length of each.
    pub fn projects(&self) -> &[(u64, Project); 3] {
        let longest =
            env::var("BENCH_RECORDS").map_or(1_000_000, |records| records.parse().unwrap());
        let project = |records| {
            (
                records,
                Project::new(
                    self.base,
                    &self.binary,
                    &format!("log-{records:07}"),
                    records,
                ),
            )
        };
        self.projects
            .get_or_init(|| [0, longest / 10, longest].map(project))
    }
}

type Section = fn(&Bench);

const SECTIONS: [(&str, Section); 11] = [
    ("reads", calls::reads),
    ("writes", calls::writes),
    ("wake", calls::wake),
    ("harnesses", calls::harnesses),
    ("verbs", verbs::flat),
    ("verify", verbs::whole_log),
    ("heavy", verbs::heavy),
    ("memory", verbs::memory),
    ("scaling", scaling::scaling),
    ("checkout", scaling::checkout),
    ("serve", serve::serve),
];

fn main() {
    // The system's temporary folder may be in memory, where a sync costs nothing.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let binary =
        env::var_os("BENCH_BINARY").map_or(env!("CARGO_BIN_EXE_approval").into(), PathBuf::from);
    let bench = Bench {
        base: &scratch.path().canonicalize().unwrap(),
        binary: timing::from_disk(binary),
        projects: OnceCell::new(),
    };
    let chosen: Vec<_> = env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            section(&bench);
        }
    }
}
