//! Who wrote a record.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// `human:<id>`, `agent:<id>` or `system:<id>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Actor(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Human,
    Agent,
    System,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not an actor: write `human:<id>` or `agent:<id>`, with at most 128 printable characters"
)]
pub struct NotAnActor(String);

impl Role {
    /// The role in an actor's name.
    pub fn of(actor: &str) -> Option<Self> {
        match actor.split_once(':').filter(|(_, id)| !id.is_empty())?.0 {
            "human" => Some(Self::Human),
            "agent" => Some(Self::Agent),
            "system" => Some(Self::System),
            _ => None,
        }
    }
}

/// An actor's name without its role.
pub fn id_of(actor: &str) -> &str {
    actor.split_once(':').map_or(actor, |(_, id)| id)
}

impl Actor {
    /// The gate, for records that nobody asked for.
    pub fn gate() -> Self {
        Self("system:gate".into())
    }

    pub fn sampler() -> Self {
        Self("system:audit".into())
    }

    pub fn is(&self, role: Role) -> bool {
        Role::of(&self.0) == Some(role)
    }

    pub fn id(&self) -> &str {
        id_of(&self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Actor {
    type Error = NotAnActor;

    fn try_from(name: String) -> Result<Self, NotAnActor> {
        if Role::of(&name).is_some() && name.len() <= 128 && !name.contains(char::is_control) {
            Ok(Self(name))
        } else {
            Err(NotAnActor(name))
        }
    }
}

impl FromStr for Actor {
    type Err = NotAnActor;

    fn from_str(name: &str) -> Result<Self, NotAnActor> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
