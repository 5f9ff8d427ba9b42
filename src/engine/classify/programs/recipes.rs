//! The bodies of the project's tasks, read only for what plainly deploys, publishes or destroys.
//!
//! A task is trusted, so whatever cannot be read here still runs.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Run;
use super::naming::{INFRASTRUCTURE, Name};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Zone;
use crate::engine::classify::shell::{State, Stream};
use crate::engine::classify::value::{self, listed};
use crate::engine::classify::{Finding, Target};

/// A call can afford to read no more than this.
const MAX_FILE: u64 = 64 << 10;
const MAX_TASKS: usize = 16;
const MAX_LINES: usize = 40;

const MAKEFILES: &str = "GNUmakefile makefile Makefile";
const JUSTFILES: &str = "justfile Justfile .justfile";

/// Besides the `INFRASTRUCTURE` tools, these change more than this machine's containers.
const OPERATORS: &str = "aws gcloud az gsutil doctl fly flyctl heroku serverless sls sam sst wrangler vercel netlify firebase ansible-playbook ssh scp";

#[derive(Deserialize)]
struct Manifest {
    scripts: BTreeMap<String, String>,
}

impl Judge<'_> {
    /// Judges the body of the task `name`, or of the default task, that `run` starts.
    pub(super) fn recipe(&mut self, name: Option<&str>, run: &Run<'_>) {
        let (args, state) = (run.args, &*run.state);
        let files = match args.rule.split(' ').next().unwrap_or_default() {
            "make" | "gmake" => args.value("-f").unwrap_or(MAKEFILES),
            "just" => args.value("-f").unwrap_or(JUSTFILES),
            // Which package a filter picks is not known.
            _ if args.has("--workspace --workspaces --filter --recursive") => return,
            "npm" | "pnpm" | "yarn" | "bun" | "node" | "run-s" | "run-p" | "npm-run-all" => {
                return self.manifest_script(name.unwrap_or_default(), state);
            }
            _ => return,
        };
        let mut texts = files.split(' ');
        let Some(text) = texts.find_map(|file| self.task_file(&state.cwd, file)) else {
            return;
        };
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let file = Makefile::new(&text, args.rule == "just");
        let mut ahead = Vec::from_iter(name.or_else(|| file.default_task()));
        let mut lines_left = MAX_LINES;
        while let Some(name) = ahead.pop() {
            let mut rules = file.rules(name).peekable();
            if rules.peek().is_none() || !self.is_unread(name, state) {
                continue;
            }
            for rule in rules {
                ahead.extend(rule.needs.split([' ', '\t', '(', ')']));
                for line in rule.lines.iter().take(lines_left) {
                    lines_left -= 1;
                    self.plain_acts(name, &file.shell(line), state);
                }
            }
        }
    }

    fn manifest_script(&mut self, name: &str, state: &State) {
        let text = self.task_file(&state.cwd, "package.json");
        let manifest = text.and_then(|text| serde_json::from_str::<Manifest>(&text).ok());
        let scripts = manifest
            .map(|manifest| manifest.scripts)
            .unwrap_or_default();
        for stage in ["pre", "", "post"] {
            let name = format!("{stage}{name}");
            if let Some(body) = scripts.get(&name).filter(|_| self.is_unread(&name, state)) {
                self.plain_acts(&name, body, state);
            }
        }
    }

    fn task_file(&self, cwd: &str, name: &str) -> Option<String> {
        let path = self.resolve(cwd, name)?;
        let is_small = self
            .on_disk(&path)
            .is_none_or(|file| file.len() <= MAX_FILE);
        let text = is_small.then(|| self.content(&Stream::File(path)))??;
        Some(text.trim_start_matches('\u{feff}').to_owned())
    }

    /// Notes that a task is being read, and says whether it should be.
    pub(super) fn is_unread(&mut self, name: &str, state: &State) -> bool {
        let key = format!("{} {} {name}", state.cwd, self.rule);
        let unread = self.recipes.len() < MAX_TASKS && !self.recipes.contains(&key);
        self.recipes.extend(unread.then_some(key));
        unread
    }

    /// Files what `code`, the body of the task or flag `name`, plainly does beyond the project.
    pub(super) fn plain_acts(&mut self, name: &str, code: &str, state: &State) {
        if !value::is_exact(code) {
            return;
        }
        let mut start = state.clone();
        start.functions.clear();
        // Tests set up and drop data of their own.
        let checks = Name::new(name).mentions_a_check();
        for finding in self.aside(|judge| _ = judge.shell_string(code, start, &Stream::Unknown)) {
            if self.is_plain_act(&finding) && !(checks && finding.class == Class::DATA_DELETE) {
                self.adopt(name, finding);
            }
        }
    }

    fn is_plain_act(&self, finding: &Finding) -> bool {
        let class = &finding.class;
        let program = finding.rule.split(' ').next().unwrap_or_default();
        if [Class::INFRA_CHANGE, Class::NETWORK_CALL].contains(class) {
            let copies_away = program == "rsync" && matches!(finding.target, Some(Target::Host(_)));
            return listed(INFRASTRUCTURE, program) || listed(OPERATORS, program) || copies_away;
        }
        if *class == Class::DELETE_OUT_OF_SCOPE {
            return matches!(&finding.target, Some(Target::Path(path) | Target::Glob(path))
                if matches!(self.zone(path), Zone::Outside | Zone::Readable));
        }
        [
            Class::RELEASE_PUBLISH,
            Class::DATA_DELETE,
            Class::VCS_PUSH_MAIN,
            Class::VCS_REWRITE,
            Class::VCS_REF_DELETE,
            Class::VCS_DISCARD,
            Class::LOG_MUTATE,
            Class::GATE_DECIDE,
        ]
        .contains(class)
    }
}

/// The rules and variables of a Makefile or a justfile.
struct Makefile<'t> {
    rules: Vec<Rule<'t>>,
    variables: Vec<(&'t str, &'t str)>,
    is_just: bool,
}

struct Rule<'t> {
    names: &'t str,
    needs: &'t str,
    lines: Vec<&'t str>,
}

impl<'t> Makefile<'t> {
    fn new(text: &'t str, is_just: bool) -> Self {
        let (mut rules, mut variables) = (Vec::<Rule<'t>>::new(), Vec::new());
        for line in text.lines() {
            if line.starts_with('\t') || (is_just && line.starts_with(' ')) {
                rules
                    .last_mut()
                    .into_iter()
                    .for_each(|rule| rule.lines.push(line));
                continue;
            }
            let line = line.split('#').next().unwrap_or_default();
            let header = line.split_once(':').filter(|(names, rest)| {
                !rest.trim_start_matches(':').starts_with('=') && (is_just || !names.contains('='))
            });
            if let Some((names, rest)) = header {
                let (needs, first) = rest.split_once(';').unwrap_or((rest, ""));
                // A justfile's further words are parameters.
                let names = names.trim_start_matches('@');
                let names = names.split(' ').next().filter(|_| is_just).unwrap_or(names);
                let lines = Vec::from_iter(Some(first).filter(|line| !line.is_empty()));
                rules.push(Rule {
                    names,
                    needs,
                    lines,
                });
            } else if let Some((name, text)) = line.split_once('=') {
                let name = name.trim_end_matches([':', '?']).trim();
                variables.push((name.trim_start_matches("export "), text.trim()));
            }
        }
        Self {
            rules,
            variables,
            is_just,
        }
    }

    fn variable(&self, name: &str) -> Option<&'t str> {
        let mut definitions = self.variables.iter().rev();
        definitions.find_map(|(defined, text)| (*defined == name).then_some(*text))
    }

    fn default_task(&self) -> Option<&'t str> {
        let mut names = self
            .rules
            .iter()
            .flat_map(|rule| rule.names.split_whitespace());
        self.variable(".DEFAULT_GOAL")
            .or_else(|| names.find(|name| !name.starts_with(['.', '[']) && !name.contains('%')))
    }

    fn rules(&self, name: &str) -> impl Iterator<Item = &Rule<'t>> {
        let is_named = move |rule: &&Rule<'t>| rule.names.split_whitespace().any(|own| own == name);
        self.rules.iter().filter(is_named)
    }

    /// A recipe's line as the shell gets it.
    fn shell(&self, line: &str) -> String {
        let line = self.expanded(line, 2);
        line.trim_start_matches([' ', '\t', '@', '-', '+'])
            .to_owned()
    }

    /// Fills in variables, `depth` definitions deep. The rest become a word that names nothing.
    fn expanded(&self, text: &str, depth: usize) -> String {
        let (mut done, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once(if self.is_just { "{{" } else { "$" }) {
            let (name, after) = if self.is_just {
                after.split_once("}}").unwrap_or_default()
            } else {
                reference(after)
            };
            let defined = self.variable(name.trim());
            let defined = defined.filter(|text| depth > 0 && text.len() + done.len() < 1024);
            done += before;
            done += &match (name, defined) {
                ("$", _) => "$".into(),
                ("HOME", _) => "$HOME".into(),
                ("MAKE", _) => "make".into(),
                (_, Some(text)) if self.is_just => text.trim_matches(['"', '\'']).into(),
                (_, Some(text)) => self.expanded(text, depth - 1),
                (_, None) => "unknown".into(),
            };
            rest = after;
        }
        done + rest
    }
}

/// Splits what follows a Makefile's `$` into the name that it refers to and the rest.
fn reference(text: &str) -> (&str, &str) {
    let Some(inside) = text.strip_prefix(['(', '{']) else {
        return text.split_at_checked(1).unwrap_or(("", text));
    };
    let mut open = 1;
    let closes = |c| {
        open += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
        open == 0
    };
    inside.split_once(closes).unwrap_or_default()
}
