//! The checks of each harness that has a hook for this project.

use std::process::Command;

use super::{Check, Status};
use crate::cli::bridge::server::AppServer;
use crate::cli::failure::Failure;
use crate::cli::install::{is_tracked, program, site};
use crate::engine::gate::Gate;
use crate::engine::harness::bridge::list_hooks;
use crate::engine::harness::install::{Fault, Probed, Registration, Site};
use crate::engine::harness::{Harness, codex_reports_directory};
use crate::engine::verdict::Code;

pub(super) fn checks(gate: &Gate) -> Result<Vec<Check>, Failure> {
    let (site, mut checks) = (site(gate)?, Vec::new());
    for &harness in Harness::ALL {
        let found = harness.inspect(&site);
        if !found.is_installed {
            continue;
        }
        let hooks = found.pre_hooks.clone();
        let faults = found.faults(&site).into_iter();
        checks
            .extend(faults.map(|Fault { problem, fix }| Check::fail(harness.name(), problem, fix)));
        for hook in hooks.iter().filter(|hook| !hook.is_missing()) {
            checks.extend(probes(harness, hook, &site));
            if harness == Harness::Codex {
                checks.extend(codex_version(hook));
                checks.push(codex_trust(hook, &site));
            }
        }
    }
    if checks.is_empty() {
        let fix = "Run `approval install` with your harness, such as `claude-code`";
        checks.push(Check::fail(
            "hooks",
            "no harness has a hook for this project",
            fix,
        ));
    }
    Ok(checks)
}

fn probes(harness: Harness, hook: &Registration, site: &Site) -> Vec<Check> {
    let (name, file) = (harness.name(), hook.file.display());
    // A clone brings such files for harnesses that this user never started or told to trust them.
    let is_a_teams = harness.in_project(hook, site) && is_tracked(&hook.file);
    if is_a_teams && !harness.runs_only_the_gate(hook, site.binary) {
        return vec![Check::fail(
            name,
            format!(
                "the hook in {file} was not run, since it came with the repository and is more than a plain `approval hook`"
            ),
            format!("Read it and take it out, then run `approval install {harness}`"),
        )];
    }
    let own = probe_hook(harness, hook, site);
    if hook.command.flag("--controller").is_none() || own.status != Status::Pass {
        return vec![own];
    }
    let controller = if is_a_teams {
        let detail =
            format!("the controller in {file} was not asked, since it came with the repository");
        Check::warn(
            name,
            detail,
            "Make sure that it is yours: it answers in your place",
        )
    } else {
        probe_controller(harness, hook, site)
    };
    vec![own, controller]
}

/// The code and the reason with which the hook denies a probe, or what it did instead.
fn denial(
    harness: Harness,
    hook: &Registration,
    site: &Site,
    probed: Probed,
) -> Result<(Code, String), Check> {
    let failed = |problem: String| {
        let detail = format!("the hook in {} {problem}", hook.file.display());
        Check::fail(
            harness.name(),
            detail,
            format!("Run `approval install {harness}`"),
        )
    };
    let probe = harness.probe(hook, site.root, probed);
    let mut arguments = probe.arguments.iter();
    let mut command = Command::new(arguments.next().map_or("", String::as_str));
    command
        .args(arguments)
        .current_dir(site.root)
        .envs(probe.root_variable.map(|name| (name, site.root)));
    let output = program::output(&mut command, probe.event.to_string().as_bytes())
        .map_err(|cause| failed(format!("gave no answer: {cause}")))?;
    let coded = |reason: String| {
        let starts = |code: &&Code| reason.starts_with(&format!("{code}: "));
        Some((*Code::ALL.iter().find(starts)?, reason))
    };
    let reason = harness.denial_in(&output.stdout);
    let reason = reason.filter(|_| matches!(output.status.code(), Some(0 | 2)));
    reason.and_then(coded).ok_or_else(|| {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let said = stderr.lines().next().unwrap_or("nothing on stderr");
        failed(format!(
            "did not print a denial of the probe ({}; {said})",
            output.status
        ))
    })
}

fn probe_hook(harness: Harness, hook: &Registration, site: &Site) -> Check {
    let (name, file) = (harness.name(), hook.file.display());
    match denial(harness, hook, site, Probed::Hook) {
        Ok((Code::HumanOnly, _)) => {
            Check::pass(name, format!("the hook in {file} denied the probe"))
        }
        Ok((Code::UnsupportedContext, _)) if harness == Harness::Codex => Check::fail(
            name,
            format!(
                "the hook in {file} denies every command, since it knows of no Codex that says where one runs"
            ),
            "Update Codex, and run `approval install codex` with `codex` on PATH",
        ),
        Ok((code, reason)) => Check::fail(
            name,
            format!("the hook in {file} cannot judge calls: {reason}"),
            code.help().1,
        ),
        Err(failure) => failure,
    }
}

fn probe_controller(harness: Harness, hook: &Registration, site: &Site) -> Check {
    let name = harness.name();
    match denial(harness, hook, site, Probed::Controller) {
        Ok((Code::ControllerDenied, _)) => {
            Check::pass(name, "the hook's controller answered, and denied the probe")
        }
        Ok((Code::HumanOnly, _)) => Check::warn(
            name,
            "the hook's controller did not deny a call that only a person may make",
            "Check its policy, since what it allows runs with nobody asked here",
        ),
        Ok((_, reason)) => Check::fail(
            name,
            format!("calls that need a person get no decision: {reason}"),
            format!("Mend that, or run `approval install {harness}` with another `--controller`"),
        ),
        Err(failure) => failure,
    }
}

/// The hook trusts the version that was recorded, so an older Codex would mislead it.
fn codex_version(hook: &Registration) -> Option<Check> {
    let (recorded, found) = (
        hook.command.flag("--harness-version")?,
        program::version(Harness::Codex)?,
    );
    let detail = format!("the hook was installed for Codex {recorded}, and this is {found}");
    if recorded == found {
        None
    } else if codex_reports_directory(&found) {
        Some(Check::warn(
            "codex",
            detail,
            "Run `approval install codex`, so that the log has the right version",
        ))
    } else {
        Some(Check::fail(
            "codex",
            detail + ", which hides where a command runs",
            "Update Codex",
        ))
    }
}

fn codex_trust(hook: &Registration, site: &Site) -> Check {
    const TRUST: &str = "Start Codex, and trust the hook under /hooks";
    let server = AppServer::start(&[], program::PATIENCE, Default::default());
    let listed =
        server.and_then(|mut server| list_hooks(&mut server, &site.root.to_string_lossy()));
    let listed = match listed {
        Ok(listed) => listed,
        Err(stop) => {
            return Check::warn(
                "codex",
                format!("Codex could not be asked whether it trusts the hook: {stop}"),
                TRUST,
            );
        }
    };
    match listed
        .iter()
        .find(|listed| listed.command.as_ref() == Some(&hook.line))
    {
        Some(listed) if listed.runs() => Check::pass("codex", "Codex trusts the hook"),
        Some(_) => Check::fail(
            "codex",
            "the hook is untrusted or turned off in Codex, so no call is gated",
            TRUST,
        ),
        None => Check::fail(
            "codex",
            "Codex does not load the hook, so no call is gated",
            format!(
                "Turn on Codex's `hooks` feature, and remove from {} what Codex warns of",
                hook.file.display()
            ),
        ),
    }
}
