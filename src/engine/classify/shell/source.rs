//! `source`, which runs a script in this very shell.

use super::state::{State, Stream};
use super::walk::Outcome;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Zone};
use crate::engine::classify::programs::Language;
use crate::engine::classify::value::{self, listed};

/// Scripts that only put a toolchain or a virtual environment on the `PATH`.
const ACTIVATORS: &str = "*/bin/activate */Scripts/activate */.cargo/env */.nvm/nvm.sh */sdkman-init.sh */profile.d/conda.sh */.asdf/asdf.sh";

impl Judge<'_> {
    pub(super) fn source_file(
        &mut self,
        operands: &[String],
        state: State,
        input: &Stream,
    ) -> Outcome {
        let Some(path) = operands.first() else {
            return (vec![state], Stream::Nothing);
        };
        let spelled = value::join(&state.cwd, path);
        let landed = self
            .land(&spelled, true)
            .filter(|landed| self.made_at(landed).next().is_none() && !self.was_changed(landed));
        if listed(ACTIVATORS, &spelled)
            && landed.as_ref().is_some_and(|landed| {
                self.is_installed(landed)
                    || landed.ends_with("/.cargo/env")
                    || self.zone(landed) != Zone::Outside
            })
        {
            return (vec![state], Stream::Nothing);
        }
        self.access(&state.cwd, path, Access::Read);
        let mut after = state.clone();
        self.script_file(
            Language::Shell,
            path,
            operands.get(1..).unwrap_or_default(),
            &mut after,
            input,
        );
        // The script shares this shell, so it may have changed any variable, or the directory.
        let text = landed.and_then(|landed| self.file_text(&landed));
        let stays = text.is_none_or(|text| {
            !text
                .split(|c: char| !c.is_ascii_alphanumeric())
                .any(|word| word == "cd" || word == "pushd")
        });
        after
            .variables
            .values_mut()
            .for_each(|elements| *elements = vec![value::any()].into());
        if !stays
            || self
                .resolve(&state.cwd, path)
                .is_some_and(|landed| self.made_at(&landed).next().is_some())
        {
            after.cwd = value::any();
        }
        (vec![after], Stream::Unknown)
    }
}
