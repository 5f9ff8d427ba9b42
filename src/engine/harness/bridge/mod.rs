//! The client's side of `codex app-server`, which asks before each command and file change.

mod fault;
mod hooks;
mod request;
mod session;

use serde_json::{Value, json};

pub use fault::{Decline, Stop};
pub use hooks::{ListedHook, list_hooks};
pub use session::{Answer, Host, Session};

/// A running app-server.
pub trait Server {
    fn send(&mut self, message: &Value) -> Result<(), Stop>;

    /// The next message. Unless the server `is_busy`, a long silence is [`Stop::Silent`].
    fn receive(&mut self, is_busy: bool) -> Result<Value, Stop>;
}

/// The text at a JSON pointer, unless it is empty.
fn text<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    let text = value.pointer(pointer)?.as_str();
    text.filter(|text| !text.is_empty())
}

/// Numbers the requests that go to a server.
struct Link<'a> {
    server: &'a mut dyn Server,
    sent: u64,
}

impl<'a> Link<'a> {
    /// Shakes hands with `server`.
    fn open(server: &'a mut dyn Server) -> Result<Self, Stop> {
        let mut link = Self { server, sent: 0 };
        let client = json!({ "name": "approval", "version": env!("CARGO_PKG_VERSION") });
        link.call(
            "initialize",
            json!({ "clientInfo": client, "capabilities": {} }),
        )?;
        link.server.send(&json!({ "method": "initialized" }))?;
        Ok(link)
    }

    /// Sends a request, and returns its id.
    fn request(&mut self, method: &str, params: Value) -> Result<u64, Stop> {
        self.sent += 1;
        let request = json!({ "id": self.sent, "method": method, "params": params });
        self.server.send(&request)?;
        Ok(self.sent)
    }

    /// Sends a request outside any turn, and waits for its result.
    fn call(&mut self, method: &str, params: Value) -> Result<Value, Stop> {
        let id = self.request(method, params)?;
        loop {
            let message = self.receive(false)?;
            match Message::of(&message) {
                Message::Response(to, result) if *to == id => {
                    return result.cloned().map_err(Stop::Refused);
                }
                Message::Request(request) => self.server.send(&request.reply(false))?,
                Message::Response(..) | Message::Notification(..) => {}
            }
        }
    }

    /// The next message, unless it shows that approvals no longer come here.
    fn receive(&mut self, is_busy: bool) -> Result<Value, Stop> {
        let message = self.server.receive(is_busy)?;
        match Message::of(&message) {
            Message::Notification(method, _) if method.starts_with("item/autoApprovalReview/") => {
                return Err(Stop::AutoReviewer);
            }
            Message::Notification(method, settings) if method.starts_with("thread/") => {
                check_settings(settings)?;
            }
            Message::Response(_, Ok(settings)) => check_settings(settings)?,
            _ => {}
        }
        Ok(message)
    }
}

/// The approval policy under which Codex asks about the most.
const POLICY: &str = "untrusted";
/// Who is asked: the client, and not a model.
const REVIEWER: &str = "user";

/// Older servers report no settings, which leaves the proof to the probe.
fn check_settings(report: &Value) -> Result<(), Stop> {
    for place in ["", "/thread", "/threadSettings"] {
        let stated = |key| {
            report
                .pointer(place)?
                .get(key)
                .filter(|value| !value.is_null())
        };
        if let Some(policy) = stated("approvalPolicy").filter(|policy| *policy != POLICY) {
            return Err(Stop::PolicyMismatch(format!(
                "Codex reports the approval policy {policy}"
            )));
        }
        if stated("approvalsReviewer").is_some_and(|reviewer| reviewer != REVIEWER) {
            return Err(Stop::AutoReviewer);
        }
    }
    Ok(())
}

enum Message<'a> {
    Request(request::Request<'a>),
    /// The id of our request, and its result or the server's complaint.
    Response(&'a Value, Result<&'a Value, String>),
    Notification(&'a str, &'a Value),
}

impl<'a> Message<'a> {
    fn of(message: &'a Value) -> Self {
        let field = |key| message.get(key).unwrap_or(&Value::Null);
        let (id, params) = (field("id"), field("params"));
        match (field("method").as_str(), field("error")) {
            (Some(method), _) if id.is_null() => Self::Notification(method, params),
            (Some(method), _) => Self::Request(request::Request { id, method, params }),
            (None, Value::Null) => Self::Response(id, Ok(field("result"))),
            (None, error) => Self::Response(id, Err(complaint(error))),
        }
    }
}

fn complaint(error: &Value) -> String {
    text(error, "/message").map_or_else(|| error.to_string(), String::from)
}
