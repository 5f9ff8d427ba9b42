//! The command line: a thin file for each verb.

mod answer;
mod audit;
mod bridge;
mod calendar;
mod calls;
mod common;
mod completions;
mod console;
mod controller;
mod demo;
mod doctor;
mod failure;
mod hook;
mod init;
mod install;
mod keys;
mod log;
mod machine;
mod output;
mod policy;
mod queue;
mod relay;
mod replay;
mod report;
mod run;
mod sandbox;
mod serve;
mod show;
mod signer;
mod standing;
mod status;
mod values;
mod waiting;
mod window;

use std::env;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::engine::gate::Answer;
use common::Common;
use failure::{Done, Failure};

/// Puts a person between AI coding agents and the actions that matter.
///
/// With no command, opens the console.
#[derive(Parser)]
#[command(name = "approval", version, max_term_width = 100)]
#[command(
    after_help = "Examples:\n  approval demo               # try it on a throwaway project\n  approval init claude-code   # gate this project\n  approval                    # answer what agents ask"
)]
struct Cli {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    console: console::Flags,
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    Console(console::Args),
    Demo(demo::Args),
    Init(init::Args),
    Install(install::InstallArgs),
    /// Take this project's hook out of a harness's settings
    #[command(after_help = "Example:\n  approval uninstall claude-code")]
    Uninstall(install::Args),
    Doctor(doctor::Args),

    Queue(queue::Args),
    Show(show::Args),
    Grant(answer::GrantArgs),
    /// Deny a question. The agent reads your note
    #[command(
        visible_alias = "deny",
        after_help = "Example:\n  approval reject 7f3a9c21 --note 'open a pull request instead'"
    )]
    Reject(answer::Args),
    /// Take back a grant that is unspent or standing
    #[command(after_help = "Example:\n  approval revoke 7f3a9c21")]
    Revoke(answer::Args),
    Withdraw(answer::WithdrawArgs),
    #[command(subcommand)]
    Standing(standing::Verb),

    Status(status::Args),
    #[command(subcommand)]
    Policy(policy::Verb),
    #[command(subcommand)]
    Gate(window::Verb),
    #[command(subcommand)]
    Signer(signer::Verb),

    #[command(subcommand)]
    Log(log::Verb),
    #[command(subcommand)]
    Audit(audit::Verb),
    Report(report::Args),

    Hook(hook::Args),
    Run(run::Args),
    Sandbox(sandbox::Args),
    #[command(subcommand)]
    Codex(bridge::Verb),
    Serve(serve::Args),

    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    hook::deny_on_panic(env::args_os, dispatch)
}

fn dispatch() -> ExitCode {
    machine::survive_file_size_limit();
    if let Some(exit) = hook::run_if_called(env::args_os()) {
        return exit;
    }
    let Cli {
        common,
        console,
        verb,
    } = Cli::parse();
    run(&common, console, verb).unwrap_or_else(|failure| failure.report(common.json))
}

fn run(common: &Common, bare: console::Flags, verb: Option<Verb>) -> Done {
    let Some(verb) = verb else {
        return console::run(common, bare);
    };
    if let Some(flag) = bare.given() {
        let advice = format!("{flag} goes after the command's name");
        return Err(Failure::usage("usage", advice));
    }
    match verb {
        Verb::Console(args) => console::run(common, args.flags),
        Verb::Demo(_) => demo::run(),
        Verb::Init(args) => init::run(common, &args),
        Verb::Install(args) => install::run(common, &args),
        Verb::Uninstall(args) => install::uninstall(common, &args),
        Verb::Doctor(_) => doctor::run(common),

        Verb::Queue(_) => queue::run(common),
        Verb::Show(args) => show::run(common, &args),
        Verb::Grant(args) => answer::grant(common, &args),
        Verb::Reject(args) => answer::run(common, &args, &Answer::Reject),
        Verb::Revoke(args) => answer::run(common, &args, &Answer::Revoke),
        Verb::Withdraw(args) => answer::withdraw(common, &args),
        Verb::Standing(verb) => standing::run(common, &verb),

        Verb::Status(_) => status::run(common),
        Verb::Policy(verb) => policy::run(common, &verb),
        Verb::Gate(verb) => window::run(common, &verb),
        Verb::Signer(verb) => signer::run(common, &verb),

        Verb::Log(verb) => log::run(common, &verb),
        Verb::Audit(verb) => audit::run(common, &verb),
        Verb::Report(args) => report::run(common, &args),

        Verb::Hook(args) => hook::run(common, &args),
        Verb::Run(args) => run::run(common, &args),
        Verb::Sandbox(args) => sandbox::run(common, &args),
        Verb::Codex(verb) => bridge::run(common, &verb),
        Verb::Serve(args) => serve::run(common, &args),

        Verb::Completions(args) => completions::run(&args),
    }
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::Cli;

    /// The words of the call to `approval` in a line of shell.
    fn arguments(example: &str) -> Vec<String> {
        let inner = example.split_once("$(").map(|(_, rest)| rest);
        let call = inner.map_or(example, |inner| inner.split(')').next().unwrap());
        let words = shlex::split(call).unwrap().into_iter();
        words
            .take_while(|word| !["|", "<", ">"].contains(&word.as_str()))
            .collect()
    }

    fn assert_examples(command: &clap::Command) {
        let help = command.get_after_help().map(ToString::to_string);
        let help = help.unwrap_or_else(|| panic!("`{command}` has no example"));
        // A longer line would be wrapped, and then pasted as two commands.
        assert!(help.lines().all(|line| line.len() <= 76), "{help}");
        let joined = help.replace("\\\n", "").replace("|\n", "|");
        assert!(joined.lines().count() > 1, "`{command}` has no example");
        for example in joined.lines().skip(1) {
            let words = arguments(example);
            assert_eq!(words[0], "approval", "{example}");
            if let Err(error) = Cli::try_parse_from(words) {
                panic!("{example}: {error}");
            }
        }
        command.get_subcommands().for_each(assert_examples);
    }

    #[test]
    fn every_help_has_examples_that_can_be_pasted() {
        Cli::command().debug_assert();
        assert_examples(&Cli::command());
    }
}
