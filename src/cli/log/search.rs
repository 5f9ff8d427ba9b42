//! `approval log search`: a row for each tool call.

use clap::builder::PossibleValue;

use crate::cli::calendar::Period;
use crate::cli::calls::{self, Form};
use crate::cli::common::Common;
use crate::cli::failure::{Done, SUCCESS};
use crate::cli::output::note;
use crate::cli::values::one_of;
use crate::engine::audit::Filter;
use crate::engine::history::{Decision, Outcome};
use crate::engine::policy::Pattern;

/// List calls: what each was, who or which rule decided, and how it ended
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval log search --actor claude-code --on yesterday\n  approval log search --class vcs.push --decision granted --since 7d\n  approval log search --csv terraform > calls.csv"
)]
pub struct Args {
    /// Words that the summary, the note or the task must all have, in any case
    text: Vec<String>,
    /// The agent that made the call, or the person who decided it
    #[arg(long, value_delimiter = ',')]
    actor: Vec<String>,
    /// A class, a family such as `vcs`, or a pattern
    #[arg(long, value_delimiter = ',', value_parser = |text: &str| Pattern::try_from(text.to_owned()))]
    class: Vec<Pattern>,
    /// How it was decided. `allowed` and `refused` are with no question
    #[arg(long, value_delimiter = ',', value_parser = one_of(&Decision::ALL, decision_name))]
    decision: Vec<Decision>,
    /// How it ended
    #[arg(long, value_delimiter = ',', value_parser = one_of(&Outcome::ALL, Outcome::as_str))]
    outcome: Vec<Outcome>,
    #[command(flatten)]
    period: Period,
    /// Only the latest of them
    #[arg(short = 'n', long, value_name = "COUNT")]
    last: Option<usize>,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

/// The console and the report say "denied".
fn decision_name(decision: Decision) -> PossibleValue {
    let alias = (decision == Decision::Rejected).then_some("denied");
    PossibleValue::new(decision.as_str()).aliases(alias)
}

pub fn run(common: &Common, args: &Args) -> Done {
    let filter = Filter {
        actors: args.actor.clone(),
        classes: args.class.clone(),
        decisions: args.decision.clone(),
        outcomes: args.outcome.clone(),
        words: args.text.iter().map(|word| word.to_lowercase()).collect(),
        ..args.period.filter()
    };
    let form = match (args.csv, common.json) {
        (true, _) => Form::Csv,
        (_, true) => Form::Json,
        _ => Form::Table,
    };
    if calls::print(&common.gate()?, &filter, form, args.last)? == 0 && form == Form::Table {
        note("no call matches");
    }
    SUCCESS
}
