//! What Hermes needs beside a hook: the user's consent to its command, and the time to wait.

use serde_json::{Value, json};

use super::handler::Handlers;
use super::settings::Settings;
use super::{Edit, Error, Registration, Syntax};

/// Newer versions give up on any hook after this setting, which is 30 s by default.
const DISPATCH: [&str; 2] = ["plugins", "hook_callback_timeout"];
/// More than the longest timeout that Hermes honours.
const DISPATCH_SECONDS: u32 = 330;

fn is_long_enough(seconds: &Value) -> bool {
    seconds.as_f64() >= Some(DISPATCH_SECONDS.into())
}

fn consents(config: &Settings) -> Result<Settings, Error> {
    Settings::load(
        config.file.with_file_name("shell-hooks-allowlist.json"),
        Syntax::STRICT,
    )
}

fn covers(approval: &Value, hook: &Registration) -> bool {
    let says = |key, text: &str| approval.get(key).is_some_and(|value| value == text);
    says("event", &hook.event) && says("command", &hook.line)
}

/// Consents to the `new` commands and no others, in place of the `old`.
pub(super) fn update(
    config: &mut Settings,
    old: &[Registration],
    new: &Handlers,
) -> Result<Edit, Error> {
    config.edit(&DISPATCH, |seconds| {
        if new.is_empty() && *seconds == DISPATCH_SECONDS {
            seconds.take();
        } else if !new.is_empty() && !is_long_enough(seconds) {
            *seconds = DISPATCH_SECONDS.into();
        }
        Some(())
    })?;
    let consent = |(event, handler): &(&str, Value)| json!({ "event": event, "command": handler.get("command") });
    let mut wanted: Vec<_> = new.iter().map(consent).collect();
    let mut consents = consents(config)?;
    consents.edit_list(&["approvals"], |approvals| {
        approvals.retain(|approval| {
            wanted.contains(approval) || !old.iter().any(|old| covers(approval, old))
        });
        wanted.retain(|consent| !approvals.contains(consent));
        approvals.extend(wanted);
    })?;
    consents.into_edit()
}

/// Why Hermes would skip `hooks`, or cut them short.
pub(super) fn problems(config: &Settings, hooks: &[Registration]) -> Vec<String> {
    let consents = consents(config).map(|file| file.value).unwrap_or_default();
    let approvals = consents.get("approvals").and_then(Value::as_array);
    let has_consent = |hook| {
        approvals
            .into_iter()
            .flatten()
            .any(|approval| covers(approval, hook))
    };
    let mut problems = Vec::new();
    if config.value.get("hooks_auto_accept") != Some(&json!(true)) && !hooks.iter().all(has_consent)
    {
        problems.push(
            "Hermes has no consent to run the hook, and skips it when nobody is there to ask"
                .into(),
        );
    }
    let dispatch = DISPATCH
        .iter()
        .try_fold(&config.value, |value, key| value.get(key));
    if !hooks.is_empty() && !dispatch.is_some_and(is_long_enough) {
        problems.push(format!(
            "`{}` ends the wait for a person early",
            DISPATCH.join(".")
        ));
    }
    problems
}
