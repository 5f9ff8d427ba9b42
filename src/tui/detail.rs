//! What has been read about the selected row, and how it is kept true while the disk changes.

use std::time::Instant;

use super::body::Body;
use super::item::Item;
use super::message::{Effect, Learned, Reading, Stakes};
use crate::engine::gate::Precedents;
use crate::engine::loss::Loss;

#[derive(Default)]
pub struct Detail {
    pub reading: Option<Reading>,
    pub body: Option<Box<Body>>,
    pub stakes: Option<Stakes>,
    pub precedents: Option<Precedents>,
    pub awaited: Option<bool>,
    pub scroll: usize,
    pub seen: Seen,
    /// Counts the times that there was something new to look at.
    pub revision: usize,
}

/// Which of the parts that a grant waits for have had their last row on screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seen {
    pub body: bool,
    pub stakes: bool,
}

impl Detail {
    pub fn is_raw(&self) -> bool {
        self.reading.is_some_and(|reading| reading.raw)
    }

    pub fn losses(&self) -> &[Loss] {
        self.stakes.as_ref().map_or(&[], |stakes| &stakes.losses)
    }

    /// Takes what a job found out, and says whether that contradicts what was known.
    pub fn learn(&mut self, about: Reading, learned: Learned) -> bool {
        if self.reading != Some(about) {
            return false;
        }
        match learned {
            Learned::Awaited(awaited) => self.awaited = Some(awaited),
            Learned::Precedents(precedents) => self.precedents = Some(precedents),
            Learned::Body(body) => {
                let is_news = self.body.as_ref().is_some_and(|it| !it.reads_like(&body));
                self.body = Some(body);
                self.seen.body &= !is_news;
                self.revision += usize::from(is_news);
                return is_news;
            }
            Learned::Stakes(stakes) => {
                let had_losses = !self.losses().is_empty();
                let is_news = self.losses() != stakes.losses;
                self.stakes = Some(stakes);
                self.seen.stakes &= !is_news;
                self.revision += usize::from(is_news);
                return is_news && had_losses;
            }
        }
        false
    }

    /// Asks for a new look at whatever may have changed about `item`, which is the selected question.
    pub fn refresh(&mut self, item: &Item, now: Instant) -> Vec<Effect> {
        let (Some(reading), Some(body)) = (self.reading, &self.body) else {
            return Vec::new();
        };
        let mut effects = vec![Effect::Recheck(item.clone(), reading, body.basis.clone())];
        let stakes = self.stakes.as_mut();
        let due = stakes.and_then(|stakes| stakes.stale_at.take_if(|at| *at <= now));
        effects.extend(due.map(|_| Effect::Weigh(item.clone(), reading)));
        effects
    }
}
