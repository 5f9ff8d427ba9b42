//! The checks of each harness that has a hook for this project.

use std::process::Command;

use super::Check;
use crate::cli::bridge::server::AppServer;
use crate::cli::failure::Failure;
use crate::cli::install::{is_tracked, program, site};
use crate::engine::gate::Gate;
use crate::engine::harness::bridge::list_hooks;
use crate::engine::harness::install::{Fault, Registration, Site};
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
            checks.push(probe(harness, hook, &site));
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

fn probe(harness: Harness, hook: &Registration, site: &Site) -> Check {
    let (name, file) = (harness.name(), hook.file.display());
    // A clone brings such files for harnesses that this user never started or told to trust them.
    let is_a_teams = Some(&hook.file) != harness.user_file(site).as_ref() && is_tracked(&hook.file);
    if is_a_teams && !harness.runs_only_the_gate(hook, site.binary) {
        return Check::fail(
            name,
            format!(
                "the hook in {file} was not run, since it came with the repository and is more than a plain `approval hook`"
            ),
            format!("Read it and take it out, then run `approval install {harness}`"),
        );
    }
    let probe = harness.probe(hook, site.root);
    let mut arguments = probe.arguments.iter();
    let mut command = Command::new(arguments.next().map_or("", String::as_str));
    command
        .args(arguments)
        .current_dir(site.root)
        .envs(probe.root_variable.map(|name| (name, site.root)));
    let reinstall = format!("Run `approval install {harness}`");
    let output = match program::output(&mut command, probe.event.to_string().as_bytes()) {
        Ok(output) => output,
        Err(cause) => {
            return Check::fail(
                name,
                format!("the hook in {file} gave no answer: {cause}"),
                reinstall,
            );
        }
    };
    let reason = harness
        .denial_in(&output.stdout)
        .filter(|_| matches!(output.status.code(), Some(0 | 2)));
    let code = |reason: &str| {
        Code::ALL
            .iter()
            .find(|code| reason.starts_with(&format!("{code}: ")))
    };
    match reason
        .as_deref()
        .and_then(|reason| Some((*code(reason)?, reason)))
    {
        Some((Code::HumanOnly, _)) => {
            Check::pass(name, format!("the hook in {file} denied the probe"))
        }
        Some((Code::UnsupportedContext, _)) if harness == Harness::Codex => Check::fail(
            name,
            format!(
                "the hook in {file} denies every command, since it knows of no Codex that says where one runs"
            ),
            "Update Codex, and run `approval install codex` with `codex` on PATH",
        ),
        Some((code, reason)) => Check::fail(
            name,
            format!("the hook in {file} cannot judge calls: {reason}"),
            code.help().1,
        ),
        None => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let said = stderr.lines().next().unwrap_or("nothing on stderr");
            let detail = format!(
                "the hook in {file} did not print a denial of the probe ({}; {said})",
                output.status
            );
            Check::fail(name, detail, reinstall)
        }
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
