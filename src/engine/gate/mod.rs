//! The one path from a tool call to a verdict, and the things that only a person can do.

mod answer;
mod attempt;
mod attest;
mod binding;
mod classifier;
mod contain;
mod decide;
mod details;
mod draw;
mod enrol;
mod form;
mod founding;
mod handover;
mod invocation;
mod judge;
mod limits;
mod outcome;
mod precedent;
mod records;
mod referral;
mod refusal;
mod repair;
mod review;
mod signed;
mod standing;
mod upkeep;
mod view;
mod window;

use std::path::PathBuf;
use std::sync::Arc;

pub use answer::{Answer, Answered, Subject};
pub use attempt::{Attempt, Caller, Cap, Layout, Patience, Step, Syncing, Wait};
pub use binding::summary;
pub use classifier::Classifier;
pub use details::{Circumstances, Details};
pub use founding::Founded;
pub use invocation::{Described, Invocation};
pub use limits::Measure;
pub use precedent::{Precedent, Precedents};
pub use referral::{Need, Referred};
pub use refusal::Refusal;
pub use review::{Review, SampleDetails};
pub use standing::{Lifetime, ReachKind};
pub use view::View;

use super::actor::{Actor, Role};
use super::log::{Batch, Draft, Head};
use super::signing::Keyring;
use super::store::{self, Ledger, Moment, Store};

/// What the engine is told of the machine that it runs on.
#[derive(Clone)]
pub struct Host {
    pub home: Option<PathBuf>,
    pub temp: Vec<PathBuf>,
    /// This program.
    pub binary: PathBuf,
    pub clock: Arc<dyn Fn() -> Moment + Send + Sync>,
    pub variable: Arc<Variables>,
}

/// Gives an environment variable's value, if it is set and not empty.
pub type Variables = dyn Fn(&str) -> Option<String> + Send + Sync;

/// One project's gate. It holds nothing open, so any number of threads and processes can use one.
#[derive(Clone)]
pub struct Gate {
    pub store: Store,
    pub host: Host,
}

/// Someone who answers, and the surface that they answer on.
#[derive(Clone, Debug)]
pub struct Person {
    actor: Actor,
    channel: &'static str,
    keyring: Keyring,
}

impl Person {
    pub fn new(actor: Actor, channel: &'static str) -> Result<Self, Refusal> {
        if !actor.is(Role::Human) {
            return Err(Refusal::new(
                "actor-not-human",
                format!("`{actor}` is not a person: write `human:<id>`"),
            ));
        }
        Ok(Self {
            actor,
            channel,
            keyring: Keyring::Empty,
        })
    }

    /// The keys are used only in a project that has signers.
    pub fn signing_with(self, keyring: Keyring) -> Self {
        Self { keyring, ..self }
    }

    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Every record of a person's goes through here.
    fn write(&self, batch: &mut Batch, draft: Draft) -> Result<Head, Refusal> {
        Ok(batch.push(Draft {
            channel: Some(self.channel.into()),
            ..draft
        })?)
    }
}

impl Gate {
    pub fn moment(&self) -> Moment {
        (self.host.clock)()
    }

    fn lock(&self) -> Result<Ledger<'_>, store::Error> {
        self.store.lock(|| self.moment())
    }
}
