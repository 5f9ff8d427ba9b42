//! `approval hook --controller`: what would wait for a person here is asked elsewhere.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::cli::controller::Args;
use crate::cli::waiting::stdout_is_closed;
use crate::engine::call::ToolCall;
use crate::engine::controller::{BadEndpoint, Client, Decision, Endpoint, Request, outage};
use crate::engine::gate::{Attempt, Gate, Need, Patience, Referred};
use crate::engine::harness::Harness;
use crate::engine::harness::install::Probed;
use crate::engine::verdict::{Code, Denial, Verdict};

/// Time to record the outcome and print it before the harness kills the hook.
const CAP_MARGIN: Duration = Duration::from_secs(5);
/// A hook that is told not to wait for a person still waits for the network.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);
/// A probe needs no person.
const PROBE_PATIENCE: Duration = Duration::from_secs(10);

pub struct Asking<'a> {
    pub args: &'a Args,
    pub url: &'a str,
    pub harness: Harness,
    pub event: &'a Value,
    /// When the harness began to wait for us.
    pub started: Instant,
}

impl Asking<'_> {
    pub fn verdict(&self, gate: &Gate, attempt: Attempt) -> Verdict {
        let (patience, cancelled) = (patience(attempt.caller.patience), attempt.cancelled.clone());
        if Probed::Controller.is_tested_by(&attempt.call) {
            return Verdict::Deny(self.probe(gate, attempt.call, &cancelled));
        }
        gate.refer(attempt, |call, need| match self.url.parse::<Endpoint>() {
            Ok(endpoint) => Referred {
                controller: endpoint.to_string(),
                answer: {
                    let request =
                        Request::new(call, self.harness, self.args.session_key(gate), need);
                    let decision = self.ask(gate, &endpoint, &request, patience, &cancelled);
                    decision.and_then(|decision| self.obey(decision, call))
                },
            },
            Err(cause) => Referred {
                controller: "(unusable address)".into(),
                answer: Err(unusable(cause)),
            },
        })
    }

    /// Sends `doctor`'s call as any other is sent. Whatever the answer, it is denied and not recorded.
    fn probe(&self, gate: &Gate, mut call: ToolCall, cancelled: &AtomicBool) -> Denial {
        // Our server joins the key to the session, and knows a probe by the two together.
        let key = call.session.take().unwrap_or_default();
        let request = Request::new(&call, self.harness, key, &Need::default());
        let endpoint = self.url.parse().map_err(unusable);
        let ask = |endpoint| self.ask(gate, &endpoint, &request, PROBE_PATIENCE, cancelled);
        match endpoint.and_then(ask) {
            Ok(Decision::Deny { message, .. }) => Denial::new(Code::ControllerDenied, message),
            Ok(Decision::Allow { .. }) => Denial::new(Code::HumanOnly, "the controller allowed it"),
            Err(denial) => denial,
        }
    }

    fn ask(
        &self,
        gate: &Gate,
        endpoint: &Endpoint,
        request: &Request,
        patience: Duration,
        cancelled: &AtomicBool,
    ) -> Result<Decision, Denial> {
        let client = Client {
            endpoint,
            credential: self.args.credential(),
            authority: self.args.controller_ca.as_deref(),
            variable: &*gate.host.variable,
        };
        let is_cancelled = || cancelled.load(Ordering::Relaxed) || stdout_is_closed();
        let left = patience.saturating_sub(self.started.elapsed());
        client.ask(request, left, &is_cancelled)
    }

    /// An allow may bring a call to run in place of the agent's.
    fn obey(&self, decision: Decision, call: &ToolCall) -> Result<Option<ToolCall>, Denial> {
        match decision {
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

fn unusable(cause: BadEndpoint) -> Denial {
    outage(format!(
        "the controller was not asked. A person must correct `--controller`: {cause}"
    ))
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
