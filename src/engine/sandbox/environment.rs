//! The variables that a job keeps.

use std::ffi::OsString;
use std::path::Path;

use super::Job;
use super::mounts::{Mount, Mounts};
use crate::engine::classify::is_secret_variable;
use crate::engine::mask;

/// They lead to agents and desktop services, which cannot be reached from inside.
const SERVICES: &str = "SSH_AUTH_SOCK SSH_AGENT_PID GPG_AGENT_INFO DBUS_SESSION_BUS_ADDRESS DOCKER_HOST DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR TMUX STY";

/// Caches that tools fail without: the variable that moves each, and its place in the home folder.
const CACHES: [(&str, &str); 2] = [("XDG_CACHE_HOME", ".cache"), ("npm_config_cache", ".npm")];

/// A later value overrides an earlier one. `overlays` says whether caches can be written.
pub fn inside(job: &Job, mounts: &Mounts, overlays: bool) -> Vec<(OsString, OsString)> {
    let draw_key = job
        .policy
        .and_then(|policy| policy.audit.secret_variable.as_deref());
    let mut kept = job.environment.to_vec();
    kept.retain(|(name, value)| {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        !is_secret_variable(&name)
            && !holds_password(&value)
            && !holds_token(&value)
            && !SERVICES.split(' ').chain(draw_key).any(|it| it == name)
    });
    let takes_writes = |folder: &Path| {
        let mount = folder.canonicalize().map(|real| mounts.at(&real));
        mount.is_ok_and(|mount| mount == Mount::Writable || (mount == Mount::Cache && overlays))
    };
    if job.variable("TMPDIR").is_some_and(|it| !takes_writes(it)) {
        kept.push(("TMPDIR".into(), "/tmp".into()));
    }
    for (variable, usual) in CACHES {
        let cache = job.variable(variable).map(Path::to_owned);
        let cache = cache.or_else(|| Some(job.home?.join(usual)));
        if !cache.is_some_and(|cache| takes_writes(&cache)) {
            kept.push((variable.into(), Path::new("/tmp").join(usual).into()));
        }
    }
    kept
}

fn holds_password(value: &str) -> bool {
    let mut urls = value.split_whitespace().flat_map(url::Url::parse);
    urls.any(|url| url.password().is_some())
}

/// A folder may be named as a token begins, and a job that lost its `PATH` for that could not run.
fn holds_token(value: &str) -> bool {
    !value.starts_with('/') && mask::holds_token(value)
}
