//! The auditors' routes: the log, a page at a time, and the status.

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use super::Server;
use super::door::Visit;
use super::refusal::Refusal;
use crate::cli::status;
use crate::engine::audit::{Cursor, Page, Pager};
use crate::engine::controller::Rights;
use crate::engine::digest::Digest;
use crate::engine::gate::Gate;
use crate::engine::store;

const USUAL_RECORDS: usize = 200;
const MOST_RECORDS: usize = 1000;

/// Its lock keeps auditors to one thread between them.
#[derive(Default)]
pub struct Archive(Arc<Mutex<Pager>>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    #[serde(default)]
    from: u64,
    cursor_hash: Option<Digest>,
    limit: Option<usize>,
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
    let cursor = Cursor {
        seq: wanted.from,
        hash: wanted.cursor_hash,
    };
    let limit = wanted.limit.unwrap_or(USUAL_RECORDS);
    consult(server, move |gate, pager| {
        pager.after(gate, cursor, limit)?.ok_or_else(|| {
            let message = "the log does not go on from that cursor: it was cut short or rewritten since, or the cursor is another log's";
            Refusal::new(StatusCode::CONFLICT, "serve-cursor-mismatch", message)
        })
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
    read: impl FnOnce(&Gate, &mut Pager) -> Result<T, Refusal> + Send + 'static,
) -> Result<Json<T>, Refusal> {
    let mut pager = server.archive.0.clone().lock_owned().await;
    let read = spawn_blocking(move || read(&server.desk.gate, &mut pager));
    read.await.map_err(|_| Refusal::failed())?.map(Json)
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
