//! Database clients: a query that only reads is told from one that changes or destroys data.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::{self, listed};

const DESTROYING: &str = "drop truncate delete update";
const CHANGING: &str = "insert alter create replace merge grant revoke copy call do into outfile dumpfile attach vacuum load install export import set lock";
const READING: &str = "select show describe desc explain with values table pragma begin commit rollback use summarize";

/// Functions that a plain query may call. Any other may have side effects.
const FUNCTIONS: &str = "count sum avg min max coalesce nullif ifnull if lower upper length substr substring trim round abs cast date time datetime strftime now date_trunc extract \
    to_char concat replace group_concat string_agg array_agg json* row_number rank lag lead typeof hex version current_* pg_size_pretty pg_*_size table_info table_list index_list \
    index_info foreign_key_list in exists as on and or not from join where select over values using any all filter distinct by when then else varchar numeric decimal explain";

impl Judge<'_> {
    pub(super) fn sql_client(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let is_local = listed("sqlite* duckdb", &args.rule);
        let mut sources: Vec<Stream> = args
            .values("-f")
            .map(|file| Stream::File(value::join(cwd, file)))
            .collect();
        if !(args.has("-c --execute -f -l") || is_local && args.operands.len() > 1) {
            sources.push(run.input.clone());
        }
        for source in sources {
            match self.content(&source) {
                Some(text) => self.sql(&text, cwd),
                None => self.opaque("runs SQL that cannot be read in advance"),
            }
        }
    }

    /// Judges opening the SQLite database with this path or `file:` URI.
    pub fn open_database(&mut self, cwd: &str, name: &str) {
        let path = match name.strip_prefix("file:") {
            Some(uri) if uri.contains(['%', '#']) || uri.starts_with("//") => &value::any(),
            Some(uri) => uri.split('?').next().unwrap_or_default(),
            None => name,
        };
        if path != ":memory:" {
            self.access(cwd, path, Access::Read);
            self.access(cwd, path, Access::Use);
        }
    }

    pub fn sql(&mut self, text: &str, cwd: &str) {
        let lower = value::unglobbed(text).to_lowercase();
        // Backslashes, comments and dollar quotes differ between databases, so with them no quote hides anything.
        let plain_quotes = !lower.contains(['\\', '$', '#'])
            && !lower.contains("--")
            && !lower.contains("/*")
            && !lower
                .split('"')
                .skip(1)
                .step_by(2)
                .any(|name| name.contains('\''));
        let code = if plain_quotes {
            lower.split('\'').step_by(2).collect::<Vec<_>>().join(" ")
        } else {
            lower
        };
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let has = |list: &str| code.split(|c| !is_word(c)).any(|word| listed(list, word));
        let mut calls = code
            .match_indices('(')
            .filter_map(|(at, _)| code.get(..at)?.trim_end().rsplit(|c| !is_word(c)).next());
        let mut statements = code
            .split(';')
            .flat_map(|statement| statement.split("\n.").enumerate())
            .map(|(index, statement)| {
                if index > 0 {
                    format!(".{statement}")
                } else {
                    statement.trim().to_owned()
                }
            });
        let reads = |statement: &str| {
            let first = statement
                .lines()
                .filter(|line| !line.starts_with("--"))
                .flat_map(str::split_whitespace)
                .next()
                .unwrap_or("select");
            let is_inspection = listed(
                ".tables .schema .indexes .indices .headers .header .mode .dump .databases .width \\d* \\l \\l+ \\x \\conninfo \\timing",
                first,
            );
            (listed(READING, first)
                && !statement.contains('\\')
                && !(first == "pragma" && statement.contains('=')))
                || (is_inspection
                    && !statement.contains(['|', '`', '!', '\n'])
                    && statement.matches('\\').count() < 2)
        };
        if has(DESTROYING) {
            self.find(Class::DATA_DELETE, "drops, deletes or overwrites data");
        } else if value::is_unknown(text) {
            self.opaque("runs SQL that is not known in advance");
        } else if !has(CHANGING)
            && calls.all(|name| name.is_empty() || listed(FUNCTIONS, name))
            && statements.all(|statement| reads(&statement))
        {
            self.find(Class::READ_SERVICE, "queries a database");
        } else {
            self.find(Class::INFRA_CHANGE, "may change a database");
            self.mentions(text, cwd);
        }
    }

    pub(super) fn redis(&mut self, run: &Run<'_>) {
        const READS: &str = "ping get mget keys scan info dbsize ttl pttl type exists strlen hget hgetall hkeys hlen hmget lrange llen smembers scard zrange zcard xlen xrange time";
        let args = run.args;
        let command = args.operand(0).unwrap_or_default().to_lowercase();
        self.rule = format!("{} {command}", args.rule).trim_end().to_owned();
        let whole = args.operands.join(" ").to_lowercase().replace(' ', ":");
        let inspects = listed(
            "client:list slowlog:get* memory:usage:* memory:stats config:get:maxmemory* cluster:info cluster:nodes xinfo:* object:*",
            &whole,
        );
        self.class(match command.as_str() {
            _ if listed("flush* del unlink", &command) => Class::DATA_DELETE,
            _ if inspects
                || listed(READS, &command)
                || (command.is_empty() && args.has("--scan")) =>
            {
                Class::READ_SERVICE
            }
            _ => Class::INFRA_CHANGE,
        });
    }

    pub(super) fn mongo(&mut self, run: &Run<'_>) {
        const READS: &str = "find findOne count countDocuments estimatedDocumentCount distinct limit sort skip toArray pretty stats version getCollection getCollectionNames getIndexes getSiblingDB \
            printjson print ObjectId ISODate";
        let args = run.args;
        let code = args.values("--eval").collect::<Vec<_>>().join(";");
        let mut calls = code.match_indices('(').filter_map(|(at, _)| {
            code.get(..at)?
                .rsplit(|c: char| !c.is_alphanumeric())
                .next()
        });
        args.operands
            .iter()
            .filter(|file| file.ends_with(".js"))
            .for_each(|file| self.access(&run.state.cwd, file, Access::Read));
        self.class(
            if calls
                .clone()
                .any(|name| listed("drop* delete* remove", name))
            {
                Class::DATA_DELETE
            } else if !code.is_empty()
                && !value::is_unknown(&code)
                && !code.contains(['`', '='])
                && args.operands.len() < 2
                && calls.all(|name| listed(READS, name))
            {
                Class::READ_SERVICE
            } else {
                Class::INFRA_CHANGE
            },
        );
    }
}
