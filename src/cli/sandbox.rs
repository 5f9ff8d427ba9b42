//! `approval sandbox`: runs a command where it can change the project and nothing else.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use rustix::process::{Pid, kill_process, kill_process_group};

use super::common::Common;
use super::failure::{Done, Failure};
use super::output::note;
use super::relay::{Received, Relay, end_like, keep_ignored_signals};
use crate::engine::gate::{Gate, View};
use crate::engine::sandbox::{self, Bubblewrap, Job};

/// The command did not run.
const NOT_RUN: u8 = 125;

/// Run a command with no network and no credentials, able to write only to the project
///
/// Needs Linux and bubblewrap. Exits with the command's status, or 125 if it was not run.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval sandbox -- cargo test\n  approval sandbox -- sh -c './configure && make'"
)]
pub struct Args {
    /// The program and its arguments
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

pub fn run(common: &Common, args: &Args) -> Done {
    let (cwd, gate, view) = surroundings(common).map_err(|failure| Failure {
        exit: NOT_RUN,
        ..failure
    })?;
    let job = Job {
        arguments: &args.command,
        cwd: &cwd,
        environment: &env::vars_os().collect::<Vec<_>>(),
        home: gate.host.home.as_deref(),
        binary: &gate.host.binary,
        store: &gate.store,
        policy: view.as_ref().and_then(|view| view.attested()),
    };
    if job.policy.is_none() && view.is_some() {
        return Err(not_run(
            "policy-not-attested",
            "the policy says what the sandbox guards, and it is not attested. A person must read it, then run `approval policy attest`",
        ));
    }
    keep_ignored_signals();
    let mut relay = Relay::open()?;
    let mut running = Bubblewrap::prepare(&job)?.spawn()?;
    let (group, bubblewrap) = (running.group, Pid::from_child(&running.child));
    let status = relay.wait(&mut running.child, |Received { signal, .. }| {
        // Until the job has a group, ending bubblewrap is the way to stop it.
        if group.is_none_or(|group| kill_process_group(group, signal).is_err()) {
            kill_process(bubblewrap, signal).unwrap_or(());
        }
    })?;
    for link in running.restore_links()? {
        let link = link.display();
        note(format_args!(
            "the command replaced the guarded link {link}, which was put back"
        ));
    }
    if status.code().is_some() && !running.has_run() {
        return Err(not_run(
            "sandbox-not-started",
            "the command did not start, for the reason above",
        ));
    }
    drop(running);
    Ok(end_like(status)?)
}

/// The working directory, its gate, and the gate's view if it has a store.
fn surroundings(common: &Common) -> Result<(PathBuf, Gate, Option<View>), Failure> {
    let (cwd, mut gate) = (env::current_dir()?, common.gate()?);
    if !gate.store.is_registered() {
        // A store whose log is not in the usual place is known only to the registry.
        let mut stores = gate.store.registry.stores()?.into_iter();
        let found = stores.rfind(|store| cwd.starts_with(&store.location.root));
        gate.store = found.unwrap_or(gate.store);
    }
    let view = gate
        .store
        .is_registered()
        .then(|| gate.view())
        .transpose()?;
    Ok((cwd, gate, view))
}

fn not_run(code: &'static str, cause: impl std::fmt::Display) -> Failure {
    Failure {
        exit: NOT_RUN,
        ..Failure::refused(code, cause)
    }
}

impl From<sandbox::Error> for Failure {
    fn from(error: sandbox::Error) -> Self {
        not_run(
            "sandbox-unavailable",
            format_args!("{error}. The command was not run"),
        )
    }
}
