//! `approval completions`: shell completions and the man page, from the definitions of the flags.

use std::io::{self, Write};

use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;

use super::Cli;
use super::failure::{Done, SUCCESS};

/// Print completions for a shell, or the man page
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  eval \"$(approval completions bash)\"   # in ~/.bashrc\n  eval \"$(approval completions zsh)\"    # in ~/.zshrc, after compinit\n  approval completions man | man -l -"
)]
pub struct Args {
    #[arg(value_name = "SHELL")]
    target: Target,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Bash,
    Zsh,
    Fish,
    Elvish,
    Powershell,
    Man,
}

pub fn run(args: &Args) -> Done {
    let (mut command, mut text) = (Cli::command(), Vec::new());
    let shell = match args.target {
        Target::Bash => Some(Shell::Bash),
        Target::Zsh => Some(Shell::Zsh),
        Target::Fish => Some(Shell::Fish),
        Target::Elvish => Some(Shell::Elvish),
        Target::Powershell => Some(Shell::PowerShell),
        Target::Man => None,
    };
    match shell {
        Some(shell) => clap_complete::generate(shell, &mut command, "approval", &mut text),
        None => write_manual(command, &mut text)?,
    }
    io::stdout().write_all(&text)?;
    SUCCESS
}

/// One page, with a section for each verb.
fn write_manual(command: clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let top = clap_mangen::Man::new(command.clone());
    top.render_title(page)?;
    top.render_name_section(page)?;
    top.render_synopsis_section(page)?;
    top.render_description_section(page)?;
    top.render_options_section(page)?;
    writeln!(page, ".SH COMMANDS")?;
    command
        .get_subcommands()
        .try_for_each(|verb| write_verb(verb, page))
}

fn write_verb(verb: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut own = verb.clone().term_width(76).mut_args(|flag| {
        let shared = flag.is_global_set() || flag.get_id() == "help";
        flag.hide(shared)
    });
    let mut section = clap_mangen::roff::Roff::new();
    section
        .control("SS", [verb.get_bin_name().unwrap_or_default()])
        .control("nf", []);
    section
        .text([clap_mangen::roff::roman(
            own.render_long_help().to_string().trim_end(),
        )])
        .control("fi", []);
    page.write_all(section.to_roff().as_bytes())?;
    verb.get_subcommands()
        .try_for_each(|verb| write_verb(verb, page))
}
