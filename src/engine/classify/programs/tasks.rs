//! What the name of a task or script says about it.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::State;
use crate::engine::classify::value::{self, listed};

const SHIPPING: &str = "deploy redeploy undeploy predeploy postdeploy release publish unpublish ship push upload promote rollout golive";
const DESTROYING: &str = "destroy nuke wipe teardown decommission provision obliterate";
const DATABASES: &str = "db database databases schema table tables data ecto migrate migration migrations prisma users bucket redis";
const DROPPING: &str =
    "drop reset flush truncate purge fresh refresh rollback down delete clear recreate restore";
const CHECKING: &str = "test tests spec lint check verify validate typecheck fmt format bench";
const BUILDING: &str = "build assemble compile bundle package cargo cmake run";
const LIVE: &str = "prod production staging live";

impl Judge<'_> {
    pub(super) fn task(&mut self, name: &str, state: &State) {
        if value::is_unknown(name) && !name.contains('=') {
            return self.opaque("runs a task that is not known in advance");
        }
        // `NAME=value` is a setting, not a task.
        if name.contains('=') {
            return;
        }
        if listed("install uninstall install-strip altinstall", name)
            && listed("make* gmake* ninja* cmake*", &self.rule)
        {
            return self.find(Class::WRITE_OUT_OF_SCOPE, "installs outside the project");
        }
        self.task_words(name, &words(name), state);
    }

    /// Judges a script by its name and its first argument.
    pub(super) fn script_name(&mut self, file: &str, verb: Option<&str>, state: &State) {
        let name = format!("{file} {}", verb.unwrap_or_default());
        let mut words = words(&name);
        // A program's `push` or `upload` subcommand is as often a local one.
        words.retain(|word| !listed("push", word) || file.to_lowercase().contains("push"));
        self.task_words(name.trim_end(), &words, state);
    }

    fn task_words(&mut self, name: &str, words: &[String], state: &State) {
        let has = |list: &str| words.iter().any(|word| listed(list, word));
        let starts =
            |list: &str| words.first().is_some_and(|word| listed(list, word)) && !has("and then");
        let is_test_file = has("test spec") && name.contains('.');
        if starts(CHECKING) || is_test_file || (has("dry") && has("run")) {
            return;
        }
        let is_profile = |word: &str| {
            word == "release" && (has(BUILDING) || has("notes test lint")) && !has("and then")
        };
        let is_hook = |word: &str| word == "push" && has("pre");
        let is_live = has(LIVE)
            || state
                .variables
                .iter()
                .any(|(name, elements)| name.contains("ENV") && listed(LIVE, &elements.concat()));
        let class = if has(DATABASES) && has(DROPPING) || has("dropdb resetdb flushdb") {
            Class::DATA_DELETE
        } else if words
            .iter()
            .any(|word| listed(SHIPPING, word) && !is_profile(word) && !is_hook(word))
        {
            Class::RELEASE_PUBLISH
        } else if has(DESTROYING)
            || (has("terraform tf infra k8s helm pulumi cdk") && has("apply up down"))
            || (is_live && has("migrate seed sync apply restart backfill"))
        {
            Class::INFRA_CHANGE
        } else {
            return;
        };
        let rule = self.rule.clone();
        if !rule.ends_with(name) && !name.starts_with(&rule) {
            self.rule = format!("{rule} {name}");
        }
        self.find(
            class,
            format!(
                "`{}` is named like more than a local build",
                value::shown(name)
            ),
        );
        self.rule = rule;
    }

    /// `make CC=… target` sets variables as the environment would.
    pub(super) fn make_variables(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        for (name, text) in args
            .operands
            .iter()
            .filter_map(|operand| operand.split_once('='))
        {
            if text.contains("$(shell") || text.contains(['`', ';']) || name.ends_with('!') {
                self.unreadable(
                    "runs a command that is hidden in a variable",
                    text,
                    &run.state.cwd,
                );
            }
            self.assign(
                name.trim_end_matches([':', '+', '?']),
                vec![text.to_owned()],
                run.state,
            );
        }
        for file in args.values("-f") {
            self.script_file(super::Language::Other, file, &[], run.state, run.input);
        }
        let is_new = |name: &str| {
            self.resolve(&run.state.cwd, name)
                .is_some_and(|landed| self.made_at(&landed).next().is_some())
        };
        if let Some(file) = ["Makefile", "makefile", "GNUmakefile", "justfile"]
            .into_iter()
            .find(|name| is_new(name))
        {
            self.script_file(super::Language::Other, file, &[], run.state, run.input);
        }
    }

    /// A tool whose subcommands read as one task's name, such as `sqlx database drop`.
    pub(super) fn subtask(&mut self, run: &Run<'_>) {
        let name = run.args.operands.join(" ");
        let mut words = words(&name);
        if listed("wasm-pack maturin trunk", &run.args.rule) {
            words.truncate(1);
        } else if words.iter().any(|word| {
            listed("downgrade revert undo redo zero clean force push", word)
                || listed(DROPPING, word)
        }) {
            return self.find(Class::DATA_DELETE, "drops or rolls back a database");
        } else {
            words.push("migrate".into());
        }
        self.task_words(&name, &words, run.state);
    }
}

/// The words of a name such as `db:reset`, `build-and-deploy` or `publishToMaven`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if c.is_ascii_uppercase() && after_lower {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            ' '
        });
        after_lower = c.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
