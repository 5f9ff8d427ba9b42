//! What the console knows of one project at one moment.

use std::path::Path;
use std::sync::Arc;

use crate::engine::class::Class;
use crate::engine::classify::Finding;
use crate::engine::digest::Digest;
use crate::engine::gate::{Circumstances, Details, Gate, Measure, SampleDetails};
use crate::engine::history::Row;
use crate::engine::log::Position;
use crate::engine::policy::{self, Policy};
use crate::engine::state::{Attestation, Question, Standing, Status, Streak, Window};
use crate::engine::time::Timestamp;

pub type ProjectId = usize;

#[derive(Clone)]
pub struct Project {
    pub id: ProjectId,
    pub gate: Gate,
    /// The end of the verified records.
    pub position: Position,
    /// Those that are open or lately settled, oldest first.
    pub questions: Vec<Arc<Asked>>,
    pub standing: Vec<Arc<Standing>>,
    pub samples: Vec<Arc<SampleDetails>>,
    /// The latest, once the history has been asked for.
    pub calls: Option<Vec<Arc<Row>>>,
    /// There are none until the log has been read.
    pub rules: Option<Arc<Rules>>,
    /// Why the log cannot be used. The rest is then as it was last verified, and is only shown.
    pub trouble: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Asked {
    pub question: Question,
    pub status: Status,
    pub deadline: Option<Timestamp>,
    pub details: Arc<Details>,
}

/// The policy on disk, and how things stand under it.
pub struct Rules {
    pub loaded: Result<Policy, policy::Error>,
    /// Of the file, whether or not it loads.
    pub digest: Option<Digest>,
    pub is_attested: bool,
    pub attestation: Option<Attestation>,
    pub window: Option<Window>,
    pub budgets: Vec<Measure>,
    pub floors: Vec<Streak>,
}

impl Project {
    pub fn unread(id: ProjectId, gate: Gate) -> Self {
        Self {
            id,
            gate,
            position: Position::default(),
            questions: Vec::new(),
            standing: Vec::new(),
            samples: Vec::new(),
            calls: None,
            rules: None,
            trouble: None,
        }
    }

    pub fn root(&self) -> &Path {
        &self.gate.store.location.root
    }

    pub fn name(&self) -> String {
        file_name(self.root())
    }

    pub fn policy_name(&self) -> String {
        file_name(&self.gate.store.location.policy)
    }

    pub fn is_read(&self) -> bool {
        self.rules.is_some() || self.trouble.is_some()
    }

    pub fn attested(&self) -> Option<&Policy> {
        self.rules.as_ref()?.attested()
    }

    pub fn question(&self, seq: u64) -> Option<&Arc<Asked>> {
        let at = self
            .questions
            .binary_search_by_key(&seq, |it| it.question.seq);
        self.questions.get(at.ok()?)
    }

    pub fn with_status(&self, status: Status) -> impl Iterator<Item = &Arc<Asked>> {
        self.questions.iter().filter(move |it| it.status == status)
    }

    /// A path on this machine, with the home folder as `~`.
    pub fn tilde(&self, path: &Path) -> String {
        let home = self.gate.host.home.as_deref();
        match home.and_then(|home| path.strip_prefix(home).ok()) {
            Some(inside) => format!("~/{}", inside.display()),
            None => path.display().to_string(),
        }
    }

    /// A path on this machine, from the project's root if it is inside.
    pub fn relative(&self, path: &Path) -> String {
        match path.strip_prefix(self.root()) {
            Ok(inside) if inside != Path::new("") => inside.display().to_string(),
            _ => self.tilde(path),
        }
    }
}

fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or(path.as_os_str());
    name.to_string_lossy().into()
}

impl Asked {
    pub fn call(&self) -> Option<&Circumstances> {
        self.details.circumstances.as_ref()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.call().into_iter().flat_map(|call| &call.findings)
    }

    pub fn asks(&self, class: &Class) -> bool {
        self.question.classes().any(|asking| asking == class)
    }

    /// The findings that made it a question.
    pub fn asking(&self) -> impl Iterator<Item = &Finding> {
        self.findings().filter(|finding| self.asks(&finding.class))
    }

    /// Whether its paths name files on this machine.
    pub fn is_local(&self) -> bool {
        self.call().is_some_and(|call| call.host.is_none())
    }
}

impl Rules {
    pub fn attested(&self) -> Option<&Policy> {
        self.loaded.as_ref().ok().filter(|_| self.is_attested)
    }

    /// Why nothing is allowed, if that is so.
    pub fn fault(&self) -> Option<&'static str> {
        match (&self.loaded, &self.attestation) {
            _ if self.attested().is_some() => None,
            (Err(_), _) => Some("does not load"),
            (Ok(policy), Some(attested)) if policy.digest != attested.sha256 => Some("has changed"),
            _ => Some("is not attested"),
        }
    }
}
