//! `approval policy`: explain a class, and attest the file.

use serde_json::json;

use super::common::{Common, PersonArgs};
use super::failure::{Done, Failure, SUCCESS};
use super::output::{note, print_json, print_table, say};
use super::replay;
use crate::engine::class::Class;
use crate::engine::gate::{Gate, Refusal};
use crate::engine::policy::{self, Level, Policy, Template};

/// Explain, try out or attest the policy
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  approval policy check vcs.push.main")]
pub enum Verb {
    /// Show the level of a class, and the rule that gives it
    #[command(
        alias = "test",
        after_help = "Example:\n  approval policy check vcs.push.main"
    )]
    Check {
        class: Class,
        /// Whether the action is declared reversible. Hooks never declare it
        #[arg(long, value_name = "true|false")]
        reversible: Option<bool>,
    },
    Replay(replay::Args),
    /// Vouch for the policy file as it is now. Until then, an edited policy allows nothing
    #[command(after_help = "Example:\n  approval policy attest")]
    Attest(PersonArgs),
}

pub fn run(common: &Common, verb: &Verb) -> Done {
    match verb {
        Verb::Check { class, reversible } => check(common, class, *reversible),
        Verb::Replay(args) => replay::run(common, args),
        Verb::Attest(person) => attest(common, person),
    }
}

/// The policy on disk, or the one that `init` would write if there is none.
pub fn policy_or_default(gate: &Gate) -> Result<Policy, Failure> {
    let policy = if gate.store.location.policy.exists() {
        gate.store.policy()
    } else {
        note("this project has no policy yet, so this is by the default one");
        Policy::parse(Template::Default.text().as_bytes())
    };
    Ok(policy.map_err(|error| Refusal::unloadable(&gate.store.location.policy, &error))?)
}

fn check(common: &Common, class: &Class, reversible: Option<bool>) -> Done {
    let gate = common.gate()?;
    let policy = match gate.store.policy() {
        Ok(policy) => policy,
        Err(error) if common.json => {
            let failure = json!({ "code": error.kind, "message": error.to_string(), "line": error.line.as_ref().map(|line| line.0) });
            let outcome = json!({ "autonomy": Level::Manual });
            print_json(
                &json!({ "ok": true, "class": class, "autonomy": Level::Manual, "outcome": outcome, "provenance": "fail-closed", "loadFailure": failure }),
            )?;
            return SUCCESS;
        }
        Err(error) => {
            say!("{class} is manual (fail-closed), and the hook denies every call:")?;
            say!(
                "{}",
                Refusal::unloadable(&gate.store.location.policy, &error)
            )?;
            return SUCCESS;
        }
    };
    let ruling = if reversible == Some(false) {
        policy.resolve_irreversible(class)
    } else {
        policy.resolve(class)
    };
    let approvers = ruling
        .rule
        .map(|rule| &rule.approvers)
        .filter(|approvers| !approvers.is_empty());
    let attested = gate.view().is_ok_and(|view| view.state.attests(&policy));
    if common.json {
        let describe = |rule: &policy::Rule| json!({ "pattern": rule.pattern, "autonomy": rule.level, "line": rule.line });
        print_json(&json!({
            "ok": true,
            "class": class,
            "autonomy": ruling.level,
            "outcome": { "autonomy": ruling.level, "approvers": approvers },
            "provenance": ruling.provenance,
            "matched": ruling.rule.map(describe),
            "candidates": policy.matching(class).map(describe).collect::<Vec<_>>(),
            "refusal": ruling.refusal.map(|code| code.as_str()),
            "attested": attested,
        }))?;
        return SUCCESS;
    }
    say!("{class} is {}, by {}", ruling.level, ruling.source())?;
    let outranked = policy
        .matching(class)
        .filter(|rule| Some(*rule) != ruling.rule);
    let facts = [
        ("means", class.meaning().map(String::from)),
        (
            "refused with",
            ruling
                .refusal
                .map(|code| format!("{code}: {}", code.help().0)),
        ),
        ("approvers", approvers.map(|approvers| approvers.join(", "))),
        (
            "limits",
            ruling
                .rule
                .filter(|rule| !rule.limits.is_empty())
                .map(|rule| {
                    rule.limits
                        .iter()
                        .map(|limit| limit.name())
                        .collect::<Vec<_>>()
                        .join(", ")
                }),
        ),
        (
            "note",
            (!attested).then(|| "this file is not attested, so it decides nothing yet".into()),
        ),
    ];
    let facts = facts.into_iter().chain(outranked.map(|rule| {
        (
            "outranks",
            Some(format!(
                "{} ({}), line {}",
                rule.pattern, rule.level, rule.line
            )),
        )
    }));
    print_table(facts.filter_map(|(name, fact)| Some([format!("  {name}"), fact?])))?;
    SUCCESS
}

fn attest(common: &Common, person: &PersonArgs) -> Done {
    let (person, gate) = (person.person()?, common.gate()?);
    let (head, sha256) = gate.attest(&person, None)?;
    for (rule, nearest) in gate.store.policy().iter().flat_map(Policy::misspelt) {
        note(format_args!(
            "line {}: no call has the class `{}`, so that rule does nothing; did you mean `{nearest}`?",
            rule.line, rule.pattern
        ));
    }
    let path = gate.store.location.policy.to_string_lossy();
    if common.json {
        print_json(&json!({ "ok": true, "seq": head.seq, "sha256": sha256, "path": path }))?;
    } else {
        say!(
            "Attested {path} ({}) as {}, at record {}.",
            sha256.short(),
            person.actor(),
            head.seq
        )?;
    }
    SUCCESS
}
