//! Calls that start another program.

use super::Effect;
use super::calls::Call;
use super::flow::Flow;
use super::tree::Slot;
use super::values::{Atom, Value};
use crate::engine::classify::value;

/// Options that change neither what runs nor where.
const PYTHON_OPTIONS: &str =
    "shell capture_output text universal_newlines encoding errors check timeout stdout stderr";
const NODE_OPTIONS: &str = "encoding stdio timeout maxBuffer";

/// How many different commands one call may stand for.
const MAX_COMMANDS: usize = 16;

impl Flow<'_> {
    /// A line of shell, or in Python a list of words.
    pub fn start_command(&mut self, call: &Call, is_shell: bool) -> Value {
        let has_shell = is_shell
            || call
                .arguments
                .iter()
                .any(|it| it.0 == Slot::Keyword("shell".into()));
        for command in call.at(0).atoms() {
            match command {
                Atom::Text(line) => self.effect(Effect::Shell(line.to_string())),
                _ if has_shell => _ = self.unproved(),
                words => self.start(vec![Vec::new()], words),
            }
        }
        self.check_options(call, 1)
    }

    /// Node's `spawnSync(program, words, options)`.
    pub fn start_program(&mut self, call: &Call) -> Value {
        let programs: Vec<_> = call
            .at(0)
            .texts()
            .iter()
            .map(|it| vec![it.to_string()])
            .collect();
        if call.arguments.len() == 1 {
            programs
                .iter()
                .for_each(|it| self.effect(Effect::Program(it.clone())));
        }
        for words in call.at(1).atoms() {
            self.start(programs.clone(), words);
        }
        self.check_options(call, 2)
    }

    fn start(&mut self, starts: Vec<Vec<String>>, words: &Atom) {
        let list = self
            .followed(words)
            .filter(|it| !it.is_table && it.loose == Value::default());
        let commands = list.and_then(|list| {
            (0..list.slots.len()).try_fold(starts, |commands, position| {
                let word = |atom: &Atom| match atom {
                    Atom::Text(word) => word.to_string(),
                    Atom::Inert => value::TOKEN.into(),
                    _ => value::any(),
                };
                let choices = list
                    .slots
                    .get(position.to_string().as_str())?
                    .atoms()
                    .map(word);
                let extend = |word: String| {
                    commands
                        .iter()
                        .map(move |it| [it.clone(), vec![word.clone()]].concat())
                };
                Some(choices.flat_map(extend).collect::<Vec<_>>())
                    .filter(|all| all.len() <= MAX_COMMANDS)
            })
        });
        match commands {
            Some(commands) => commands
                .into_iter()
                .for_each(|it| self.effect(Effect::Program(it))),
            None => _ = self.unproved(),
        }
    }

    fn check_options(&mut self, call: &Call, position: usize) -> Value {
        let is_plain = |options: &Atom| matches!(options, Atom::Collection(site) if self.has_only_keys(site, NODE_OPTIONS));
        let fits = call.fits(
            position + usize::from(self.dialect.keys_are_members),
            PYTHON_OPTIONS,
        ) && call.at(position).atoms().all(is_plain);
        // Node reads options that may be inherited.
        self.trusts_data = true;
        self.show(&call.rest());
        if fits && !call.arguments.is_empty() {
            Atom::Data.into()
        } else {
            self.unproved()
        }
    }
}
