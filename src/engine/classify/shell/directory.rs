//! `cd`, `pushd` and `popd`.

use super::state::{State, Status};
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::normalise;
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    pub(super) fn change_directory(
        &mut self,
        name: &str,
        options: &[String],
        operands: &[String],
        state: State,
    ) -> Vec<State> {
        let mut stack = state.elements("DIRSTACK").unwrap_or_default().to_vec();
        let plain = options.iter().all(|option| listed("-- -L -P", option));
        let target = match (name, operands) {
            ("popd", []) if plain => stack.pop().unwrap_or_else(value::any),
            ("cd", []) => self.variable("HOME", &state).concat(),
            ("cd", [dash]) if dash == "-" => self.variable("OLDPWD", &state).concat(),
            ("cd" | "pushd", [path])
                if plain && !path.starts_with('+') && !path.starts_with(value::ANY) =>
            {
                value::join(&state.cwd, path)
            }
            _ => value::any(),
        };
        if name == "pushd" {
            stack.push(state.cwd.clone());
        }
        // Without `-P`, `..` undoes the last name even when that was a link.
        let landed = self.land(&target, true);
        let logical = normalise(&target);
        let mut moved = state.clone().with(Status::Succeeded);
        moved.cwd = match landed {
            Some(landed) if options.iter().any(|option| option == "-P") => landed,
            Some(landed)
                if !target.contains("..")
                    || self.land(&logical, true).as_ref() == Some(&landed) =>
            {
                logical
            }
            _ => value::any(),
        };
        moved.set("OLDPWD", vec![state.cwd.clone()]);
        moved.variables.remove("PWD");
        if name != "cd" {
            moved.set("DIRSTACK", stack);
        }
        let certain = self
            .land(&moved.cwd, true)
            .is_some_and(|landed| landed == self.root || self.is_folder(&landed));
        if certain {
            vec![moved]
        } else {
            vec![moved, state.with(Status::Failed)]
        }
    }
}
