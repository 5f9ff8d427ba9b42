//! Files what an inline program may do, through the same judges as a shell command.

use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Made, Zone};
use crate::engine::classify::shell::{State, Stream};
use crate::engine::classify::value;

#[derive(PartialEq)]
pub enum Effect {
    Path(String, Access),
    /// Leaves nothing in a file.
    Empty(String),
    /// As `cp` does with this flag.
    Copy(&'static str, String, String),
    Folder(String),
    /// Opens the SQLite database at this path or URI.
    Database(String),
    Sql(String),
    Fetch(String),
    /// Imports a listed module.
    Standard(String),
    /// Loads one of the project's modules or dependencies.
    Load(String),
    /// Looks for modules in this folder too.
    SearchPath(String),
    /// Hands a string to the project's code.
    Argument(String),
    Secret,
    Shell(String),
    Program(Vec<String>),
    Unproved,
}

impl Effect {
    fn acts(&self) -> bool {
        match self {
            Self::Path(_, access) => !matches!(access, Access::Look | Access::Read),
            other => matches!(
                other,
                Self::Copy(..) | Self::Folder(_) | Self::Shell(_) | Self::Program(_)
            ),
        }
    }

    /// The order of a program's steps is not followed, so each is judged after all that could prepare for it.
    fn turn(&self) -> u8 {
        match self {
            Self::Path(_, Access::Remove | Access::RemoveTree) => 0,
            Self::Standard(_) | Self::Load(_) | Self::Shell(_) | Self::Program(_) => 2,
            _ => 1,
        }
    }
}

impl Judge<'_> {
    /// Files the effects of a program whose modules are in `folder`, and says whether they are all that it does.
    pub(super) fn judge_effects(
        &mut self,
        mut effects: Vec<Effect>,
        folder: &str,
        state: &State,
    ) -> bool {
        effects.sort_by_key(Effect::turn);
        if effects.iter().any(Effect::acts) {
            self.inherited(
                Class::EXEC_OPAQUE,
                "runs inline code that changes files or starts programs",
            );
        }
        let mut proved = true;
        for effect in &effects {
            proved &= self.spend(0) && self.judge_effect(effect, &effects, folder, state);
        }
        proved
    }

    fn judge_effect(
        &mut self,
        effect: &Effect,
        all: &[Effect],
        folder: &str,
        state: &State,
    ) -> bool {
        let cwd = &state.cwd;
        match effect {
            Effect::Path(path, access) => {
                self.access(cwd, path, *access);
                // Writing back a file that was there and was read is an edit, as by `sed -i`. Anything else is new content.
                let is_edit = |judge: &Self| {
                    let exists = || {
                        judge
                            .resolve(cwd, path)
                            .and_then(|it| judge.on_disk(&it))
                            .is_some()
                    };
                    all.contains(&Effect::Path(path.clone(), Access::Read))
                        && (value::is_glob(path) || exists())
                };
                if *access == Access::Write && !is_edit(self) {
                    self.make(cwd, path, Made::Foreign);
                }
            }
            Effect::Empty(path) => self.overwrite(cwd, path, &Stream::Nothing),
            Effect::Copy(flag, from, to) => {
                let words = ["cp", flag, "--", from, to].map(str::to_owned);
                self.program(&words, &mut state.clone(), &Stream::Nothing);
            }
            Effect::Folder(path) => {
                // The step may never run, so a later `cd` cannot count on the folder.
                let known = self.made.len();
                self.make_folder(cwd, path);
                self.made.truncate(known);
                self.class(Class::WRITE_WORKSPACE);
            }
            Effect::Database(name) => self.open_database(cwd, name),
            Effect::Sql(query) => {
                let is_scratch = |effect: &Effect| match effect {
                    Effect::Database(name) => self.is_scratch_database(cwd, name),
                    _ => true,
                };
                self.sql(query, cwd, all.iter().all(is_scratch));
            }
            Effect::Fetch(url) => self.fetch(cwd, url),
            Effect::Standard(module) => {
                return !self.is_planted(module, folder) && !self.hides_a_standard_module(folder);
            }
            Effect::Load(module) => return self.load(module, folder, state),
            Effect::SearchPath(path) => {
                let landed = self.resolve(cwd, path);
                return !self.has_made_code()
                    && landed.is_some_and(|it| {
                        self.zone(&it) == Zone::Project
                            && !self.made_above(&it, &Made::Foreign)
                            && !self.made_above(&it, &Made::Committed)
                    });
            }
            Effect::Argument(text) => {
                self.loose(cwd, text);
                self.mentions(text, cwd);
            }
            Effect::Secret => {
                self.find(Class::CREDENTIAL, "reads the environment, secrets included")
            }
            Effect::Shell(line) => return self.child_shell(line, state),
            Effect::Program(words) => {
                return self.child_process(state, |judge, state| {
                    _ = judge.program(words, state, &Stream::Unknown)
                });
            }
            Effect::Unproved => return false,
        }
        true
    }

    /// Like [`Self::child_process`], for a line that a program hands to the shell.
    pub fn child_shell(&mut self, line: &str, state: &State) -> bool {
        value::is_exact(&line.replace(value::TOKEN, ""))
            && self.child_process(state, |judge, state| {
                judge.child(state, |judge, state| {
                    judge.shell_string(line, state, &Stream::Unknown)
                });
            })
    }

    /// Judges a process, and says whether it leaves all as it was for the steps that may come after it.
    fn child_process(&mut self, state: &State, start: impl FnOnce(&mut Self, &mut State)) -> bool {
        let (mut own, before) = (state.clone(), (self.made.len(), self.changed.len()));
        start(self, &mut own);
        own.heads == state.heads && before == (self.made.len(), self.changed.len())
    }

    /// Loading a module runs it, as running a script of that name would.
    fn load(&mut self, module: &str, folder: &str, state: &State) -> bool {
        const UNSAFE: &str = "/* *:* *\\* *__main__* antigravity setup idlelib* test.*";
        self.works_in(&state.cwd, Class::EXEC_LOCAL);
        self.script_name(module, &[], state);
        let is_placed = match module.starts_with('.') {
            true => {
                self.access(folder, module, Access::Read);
                self.resolve(folder, module)
                    .is_some_and(|it| self.zone(&it) == Zone::Project)
            }
            false => !module.contains("..") && !self.is_planted(module, folder),
        };
        is_placed
            && value::is_exact(module)
            && !value::listed(UNSAFE, module)
            && !self.has_made_code()
    }

    /// An import runs whatever the command may just have put there.
    fn has_made_code(&self) -> bool {
        (self.made.iter()).any(|(path, _)| value::listed("*.py *.js *.cjs *.mjs *.ts", path))
    }

    /// Whether the command has put a file in `folder` that Python's own modules would import.
    fn hides_a_standard_module(&self, folder: &str) -> bool {
        const IMPORTED: &str = "_* abc ast base64 bisect bz2 calendar codecs collections contextlib copy copyreg csv datetime decimal dis \
            email enum fnmatch functools glob gzip hashlib heapq http importlib inspect ipaddress json keyword linecache locale lzma math \
            msvcrt ntpath numbers opcode operator org pathlib quopri random re reprlib select selectors shutil signal socket ssl string \
            struct subprocess tempfile textwrap threading token tokenize traceback types typing urllib warnings weakref zipfile zlib";
        self.made.iter().any(|(path, _)| {
            let module = value::beneath(path, folder)
                .and_then(|it| it.strip_suffix("/__init__.py").or(it.strip_suffix(".py")));
            module.is_some_and(|it| it != "__init__" && value::listed(IMPORTED, it))
        })
    }

    /// Whether Python, which looks in `folder` first, would find there a module that is not the project's.
    fn is_planted(&self, module: &str, folder: &str) -> bool {
        let top = value::join(folder, module.split('.').next().unwrap_or_default());
        let is_foreign = self.zone(folder) != Zone::Project;
        [format!("{top}.py"), format!("{top}/__init__.py")]
            .iter()
            .any(|file| {
                self.made_at(file).next().is_some()
                    || (is_foreign && (self.was_changed(file) || self.on_disk(file).is_some()))
            })
    }

    /// Whether `module`, imported from `folder`, is the project's own code.
    pub(super) fn is_own_module(&self, module: &str, folder: &str) -> bool {
        let is_source = |path: &str| {
            self.resolve(folder, path)
                .filter(|it| self.zone(it) == Zone::Project && !it.contains("/node_modules/"))
        };
        if module.starts_with('.') {
            return is_source(module).is_some();
        }
        let path = module.replace('.', "/");
        let files = [format!("{path}.py"), format!("{path}/__init__.py")];
        (files
            .iter()
            .flat_map(|file| [is_source(file), is_source(&format!("src/{file}"))]))
        .any(|file| file.is_some_and(|file| self.on_disk(&file).is_some()))
    }
}
