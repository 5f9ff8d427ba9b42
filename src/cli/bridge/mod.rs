//! `approval codex bridge`: runs Codex, and answers its approval requests through the gate.

mod relay;
pub(super) mod server;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::common::Common;
use super::failure::{Done, Failure, REFUSED, SUCCESS};
use super::output::{note, print_json};
use super::values::parse_agent;
use super::waiting::cancel_on_signals;
use crate::engine::actor::Actor;
use crate::engine::gate::{Caller, Patience};
use crate::engine::harness::Harness;
use crate::engine::harness::bridge::{Session, Stop};
use crate::engine::time::parse_duration;
use relay::Relay;
use server::AppServer;

/// Work with Codex in other ways than its hook
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  approval codex bridge --prompt 'Fix the failing test'")]
pub enum Verb {
    Bridge(Args),
}

/// Run `codex app-server`, and answer its approval requests through the gate
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval codex bridge --prompt 'Fix the failing test'\n  approval codex bridge --interactive"
)]
pub struct Args {
    /// What to ask of Codex
    #[arg(long, value_name = "TEXT", required_unless_present = "interactive")]
    prompt: Option<String>,
    /// Read further prompts from stdin, one a line
    #[arg(long)]
    interactive: bool,
    /// Where Codex works
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    workspace: PathBuf,
    /// The agent, as agent:<id>
    #[arg(long = "as", value_name = "ACTOR", default_value = "agent:codex", value_parser = parse_agent)]
    actor: Actor,
    /// How long a request waits for a person
    #[arg(long, alias = "timeout", value_name = "DURATION", default_value = "1h", value_parser = parse_duration)]
    wait: Duration,
    /// How often to look at the log where file events do not work
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_duration)]
    interval: Duration,
    /// How long the server may be silent while nothing is in progress
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    lifecycle_timeout: Duration,
    /// The server to run [default: codex app-server]
    #[arg(last = true, value_name = "COMMAND")]
    server: Vec<String>,
}

pub fn run(common: &Common, Verb::Bridge(args): &Verb) -> Done {
    let gate = common.gate()?;
    if gate.view()?.attested().is_none() {
        let message =
            "the policy is not attested, so every request would be declined. Run `approval status`";
        return Err(Failure::refused("policy-not-attested", message));
    }
    let unusable = |cause: &dyn std::fmt::Display| {
        Failure::usage(
            "usage",
            format!("cannot work in {}: {cause}", args.workspace.display()),
        )
    };
    let workspace = args
        .workspace
        .canonicalize()
        .map_err(|cause| unusable(&cause))?;
    let workspace = workspace
        .to_str()
        .ok_or_else(|| unusable(&"its path is not UTF-8"))?;

    let cancelled = cancel_on_signals()?;
    let mut server = AppServer::start(&args.server, args.lifecycle_timeout, cancelled.clone())?;
    let patience = Patience {
        timeout: args.wait,
        grace: Patience::DEFAULT_GRACE,
        cap: None,
    };
    let mut relay = Relay {
        gate,
        caller: Caller {
            harness: Some(Harness::Codex),
            keeps_input: true,
            ..Caller::new(args.actor.clone(), "the Codex bridge", patience)
        },
        interval: args.interval.max(Duration::from_millis(1)),
        cancelled,
        is_deserted: server.is_gone.clone(),
        quiet: common.json,
        answers: Vec::new(),
        messages: Vec::new(),
    };
    let end = converse(&mut server, workspace, args, &mut relay);
    if !common.json {
        return end.map_or_else(|stop| Err(stop.into()), |()| SUCCESS);
    }
    let error = end
        .as_ref()
        .err()
        .map(|stop| json!({ "code": stop.code(), "message": stop.to_string() }));
    print_json(
        &json!({ "ok": end.is_ok(), "error": error, "answers": relay.answers, "messages": relay.messages }),
    )?;
    end.map_or(Ok(REFUSED.into()), |()| SUCCESS)
}

fn converse(
    server: &mut AppServer,
    workspace: &str,
    args: &Args,
    relay: &mut Relay,
) -> Result<(), Stop> {
    let mut session = Session::start(server, workspace)?;
    if let Some(prompt) = &args.prompt {
        session.turn(prompt, relay)?;
    }
    if !args.interactive {
        return Ok(());
    }
    // A thread reads, so that a signal need not wait for a line.
    let (sender, prompts) = mpsc::channel();
    thread::spawn(move || {
        io::stdin()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    loop {
        if io::stdin().is_terminal() {
            note("type a prompt, or Ctrl-D to end");
        }
        match server::next(&prompts, None, &relay.cancelled)?
            .as_deref()
            .map(str::trim)
        {
            None | Some("/quit") => return Ok(()),
            Some("") => {}
            Some(prompt) => session.turn(prompt, relay)?,
        }
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::refused(stop.code(), stop)
    }
}
