//! Tools that both show and change the machine's settings.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    pub(super) fn sysctl(&mut self, run: &Run<'_>) {
        let sets = |word: &String| word.contains('=') || value::is_unknown(word);
        if run.args.operands.iter().any(sets) {
            self.find(Class::SYSTEM_ADMIN, "changes a setting of the kernel");
        }
    }

    pub(super) fn nvidia_smi(&mut self, run: &Run<'_>) {
        const SHOWING: &str =
            "-L --list-gpus -q --query* --format* -i --id* -d --display* -l --loop* -x -m";
        let changes = |word: &String| word.starts_with('-') && !listed(SHOWING, word);
        if run.raw.iter().any(changes) {
            self.find(Class::SYSTEM_ADMIN, "may change or reset a graphics card");
        }
    }
}
