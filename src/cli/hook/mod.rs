//! `approval hook HARNESS`: one event in, one verdict out. Whatever goes wrong is a denial.

mod asking;
mod classify;
mod guard;
mod input;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::Value;

pub use guard::deny_on_panic;
use guard::{broken, send, without_panics};

use super::common::Common;
use super::failure::{Done, Failure};
use super::output::note;
use super::values::{harness_parser, parse_agent};
use super::waiting::{Waiter, cancel_on_signals, stdout_is_closed};
use super::{controller, install, machine};
use crate::engine::actor::Actor;
use crate::engine::call::{Action, Outcome, ToolCall};
use crate::engine::gate::{Attempt, Caller, Gate, Patience};
use crate::engine::harness::{Event, Harness, is_post_event};
use crate::engine::json;
use crate::engine::time::parse_duration;
use crate::engine::verdict::{Denial, Verdict};

/// Answer a harness's tool event, read from stdin. `approval install` sets this up
#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true, disable_help_subcommand = true)]
#[command(
    after_help = "Examples:\n  approval hook claude-code --timeout 9m --harness-cap 10m < event.json\n  approval hook classify -- 'npm test && git push'"
)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[arg(required = true, value_parser = harness_parser())]
    harness: Option<Harness>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Verb {
    Classify(classify::Args),
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct Options {
    /// The agent, as agent:<id> [default: agent:HARNESS]
    #[arg(long = "as", value_name = "ACTOR", value_parser = parse_agent)]
    actor: Option<Actor>,
    /// How long to wait for a person [default: a little less than the harness allows]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// How often to look at the log where file events do not work [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    interval: Option<Duration>,
    /// How long after the wait a retry can still use the question [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    retry_grace: Option<Duration>,
    /// The harness's own timeout for this hook. A question ends 60s before it
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    harness_cap: Option<Duration>,
    /// The harness's version, as `approval install` found it
    #[arg(long, value_name = "VERSION")]
    harness_version: Option<String>,
    /// Leave alone the sessions of other projects, for a hook in the user's own settings
    #[arg(long)]
    project_only: bool,
    #[command(flatten)]
    controller: controller::Args,
    /// Deny by exit status 2 as well, which holds even if the shell prints something first
    #[arg(long)]
    exit_on_deny: bool,
}

/// Runs the hook if that is the verb, without building the parser of every other.
pub fn run_if_called(arguments: impl Iterator<Item = OsString>) -> Option<ExitCode> {
    #[derive(Parser)]
    #[command(name = "approval hook")]
    struct Flags {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        options: Options,
    }
    let mut arguments = arguments.skip(1);
    arguments.next().filter(|verb| verb == "hook")?;
    let name = arguments.next()?;
    let harness: Harness = name.to_str()?.parse().ok()?;
    match Flags::try_parse_from([name].into_iter().chain(arguments)) {
        Ok(Flags { common, options }) => Some(answer(harness, &common, &options)),
        Err(error) if !error.use_stderr() => None,
        Err(error) => {
            let error = error.to_string();
            let cause = error
                .lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            let denial = broken(format_args!("the hook is set up wrongly: {cause}"));
            Some(send(
                &harness.reply(&Verdict::Deny(denial), None).by_exit_code(),
            ))
        }
    }
}

pub fn run(common: &Common, args: &Args) -> Done {
    match (&args.verb, args.harness) {
        (Some(Verb::Classify(args)), _) => classify::run(common, args),
        (None, Some(harness)) => Ok(answer(harness, common, &args.options)),
        (None, None) => Err(Failure::usage("usage", "name a harness")),
    }
}

fn answer(harness: Harness, common: &Common, options: &Options) -> ExitCode {
    let mut event = None;
    let verdict = without_panics(|| decide(harness, common, options, &mut event));
    let reply = harness.reply(&verdict, event.as_ref());
    send(&if options.exit_on_deny {
        reply.by_exit_code()
    } else {
        reply
    })
}

fn decide(
    harness: Harness,
    common: &Common,
    options: &Options,
    event: &mut Option<Value>,
) -> Result<Verdict, Denial> {
    let started = Instant::now();
    let cancelled = cancel_on_signals().map_err(broken)?;
    let bytes = input::read(&cancelled)?;
    let event = match json::parse(&bytes) {
        Ok(parsed) => &*event.insert(parsed),
        Err(cause) if is_post_event(&bytes) => {
            note(unread_outcome(&cause));
            return Ok(Verdict::Pass);
        }
        Err(cause) => return Err(broken(format_args!("the event cannot be read: {cause}"))),
    };
    drop(bytes);
    let gate = common.gate().map_err(|failure| broken(failure.message))?;
    if stands_aside(harness, event, &gate, options.project_only) {
        return Ok(Verdict::Pass);
    }
    let actor = options
        .actor
        .clone()
        .map_or_else(|| parse_agent(&format!("agent:{harness}")), Ok)
        .map_err(broken)?;
    match harness.read(event, options.harness_version.as_deref())? {
        Event::Pre(call) => {
            let mut attempt = Attempt::new(call, options.caller(harness, actor, event));
            attempt.cancelled = cancelled;
            if let Some(url) = &options.controller.url {
                let asking = asking::Asking {
                    args: &options.controller,
                    url,
                    harness,
                    event,
                    started,
                };
                return Ok(asking.verdict(&gate, attempt));
            }
            let interval = options
                .interval
                .unwrap_or(Duration::from_secs(1))
                .max(Duration::from_millis(1));
            Ok(Waiter {
                started,
                interval,
                is_deserted: &stdout_is_closed,
            }
            .verdict(&gate, attempt))
        }
        Event::Post { call, outcome } => {
            report(&gate, &call, &actor, outcome)
                .into_iter()
                .for_each(note);
            Ok(Verdict::Pass)
        }
        Event::Ignored => Ok(Verdict::Pass),
    }
}

impl Options {
    fn caller(&self, harness: Harness, actor: Actor, event: &Value) -> Caller {
        let patience = Patience {
            grace: self.retry_grace.unwrap_or(Patience::DEFAULT_GRACE),
            ..harness.patience(self.timeout, self.harness_cap)
        };
        let caller = Caller::new(actor, format!("the {harness} hook"), patience);
        Caller {
            harness: Some(harness),
            harness_version: (harness.stated_version(event, &machine::variable))
                .or_else(|| self.harness_version.clone()),
            ..caller
        }
    }
}

fn stands_aside(harness: Harness, event: &Value, gate: &Gate, project_only: bool) -> bool {
    let (Ok(site), Ok(directory)) = (install::site(gate), env::current_dir()) else {
        return false;
    };
    harness.stands_aside(event, &site, project_only, &directory)
}

/// The call is over, so trouble here blocks nothing. Gives what to tell on stderr.
pub fn report(
    gate: &Gate,
    call: &ToolCall,
    actor: &Actor,
    outcome: Option<Outcome>,
) -> Option<String> {
    Some(match outcome.map(|outcome| gate.report(call, actor, outcome)) {
        _ if call.action == Action::Inert => return None,
        Some(Ok(true)) => "post-tool-reported".into(),
        Some(Ok(false)) => "post-tool-not-gated: the log has no open start for this call".into(),
        Some(Err(denial)) => denial.to_string().replacen("hook-", "post-tool-", 1),
        None => "post-tool-unreadable-outcome: the event does not say how the call ended, so nothing was recorded".into(),
    })
}

pub fn unread_outcome(cause: &json::Error) -> String {
    format!("post-tool-unreadable-outcome: nothing was recorded, since {cause}")
}
