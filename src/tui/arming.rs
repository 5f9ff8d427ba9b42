//! How long the keys that answer must wait, so that each lands on what the person has looked at.

use std::time::{Duration, Instant};

/// How long something must have been on screen before it can be answered.
const LOOK: Duration = Duration::from_millis(600);
/// The quiet that must follow an answering key. It outlasts the 660 ms that X11, the slowest, waits
/// before it repeats a held key.
const AFTER_A_PRESS: Duration = Duration::from_millis(700);

/// A grant waits for all that a refusal waits for, and more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Refusal,
    Grant,
}

/// When each weight of answer can next be given.
pub struct Arming {
    refusal: Instant,
    grant: Instant,
}

impl Arming {
    pub fn new(now: Instant) -> Self {
        Self {
            refusal: now + LOOK,
            grant: now + LOOK,
        }
    }

    pub fn allows(&self, weight: Weight, now: Instant) -> bool {
        match weight {
            Weight::Refusal => now >= self.refusal,
            Weight::Grant => now >= self.grant,
        }
    }

    /// Makes answers of this weight or more wait for another look.
    pub fn restart(&mut self, lightest: Weight, now: Instant) {
        self.hold(lightest, now + LOOK);
    }

    /// Whether a key may answer. The wait starts again either way, so a held key answers once at most.
    pub fn press(&mut self, weight: Weight, now: Instant) -> bool {
        let is_armed = self.allows(weight, now);
        self.hold(Weight::Refusal, now + AFTER_A_PRESS);
        is_armed
    }

    /// When the next wait ends.
    pub fn next(&self, now: Instant) -> Option<Instant> {
        [self.refusal, self.grant].into_iter().find(|at| *at > now)
    }

    fn hold(&mut self, lightest: Weight, until: Instant) {
        self.grant = self.grant.max(until);
        if lightest == Weight::Refusal {
            self.refusal = self.refusal.max(until);
        }
    }
}
