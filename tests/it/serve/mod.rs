//! `approval serve`, with the real hook and with bare HTTP as its clients.

mod auditing;
mod deciding;
mod doctor;
mod door;
mod tls;

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Hook, Project};

const PUBLISH: &str = "npm publish";
const OUTAGE: &str = "permission-decision-unavailable";
const ROOT: &str = "/home/ci/app";

struct Server {
    child: Child,
    url: String,
}

#[derive(Debug)]
struct Response {
    status: u16,
    body: Value,
}

/// A project with a token for the agent `builder`, whose checkout is at [`ROOT`].
fn controller() -> (Project, String) {
    let project = Project::new();
    let token = issue(&project, &["builder", "--root", ROOT, "--host", "build-1"]);
    (project, token)
}

fn issue(project: &Project, arguments: &[&str]) -> String {
    let printed = project.ok(&[&["serve", "token", "add"], arguments].concat());
    printed.stdout.trim().into()
}

/// A request as a periscope host writes it.
fn decision(tool: &str, input: Value) -> Value {
    json!({ "toolName": tool, "toolUseId": "t1", "toolInput": input, "sessionKey": "job-9", "sessionId": "s1", "cwd": ROOT, "agentId": null, "agentType": null })
}

fn shell(command: &str) -> Value {
    decision("Bash", json!({ "command": command }))
}

fn referred<'p>(hook: Hook<'p>, url: &str, token: &str) -> Hook<'p> {
    hook.with(&["--controller", url, "--controller-token-env", "BEARER"])
        .env("BEARER", token)
}

impl Server {
    /// On a socket of the project's own, so that a second start has the same address.
    fn start(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&["serve", "--listen", "unix:../gate.sock"]);
        Self::run(command.args(flags))
    }

    fn run(command: &mut Command) -> Self {
        let mut child = command
            .arg("--json")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        let printed: Value = serde_json::from_str(&line).unwrap();
        let url = printed["url"].as_str().expect(&line).into();
        Self { child, url }
    }

    fn connect(&self) -> UnixStream {
        UnixStream::connect(self.url.strip_prefix("unix:").unwrap()).unwrap()
    }

    /// Sends `request`, such as `GET /status`, and leaves its response unread.
    fn send(&self, request: &str, headers: &str, body: impl ToString) -> UnixStream {
        let (mut stream, body) = (self.connect(), body.to_string());
        let head = format!(
            "{request} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
            body.len()
        );
        stream.write_all((head + &body).as_bytes()).unwrap();
        stream
    }

    fn call(&self, request: &str, token: &str, body: impl ToString) -> Response {
        Response::read(self.send(
            request,
            &format!("{}prefer: wait=0\r\n", bearer(token)),
            body,
        ))
    }
}

fn bearer(token: &str) -> String {
    format!("authorization: Bearer {token}\r\n")
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Response {
    fn read(mut stream: UnixStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect(&text);
        Self {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            body: serde_json::from_str(body).expect(&text),
        }
    }

    #[track_caller]
    fn refuses(self, status: u16, code: &str) -> Self {
        assert_eq!(
            (self.status, &self.body["error"]["code"]),
            (status, &json!(code)),
            "{self:?}"
        );
        self
    }

    /// The reason in a denial that Claude Code reads straight from the response.
    #[track_caller]
    fn native_denial(&self) -> &str {
        let verdict = &self.body["hookSpecificOutput"];
        assert_eq!(
            (self.status, &verdict["permissionDecision"]),
            (200, &json!("deny")),
            "{self:?}"
        );
        verdict["permissionDecisionReason"].as_str().unwrap()
    }
}
