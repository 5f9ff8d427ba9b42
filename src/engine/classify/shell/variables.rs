//! Assignments, and the variables that change what runs.

use super::declare::FIXED;
use super::state::{State, Stream};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Made, Zone};
use crate::engine::classify::syntax::{Part, Word};
use crate::engine::classify::value::{self, listed};

/// Their values are run as commands.
const COMMANDS: &str = "PAGER *_PAGER MANPAGER EDITOR VISUAL GIT_EDITOR GIT_SEQUENCE_EDITOR GH_EDITOR KUBE_EDITOR BROWSER GH_BROWSER";

/// They name the compiler or wrapper that a build starts.
const COMPILERS: &str = "CC CXX LD AR RUSTC RUSTDOC RUSTC_WRAPPER RUSTC_WORKSPACE_WRAPPER CARGO_TARGET_*_RUNNER CARGO_TARGET_*_LINKER CARGO_BUILD_RUSTC* SHELL MAKE PYTHON";

/// They load code, or send a program to other files, settings or servers.
const REDIRECTING: &str = "LD_* DYLD_* GIT_* BASH_* BASHOPTS SHELLOPTS ENV ZDOTDIR CDPATH GLOBIGNORE EXECIGNORE PS0 PS4 PROMPT_COMMAND \
    SSH_ASKPASS SUDO_ASKPASS LESSOPEN LESSCLOSE PYTHONSTARTUP PYTHONHOME PYTHONINSPECT PYTHONUSERBASE PERL5OPT PERL5DB PERL5LIB RUBYOPT GCONV_PATH TAR_OPTIONS \
    RIPGREP_CONFIG_PATH CURL_HOME WGETRC MAKEFILES *_PROXY *_proxy NPM_CONFIG_REGISTRY npm_config_registry npm_config_script_shell npm_config_userconfig \
    npm_config_global npm_config_prefix PIP_*INDEX_URL UV_*INDEX* PIP_TARGET CARGO_ALIAS_* GH_HOST GH_CONFIG_DIR APPROVAL_* CLAUDECODE";

/// They say where programs find their settings.
const HOMES: &str = "HOME XDG_CONFIG_HOME XDG_STATE_HOME";

const HARMLESS: &str = "GIT_AUTHOR_* GIT_COMMITTER_* GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_MERGE_AUTOEDIT GIT_LFS_SKIP_SMUDGE GIT_CONFIG_NOSYSTEM GIT_SHA GIT_COMMIT \
    GIT_HASH GIT_BRANCH GIT_TAG GIT_REV GIT_ROOT GIT_STATUS GIT_VERSION NO_PROXY no_proxy";

/// They hold options, some of which load code.
const OPTIONS: &str =
    "NODE_OPTIONS JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS GOFLAGS MAKEFLAGS RUSTFLAGS";
const LOADING_OPTIONS: &str = "-r --require* --import* --loader* --experimental-loader* -javaagent* -agent* -XX:On* -toolexec* -exec* --eval* *linker=*";

/// They name a file or folder that tools write to.
const OUTPUTS: &str = "CARGO_TARGET_DIR DESTDIR GOBIN COVERAGE_FILE HISTFILE TMPDIR GIT_TRACE*";

impl Judge<'_> {
    /// Carries out a word of the form `name=value`.
    pub(super) fn assignment(&mut self, word: &Word, state: &mut State) {
        let (Some(target), [Part::Bare(first), rest @ ..]) = (word.assigns(), word.0.as_slice())
        else {
            return;
        };
        let name = target.split(['[', '+']).next().unwrap_or_default();
        let mut elements = match rest {
            [Part::Array(words)] => self.fields(words, state),
            _ if target.ends_with('[') => {
                let text = self.joined(&word.0, state);
                self.check_subscripts(&text, state);
                vec![value::any()]
            }
            _ => {
                let start =
                    Part::Bare(first.get(target.len() + 1..).unwrap_or_default().to_owned());
                let start = self.joined(&[start], state);
                vec![start + &self.joined(rest, state)]
            }
        };
        if target != name {
            let earlier = self.variable(name, state);
            elements = match rest {
                _ if target.contains('[') => {
                    vec![[earlier, elements].concat().join(&value::OR.to_string())]
                }
                [Part::Array(_)] => [earlier, elements].concat(),
                _ => vec![earlier.concat() + &elements.concat()],
            };
        }
        self.assign(name, elements, state);
    }

    pub fn assign(&mut self, name: &str, elements: Vec<String>, state: &mut State) {
        let text = elements.concat();
        if !self.spend(text.len()) {
            return;
        }
        self.check_subscripts(&text, state);
        self.check_subscripts(name, state);
        let rule = std::mem::replace(&mut self.rule, format!("{name}="));
        if !value::is_exact(name) || self.changes_what_runs(name, &text, state) {
            self.opaque(format!(
                "sets {}, which changes what runs",
                value::shown(name)
            ));
        }
        if text.contains(value::SECRET) {
            self.find(Class::CREDENTIAL, "copies a secret from the environment");
        }
        self.rule = rule;
        let fixed = state
            .elements(FIXED)
            .is_some_and(|names| names.iter().any(|fixed| fixed == name));
        state.set(name, if fixed { vec![value::any()] } else { elements });
    }

    fn changes_what_runs(&mut self, name: &str, text: &str, state: &State) -> bool {
        if name == "PATH" {
            return !text
                .split(':')
                .all(|folder| self.holds_trusted_programs(folder, state));
        }
        if !name.contains(|c: char| c.is_ascii_uppercase() || c == '_') || listed(HARMLESS, name) {
            return false;
        }
        if listed(COMMANDS, name)
            || (listed(COMPILERS, name) && !listed("sccache ccache /bin/*sh", text))
        {
            let mut inner = state.clone();
            inner.variables.remove(name);
            // A compiler is given files to work on, so a bare name would read as a harmless call.
            self.shell_string(
                &format!(
                    "{text}{}",
                    if listed(COMPILERS, name) && !text.is_empty() {
                        " x.c"
                    } else {
                        ""
                    }
                ),
                inner,
                &Stream::Unknown,
            );
            return false;
        }
        if listed(OUTPUTS, name) {
            self.access(
                &state.cwd,
                if text.contains('/') { text } else { "" },
                Access::Write,
            );
            return false;
        }
        let in_project = |folder: &str| {
            folder.chars().eq([value::ANY])
                || self.resolve(&state.cwd, folder).is_some_and(|path| {
                    self.zone(&path) == Zone::Project || self.is_installed(&path)
                })
        };
        match name {
            "LD_LIBRARY_PATH" | "DYLD_LIBRARY_PATH" | "PYTHONPATH" | "NODE_PATH" => {
                !text.split(':').all(in_project)
            }
            // Tests are often given a home of their own, and a new one holds no settings.
            _ if listed(HOMES, name) => !self.is_new_and_empty(text, state),
            "GIT_CONFIG_GLOBAL" | "GIT_CONFIG_SYSTEM" => text != "/dev/null",
            // Outside a shell's start-up it is an ordinary name for a stage.
            "ENV" => text.contains(['/', '.']) || value::is_unknown(text),
            _ if listed(OPTIONS, name) => {
                value::is_unknown(text)
                    || text
                        .split_whitespace()
                        .any(|option| listed(LOADING_OPTIONS, option))
            }
            _ => listed(REDIRECTING, name),
        }
    }

    fn is_new_and_empty(&self, folder: &str, state: &State) -> bool {
        self.resolve(&state.cwd, folder).is_some_and(|path| {
            let is_new = |(at, made): &(String, Made)| {
                *made == Made::Folder && value::is_within(&path, at) && self.on_disk(at).is_none()
            };
            self.zone(&path) == Zone::Temporary
                && self.on_disk(&path).is_none()
                && (self.is_folder(&path) || self.made.iter().any(is_new))
                && !self.has_put_in(&path, "")
        })
    }

    /// Whether the command may have put a file in `folder` whose path there begins with `start`.
    fn has_put_in(&self, folder: &str, start: &str) -> bool {
        let files = self
            .made
            .iter()
            .filter(|(_, made)| !matches!(made, Made::Folder | Made::Repository | Made::Gone));
        files.map(|(at, _)| at).chain(&self.changed).any(|at| {
            value::is_within(folder, at)
                || value::beneath(at, folder).is_some_and(|rest| rest.starts_with(start))
        })
    }

    /// A home that was empty when it was named may have been given settings since.
    pub(super) fn check_homes(&mut self, state: &State) {
        for name in HOMES.split(' ') {
            let folder = state
                .elements(name)
                .and_then(|text| self.resolve(&state.cwd, &text.concat()));
            let start = if name == "HOME" { "." } else { "" };
            if folder.is_some_and(|folder| self.has_put_in(&folder, start)) {
                self.opaque(format!(
                    "runs with settings that the command has put in ${name}"
                ));
            }
        }
    }

    /// Whether a folder on the `PATH` holds only installed programs or the project's own dependencies.
    fn holds_trusted_programs(&self, folder: &str, state: &State) -> bool {
        let Some(path) = self.resolve(&state.cwd, folder) else {
            return false;
        };
        let untouched = !self
            .made
            .iter()
            .any(|(at, made)| *made != Made::Built && value::is_within(at, &path));
        let is_own = self.zone(&path) == Zone::Project
            && listed(
                "*/node_modules/.bin */.venv/bin */venv/bin */target/debug */target/release",
                &path,
            );
        untouched && (is_own || self.is_installed(&path))
    }
}
