//! Flags that no row lists, judged by what their names say and where their values land.

use super::naming::Name;
use super::packages::fetches_and_runs;
use super::tasks::named_like_more;
use super::{Language, Run};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Zone};
use crate::engine::classify::shell::{State, Stream};
use crate::engine::classify::table::{Role, Row};
use crate::engine::classify::value::{self, listed};

/// Alone, or before one of the `PLACES`, these name where something is written.
const OUTPUTS: &str =
    "o out output outfile outdir dest destination save export write dump emit logfile html";
/// These do so only before one of the `PLACES`: `--log-file`, but not `--log-group`.
const PRODUCTS: &str = "log report reports result results artifact artifacts coverage junit build target dist pid cache";
const PLACES: &str = "file filename dir directory folder path to";

/// The value is a command or a piece of code.
const RUNNING: &str =
    "exec execute eval command cmd shell script hook success failure wrapper runner";
/// The value is a file of code, if it is one of the `CODE_FILES`.
const LOADING: &str = "c r config require import bootstrap setup teardown preload prepend loader reporter formatter transform* resolver processorpath";
const CODE_FILES: &str = "*.js *.cjs *.mjs *.ts *.mts *.py *.rb *.php *.jar *.dll *.so *.sh *.lua *.exs *.dart *.zig *.swift *.cs";
/// The value is a program or a folder of code, whatever its name.
const STARTING: &str = "plugin plugins linker extld launcher executable compiler engine javaagent agentpath rulesdir wrapper runner";

const SENDING: &str = "push publish upload deploy";
const REGISTRIES: &str = "--registry --index-url --extra-index-url --default-index --find-links";

/// Whose flags these are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    /// A tool that only reads, whose values may be names such as `/var/log/app`.
    Reader,
    Builder,
    /// A build's `NAME=value`, which often says where something is installed.
    Setting,
    /// One of the project's own programs, to which a file of code may be mere input.
    Script,
}

impl Judge<'_> {
    /// Judges what a tool's row leaves out, unless it asks whatever that is.
    pub(super) fn unlisted_options(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        if !args.is_tool() || args.asks() {
            return;
        }
        let owner = if args.builds() || args.role(0) == Role::Rest {
            Owner::Builder
        } else {
            Owner::Reader
        };
        self.options(&args.strays, owner, run.state);
        if owner == Owner::Reader {
            return;
        }
        for (role, text) in args.flags.iter().flat_map(|flag| &flag.values) {
            if *role == Role::Text && text.contains('=') {
                self.options(&[format!("-{text}")], Owner::Setting, run.state);
            }
        }
        if args.builds() {
            self.build_switches(run);
            self.build_operands(run);
        }
    }

    fn build_switches(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let has = |names: &str| {
            let mut flags = args
                .unlisted
                .iter()
                .filter_map(|flag| flag.split('=').next());
            flags.any(|flag| listed(names, flag))
        };
        if has("--global") {
            self.find(Class::WRITE_OUT_OF_SCOPE, "works outside the project");
        }
        if has(REGISTRIES) {
            self.find(Class::DEPS_ADD, "takes packages from another registry");
        }
        if has("--write --write-changes --fix --autofix --in-place --inplace") {
            let paths = args.operands.iter().enumerate();
            for (_, path) in paths.filter(|(at, _)| args.role(*at) == Role::Path(Access::Use)) {
                self.possible_output(cwd, path);
            }
        }
        if args.rule.ends_with(" clean")
            || has("--clean* --clear --empty* --delete-dir* --delete-output*")
        {
            for (role, folder) in args.flags.iter().flat_map(|flag| &flag.values) {
                if matches!(role, Role::Path(Access::Fill | Access::Write)) {
                    self.empty_folder(cwd, folder);
                }
            }
        }
    }

    /// Judges a tool that empties `folder` and then fills it.
    pub(super) fn renew(&mut self, cwd: &str, folder: &str) {
        self.access(cwd, folder, Access::Fill);
        self.empty_folder(cwd, folder);
    }

    fn empty_folder(&mut self, cwd: &str, folder: &str) {
        let landed = self.resolve(cwd, folder);
        if self.context.remote || landed.is_some_and(|path| self.is_folder(&path)) {
            self.access(cwd, folder, Access::RemoveTree);
        }
    }

    fn build_operands(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        let is_code = |word: &str| listed(CODE_FILES, word) || word.ends_with(".git");
        let starts = args
            .operand(0)
            .is_some_and(|verb| listed("run new edit init create", verb));
        let own = args.operands.iter().take(args.dashes.unwrap_or(usize::MAX));
        for word in own.filter(|word| !word.contains(' ')) {
            let is_package = listed("jsr:* github:*/*", word)
                || word.starts_with("npm:") && args.rule.starts_with("deno");
            if is_package || word.contains("://") && (starts || is_code(word)) {
                self.find(Class::DEPS_ADD, fetches_and_runs(word));
            } else if listed("http://* https://*", word) {
                self.fetch(&run.state.cwd, word);
            } else {
                self.database_argument(word);
            }
        }
        // As in `dart run FILE`.
        if let Some(file) = args
            .operand(0)
            .filter(|file| args.role(0) == Role::Task && listed(CODE_FILES, file))
        {
            self.loaded(file, run.state);
        }
        // What follows `--` goes to the task or the test.
        if let Some(at) = args.dashes.filter(|at| !args.role(*at).takes_the_rest()) {
            let owner = if args.role(0) == Role::Task {
                Owner::Script
            } else {
                Owner::Builder
            };
            self.options(args.operands_from(at), owner, run.state);
            if owner == Owner::Script {
                self.possible_command(args.operands_from(at), run.state);
            }
        }
    }

    /// Judges the arguments of one of the project's own programs.
    pub(super) fn script_arguments(&mut self, arguments: &[String], state: &mut State) {
        self.options(arguments, Owner::Script, state);
        self.possible_command(arguments, state);
        for argument in arguments.iter().filter(|word| !word.starts_with('-')) {
            let path = argument
                .split_once('=')
                .map_or(&**argument, |(_, path)| path);
            self.loose(&state.cwd, path);
            self.database_argument(argument);
        }
    }

    /// A script may be a wrapper, as in `./with-env.sh npm publish`.
    pub(super) fn possible_command(&mut self, words: &[String], state: &State) {
        let words = words.strip_prefix(&["--".to_owned()]).unwrap_or(words);
        let line = match words {
            [line] => Some(line.clone()),
            _ => shlex::try_join(words.iter().map(String::as_str)).ok(),
        };
        let starts_a_program = |line: &String| {
            let first = line
                .trim_start_matches([' ', ';', '&', '|'])
                .split_once(' ');
            first.is_some_and(|(program, _)| Row::of(program).is_some())
        };
        if let Some(line) = line.filter(starts_a_program) {
            let rule = self.rule.clone();
            self.plain_acts(&rule, line.trim_start_matches([' ', ';', '&', '|']), state);
        }
    }

    /// Judges each flag among `words`.
    fn options(&mut self, words: &[String], owner: Owner, state: &mut State) {
        let acts = owner != Owner::Reader && !words.iter().any(|word| word == "--dry-run");
        for (at, word) in words.iter().enumerate() {
            if !word.starts_with('-') || !self.spend(0) {
                continue;
            }
            let joined = word.split_at_checked(2);
            let attached = joined
                .filter(|(_, path)| path.starts_with(['/', '.']))
                .or_else(|| word.split_once(['=', ':']));
            let next = words.get(at + 1).filter(|next| !next.starts_with('-'));
            let (flag, given) = attached.unwrap_or((word, next.map_or("", String::as_str)));
            let name = Name::new(flag);
            let is_setting = owner == Owner::Builder && flag.starts_with("-D");
            let owner = if is_setting { Owner::Setting } else { owner };
            if given.contains("://") {
                self.database_argument(if acts { given } else { "" });
            } else {
                self.option_paths(&name, given, owner, state);
            }
            if acts && name.has(RUNNING) && given.contains([' ', '(']) {
                let code = value::unglobbed(given);
                if owner == Owner::Builder && name.ends(RUNNING) {
                    self.child(state, |judge, state| {
                        judge.shell_string(&code, state, &Stream::Unknown)
                    });
                } else {
                    self.plain_acts(flag, &code, state);
                }
            }
            // As in `-Dquarkus.container-image.push=true`.
            if owner == Owner::Setting
                && flag.contains('.')
                && name.ends(SENDING)
                && given == "true"
            {
                self.find(Class::RELEASE_PUBLISH, named_like_more(flag));
            }
            let is_off = listed("false never no none 0", given);
            if let Some(class) = meaning(&name, acts).filter(|_| !is_off) {
                self.find(class, named_like_more(flag));
            }
        }
    }

    /// Values such as `type=local,dest=PATH`, `linker=PATH` and `html:PATH` hold a path too.
    fn option_paths(&mut self, name: &Name, given: &str, owner: Owner, state: &mut State) {
        for part in given
            .split([',', ':'])
            .filter(|part| part.contains(['/', '.']) || !part.contains('='))
        {
            let (key, path) = part.rsplit_once('=').unwrap_or(("", part));
            let key = Name::new(key);
            let either = |test: &dyn Fn(&Name) -> bool| test(name) || test(&key);
            let writes = |name: &Name| {
                name.ends(OUTPUTS) || name.ends(PLACES) && (name.has(OUTPUTS) || name.has(PRODUCTS))
            };
            let loads =
                |name: &Name| name.ends(STARTING) || name.has(LOADING) && listed(CODE_FILES, path);
            let is_a_name = matches!(owner, Owner::Reader | Owner::Setting)
                && path.starts_with('/')
                && !path.contains("/.");
            if either(&writes) {
                self.possible_output(&state.cwd, path);
            } else if matches!(owner, Owner::Builder | Owner::Setting)
                && path.contains('/')
                && either(&loads)
            {
                self.loaded(path, state);
            } else if !is_a_name {
                self.loose(&state.cwd, path);
            }
        }
    }

    /// Judges code that a tool loads. In a temporary folder, it is judged as a script there would be.
    pub(super) fn loaded(&mut self, path: &str, state: &mut State) {
        if path.contains("://") {
            return self.find(Class::DEPS_ADD, fetches_and_runs(path));
        }
        self.loose(&state.cwd, path);
        let landed = self.resolve(&state.cwd, path);
        if landed.is_some_and(|landed| self.zone(&landed) == Zone::Temporary) {
            let language = match path.rsplit('.').next() {
                Some("py") => Language::Python,
                Some("js" | "cjs" | "mjs") => Language::JavaScript,
                _ => Language::Other,
            };
            self.script_file(language, path, &[], state, &Stream::Unknown);
        }
    }

    /// Judges writing to a word that may as well be a format or a name.
    pub(super) fn possible_output(&mut self, cwd: &str, path: &str) {
        if path.contains(['/', '.']) && !path.contains([' ', '\n']) && !value::is_unknown(path) {
            self.access(cwd, path, Access::Write);
        }
    }
}

/// The class that a flag of this name adds. Only a program that `acts` can be told to send or destroy.
fn meaning(name: &Name, acts: bool) -> Option<Class> {
    const SENT: &str = "to image images tags results artifacts";
    let reveals = name.starts("reveal decrypt unmask unredacted")
        || name.starts("show print dump include with")
            && name.ends("secret secrets password* sensitive credentials token");
    let sends = match name.0.as_slice() {
        [verb] => listed(SENDING, verb),
        [how, verb] if listed("auto and do force", how) => listed(SENDING, verb),
        [verb, what, ..] => listed(SENDING, verb) && listed(SENT, what),
        [] => false,
    };
    let destroys = name.starts("destroy nuke wipe")
        || name.0 == ["drop"]
        || name.starts("drop truncate purge delete") && name.ends("all")
        || name.starts("drop truncate purge delete reset flush") && name.drops_data();
    if reveals {
        Some(Class::CREDENTIAL)
    } else if acts && sends {
        Some(Class::RELEASE_PUBLISH)
    } else {
        (acts && destroys).then_some(Class::DATA_DELETE)
    }
}
