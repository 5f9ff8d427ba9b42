//! `approval audit`: supervised calls that were drawn for review.

use serde_json::json;

use super::common::{Common, PersonArgs};
use super::failure::{Done, SUCCESS};
use super::output::{print_json, print_listing, say};
use crate::engine::gate::{Review, SampleDetails};

/// Review the supervised calls that were sampled
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  approval audit list")]
pub enum Verb {
    /// List the samples that await review
    #[command(after_help = "Example:\n  approval audit list --json")]
    List,
    /// Record your view of a sample
    #[command(
        after_help = "Examples:\n  approval audit review 42\n  approval audit review 42 --deny --note 'wrong branch'"
    )]
    Review {
        /// The sample's number, from `approval audit list`
        seq: u64,
        /// The call was fine. This is the default
        #[arg(long, conflicts_with = "deny")]
        ok: bool,
        /// The call should not have run
        #[arg(long)]
        deny: bool,
        /// Goes on record
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        person: PersonArgs,
    },
}

pub fn run(common: &Common, verb: &Verb) -> Done {
    let Verb::Review {
        seq,
        deny,
        note,
        person,
        ..
    } = verb
    else {
        return list(common);
    };
    let (verdict, word) = if *deny {
        (Review::Denied, "denied")
    } else {
        (Review::Ok, "ok")
    };
    let head = common
        .gate()?
        .review(&person.person()?, *seq, verdict, note.as_deref())?;
    if common.json {
        print_json(&json!({ "ok": true, "seq": head.seq, "sample_seq": seq, "verdict": verdict }))?;
    } else {
        say!(
            "Sample {seq} is reviewed as {word}, at record {}.",
            head.seq
        )?;
    }
    SUCCESS
}

fn list(common: &Common) -> Done {
    let gate = common.gate()?;
    let view = gate.view()?;
    let samples = view
        .questions
        .samples()
        .map(|sample| gate.sample_details(sample))
        .collect::<Result<Vec<_>, _>>()?;
    if common.json {
        print_json(&json!({ "ok": true, "samples": samples }))?;
    } else if samples.is_empty() {
        say!("No sample awaits review.")?;
    } else {
        let row = |SampleDetails {
                       seq,
                       subject_ts,
                       agent,
                       class,
                       summary,
                       action_key,
                       ..
                   }| {
            let call = summary.or(action_key).map(|call| format!("│ {call}"));
            [
                Some(seq.to_string()),
                subject_ts.map(|ts| ts.to_string()),
                agent,
                class,
                call,
            ]
            .map(Option::unwrap_or_default)
        };
        print_listing(
            ["SAMPLE", "WHEN", "AGENT", "CLASS", "CALL"],
            samples.into_iter().map(row),
        )?;
    }
    SUCCESS
}
