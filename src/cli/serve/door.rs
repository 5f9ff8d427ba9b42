//! What every request passes before a route sees it: its token, and the limits on its body.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::FutureExt;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout, timeout_at};

use super::Server;
use super::connection::Peer;
use super::refusal::{Dialect, Refusal};
use crate::cli::output::note;
use crate::engine::controller::{Holder, Rights, Tokens};
use crate::engine::json::MAX_EVENT_BYTES;

const BODY_PATIENCE: Duration = Duration::from_secs(20);
/// A client that is still sending may never read a refusal, so its upload is taken and dropped.
const DRAIN_PATIENCE: Duration = Duration::from_secs(5);
/// The bytes of all the bodies in hand, beyond the first `FREE_BYTES` of each.
const SHARED_BYTES: usize = 128 << 20;
const FREE_BYTES: usize = 16 << 10;

pub struct Door {
    /// The tokens from the environment.
    fixed: Tokens,
    /// The file of issued tokens, read for each request so that a revocation holds at once.
    issued: PathBuf,
    room: Semaphore,
}

/// A request that was let in.
#[derive(Clone)]
pub struct Visit {
    pub rights: Rights,
    /// The token, if it is one that can be revoked.
    pub issued: Option<Holder>,
    pub peer: Peer,
    pub arrived: Instant,
    pub dialect: Dialect,
    pub body: Bytes,
}

pub async fn admit(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let (arrived, dialect) = (Instant::now(), Dialect::of(request.uri().path()));
    let (mut head, mut upload) = request.into_parts();
    let admitted = async {
        let holder = server.door.holder(&head.headers)?;
        let late = |_| {
            Refusal::new(
                StatusCode::REQUEST_TIMEOUT,
                "serve-body-unreadable",
                "the request came too slowly. Send it again",
            )
        };
        let read = timeout_at(arrived + BODY_PATIENCE, server.door.read(&mut upload)).await;
        Ok::<_, Refusal>((holder, read.map_err(late)??))
    };
    let (holder, (body, _room)) = match admitted.await {
        Ok(admitted) => admitted,
        Err(refusal) => {
            let drain = async { while let Some(Ok(_)) = upload.frame().await {} };
            timeout(DRAIN_PATIENCE, drain).await.unwrap_or(());
            return refusal.spoken_in(dialect);
        }
    };
    let peer = head.extensions.remove().unwrap_or(Peer(None));
    head.extensions.insert(Visit {
        rights: holder.rights.clone(),
        issued: Some(holder).filter(|holder| !server.door.fixed.0.contains(holder)),
        peer,
        arrived,
        dialect,
        body,
    });
    // A harness may take a connection that just closes for a failed hook, and run the tool.
    let routed = AssertUnwindSafe(next.run(Request::from_parts(head, Body::empty())));
    let Ok(mut response) = routed.catch_unwind().await else {
        return Refusal::failed().spoken_in(dialect);
    };
    match response.extensions_mut().remove::<Refusal>() {
        Some(refusal) => refusal.spoken_in(dialect),
        None => response,
    }
}

impl Door {
    pub fn new(fixed: Tokens, issued: PathBuf) -> Self {
        Self {
            fixed,
            issued,
            room: Semaphore::new(SHARED_BYTES),
        }
    }

    fn holder(&self, headers: &HeaderMap) -> Result<Holder, Refusal> {
        let issued = Tokens::load(&self.issued)
            .inspect_err(|cause| note(cause))
            .unwrap_or_default();
        let holder =
            bearer(headers).and_then(|token| self.fixed.holder(token).or(issued.holder(token)));
        holder.cloned().ok_or_else(Refusal::unauthorized)
    }

    async fn read(
        &self,
        upload: &mut Body,
    ) -> Result<(Bytes, Option<SemaphorePermit<'_>>), Refusal> {
        let (mut body, mut held) = (Vec::new(), self.room.try_acquire_many(0).ok());
        while let Some(frame) = upload.frame().await {
            let data = frame
                .map_err(Refusal::unreadable)?
                .into_data()
                .unwrap_or_default();
            let length = body.len() + data.len();
            if length > MAX_EVENT_BYTES {
                let message = format!(
                    "the call is larger than the limit of {} MiB. Split it",
                    MAX_EVENT_BYTES >> 20
                );
                return Err(Refusal::new(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    "serve-body-too-large",
                    message,
                ));
            }
            let charge = length.saturating_sub(FREE_BYTES).min(data.len());
            let more = self.room.try_acquire_many(charge as u32);
            let more =
                more.map_err(|_| Refusal::saturated("the server holds too many large calls"))?;
            if let Some(held) = &mut held {
                held.merge(more);
            }
            body.extend_from_slice(&data);
        }
        Ok((body.into(), held))
    }
}

/// Two headers give no token, since a proxy and we might each read a different one.
fn bearer(headers: &HeaderMap) -> Option<&str> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    let only = values.next().filter(|_| values.next().is_none())?;
    let (scheme, token) = only.to_str().ok()?.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then_some(token.trim())
}
