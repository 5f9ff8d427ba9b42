//! Tools that both show and change the state of the machine.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::table::Role;
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    pub(super) fn sysctl(&mut self, run: &Run<'_>) {
        let sets = |word: &String| word.contains('=') || value::is_unknown(word);
        if run.args.operands.iter().any(sets) {
            self.find(Class::SYSTEM_ADMIN, "changes a setting of the kernel");
        }
    }

    /// tmux takes further commands after a `;`, and runs what a format has in `#(…)`.
    pub(super) fn tmux(&mut self, run: &mut Run<'_>) {
        let hides =
            |word: &String| word.ends_with(';') || word.contains("#(") || value::is_unknown(word);
        if run.raw.iter().any(hides) {
            let text = run.raw.join(" ");
            self.unreadable(
                "may run further commands in a terminal",
                &text,
                &run.state.cwd,
            );
        }
        match run.args.operands.as_slice() {
            _ if run.args.role(0) != Role::Rest => {}
            [_] => _ = self.joined_command(run),
            argv => _ = self.program(argv, run.state, run.input),
        }
    }

    pub(super) fn nvidia_smi(&mut self, run: &Run<'_>) {
        const SHOWING: &str =
            "-L --list-gpus -q --query* --format* -i --id* -d --display* -l --loop* -x -m";
        let changes = |word: &String| word.starts_with('-') && !listed(SHOWING, word);
        let monitors = run
            .args
            .operand(0)
            .is_some_and(|verb| listed("dmon pmon", verb));
        if !monitors && run.raw.iter().any(changes) {
            self.find(Class::SYSTEM_ADMIN, "may change or reset a graphics card");
        }
    }
}
