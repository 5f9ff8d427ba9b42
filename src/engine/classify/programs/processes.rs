//! Programs that show or signal processes, or show their environment.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::value;

impl Judge<'_> {
    pub(super) fn printenv(&mut self, run: &Run<'_>) {
        let names = &run.args.operands;
        if names.is_empty()
            || names
                .iter()
                .any(|name| is_secret_variable(name) || !value::is_exact(name))
        {
            self.find(Class::CREDENTIAL, "prints secrets from the environment");
        }
    }

    pub(super) fn ps(&mut self, run: &Run<'_>) {
        let args = run.args;
        if args.operands.iter().any(|letters| letters.contains('e'))
            || args.values("-o").any(|fields| fields.contains("env"))
        {
            self.find(
                Class::CREDENTIAL,
                "prints the environment of other processes",
            );
        }
    }

    pub(super) fn kill(&mut self, run: &Run<'_>) {
        let signal = run.raw.first().filter(|flag| flag.starts_with('-'));
        let targets = run.raw.get(usize::from(signal.is_some())..);
        let targets = targets.unwrap_or_default();
        let only_asks = signal.is_some_and(|flag| flag == "-0" || flag == "-l")
            && targets.iter().all(|target| !target.starts_with('-'));
        // A job of this very shell, started by the same command or an earlier one of the agent's.
        let own_jobs = !targets.is_empty() && targets.iter().all(|target| target.starts_with('%'));
        self.class(if only_asks || own_jobs {
            Class::READ_SHELL
        } else {
            Class::PROCESS_SIGNAL
        });
    }
}
