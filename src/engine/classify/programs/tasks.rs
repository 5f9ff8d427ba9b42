//! What the name of a task or script says about it.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::State;
use crate::engine::classify::value::{self, listed};

const SHIPPING: &str = "deploy redeploy undeploy predeploy postdeploy release publish unpublish ship push upload promote rollout golive jib";
const DESTROYING: &str = "destroy nuke wipe teardown decommission provision obliterate";
const DATABASES: &str =
    "databases schema table tables data prisma sql users bucket redis queue volumes";
const DROPPING: &str =
    "drop reset flush truncate purge fresh refresh rollback down delete clear recreate restore";
/// These drop data only in a migration tool: `flyway:clean` does, and `clean_data.py` does not.
const UNDOING: &str = "clean load replant redo undo revert downgrade prune";
const MIGRATING: &str =
    "db database ecto migrate migration migrations flyway liquibase doctrine alembic";
const CHECKING: &str = "test tests spec lint check verify validate typecheck fmt format bench";
const BUILDING: &str = "build assemble compile bundle package cargo cmake run";
const INFRASTRUCTURE: &str =
    "terraform tofu tf infra infrastructure k8s kubernetes helm pulumi cdk";
/// As a whole name, these act on something other than the source. `apply_patch.py` does not.
const ACTING: &str = "apply rollback failover cutover purge drop truncate erase flash";
const DEVICE_TASKS: &str =
    "*-flash flash-* erase-* erase_* *_flash efuse-* uploadfs* program fuses";
const LIVE: &str = "prod production staging live";

/// Tasks of well-known plugins whose words do not say what they do.
const PLUGIN_TASKS: [(&str, Class); 4] = [
    ("db:setup", Class::DATA_DELETE),
    (
        "scm:checkin scm:tag nexus-staging:*",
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
        if value::is_unknown(name) && !name.contains('=') {
            return self.opaque("runs a task that is not known in advance");
        }
        // `NAME=value` is a setting, not a task.
        if name.contains('=') {
            return;
        }
        if listed("install uninstall install-strip altinstall", name)
            && listed("make* gmake* ninja* cmake* meson*", &self.rule)
        {
            return self.find(Class::WRITE_OUT_OF_SCOPE, "installs outside the project");
        }
        // Maven's `exec:exec` runs whatever a property names.
        if listed("exec:exec *:exec-maven-plugin:*exec groovy:*", name) {
            return self.opaque("runs a program that a property names");
        }
        if let Some((_, class)) = PLUGIN_TASKS.iter().find(|(names, _)| listed(names, name)) {
            return self.find(class.clone(), named_like_more(name));
        }
        if listed(DEVICE_TASKS, name)
            && listed("make* idf.py* pio* platformio* west*", &run.args.rule)
        {
            return self.find(Class::SYSTEM_ADMIN, "writes to an attached device");
        }
        self.task_in_folder(name, &run.state.cwd);
        if is_shortened(&run.args.rule, &words(name)) {
            return self.opaque("runs a task by a short name that may stand for more than a build");
        }
        if run.args.operand(0) == Some(name) {
            self.database_subcommand(name, run.args.operands_from(1));
        }
        // In Gradle's `:database:clean`, the first word names a module.
        if name.starts_with(':') && name.ends_with(":clean") {
            return;
        }
        // sbt and tox take several tasks in one word.
        for name in name.split([';', ',']).map(str::trim) {
            self.task_words(name, &words(name), is_live(run.raw, run.state));
        }
    }

    /// Judges a script by its name and its subcommand.
    pub(super) fn script_name(&mut self, file: &str, arguments: &[String], state: &State) {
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
        let name = format!("{file} {}", verb.unwrap_or_default());
        let mut words = words(&name);
        // A program's `push` or `upload` subcommand is as often a local one.
        words.retain(|word| !listed("push", word) || file.to_lowercase().contains("push"));
        self.task_words(name.trim_end(), &words, is_live(arguments, state));
    }

    /// In a folder of infrastructure, `up` is not a local server.
    fn task_in_folder(&mut self, name: &str, cwd: &str) {
        let folder = value::beneath(cwd, &self.root).unwrap_or_default();
        if folder.split('/').any(|part| listed(INFRASTRUCTURE, part))
            && words(name).iter().any(|word| listed("apply up down", word))
        {
            self.find(Class::INFRA_CHANGE, named_like_more(name));
        }
    }

    /// Tests and scripts empty whichever database they are pointed at.
    pub(super) fn database_variables(&mut self, state: &State) {
        const NAMES: &str = "*DATABASE_UR* *DATABASE_HOST *DB_UR* *DB_HOST *DATASOURCE_URL PGHOST *POSTGRES*_URL *POSTGRES_HOST \
            *MYSQL_URL *MYSQL_HOST *MONGO*_UR* *REDIS_URL *REDIS_HOST";
        let is_elsewhere = |address: &String| {
            let address = address
                .trim_start_matches("jdbc:")
                .trim_end_matches(value::OR);
            let is_file = listed("sqlite* file:* h2:* /* .*", address);
            let is_remote = super::http::host_of(address).is_some_and(|host| {
                host.contains('.')
                    && !listed("127.* 0.0.0.0 *.localhost host.docker.internal", &host)
            });
            !is_file && (is_remote || words(address).iter().any(|word| listed(LIVE, word)))
        };
        if state
            .variables
            .iter()
            .any(|(name, elements)| listed(NAMES, name) && elements.iter().any(is_elsewhere))
        {
            self.find(
                Class::INFRA_CHANGE,
                "runs against a database that may be in use",
            );
        }
    }

    /// Finds `db drop` and its kin, spread over the name of a script or task and its arguments.
    fn database_subcommand(&mut self, name: &str, arguments: &[String]) {
        let own = words(name);
        if own.iter().any(|word| listed(CHECKING, word)) {
            return;
        }
        let subject = own.iter().find(|word| listed(MIGRATING, word));
        let mut given = subject
            .into_iter()
            .chain(arguments)
            .flat_map(|word| word.trim_start_matches('-').split(':'))
            .skip_while(|word| !listed(MIGRATING, word))
            .take(4);
        if given.any(|word| listed(DROPPING, word)) {
            self.find(Class::DATA_DELETE, "drops or rolls back a database");
        }
    }

    fn task_words(&mut self, name: &str, words: &[String], is_live: bool) {
        let has = |list: &str| words.iter().any(|word| listed(list, word));
        let starts =
            |list: &str| words.first().is_some_and(|word| listed(list, word)) && !has("and then");
        let is_test_file = has("test spec") && name.contains('.') && !has("sh");
        if starts(CHECKING) || is_test_file || (has("dry") && has("run") && !has("no")) {
            return;
        }
        let is_profile = |word: &str| {
            word == "release" && (has(BUILDING) || has("notes test lint")) && !has("and then")
        };
        let is_hook = |word: &str| word == "push" && has("pre");
        let is_live = is_live || has(LIVE);
        // These only build, though `jib` alone pushes an image.
        let is_image = |word: &str| word == "jib" && has("docker tar");
        let class = if has(DROPPING) && (has(DATABASES) || has(MIGRATING))
            || has(UNDOING) && has(MIGRATING)
            || has("dropdb resetdb flushdb")
        {
            Class::DATA_DELETE
        } else if words.iter().any(|word| {
            listed(SHIPPING, word) && !is_profile(word) && !is_hook(word) && !is_image(word)
        }) {
            Class::RELEASE_PUBLISH
        } else if has(DESTROYING)
            || (has(INFRASTRUCTURE) && has("apply up down"))
            || starts("rollback")
            || is_only_an_action(words)
            || (is_live
                && has(
                    "migrate seed sync apply restart backfill cleanup loaddata import delete reset restore sidekiq",
                ))
        {
            Class::INFRA_CHANGE
        } else if has("rotate revoke") && has("key keys secret secrets token tokens credentials") {
            Class::CREDENTIAL
        } else if has("send") && has("mail email emails newsletter sms invites invoices") {
            Class::NETWORK_CALL
        } else {
            return;
        };
        let rule = self.rule.clone();
        if !rule.ends_with(name) && !name.starts_with(&rule) {
            self.rule = format!("{rule} {name}");
        }
        self.find(class, named_like_more(name));
        self.rule = rule;
    }

    /// `make CC=… target` sets variables as the environment would.
    pub(super) fn make_variables(&mut self, run: &mut Run<'_>) {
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
            self.assign(
                name.trim_end_matches([':', '+', '?']),
                vec![text.to_owned()],
                run.state,
            );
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

    /// A tool whose subcommands read as one task's name, such as `sqlx database drop`.
    pub(super) fn subtask(&mut self, run: &Run<'_>) {
        let name = run.args.operands.join(" ");
        let mut words = words(&name);
        let drops = |word: &String| {
            listed("zero force push stamp repair", word)
                || listed(DROPPING, word)
                || listed(UNDOING, word)
        };
        let creates = words
            .iter()
            .take(3)
            .take_while(|word| !drops(word))
            .any(|word| listed("revision create add new make generate", word));
        let changes_in_place = listed(
            "schema-apply* schema-sync* database-update-0* query* execute-sql*",
            &words.join("-"),
        );
        if listed("wasm-pack maturin trunk", &run.args.rule) {
            words.truncate(1);
        } else if creates && !is_live(run.raw, run.state) {
            // What follows only names the new migration.
            return;
        } else if changes_in_place || words.iter().any(drops) {
            return self.find(Class::DATA_DELETE, "drops or rolls back a database");
        } else {
            words.push("migrate".into());
        }
        self.task_words(&name, &words, is_live(run.raw, run.state));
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
}

fn is_only_an_action(words: &[String]) -> bool {
    let adds_nothing =
        |word: &String| listed("sh bash py js mjs ts rb all", word) || listed(LIVE, word);
    words
        .split_first()
        .is_some_and(|(first, rest)| listed(ACTING, first) && rest.iter().all(adds_nothing))
}

fn named_like_more(name: &str) -> String {
    format!(
        "`{}` is named like more than a local build",
        value::shown(name)
    )
}

/// Whether an argument or a variable points at a system that is in use.
fn is_live(arguments: &[String], state: &State) -> bool {
    let variables = state
        .variables
        .iter()
        .filter(|(name, _)| listed("*ENV* *STAGE* *URL *HOST *SETTINGS*", name))
        .flat_map(|(_, elements)| elements.iter());
    arguments
        .iter()
        .chain(variables)
        .map(|text| text.strip_prefix("-P").unwrap_or(text))
        .any(|text| words(text).iter().any(|word| listed(LIVE, word)))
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

/// The words of a name such as `db:reset`, `build-and-deploy` or `publishToMaven`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if c.is_ascii_uppercase() && after_lower {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            ' '
        });
        after_lower = c.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
