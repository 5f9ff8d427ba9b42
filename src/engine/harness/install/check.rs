//! What is wrong with a harness's registered hooks, as far as its settings show.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::command::is_guarded;
use super::plan::{HERMES_CONSENTS, HERMES_DISPATCH, MARGIN};
use super::settings::Settings;
use super::setup::{Layout, Sessions};
use super::{Error, Registration, Site, Syntax};
use crate::engine::harness::Harness;

/// Settings that turn hooks off, with the value that does.
const SWITCHES: &[(&str, bool)] = &[
    ("/disableAllHooks", true),
    ("/allowManagedHooksOnly", true),
    ("/hooksConfig/enabled", false),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub problem: String,
    pub fix: String,
}

/// The hooks that a session in the project would run.
pub struct Inspection {
    harness: Harness,
    pub pre_hooks: Vec<Registration>,
    pub post_hooks: Vec<Registration>,
    /// Whether any file names our hook, even one that the harness skips.
    pub is_installed: bool,
    /// What was found on the way.
    faults: Vec<Fault>,
}

impl Harness {
    /// Reads every settings file that this harness loads for the project.
    pub fn inspect(self, site: &Site) -> Inspection {
        let setup = &self.adapter().setup;
        let mut found = Inspection {
            harness: self,
            pre_hooks: Vec::new(),
            post_hooks: Vec::new(),
            is_installed: false,
            faults: Vec::new(),
        };
        let mut files: Vec<_> = (setup.project_file.iter().chain(setup.shared_files))
            .map(|name| site.root.join(name))
            .chain(self.user_file(site))
            .collect();
        files.dedup();
        for file in files {
            match Settings::load(file.clone(), setup.syntax) {
                Ok(settings) => found.take(&settings, site),
                Err(error) => {
                    let mark = format!(" hook {self}");
                    let text = std::fs::read(file).unwrap_or_default();
                    found.is_installed |= String::from_utf8_lossy(&text).contains(&mark);
                    found.fault(error.to_string(), "Repair the file");
                }
            }
        }
        found
    }
}

impl Inspection {
    fn fault(&mut self, problem: String, fix: impl Into<String>) {
        let fix = fix.into();
        self.faults.push(Fault { problem, fix });
    }

    fn reinstall(&mut self, problem: String) {
        self.fault(problem, format!("Run `approval install {}`", self.harness));
    }

    fn take(&mut self, settings: &Settings, site: &Site) {
        let (harness, file) = (self.harness, settings.file.clone());
        let setup = &harness.adapter().setup;
        let mut hooks = settings.registrations(harness, site);
        hooks.retain(|hook| {
            harness.in_project(hook, site)
                || hook.is_pinned_to(site.root)
                || !hook.command.is_project_only()
        });
        if setup.sessions == Sessions::Everywhere {
            // The one hook may answer to another project's store, and is then none of ours.
            hooks.retain(|hook| {
                hook.is_pinned_to(site.root) || hook.command.flag("--dir").is_none()
            });
        }
        self.is_installed |= !hooks.is_empty();
        if let Some(cause) = settings.objection() {
            if !hooks.is_empty() {
                let skipped = Error::Skipped {
                    harness,
                    file,
                    cause,
                };
                self.fault(skipped.to_string(), "Make the file plain JSON");
            }
            return;
        }
        let file = file.display();
        for (pointer, value) in SWITCHES {
            if settings.value.pointer(pointer) == Some(&json!(value)) {
                let key = pointer.trim_start_matches('/').replace('/', ".");
                self.fault(
                    format!("`{key}` in {file} turns the hook off"),
                    format!("Remove `{key}`"),
                );
            }
        }
        let disabled = settings.value.pointer("/hooksConfig/disabled");
        if disabled.is_some_and(|names| names.to_string().contains(&format!(" hook {harness}"))) {
            self.fault(
                format!("`hooksConfig.disabled` in {file} lists the hook"),
                "Take it off the list",
            );
        }
        if setup.layout == Layout::Hermes {
            self.check_hermes(settings, &hooks);
        }
        for hook in hooks {
            // Claude Code runs identical handlers from different files once.
            let repeats = |other: &Registration| {
                harness == Harness::ClaudeCode
                    && other.event == hook.event
                    && other.handler == hook.handler
            };
            let list = if hook.event == setup.pre {
                &mut self.pre_hooks
            } else {
                &mut self.post_hooks
            };
            if !list.iter().any(repeats) {
                list.push(hook);
            }
        }
    }

    fn check_hermes(&mut self, config: &Settings, hooks: &[Registration]) {
        let consents = Settings::load(config.file.with_file_name(HERMES_CONSENTS), Syntax::STRICT);
        let approvals = consents
            .ok()
            .and_then(|file| file.value.get("approvals")?.as_array().cloned());
        let has_consent = |hook: &Registration| {
            let says = |approval: &Value, key, text: &str| {
                approval.get(key).is_some_and(|value| value == text)
            };
            let mut approvals = approvals.iter().flatten();
            approvals.any(|approval| {
                says(approval, "event", &hook.event) && says(approval, "command", &hook.line)
            })
        };
        if config.value.get("hooks_auto_accept") != Some(&json!(true))
            && !hooks.iter().all(has_consent)
        {
            self.reinstall(
                "Hermes has no consent to run the hook, and skips it when nobody is there to ask"
                    .into(),
            );
        }
        let dispatch = config
            .value
            .pointer(&format!("/{}", HERMES_DISPATCH.join("/")));
        let dispatch = dispatch.and_then(Value::as_u64).map(Duration::from_secs);
        if !hooks.is_empty() && dispatch < self.harness.max_cap() {
            self.reinstall(format!(
                "`{}` ends the wait for a person early",
                HERMES_DISPATCH.join(".")
            ));
        }
    }

    /// Every fault. `duration` reads the value of a flag such as `--timeout`.
    pub fn faults(
        mut self,
        site: &Site,
        duration: &dyn Fn(&str) -> Option<Duration>,
    ) -> Vec<Fault> {
        let setup = &self.harness.adapter().setup;
        let pre_hooks = std::mem::take(&mut self.pre_hooks);
        match pre_hooks.as_slice() {
            [] => self.reinstall(format!(
                "no `{}` hook is in force, so no call is gated",
                setup.pre
            )),
            [_] => {}
            several => {
                let files: Vec<_> = several
                    .iter()
                    .map(|hook| hook.file.display().to_string())
                    .collect();
                self.fault(
                    format!("the hook is registered more than once, so each call is asked about again: {}", files.join(", ")),
                    format!("Run `approval install {}`, and remove by hand any hook that it did not write", self.harness),
                );
            }
        }
        for event in setup.post {
            if !self.post_hooks.iter().any(|hook| hook.event == *event) {
                self.reinstall(format!(
                    "no `{event}` hook is registered, so outcomes go unrecorded"
                ));
            }
        }
        for hook in &pre_hooks {
            let problems = [self.gap(hook, site), self.squeeze(hook, duration)];
            for problem in problems.into_iter().flatten() {
                self.reinstall(format!("the hook in {} {problem}", hook.file.display()));
            }
        }
        self.faults
    }

    /// How a call could get past the hook.
    fn gap(&self, hook: &Registration, site: &Site) -> Option<String> {
        let switch = self.harness.adapter().setup.fail_closed;
        let fails_closed = is_guarded(&hook.line, self.harness)
            || switch.is_some_and(|(key, value)| hook.handler.get(key) == Some(&value()));
        let is_set = |key: &&str| hook.handler.get(*key).is_some_and(|value| value != false);
        let dir = hook
            .command
            .flag("--dir")
            .filter(|dir| dir.starts_with('/'));
        if let Some(matcher) = hook
            .matcher
            .as_deref()
            .filter(|text| !["", "*", ".*"].contains(text))
        {
            Some(format!("sees only the tools that match `{matcher}`"))
        } else if let Some(key) = ["async", "if", "once"].into_iter().find(is_set) {
            Some(format!("does not hold every call, because of `{key}`"))
        } else if let Some(dir) = dir.filter(|dir| site.root != Path::new(dir)) {
            Some(format!("answers to another store, {dir}"))
        } else {
            (!fails_closed).then(|| "lets a call run if it crashes or is missing".into())
        }
    }

    /// How the timeouts leave no room.
    fn squeeze(
        &self,
        hook: &Registration,
        duration: &dyn Fn(&str) -> Option<Duration>,
    ) -> Option<String> {
        let harness = self.harness;
        let ceiling = |timeout: Duration| timeout.min(harness.max_cap().unwrap_or(timeout));
        let flag = |name| hook.command.flag(name).and_then(duration);
        let cap = flag("--harness-cap").or(harness.assumed_cap()).map(ceiling);
        let wait = flag("--timeout").unwrap_or(harness.default_wait());
        let wait = cap.map_or(wait, |cap| wait.min(cap.saturating_sub(MARGIN)));
        let timeout = harness
            .adapter()
            .setup
            .timeout
            .of(&hook.handler)
            .map(ceiling);
        match timeout {
            _ if wait.is_zero() && cap.is_some_and(|cap| cap <= MARGIN) => {
                Some("has a cap that leaves a person no time to answer".into())
            }
            None => {
                Some("states no timeout, so the harness may end the wait and run the call".into())
            }
            Some(timeout) => (timeout <= wait).then(|| {
                let (wait, timeout) = (wait.as_secs(), timeout.as_secs());
                format!("waits {wait} s, but the harness gives up on it after {timeout} s")
            }),
        }
    }
}
