//! A rolling total that does not grow with the number of things counted.

use std::collections::VecDeque;
use std::iter::Sum;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::time::{Timestamp, millis};

const BUCKETS: i64 = 96;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Use {
    pub count: u64,
    /// In millionths of a dollar.
    pub cost: u64,
}

impl Sum for Use {
    fn sum<I: Iterator<Item = Self>>(uses: I) -> Self {
        uses.fold(Self::default(), |a, b| Self {
            count: a.count + b.count,
            cost: a.cost.saturating_add(b.cost),
        })
    }
}

/// Buckets, oldest first.
///
/// A bucket leaves the total with its last entry. So an entry may be counted for a 96th of the
/// period too long, and never for too short a time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally(VecDeque<Bucket>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Bucket {
    /// The time of its last entry.
    last: Timestamp,
    /// That time before the clock was set back. It counts from then too, for a clock that returns.
    former: Option<Timestamp>,
    used: Use,
}

impl Bucket {
    fn is_over(&self, now: Timestamp, period: Duration) -> bool {
        self.former.unwrap_or(self.last).max(self.last) + period <= now
    }

    fn counts(&self, now: Timestamp, period: Duration) -> bool {
        let is_recent = |time: Timestamp| (time..time + period).contains(&now);
        now < self.last + period || self.former.is_some_and(is_recent)
    }
}

impl Tally {
    /// `now` goes back only by [`Self::set_back`], and `period` is the same on every call.
    pub(super) fn add(&mut self, now: Timestamp, cost: u64, period: Duration) {
        let slot = |time: Timestamp| time.millis() / (millis(period) / BUCKETS);
        let entry = Use { count: 1, cost };
        match self.0.back_mut() {
            Some(open) if open.former.is_none() && slot(open.last) == slot(now) => {
                (open.last, open.used) = (now, [open.used, entry].into_iter().sum())
            }
            _ => {
                self.0.retain(|bucket| !bucket.is_over(now, period));
                self.0.push_back(Bucket {
                    last: now,
                    former: None,
                    used: entry,
                });
            }
        }
    }

    /// Makes the entries that are later than `now` count from then.
    pub(super) fn set_back(&mut self, now: Timestamp) {
        for bucket in self.0.iter_mut().filter(|bucket| bucket.last > now) {
            (bucket.former, bucket.last) = (bucket.former.max(Some(bucket.last)), now);
        }
    }

    pub(super) fn total(&self, now: Timestamp, period: Duration) -> Use {
        let counted = self.0.iter().filter(|bucket| bucket.counts(now, period));
        counted.map(|bucket| bucket.used).sum()
    }

    /// Whether nothing in it can count again.
    pub(super) fn is_over(&self, now: Timestamp, period: Duration) -> bool {
        self.0.iter().all(|bucket| bucket.is_over(now, period))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::time::{DAY, MINUTE};

    #[test]
    fn the_total_rolls_and_never_undercounts() {
        let start: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
        let mut tally = Tally::default();
        for minute in 0..5000 {
            let now = start + MINUTE * minute;
            tally.add(now, 2, DAY);
            let (exact, total) = (u64::from(minute + 1).min(1440), tally.total(now, DAY));
            assert!((exact..exact + 15).contains(&total.count) && total.cost == 2 * total.count);
            assert!(tally.0.len() <= 98);
        }
        assert_eq!(tally.total(start + MINUTE * 4999 + DAY, DAY).count, 0);
    }
}
