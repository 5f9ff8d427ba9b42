//! The log a page at a time, for a reader that holds its place by a record's hash.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::engine::digest::Digest;
use crate::engine::gate::Gate;
use crate::engine::log::{self, End, Position};
use crate::engine::store;

const PAGE_BYTES: u64 = 4 << 20;
const BOOKMARKS: usize = 64;

/// Remembers where recent pages ended, so that following a long log does not read it again for each.
#[derive(Default)]
pub struct Pager(VecDeque<Position>);

#[derive(Serialize)]
pub struct Page {
    records: Vec<Box<RawValue>>,
    cursor: Cursor,
    caught_up: bool,
}

/// The last record that a reader has.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Cursor {
    pub seq: u64,
    pub hash: Option<Digest>,
}

impl From<Position> for Cursor {
    fn from(place: Position) -> Self {
        Self {
            seq: place.records(),
            hash: place.head.map(|head| head.hash),
        }
    }
}

impl Pager {
    /// At most `limit` verified records. There is no page if the log does not go on from `cursor`.
    pub fn after(
        &mut self,
        gate: &Gate,
        cursor: Cursor,
        limit: usize,
    ) -> Result<Option<Page>, store::Error> {
        let end = gate.view()?.state.position;
        let is_cursor = |place: &Position| cursor == (*place).into();
        let known = self.0.iter().filter(|place| place.offset < end.offset);
        let start = known
            .copied()
            .chain([end])
            .find(is_cursor)
            .unwrap_or_default();

        let (mut found, mut records) = (Some(start).filter(is_cursor), Vec::new());
        let walked = log::walk(&gate.store.open_log()?, start, end.offset, |record| {
            let is_done = match found {
                None => {
                    found = Some(record.after()).filter(is_cursor);
                    found.is_none() && record.seq >= cursor.seq
                }
                Some(found) => {
                    records.push(RawValue::from_string(record.json().into()));
                    records.len() >= limit || record.bytes.end - found.offset >= PAGE_BYTES
                }
            };
            if is_done {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let walked = walked.map_err(|cause| gate.store.unreadable(cause))?;
        let records = records.into_iter().collect::<Result<_, _>>();
        let (Some(_), End::Clean, Ok(records)) = (found, walked.end, records) else {
            return Ok(None);
        };
        let last = walked.intact;
        if !self.0.contains(&last) {
            self.0.push_front(last);
            self.0.truncate(BOOKMARKS);
        }
        Ok(Some(Page {
            records,
            cursor: last.into(),
            caught_up: last == end,
        }))
    }
}
