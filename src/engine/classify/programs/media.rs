//! Converters and scanners, whose operands and output may be more than files.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::value;

impl Judge<'_> {
    /// The last operand is the output, which may be a server. ImageMagick reads a file after `@` or a format's name.
    pub(super) fn media(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        for word in &args.operands {
            if word.contains("://") {
                self.find(Class::NETWORK_CALL, "may stream to a server");
            } else if let Some((_, path)) = word.rsplit_once(['@', ':']) {
                self.loose(cwd, path);
            }
        }
        // ffmpeg takes its inputs by flag, so each operand is an output.
        let inputs = if args.has("-i") {
            0
        } else {
            args.operands.len().saturating_sub(1)
        };
        for path in args.operands_from(inputs) {
            self.possible_output(cwd, path);
        }
    }

    /// Miller's expressions can run commands, read the environment and write files.
    pub(super) fn miller(&mut self, run: &Run<'_>) {
        const ESCAPES: &str = "*system* *exec* *ENV* *tee* *prepipe* split *emit*>* *print*>* *dump*>* *emit*|* *print*|* *dump*|*";
        let escapes = |word: &String| value::listed(ESCAPES, word) || value::is_unknown(word);
        if run.raw.iter().any(escapes) {
            self.unreadable(
                "may run or write more than its input",
                &run.raw.join(" "),
                &run.state.cwd,
            );
        }
    }

    /// A scan that lists its findings prints the secrets, unless it is told to redact them.
    pub(super) fn leak_scan(&mut self, run: &Run<'_>) {
        if run.args.has("-v") && !run.args.has("--redact") {
            self.find(Class::CREDENTIAL, "prints the secrets that it finds");
        }
    }
}
