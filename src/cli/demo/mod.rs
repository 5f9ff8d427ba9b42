//! `approval demo`: the console on throwaway projects, whose agents are scripts.
//!
//! Their calls go through real hook processes, and are never run.

mod agents;
mod projects;
mod script;

use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{fs, thread};

use super::common::parse_actor;
use super::console::require_terminal;
use super::failure::{Done, SUCCESS};
use super::machine;
use super::output::say;
use super::waiting::cancel_on_signals;
use crate::engine::gate::{Gate, Host, Person};
use crate::engine::policy::Template;
use crate::engine::store::{Location, Registry, Store};
use crate::tui::{Console, Options, Scope};

/// Where a hook keeps its state, under a HOME of its own.
const STATE_FOLDER: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/approval-gate"
} else {
    ".local/state/approval-gate"
};

/// Try the console on throwaway projects with scripted agents. Nothing that they ask for is run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval demo")]
pub struct Args {}

pub fn run() -> Done {
    require_terminal(
        "the demo opens the console, so it",
        "Run `approval demo` in a terminal window",
    )?;
    // From here on a signal ends the demo by the path that removes its folder.
    let cancelled = cancel_on_signals()?;
    let scratch = tempfile::Builder::new()
        .prefix("approval-demo-")
        .tempdir()?;
    let home = scratch.path().canonicalize()?;
    let host = Host {
        home: Some(home.clone()),
        ..machine::host()?
    };
    let registry = Registry::new(home.join(STATE_FOLDER));
    let person = Person::new(parse_actor("human:you")?, "cli")?;
    for project in &projects::ALL {
        let root = project.write(&home)?;
        let store = Store::new(Location::at(root.clone()), registry.clone());
        let host = host.clone();
        Gate { store, host }.found(&person, Template::Default)?;
        project.work_in(&root)?;
    }
    if !cancelled.load(Ordering::Relaxed) {
        let binary = host.binary.clone();
        let console = Console::new(Options {
            scope: Scope::All(registry),
            person,
            host,
            notify: None,
        });
        let _agents = agents::Agents::start(binary, home.clone(), console.captions())?;
        console.run()?;
    }
    if scratch.close().is_err() {
        // A last reading of the log may have put its lock file in the way.
        thread::sleep(Duration::from_millis(200));
        fs::remove_dir_all(home)?;
    }
    say!("That was the demo. Nothing was run, and its files are gone.")?;
    say!("To gate a project of your own, run `approval init claude-code` in it.")?;
    SUCCESS
}
