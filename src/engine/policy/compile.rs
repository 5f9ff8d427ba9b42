//! Checks the values of a policy against each other, and builds the form that decides.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use serde_saphyr::Spanned;

use super::error::unknown;
use super::schema::{self, GateBlock, PolicyBlock, ProtectedPath, Tool, UnmappedTool};
use super::{Audit, Error, ErrorKind, Level, Limit, Pattern, Policy, Rule, fence};
use crate::engine::class::Class;
use crate::engine::classify::Settings;
use crate::engine::digest::Digest;
use crate::engine::money::micros;
use crate::engine::sandbox;
use crate::engine::signing::{NotAKey, Signers};

const BUDGET_LIMITS: [&str; 3] = ["daily_usd", "daily_actions", "max_pending"];

pub(super) fn compile(text: &str, digest: Digest) -> Result<Policy, Error> {
    let no_block = || {
        Error::new(
            ErrorKind::NoBlock,
            "it has no block fenced as ```yaml approval-policy",
        )
    };
    fence::refuse_bare_returns(text)?;
    let block: PolicyBlock =
        schema::parse(&fence::block(text, "yaml approval-policy")?.ok_or_else(no_block)?)?;
    let gate = fence::block(text, "yaml approval-gate")?;
    if gate.is_none() {
        fence::refuse_missed_gate(text)?;
    }
    let gate = gate
        .map(|yaml| schema::parse::<Option<GateBlock>>(&yaml))
        .transpose()?
        .flatten()
        .unwrap_or_default();
    check_header(&block)?;

    let ignored_keys = ignored_keys(&block);
    let rules = block
        .classes
        .into_iter()
        .map(|(pattern, rule)| compile_rule(pattern, rule));
    let mut rules = rules.collect::<Result<Vec<_>, _>>()?;
    rules.sort_by_key(|rule| (rule.pattern.specificity(), Reverse(rule.level)));
    let mut tools = gate.tools.map(|tools| tools.0).unwrap_or_default();
    tools.extend(compile_tools(block.tools, &rules)?);
    let roots = |scope: schema::Scope| scope.roots.into_iter().map(|root| root.0).collect();
    let places = |places: Vec<schema::Place>| places.into_iter().map(|place| place.0).collect();

    let mut policy = Policy {
        digest,
        default_level: block
            .defaults
            .autonomy
            .map_or(Level::Manual, |level| level.value),
        rules,
        approval_ttl: block.defaults.approval_ttl.map(|span| span.0),
        unmapped_tool: block.defaults.unmapped_tool.map(|choice| match choice {
            UnmappedTool::Record => Level::Autonomous,
            UnmappedTool::Ask => Level::Manual,
        }),
        budgets: block
            .budgets
            .into_iter()
            .map(compile_budget)
            .collect::<Result<_, _>>()?,
        classifier: Settings {
            native: false,
            read_roots: roots(block.read_scope),
            write_roots: roots(block.write_scope),
            protected: Vec::new(),
            commands: gate.commands.map(|commands| commands.0).unwrap_or_default(),
            tools,
        },
        audit: compile_audit(block.audit)?,
        payload_retention: block.payload_retention.map(|span| span.0),
        unattended: gate.unattended,
        signers: compile_signers(gate.signers.unwrap_or_default())?,
        sandbox: sandbox::Settings {
            mode: gate.sandbox,
            writable: places(gate.sandbox_writable),
            readable: places(gate.sandbox_readable),
        },
        ignored_keys,
    };
    policy.classifier.native = policy
        .rules
        .iter()
        .any(|rule| rule.pattern.as_str() == Class::VCS_DISCARD.as_str());
    let protected = block
        .protected_paths
        .into_iter()
        .map(|entry| compile_protected(entry, &policy));
    policy.classifier.protected = protected.collect::<Result<_, _>>()?;
    Ok(policy)
}

fn line<T>(value: &Spanned<T>) -> u64 {
    value.referenced.line()
}

fn ensure(holds: bool, line: u64, message: &str) -> Result<(), Error> {
    holds
        .then_some(())
        .ok_or_else(|| Error::invalid(line, message))
}

fn check_header(block: &PolicyBlock) -> Result<(), Error> {
    ensure(
        block.version.value == "0.1",
        line(&block.version),
        "`version` must be \"0.1\"",
    )?;
    if let Some(level) = &block.defaults.autonomy {
        ensure(
            level.value != Level::SupervisedLive,
            line(level),
            "the default cannot be `supervised-live`, which needs a rate",
        )?;
    }
    let is_off = |value: &Value| {
        value.is_null()
            || value == false
            || value == 0
            || value == "manual"
            || value.as_array().is_some_and(Vec::is_empty)
    };
    match &block.delegation {
        Some(delegation) if !delegation.value.values().all(is_off) => {
            let message = "`delegation` is not supported: only a person can answer";
            Err(Error::new(ErrorKind::DelegationNotSupported, message).at(line(delegation)))
        }
        _ => Ok(()),
    }
}

fn ignored_keys(block: &PolicyBlock) -> Vec<String> {
    let defaults = &block.defaults;
    let keys = [
        (
            "audit.checkpoint_every",
            block.audit.checkpoint_every.is_some(),
        ),
        ("channels", block.channels.is_some()),
        ("daemon", block.daemon.is_some()),
        ("daemons", block.daemons.is_some()),
        (
            "defaults.channel",
            defaults
                .channel
                .as_ref()
                .is_some_and(|channel| channel != "cli"),
        ),
        ("defaults.token_delivery", defaults.token_delivery.is_some()),
        (
            "defaults.unclassified_command",
            defaults.unclassified_command.is_some(),
        ),
        ("exec", block.exec.is_some()),
        ("vault", block.vault.is_some()),
    ];
    keys.into_iter()
        .filter(|(_, set)| *set)
        .map(|(key, _)| key.into())
        .collect()
}

fn compile_rule(pattern: Pattern, rule: Spanned<schema::Rule>) -> Result<Rule, Error> {
    let (line, rule) = (line(&rule), rule.value);
    let level = rule.autonomy;
    let supervised = matches!(level, Level::Supervised | Level::SupervisedLive);
    let rates = [rule.live_rate, rule.retro_rate];
    for (holds, message) in [
        (
            rule.live_rate.is_some() == (level == Level::SupervisedLive),
            "`live_rate` goes with `supervised-live`, which needs it",
        ),
        (
            rule.retro_rate.is_none() || supervised,
            "`retro_rate` is for supervised classes only",
        ),
        (
            rates
                .iter()
                .flatten()
                .all(|rate| *rate > 0.0 && *rate <= 1.0),
            "a rate must be above 0 and at most 1",
        ),
        (
            rule.approvers.as_ref().is_none_or(|ids| !ids.is_empty()),
            "`approvers` must name someone",
        ),
        (
            !rule.allow_irreversible || level < Level::Manual,
            "`allow_irreversible` is for supervised and autonomous classes only",
        ),
        (
            !rule.agent_may_request || level < Level::HumanOnly,
            "`agent_may_request` cannot be set on a human-only class",
        ),
    ] {
        ensure(holds, line, message)?;
    }
    if pattern.as_str() == Class::WRITE_GUARDED.as_str() && level < Level::Manual {
        return Err(Error::new(
            ErrorKind::ClassMinimum,
            format!("`{pattern}` must be `manual` or `human-only`"),
        )
        .at(line));
    }
    Ok(Rule {
        pattern,
        level,
        line,
        live_rate: rule.live_rate,
        retro_rate: rule.retro_rate,
        approvers: rule
            .approvers
            .into_iter()
            .flatten()
            .map(|id| id.0)
            .collect(),
        limits: compile_limits(rule.limits, line)?,
        allow_irreversible: rule.allow_irreversible,
    })
}

fn compile_limits(limits: BTreeMap<String, f64>, line: u64) -> Result<Vec<Limit>, Error> {
    let compile = |(name, amount): (String, f64)| {
        ensure(
            amount > 0.0,
            line,
            &format!("`{name}` must be more than zero"),
        )?;
        Ok(match name.as_str() {
            "per_action_usd" => Limit::PerActionUsd(micros(amount)),
            "daily_usd" => Limit::DailyUsd(micros(amount)),
            "daily_actions" => Limit::DailyActions(amount as u64),
            "max_pending" => Limit::MaxPending(amount as u64),
            "requests_per_hour" => Limit::RequestsPerHour(amount as u64),
            _ => Limit::Unknown(name),
        })
    };
    limits.into_iter().map(compile).collect()
}

fn compile_budget(
    (name, limits): (String, Spanned<BTreeMap<String, f64>>),
) -> Result<(String, Vec<Limit>), Error> {
    let line = line(&limits);
    match limits
        .value
        .keys()
        .find(|key| !BUDGET_LIMITS.contains(&key.as_str()))
    {
        Some(key) => Err(Error::invalid(line, unknown("key", key, &BUDGET_LIMITS))),
        None => Ok((name, compile_limits(limits.value, line)?)),
    }
}

fn compile_audit(audit: schema::Audit) -> Result<Audit, Error> {
    if let Some(rate) = &audit.supervised_sample_rate {
        ensure(
            (0.0..=1.0).contains(&rate.value),
            line(rate),
            "a rate must be from 0 to 1",
        )?;
    }
    Ok(Audit {
        sample_rate: audit.supervised_sample_rate.map_or(0.0, |rate| rate.value),
        secret_variable: audit.sampling_secret_env,
        skew_tolerance: audit
            .skew_tolerance
            .map_or(Audit::SKEW_TOLERANCE, |span| span.0),
        checkpoint_keys: audit.checkpoint_keys,
    })
}

fn compile_signers(
    listed: BTreeMap<String, Spanned<Vec<Spanned<String>>>>,
) -> Result<Signers, Error> {
    let mut signers = Signers::default();
    for (id, keys) in listed {
        ensure(
            !id.is_empty() && !id.contains(':'),
            line(&keys),
            "a signer is named by their id alone, without `human:`",
        )?;
        ensure(
            !keys.value.is_empty(),
            line(&keys),
            "a signer needs at least one key",
        )?;
        for key in keys.value {
            let unusable = |cause: NotAKey| Error::invalid(line(&key), cause.to_string());
            signers.enrol(&id, key.value.parse().map_err(unusable)?);
        }
    }
    Ok(signers)
}

fn compile_tools(tools: Vec<Spanned<Tool>>, rules: &[Rule]) -> Result<Vec<(String, Class)>, Error> {
    let mut seen = BTreeSet::new();
    let compile = |tool: Spanned<Tool>| {
        let (line, Tool { name, class }) = (line(&tool), tool.value);
        let ruled = rules
            .iter()
            .any(|rule| rule.pattern.matches(class.as_str()));
        ensure(
            !name.is_empty() && !name.contains("**"),
            line,
            "`match` is a tool's name, in which `*` is the only wildcard",
        )?;
        ensure(
            seen.insert(name.clone()),
            line,
            "this `match` is listed twice",
        )?;
        ensure(
            ruled && class != Class::TOOL_UNMAPPED,
            line,
            "a tool's class needs a rule of its own under `classes`",
        )?;
        Ok((name, class))
    };
    tools.into_iter().map(compile).collect()
}

fn compile_protected(
    entry: Spanned<ProtectedPath>,
    policy: &Policy,
) -> Result<(String, Class), Error> {
    let (line, ProtectedPath { path, class }) = (line(&entry), entry.value);
    let segments = || path.strip_suffix('/').unwrap_or(&path).split('/');
    let plain = segments()
        .all(|part| !["", ".", ".."].contains(&part) && !part.contains(['*', '?', '[', '{']));
    ensure(
        plain,
        line,
        "a protected path is relative, with no glob, `.` or `..`; end a folder with `/`",
    )?;
    let Some(class) = class else {
        return Ok((path, Class::POLICY_EDIT));
    };
    let routed = class
        .as_str()
        .strip_prefix("policy.edit.")
        .is_some_and(|name| !name.contains('.'));
    ensure(
        routed,
        line,
        "a protected path's class is `policy.edit.` and one more word",
    )?;
    let has = |names: &[&str]| segments().any(|part| names.contains(&part));
    let core = has(&[".approval", "APPROVAL.md", "APPROVALS.md"]);
    let built_in = has(&["CLAUDE.md", "AGENTS.md", ".npmrc"])
        || path.contains(".github/workflows")
        || path == ".github/";
    if core
        || (built_in && policy.resolve(&class).level < policy.resolve(&Class::POLICY_EDIT).level)
    {
        let message = format!("`{path}` is protected already, and `{class}` cannot loosen that");
        return Err(Error::new(ErrorKind::ProtectedRouteFloor, message).at(line));
    }
    Ok((path, class))
}
