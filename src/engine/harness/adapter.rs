//! What a harness's file states. It leaves out whatever is as most harnesses have it.

use std::time::Duration;

use super::envelope::{Directory, Envelope};
use super::input::Input;
use super::install::setup::Setup;
use super::outcome;
use super::reply::Answers;
use crate::engine::call::{Action, Outcome, ToolCall};
use crate::engine::gate::{Cap, Patience};
use crate::engine::verdict::Denial;

/// What a tool does with this input.
type Tools = fn(&Input) -> Result<Action, Denial>;

/// All that is particular to one harness.
pub(super) struct Adapter {
    pub title: &'static str,
    /// Whether the log format's `harness` field accepts the name.
    pub logged: bool,
    pub version: Version,
    pub action: Tools,
    pub directory: Option<Directory>,
    /// Refuses a call whatever the policy says. Also takes the version recorded at install.
    pub admit: fn(&Envelope, &ToolCall, Option<&str>) -> Result<(), Denial>,
    /// How a call ended, or `None` when the post-tool event does not say.
    pub outcome: fn(&Envelope) -> Option<Outcome>,
    pub answers: Answers,
    pub waits: Waits,
    pub setup: Setup,
}

impl Adapter {
    /// A harness that answers as Claude Code does, and gives exit codes as Gemini CLI does.
    pub const fn of(title: &'static str, action: Tools, setup: Setup) -> Self {
        Self {
            title,
            logged: false,
            version: Version::Unstated,
            action,
            directory: None,
            admit: |_, _, _| Ok(()),
            outcome: |event| outcome::reported(event, outcome::code_in_report(event)),
            answers: Answers::NESTED,
            waits: Waits::of(Duration::from_secs(55)),
            setup,
        }
    }
}

/// Where a harness tells its hook which version it is.
pub(super) enum Version {
    Unstated,
    /// At this JSON pointer.
    InEvent(&'static str),
    /// In this environment variable, for this function to read.
    InVariable(&'static str, fn(&str) -> Option<String>),
}

/// The limits on waiting for a person.
pub(super) struct Waits {
    /// A wait that ends before the harness's default timeout does.
    pub usual: Duration,
    /// The longest safe wait, where the harness's timeout is fixed.
    pub longest: Option<Duration>,
    /// The harness's timeout when `--harness-cap` states none.
    pub assumed_cap: Option<Duration>,
    /// The longest timeout that the harness honours.
    pub max_cap: Option<Duration>,
}

impl Waits {
    pub const fn of(usual: Duration) -> Self {
        Self {
            usual,
            longest: None,
            assumed_cap: None,
            max_cap: None,
        }
    }

    pub fn patience(&self, timeout: Option<Duration>, cap: Option<Duration>) -> Patience {
        let within = |limit: Option<Duration>, duration: Duration| {
            limit.map_or(duration, |limit| limit.min(duration))
        };
        let stated = cap.map(|cap| Cap {
            duration: within(self.max_cap, cap),
            stated: true,
        });
        Patience {
            timeout: within(self.longest, timeout.unwrap_or(self.usual)),
            grace: Patience::DEFAULT_GRACE,
            cap: stated.or(self.assumed_cap.map(|duration| Cap {
                duration,
                stated: false,
            })),
        }
    }
}
