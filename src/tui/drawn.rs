//! What a frame held. Answers bind to this, never to what has arrived since.

use super::arming::Weight;
use super::detail::Seen;
use super::item::Identity;
use super::message::Decision;
use crate::engine::digest::Digest;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drawn {
    /// The row whose detail was on screen.
    pub identity: Option<Identity>,
    /// The hash of the verified bytes that the detail showed.
    pub bound: Option<Digest>,
    /// The detail's revision, unless some of it was still being read.
    pub revision: Option<usize>,
    pub seen: Seen,
    /// How far to scroll for the next part that a grant waits for, while one has yet to be seen.
    pub stop: Option<usize>,
    /// The keys answered the marked rows, and not the selected one.
    pub has_marks: bool,
    /// The decision that a dialog showed in full.
    pub proposal: Option<Decision>,
    pub list_top: usize,
    pub columns: u16,
    pub page: usize,
    pub most_scroll: usize,
    pub hunks: Vec<usize>,
}

/// Why what a detail shows cannot be granted or attested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hindrance {
    Unfinished,
    Unshown,
    Unread,
}

impl Drawn {
    /// The lightest answer that would mean something else in this frame than in the one `before`.
    pub fn unsettles(&self, before: &Self) -> Option<Weight> {
        let subject = |it: &Self| (it.identity, it.has_marks, it.proposal.is_some());
        let content = |it: &Self| (it.bound, it.revision.unwrap_or(0));
        if !self.has_marks && subject(self) != subject(before) {
            Some(Weight::Refusal)
        } else {
            (content(self) != content(before)).then_some(Weight::Grant)
        }
    }

    /// The hash of the bytes on screen, once all that must be seen of them has been.
    pub fn read_in_full(&self) -> Result<Digest, Hindrance> {
        match (self.bound, self.revision, self.stop) {
            (Some(_), _, Some(_)) => Err(Hindrance::Unread),
            (_, None, _) => Err(Hindrance::Unfinished),
            (bound, ..) => bound.ok_or(Hindrance::Unshown),
        }
    }
}
