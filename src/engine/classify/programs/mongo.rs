//! The MongoDB shell's JavaScript: a query is a chain of listed methods over plain data.

use super::Run;
use super::scan::{Scanner, is_word};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, listed};

const READS: &str = "db find findOne aggregate count countDocuments estimatedDocumentCount distinct limit sort skip projection explain toArray pretty \
    forEach length stats version serverStatus getName getCollection getCollectionNames getCollectionInfos getIndexes getSiblingDB printjson \
    print JSON stringify ObjectId ISODate Date new true false null show dbs databases collections";

impl Judge<'_> {
    pub(super) fn mongo(&mut self, run: &Run<'_>) {
        let args = run.args;
        let code = value::unglobbed(&args.values("--eval").collect::<Vec<_>>().join(";"));
        let scripts: Vec<_> = args
            .operands
            .iter()
            .filter(|it| listed("*.js *.mongodb", it))
            .collect();
        for script in &scripts {
            self.access(&run.state.cwd, script, Access::Read);
        }
        let mut calls = code
            .match_indices('(')
            .filter_map(|(at, _)| code.get(..at)?.rsplit(|c| !is_word(c)).next());
        self.class(if calls.any(|name| listed("drop* delete* remove", name)) {
            Class::DATA_DELETE
        } else if !code.is_empty()
            && scripts.is_empty()
            && args.operands.len() < 2
            && only_reads(&code).is_some()
        {
            Class::READ_SERVICE
        } else {
            Class::INFRA_CHANGE
        });
    }
}

fn only_reads(code: &str) -> Option<()> {
    // These stages write their results, and an escape could spell one.
    if value::is_unknown(code) || ["$out", "$merge", "\\"].iter().any(|it| code.contains(it)) {
        return None;
    }
    let (mut text, mut previous) = (Scanner(code), ' ');
    while let Some(c) = text.peek() {
        if is_word(c) || c == '$' {
            let word = text.run(|c| is_word(c) || c == '$');
            let is_key = "{,".contains(previous) && text.0.trim_start().starts_with(':');
            (is_key || word.parse::<u64>().is_ok() || listed(READS, word)).then_some(())?;
            // The name of a collection, which is then queried.
            let mut ahead = Scanner(text.0);
            if word == "db"
                && ahead.eat(".")
                && !ahead.word().is_empty()
                && ahead.0.starts_with('.')
            {
                text = ahead;
            }
            previous = 'a';
            continue;
        }
        text.next();
        match c {
            _ if c.is_ascii_whitespace() => continue,
            '"' | '\'' => _ = text.quoted(c)?,
            '/' if previous == ':' => {
                _ = text
                    .pattern('/', true)
                    .filter(|it| !it.is_empty() && !it.starts_with('*'))
                    .map(|_| text.word())?
            }
            // Anywhere else a bracket could pick a method by its name.
            '[' => "(,:[".contains(previous).then_some(())?,
            _ => "(){}],.:;-".contains(c).then_some(())?,
        }
        previous = c;
    }
    Some(())
}
