//! `approval console`, which is also bare `approval`.

use std::io::{self, IsTerminal};

use super::common::{Common, PersonArgs};
use super::failure::{Done, Failure, SUCCESS};
use super::machine;
use crate::engine::store::Error;
use crate::tui::{Console, Options, Scope};

/// Answer every agent in every project, in one inbox. `--dir` narrows it to one project
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval\n  approval --dir .\n  approval console --notify 'jq -r .project | xargs notify-send approval'"
)]
pub struct Args {
    #[command(flatten)]
    pub flags: Flags,
}

/// What bare `approval` takes too.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// A shell command to run for each new question, with JSON about it on its stdin
    #[arg(long, value_name = "COMMAND")]
    notify: Option<String>,
    #[command(flatten)]
    person: PersonArgs,
}

impl Flags {
    /// The name of one that was given.
    pub fn given(&self) -> Option<&'static str> {
        let flags = [
            ("--notify", self.notify.is_some()),
            ("--as", self.person.actor.is_some()),
            ("--key", self.person.key.is_some()),
        ];
        flags
            .into_iter()
            .find_map(|(name, is_given)| is_given.then_some(name))
    }
}

/// Refuses to go on without a terminal that can be drawn on, and says what to do `instead`.
pub fn require_terminal(what: &str, instead: &str) -> Result<(), Failure> {
    let lack = if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        "its input or output is not one"
    } else if machine::variable("TERM").is_some_and(|term| term == "dumb") {
        "this one (TERM=dumb) cannot be drawn on"
    } else {
        return Ok(());
    };
    Err(Failure::usage(
        "no-terminal",
        format!("{what} needs a terminal, and {lack}. {instead}"),
    ))
}

pub fn run(common: &Common, flags: Flags) -> Done {
    let instead =
        "`approval queue` lists what waits, and `approval grant` and `approval deny` answer it";
    if common.json {
        return Err(Failure::usage(
            "no-terminal",
            format!("the console prints no JSON. {instead}"),
        ));
    }
    require_terminal("the console", instead)?;
    let person = flags.person.person()?;
    let scope = if common.dir.is_some() || common.log.is_some() || common.policy.is_some() {
        let store = common.gate()?.store;
        if !store.is_registered() {
            store.open_log()?;
            return Err(Error::Unregistered(store.location.root).into());
        }
        Scope::One(store)
    } else {
        Scope::All(machine::registry()?)
    };
    Console::new(Options {
        scope,
        person,
        host: machine::host()?,
        notify: flags.notify,
    })
    .run()?;
    SUCCESS
}
