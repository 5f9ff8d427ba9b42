//! Makes the terms of a standing grant from a question, and settles the others that they cover.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use super::form::goes_by_arguments;
use super::{Circumstances, Gate, Refusal, View};
use crate::engine::class::Class;
use crate::engine::classify::{Finding, Target};
use crate::engine::state::{Question, Reach, Status, Terms};
use crate::engine::time::Timestamp;

/// No harness reports the end of a session for certain, and the state holds live things only.
const LONGEST_SESSION: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReachKind {
    Bytes,
    Rule,
    Folder,
    Host,
}

impl ReachKind {
    pub const ALL: [Self; 4] = [Self::Bytes, Self::Rule, Self::Folder, Self::Host];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bytes => "exact",
            Self::Rule => "rule",
            Self::Folder => "folder",
            Self::Host => "host",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Session,
    For(Duration),
    UntilRevoked,
}

fn cannot(why: impl std::fmt::Display) -> Refusal {
    Refusal::new(
        "standing-not-possible",
        format!("this grant cannot stand that way: {why}"),
    )
}

/// The findings that ask, if all of them are known.
fn asking<'a>(question: &Question, call: &'a Circumstances) -> Option<Vec<&'a Finding>> {
    let findings: Vec<_> = call
        .findings
        .iter()
        .filter(|finding| question.classes().any(|class| *class == finding.class))
        .collect();
    let each_class = question
        .classes()
        .all(|class| findings.iter().any(|finding| finding.class == *class));
    (call.unlisted == 0 && each_class).then_some(findings)
}

impl Terms {
    /// The terms that would make a grant of `question` stand. Show them before they are granted.
    pub fn propose(
        question: &Question,
        call: Option<&Circumstances>,
        kind: ReachKind,
        lifetime: Lifetime,
        now: Timestamp,
    ) -> Result<Self, Refusal> {
        let (call, hash) = call
            .zip(question.payload_hash)
            .ok_or_else(|| cannot("approval.md asked it"))?;
        if let Some(class) = question.classes().find(|class| !Self::may_cover(class)) {
            return Err(cannot(format_args!("{class} is asked about every time")));
        }
        if call.floor.is_some() {
            return Err(cannot("it asks because calls keep failing"));
        }
        let findings = || match asking(question, call) {
            _ if question.classes().any(|class| *class == Class::EXEC_OPAQUE) => {
                Err(cannot("unreadable code can stand only by its exact bytes"))
            }
            findings => findings
                .ok_or_else(|| cannot("it does too many things to stand but by its exact bytes")),
        };
        let reach = match kind {
            ReachKind::Bytes => Reach::Bytes(hash),
            ReachKind::Rule if question.classes().any(goes_by_arguments) => {
                findings()?;
                if call.forms.is_empty() {
                    return Err(cannot("its request does not say what kind of call it is"));
                }
                if call.forms.iter().any(|form| form.text.is_none()) {
                    return Err(cannot("another call of its kind could do far more harm"));
                }
                Reach::Forms(call.forms.clone())
            }
            ReachKind::Rule => {
                let rules: BTreeSet<_> = findings()?
                    .iter()
                    .map(|finding| (finding.class.clone(), finding.rule.to_string()))
                    .collect();
                Reach::Rules(rules.into_iter().collect())
            }
            ReachKind::Folder => Reach::Folder(
                folder(&findings()?, call)
                    .ok_or_else(|| cannot("it does not stay within one folder"))?,
            ),
            ReachKind::Host => Reach::Hosts(
                hosts(&findings()?).ok_or_else(|| cannot("not all of it goes to a known host"))?,
            ),
        };
        let (session, until) = match lifetime {
            Lifetime::Session => (
                Some(
                    call.session
                        .clone()
                        .ok_or_else(|| cannot("the call names no session"))?,
                ),
                Some(now + LONGEST_SESSION),
            ),
            Lifetime::For(duration) => (None, Some(now + duration)),
            Lifetime::UntilRevoked => (None, None),
        };
        Ok(Self {
            classes: question.classes().cloned().collect(),
            reach,
            session,
            until,
        })
    }
}

/// The deepest folder that holds every target, other than the root.
fn folder(findings: &[&Finding], call: &Circumstances) -> Option<String> {
    let paths = findings.iter().map(|finding| match &finding.target {
        Some(Target::Path(path)) => Some(Path::new(path)),
        _ => None,
    });
    let paths: Vec<_> = paths.collect::<Option<_>>()?;
    let first = paths.first()?;
    let is_folder = call.host.is_none() && first.is_dir();
    let common = first
        .ancestors()
        .skip(usize::from(!is_folder))
        .find(|folder| paths.iter().all(|path| path.starts_with(folder)))?;
    common.parent().and(common.to_str()).map(String::from)
}

fn hosts(findings: &[&Finding]) -> Option<Vec<String>> {
    let hosts = findings.iter().map(|finding| match &finding.target {
        Some(Target::Host(host)) => Some(host.clone()),
        _ => None,
    });
    Some(
        hosts
            .collect::<Option<BTreeSet<_>>>()?
            .into_iter()
            .collect(),
    )
}

impl Gate {
    /// The other waiting questions that a grant of `question` on `terms` would settle.
    pub fn covered<'v>(
        &self,
        view: &'v View,
        question: &Question,
        terms: &Terms,
    ) -> Result<Vec<&'v Question>, Refusal> {
        let (log, mut pending) = (self.store.open_log()?, view.with_status(Status::Pending));
        pending.retain(|other| self.covers(&log, question, terms, other));
        Ok(pending)
    }

    pub(super) fn covers(
        &self,
        log: &File,
        question: &Question,
        terms: &Terms,
        other: &Question,
    ) -> bool {
        let covered = || {
            let (call, hash) = (
                self.details(log, &other.line).ok()?.circumstances?,
                other.payload_hash?,
            );
            let each = asking(other, &call)?
                .iter()
                .all(|finding| terms.cover(finding, (hash, &call.forms), call.session.as_deref()));
            Some(each && call.floor.is_none())
        };
        other.seq != question.seq && other.actor == question.actor && covered() == Some(true)
    }
}
