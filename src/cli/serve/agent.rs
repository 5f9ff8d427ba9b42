//! The agents' routes: the decision protocol, and a harness's own events.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{self, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::Value;

use super::Server;
use super::door::Visit;
use super::refusal::Refusal;
use crate::cli::hook::{report, unread_outcome};
use crate::engine::controller::{Decision, PREFER_HEADER, Request, Rights};
use crate::engine::gate::{Attempt, Caller, Layout, Patience};
use crate::engine::harness::{Event, Harness, Reply, is_post_event};
use crate::engine::json;
use crate::engine::time::{DAY, parse_duration};
use crate::engine::verdict::{Code, Verdict};

/// Each class is a record, so their number is bounded.
const MOST_CLASSES: usize = 64;

/// What `approval hook` takes as flags, a hook route takes in its query.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct HookFlags {
    timeout: Option<String>,
    harness_cap: Option<String>,
    harness_version: Option<String>,
}

pub async fn decision(
    State(server): State<Arc<Server>>,
    Extension(visit): Extension<Visit>,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    let patience = Patience {
        timeout: stated_wait(&headers).unwrap_or(server.terms.decision_timeout),
        grace: server.terms.retry_grace,
        cap: None,
    };
    let caller = caller(&server, &visit, "the decision protocol".into(), patience)?;
    let body = json::parse(&visit.body).map_err(Refusal::unreadable)?;
    let request: Request = serde_json::from_value(body).map_err(Refusal::unreadable)?;
    if request.classes.len() > MOST_CLASSES {
        return Err(Refusal::unreadable(format_args!(
            "it names more than {MOST_CLASSES} classes"
        )));
    }
    let caller = Caller {
        harness: Some(request.harness()),
        added_classes: request.classes.clone(),
        after_failures: request.after_failures,
        ..caller
    };
    let verdict = match request.into_call() {
        Ok(call) => {
            server
                .desk
                .verdict(Attempt::new(call, caller), &visit)
                .await?
        }
        Err(denial) => Verdict::Deny(denial),
    };
    let decision = match verdict {
        Verdict::Allow(_) | Verdict::Pass => Decision::Allow {
            updated_input: None,
        },
        Verdict::Deny(denial) => match undecided(denial.code) {
            Some(status) => return Err(Refusal::new(status, denial.code.as_str(), denial.detail)),
            None => Decision::Deny {
                message: denial.to_string(),
                interrupt: denial.interrupt,
            },
        },
    };
    Ok(Json(decision.to_json()))
}

/// The status for a denial that is nobody's no. A host takes any 2xx for a decision.
fn undecided(code: Code) -> Option<StatusCode> {
    use Code::*;
    match code {
        Timeout | Expired => Some(StatusCode::GATEWAY_TIMEOUT),
        Withdrawn | Interrupted | PolicyUnavailable | NotAttested | StoreUnregistered
        | LogUnreachable | LogUnreadable | LogCorrupt | AppendFailed | PayloadStoreFailed
        | GrantUnverified | Deadline => Some(StatusCode::SERVICE_UNAVAILABLE),
        _ => None,
    }
}

fn stated_wait(headers: &HeaderMap) -> Option<Duration> {
    let values = headers
        .get_all(PREFER_HEADER)
        .iter()
        .filter_map(|value| value.to_str().ok());
    let mut preferences = values.flat_map(|value| value.split(','));
    preferences
        .find_map(|one| one.trim().strip_prefix("wait=")?.parse().ok())
        .map(Duration::from_secs)
}

pub async fn hook(
    State(server): State<Arc<Server>>,
    Extension(visit): Extension<Visit>,
    name: Result<extract::Path<String>, PathRejection>,
    flags: Result<Query<HookFlags>, QueryRejection>,
) -> Result<Response, Refusal> {
    let harness = name.map_err(Refusal::malformed_url)?.parse::<Harness>();
    let harness = harness.map_err(|cause| {
        Refusal::new(
            StatusCode::NOT_FOUND,
            "serve-unknown-harness",
            cause.to_string(),
        )
    })?;
    let Query(flags) = flags.map_err(Refusal::malformed_url)?;
    let duration = |text: Option<String>| {
        text.as_deref()
            .map(parse_duration)
            .transpose()
            .map_err(Refusal::malformed_url)
    };
    let timeout = duration(flags.timeout)?.or(server.terms.hook_timeout);
    let cap = duration(flags.harness_cap)?.or(server.terms.hook_harness_cap);
    let patience = Patience {
        grace: server.terms.retry_grace,
        ..harness.patience(timeout, cap)
    };
    let caller = Caller {
        harness: Some(harness),
        harness_version: flags.harness_version,
        ..caller(
            &server,
            &visit,
            format!("the {harness} hook, over HTTP"),
            patience,
        )?
    };
    let event = match json::parse(&visit.body) {
        Ok(event) => event,
        Err(cause) if is_post_event(&visit.body) => {
            return Ok(remarking(
                &visit,
                Reply::default(),
                Some(unread_outcome(&cause)),
            ));
        }
        Err(cause) => return Err(Refusal::unreadable(cause)),
    };
    let mut remark = None;
    let verdict = match harness.read(&event, caller.harness_version.as_deref()) {
        Ok(Event::Pre(call)) => {
            server
                .desk
                .verdict(Attempt::new(call, caller), &visit)
                .await?
        }
        Ok(Event::Post { call, outcome }) => {
            remark = server
                .desk
                .work(move |gate| report(gate, &call, &caller.actor, outcome))
                .await?;
            Verdict::Pass
        }
        Ok(Event::Ignored) => Verdict::Pass,
        Err(denial) => Verdict::Deny(denial),
    };
    Ok(remarking(
        &visit,
        harness.reply(&verdict, Some(&event)),
        remark,
    ))
}

fn remarking(visit: &Visit, mut reply: Reply, remark: Option<String>) -> Response {
    let line = remark.map(|remark| format!("approval: {remark}\n"));
    reply.stderr.extend(line);
    visit.dialect.carry(reply)
}

/// The token says who calls and where its project is. The request says neither.
fn caller(
    server: &Server,
    visit: &Visit,
    via: String,
    patience: Patience,
) -> Result<Caller, Refusal> {
    let Rights::Agent {
        actor,
        host,
        root,
        home,
    } = &visit.rights
    else {
        let message =
            "an auditor's token cannot make calls. A person must give the agent a token of its own";
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "serve-tenant-forbidden",
            message,
        ));
    };
    let root = root.as_ref().or(server.terms.remote_root.as_ref());
    let home = home.as_ref().or(server.terms.remote_home.as_ref());
    let layout = (root.is_some() || home.is_some()).then(|| {
        let root = root
            .unwrap_or(&server.desk.gate.store.location.root)
            .clone();
        Layout {
            home: home.cloned().or_else(|| home_holding(&root)),
            root,
        }
    });
    let address = || {
        visit
            .peer
            .0
            .map_or("unix socket".into(), |address| address.to_string())
    };
    Ok(Caller {
        remote_host: Some(host.clone().unwrap_or_else(address)),
        remote_layout: layout,
        ..Caller::new(
            actor.clone(),
            via,
            Patience {
                timeout: patience.timeout.min(DAY),
                ..patience
            },
        )
    })
}

fn home_holding(root: &Path) -> Option<PathBuf> {
    let is_home = |folder: &&Path| {
        *folder == Path::new("/root")
            || folder
                .parent()
                .is_some_and(|parent| ["/home", "/Users"].map(Path::new).contains(&parent))
    };
    root.ancestors().find(is_home).map(Path::to_owned)
}
