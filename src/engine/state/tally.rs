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

/// Buckets, oldest first, each with the time of its last entry.
///
/// A bucket leaves the total with its last entry. So an entry may be counted for a 96th of the
/// period too long, and never for too short a time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally(VecDeque<(Timestamp, Use)>);

impl Tally {
    /// `now` goes back only by [`Self::set_back`], and `period` is the same on every call.
    pub(super) fn add(&mut self, now: Timestamp, cost: u64, period: Duration) {
        let bucket = |time: Timestamp| time.millis() / (millis(period) / BUCKETS);
        let entry = Use { count: 1, cost };
        match self.0.back_mut() {
            Some((last, used)) if bucket(*last) == bucket(now) => {
                (*last, *used) = (now, [*used, entry].into_iter().sum())
            }
            _ => {
                self.0.retain(|(last, _)| *last + period > now);
                self.0.push_back((now, entry));
            }
        }
    }

    /// Makes the entries that are later than `now` one entry of that time.
    pub(super) fn set_back(&mut self, now: Timestamp) {
        let earlier = self.0.partition_point(|(last, _)| *last <= now);
        let later: Use = self.0.drain(earlier..).map(|(_, used)| used).sum();
        self.0.extend((later.count > 0).then_some((now, later)));
    }

    pub(super) fn total(&self, now: Timestamp, period: Duration) -> Use {
        let start = now - period;
        self.0
            .iter()
            .filter(|(last, _)| *last > start)
            .map(|(_, used)| *used)
            .sum()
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
