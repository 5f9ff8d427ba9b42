//! The effects that read files or wait for a lock, each run off the drawing path.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::task::spawn_blocking;

use super::Post;
use super::reader::LATEST_CALLS;
use super::watch::Handle;
use crate::engine::gate::{Answer, Lifetime, Person, ReachKind, Refusal, Review, Subject};
use crate::engine::history::{History, Row};
use crate::engine::log::{self, Position};
use crate::engine::loss::{Probe, losses};
use crate::engine::state::Terms;
use crate::engine::words::counted;
use crate::tui::body::Body;
use crate::tui::item::{Item, Kind};
use crate::tui::message::{Background, Decision, Found, Message, Offer, Reading};
use crate::tui::project::{Asked, Project};

const LOSS_PATIENCE: Duration = Duration::from_secs(2);
/// Rows that are passed over quickly, or answered at once, are not looked into.
const SETTLING: Duration = Duration::from_millis(40);

pub struct Jobs {
    person: Arc<Person>,
    post: Post,
    watcher: Handle,
    readings: Latest,
    searches: Latest,
}

/// Numbers the jobs of one kind, so that each can tell when a newer one has replaced it.
#[derive(Default)]
struct Latest(Arc<AtomicU64>);

impl Latest {
    fn begin(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let (latest, own) = (self.0.clone(), self.0.fetch_add(1, Ordering::SeqCst) + 1);
        move || latest.load(Ordering::SeqCst) != own
    }
}

impl Drop for Latest {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

impl Jobs {
    pub fn new(person: Arc<Person>, post: Post, watcher: Handle) -> Self {
        Self {
            person,
            post,
            watcher,
            readings: Latest::default(),
            searches: Latest::default(),
        }
    }

    pub fn read(&self, item: Item, reading: Reading, columns: u16) {
        let (post, is_replaced) = (self.post.clone(), self.readings.begin());
        spawn_blocking(move || {
            if is_replaced() {
                return;
            }
            let body = Body::read(&item, reading.raw);
            if columns > 0 {
                body.doc.height(columns);
            }
            post.send(awaited(&item));
            post.send(Message::Body(reading, Box::new(body)));
            let Some(asked) = item.asked() else { return };
            std::thread::sleep(SETTLING);
            if !is_replaced() {
                post.send(awaited(&item));
                let background = background(&item.project, asked, &is_replaced);
                if !is_replaced() {
                    post.send(Message::Background(reading.identity, background));
                }
            }
        });
    }

    pub fn check_awaited(&self, item: Item) {
        let post = self.post.clone();
        spawn_blocking(move || post.send(awaited(&item)));
    }

    pub fn propose(&self, item: Item, lifetime: Lifetime) {
        let post = self.post.clone();
        spawn_blocking(move || {
            let Some(asked) = item.asked() else { return };
            post.send(match offers(&item.project, asked, lifetime) {
                Ok(offers) => Message::Offers(item.key(), lifetime, offers),
                Err(cause) => Message::Failed(cause.to_string()),
            });
        });
    }

    pub fn search(&self, projects: Vec<Arc<Project>>, words: Vec<String>) {
        let (post, is_replaced) = (self.post.clone(), self.searches.begin());
        spawn_blocking(move || {
            let mut found = Found::new();
            for project in &projects {
                match search(project, &words, &is_replaced) {
                    Ok(rows) => found.extend(rows.into_values().map(|row| (project.id, row))),
                    Err(cause) => post.send(Message::Failed(cause.to_string())),
                }
            }
            if !is_replaced() {
                post.send(Message::Found(words, found));
            }
        });
    }

    pub fn decide(&self, items: Vec<Item>, decision: Decision, note: Option<String>) {
        let (post, person, watcher) =
            (self.post.clone(), self.person.clone(), self.watcher.clone());
        spawn_blocking(move || {
            let (mut also, mut failed, mut refusal) = (0, Vec::new(), None);
            for item in &items {
                match decide(&person, item, &decision, note.as_deref()) {
                    Ok(others) => also += others,
                    Err(cause) => {
                        failed.push(item.key());
                        refusal.get_or_insert(cause);
                    }
                }
            }
            let words = match refusal {
                None => Ok(report(&items, &decision, also)),
                Some(cause) if items.len() == 1 => Err(format!("Not done: {cause}")),
                Some(cause) => Err(format!(
                    "{} of {} not done: {cause}",
                    failed.len(),
                    items.len()
                )),
            };
            post.send(Message::Decided(words, failed));
            watcher.wake();
        });
    }
}

fn awaited(item: &Item) -> Message {
    let hash = item.asked().and_then(|asked| asked.question.payload_hash);
    Message::Awaited(
        item.key(),
        hash.is_some_and(|hash| item.project.gate.store.is_awaited(hash)),
    )
}

fn background(project: &Project, asked: &Asked, is_replaced: &dyn Fn() -> bool) -> Background {
    let precedents = project
        .gate
        .precedents(&asked.question, project.position, is_replaced)
        .ok();
    let deadline = Instant::now() + LOSS_PATIENCE;
    let probe = Probe {
        host: &project.gate.host,
        out_of_time: &|| is_replaced() || Instant::now() > deadline,
    };
    let asking = asked.asking().filter(|_| asked.is_local());
    Background {
        losses: losses(asking, probe),
        precedents,
    }
}

fn offers(project: &Project, asked: &Asked, lifetime: Lifetime) -> Result<Vec<Offer>, Refusal> {
    let (view, question) = (project.gate.view()?, &asked.question);
    let offer = |kind| {
        let terms = Terms::propose(question, asked.call(), kind, lifetime, view.now);
        let covered = terms
            .as_ref()
            .ok()
            .map(|terms| project.gate.covered(&view, question, terms));
        let covers = covered
            .transpose()?
            .into_iter()
            .flatten()
            .map(|other| other.seq)
            .collect();
        Ok(Offer {
            kind,
            terms: terms.map_err(|why| why.to_string()),
            covers,
        })
    };
    ReachKind::ALL.into_iter().map(offer).collect()
}

/// The latest calls in the whole log that have every one of `words`.
fn search(
    project: &Arc<Project>,
    words: &[String],
    is_replaced: &(dyn Fn() -> bool + Sync),
) -> Result<BTreeMap<u64, Arc<Row>>, Refusal> {
    let (mut history, mut found) = (History::new(LATEST_CALLS), BTreeMap::new());
    let mut consider = |row: &Row| {
        let row = Arc::new(row.clone());
        if (Item {
            project: project.clone(),
            kind: Kind::Call(row.clone()),
        })
        .matches(words)
        {
            found.insert(row.seq, row);
        }
        if found.len() > LATEST_CALLS {
            found.pop_first();
        }
    };
    let store = &project.gate.store;
    let walked = log::walk(
        &store.open_log()?,
        Position::default(),
        project.position.offset,
        |record| {
            history.apply_retiring(record, &mut consider);
            if is_replaced() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        },
    );
    if walked.map_err(|cause| store.unreadable(cause))?.intact != project.position && !is_replaced()
    {
        return Err(Refusal::new(
            "log-corrupt",
            "the log changed under the search. Run `approval log verify`",
        ));
    }
    history.rows().for_each(consider);
    Ok(found)
}

/// Records a decision, and counts the other questions that it settled.
fn decide(
    person: &Person,
    item: &Item,
    decision: &Decision,
    note: Option<&str>,
) -> Result<usize, Refusal> {
    let gate = &item.project.gate;
    match decision {
        Decision::Attest(digest) => gate.attest(person, Some(*digest)).map(|_| 0),
        Decision::Review(review) => gate
            .review(person, item.key().seq, *review, note)
            .map(|_| 0),
        Decision::Answer(answer) => {
            let id = match &item.kind {
                Kind::Question(asked) => &asked.question.id,
                Kind::Standing(standing) => &standing.id,
                _ => "",
            };
            let subject = Subject {
                id,
                shown: item.identity().digest,
            };
            Ok(gate.answer(person, subject, answer, note)?.also.len())
        }
    }
}

fn report(items: &[Item], decision: &Decision, also: usize) -> String {
    let verb = match decision {
        Decision::Answer(Answer::Grant(None)) => "Granted",
        Decision::Answer(Answer::Grant(Some(_))) => "Granted from now on",
        Decision::Answer(Answer::Reject) => "Denied",
        Decision::Answer(Answer::Revoke) => "Revoked",
        Decision::Answer(Answer::Withdraw) => "Withdrew",
        Decision::Review(Review::Ok) => "Passed",
        Decision::Review(Review::Denied) => "Flagged",
        Decision::Attest(_) => "Attested",
    };
    match items {
        [only] if also == 0 => format!("{verb}: {}", only.summary()),
        _ => format!("{verb}: {}", counted(items.len() + also, "question")),
    }
}
