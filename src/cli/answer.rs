//! `approval grant`, `reject`, `revoke` and `withdraw`.

use serde_json::json;

use super::common::{Common, PersonArgs, parse_actor};
use super::failure::{Done, Failure, SUCCESS};
use super::output::{print_json, say};
use super::values::one_of;
use crate::engine::gate::{Answer, Answered, Gate, Lifetime, ReachKind, Subject};
use crate::engine::state::Terms;
use crate::engine::time::{NotADuration, parse_duration};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Args {
    /// The short id that `approval queue` prints, or any action key
    id: String,
    /// Goes on record, and to the agent with a denial
    #[arg(long)]
    note: Option<String>,
    #[command(flatten)]
    person: PersonArgs,
}

#[derive(clap::Args)]
#[command(about = "Let a call run, once or from now on")]
#[command(
    after_help = "Examples:\n  approval grant 7f3a9c21\n  approval grant 7f3a9c21 --always rule --for 8h"
)]
pub struct GrantArgs {
    #[command(flatten)]
    answer: Args,
    /// Also let this agent make later calls with these exact bytes, or of this rule, folder or host
    #[arg(long, value_name = "REACH", value_parser = one_of(&ReachKind::ALL, ReachKind::name))]
    always: Option<ReachKind>,
    /// How long that lasts: `session`, a duration, or `ever` (until revoked) [default: session]
    #[arg(long = "for", value_name = "LIFETIME", requires = "always", value_parser = parse_lifetime)]
    lifetime: Option<Lifetime>,
}

#[derive(clap::Args)]
#[command(about = "Drop a question without an answer, so that the agent can ask again")]
#[command(
    after_help = "Examples:\n  approval withdraw 7f3a9c21\n  approval withdraw 7f3a9c21 --as agent:claude-code   # an agent's own"
)]
pub struct WithdrawArgs {
    #[command(flatten)]
    answer: Args,
    /// The action key, when ID is a task
    #[arg(long, value_name = "KEY")]
    action: Option<String>,
    /// Why an agent withdraws
    #[arg(long, default_value = "cancelled", value_parser = ["cancelled", "timeout", "superseded"])]
    reason: String,
}

fn parse_lifetime(text: &str) -> Result<Lifetime, NotADuration> {
    match text {
        "session" => Ok(Lifetime::Session),
        "ever" => Ok(Lifetime::UntilRevoked),
        _ => parse_duration(text).map(Lifetime::For),
    }
}

pub fn run(common: &Common, args: &Args, answer: &Answer) -> Done {
    send(common, args, &args.id, answer)
}

fn send(common: &Common, args: &Args, id: &str, answer: &Answer) -> Done {
    let (person, gate) = (args.person.person()?, common.gate()?);
    let answered = gate.answer(
        &person,
        Subject { id, shown: None },
        answer,
        args.note.as_deref(),
    )?;
    print(common, answer, &answered)
}

pub fn grant(common: &Common, args: &GrantArgs) -> Done {
    let terms = args.always.map(|kind| {
        propose(
            &common.gate()?,
            &args.answer.id,
            kind,
            args.lifetime.unwrap_or(Lifetime::Session),
        )
    });
    run(
        common,
        &args.answer,
        &Answer::Grant(terms.transpose()?.flatten()),
    )
}

/// Gives `None` for an id that names no one question, which the answer itself then explains.
fn propose(
    gate: &Gate,
    id: &str,
    kind: ReachKind,
    lifetime: Lifetime,
) -> Result<Option<Terms>, Failure> {
    let view = gate.view()?;
    let [question] = view.questions.named(id)[..] else {
        return Ok(None);
    };
    let details = gate.details(&gate.store.open_log()?, &question.line)?;
    Ok(Some(Terms::propose(
        question,
        details.circumstances.as_ref(),
        kind,
        lifetime,
        view.now,
    )?))
}

pub fn withdraw(
    common: &Common,
    WithdrawArgs {
        answer: args,
        action,
        reason,
    }: &WithdrawArgs,
) -> Done {
    let id = action.as_ref().unwrap_or(&args.id);
    let Some(agent) = args
        .person
        .actor
        .as_ref()
        .filter(|actor| actor.starts_with("agent:"))
    else {
        return send(common, args, id, &Answer::Withdraw);
    };
    let answered =
        common
            .gate()?
            .withdraw_own(&parse_actor(agent)?, id, reason, args.note.as_deref())?;
    print(common, &Answer::Withdraw, &answered)
}

fn print(
    common: &Common,
    answer: &Answer,
    Answered {
        id,
        action_key,
        seq,
        also,
    }: &Answered,
) -> Done {
    let (decision, state, terms) = match answer {
        Answer::Grant(terms) => ("grant", "granted", terms.as_ref()),
        Answer::Reject => ("reject", "rejected", None),
        Answer::Revoke => ("revoke", "revoked", None),
        Answer::Withdraw => ("withdraw", "withdrawn", None),
    };
    if common.json {
        print_json(
            &json!({ "ok": true, "decision": decision, "state": state, "id": id, "action_key": action_key, "seq": seq, "standing": terms, format!("also_{state}"): also }),
        )?;
        return SUCCESS;
    }
    say!("Question {id} is {state}, at record {seq}.")?;
    if let Some(terms) = terms {
        say!(
            "It stands for {terms}, {}. `approval revoke {id}` ends that.",
            terms.lifetime()
        )?;
    }
    if !also.is_empty() {
        say!("That also {decision}s {}.", also.join(", "))?;
    }
    SUCCESS
}
