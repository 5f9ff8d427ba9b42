//! Database clients: which database they open, and where their queries come from.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Zone};
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::{self, listed};

impl Judge<'_> {
    pub(super) fn sql_client(&mut self, run: &Run<'_>) {
        let (args, cwd) = (run.args, &run.state.cwd);
        let mut queries: Vec<Option<String>> = (args.values("-f"))
            .map(|file| self.content(&Stream::File(value::join(cwd, file))))
            .collect();
        let is_local = listed("sqlite* duckdb", &args.rule);
        if !(args.has("-c --execute -f -l") || is_local && args.operands.len() > 1) {
            queries.push(self.content(run.input));
        }
        let database = args.operand(0).unwrap_or(":memory:");
        if is_local {
            self.open_database(cwd, database);
            let given = args
                .values("-c -cmd")
                .chain(args.operands_from(1).iter().map(String::as_str));
            queries.extend(given.map(|query| Some(query.to_owned())));
        }
        let is_scratch = args.rule.starts_with("sqlite") && self.is_scratch_database(cwd, database);
        for query in queries {
            match query {
                Some(text) => self.sql(&text, cwd, is_scratch),
                None => self.opaque("runs SQL that cannot be read in advance"),
            }
        }
    }

    /// Judges opening the SQLite database with this path or `file:` URI.
    pub fn open_database(&mut self, cwd: &str, name: &str) {
        if let Some(path) = database_file(name) {
            self.access(cwd, &path, Access::Read);
            self.access(cwd, &path, Access::Use);
        }
    }

    /// Whether the database is in memory or in a temporary folder.
    pub fn is_scratch_database(&self, cwd: &str, name: &str) -> bool {
        database_file(name).is_none_or(|path| {
            let landed = self.resolve(cwd, &path).filter(|it| !value::is_glob(it));
            landed.is_some_and(|it| self.zone(&it) == Zone::Temporary)
        })
    }

    pub(super) fn redis(&mut self, run: &Run<'_>) {
        const READS: &str = "ping echo time info role dbsize lastsave randomkey keys scan exists type ttl pttl expiretime get mget getrange strlen getbit \
            bitcount hget hgetall hkeys hvals hlen hmget hexists hstrlen hscan lrange llen lindex lpos smembers scard sismember smismember srandmember \
            sscan sinter sunion sdiff zrange zrevrange zrangebyscore zrevrangebyscore zcard zcount zscore zrank zrevrank zscan xlen xrange xrevrange \
            xinfo xpending object pubsub json.get json.type";
        const SUBCOMMANDS: &str = "client:list client:info memory:usage memory:stats slowlog:get slowlog:len cluster:info cluster:nodes cluster:slots \
            latency:latest module:list";
        let args = run.args;
        let subcommand = args.operand(1).unwrap_or_default().to_lowercase();
        let command = args.operand(0).unwrap_or_default().to_lowercase();
        self.rule = format!("{} {command}", args.rule).trim_end().to_owned();
        self.class(if listed("flush* del unlink", &command) {
            Class::DATA_DELETE
        } else if listed(READS, &command)
            || listed(SUBCOMMANDS, &format!("{command}:{subcommand}"))
            || listed(
                "config:get:maxmemory*",
                &args.operands.join(":").to_lowercase(),
            ) && args.operands.len() == 3
            || (command.is_empty() && args.has("--scan"))
        {
            Class::READ_SERVICE
        } else {
            Class::INFRA_CHANGE
        });
    }
}

fn database_file(name: &str) -> Option<String> {
    let path = match name.strip_prefix("file:") {
        Some(uri) if uri.contains(['%', '#']) || uri.starts_with("//") => return Some(value::any()),
        Some(uri) => uri.split('?').next().unwrap_or_default(),
        None => name,
    };
    (path != ":memory:").then(|| path.to_owned())
}
