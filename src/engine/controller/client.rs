//! One POST, with no retry and no redirect.

use std::path::Path;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, USER_AGENT};
use hyper::{HeaderMap, StatusCode};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio::time::{Instant, sleep, timeout_at};
use url::Url;

use super::{
    CODE_HEADER, Credential, Decision, Endpoint, PREFER_HEADER, Request, Stream, is_loopback,
    outage, tls, tuned,
};
use crate::engine::gate::Variables;
use crate::engine::json::MAX_EVENT_BYTES;
use crate::engine::time::rough;
use crate::engine::verdict::{Code, Denial};

const CANCEL_CHECK: Duration = Duration::from_millis(20);
/// A controller that cannot be reached should not cost the whole of a person's wait.
const CONNECT_PATIENCE: Duration = Duration::from_secs(15);
/// How much sooner than us the controller is asked to give up, so that its answer still arrives.
const RETURN_TRIP: Duration = Duration::from_secs(1);
const KEEP_WAITING: &str =
    "Retry exactly the same call to keep waiting or to use the answer, and do not work around it";

pub struct Client<'a> {
    pub endpoint: &'a Endpoint,
    pub credential: Option<Credential<'a>>,
    /// A PEM file with the authorities to trust, in place of the system's.
    pub authority: Option<&'a Path>,
    pub variable: &'a Variables,
}

impl Client<'_> {
    /// Blocks until there is a decision, `patience` is spent or `is_cancelled` says so.
    pub fn ask(
        &self,
        request: &Request,
        patience: Duration,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Decision, Denial> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|cause| {
                outage(format!("the request cannot be started: {cause}. Try again"))
            })?;
        let cancelled = async {
            while !is_cancelled() {
                sleep(CANCEL_CHECK).await;
            }
        };
        let answer = runtime.block_on(async {
            tokio::select! {
                biased;
                () = cancelled => Err(Denial::new(
                    Code::Interrupted,
                    "the call was interrupted before the controller answered. Make it again if it is still wanted",
                )),
                answer = self.exchange(request, patience) => answer,
            }
        });
        // A name lookup that hangs must not keep the hook past its deadline.
        runtime.shutdown_background();
        answer
    }

    async fn exchange(&self, request: &Request, patience: Duration) -> Result<Decision, Denial> {
        let (endpoint, deadline) = (self.endpoint, Instant::now() + patience);
        let token = self.token(deadline).await?;
        let stream = timeout_at(
            deadline.min(Instant::now() + CONNECT_PATIENCE),
            self.connect(),
        )
        .await
        .unwrap_or_else(|_| Err(self.unreachable("it timed out")))?;
        let wait = deadline.saturating_duration_since(Instant::now() + RETURN_TRIP);
        let post = self.post(request, token.as_deref(), wait)?;
        let late = |_| {
            outage(format!(
                "the controller {endpoint} did not answer within {}. {KEEP_WAITING}",
                rough(patience.max(RETURN_TRIP))
            ))
        };
        let body = timeout_at(deadline, self.send(stream, post))
            .await
            .map_err(late)??;
        Decision::read(&body, token.as_deref())
    }

    async fn token(&self, deadline: Instant) -> Result<Option<String>, Denial> {
        let Some(credential) = self.credential else {
            return Ok(None);
        };
        let token = timeout_at(deadline, credential.resolve(self.variable)).await;
        let token = token.unwrap_or_else(|_| Err("its command did not finish in time".into()));
        token.map(Some).map_err(|cause| {
            outage(format!("the controller was not asked, since there is no credential: {cause}. A person must fix that"))
        })
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Denial {
        outage(format!(
            "the controller {} cannot be reached: {cause}. Retry, or ask a person to check that it is running",
            self.endpoint
        ))
    }

    async fn connect(&self) -> Result<Box<dyn Stream>, Denial> {
        match self.endpoint {
            Endpoint::Web(url) => self.connect_web(url).await,
            Endpoint::Socket(path) => match UnixStream::connect(path).await {
                Ok(stream) => Ok(Box::new(stream)),
                Err(cause) => Err(self.unreachable(cause)),
            },
        }
    }

    async fn connect_web(&self, url: &Url) -> Result<Box<dyn Stream>, Denial> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let (port, is_plain) = (
            url.port_or_known_default().unwrap_or_default(),
            url.scheme() == "http",
        );
        let found = lookup_host((host, port))
            .await
            .map_err(|cause| self.unreachable(cause))?;
        // A resolver can send even `localhost` elsewhere.
        let addresses: Vec<_> = found
            .filter(|address| !is_plain || is_loopback(address.ip()))
            .collect();
        let stream = TcpStream::connect(&*addresses)
            .await
            .and_then(tuned)
            .map_err(|cause| self.unreachable(cause))?;
        if is_plain {
            return Ok(Box::new(stream));
        }
        let connector = tls::connector(self.authority)
            .map_err(|cause| outage(format!("{cause}. A person must correct `--controller-ca`")))?;
        let name =
            ServerName::try_from(host.to_owned()).map_err(|cause| self.unreachable(cause))?;
        match connector.connect(name, stream).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(cause) => Err(outage(format!(
                "TLS to the controller {} failed: {cause}. A person must {}",
                self.endpoint,
                tls::remedy(&cause)
            ))),
        }
    }

    fn post(
        &self,
        request: &Request,
        token: Option<&str>,
        wait: Duration,
    ) -> Result<hyper::Request<Full<Bytes>>, Denial> {
        let unwritable = |cause: &dyn std::error::Error| {
            outage(format!(
                "the request cannot be written: {cause}. Tell a person"
            ))
        };
        let (authority, target) = self.endpoint.authority_and_target();
        let mut post = hyper::Request::post(target)
            .header(HOST, authority)
            .header(CONTENT_TYPE, "application/json")
            .header(USER_AGENT, concat!("approval/", env!("CARGO_PKG_VERSION")))
            .header(PREFER_HEADER, format!("wait={}", wait.as_secs()));
        if let Some(token) = token {
            post = post.header(AUTHORIZATION, format!("Bearer {token}"));
        }
        let body = serde_json::to_vec(request).map_err(|cause| unwritable(&cause))?;
        post.body(body.into()).map_err(|cause| unwritable(&cause))
    }

    async fn send(
        &self,
        stream: Box<dyn Stream>,
        post: hyper::Request<Full<Bytes>>,
    ) -> Result<Bytes, Denial> {
        let broken = |cause: &dyn std::error::Error| {
            outage(format!(
                "the exchange with the controller {} broke off: {cause}. {KEEP_WAITING}",
                self.endpoint
            ))
        };
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream))
            .await
            .map_err(|cause| broken(&cause))?;
        tokio::spawn(connection);
        let response = sender
            .send_request(post)
            .await
            .map_err(|cause| broken(&cause))?;
        if !response.status().is_success() {
            return Err(self.refused(response.status(), response.headers()));
        }
        let body = Limited::new(response.into_body(), MAX_EVENT_BYTES)
            .collect()
            .await;
        Ok(body.map_err(|cause| broken(&*cause))?.to_bytes())
    }

    /// Says nothing in the controller's own words: only its status, and a code if that is one of ours.
    fn refused(&self, status: StatusCode, headers: &HeaderMap) -> Denial {
        let stated = headers.get(CODE_HEADER);
        let code = Code::ALL
            .iter()
            .find(|code| stated.is_some_and(|stated| stated == code.as_str()));
        let next = match (status.as_u16(), code) {
            (408 | 504, _) => format!("Nobody has answered there yet. {KEEP_WAITING}"),
            (_, Some(Code::Interrupted)) => format!("It is stopping. {KEEP_WAITING}"),
            (_, Some(code)) => format!("It reports {code}. {}. {}", code.help().0, code.help().1),
            (300..=399, _) => {
                "Redirects are not followed, so a person must give `--controller` the final URL"
                    .into()
            }
            (401 | 403, _) if self.credential.is_none() => {
                "A person must give the hook a token, with `--controller-token-file`".into()
            }
            (401 | 403, _) => {
                "It does not accept the hook's token, so a person must replace that".into()
            }
            (404 | 405, _) => {
                "A person must correct the URL, which for `approval serve` ends in /decision".into()
            }
            (413, _) => "Split the call into smaller ones".into(),
            _ => "Retry, or ask a person to look at the controller".into(),
        };
        outage(format!(
            "the controller {} answered {status}, which is no decision. {next}",
            self.endpoint
        ))
    }
}
