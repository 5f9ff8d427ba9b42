//! `approval install` and `approval uninstall`.

mod git;
pub(super) mod program;

use std::path::PathBuf;

use serde_json::{Value, json};
use similar::TextDiff;

pub(super) use git::is_tracked;

use super::common::{Common, refuse_agents};
use super::failure::{Done, Failure, SUCCESS};
use super::output::{print_json, say};
use super::values::harness_parser;
use super::{controller, machine};
use crate::engine::gate::Gate;
use crate::engine::harness::Harness;
use crate::engine::harness::install::{Edit, Error, Fault, Plan, Site};
use crate::engine::mask;
use crate::engine::store::Location;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Args {
    #[arg(required = true, value_name = "HARNESS", value_parser = harness_parser())]
    harnesses: Vec<Harness>,
    /// Show the edits, and make none
    #[arg(long)]
    dry_run: bool,
}

/// Register the hook in a harness's settings. Safe to repeat
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval install claude-code\n  approval install --dry-run codex gemini\n  approval install claude-code \\\n    --controller https://desk.example:4682/decision \\\n    --controller-token-file ~/.approval-token"
)]
pub struct InstallArgs {
    #[command(flatten)]
    args: Args,
    /// The version to record [default: for Codex, what `codex --version` says]
    #[arg(long, value_name = "VERSION")]
    harness_version: Option<String>,
    #[command(flatten)]
    controller: controller::Args,
}

pub fn run(
    common: &Common,
    InstallArgs {
        args,
        harness_version,
        controller,
    }: &InstallArgs,
) -> Done {
    refuse_agents()?;
    let gate = common.gate()?;
    if !gate.store.is_registered() {
        let root = gate.store.location.root.display();
        let message = format!(
            "{root} is not gated, so a hook would deny every call. Run `approval init` there"
        );
        return Err(Failure::refused("store-unregistered", message));
    }
    let flags = controller.to_flags(&gate.store.location.root)?;
    apply_all(
        common,
        args,
        |harness| Change::install(&gate, harness, harness_version.clone(), flags.clone()),
        &gate,
    )
}

pub fn uninstall(common: &Common, args: &Args) -> Done {
    refuse_agents()?;
    let gate = common.gate()?;
    let plan = |harness: Harness| {
        Ok(Change {
            harness,
            plan: harness.uninstall(&site(&gate)?)?,
            installs: false,
        })
    };
    apply_all(common, args, plan, &gate)
}

/// Installs the hook, and gives what `--json` says of it. With `quiet`, prints nothing.
pub fn install(gate: &Gate, harness: Harness, quiet: bool) -> Result<Value, Failure> {
    Change::install(gate, harness, None, Vec::new())?.apply(gate, false, quiet)
}

fn apply_all(
    common: &Common,
    args: &Args,
    plan: impl Fn(Harness) -> Result<Change, Failure>,
    gate: &Gate,
) -> Done {
    let apply = |harness: &Harness| plan(*harness)?.apply(gate, args.dry_run, common.json);
    let hooks = args
        .harnesses
        .iter()
        .map(apply)
        .collect::<Result<Vec<_>, _>>()?;
    if common.json {
        print_json(&json!({ "ok": true, "dry_run": args.dry_run, "hooks": hooks }))?;
    }
    SUCCESS
}

pub fn site(Gate { store, host }: &Gate) -> Result<Site<'_>, Failure> {
    Ok(Site {
        root: &store.location.root,
        binary: &host.binary,
        home: (host.home.as_deref()).ok_or_else(machine::homeless)?,
        variable: &machine::path_variable,
    })
}

struct Change {
    harness: Harness,
    plan: Plan,
    installs: bool,
}

impl Change {
    fn install(
        gate: &Gate,
        harness: Harness,
        version: Option<String>,
        mut flags: Vec<(&str, String)>,
    ) -> Result<Self, Failure> {
        let (site, location) = (site(gate)?, &gate.store.location);
        let version = version.or_else(|| program::version(harness));
        let usual = Location::at(location.root.clone());
        let moved = [
            ("--policy", &location.policy, usual.policy),
            ("--log", &location.log, usual.log),
        ];
        let moved = moved.into_iter().filter(|(_, path, usual)| *path != usual);
        flags.extend(moved.map(|(flag, path, _)| (flag, path.to_string_lossy().into())));
        flags.extend(version.map(|version| ("--harness-version", version)));

        let mut plan = harness.install(&site, &flags, &is_tracked)?;
        if let Some(exclusion) = git::exclusion(&plan.personal)? {
            plan.edits.insert(0, exclusion);
        }
        Ok(Self {
            harness,
            plan,
            installs: true,
        })
    }

    fn apply(self, gate: &Gate, dry_run: bool, quiet: bool) -> Result<Value, Failure> {
        let Self {
            harness,
            plan:
                Plan {
                    mut edits,
                    mut notes,
                    ..
                },
            installs,
        } = self;
        edits.retain(Edit::changes);
        let site = site(gate)?;
        if !dry_run {
            edits.iter().try_for_each(Edit::apply)?;
            let left = harness.inspect(&site);
            if installs {
                let faults = left.faults(&site).into_iter();
                notes.extend(faults.map(|Fault { problem, fix }| format!("But {problem}. {fix}")));
            } else {
                let by_hand = |file: PathBuf| {
                    format!("A hook remains in {}. Remove it by hand", file.display())
                };
                notes.extend(left.pre_hooks.into_iter().map(|hook| by_hand(hook.file)));
            }
        }
        notes.extend(harness.activation().filter(|_| installs).map(String::from));
        if !quiet {
            describe(harness, &edits, installs, dry_run)?;
            notes.iter().try_for_each(|note| say!("  {note}."))?;
        }
        let edit = |edit: &Edit| json!({ "file": edit.file.to_string_lossy(), "diff": dry_run.then(|| diff(edit)) });
        let edits: Vec<_> = edits.iter().map(edit).collect();
        Ok(json!({ "harness": harness.name(), "edits": edits, "notes": notes }))
    }
}

fn describe(
    harness: Harness,
    edits: &[Edit],
    installs: bool,
    dry_run: bool,
) -> std::io::Result<()> {
    let title = harness.title();
    match (edits.is_empty(), installs, dry_run) {
        (true, true, _) => say!("The hook is in {title} already."),
        (true, false, _) => say!("There is nothing to take out of {title}."),
        (false, true, false) => say!("Installed the hook in {title}."),
        (false, true, true) => say!("Would install the hook in {title}."),
        (false, false, false) => say!("Took the hook out of {title}."),
        (false, false, true) => say!("Would take the hook out of {title}."),
    }?;
    for edit in edits {
        say!("  {}", edit.file.display())?;
        if dry_run {
            diff(edit)
                .lines()
                .try_for_each(|line| say!("    {}", line.replace('\t', "    ")))?;
        }
    }
    Ok(())
}

/// Only the changed lines, and those masked, since settings hold keys.
fn diff(edit: &Edit) -> String {
    let [before, after] =
        [&edit.before, &edit.after].map(|text| text.as_deref().unwrap_or_default());
    let diff = TextDiff::from_lines(before, after);
    let diff = diff.unified_diff().context_radius(0).to_string();
    diff.lines().map(|line| mask::whole(line) + "\n").collect()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Io { .. } => Self::io(error),
            _ => Self::refused("settings-unusable", error),
        }
    }
}
