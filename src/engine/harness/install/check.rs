//! What is wrong with a harness's registered hooks, as far as its settings show.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::command::{EXIT_ON_DENY, unguarded};
use super::consent;
use super::scope::project_file_reaches;
use super::settings::Settings;
use super::setup::{Layout, Sessions};
use super::{Error, Registration, Site};
use crate::engine::harness::Harness;
use crate::engine::time::parse_duration;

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
    post_hooks: Vec<Registration>,
    /// Whether any file names our hook, even one that the harness skips.
    pub is_installed: bool,
    /// Whether the user's own settings have the pre-tool hook.
    is_everywhere: bool,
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
            is_everywhere: false,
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
                    let text = std::fs::read_to_string(file).unwrap_or_default();
                    found.is_installed |= text.contains(&format!(" hook {self}"));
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
        let is_foreign = |hook: &mut Registration| {
            !harness.in_project(hook, site) && hook.project().is_some_and(|root| root != site.root)
        };
        for foreign in hooks
            .extract_if(.., is_foreign)
            .filter(|hook| hook.event == setup.pre)
        {
            self.check_foreign(&foreign);
        }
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
            for problem in consent::problems(settings, &hooks) {
                self.reinstall(problem);
            }
        }
        for hook in hooks {
            self.is_everywhere |= hook.event == setup.pre && !harness.in_project(&hook, site);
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

    /// Another project's hook runs here too, and blocks every call if it cannot.
    fn check_foreign(&mut self, hook: &Registration) {
        let Some(root) = hook.project().filter(|_| hook.is_missing()) else {
            return;
        };
        let (harness, program, project) = (self.harness, &hook.command.program, root.display());
        let fix = if root.exists() {
            format!("Run `approval install {harness}` in {project}")
        } else {
            format!("Run `approval uninstall {harness}`, then `approval install {harness}`")
        };
        self.fault(format!("the hook for {project} runs {program}, which is missing, so it blocks calls in every project"), fix);
    }

    /// Every fault.
    pub fn faults(mut self, site: &Site) -> Vec<Fault> {
        let setup = &self.harness.adapter().setup;
        let pre_hooks = std::mem::take(&mut self.pre_hooks);
        match pre_hooks.as_slice() {
            [] => self.reinstall(format!(
                "no `{}` hook is in force, so no call is gated",
                setup.pre
            )),
            [hook]
                if setup.user_file.is_some()
                    && !self.is_everywhere
                    && !project_file_reaches(site) =>
            {
                self.reinstall(format!(
                    "the hook in {} misses sessions that start in some subfolders",
                    hook.file.display()
                ));
            }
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
            let problems = [self.gap(hook, site), self.squeeze(hook)];
            for problem in problems.into_iter().flatten() {
                self.reinstall(format!("the hook in {} {problem}", hook.file.display()));
            }
        }
        self.faults
    }

    /// How a call could get past the hook.
    fn gap(&self, hook: &Registration, site: &Site) -> Option<String> {
        let switch = self.harness.adapter().setup.fail_closed;
        let fails_closed = unguarded(&hook.line, self.harness).is_some()
            || switch.is_some_and(|(key, value)| hook.handler.get(key) == Some(&value()));
        let is_set = |key: &&str| hook.handler.get(*key).is_some_and(|value| value != false);
        let dir = hook
            .command
            .flag("--dir")
            .filter(|dir| dir.starts_with('/'));
        if hook.is_missing() {
            Some(format!("runs {}, which is missing", hook.command.program))
        } else if let Some(matcher) = hook
            .matcher
            .as_deref()
            .filter(|text| !["", "*", ".*"].contains(text))
        {
            Some(format!("sees only the tools that match `{matcher}`"))
        } else if let Some(key) = ["async", "if", "once"].into_iter().find(is_set) {
            Some(format!("does not hold every call, because of `{key}`"))
        } else if let Some(dir) = dir.filter(|dir| site.root != Path::new(dir)) {
            Some(format!("answers to another store, {dir}"))
        } else if self.harness.adapter().setup.noisy_shell && !hook.command.has(EXIT_ON_DENY) {
            Some("lets a denied call run if the shell's start-up file prints anything".into())
        } else {
            (!fails_closed).then(|| "lets a call run if it crashes or is missing".into())
        }
    }

    /// How the timeouts leave no room.
    fn squeeze(&self, hook: &Registration) -> Option<String> {
        let harness = self.harness;
        let ceiling = |timeout: Duration| timeout.min(harness.max_cap().unwrap_or(timeout));
        let flag = |name| parse_duration(hook.command.flag(name)?).ok();
        let patience = harness.patience(flag("--timeout"), flag("--harness-cap"));
        let wait = patience.wait();
        let timeout = harness
            .adapter()
            .setup
            .timeout
            .of(&hook.handler)
            .map(ceiling);
        match timeout {
            _ if wait.is_zero() && !patience.timeout.is_zero() => {
                Some("has a cap that leaves a person no time to answer".into())
            }
            None => {
                Some("states no timeout that is a number, so the harness may end the wait and run the call".into())
            }
            Some(timeout) => (timeout <= wait).then(|| {
                let (wait, timeout) = (wait.as_secs(), timeout.as_secs());
                format!("waits {wait} s, but the harness gives up on it after {timeout} s")
            }),
        }
    }
}
