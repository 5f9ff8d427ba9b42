//! `approval hook classify`: how the hook would judge a command.

use std::env;

use serde_json::json;

use crate::cli::common::Common;
use crate::cli::failure::{Done, SUCCESS};
use crate::cli::output::{print_json, print_listing, say};
use crate::cli::policy::policy_or_default;
use crate::engine::call::ToolCall;
use crate::engine::classify::Finding;
use crate::engine::mask::clip;
use crate::engine::policy::Level;

/// Show each part of a command with its class, rule and level. Nothing is run or recorded
#[derive(clap::Args)]
#[command(after_help = "Example:\n  approval hook classify -- 'npm test && git push --force'")]
pub struct Args {
    /// A shell command, as one word or several
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

pub fn run(common: &Common, args: &Args) -> Done {
    let gate = common.gate()?;
    let policy = policy_or_default(&gate)?;
    let (root, here) = (&gate.store.location.root, env::current_dir()?);
    let cwd = if common.dir.is_some() && !here.starts_with(root) {
        root
    } else {
        &here
    };
    let command = args.command.join(" ");
    let call = ToolCall::shell(&command, cwd.to_string_lossy());
    let findings = gate.classifier().classify(&call, &policy)?;
    let text = |finding: &Finding| {
        finding
            .span
            .clone()
            .and_then(|span| command.get(span))
            .unwrap_or(&command)
    };
    let level = |finding: &Finding| policy.resolve(&finding.class).level;
    let strictest = findings.iter().map(level).max().unwrap_or(Level::Manual);
    let refusal = findings
        .iter()
        .find_map(|finding| policy.resolve(&finding.class).refusal);

    if common.json {
        let segment = |finding| json!({ "text": text(finding), "class": finding.class, "rule": finding.rule, "why": finding.why, "level": level(finding), "target": finding.target });
        let mut classes: Vec<_> = findings.iter().map(|finding| &finding.class).collect();
        classes.sort();
        classes.dedup();
        let segments: Vec<_> = findings.iter().map(segment).collect();
        print_json(
            &json!({ "ok": true, "segments": segments, "classes": classes, "level": strictest, "refusal": refusal.map(|code| code.as_str()) }),
        )?;
        return SUCCESS;
    }
    let row = |finding: &Finding| {
        [
            clip(text(finding), 40),
            finding.class.to_string(),
            level(finding).to_string(),
            finding.rule.to_string(),
            finding.why.to_string(),
        ]
    };
    print_listing(
        ["SEGMENT", "CLASS", "LEVEL", "RULE", "WHY"],
        findings.iter().map(row),
    )?;
    match (refusal, strictest) {
        (Some(code), _) => say!("It is refused, with {code}.")?,
        (None, Level::Autonomous | Level::Supervised) => say!("It runs unasked.")?,
        (None, Level::SupervisedLive) => say!("It asks a person when it is drawn.")?,
        (None, _) if policy.unattended => say!("It is refused, since the policy is unattended.")?,
        (None, _) => say!("It asks a person.")?,
    }
    SUCCESS
}
