//! `approval serve token`: who may connect.

use std::path::{Component, Path, PathBuf};

use serde_json::json;

use crate::cli::common::Common;
use crate::cli::failure::{Done, Failure, SUCCESS};
use crate::cli::machine::variable;
use crate::cli::output::{note, print_json, print_listing, say};
use crate::cli::values::parse_agent;
use crate::engine::actor::Actor;
use crate::engine::controller::{Holder, Rights, Tokens};
use crate::engine::gate::Gate;
use crate::engine::harness::Harness;

const SHORTEST_TOKEN: usize = 24;

/// Issue, list and revoke tokens. A running server follows at once
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  approval serve token add builder --root /srv/app")]
pub enum Verb {
    /// Print a new token, once. Only its hash is kept
    #[command(
        after_help = "Examples:\n  approval serve token add builder --root /srv/app |\n    ssh build-1 'umask 077; cat > .approval-token'\n  approval serve token add compliance --auditor"
    )]
    Add(Add),
    /// List who has a token
    #[command(after_help = "Example:\n  approval serve token list")]
    List,
    /// Stop accepting a token
    #[command(after_help = "Example:\n  approval serve token revoke builder")]
    Revoke {
        /// The name that the token was added under
        name: String,
    },
}

#[derive(clap::Args)]
pub struct Add {
    /// Its holder. An agent's calls are recorded as agent:NAME
    #[arg(value_parser = parse_name)]
    name: Actor,
    /// Let it read the log and the status, and nothing else
    #[arg(long, conflicts_with_all = ["host", "root", "home"])]
    auditor: bool,
    /// The machine's name in the console [default: the address that connects]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// The project's folder on that machine [default: the server's --remote-root]
    #[arg(long, value_name = "FOLDER", value_parser = parse_folder)]
    root: Option<PathBuf>,
    /// The home folder on that machine [default: the server's --remote-home]
    #[arg(long, value_name = "FOLDER", value_parser = parse_folder)]
    home: Option<PathBuf>,
}

fn parse_name(name: &str) -> Result<Actor, String> {
    let bare = name.strip_prefix("agent:").unwrap_or(name);
    if bare.parse::<Harness>().is_ok() {
        return Err(format!(
            "agent:{bare} is this machine's own hook, whose grants the token would share. Name it after its machine, such as `build-1`"
        ));
    }
    (parse_agent(&format!("agent:{bare}")).ok())
        .filter(|_| !bare.contains(':'))
        .ok_or_else(|| "write a short name with no colon, such as `builder`".into())
}

/// A folder on another machine, which only its text can name.
pub fn parse_folder(text: &str) -> Result<PathBuf, &'static str> {
    let path: PathBuf = Path::new(text).components().collect();
    let climbs = path.components().any(|part| part == Component::ParentDir);
    (path.is_absolute() && path.parent().is_some() && !climbs)
        .then_some(path)
        .ok_or("write an absolute path below `/`, with no `..`")
}

pub fn run(common: &Common, gate: &Gate, verb: &Verb) -> Done {
    let path = gate.store.tokens_path();
    match verb {
        Verb::Add(args) => add(common, &path, args),
        Verb::List => list(common, &Tokens::load(&path)?),
        Verb::Revoke { name } => {
            let name = name.strip_prefix("agent:").unwrap_or(name);
            let removed = Tokens::edit(&path, |all| {
                all.extract_if(.., |holder| holder.name == name).count()
            })?;
            if removed == 0 {
                let message =
                    format!("no token is named `{name}`: see `approval serve token list`");
                return Err(Failure::refused("serve-token-unknown", message));
            }
            if common.json {
                print_json(&json!({ "ok": true, "revoked": name }))?;
            } else {
                say!("Revoked the token of {name}.")?;
            }
            SUCCESS
        }
    }
}

fn add(common: &Common, path: &Path, args: &Add) -> Done {
    let name = args.name.id();
    let rights = if args.auditor {
        Rights::Auditor
    } else {
        Rights::Agent {
            actor: args.name.clone(),
            host: args.host.clone(),
            root: args.root.clone(),
            home: args.home.clone(),
        }
    };
    let (token, holder) = Holder::issue(name.into(), rights)?;
    let added = Tokens::edit(path, |all| {
        let is_new = all.iter().all(|other| other.name != name);
        all.extend(is_new.then_some(holder));
        is_new
    })?;
    if !added {
        let message = format!(
            "`{name}` has a token. Choose another name, or run `approval serve token revoke {name}` first"
        );
        return Err(Failure::refused("serve-token-exists", message));
    }
    if common.json {
        print_json(&json!({ "ok": true, "name": name, "token": token }))?;
    } else {
        say!("{token}")?;
        note(format_args!(
            "added a token for {name}. It cannot be shown again"
        ));
    }
    SUCCESS
}

fn list(common: &Common, tokens: &Tokens) -> Done {
    let folder = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
    let row = |holder: &Holder| {
        let (role, facts) = match &holder.rights {
            Rights::Agent {
                host, root, home, ..
            } => ("agent", [host.clone(), folder(root), folder(home)]),
            Rights::Auditor => ("auditor", [None, None, None]),
        };
        let [host, root, home] = facts.map(|fact| fact.unwrap_or("-".into()));
        [holder.name.clone(), role.into(), host, root, home]
    };
    if common.json {
        print_json(&json!({ "ok": true, "tokens": tokens }))?;
    } else if tokens.0.is_empty() {
        say!("No tokens. Issue one with `approval serve token add NAME`.")?;
    } else {
        let heading = ["NAME", "ROLE", "HOST", "ROOT", "HOME"];
        print_listing(heading, tokens.0.iter().map(row))?;
    }
    SUCCESS
}

/// The two tokens that approval.md's server takes from its environment.
pub fn from_environment(actor: &Actor) -> Result<Tokens, Failure> {
    let agent = Rights::Agent {
        actor: actor.clone(),
        host: None,
        root: None,
        home: None,
    };
    let mut tokens = Tokens::default();
    for (name, rights) in [
        ("APPROVAL_SERVE_AGENT_TOKEN", agent),
        ("APPROVAL_SERVE_TENANT_TOKEN", Rights::Auditor),
    ] {
        let Some(token) = variable(name) else {
            continue;
        };
        let token = token.trim();
        if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message = format!(
                "{name} must be one word of at least {SHORTEST_TOKEN} printable ASCII characters"
            );
            return Err(Failure::usage("serve-token-invalid", message));
        }
        if tokens.holder(token).is_some() {
            return Err(Failure::usage(
                "serve-token-invalid",
                format!("{name} must differ from the agent's token"),
            ));
        }
        tokens.0.push(Holder::of(token, name.into(), rights));
    }
    Ok(tokens)
}
