//! `approval hook --controller`: what would wait for a person here is asked elsewhere.

use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::failure::Failure;
use super::machine::variable;
use crate::engine::call::ToolCall;
use crate::engine::controller::{Client, Credential, Decision, Endpoint, Request, outage};
use crate::engine::digest::Digest;
use crate::engine::gate::{Attempt, Gate, Need, Patience, Referred};
use crate::engine::harness::Harness;
use crate::engine::verdict::{Code, Denial, Verdict};

/// Time to record the outcome and print it before the harness kills the hook.
const CAP_MARGIN: Duration = Duration::from_secs(5);
/// A hook that is told not to wait for a person still waits for the network.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Asking a controller")]
#[group(id = "controller-options")]
pub struct Args {
    /// Send what needs a person to this decision endpoint: https://…, http://localhost… or unix:PATH
    #[arg(long = "controller", value_name = "URL")]
    pub url: Option<String>,
    /// The variable that holds the controller's bearer token
    #[arg(long, value_name = "NAME", requires = "url", group = "credential")]
    controller_token_env: Option<String>,
    /// The file that holds the token
    #[arg(long, value_name = "FILE", requires = "url", group = "credential")]
    controller_token_file: Option<PathBuf>,
    /// The shell command that prints the token
    #[arg(long, value_name = "COMMAND", requires = "url", group = "credential")]
    controller_token_command: Option<String>,
    /// The PEM certificates to trust [default: the system's]
    #[arg(long, value_name = "FILE", requires = "url")]
    controller_ca: Option<PathBuf>,
    /// The controller's name for this job [default: APPROVAL_SESSION_KEY, or one for this machine and project]
    #[arg(long, value_name = "KEY", requires = "url")]
    session_key: Option<String>,
}

impl Args {
    /// The flags for a hook in the project at `root`, which will run in any folder.
    pub fn to_flags(&self, root: &Path) -> Result<Vec<(&'static str, String)>, Failure> {
        let Some(url) = &self.url else {
            return Ok(Vec::new());
        };
        let unusable = |message: String| Failure::usage("controller-unusable", message);
        let absolute =
            |file: &Path| path::absolute(file).map(|file| file.to_string_lossy().into_owned());
        let url = match url.parse() {
            Ok(Endpoint::Web(_)) => url.clone(),
            Ok(Endpoint::Socket(socket)) => format!("unix:{}", absolute(&socket)?),
            Err(cause) => return Err(unusable(format!("`--controller` cannot be used: {cause}"))),
        };
        let token_file = self.controller_token_file.as_deref();
        let landed =
            token_file.and_then(|file| file.canonicalize().or_else(|_| path::absolute(file)).ok());
        if landed.is_some_and(|file| file.starts_with(root)) {
            return Err(unusable("the token's file is in the project, where the agent can read and commit it. Move it out".into()));
        }
        let flags = [
            ("--controller", Some(url)),
            (
                "--controller-ca",
                self.controller_ca.as_deref().map(absolute).transpose()?,
            ),
            (
                "--controller-token-command",
                self.controller_token_command.clone(),
            ),
            ("--controller-token-env", self.controller_token_env.clone()),
            (
                "--controller-token-file",
                token_file.map(absolute).transpose()?,
            ),
            ("--session-key", self.session_key.clone()),
        ];
        let given = |(flag, value): (_, Option<_>)| Some((flag, value?));
        Ok(flags.into_iter().filter_map(given).collect())
    }

    fn credential(&self) -> Option<Credential<'_>> {
        (self
            .controller_token_env
            .as_deref()
            .map(Credential::Variable))
        .or(self.controller_token_file.as_deref().map(Credential::File))
        .or(self
            .controller_token_command
            .as_deref()
            .map(Credential::Command))
    }

    /// Nothing in the event has a say in it.
    fn session_key(&self, gate: &Gate) -> String {
        let stated = self
            .session_key
            .clone()
            .or_else(|| variable("APPROVAL_SESSION_KEY"));
        stated.unwrap_or_else(|| {
            let project = Digest::of(gate.store.location.root.as_os_str().as_bytes());
            let machine = rustix::system::uname();
            format!(
                "{}-{}",
                machine.nodename().to_string_lossy(),
                project.short()
            )
        })
    }
}

pub struct Asking<'a> {
    pub args: &'a Args,
    pub url: &'a str,
    pub harness: Harness,
    pub event: &'a Value,
    /// When the harness began to wait for us.
    pub started: Instant,
    /// Whether nobody is left to hear the verdict.
    pub is_deserted: &'a dyn Fn() -> bool,
}

impl Asking<'_> {
    pub fn verdict(&self, gate: &Gate, attempt: Attempt) -> Verdict {
        let (patience, cancelled) = (patience(attempt.caller.patience), attempt.cancelled.clone());
        gate.refer(attempt, |call, need| match self.url.parse::<Endpoint>() {
            Ok(endpoint) => Referred {
                controller: endpoint.to_string(),
                answer: self.ask(gate, &endpoint, (call, need), patience, &cancelled),
            },
            Err(cause) => Referred {
                controller: "(unusable address)".into(),
                answer: Err(outage(format!(
                    "the controller was not asked. A person must correct `--controller`: {cause}"
                ))),
            },
        })
    }

    fn ask(
        &self,
        gate: &Gate,
        endpoint: &Endpoint,
        (call, need): (&ToolCall, &Need),
        patience: Duration,
        cancelled: &AtomicBool,
    ) -> Result<Option<ToolCall>, Denial> {
        let client = Client {
            endpoint,
            credential: self.args.credential(),
            authority: self.args.controller_ca.as_deref(),
            variable: &*gate.host.variable,
        };
        let request = Request::new(call, self.harness, self.args.session_key(gate), need);
        let is_cancelled = || cancelled.load(Ordering::Relaxed) || (self.is_deserted)();
        match client.ask(
            &request,
            patience.saturating_sub(self.started.elapsed()),
            &is_cancelled,
        )? {
            Decision::Allow { updated_input } => updated_input
                .filter(|input| *input != call.input)
                .map(|input| self.harness.rewritten(self.event, call, input))
                .transpose(),
            Decision::Deny { message, interrupt } => Err(Denial {
                interrupt,
                ..Denial::new(Code::ControllerDenied, message)
            }),
        }
    }
}

/// A controller may answer at once, so a cap too short for a person still leaves it time.
fn patience(Patience { timeout, cap, .. }: Patience) -> Duration {
    let before_cap = cap.map(|cap| cap.duration - CAP_MARGIN.min(cap.duration / 2));
    timeout
        .max(LEAST_PATIENCE)
        .min(before_cap.unwrap_or(crate::engine::time::DAY))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::gate::Cap;

    #[test]
    fn the_deadline_ends_before_the_harness_s() {
        for (timeout, cap, expected) in [
            (55, None, 55),
            (0, None, 2),
            (240, Some(30), 25),
            (540, Some(600), 540),
            (55, Some(2), 1),
        ] {
            let cap = cap.map(|cap| Cap {
                duration: Duration::from_secs(cap),
                stated: true,
            });
            let (timeout, grace) = (Duration::from_secs(timeout), Duration::ZERO);
            assert_eq!(
                patience(Patience {
                    timeout,
                    grace,
                    cap
                })
                .as_secs(),
                expected
            );
        }
    }
}
