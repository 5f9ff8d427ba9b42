//! CMake, whose `-E` commands stand in for the basic utilities.

use super::Run;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::listed;

impl Judge<'_> {
    pub(super) fn cmake(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        let Some(command) = args.value("-E") else {
            // What follows `--` goes to make or ninja.
            for target in args.operands_from(args.dashes.unwrap_or(usize::MAX)) {
                self.task(target, run);
            }
            return Stream::Unknown;
        };
        let Some(utility) = utility(command, args.operands.len()) else {
            self.unreadable(
                "runs a command of CMake's that has no rule",
                &run.raw.join(" "),
                &run.state.cwd,
            );
            return Stream::Unknown;
        };
        let words = utility.split(' ').map(str::to_owned);
        let argv: Vec<String> = words.chain(args.operands.iter().cloned()).collect();
        self.program(&argv, run.state, run.input);
        // Its output is not laid out as the utility's is.
        Stream::Unknown
    }
}

/// The utility that does what `cmake -E command` does with so many operands.
fn utility(command: &str, operands: usize) -> Option<&str> {
    Some(match command {
        _ if listed(
            "cat echo env rm sleep tar time touch true false md5sum sha*sum",
            command,
        ) =>
        {
            command
        }
        "capabilities" | "echo_append" => "echo",
        "chdir" => "env -C",
        "compare_files" => "cmp",
        "copy" | "copy_if_different" => "cp",
        "copy_directory" | "copy_directory_if_different" if operands == 2 => "cp -rT",
        "create_symlink" => "ln -sfT",
        "environment" => "env",
        "make_directory" => "mkdir -p",
        "remove" => "rm",
        "remove_directory" => "rm -r",
        "rename" => "mv -T",
        "touch_nocreate" => "touch",
        _ => return None,
    })
}
