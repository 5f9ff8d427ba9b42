//! The HTTP decision protocol: a host asks about one tool call, and a controller answers.

mod client;
mod credential;
mod decision;
mod endpoint;
mod request;
mod stream;
pub mod tls;
mod tokens;

pub use client::Client;
pub use credential::Credential;
pub use decision::Decision;
pub use endpoint::{BadEndpoint, Endpoint, is_loopback};
pub use request::Request;
pub use stream::{Stream, tuned};
pub use tokens::{Holder, Rights, Tokens};

use super::verdict::{Code, Denial};

/// The header in which our server gives the code of a refusal, since its body may go unread.
pub const CODE_HEADER: &str = "approval-code";
/// The header in which a host says how long it waits, as `wait=SECONDS` (RFC 7240).
pub const PREFER_HEADER: &str = "prefer";

/// No decision was had. This is never anyone's no.
pub fn outage(detail: impl Into<String>) -> Denial {
    Denial::new(Code::ControllerUnavailable, detail)
}
