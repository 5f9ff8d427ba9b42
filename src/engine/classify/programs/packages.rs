//! Package managers: what they install, and what they run.

use super::naming::names_a_secret;
use super::{Language, Run};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Zone};
use crate::engine::classify::shell::Stream;
use crate::engine::classify::table::Row;
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    /// `npx TOOL` and its kin, which fetch the tool unless the project has it.
    pub(super) fn package_tool(&mut self, argv: &[String], run: &mut Run<'_>) -> Stream {
        let Some((package, arguments)) = argv.split_first() else {
            return Stream::Nothing;
        };
        // Bundler, Yarn and Bun hand such a word to a shell.
        if package.contains(char::is_whitespace) {
            return self
                .shell_string(&argv.join(" "), run.state.clone(), run.input)
                .1;
        }
        let name = value::file_name(package)
            .split('@')
            .find(|name| !name.is_empty())
            .unwrap_or_default();
        let fetches = run.args.classes().contains(&"add");
        let pinned = package
            .get(1..)
            .is_some_and(|rest| rest.contains(['@', ':']));
        let may_fetch = ["npx", "bunx", "npm exec", "npm x", "bun x"].contains(&&*run.args.rule);
        if may_fetch
            && !run.args.has("--no-install")
            && (pinned || !self.has_package(&run.state.cwd, package, name))
        {
            self.rule = format!("{} {name}", run.args.rule);
            self.find(Class::DEPS_ADD, fetches_and_runs(package));
        }
        if name.contains(value::is_marker)
            || Row::of(name).is_some()
            || name == "approval"
            || (package.starts_with(['.', '/']) && !fetches)
        {
            let program = if package.starts_with(['.', '/']) {
                package
            } else {
                name
            };
            return self.program(
                &[&[program.to_owned()], arguments].concat(),
                run.state,
                run.input,
            );
        }
        self.works_in(&run.state.cwd, Class::EXEC_LOCAL);
        self.project_script(name, arguments, run.state);
        self.behind_a_value(arguments, run);
        Stream::Unknown
    }

    /// When the first operand may be an unlisted flag's value, what follows it may be the command.
    fn behind_a_value(&mut self, arguments: &[String], run: &mut Run<'_>) {
        let is_program = |word: &String| Row::of(word).is_some() || word == "approval";
        let start = arguments.iter().position(is_program);
        if let Some(command) = start
            .filter(|_| run.args.doubtful_operand)
            .and_then(|at| arguments.get(at..))
        {
            self.program(command, run.state, run.input);
        }
    }

    /// Whether a `node_modules` at or above `cwd` has the program, or a manifest there lists the package.
    fn has_package(&self, cwd: &str, package: &str, name: &str) -> bool {
        let Some(start) = self.land(cwd, true) else {
            return false;
        };
        let folders = std::iter::successors(Some(start.as_str()), |folder| {
            Some(value::parent(folder)).filter(|parent| parent != folder)
        });
        folders
            .take_while(|folder| matches!(self.zone(folder), Zone::Project | Zone::Temporary))
            .any(|folder| {
                let is_listed = || {
                    let manifest =
                        self.file_text(&format!("{folder}/package.json"))
                            .and_then(|text| {
                                serde_json::from_str::<serde_json::Value>(
                                    text.trim_start_matches('\u{feff}'),
                                )
                                .ok()
                            });
                    manifest.is_some_and(|manifest| {
                        ["dependencies", "devDependencies"].iter().any(|section| {
                            manifest
                                .get(section)
                                .and_then(|listed| listed.get(package))
                                .is_some()
                        })
                    })
                };
                let installed = if package == name {
                    format!(".bin/{name}")
                } else {
                    package.to_owned()
                };
                self.on_disk(&format!("{folder}/node_modules/{installed}"))
                    .is_some()
                    || is_listed()
            })
    }

    /// `yarn NAME` runs a script of the project, or else an installed tool.
    pub(super) fn package_script(&mut self, argv: &[String], run: &mut Run<'_>) -> Stream {
        let Some((name, arguments)) = argv.split_first() else {
            return Stream::Nothing;
        };
        if name.contains('/') || listed("*.js *.ts *.mjs *.cjs *.tsx *.jsx", name) {
            self.script_file(Language::JavaScript, name, arguments, run.state, run.input);
        } else if Row::of(name)
            .is_some_and(|row| !row.is_basic() || listed("rm rimraf sh bash env", name))
            && !listed("serve e2e", name)
            || name == "approval"
        {
            self.recipe(Some(name), run);
            return self.program(argv, run.state, run.input);
        } else {
            self.task(name, run);
            self.script_arguments(arguments, run.state);
            if let Some(next) = arguments.first().filter(|_| run.args.doubtful_operand) {
                self.task(next, run);
            }
        }
        Stream::Unknown
    }

    /// `uv run` and its kin take a script, a module or a command.
    pub(super) fn uv_run(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        let first = args.operand(0).unwrap_or_default();
        let prefix: &[&str] = match first {
            _ if args.has("-m") => &["python", "-m"],
            _ if first.ends_with(".py") || first == "-" || first.contains("://") => &["python"],
            _ => return self.package_tool(&args.operands, run),
        };
        let argv: Vec<String> = prefix
            .iter()
            .map(|word| (*word).to_owned())
            .chain(args.operands.iter().cloned())
            .collect();
        self.program(&argv, run.state, run.input)
    }

    /// Only the project itself and its requirement files are its own manifest.
    pub(super) fn pip_install(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let is_own = |judge: &Self, path: &str| {
            let path = value::unglobbed(path);
            let landed = judge
                .resolve(cwd, path.split('[').next().unwrap_or_default())
                .filter(|_| !path.contains(':'));
            landed.is_some_and(|landed| {
                judge.zone(&landed) == Zone::Project && judge.made_at(&landed).next().is_none()
            })
        };
        let files = args.values("-r -c -e").filter(|path| !is_own(self, path));
        let is_manifest = |name: &str| name.starts_with(['.', '/']) || args.rule.ends_with("sync");
        let named = args
            .operands
            .iter()
            .map(String::as_str)
            .filter(|name| !(is_manifest(name) && is_own(self, name)));
        let added: Vec<&str> = files.chain(named).collect();
        args.values("-r -c")
            .for_each(|path| self.access(cwd, path, Access::Use));
        if added.is_empty() {
            self.works_in(cwd, Class::DEPS_INSTALL);
        } else {
            self.find(
                Class::DEPS_ADD,
                format!("installs {}", value::shown(&added.join(" "))),
            );
        }
    }

    /// Prints the settings that its operands name, among which may be logins.
    pub(super) fn setting(&mut self, run: &Run<'_>) {
        let args = run.args;
        let is_login = |key: &String| {
            names_a_secret(key)
                || listed(
                    "npmregistries* npmscopes* *index-url http-basic* *.com *.org",
                    &key.to_lowercase(),
                )
        };
        // Yarn 1 lists npm's settings unmasked.
        if args.operands.iter().any(is_login) || args.rule == "yarn config list" {
            self.find(Class::CREDENTIAL, "may print a login or a secret");
        }
    }

    /// `config KEY` prints a setting, and `config KEY VALUE` changes it.
    pub(super) fn configure(&mut self, run: &Run<'_>) {
        if run.args.operands.len() > 1 {
            self.find(Class::WRITE_GUARDED, "changes a package manager's settings");
        }
        self.setting(run);
    }

    /// `nix run` and `nix develop` take a flake, which is the project's own if it is a relative path.
    pub(super) fn nix(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        let flakes = match args.value("-c") {
            Some(program) => {
                let at = run.raw.iter().position(|word| word == program);
                let arguments = at.and_then(|at| run.raw.get(at + 1..)).unwrap_or_default();
                let argv = [&[program.to_owned()], arguments].concat();
                self.program(&argv, run.state, run.input);
                args.operands.len().saturating_sub(arguments.len())
            }
            None if args.rule == "nix run" => 1,
            None => return self.opaque("runs code that it reads from its input"),
        };
        for flake in args.operands.iter().take(flakes) {
            match flake
                .strip_prefix('.')
                .filter(|rest| !rest.starts_with('.'))
            {
                Some(name) => self.project_script(name, args.operands_from(flakes), run.state),
                None => self.find(Class::DEPS_ADD, fetches_and_runs(flake)),
            }
        }
    }

    /// A notebook is a script: the project's own are trusted.
    pub(super) fn notebooks(&mut self, run: &mut Run<'_>) {
        for path in &run.args.operands {
            self.script_file(Language::Other, path, &[], run.state, run.input);
        }
    }

    pub(super) fn go_run(&mut self, run: &mut Run<'_>) {
        let Some((package, arguments)) = run.args.operands.split_first() else {
            return;
        };
        if package.contains('@') {
            self.find(Class::DEPS_ADD, fetches_and_runs(package));
        } else if package.starts_with(['.', '/'])
            || package.ends_with(".go")
            || !value::is_exact(package)
        {
            self.script_file(Language::Other, package, arguments, run.state, run.input);
        } else {
            self.project_script(package, arguments, run.state);
        }
    }

    pub(super) fn cargo_run(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        let manifest = args.value("--manifest-path").unwrap_or("Cargo.toml");
        let builds_the_gate = match args.value("--bin --example -p") {
            Some(name) => listed("approval approval-gate*", name) || !value::is_exact(name),
            None => {
                let start = self.resolve(&run.state.cwd, manifest).unwrap_or_default();
                let folders = std::iter::successors(Some(value::parent(&start)), |folder| {
                    Some(value::parent(folder)).filter(|parent| parent != folder)
                });
                let nearest = folders
                    .into_iter()
                    .find_map(|folder| self.file_text(&value::join(folder, "Cargo.toml")));
                nearest.map_or_else(
                    || super::gate::names_a_persons_verb(&args.operands),
                    |text| {
                        text.contains("\"approval-gate\"") || text.contains("name = \"approval\"")
                    },
                )
            }
        };
        if builds_the_gate {
            return self.gate(&args.operands, run.state, run.input);
        }
        self.project_script(
            args.value("--bin")
                .or(args.value("-p").filter(|name| *name == "xtask"))
                .unwrap_or("cargo run"),
            &args.operands,
            run.state,
        );
        Stream::Unknown
    }

    /// `cargo watch -x LINE` runs `cargo LINE` in a shell.
    pub(super) fn cargo_watch(&mut self, run: &mut Run<'_>) {
        for line in run.args.values("-x") {
            self.child(run.state, |judge, state| {
                judge.shell_string(&format!("cargo {line}"), state, &Stream::Unknown)
            });
        }
    }

    /// `yarn workspace NAME …` is yarn again, in that workspace.
    pub(super) fn workspace(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        let program = args.rule.split(' ').take(1).map(str::to_owned);
        let argv: Vec<String> = program
            .chain(
                args.operands_from(usize::from(args.rule.ends_with("workspace")))
                    .iter()
                    .cloned(),
            )
            .collect();
        self.program(&argv, run.state, run.input);
    }

    pub(super) fn java(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        match args
            .value("-jar")
            .map(|jar| (jar, args.operands.as_slice()))
            .or(args.operand(0).map(|main| (main, args.operands_from(1))))
        {
            Some((main, arguments)) => {
                self.script_file(Language::Other, main, arguments, run.state, run.input)
            }
            None if args.has("--version") => self.class(Class::READ_SHELL),
            None => self.opaque("runs code that it reads from its input"),
        }
    }

    /// `npm pkg set` and `delete` change dependencies as `install` and `uninstall` do.
    pub(super) fn manifest_keys(&mut self, run: &Run<'_>) {
        let is_dependency = |word: &String| {
            let section = word
                .split(['.', '[', '=', value::SET])
                .next()
                .unwrap_or_default();
            listed("*ependencies overrides resolutions pnpm", section) || value::is_unknown(section)
        };
        if run.args.operands.iter().any(is_dependency) {
            let deletes = run.args.rule.ends_with("delete");
            self.class(if deletes {
                Class::DEPS_REMOVE
            } else {
                Class::DEPS_ADD
            });
        }
    }
}

pub(super) fn fetches_and_runs(package: &str) -> String {
    format!("fetches and runs {}", value::shown(package))
}
