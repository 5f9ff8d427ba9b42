//! The entries in a harness's settings that run the hook.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::command::{EXIT_ON_DENY, PROJECT_ONLY};
use super::{Error, HookCommand, Site};
use crate::engine::harness::Harness;
use crate::engine::json::with;
use crate::engine::state::Question;

/// The harness's timeout: an hour for a person, and a margin to deny in.
const CAP: Duration = Duration::from_mins(61);
const MARGIN: Duration = Question::CAP_MARGIN;
pub(super) const VERSION: &str = "--harness-version";
pub(super) const CONTROLLER: &str = "--controller";
/// Flags that a person may have given the hook, which installing again keeps.
const KEPT_FLAGS: &[&str] = &[
    "--as",
    CONTROLLER,
    "--controller-ca",
    "--controller-token-command",
    "--controller-token-env",
    "--controller-token-file",
    "--session-key",
    "--interval",
    "--retry-grace",
    "--policy",
    "--log",
    VERSION,
];

/// Whether a flag names a file on this machine, or a URL whose query may hold a key.
pub(super) fn is_personal((flag, value): &(&str, String)) -> bool {
    match *flag {
        CONTROLLER => value.starts_with("unix:") || value.contains('?'),
        _ => value.starts_with('/'),
    }
}

/// Each event, and its handler.
pub(super) type Handlers = Vec<(&'static str, Value)>;

/// How a hook finds the program and the store.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pin {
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

impl Harness {
    /// The handlers that take the place of the `present` hook.
    pub(super) fn handlers(
        self,
        site: &Site,
        pin: Pin,
        flags: &[(&str, String)],
        present: Option<&HookCommand>,
    ) -> Result<Handlers, Error> {
        let setup = &self.adapter().setup;
        let mut command = pin.command(site)?;
        let names_controller = flags.iter().any(|(flag, _)| *flag == CONTROLLER);
        for name in KEPT_FLAGS {
            // One controller's token must not be sent to the next.
            let present = present.filter(|_| !(names_controller && name.starts_with(CONTROLLER)));
            let given = flags
                .iter()
                .find(|(flag, _)| flag == name)
                .map(|(_, value)| value.as_str());
            if let Some(value) = given.or_else(|| present?.flag(name)) {
                command.push(name, value);
            }
        }
        let handler = |line| json!({ "type": "command", setup.layout.command_key(): line });
        let post = handler(command.line(self));

        let cap = if let Some(wait) = self.max_wait() {
            command.push("--timeout", format!("{}s", wait.as_secs()));
            wait + MARGIN
        } else {
            let cap = self.max_cap().unwrap_or(CAP);
            command.push("--timeout", format!("{}m", (cap - MARGIN).as_secs() / 60));
            command.push("--harness-cap", format!("{}m", cap.as_secs() / 60));
            cap
        };

        command
            .flags
            .extend(setup.noisy_shell.then(|| EXIT_ON_DENY.into()));
        let mut pre = with(
            handler(command.guarded_line(self)),
            json!({ setup.timeout.key: setup.timeout.number(cap) }),
        );
        if let Some((key, value)) = setup.fail_closed {
            pre = with(pre, json!({ key: value() }));
        }
        let posts = setup.post.iter().map(|event| (*event, post.clone()));
        Ok([(setup.pre, pre)].into_iter().chain(posts).collect())
    }
}
