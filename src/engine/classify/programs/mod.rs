//! Judges one program and its arguments: by its row in the tables, and by code where a row cannot say enough.

mod archives;
mod awk;
mod cloud;
mod cmake;
mod containers;
mod copy;
mod database;
mod files;
mod find;
mod gate;
mod git;
mod http;
mod implied;
mod interpreters;
mod jq;
mod machine;
mod media;
mod migrations;
mod mongo;
mod naming;
mod options;
mod packages;
mod patch;
mod pattern;
mod perl;
mod printers;
mod processes;
mod recipes;
mod ruby;
mod scan;
mod scripts;
mod search;
mod sed;
mod sql;
mod tasks;
mod triggers;
mod wrappers;

pub use printers::{formatted, located};
pub use scripts::Language;

use super::judge::Judge;
use super::paths::{Access, Made, Zone};
use super::shell::{State, Stream};
use super::table::{Reading, Role, Row, class_named};
use super::value;
use crate::engine::class::Class;

/// One start of a program that has a row.
pub struct Run<'r> {
    pub args: &'r Reading,
    /// The arguments as they were given.
    pub raw: &'r [String],
    /// The program's own copy, whose directory its flags may have changed.
    pub state: &'r mut State,
    pub input: &'r Stream,
}

impl Judge<'_> {
    /// Judges starting `argv` in `state`, and gives what it prints.
    pub fn program(&mut self, argv: &[String], state: &mut State, input: &Stream) -> Stream {
        let Some((word, arguments)) = argv.split_first() else {
            return Stream::Nothing;
        };
        self.nested(|judge| {
            judge.rule = value::file_name(word).to_owned();
            if !value::is_exact(value::file_name(word)) && word != "[" || value::is_unknown(word) {
                judge.rule = "shell".into();
                judge.unreadable(
                    "runs a program that is not known in advance",
                    &format!("approval {}", arguments.join(" ")),
                    &state.cwd,
                );
                Stream::Unknown
            } else if word.contains('/') {
                judge.program_at(word, arguments, state, input)
            } else {
                judge.named(word, arguments, state, input)
            }
        })
    }

    /// Judges an installed program by its name.
    fn named(
        &mut self,
        name: &str,
        arguments: &[String],
        state: &mut State,
        input: &Stream,
    ) -> Stream {
        // macOS finds a program whatever its case.
        if name.eq_ignore_ascii_case("approval") {
            return self.gate(arguments, state, input);
        }
        let own = self.own_class(name, arguments);
        let Some(row) = Row::of(name).or_else(|| Row::of(&name.to_lowercase())) else {
            self.class(own.unwrap_or(Class::EXEC_UNCLASSIFIED));
            self.mentions(&arguments.join(" "), &state.cwd);
            arguments.iter().for_each(|argument| {
                self.loose(
                    &state.cwd,
                    argument.split_once('=').map_or(argument, |(_, path)| path),
                )
            });
            return Stream::Unknown;
        };
        let args = Reading::new(name, row, arguments);
        if args.asks_for_help() {
            self.class(Class::READ_SHELL);
            return Stream::Unknown;
        }
        // The variable may not be exported, so the command is judged both with its flags and without.
        if let Some(raw) = implied::with_implied_flags(name, arguments, state) {
            let (args, state) = (&Reading::new(name, row, &raw), &mut state.clone());
            self.run(
                &mut Run {
                    args,
                    raw: &raw,
                    state,
                    input,
                },
                own.clone(),
            );
        }
        self.run(
            &mut Run {
                args: &args,
                raw: arguments,
                state,
                input,
            },
            own,
        )
    }

    /// The class that the policy's `commands` give, by the longest entry that fits.
    fn own_class(&mut self, name: &str, arguments: &[String]) -> Option<Class> {
        let fits = |entry: &str| {
            let mut given = [name]
                .into_iter()
                .chain(arguments.iter().map(String::as_str));
            entry
                .split_whitespace()
                .all(|word| given.next() == Some(word))
        };
        let commands = &self.context.settings.commands;
        let (entry, class) = commands
            .iter()
            .filter(|(entry, _)| fits(entry))
            .max_by_key(|(entry, _)| entry.len())?;
        // A flag or an unknown word may hide the subcommand of a longer entry.
        for (longer, class) in commands
            .iter()
            .filter(|(longer, _)| longer.starts_with(&format!("{entry} ")))
        {
            let next = arguments.get(entry.split_whitespace().count().saturating_sub(1));
            let hidden = next.is_some_and(|next| next.starts_with('-'))
                && longer
                    .split_whitespace()
                    .skip(1)
                    .all(|word| arguments.iter().any(|argument| argument == word));
            if hidden || next.is_some_and(|next| !value::is_exact(next)) {
                self.rule.clone_from(longer);
                self.class(class.clone());
            }
        }
        self.rule.clone_from(entry);
        Some(class.clone())
    }

    fn run(&mut self, run: &mut Run<'_>, own: Option<Class>) -> Stream {
        let args = run.args;
        if own.is_none() {
            self.rule.clone_from(&args.rule);
            if let Some(word) = args.operand(0).filter(|word| {
                args.has_subcommands()
                    && word
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
            }) {
                self.rule.extend([" ", word]);
            }
        }
        let values = || args.flags.iter().flat_map(|flag| &flag.values);
        for (_, folder) in values().filter(|(role, _)| *role == Role::Cd) {
            run.state.cwd = self
                .resolve(&run.state.cwd, folder)
                .unwrap_or_else(value::any);
        }
        let unknown_subcommand = args.has_subcommands()
            && args.role(0) == Role::Text
            && args.operand(0).is_some_and(value::is_unknown);
        if args.ambiguous || unknown_subcommand {
            self.unreadable(
                "has a flag or a value that hides what it runs",
                &run.raw.join(" "),
                &run.state.cwd,
            );
        }
        if args.rule.starts_with("git ") || args.rule == "git" {
            self.git_settings(run);
        }
        for (index, name) in args.classes().into_iter().enumerate() {
            match (own.clone().filter(|_| index == 0), class_named(name)) {
                (Some(class), _) => self.class(class),
                (None, Some(class)) => self.row_class(class, run),
                (None, None) => {}
            }
        }
        if let Some(class) = args.peer_class() {
            self.inherited(class, "has this class in approval.md");
        }
        for (role, text) in values() {
            self.argument(*role, text, run);
        }
        self.unlisted_options(run);
        let printed = self.operands(run);
        let printed = match args.handler() {
            _ if args.locates(run.raw) => Stream::line(format!("/usr/{}", value::TOKEN)),
            Some(handler) => self.handle(handler, run),
            None if args.is("token") => Stream::line(value::TOKEN),
            None if args.is("filter")
                && args.operands.is_empty()
                && *run.input != Stream::Unknown =>
            {
                Stream::Lines(run.input.lines())
            }
            None => printed,
        };
        git::ref_names(args).unwrap_or(printed)
    }

    fn row_class(&mut self, class: Class, run: &Run<'_>) {
        if class == Class::EXEC_LOCAL {
            self.database_variables(run.state);
        }
        if [Class::EXEC_LOCAL, Class::DEPS_INSTALL, Class::VCS_COMMIT].contains(&class) {
            return self.works_in(&run.state.cwd, class);
        }
        if class == Class::READ_WEB && run.args.operands.iter().any(|word| value::is_unknown(word))
        {
            self.find(
                Class::NETWORK_CALL,
                "looks up a name that may carry local data",
            );
        }
        if class == Class::READ_VCS_REMOTE || class == Class::READ_WEB {
            return self.class(class);
        }
        // These hand their arguments to something that we do not read.
        if [
            Class::EXEC_OPAQUE,
            Class::EXEC_UNCLASSIFIED,
            Class::SYSTEM_ADMIN,
            Class::INFRA_CHANGE,
        ]
        .contains(&class)
            || run.args.rule == "ssh"
        {
            self.mentions(&run.raw.join(" "), &run.state.cwd);
        }
        self.class(class);
    }

    /// Files `class` for a tool that works on whatever project is in `cwd`.
    pub fn works_in(&mut self, cwd: &str, class: Class) {
        match self.land(cwd, true) {
            Some(folder)
                if class != Class::VCS_COMMIT && self.made_above(&folder, &Made::Foreign) =>
            {
                self.opaque("runs code that the command has just fetched")
            }
            Some(folder) if matches!(self.zone(&folder), Zone::Project | Zone::Temporary) => {}
            Some(folder) => self.find_at(
                Class::WRITE_OUT_OF_SCOPE,
                format!("works in {}", value::shown(&folder)),
                super::Target::of(&folder),
            ),
            None => self.find(
                Class::WRITE_OUT_OF_SCOPE,
                "works in a folder that is not known in advance",
            ),
        }
        self.class(class);
    }

    fn operands(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        if args.operands.is_empty() && matches!(args.role(0), Role::Path(Access::ReadTree)) {
            self.access(&run.state.cwd, ".", Access::ReadTree);
        }
        for (index, operand) in args.operands.iter().enumerate() {
            let rest = args.operands_from(index);
            match args.role(index) {
                Role::Rest => break,
                Role::Command => return self.program(rest, run.state, run.input),
                Role::Tool => return self.package_tool(rest, run),
                Role::Script => return self.package_script(rest, run),
                // What follows `--` is for the task, not another task.
                Role::Task
                    if args
                        .dashes
                        .is_some_and(|dashes| index >= dashes && dashes > 0) =>
                {
                    self.loose(&run.state.cwd, operand)
                }
                role => self.argument(role, operand, run),
            }
        }
        Stream::Unknown
    }

    fn argument(&mut self, role: Role, text: &str, run: &mut Run<'_>) {
        let cwd = &run.state.cwd;
        match role {
            Role::Path(_) if text == "-" => {}
            Role::Path(Access::Use) => self.loose(cwd, text),
            Role::Path(access) => self.access(cwd, text, access),
            Role::Out => {
                self.access(cwd, text, Access::Write);
                self.make(cwd, text, Made::Built);
            }
            Role::Renew => self.renew(cwd, text),
            Role::Shell => {
                _ = self.child(run.state, |judge, state| {
                    judge.shell_string(&value::unglobbed(text), state, &Stream::Unknown)
                })
            }
            Role::Code => self.loaded(text, run.state),
            Role::Filter => self.embedded_filter(text, cwd),
            Role::Task => self.task(text, run),
            Role::Url => self.fetch(cwd, text),
            Role::Sql => self.sql(text, cwd, false),
            Role::Text
            | Role::Cd
            | Role::Last
            | Role::Rest
            | Role::Command
            | Role::Tool
            | Role::Script => {}
        }
    }

    /// Judges an argument that may or may not be a path, if as a path it would matter.
    pub fn loose(&mut self, cwd: &str, text: &str) {
        let leaves = text.starts_with('/') || text.split('/').any(|name| name == "..");
        let is_guarded = (text.contains('.')
            && text
                .split('/')
                .any(|name| name.starts_with('.') && name.len() > 1))
            || text.eq_ignore_ascii_case("APPROVAL.md")
            || super::names::is_credential_name(text);
        if (leaves || is_guarded) && !text.contains([' ', '\n']) {
            self.access(cwd, text, Access::Use);
        }
    }

    fn handle(&mut self, handler: &str, run: &mut Run<'_>) -> Stream {
        match handler {
            "echo" | "printf" | "pwd" | "basename" | "dirname" | "realpath" | "which"
            | "mktemp" | "cat" | "head" | "ls" | "quiet" | "cut" | "seq" | "wc" | "date"
            | "go-env" => {
                return self.printer(handler, run);
            }
            "env" => return self.env(run),
            "xargs" => return self.xargs(run),
            "shell" => return self.shell(run),
            "python" => return self.python(run),
            "node" => return self.node(run),
            "find" => return self.find_files(run),
            "fd" => return self.fd(run),
            "grep" | "rg" => return self.search(run, handler == "rg"),
            "tee" => return self.tee(run),
            "joined" => return self.joined_command(run),
            "mise-exec" => return self.after_dashes(run),
            "cargo-run" => return self.cargo_run(run),
            "uv-run" => return self.uv_run(run),
            "sed" => return self.sed(run),
            "awk" => return self.awk(run),
            "cmake" => return self.cmake(run),
            "jq" => self.jq(run),
            "printenv" => self.printenv(run),
            "ps" => self.ps(run),
            "kill" => self.kill(run),
            "copy" | "move" | "link" => self.transfer(run, handler),
            "rm" => self.indirect_removals(&run.state.cwd, &run.args.operands),
            "mkdir" => self.mkdir(run),
            "chmod" => self.chmod(run),
            "diff" => self.diff(run),
            "truncate" => self.truncate(run),
            "pager" => self.pager(run),
            "shred" => self.shred(run),
            "dd" => self.dd(run),
            "patch" => self.patch(run),
            "apply-patch" => self.apply_patch(run),
            "rsync" => self.rsync(run),
            "tar" => self.tar(run),
            "zip" => self.zip(run),
            "unzip" => self.unzip(run),
            "compress" => self.compress(run),
            "ruby" => self.ruby(run),
            "perl" => self.perl(run),
            "script" => self.interpreter(run),
            "subtask" => self.subtask(run),
            "setting" => self.setting(run),
            "configure" => self.configure(run),
            "load" => self.load_test(run),
            "notebooks" => self.notebooks(run),
            "lifecycle" => self.lifecycle(run),
            "nix" => self.nix(run),
            "media" => self.media(run),
            "miller" => self.miller(run),
            "cargo-watch" => self.cargo_watch(run),
            "clojure" => self.clojure(run),
            "tmux" => self.tmux(run),
            "handshake" => self.handshake(run),
            "image-build" => self.image_build(run),
            "container-cp" => self.container_copy(run),
            "device-shell" => self.device_shell(run),
            "manifest" => self.manifest_keys(run),
            "leak-scan" => self.leak_scan(run),
            "inspect" => self.inspect(run),
            "compose-config" => self.compose_config(run),
            "mix-do" => self.mix_do(run),
            "msbuild" => self.msbuild(run),
            "sysctl" => self.sysctl(run),
            "nvidia-smi" => self.nvidia_smi(run),
            "workspace" => self.workspace(run),
            "java" => self.java(run),
            "go-run" => self.go_run(run),
            "make" => self.make_run(run),
            "pip-install" => self.pip_install(run),
            "curl" => self.curl(run),
            "wget" => self.wget(run),
            "httpie" => self.httpie(run),
            "download" => self.host_download(run),
            "api" => self.host_api(run),
            "cloud" => self.cloud(run),
            "kube-get" => self.kube_get(run),
            "sql" => self.sql_client(run),
            "redis" => self.redis(run),
            "mongo" => self.mongo(run),
            _ => return self.git(handler, run),
        }
        Stream::Unknown
    }
}
