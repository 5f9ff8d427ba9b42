//! `approval run`: takes one command through the gate, and executes it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{env, io};

use rustix::process::{Pid, kill_process};

use super::common::{Common, refuse_agents};
use super::failure::{Done, Failure};
use super::output::note;
use super::relay::{Relay, end_like, keep_ignored_signals, status_code};
use super::values::parse_agent;
use super::waiting::{Waiter, cancel_on_signals, stdout_is_closed};
use crate::engine::actor::Actor;
use crate::engine::call::Outcome;
use crate::engine::class::Class;
use crate::engine::gate::{Attempt, Caller, Described, Invocation, Patience};
use crate::engine::time::parse_duration;
use crate::engine::verdict::{Code, Denial, Verdict};

const DENIED: u8 = 5;
const TIMED_OUT: u8 = 6;
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

const WAIT: Duration = Duration::from_mins(10);
/// Harnesses kill a shell command after about two minutes, which would withdraw its question.
const AGENT_WAIT: Duration = Duration::from_secs(90);

/// Run a command if the policy or a person allows it, for scripts and agents that have no hook
///
/// Exits with the command's status, 5 if it was denied, or 6 if nobody answered in time.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval run -- git push origin main\n  approval run --class release.publish --timeout 1h -- ./deploy.sh"
)]
pub struct Args {
    /// A class that the command has, beside those that are found in it
    #[arg(long = "class", value_name = "CLASS")]
    classes: Vec<Class>,
    /// How long to wait for a person [default: 10m, or 90s in an agent's shell]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Who asks, as agent:<id>
    #[arg(long = "as", value_name = "ACTOR", value_parser = parse_agent, default_value = "agent:run")]
    actor: Actor,
    /// The program and its arguments. No shell reads them
    #[arg(required = true, last = true)]
    command: Vec<String>,
}

pub fn run(common: &Common, args: &Args) -> Done {
    keep_ignored_signals();
    let (started, cancelled) = (Instant::now(), cancel_on_signals()?);
    let (gate, cwd) = (common.gate()?, env::current_dir()?);
    let Some((name, arguments)) = args.command.split_first() else {
        return Err(Failure::usage("usage", "name a command"));
    };
    let program = Invocation::locate(name, &env::var_os("PATH").unwrap_or_default())
        .ok_or_else(|| unexecuted(name, &io::ErrorKind::NotFound.into()))?;
    let invocation = Invocation {
        arguments: &args.command,
        program: &program,
        cwd: (cwd.to_str()).ok_or_else(|| Failure::io("this directory's name is not UTF-8"))?,
        environment: &environment(),
        declared: &args.classes,
    };
    let Described { mut call, classes } = gate.describe(&invocation).map_err(denied)?;
    let mut id = [0; 12];
    getrandom::fill(&mut id).map_err(Failure::io)?;
    call.id = Some(hex::encode(id));

    let ticket = gate.take_ticket(&cwd, &args.command, &classes);
    if ticket.is_none() {
        let mut attempt = Attempt::new(call.clone(), args.caller(classes));
        attempt.cancelled = cancelled.clone();
        let waiter = Waiter {
            started,
            interval: Duration::from_secs(1),
            is_deserted: &stdout_is_closed,
        };
        if let Verdict::Deny(denial) = waiter.verdict(&gate, attempt) {
            return Err(denied(denial));
        }
    }

    let ended = Relay::open().and_then(|relay| {
        if cancelled.load(Ordering::Relaxed) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        execute(Command::new(&program).arg0(name).args(arguments), relay)
    });
    let ended = ended.map_err(|cause| unexecuted(name, &cause));
    let code = (ended.as_ref()).map_or_else(|failure| failure.exit, |status| status_code(*status));
    let outcome = Outcome {
        failed: code != 0,
        exit_code: Some(code.into()),
    };
    let reported = match &ticket {
        Some(ticket) => gate.report_ticket(ticket, outcome),
        None => gate.report(&call, &args.actor, outcome),
    };
    if let Err(denial) = reported {
        note(format_args!("the outcome was not recorded: {denial}"));
    }
    Ok(end_like(ended?)?)
}

impl Args {
    fn caller(&self, added_classes: Vec<Class>) -> Caller {
        let usual = refuse_agents().map_or(AGENT_WAIT, |()| WAIT);
        let patience = Patience {
            timeout: self.timeout.unwrap_or(usual),
            grace: Patience::DEFAULT_GRACE,
            cap: None,
        };
        Caller {
            added_classes,
            is_run: true,
            ..Caller::new(self.actor.clone(), "approval run", patience)
        }
    }
}

fn execute(command: &mut Command, mut relay: Relay) -> io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    let pid = Pid::from_child(&child);
    relay.wait(&mut child, |received| {
        if !received.from_terminal {
            // A command that has become another user's cannot be signalled.
            kill_process(pid, received.signal).unwrap_or(());
        }
    })
}

fn environment() -> Vec<(String, String)> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let mut variables: Vec<_> = env::vars_os()
        .map(|(name, value)| (text(name), text(value)))
        .collect();
    variables.sort();
    variables
}

fn denied(denial: Denial) -> Failure {
    let is_unanswered = matches!(denial.code, Code::Timeout | Code::Expired);
    Failure {
        exit: if is_unanswered { TIMED_OUT } else { DENIED },
        ..denial.into()
    }
}

fn unexecuted(name: &str, cause: &io::Error) -> Failure {
    let is_missing = cause.kind() == io::ErrorKind::NotFound;
    let (exit, cause) = if is_missing {
        (NOT_FOUND, "there is no such program".into())
    } else {
        (CANNOT_EXECUTE, cause.to_string())
    };
    Failure {
        exit,
        ..Failure::refused("not-executed", format_args!("cannot run {name}: {cause}"))
    }
}
