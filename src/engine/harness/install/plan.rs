//! What installing or uninstalling changes, worked out before anything is written.

use std::path::{Path, PathBuf};

use super::handler::{CONTROLLER, Handlers, Pin, VERSION, is_personal};
use super::scope::{checkouts, project_file_reaches};
use super::settings::Settings;
use super::setup::{Layout, Sessions};
use super::{Edit, Error, Registration, Site, consent};
use crate::engine::harness::Harness;

#[derive(Debug, Default)]
pub struct Plan {
    pub edits: Vec<Edit>,
    /// Files in the project that hold this machine's paths, which git must not pick up.
    pub personal: Vec<PathBuf>,
    /// What a person should know.
    pub notes: Vec<String>,
}

impl Harness {
    /// Plans the hooks for `site`. They get `flags` and their values, and `is_committed` asks git.
    pub fn install(
        self,
        site: &Site,
        flags: &[(&str, String)],
        is_committed: &dyn Fn(&Path) -> bool,
    ) -> Result<Plan, Error> {
        let setup = &self.adapter().setup;
        let (files, user_file) = (self.own_settings(site)?, self.user_file(site));
        let is_user = |settings: &Settings| Some(&settings.file) == user_file.as_ref();
        let pre_hook = |settings: &Settings| {
            let mut hooks = self.owned(settings, site).into_iter();
            Some(hooks.find(|hook| hook.event == setup.pre)?.command)
        };
        // A clone's flags, such as its controller, must not pass into this user's own settings.
        let is_own = |settings: &&Settings| is_user(settings) || !is_committed(&settings.file);
        let present = files.iter().filter(is_own).find_map(pre_hook);

        let is_usable =
            |settings: &Settings| !is_committed(&settings.file) && settings.objection().is_none();
        let project_reaches = project_file_reaches(site)
            && files
                .iter()
                .any(|settings| !is_user(settings) && is_usable(settings));
        let needs_user = user_file.is_some() && !project_reaches;

        let mut plan = Plan::default();
        let has_version = flags.iter().any(|(name, _)| *name == VERSION)
            || present
                .as_ref()
                .is_some_and(|hook| hook.flag(VERSION).is_some());
        if self == Self::Codex && !has_version {
            plan.notes.push(format!("Codex's version is not known, so its commands will be denied. Install again with `codex` on PATH, or with {VERSION}"));
        }
        for settings in files {
            let pin = if is_user(&settings) && !needs_user {
                None
            } else if !is_user(&settings) && needs_user && !is_usable(&settings) {
                continue;
            } else if needs_user && setup.sessions != Sessions::Everywhere {
                // Claude Code runs the same handler from two files once.
                Some(Pin::ProjectOnly)
            } else if !is_user(&settings) && is_committed(&settings.file) {
                Some(Pin::Portable)
            } else {
                Some(Pin::Absolute)
            };
            if !is_user(&settings) && pin != Some(Pin::Portable) {
                plan.personal.push(settings.file.clone());
            }
            if let Some((flag, _)) = flags.iter().find(|flag| is_personal(flag))
                && pin == Some(Pin::Portable)
            {
                let cause = format!(
                    "git tracks it, and `{flag}` would put a path or a key of this machine's in it. Untrack it first"
                );
                return Err(Error::Unusable {
                    file: settings.file,
                    cause,
                });
            }
            let old = self.owned(&settings, site);
            let elsewhere = old.iter().filter(|old| !old.is_pinned_to(site.root));
            if let Some(dir) = elsewhere.filter_map(|old| old.command.flag("--dir")).next() {
                plan.notes.push(format!(
                    "The hook answered to {dir}, and now answers to this store"
                ));
            }
            let teams = pre_hook(&settings).filter(|_| pin == Some(Pin::Portable));
            if teams
                .as_ref()
                .is_some_and(|hook| hook.flag(CONTROLLER).is_some())
                && flags.iter().all(|(name, _)| *name != CONTROLLER)
            {
                plan.notes.push(format!(
                    "The hook in {} keeps the `{CONTROLLER}` that came with the repository. Make sure that it is yours: it answers in your place",
                    settings.file.display()
                ));
            }
            let new =
                pin.map(|pin| self.handlers(site, pin, flags, teams.as_ref().or(present.as_ref())));
            self.register(
                &mut plan,
                settings,
                &old,
                &new.transpose()?.unwrap_or_default(),
            )?;
        }
        Ok(plan)
    }

    /// Plans to take out the hooks of `site`, and those of projects that no longer exist.
    pub fn uninstall(self, site: &Site) -> Result<Plan, Error> {
        let mut plan = Plan::default();
        for settings in self.own_settings(site)? {
            let mut old = settings.registrations(self, site);
            old.retain(|old| {
                self.in_project(old, site)
                    || old.is_pinned_to(site.root)
                    || old.project().is_some_and(|root| !root.exists())
            });
            self.register(&mut plan, settings, &old, &Handlers::new())?;
        }
        Ok(plan)
    }

    /// The files that installing may write: the project's, then the user's.
    pub(super) fn own_files(self, site: &Site) -> Vec<PathBuf> {
        let (name, user_file) = (self.adapter().setup.project_file, self.user_file(site));
        // With no user's file to reach the linked worktrees, each needs a file of its own.
        let folders = match user_file {
            Some(_) => vec![site.root.into()],
            None => checkouts(site.root),
        };
        let files = folders.iter().filter_map(|folder| Some(folder.join(name?)));
        files.chain(user_file).collect()
    }

    fn own_settings(self, site: &Site) -> Result<Vec<Settings>, Error> {
        let load = |file| Settings::load(file, self.adapter().setup.syntax);
        self.own_files(site).into_iter().map(load).collect()
    }

    /// Whether the hook is in a file of the project, and not in the user's own.
    pub fn in_project(self, registration: &Registration, site: &Site) -> bool {
        Some(&registration.file) != self.user_file(site).as_ref()
    }

    /// The hooks that installing replaces. Those of other projects stay.
    fn owned(self, settings: &Settings, site: &Site) -> Vec<Registration> {
        let everywhere = self.adapter().setup.sessions == Sessions::Everywhere;
        let mut found = settings.registrations(self, site);
        found.retain(|found| {
            everywhere || self.in_project(found, site) || found.is_pinned_to(site.root)
        });
        found
    }

    /// Swaps `old` for `new`, along with the settings that go with a hook.
    fn register(
        self,
        plan: &mut Plan,
        mut settings: Settings,
        old: &[Registration],
        new: &Handlers,
    ) -> Result<(), Error> {
        if old.is_empty() && new.is_empty() {
            return Ok(());
        }
        let setup = &self.adapter().setup;
        settings.replace(old, new, setup.layout)?;
        match setup.layout {
            Layout::Versioned { .. } if !new.is_empty() => {
                settings.edit(&["version"], |version| {
                    *version = version.as_u64().unwrap_or(1).into();
                    Some(())
                })?
            }
            Layout::Hermes => plan.edits.push(consent::update(&mut settings, old, new)?),
            Layout::Grouped | Layout::Versioned { .. } => {}
        }
        let edit = settings.into_edit()?;
        let objection = edit
            .after
            .as_deref()
            .and_then(|text| setup.syntax.objection(text));
        if let Some(cause) = objection.filter(|_| !new.is_empty()) {
            return Err(Error::Skipped {
                harness: self,
                file: edit.file,
                cause,
            });
        }
        plan.edits.push(edit);
        Ok(())
    }
}
