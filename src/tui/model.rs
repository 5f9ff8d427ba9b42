//! Everything that the console knows, and what it last put on screen.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use time::UtcOffset;
use tui_input::Input;

use super::arming::{Arming, Weight};
use super::detail::Detail;
use super::drawn::Drawn;
use super::item::{Item, Key, Kind};
use super::list::List;
use super::message::{Found, Offer, Projects};
use super::project::Project;
use super::text::Text;
use crate::engine::digest::Digest;
use crate::engine::gate::Lifetime;
use crate::engine::state::Status;
use crate::engine::time::{DAY, HOUR, Timestamp};

const NOTICE_TIME: Duration = Duration::from_secs(5);

pub const LIFETIMES: [(Lifetime, &str); 4] = [
    (Lifetime::Session, "this session"),
    (Lifetime::For(HOUR), "1 hour"),
    (Lifetime::For(DAY), "1 day"),
    (Lifetime::UntilRevoked, "until revoked"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Pending,
    Granted,
    History,
    Policy,
}

impl Tab {
    pub const ALL: [Self; 4] = [Self::Pending, Self::Granted, Self::History, Self::Policy];
}

#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub wall: Timestamp,
    pub steady: Instant,
}

pub struct Model {
    pub now: Now,
    pub started: Timestamp,
    pub zone: UtcOffset,
    /// There are none until the registry has been read.
    pub projects: Option<Projects>,
    pub tab: Tab,
    lists: [List; Tab::ALL.len()],
    pub detail: Detail,
    pub zoomed: bool,
    pub dialog: Option<Dialog>,
    pub marked: HashSet<Key>,
    /// The rows whose answer is on its way to the log.
    pub deciding: HashSet<Key>,
    pub search: Option<Search>,
    pub notice: Option<Notice>,
    pub caption: Option<String>,
    /// Unknown in a terminal that does not say.
    pub focused: Option<bool>,
    pub drawn: Drawn,
    pub arming: Arming,
}

pub enum Dialog {
    Help { scroll: usize },
    Filter,
    Note { items: Vec<Item>, input: Input },
    Always(Always),
    Attest(Item, Digest),
}

/// The choice of a standing grant.
pub struct Always {
    pub item: Item,
    pub reach: usize,
    /// An index into [`LIFETIMES`].
    pub lifetime: usize,
    pub offers: Vec<Offer>,
    /// The lifetime that `offers` were made for.
    pub offered: Option<Lifetime>,
}

/// A search of the whole of every log.
pub struct Search {
    pub words: Vec<String>,
    /// There is nothing here until it has ended.
    pub found: Option<Found>,
}

pub struct Notice {
    pub words: Result<Text, String>,
    pub until: Instant,
}

impl Always {
    pub fn lifetime(&self) -> Lifetime {
        LIFETIMES
            .get(self.lifetime)
            .map_or(Lifetime::Session, |it| it.0)
    }

    pub fn offer(&self) -> Option<&Offer> {
        let is_current = self.offered == Some(self.lifetime());
        self.offers.get(self.reach).filter(|_| is_current)
    }
}

impl Model {
    pub fn new(now: Now, zone: UtcOffset) -> Self {
        Self {
            now,
            started: now.wall,
            zone,
            projects: None,
            tab: Tab::Pending,
            lists: Default::default(),
            detail: Detail::default(),
            zoomed: false,
            dialog: None,
            marked: HashSet::new(),
            deciding: HashSet::new(),
            search: None,
            notice: None,
            caption: None,
            focused: None,
            drawn: Drawn::default(),
            arming: Arming::new(now.steady),
        }
    }

    #[expect(clippy::indexing_slicing, reason = "there is a list for each tab")]
    pub fn list_of(&self, tab: Tab) -> &List {
        &self.lists[tab as usize]
    }

    pub fn list(&self) -> &List {
        self.list_of(self.tab)
    }

    #[expect(clippy::indexing_slicing, reason = "there is a list for each tab")]
    pub fn list_mut(&mut self) -> &mut List {
        &mut self.lists[self.tab as usize]
    }

    pub fn projects(&self) -> impl Iterator<Item = &Arc<Project>> {
        self.projects.iter().flat_map(Projects::values)
    }

    pub fn pending(&self) -> usize {
        self.list_of(Tab::Pending).total
    }

    /// Whether something that belongs on screen is still being read.
    pub fn is_loading(&self) -> bool {
        self.projects.is_none()
            || self.projects().any(|project| !project.is_read())
            || (self.tab == Tab::History
                && self
                    .projects()
                    .any(|it| it.calls.is_none() && it.trouble.is_none()))
            || (self.detail.reading.is_some() && self.detail.body.is_none())
    }

    pub fn rows(&self, tab: Tab) -> Vec<Item> {
        let mut rows = Vec::new();
        for project in self.projects() {
            let questions = |status| project.with_status(status).cloned().map(Kind::Question);
            let kinds: Vec<_> = match tab {
                Tab::Pending => questions(Status::Pending).collect(),
                Tab::Granted => {
                    let standing = project.standing.iter().cloned().map(Kind::Standing);
                    questions(Status::Granted).chain(standing).collect()
                }
                Tab::History if self.tab != tab => Vec::new(),
                Tab::History => {
                    let latest = project.calls.as_deref().unwrap_or_default();
                    let first = latest.first().map_or(u64::MAX, |call| call.seq);
                    let found = self
                        .search
                        .iter()
                        .flat_map(|search| search.found.iter().flatten());
                    let older = found.filter(|(id, call)| *id == project.id && call.seq < first);
                    let calls = older
                        .map(|(_, call)| call)
                        .chain(latest)
                        .cloned()
                        .map(Kind::Call);
                    calls
                        .chain(project.samples.iter().cloned().map(Kind::Sample))
                        .collect()
                }
                Tab::Policy => vec![Kind::Policy],
            };
            let project = || project.clone();
            rows.extend(kinds.into_iter().map(|kind| Item {
                project: project(),
                kind,
            }));
        }
        rows.sort_by_key(Item::time);
        if tab == Tab::History {
            rows.reverse();
        }
        rows
    }

    /// Rebuilds every list from the projects.
    pub fn relist(&mut self) {
        let rows = Tab::ALL.map(|tab| (tab, self.rows(tab)));
        let open: HashSet<_> = rows
            .iter()
            .flat_map(|(_, rows)| rows)
            .filter(|row| row.is_pending())
            .map(Item::key)
            .collect();
        self.marked.retain(|key| open.contains(key));
        let is_following = self.is_following();
        for (list, (tab, rows)) in self.lists.iter_mut().zip(rows) {
            list.replace(rows, |left| {
                let key = left.key();
                let is_answerable = !matches!(left.kind, Kind::Call(_) | Kind::Policy);
                if tab != self.tab || !is_answerable || self.deciding.contains(&key) {
                    return None;
                }
                let project = self.projects.as_ref()?.get(&key.project)?.clone();
                let kind = left.kind.clone();
                Some(Item { project, kind })
            });
        }
        if is_following {
            self.list_mut().step(isize::MIN);
        }
    }

    /// While the newest call is selected and not being read, the history keeps to the newest.
    fn is_following(&self) -> bool {
        let is_call = self
            .list()
            .selected()
            .is_some_and(|it| matches!(it.kind, Kind::Call(_)));
        is_call && self.list().position() == 0 && !self.zoomed && self.detail.scroll == 0
    }

    /// Notes what a frame has just put on screen.
    pub fn drew(&mut self, drawn: Drawn, at: Instant) {
        if let Some(lightest) = drawn.unsettles(&self.drawn) {
            self.arming.restart(lightest, at);
        }
        self.detail.seen.body |= drawn.seen.body;
        self.detail.seen.stakes |= drawn.seen.stakes;
        match &mut self.dialog {
            Some(Dialog::Help { scroll }) => *scroll = drawn.most_scroll.min(*scroll),
            _ if drawn.identity.is_none() => {}
            _ => self.detail.scroll = self.detail.scroll.min(drawn.most_scroll),
        }
        self.list_mut().top = drawn.list_top;
        self.drawn = drawn;
    }

    /// Whether an answer of this weight would be taken, were `drawn` on screen.
    pub fn is_armed(&self, weight: Weight, drawn: &Drawn) -> bool {
        let unsettled = drawn.unsettles(&self.drawn);
        self.arming.allows(weight, self.now.steady) && unsettled.is_none_or(|it| weight < it)
    }

    pub fn notify(&mut self, words: Result<Text, String>) {
        let until = self.now.steady + NOTICE_TIME * if words.is_ok() { 1 } else { 2 };
        self.notice = Some(Notice { words, until });
    }

    /// When the screen would next change with no message. An idle console sets no timer.
    pub fn next_tick(&self) -> Option<Instant> {
        let counts_down = matches!(self.tab, Tab::Pending | Tab::Granted) && self.list().total > 0;
        let to_next_second = 1000 - self.now.wall.millis().unsigned_abs() % 1000;
        let second = counts_down.then(|| self.now.steady + Duration::from_millis(to_next_second));
        let arming = self.arming.next(self.now.steady);
        let notice = self.notice.as_ref().map(|notice| notice.until);
        [second, arming, notice].into_iter().flatten().min()
    }
}
