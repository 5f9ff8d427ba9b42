//! A refusal by the server itself, and the form that each route's caller obeys.

use axum::Json;
use axum::http::header::{CONNECTION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::cli::failure::USAGE;
use crate::engine::controller::{CODE_HEADER, outage};
use crate::engine::harness::{Harness, Reply};
use crate::engine::verdict::Verdict;

#[derive(Clone, Debug)]
pub struct Refusal {
    status: StatusCode,
    code: &'static str,
    message: String,
}

/// Who is listening, as a request's path says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Plain,
    /// A client that replays two streams and an exit code to this harness.
    Relayed(Harness),
    /// The harness itself, which runs the tool on any status but a 2xx.
    Native(Harness),
}

impl Dialect {
    pub fn of(path: &str) -> Self {
        let mut names = path.split('/').filter(|name| !name.is_empty());
        match (
            names.next(),
            names.next().and_then(|name| name.parse().ok()),
        ) {
            (Some("hook"), Some(harness)) => Self::Relayed(harness),
            (Some("http-hook"), harness) => Self::Native(harness.unwrap_or(Harness::ClaudeCode)),
            _ => Self::Plain,
        }
    }

    pub fn carry(
        self,
        Reply {
            stdout,
            stderr,
            exit_code,
            ..
        }: Reply,
    ) -> Response {
        if let Self::Native(_) = self {
            // A harness that reuses a connection just as we close it would see a failed hook.
            let headers = [(CONTENT_TYPE, "application/json"), (CONNECTION, "close")];
            return (
                headers,
                if stdout.is_empty() {
                    "{}".into()
                } else {
                    stdout
                },
            )
                .into_response();
        }
        let mut body = json!({ "exit_code": exit_code, "stdout": stdout, "stderr": stderr, "stdout_truncated": false, "stderr_truncated": false });
        // An HTTP hook that was given this route by mistake would find no verdict, and run the tool.
        if let Self::Relayed(harness @ (Harness::ClaudeCode | Harness::Qwen)) = self
            && harness.denial_in(stdout.as_bytes()).is_some()
            && let (Some(fields), Ok(Value::Object(denial))) =
                (body.as_object_mut(), serde_json::from_str(&stdout))
        {
            fields.extend(denial);
        }
        Json(body).into_response()
    }
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
        }
    }

    pub fn unauthorized() -> Self {
        let message = "the request has no token that this server accepts. A person must issue one with `approval serve token add`";
        Self::new(StatusCode::UNAUTHORIZED, "serve-unauthorized", message)
    }

    pub fn unknown_path() -> Self {
        let message =
            "the routes are /decision, /hook/HARNESS, /http-hook/HARNESS, /log/follow and /status";
        Self::new(StatusCode::NOT_FOUND, "serve-unknown-path", message)
    }

    pub fn wrong_method() -> Self {
        let message = "agents POST, and auditors GET";
        Self::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "serve-method-not-allowed",
            message,
        )
    }

    pub fn malformed_url(cause: impl std::fmt::Display) -> Self {
        Self::new(
            StatusCode::BAD_REQUEST,
            "serve-malformed-url",
            format!("{cause}. A person must correct the URL"),
        )
    }

    pub fn unreadable(cause: impl std::fmt::Display) -> Self {
        Self::new(
            StatusCode::BAD_REQUEST,
            "serve-body-unreadable",
            format!("the request cannot be read: {cause}. Send it again, whole"),
        )
    }

    pub fn saturated(cause: impl std::fmt::Display) -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "serve-hook-saturated",
            format!("{cause}. Retry the same call in a moment"),
        )
    }

    pub fn failed() -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "serve-hook-failed",
            "the server failed with an internal error. Tell a person",
        )
    }

    pub fn spoken_in(self, dialect: Dialect) -> Response {
        let Self {
            status,
            code,
            message,
        } = self;
        let deny = |harness: Harness| {
            harness.reply(&Verdict::Deny(outage(format!("{code}: {message}"))), None)
        };
        let mut body = json!({ "error": { "code": code, "message": message }, "exit_code": USAGE });
        if let (Dialect::Relayed(harness), Some(fields)) = (dialect, body.as_object_mut()) {
            // Some harnesses obey exit code 2 only with a reason on stderr.
            fields.insert("stdout".into(), deny(harness).stdout.into());
            fields.insert("stderr".into(), format!("{code}: {message}\n").into());
        }
        let mut response = match dialect {
            Dialect::Native(harness) => dialect.carry(deny(harness)),
            _ => (status, Json(body)).into_response(),
        };
        let headers = response.headers_mut();
        headers.insert(CODE_HEADER, HeaderValue::from_static(code));
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

/// The door finds it in the response, and speaks it.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}
