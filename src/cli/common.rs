//! The flags that verbs share: which store, and which person.

use std::path::{self, Path, PathBuf};
use std::{env, io};

use super::failure::Failure;
use super::keys;
use super::machine::{self, variable};
use crate::engine::actor::Actor;
use crate::engine::gate::{Gate, Person};
use crate::engine::harness::AGENT_MARKERS;
use crate::engine::store::{Location, Store, find_root};

const HEADING: &str = "Common options";

#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct Common {
    /// The project [default: the nearest folder with a store, from here upwards]
    #[arg(long, global = true, value_name = "FOLDER", help_heading = HEADING)]
    pub dir: Option<PathBuf>,
    /// The policy file [default: APPROVAL.md in the project]
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    pub policy: Option<PathBuf>,
    /// The log [default: .approval/log/events.jsonl in the project]
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    pub log: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true, help_heading = HEADING)]
    pub json: bool,
}

impl Common {
    pub fn gate(&self) -> Result<Gate, Failure> {
        self.gate_found_by(find_root)
    }

    /// `find` gives the root from the working directory, when `--dir` does not.
    pub fn gate_found_by(&self, find: fn(&Path) -> PathBuf) -> Result<Gate, Failure> {
        let root = match &self.dir {
            Some(dir) => resolved(dir)?,
            None => find(&env::current_dir()?),
        };
        // The file itself may be a link, and the store is where its name is.
        let file =
            |given: &Option<PathBuf>, usual| given.as_deref().map_or(Ok(usual), in_resolved_folder);
        let usual = Location::at(root);
        let location = Location {
            policy: file(&self.policy, usual.policy)?,
            log: file(&self.log, usual.log)?,
            root: usual.root,
        };
        Ok(Gate {
            store: Store::new(location, machine::registry()?),
            host: machine::host()?,
        })
    }
}

/// A path that is not there keeps its name, for the error that follows.
pub fn resolved(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| in_resolved_folder(path))
}

/// Leaves the last name as it is, even if that is a link.
fn in_resolved_folder(path: &Path) -> io::Result<PathBuf> {
    let path = path::absolute(path)?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Ok(resolved(folder)?.join(name)),
        _ => Ok(path),
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct PersonArgs {
    /// Who you are, as human:<id> [default: APPROVAL_HUMAN, or your login name]
    #[arg(long = "as", value_name = "ACTOR")]
    pub actor: Option<String>,
    /// The SSH key to sign with, where the policy has signers [default: one in your ssh-agent]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
}

impl PersonArgs {
    /// The person who runs a person's verb.
    pub fn person(&self) -> Result<Person, Failure> {
        refuse_agents()?;
        let named = self.actor.clone().or_else(|| variable("APPROVAL_HUMAN"));
        let login = || variable("USER").or_else(|| variable("LOGNAME"));
        let name = named
            .or_else(login)
            .unwrap_or_else(|| format!("uid-{}", rustix::process::getuid().as_raw()));
        let name = if name.contains(':') {
            name
        } else {
            format!("human:{name}")
        };
        let person = Person::new(parse_actor(&name)?, "cli")?;
        Ok(person.signing_with(keys::keyring(self.key.as_deref())?))
    }
}

pub fn parse_actor(name: &str) -> Result<Actor, Failure> {
    name.parse()
        .map_err(|error| Failure::usage("actor-invalid", error))
}

/// Stops a person's verb in an agent's shell.
pub fn refuse_agents() -> Result<(), Failure> {
    match AGENT_MARKERS
        .iter()
        .find(|marker| variable(marker).is_some())
    {
        None => Ok(()),
        Some(marker) => Err(Failure::refused(
            "actor-not-human",
            format!(
                "only a person can do this, and {marker} marks this shell as an agent's. Run it in a terminal of your own"
            ),
        )),
    }
}
