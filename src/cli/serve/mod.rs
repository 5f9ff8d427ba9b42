//! `approval serve`: the gate, for agents on other machines.

mod agent;
mod audit;
mod connection;
mod desk;
mod door;
mod listen;
mod refusal;
mod syncs;
mod token;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::common::{Common, refuse_agents};
use super::failure::{Done, Failure, SUCCESS};
use super::output::{print_json, say};
use super::values::parse_agent;
use crate::engine::actor::Actor;
use crate::engine::controller::{Tokens, tls};
use crate::engine::gate::Gate;
use crate::engine::time::parse_duration;
use desk::Desk;
use listen::{Address, Listener};

/// Connections beyond those of waiting calls, so that a full queue stops no autonomous call.
const PASSING_CONNECTIONS: u64 = 1024;
const OWN_FILES: u64 = 96;

/// Answer agents on other machines. Their questions appear in this project's console
#[derive(clap::Args)]
#[command(disable_help_subcommand = true)]
#[command(
    after_help = "Examples:\n  approval serve token add builder --root /srv/app\n  approval serve\n  approval serve --listen 0.0.0.0:4682 --allow-non-loopback \\\n    --tls-cert cert.pem --tls-key key.pem"
)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// [HOST:]PORT or unix:PATH
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:4682")]
    listen: Address,
    /// Listen where other machines can connect. Needs --tls-cert or --tls-proxy
    #[arg(long)]
    allow_non_loopback: bool,
    /// The server's PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// State that a proxy ends TLS, and that only it can reach this port
    #[arg(long, conflicts_with = "tls_cert")]
    tls_proxy: bool,
    /// The agent that APPROVAL_SERVE_AGENT_TOKEN stands for
    #[arg(long = "as", value_name = "ACTOR", value_parser = parse_agent, default_value = "agent:remote")]
    actor: Actor,
    #[command(flatten)]
    terms: Terms,
    /// How many calls may wait for a person at once
    #[arg(long, value_name = "COUNT", default_value = "2048")]
    max_waiting: u16,
}

#[derive(clap::Subcommand)]
enum Verb {
    #[command(subcommand)]
    Token(token::Verb),
}

/// What holds for a call unless its token or its request says otherwise.
#[derive(clap::Args, Clone)]
#[command(about = None, long_about = None)]
struct Terms {
    /// The project's folder on the agents' machines [default: the same as here]
    #[arg(long, value_name = "FOLDER", value_parser = token::parse_folder)]
    remote_root: Option<PathBuf>,
    /// The home folder on the agents' machines [default: the one that holds the root]
    #[arg(long, value_name = "FOLDER", value_parser = token::parse_folder)]
    remote_home: Option<PathBuf>,
    /// How long /decision waits for a person, when the host states no deadline
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "45s")]
    decision_timeout: Duration,
    /// How long a hook route waits for a person [default: a little less than the harness allows]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    hook_timeout: Option<Duration>,
    /// The harness's own timeout for a hook route. A question ends 60s before it
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    hook_harness_cap: Option<Duration>,
    /// How long after the wait a retry can still use the question
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "5m")]
    retry_grace: Duration,
}

/// What every request shares.
struct Server {
    desk: Arc<Desk>,
    door: door::Door,
    archive: audit::Archive,
    terms: Terms,
}

pub fn run(common: &Common, args: &Args) -> Done {
    refuse_agents()?;
    let gate = common.gate()?;
    gate.view()?;
    if !gate.store.is_registered() {
        return Err(crate::engine::store::Error::Unregistered(gate.store.location.root).into());
    }
    if let Some(Verb::Token(verb)) = &args.verb {
        return token::run(common, &gate, verb);
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()?;
    let served = runtime.block_on(serve(common, args, gate));
    runtime.shutdown_timeout(connection::FAREWELL);
    served
}

async fn serve(common: &Common, args: &Args, gate: Gate) -> Done {
    let pair = args.tls_cert.as_deref().zip(args.tls_key.as_deref());
    args.listen
        .check(args.allow_non_loopback, pair.is_some() || args.tls_proxy)?;
    let tls = pair
        .map(|(chain, key)| tls::acceptor(chain, key))
        .transpose();
    let tls = tls.map_err(|cause| Failure::usage("serve-tls-unusable", cause))?;
    let fixed = token::from_environment(&args.actor)?;
    if fixed.0.is_empty() && Tokens::load(&gate.store.tokens_path())?.0.is_empty() {
        let message = "nobody could connect. Run `approval serve token add NAME` first, or set APPROVAL_SERVE_AGENT_TOKEN";
        return Err(Failure::usage("serve-no-token", message));
    }

    let (waiting, connections) = make_room(args.max_waiting.into());
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let listener = Listener::bind(&args.listen).await?;
    let (url, root) = (
        listener.url(tls.is_some())?,
        gate.store.location.root.to_string_lossy(),
    );
    if common.json {
        print_json(&json!({ "ok": true, "url": url, "dir": root, "max_waiting": waiting }))?;
    } else {
        say!(
            "Listening on {url} for {root}. Up to {waiting} calls can wait; answer them in `approval`."
        )?;
    }
    let server = Arc::new(Server {
        door: door::Door::new(fixed, gate.store.tokens_path()),
        archive: audit::Archive::default(),
        desk: Desk::open(gate, waiting),
        terms: args.terms.clone(),
    });
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    connection::accept(listener, tls, server, connections, stop).await;
    SUCCESS
}

/// Raises the limit on open files, and says how many waiting calls and connections fit in it.
///
/// A waiting call holds two files: its connection, and its sign of presence.
fn make_room(waiting: u64) -> (usize, u32) {
    let wanted = 2 * waiting + PASSING_CONNECTIONS + OWN_FILES;
    let limit = getrlimit(Resource::Nofile);
    let raised = Some(wanted.min(limit.maximum.unwrap_or(wanted)));
    let current = limit.current.unwrap_or(wanted);
    let files = match raised {
        Some(more)
            if more > current
                && setrlimit(
                    Resource::Nofile,
                    Rlimit {
                        current: raised,
                        ..limit
                    },
                )
                .is_ok() =>
        {
            more
        }
        _ => current.min(wanted),
    };
    let spare = files.saturating_sub(OWN_FILES).max(3);
    let waiting = if files < wanted {
        waiting.min(spare / 3)
    } else {
        waiting
    };
    (waiting as usize, (spare - waiting) as u32)
}
