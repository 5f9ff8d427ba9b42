//! `approval init`: everything that a project needs to be gated.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::common::{Common, PersonArgs};
use super::failure::{Done, SUCCESS};
use super::install;
use super::output::{counted, print_json, say};
use super::values::{harness_parser, one_of};
use crate::engine::gate::Founded;
use crate::engine::harness::Harness;
use crate::engine::policy::Template;
use crate::engine::store::{find_root, repository_root};

/// Gate this project: write a policy, start a log, and install the hook. Overwrites nothing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  approval init claude-code\n  approval init --template strict codex gemini"
)]
pub struct Args {
    /// The harnesses to install the hook in
    #[arg(value_name = "HARNESS", value_parser = harness_parser())]
    harnesses: Vec<Harness>,
    /// The policy to start with, if there is none
    #[arg(long, default_value = "default", value_parser = one_of(&Template::ALL, Template::name))]
    template: Template,
    #[command(flatten)]
    person: PersonArgs,
}

/// A repository gets a store of its own, even inside a folder that has one.
fn project_root(here: &Path) -> PathBuf {
    let (nearest, repository) = (find_root(here), repository_root(here));
    if repository.join(".git").exists() && !nearest.starts_with(&repository) {
        repository
    } else {
        nearest
    }
}

pub fn run(common: &Common, args: &Args) -> Done {
    let (person, gate) = (args.person.person()?, common.gate_found_by(project_root)?);
    let Founded {
        wrote_policy,
        attested,
    } = gate.found(&person, args.template)?;
    let view = gate.view()?;
    let location = &gate.store.location;
    if !common.json {
        let policy = location.policy.display();
        match (wrote_policy, args.template) {
            (true, template) => say!(
                "Wrote {policy}, the {} policy. Read it, and edit it to taste.",
                template.name()
            )?,
            (false, Template::Default) => say!("Kept {policy}.")?,
            (false, _) => {
                say!("Kept {policy}. To start from a template, move that file away first.")?
            }
        }
        match view.attested() {
            Some(_) if attested => say!("Attested it as {}.", person.actor())?,
            Some(_) => say!("It is attested already.")?,
            None => say!(
                "It is not the attested policy, so nothing is allowed. Read it, then run `approval policy attest`."
            )?,
        }
        say!(
            "Registered the log {}, with {}.",
            location.log.display(),
            counted(view.state.position.records(), "record")
        )?;
        for standing in view.questions.standing(view.now) {
            say!(
                "It holds standing grant {}: {}, {}.",
                standing.id,
                standing.terms,
                standing.terms.lifetime()
            )?;
        }
        if let Some(window) = view.state.open_window(view.now) {
            say!("It holds a window that is open until {}.", window.until)?;
        }
    }
    let hooks = args
        .harnesses
        .iter()
        .map(|harness| install::install(&gate, *harness, common.json));
    let hooks = hooks.collect::<Result<Vec<_>, _>>()?;
    if common.json {
        let [root, policy, log] =
            [&location.root, &location.policy, &location.log].map(|path| path.to_string_lossy());
        print_json(
            &json!({ "ok": true, "dir": root, "policy": policy, "log": log, "wrote_policy": wrote_policy, "attested": view.attested().is_some(), "hooks": hooks }),
        )?;
    } else if hooks.is_empty() {
        say!(
            "Next: gate an agent with `approval install claude-code`, and answer it in `approval`."
        )?;
    } else {
        say!(
            "Next: start your agent here, and keep `approval` open in another pane to answer it."
        )?;
    }
    SUCCESS
}
