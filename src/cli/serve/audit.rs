//! The auditors' routes: the log, a page at a time, and the status.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use super::Server;
use super::door::Visit;
use super::refusal::Refusal;
use crate::cli::status;
use crate::engine::controller::Rights;
use crate::engine::digest::Digest;
use crate::engine::gate::Gate;
use crate::engine::log::{self, End, Position};
use crate::engine::store;

const USUAL_RECORDS: usize = 200;
const MOST_RECORDS: usize = 1000;
const PAGE_BYTES: u64 = 4 << 20;
const BOOKMARKS: usize = 64;

/// Where recent pages ended, so that following a long log does not read it again for each page.
/// Its lock also keeps auditors to one thread between them.
#[derive(Default)]
pub struct Archive(Arc<Mutex<VecDeque<Position>>>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    #[serde(default)]
    from: u64,
    cursor_hash: Option<Digest>,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Page {
    records: Vec<Box<RawValue>>,
    cursor: Cursor,
    caught_up: bool,
}

#[derive(Serialize)]
struct Cursor {
    seq: u64,
    hash: Option<Digest>,
}

pub async fn status(
    State(server): State<Arc<Server>>,
    Extension(visit): Extension<Visit>,
) -> Result<Json<Value>, Refusal> {
    admit(&visit)?;
    consult(server, |gate, _| Ok(status::to_json(gate, &gate.view()?))).await
}

pub async fn follow(
    State(server): State<Arc<Server>>,
    Extension(visit): Extension<Visit>,
    wanted: Result<Query<Wanted>, QueryRejection>,
) -> Result<Json<Page>, Refusal> {
    admit(&visit)?;
    let invalid =
        |cause: &str| Refusal::new(StatusCode::BAD_REQUEST, "serve-invalid-cursor", cause);
    let Query(wanted) = wanted.map_err(|cause| invalid(&cause.to_string()))?;
    if (wanted.from > 0) != wanted.cursor_hash.is_some() {
        return Err(invalid(
            "`from` and `cursor_hash` go together: pass the `cursor` of the last page, or neither",
        ));
    }
    if wanted
        .limit
        .is_some_and(|limit| !(1..=MOST_RECORDS).contains(&limit))
    {
        return Err(invalid(&format!("`limit` is from 1 to {MOST_RECORDS}")));
    }
    consult(server, move |gate, bookmarks| {
        page(gate, bookmarks, &wanted)
    })
    .await
}

fn admit(visit: &Visit) -> Result<(), Refusal> {
    let message = "an agent's token cannot read the log. Issue an auditor's with `approval serve token add NAME --auditor`";
    (visit.rights == Rights::Auditor)
        .then_some(())
        .ok_or_else(|| Refusal::new(StatusCode::FORBIDDEN, "serve-agent-forbidden", message))
}

async fn consult<T: Send + 'static>(
    server: Arc<Server>,
    read: impl FnOnce(&Gate, &mut VecDeque<Position>) -> Result<T, Refusal> + Send + 'static,
) -> Result<Json<T>, Refusal> {
    let mut bookmarks = server.archive.0.clone().lock_owned().await;
    let read = spawn_blocking(move || read(&server.desk.gate, &mut bookmarks));
    read.await.map_err(|_| Refusal::failed())?.map(Json)
}

fn page(gate: &Gate, bookmarks: &mut VecDeque<Position>, wanted: &Wanted) -> Result<Page, Refusal> {
    let end = gate.view()?.state.position;
    let is_cursor = |place: &Position| {
        (place.records(), place.head.map(|head| head.hash)) == (wanted.from, wanted.cursor_hash)
    };
    let known = bookmarks
        .iter()
        .copied()
        .filter(|place| place.offset < end.offset);
    let start = known.chain([end]).find(is_cursor).unwrap_or_default();

    let (mut cursor, mut records) = (Some(start).filter(is_cursor), Vec::new());
    let walked = log::walk(&gate.store.open_log()?, start, end.offset, |record| {
        let is_done = match cursor {
            None => {
                cursor = Some(record.after()).filter(is_cursor);
                cursor.is_none() && record.seq >= wanted.from
            }
            Some(cursor) => {
                records.push(RawValue::from_string(record.json().into()));
                records.len() >= wanted.limit.unwrap_or(USUAL_RECORDS)
                    || record.bytes.end - cursor.offset >= PAGE_BYTES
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
    let (Some(_), End::Clean, Ok(records)) = (cursor, walked.end, records) else {
        let message = "the log does not go on from that cursor: it was cut short or rewritten since, or the cursor is another log's";
        return Err(Refusal::new(
            StatusCode::CONFLICT,
            "serve-cursor-mismatch",
            message,
        ));
    };
    let last = walked.intact;
    if !bookmarks.contains(&last) {
        bookmarks.push_front(last);
        bookmarks.truncate(BOOKMARKS);
    }
    let cursor = Cursor {
        seq: last.records(),
        hash: last.head.map(|head| head.hash),
    };
    Ok(Page {
        records,
        cursor,
        caught_up: last == end,
    })
}

impl From<store::Error> for Refusal {
    fn from(error: store::Error) -> Self {
        let status = match error {
            store::Error::Corrupt { .. } | store::Error::Contradicted(_) => StatusCode::CONFLICT,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error.code(), error.to_string())
    }
}
