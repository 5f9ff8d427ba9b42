//! Task runners and the project's scripts, judged by the names of what they run.

use super::Run;
use super::naming::{INFRASTRUCTURE, Name, REHEARSING, is_live};
use super::packages::fetches_and_runs;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::State;
use crate::engine::classify::table::Role;
use crate::engine::classify::value::{self, listed};

const DEVICE_TASKS: &str =
    "*-flash flash-* erase-* erase_* *_flash efuse-* uploadfs* program fuses";

/// A word after one of these names what is built or tested, and is no subcommand.
const LOCAL_VERBS: &str = "build test check lint run help";

/// Tasks of well-known plugins whose words do not say what they do.
const PLUGIN_TASKS: [(&str, Class); 8] = [
    ("db:setup model:prune backup:clean", Class::DATA_DELETE),
    ("sql:execute", Class::INFRA_CHANGE),
    (
        "sonar sonarqube sonar:sonar coveralls* Submit",
        Class::NETWORK_CALL,
    ),
    (
        "dependency:purge-local-repository",
        Class::DELETE_OUT_OF_SCOPE,
    ),
    ("help:system", Class::CREDENTIAL),
    (
        "scm:checkin scm:tag scm:branch nexus-staging:* sonatype* sonaRelease",
        Class::RELEASE_PUBLISH,
    ),
    (
        "dependency:get dependency:copy archetype:generate",
        Class::DEPS_ADD,
    ),
    (
        "versions:use-* versions:update-* useLatestVersions",
        Class::DEPS_UPGRADE,
    ),
];

impl Judge<'_> {
    pub(super) fn task(&mut self, name: &str, run: &Run<'_>) {
        let rule = &run.args.rule;
        // `NAME=value` is a setting, not a task.
        if name.contains('=') {
            return;
        }
        if value::is_unknown(name) {
            return self.opaque("runs a task that is not known in advance");
        }
        if listed("install uninstall install-strip altinstall", name)
            && listed("make* gmake* ninja* cmake* meson* scons", rule)
            && !run
                .raw
                .iter()
                .any(|word| listed("DESTDIR=*", word) && word != "DESTDIR=")
        {
            return self.find(Class::WRITE_OUT_OF_SCOPE, "installs outside the project");
        }
        // Maven's `exec:exec` runs whatever a property names.
        if listed("exec:exec *:exec-maven-plugin:*exec groovy:*", name) {
            return self.opaque("runs a program that a property names");
        }
        if rule.starts_with("mvn")
            && listed("*.*:*:*", name)
            && !name.starts_with("org.apache.maven.plugins:")
        {
            self.find(Class::DEPS_ADD, fetches_and_runs(name));
        }
        if name == "env" && rule.starts_with("npm ") {
            return self.find(Class::CREDENTIAL, "prints every variable, secrets included");
        }
        if let Some((_, class)) = PLUGIN_TASKS.iter().find(|(names, _)| listed(names, name)) {
            return self.find(class.clone(), named_like_more(name));
        }
        if listed(DEVICE_TASKS, name) && listed("make* idf.py* pio* platformio* west*", rule) {
            return self.find(Class::SYSTEM_ADMIN, "writes to an attached device");
        }
        self.task_in_folder(name, &run.state.cwd);
        if is_shortened(rule, &Name::new(name).0) {
            return self.opaque("runs a task by a short name that may stand for more than a build");
        }
        if run.args.operand(0) == Some(name) {
            self.database_subcommand(name, run.args.operands_from(1));
        }
        self.recipe(Some(name), run);
        // sbt and tox take several tasks in one word.
        let names = name.split([';', ',']).map(str::trim);
        for name in names.filter(|name| !only_builds(rule, name)) {
            self.named_task(name, &Name::new(name), is_live(run.raw, run.state));
        }
    }

    /// `npm test` and its kin run the script that is named like the subcommand.
    pub(super) fn lifecycle(&mut self, run: &Run<'_>) {
        let name = run.args.rule.rsplit(' ').next();
        let whole = |name| if listed("t tst", name) { "test" } else { name };
        self.recipe(name.map(whole), run);
    }

    /// Judges a script by its name and its subcommand.
    pub fn script_name(&mut self, file: &str, arguments: &[String], state: &State) {
        let is_plain = |word: &&str| {
            word.chars()
                .all(|c| c.is_ascii_alphabetic() || "-_:".contains(c))
        };
        let flags = arguments
            .iter()
            .take_while(|word| word.starts_with('-'))
            .count();
        // After a flag, `release` is a build's profile.
        let verb = arguments
            .get(flags)
            .map(String::as_str)
            .filter(is_plain)
            .filter(|word| flags == 0 || !word.eq_ignore_ascii_case("release"));
        self.database_subcommand(file, arguments);
        self.database_variables(state);
        self.script_verb(file, verb, is_live(arguments, state));
        // Each flag may as well have taken a value, as in `-H host deploy`.
        let may_take_one = |word: &str| word.starts_with('-') && !word.contains('=');
        let mut pairs = arguments
            .iter()
            .zip(arguments.iter().skip(1))
            .filter(|_| flags > 0);
        let later = pairs.find(|(before, word)| !may_take_one(before) && !word.starts_with('-'));
        if let Some(verb) = later
            .map(|(_, word)| word.as_str())
            .filter(is_plain)
            .filter(|_| !verb.is_some_and(|first| listed(LOCAL_VERBS, first)))
        {
            self.script_verb(file, Some(verb), is_live(arguments, state));
        }
    }

    fn script_verb(&mut self, file: &str, verb: Option<&str>, live: bool) {
        let text = format!("{file} {}", verb.unwrap_or_default());
        let mut name = Name::new(&text);
        let own = Name::new(file);
        // A program's `push` subcommand is as often a local one, and `deploy.sh` may ignore a `check`.
        name.0
            .retain(|word| own.0.contains(word) || !(word == "push" || listed(REHEARSING, word)));
        let is_test = own.has("test spec") && file.contains('.') && !own.has("sh");
        if !is_test {
            self.named_task(text.trim_end(), &name, live);
        }
    }

    /// In a folder of infrastructure, `up` is not a local server.
    fn task_in_folder(&mut self, name: &str, cwd: &str) {
        let folder = value::beneath(cwd, &self.root).unwrap_or_default();
        if folder.split('/').any(|part| listed(INFRASTRUCTURE, part))
            && Name::new(name).has("apply up down")
        {
            self.find(Class::INFRA_CHANGE, named_like_more(name));
        }
    }

    /// Files the class that `name`, spelled `text`, gives a task.
    pub(super) fn named_task(&mut self, text: &str, name: &Name, live: bool) {
        let Some(class) = name.class(live) else {
            return;
        };
        let rule = self.rule.clone();
        if !rule.ends_with(text) && !text.starts_with(&rule) {
            self.rule = format!("{rule} {text}");
        }
        self.find(class, named_like_more(text));
        self.rule = rule;
    }

    /// `make CC=… target` sets variables as the environment would, and `make` alone runs the first task.
    pub(super) fn make_run(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        for (name, text) in args
            .operands
            .iter()
            .filter_map(|operand| operand.split_once('='))
        {
            if text.contains("$(shell") || text.contains(['`', ';']) || name.ends_with('!') {
                self.unreadable(
                    "runs a command that is hidden in a variable",
                    text,
                    &run.state.cwd,
                );
            }
            self.possible_command(&[text.to_owned()], run.state);
            self.assign(
                name.trim_end_matches([':', '+', '?']),
                vec![text.to_owned()],
                run.state,
            );
        }
        self.database_variables(run.state);
        for word in args
            .operands_from(1)
            .iter()
            .filter(|word| word.contains(' '))
        {
            self.possible_command(std::slice::from_ref(word), run.state);
        }
        if args.role(0) == Role::Task && args.operands.iter().all(|word| word.contains('=')) {
            self.recipe(None, run);
        }
        for file in args.values("-f") {
            self.script_file(super::Language::Other, file, &[], run.state, run.input);
        }
        let is_new = |name: &str| {
            self.resolve(&run.state.cwd, name)
                .is_some_and(|landed| self.made_at(&landed).next().is_some())
        };
        if let Some(file) = ["Makefile", "makefile", "GNUmakefile", "justfile"]
            .into_iter()
            .find(|name| is_new(name))
        {
            self.script_file(super::Language::Other, file, &[], run.state, run.input);
        }
    }

    /// `mix do a, b + c` is mix once for each task.
    pub(super) fn mix_do(&mut self, run: &mut Run<'_>) {
        let tasks = run
            .args
            .operands
            .split_inclusive(|word| word == "+" || word.ends_with(','));
        for task in tasks {
            let words = task.iter().map(|word| word.trim_end_matches(','));
            let argv: Vec<String> = ["mix"]
                .into_iter()
                .chain(words)
                .map(str::to_owned)
                .collect();
            self.program(&argv, run.state, run.input);
        }
    }

    /// MSBuild sends its output to a server when a target or a property says so.
    pub(super) fn msbuild(&mut self, run: &Run<'_>) {
        const SENDING: &str =
            "*publishprofile=* *deployonbuild=true* *containerregistry=* *webpublishmethod=*";
        for word in run.raw {
            match word.trim_start_matches(['-', '/']).split_once(':') {
                _ if listed(SENDING, &word.to_lowercase()) => {
                    self.find(Class::RELEASE_PUBLISH, "may publish to a server")
                }
                Some(("t" | "target", targets)) => self.task(targets, run),
                _ => {}
            }
        }
    }

    /// Clojure's aliases are tasks, as in `-M:test`. With none, it runs a script or reads its input.
    pub(super) fn clojure(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        let aliases = args
            .unlisted
            .iter()
            .filter(|flag| listed("-M* -X* -T* -A*", flag));
        for alias in aliases.filter_map(|flag| flag.get(2..)) {
            if listed("tools :deps", alias)
                && args
                    .operand(0)
                    .is_some_and(|word| word.starts_with("install"))
            {
                self.find(Class::DEPS_ADD, "installs a tool");
            }
            self.task(alias, run);
        }
        let starts_something = |flag: &String| listed("-M:* -X* -T* -S* -P", flag);
        match args.operands.split_first() {
            Some((file, rest)) if listed("*.clj* *.bb - /*", file) => {
                self.script_file(super::Language::Other, file, rest, run.state, run.input)
            }
            None if !args.has("-m") && !args.unlisted.iter().any(starts_something) => {
                self.opaque("runs code that it reads from its input")
            }
            _ => {}
        }
    }
}

pub(super) fn named_like_more(name: &str) -> String {
    format!(
        "`{}` is named like more than a local build",
        value::shown(name)
    )
}

/// Whether the words of a task name a module or a file that is built, as in `:deploy:test` or `upload.o`.
fn only_builds(rule: &str, name: &str) -> bool {
    match rule.split(' ').next().unwrap_or_default() {
        "gradle" | "gradlew" | "nx" | "turbo" | "moon" | "sbt" | "sbtn" => {
            let task = name
                .rsplit_once([':', '/', '#'])
                .map(|(_, task)| Name::new(task));
            name.starts_with("project ")
                || task.is_some_and(|task| {
                    task.checks()
                        || task
                            .starts("build assemble compile clean jar classes dependencies tasks")
                            && task.class(false).is_none()
                })
        }
        "make" | "gmake" => listed("*.o *.a *.so bin/* obj/*", name),
        "just" => listed("src/* tests/* *::test* *.rs *.py *.ts *.go", name),
        "ninja" | "cmake" => listed("*.o *.a *.so *_test *_tests", name),
        _ => false,
    }
}

/// Gradle reads `pTS` as `publishToSonatype`, and Artisan `migrate:fr` as `migrate:fresh`.
fn is_shortened(program: &str, words: &[String]) -> bool {
    let shortens = |word: &String, list: &str| {
        list.split(' ')
            .any(|whole| whole != word && whole.starts_with(word.as_str()))
    };
    match words {
        [first, ..] if listed("gradle gradlew", program) => {
            shortens(first, "publish upload release")
        }
        [_, .., last] if program == "artisan" => {
            shortens(last, "fresh refresh reset rollback wipe flush")
        }
        _ => false,
    }
}
