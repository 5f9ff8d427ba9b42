//! What the model is told, and what it asks the edge to do.

use std::sync::Arc;
use std::time::Instant;

use crossterm::event::KeyEvent;

use super::body::{Basis, Body};
use super::item::{Identity, Item, Key};
use super::project::{Project, ProjectId};
use super::text::Text;
use crate::engine::digest::Digest;
use crate::engine::gate::{Answer, Lifetime, Precedents, ReachKind, Review};
use crate::engine::history::Row;
use crate::engine::loss::Loss;
use crate::engine::state::Terms;

pub enum Message {
    Key(KeyEvent),
    Paste(String),
    Focus(bool),
    /// Time has passed, or the window has another size.
    Tick,
    /// The projects that are watched now. Each is then read, and sent again.
    Watching(Vec<Arc<Project>>),
    Project(Arc<Project>),
    Learned(Reading, Learned),
    Offers(Key, Lifetime, Vec<Offer>),
    /// What came of a decision: what to say, and the rows that it failed on.
    Decided(Result<Text, String>, Vec<Key>),
    Found(Vec<String>, Found),
    Failed(String),
    Caption(String),
}

/// Which form of which bytes a body shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    pub identity: Identity,
    pub raw: bool,
}

/// What a job found out about the selected row.
pub enum Learned {
    Body(Box<Body>),
    Awaited(bool),
    Stakes(Stakes),
    Precedents(Precedents),
}

/// What a call would destroy.
#[derive(Debug, Default)]
pub struct Stakes {
    pub losses: Vec<Loss>,
    /// When to find out again.
    pub stale_at: Option<Instant>,
}

/// One reach that a standing grant could have.
#[derive(Clone, Debug)]
pub struct Offer {
    pub kind: ReachKind,
    /// The terms, or why there can be none.
    pub terms: Result<Terms, String>,
    /// The `seq` of each other waiting question that they cover.
    pub covers: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Answer(Answer),
    Review(Review),
    Attest(Digest),
}

pub enum Effect {
    Read(Item, Reading),
    /// Sees whether a hook still waits, and reads the body again if its basis has changed.
    Recheck(Item, Reading, Basis),
    /// Finds out again what is at stake.
    Weigh(Item, Reading),
    Propose(Item, Lifetime),
    Decide {
        items: Vec<Item>,
        decision: Decision,
        note: Option<String>,
    },
    /// These questions are new.
    Announce(Vec<Item>),
    FollowHistory,
    Search(Vec<Arc<Project>>, Vec<String>),
    Suspend,
    Repaint,
    Quit,
}

/// The projects, by id.
pub type Projects = std::collections::BTreeMap<ProjectId, Arc<Project>>;

/// The calls that a search found, oldest first in each project.
pub type Found = Vec<(ProjectId, Arc<Row>)>;
