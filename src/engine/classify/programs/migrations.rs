//! Tasks and tools that migrate, drop or are pointed at a database.

use super::Run;
use super::http::host_of;
use super::naming::{DROPPING, MIGRATING, Name, UNDOING, is_live};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::shell::State;
use crate::engine::classify::value::{self, listed};

const VARIABLES: &str = "*DATABASE_UR* *DATABASE_HOST *DB_UR* *DB_HOST *DATASOURCE_URL *DBSTRING PGHOST *POSTGRES*_URL *POSTGRES_HOST \
    *MYSQL_URL *MYSQL_HOST *MONGO*_UR* *REDIS_URL *REDIS_HOST";

/// The schemes of databases' addresses.
const SCHEMES: &str = "postgres* mysql* mariadb* mongodb* redis* sqlserver mssql* cockroach* clickhouse* libsql jdbc:*";

impl Judge<'_> {
    /// Tests and scripts empty whichever database they are pointed at.
    pub(super) fn database_variables(&mut self, state: &State) {
        let addresses = state.variables.iter();
        let addresses = addresses.filter(|(name, _)| listed(VARIABLES, name));
        for address in addresses.flat_map(|(_, elements)| elements.iter()) {
            self.database_address(address);
        }
    }

    /// Judges an argument that may be a database's URL.
    pub(super) fn database_argument(&mut self, word: &str) {
        let url = match word.split_once('=') {
            Some((flag, url)) if !flag.contains(':') => url,
            _ => word,
        };
        if url
            .split_once("://")
            .is_some_and(|(scheme, _)| listed(SCHEMES, scheme))
        {
            self.database_address(url);
        }
    }

    fn database_address(&mut self, address: &str) {
        let address = address
            .trim_start_matches("jdbc:")
            .trim_end_matches(value::OR);
        let is_file = listed("sqlite* file:* h2:* /* .*", address);
        let is_remote = host_of(address).is_some_and(|host| {
            host.contains('.') && !listed("127.* 0.0.0.0 *.localhost host.docker.internal", &host)
        });
        if !is_file && (is_remote || Name::new(address).is_live()) {
            self.find(
                Class::INFRA_CHANGE,
                "runs against a database that may be in use",
            );
        }
    }

    /// Finds `db drop` and its kin, spread over the name of a script or task and its arguments.
    pub(super) fn database_subcommand(&mut self, name: &str, arguments: &[String]) {
        let own = Name::new(name);
        if own.mentions_a_check() {
            return;
        }
        let subject = own.0.iter().find(|word| listed(MIGRATING, word));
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

    /// A migration tool, whose subcommands read as one task's name, such as `sqlx database drop`.
    pub(super) fn subtask(&mut self, run: &Run<'_>) {
        let text = run.args.operands.join(" ");
        let mut name = Name::new(&text);
        let live = is_live(run.raw, run.state);
        let drops = |word: &String| {
            listed("zero force push stamp repair rebase reapply checkout", word)
                || listed(DROPPING, word)
                || listed(UNDOING, word)
        };
        let mut start = name.0.iter().take(3).take_while(|word| !drops(word));
        // What follows these only names the new migration.
        let creates = start.any(|word| listed("revision create add new make generate", word));
        let changes_in_place = listed(
            "schema-apply* schema-sync* database-update-0* query* execute-sql*",
            &name.0.join("-"),
        );
        let only_prints =
            run.args.rule == "alembic" && run.raw.last().is_some_and(|flag| flag == "--sql");
        if only_prints || creates && !live {
            return;
        }
        if changes_in_place || name.0.iter().any(drops) {
            return self.find(Class::DATA_DELETE, "drops or rolls back a database");
        }
        if name.starts("login logout") {
            self.class(Class::CREDENTIAL);
        }
        run.raw.iter().for_each(|word| self.database_argument(word));
        name.0.push("migrate".into());
        self.named_task(&text, &name, live);
    }
}
