//! Connections: how many, for how long, and how they end.

use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::listen::Listener;
use super::refusal::Refusal;
use super::{Server, agent, audit, door};
use crate::engine::controller::Stream;

/// How long a client has to shake hands, or to take one answer and send the next request's head.
const IDLE_PATIENCE: Duration = Duration::from_secs(15);
/// How long a server that is stopping gives its last answers.
pub const FAREWELL: Duration = Duration::from_secs(3);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_HEAD: usize = 64 << 10;

/// The address that connected. A Unix socket has none.
#[derive(Clone, Copy)]
pub struct Peer(pub Option<IpAddr>);

fn routes(server: Arc<Server>) -> Router {
    let routes = Router::new()
        .route("/decision", post(agent::decision))
        .route("/hook/{harness}", post(agent::hook))
        .route("/http-hook/{harness}", post(agent::hook))
        .route("/log/follow", get(audit::follow))
        .route("/status", get(audit::status))
        .method_not_allowed_fallback(async || Refusal::wrong_method())
        .fallback(async || Refusal::unknown_path())
        .with_state(server.clone());
    // Outside the routes, so that a stranger learns nothing of them.
    Router::new()
        .fallback_service(routes)
        .layer(from_fn_with_state(server, door::admit))
}

/// Serves until `stop`, then tells the calls that wait.
pub async fn accept(
    listener: Listener,
    tls: Option<TlsAcceptor>,
    server: Arc<Server>,
    most: u32,
    stop: impl Future<Output = ()>,
) {
    let (places, routes) = (
        Arc::new(Semaphore::new(most as usize)),
        routes(server.clone()),
    );
    let accepting = async {
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((stream, peer)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let (tls, routes, server) = (tls.clone(), routes.clone(), server.clone());
            tokio::spawn(async move {
                if let Some(stream) = secure(stream, tls).await {
                    converse(stream, Peer(peer), routes, &server).await;
                }
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accepting => {}
        () = stop => {}
    }
    drop(listener);
    server.desk.close();
    drop(timeout(FAREWELL, places.acquire_many(most)).await);
}

async fn secure(stream: Box<dyn Stream>, tls: Option<TlsAcceptor>) -> Option<Box<dyn Stream>> {
    let Some(tls) = tls else { return Some(stream) };
    Some(Box::new(
        timeout(IDLE_PATIENCE, tls.accept(stream))
            .await
            .ok()?
            .ok()?,
    ))
}

/// When the client leaves, this drops the request that is being answered.
async fn converse(stream: Box<dyn Stream>, peer: Peer, routes: Router, server: &Server) {
    let (busy, mut is_busy) = watch::channel(false);
    let (busy, routes) = (&busy, TowerToHyperService::new(routes));
    let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer);
        busy.send_replace(true);
        let response = routes.call(request);
        async move {
            let response = response.await;
            busy.send_replace(false);
            response
        }
    });
    let idle = async {
        while is_busy.wait_for(|busy| !busy).await.is_ok()
            && timeout(IDLE_PATIENCE, is_busy.changed()).await.is_ok()
        {}
    };
    let mut connection = pin!(
        http1::Builder::new()
            .max_buf_size(LONGEST_HEAD)
            .serve_connection(TokioIo::new(stream), service)
    );
    tokio::select! {
        _ = &mut connection => {}
        () = idle => {}
        () = server.desk.closed() => {
            connection.as_mut().graceful_shutdown();
            drop(connection.await);
        }
    }
}
