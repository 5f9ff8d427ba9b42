//! Git's settings, many of which name a command to run.

use super::super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::{self, listed};

/// Settings that neither run anything nor send a push elsewhere.
const HARMLESS: &str = "user.name user.email color.* advice.* core.quotepath core.autocrlf core.eol core.safecrlf core.filemode core.ignorecase core.abbrev core.whitespace core.longpaths \
    commit.gpgsign tag.gpgsign commit.verbose init.defaultbranch pull.rebase pull.ff merge.ff merge.conflictstyle rebase.autostash rebase.autosquash rerere.* log.* format.pretty \
    diff.renames diff.renamelimit diff.algorithm diff.noprefix diff.context diff.mnemonicprefix diff.colormoved status.* grep.* blame.date column.* i18n.* gc.auto fetch.prune \
    push.autosetupremote protocol.version safe.directory branch.sort tag.sort";

const COMMANDS: &str = "core.pager pager.* core.editor sequence.editor";

impl Judge<'_> {
    /// Judges the options that come before git's subcommand.
    pub fn git_settings(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        for setting in args.values("-c") {
            let (key, text) = setting.split_once('=').unwrap_or((setting, ""));
            let key = key.to_lowercase();
            if listed(COMMANDS, &key) || (key.starts_with("alias.") && text.starts_with('!')) {
                self.shell_string(
                    text.trim_start_matches('!'),
                    run.state.clone(),
                    &Stream::Unknown,
                );
            }
            if !(listed(HARMLESS, &key)
                || listed(COMMANDS, &key)
                || key == "core.fsmonitor" && text == "false")
            {
                self.unreadable(
                    "changes a setting that can make git run or reach anything",
                    text,
                    &run.state.cwd,
                );
            }
        }
        for folder in args.values("--git-dir --work-tree") {
            let own = self
                .resolve(&run.state.cwd, folder.trim_end_matches(".git"))
                .unwrap_or_else(value::any);
            if self.land(&run.state.cwd, true).is_none_or(|cwd| cwd != own) {
                run.state.cwd = if args.has("--git-dir") && args.has("--work-tree") {
                    value::any()
                } else {
                    own
                };
            }
        }
        if args.classes().contains(&"read")
            && args.rule != "git"
            && !listed("config version help", args.rule.trim_start_matches("git "))
        {
            self.access(&run.state.cwd, ".", Access::Look);
        }
    }

    pub(super) fn git_config(&mut self, run: &Run<'_>) {
        let args = run.args;
        let verb = args
            .operand(0)
            .filter(|word| !word.contains('.'))
            .unwrap_or_default();
        let operands = args.operands_from(usize::from(!verb.is_empty()));
        let writes = args.has("--unset")
            || !(args.has("--get")
                || listed("get list", verb)
                || (operands.len() < 2 && verb.is_empty()));
        let key = operands
            .first()
            .map(|key| key.to_lowercase())
            .unwrap_or_default();
        if let Some(file) = args.value("-f") {
            self.access(
                &run.state.cwd,
                file,
                if writes { Access::Write } else { Access::Read },
            );
        }
        match (writes, args.has("--global")) {
            (false, _) if listed("*token* *password* *extraheader", &key) => {
                self.class(Class::CREDENTIAL)
            }
            (false, _) => self.class(Class::READ_SHELL),
            (true, false) if listed(HARMLESS, &key) => {
                self.works_in(&run.state.cwd, Class::VCS_COMMIT)
            }
            (true, _) => {
                self.find(
                    Class::WRITE_GUARDED,
                    format!("changes git's setting {}", value::shown(&key)),
                );
                self.mentions(&operands.join(" ").replace('!', " "), &run.state.cwd);
            }
        }
    }
}
