//! What installing or uninstalling changes, worked out before anything is written.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde_json::{Value, json};

use super::command::PROJECT_ONLY;
use super::scope::checkouts;
use super::settings::Settings;
use super::setup::{Layout, Sessions};
use super::{Error, HookCommand, Registration, Site, Syntax};
use crate::engine::harness::{Harness, reply::with};

/// The harness's timeout: an hour for a person, and a margin to deny in.
const CAP: Duration = Duration::from_mins(61);
/// What a hook keeps between the end of its wait and the harness's timeout.
pub(super) const MARGIN: Duration = Duration::from_mins(1);
/// Flags that a person may have added to the hook, which installing again keeps.
const KEPT_FLAGS: &[&str] = &["--as", "--controller", "--interval", "--retry-grace"];

/// Newer Hermes versions give up on any hook after this setting, which is 30 s by default.
pub(super) const HERMES_DISPATCH: [&str; 2] = ["plugins", "hook_callback_timeout"];
const HERMES_DISPATCH_SECONDS: u64 = 330;
pub(super) const HERMES_CONSENTS: &str = "shell-hooks-allowlist.json";

/// One file's text before and after. `None` is no file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub file: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Every file concerned, including those that are already right.
    pub edits: Vec<Edit>,
    /// What a person should know.
    pub notes: Vec<String>,
}

impl Edit {
    pub fn changes(&self) -> bool {
        self.before != self.after
    }

    /// Replaces the file in one step, through any link to it and with its permissions kept.
    pub fn apply(&self) -> Result<(), Error> {
        let done = match &self.after {
            _ if !self.changes() => Ok(()),
            Some(text) => replace(&self.file, text),
            None => fs::remove_file(&self.file),
        };
        done.map_err(|source| Error::Io {
            file: self.file.clone(),
            source,
        })
    }
}

fn replace(file: &Path, text: &str) -> io::Result<()> {
    let file = if file.is_symlink() {
        file.canonicalize()?
    } else {
        file.into()
    };
    let folder = file.parent().unwrap_or(&file);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(original) = file.metadata() {
        draft.as_file().set_permissions(original.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&file)?;
    Ok(())
}

impl Harness {
    /// Plans the hooks for `site`. `version` is the harness's, and `is_committed` asks git.
    pub fn install(
        self,
        site: &Site,
        version: Option<&str>,
        is_committed: &dyn Fn(&Path) -> bool,
    ) -> Result<Plan, Error> {
        let setup = &self.adapter().setup;
        let (mut plan, mut files) = (Plan::default(), self.own_settings(site)?);
        let present = files.iter().flat_map(|settings| self.owned(settings, site));
        let present = present
            .filter(|found| found.event == setup.pre)
            .map(|found| found.command)
            .next();

        // Only a repository's own personal file reaches its subfolders and worktrees.
        let user_file = self.user_file(site);
        let is_user = |settings: &Settings| Some(&settings.file) == user_file.as_ref();
        let serves =
            |settings: &Settings| !is_committed(&settings.file) && settings.objection().is_none();
        let needs_user = user_file.is_some()
            && !(site.root.join(".git").is_dir()
                && files.iter().any(|file| !is_user(file) && serves(file)));

        for mut settings in files.drain(..) {
            let (is_user, old) = (is_user(&settings), self.owned(&settings, site));
            let is_shared = !is_user && is_committed(&settings.file);
            let pin = match (is_user, is_shared) {
                (true, _) if !needs_user => None,
                (_, true) => user_file.is_none().then_some(Pin::Portable),
                _ if needs_user && setup.sessions != Sessions::Everywhere => Some(Pin::ProjectOnly),
                _ => Some(Pin::Absolute),
            };
            let handlers = pin.map(|pin| self.handlers(site, pin, version, present.as_ref()));
            let handlers = handlers.transpose()?.unwrap_or_default();
            if is_shared && handlers.is_empty() {
                continue;
            }
            plan.notes.extend(
                old.iter()
                    .filter(|old| old.event == setup.pre)
                    .find_map(|old| {
                        let dir = old
                            .command
                            .flag("--dir")
                            .filter(|_| !old.is_pinned_to(site.root))?;
                        Some(format!(
                            "The hook in {} was pinned to {dir} before",
                            old.file.display()
                        ))
                    }),
            );
            plan.edits
                .extend(self.register(&mut settings, &old, &handlers)?);
            let edit = settings.into_edit()?;
            let cause = edit
                .after
                .as_deref()
                .and_then(|text| setup.syntax.objection(text));
            if let Some(cause) = cause.filter(|_| !handlers.is_empty()) {
                let (harness, file) = (self, edit.file.clone());
                let skipped = Error::Skipped {
                    harness,
                    file,
                    cause,
                };
                if is_user || !needs_user {
                    return Err(skipped);
                }
                plan.notes.push(format!(
                    "{skipped}. The hook in your own settings stands in for it"
                ));
            }
            plan.edits.push(edit);
        }
        Ok(plan)
    }

    /// Plans to take out the hooks of `site`, and those of projects that no longer exist.
    pub fn uninstall(self, site: &Site) -> Result<Plan, Error> {
        let mut plan = Plan::default();
        for mut settings in self.own_settings(site)? {
            let mut old = settings.registrations(self, site);
            let is_stale = |old: &Registration| {
                let dir = old
                    .command
                    .flag("--dir")
                    .filter(|_| old.command.is_project_only());
                dir.is_some_and(|dir| !Path::new(dir).exists())
            };
            old.retain(|old| {
                self.in_project(old, site) || old.is_pinned_to(site.root) || is_stale(old)
            });
            if !old.is_empty() {
                plan.edits.extend(self.register(&mut settings, &old, &[])?);
                plan.edits.push(settings.into_edit()?);
            }
        }
        Ok(plan)
    }

    /// The files that installing may write: the project's, then the user's.
    pub(super) fn own_files(self, site: &Site) -> Vec<PathBuf> {
        let setup = &self.adapter().setup;
        let user_file = self.user_file(site);
        // With no user's file to reach the linked worktrees, each needs a file of its own.
        let folders = match user_file {
            Some(_) => vec![site.root.into()],
            None => checkouts(site.root),
        };
        let files = folders
            .iter()
            .filter_map(|folder| Some(folder.join(setup.project_file?)));
        files.chain(user_file).collect()
    }

    fn own_settings(self, site: &Site) -> Result<Vec<Settings>, Error> {
        let load = |file| Settings::load(file, self.adapter().setup.syntax);
        self.own_files(site).into_iter().map(load).collect()
    }

    pub(super) fn in_project(self, registration: &Registration, site: &Site) -> bool {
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

    /// The handler for each event.
    fn handlers(
        self,
        site: &Site,
        pin: Pin,
        version: Option<&str>,
        present: Option<&HookCommand>,
    ) -> Result<Vec<(&'static str, Value)>, Error> {
        let setup = &self.adapter().setup;
        let mut command = pin.command(site)?;
        for name in KEPT_FLAGS {
            if let Some(value) = present.and_then(|present| present.flag(name)) {
                command.push(name, value);
            }
        }
        let handler = |line| {
            with(
                json!({ "type": "command" }),
                setup.layout.command_key(),
                line,
            )
        };
        let post = handler(command.line(self));

        let cap = self.max_cap().unwrap_or(CAP);
        command.push("--timeout", format!("{}m", (cap - MARGIN).as_secs() / 60));
        command.push("--harness-cap", format!("{}m", cap.as_secs() / 60));
        if let Some(version) = version.or_else(|| present?.flag("--harness-version")) {
            command.push("--harness-version", version);
        }
        let mut pre = with(
            handler(command.guarded_line(self)),
            setup.timeout.key,
            setup.timeout.number(cap),
        );
        if let Some((key, value)) = setup.fail_closed {
            pre = with(pre, key, value());
        }
        let posts = setup.post.iter().map(|event| (*event, post.clone()));
        Ok(posts.chain([(setup.pre, pre)]).collect())
    }

    /// Swaps `old` for `new`, along with the settings that go with a hook. Hermes keeps some of
    /// those in a second file, whose edit is returned.
    fn register(
        self,
        settings: &mut Settings,
        old: &[Registration],
        new: &[(&str, Value)],
    ) -> Result<Option<Edit>, Error> {
        let layout = self.adapter().setup.layout;
        settings.replace(old, new, layout)?;
        match layout {
            Layout::Versioned { .. } if !new.is_empty() => {
                settings.edit(&["version"], |version| {
                    *version = version.as_u64().unwrap_or(1).into();
                    Some(())
                })?;
                Ok(None)
            }
            Layout::Hermes => consent(settings, old, new).map(Some),
            Layout::Grouped | Layout::Versioned { .. } => Ok(None),
        }
    }
}

/// How a hook finds the program and the store.
#[derive(Clone, Copy, PartialEq)]
enum Pin {
    Absolute,
    /// As `Absolute`, in a file that every project loads.
    ProjectOnly,
    /// Through `PATH` and the working directory, in a file that a team commits.
    Portable,
}

impl Pin {
    fn command(self, site: &Site) -> Result<HookCommand, Error> {
        let text = |path: &Path| {
            path.to_str()
                .map(String::from)
                .ok_or_else(|| Error::NotText(path.into()))
        };
        let (program, mut flags) = match self {
            Self::Portable => ("approval".into(), Vec::new()),
            Self::Absolute | Self::ProjectOnly => {
                (text(site.binary)?, vec!["--dir".into(), text(site.root)?])
            }
        };
        flags.extend((self == Self::ProjectOnly).then(|| PROJECT_ONLY.into()));
        Ok(HookCommand { program, flags })
    }
}

/// Gives Hermes the time to wait, and the user's consent to these commands and no others.
fn consent(
    config: &mut Settings,
    old: &[Registration],
    new: &[(&str, Value)],
) -> Result<Edit, Error> {
    config.edit(&HERMES_DISPATCH, |seconds| {
        if new.is_empty() && *seconds == HERMES_DISPATCH_SECONDS {
            seconds.take();
        } else if !new.is_empty() && seconds.as_u64() < Some(HERMES_DISPATCH_SECONDS) {
            *seconds = HERMES_DISPATCH_SECONDS.into();
        }
        Some(())
    })?;
    let mut consents = Settings::load(config.file.with_file_name(HERMES_CONSENTS), Syntax::STRICT)?;
    consents.edit_list(&["approvals"], |approvals| {
        let consent = |(event, handler): &(&str, Value)| json!({ "event": event, "command": handler.get("command") });
        let mut wanted: Vec<_> = new.iter().map(consent).collect();
        approvals.retain(|approval| {
            let was_ours = |old: &Registration| approval.get("command").is_some_and(|line| *line == old.line);
            wanted.contains(approval) || !old.iter().any(was_ours)
        });
        wanted.retain(|consent| !approvals.contains(consent));
        approvals.extend(wanted);
    })?;
    consents.into_edit()
}
