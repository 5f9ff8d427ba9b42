//! The effects that read files or wait for a lock, each run off the drawing path.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::task::spawn_blocking;

use super::reader::LATEST_CALLS;
use super::watch::Handle;
use super::{Post, decide};
use crate::engine::gate::{Lifetime, Person, ReachKind, Refusal};
use crate::engine::history::Row;
use crate::engine::loss::{Probe, losses};
use crate::engine::state::Terms;
use crate::engine::store;
use crate::tui::body::{Basis, Body};
use crate::tui::item::{Item, Kind};
use crate::tui::message::{Decision, Found, Learned, Message, Offer, Reading, Stakes};
use crate::tui::project::{Asked, Project};

const LOSS_PATIENCE: Duration = Duration::from_secs(2);
/// What is at stake is found out again this often, or so seldom that it takes this share of the time.
const STAKES_LAST: Duration = Duration::from_secs(2);
const STAKES_SHARE: u32 = 20;
/// Rows that are passed over quickly are not looked into.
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
        self.0.fetch_add(1, Ordering::SeqCst);
        self.join()
    }

    /// For a job that ends with the latest one.
    fn join(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let (latest, own) = (self.0.clone(), self.0.load(Ordering::SeqCst));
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

    /// Gives a way to tell the model what is learned for `reading`.
    fn teller(&self, reading: Reading) -> impl Fn(Learned) + use<> {
        let post = self.post.clone();
        move |learned| post.send(Message::Learned(reading, learned))
    }

    pub fn read(&self, item: Item, reading: Reading, columns: u16) {
        let (tell, is_replaced) = (self.teller(reading), self.readings.begin());
        spawn_blocking(move || {
            (!is_replaced()).then_some(())?;
            let body = body(&item, reading, columns);
            tell(awaited(&item));
            tell(body);
            let (asked, project) = (item.asked()?, &item.project);
            std::thread::sleep(SETTLING);
            (!is_replaced()).then_some(())?;
            tell(awaited(&item));
            tell(stakes(&item, &is_replaced)?);
            let precedents =
                project
                    .gate
                    .precedents(&asked.question, project.position, &is_replaced);
            let precedents = precedents.ok().filter(|_| !is_replaced())?;
            tell(Learned::Precedents(precedents));
            Some(())
        });
    }

    pub fn recheck(&self, item: Item, reading: Reading, basis: Basis, columns: u16) {
        let tell = self.teller(reading);
        spawn_blocking(move || {
            tell(awaited(&item));
            if basis.is_stale() {
                tell(body(&item, reading, columns));
            }
        });
    }

    pub fn weigh(&self, item: Item, reading: Reading) {
        let (tell, is_replaced) = (self.teller(reading), self.readings.join());
        spawn_blocking(move || stakes(&item, &is_replaced).map(tell));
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
            post.send(decide::all(&person, &items, &decision, note.as_deref()));
            watcher.wake();
        });
    }
}

/// Wraps it too, which for a long one would hold up a frame.
fn body(item: &Item, reading: Reading, columns: u16) -> Learned {
    let body = Body::read(item, reading.raw);
    if columns > 0 {
        body.doc.height(columns);
    }
    Learned::Body(Box::new(body))
}

fn awaited(item: &Item) -> Learned {
    let hash = item.asked().and_then(|asked| asked.question.payload_hash);
    Learned::Awaited(hash.is_some_and(|hash| item.project.gate.store.is_awaited(hash)))
}

/// There is nothing to tell once the job is replaced, since it has then stopped short.
fn stakes(item: &Item, is_replaced: &dyn Fn() -> bool) -> Option<Learned> {
    let (asked, started) = (item.asked()?, Instant::now());
    let probe = Probe {
        host: &item.project.gate.host,
        out_of_time: &|| is_replaced() || started.elapsed() > LOSS_PATIENCE,
    };
    let losses = losses(asked.asking().filter(|_| asked.is_local()), probe);
    let lasts = STAKES_LAST.max(started.elapsed() * STAKES_SHARE);
    let stale_at = (!losses.is_empty()).then(|| Instant::now() + lasts);
    (!is_replaced()).then_some(Learned::Stakes(Stakes { losses, stale_at }))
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
) -> Result<BTreeMap<u64, Arc<Row>>, store::Error> {
    let mut found = BTreeMap::new();
    project.gate.each_call(|row| {
        let row = Arc::new(row.clone());
        let item = Item {
            project: project.clone(),
            kind: Kind::Call(row.clone()),
        };
        if !is_replaced() && item.matches(words) {
            found.insert(row.seq, row);
        }
        if found.len() > LATEST_CALLS {
            found.pop_first();
        }
    })?;
    Ok(found)
}
