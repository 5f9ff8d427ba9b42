//! SQL: a query that only reads is told from one that changes or destroys data.

use super::scan::Scanner;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, listed};

const DESTROYING: &str = "drop truncate delete update";
/// What a statement that starts as a query may go on to do. SQL Server needs no semicolon before these.
const CHANGING: &str = "insert merge into create alter exec execute grant revoke deny copy call attach refresh shutdown kill backup restore dbcc \
    disable reconfigure";
const READING: &str = "select from pivot describe desc explain with values table begin start commit rollback use summarize";
/// The settings of a session that only shape what it is told.
const SETTINGS: &str = "search_path statement_timeout timezone time names nocount";
const PRAGMAS: &str = "*_info *_xinfo *_list *_check";

/// Functions that a plain query may call. Any other may have side effects.
const FUNCTIONS: &str = "count sum total avg min max median mode stddev* var_pop var_samp variance percentile_* quantile* corr bool_and bool_or \
    approx_count_distinct coalesce nullif ifnull isnull if iif greatest least lower upper initcap length len char_length octet_length substr \
    substring left right trim ltrim rtrim btrim lpad rpad instr position strpos split_part reverse repeat concat concat_ws replace translate format \
    printf quote regexp_* starts_with contains md5 hex encode decode round floor ceil ceiling trunc truncate abs sign mod power pow sqrt ln log \
    exp random rand cast try_cast convert typeof pg_typeof date time datetime timestamp strftime julianday unixepoch now age curdate getdate year \
    month day hour date_trunc date_part date_format date_add date_sub datediff timestampdiff from_unixtime unix_timestamp extract to_char \
    to_date to_timestamp to_json* row_to_json json* group_concat string_agg array_agg array array_length array_to_string cardinality unnest \
    generate_series range row row_number rank dense_rank ntile lag lead first_value last_value version sqlite_version database user current_* \
    pg_size_pretty pg_*_size pg_get_*def pg_is_in_recovery format_type to_regclass obj_description pragma_table_info pragma_index_list top \
    varchar char numeric decimal in exists as on and or not is like ilike between from join lateral where having select over values using any \
    all some filter group distinct by case when then else union intersect except limit explain rollup cube exclude";

/// DuckDB's readers, whose first argument is a path.
const READERS: &str = "read_csv read_csv_auto read_json* read_ndjson* read_parquet read_text parquet_scan parquet_schema parquet_metadata sniff_csv";
const DATA_FILES: &str =
    "*.csv* *.tsv* *.json* *.ndjson* *.parquet* *.xlsx *.db *.duckdb *.sqlite*";

/// The ways that SQLite has out of its database.
const BEYOND_SQLITE: &str = "attach vacuum virtual load_extension readfile writefile edit fsdir zipfile sqlar* shell_* *_directory";

/// The commands of the clients themselves that only describe or format.
const INSPECTIONS: &str = ".tables .schema .fullschema .indexes .indices .headers .header .mode .dump .databases .dbinfo .width .timer .nullvalue \
    .separator .quit .exit \\d* \\l \\l+ \\z \\x \\a \\t \\q \\c \\connect \\conninfo \\timing \\pset \\echo \\sf \\sv";

#[derive(PartialEq)]
enum Token {
    /// In lower case.
    Word(String),
    /// A string or a quoted name.
    Quoted(String),
    Mark(char),
    /// A command of the client's, and whether it is harmless.
    Client(bool),
}

use Token::{Client, Mark, Quoted, Word};

impl Judge<'_> {
    /// Judges `text` as the current rule's client reads it. A `scratch` SQLite database is free to change.
    pub fn sql(&mut self, text: &str, cwd: &str, scratch: bool) {
        let text = value::unglobbed(text.trim_start_matches('\u{feff}'));
        let understood = tokens(&text, &self.rule).filter(|_| !value::is_unknown(&text));
        let is_understood = understood.is_some();
        // Where the quotes are not certain, none hides anything.
        let tokens = understood.unwrap_or_else(|| {
            text.split(|c| !is_word(c))
                .map(|it| Word(it.to_lowercase()))
                .collect()
        });
        let leaves = |token: &Token| match token {
            Word(name) | Quoted(name) => listed(BEYOND_SQLITE, &name.to_lowercase()),
            other => *other == Client(false),
        };
        let mut statements = tokens.split(|token| matches!(token, Mark(';') | Client(true)));
        if scratch && is_understood && !tokens.iter().any(leaves) {
            self.find(Class::READ_SERVICE, "works on a scratch database");
        } else if statements.clone().any(destroys) {
            self.find(Class::DATA_DELETE, "drops, deletes or overwrites data");
        } else if value::is_unknown(&text) {
            self.opaque("runs SQL that is not known in advance");
        } else if is_understood && statements.all(only_reads) && self.data_files(&tokens, cwd) {
            self.find(Class::READ_SERVICE, "queries a database");
        } else {
            self.find(Class::INFRA_CHANGE, "may change a database");
            self.mentions(&text, cwd);
        }
    }

    /// Judges the files that DuckDB takes for tables, and says whether all are known.
    fn data_files(&mut self, tokens: &[Token], cwd: &str) -> bool {
        let mut known = true;
        for (before, token, after) in in_context(tokens) {
            let path = match (before, token, after) {
                (_, Word(name), [Mark('('), rest @ ..]) if listed(READERS, name) => match rest {
                    [Quoted(path), Mark(',' | ')'), ..] if self.rule == "duckdb" => path.clone(),
                    _ => value::any(),
                },
                _ if self.rule != "duckdb" => continue,
                (_, Quoted(path), _) if listed(DATA_FILES, &path.to_lowercase()) => path.clone(),
                ([.., Word(stem) | Quoted(stem), Mark('.')], Word(ending) | Quoted(ending), _)
                    if listed(DATA_FILES, &format!(".{ending}")) =>
                {
                    format!("{stem}.{ending}")
                }
                _ => continue,
            };
            known &= !path.contains(':') && !path.starts_with('~');
            self.access(cwd, &value::glob(&path), Access::Read);
        }
        known
    }
}

/// Each token, with those before and after it.
fn in_context(tokens: &[Token]) -> impl Iterator<Item = (&[Token], &Token, &[Token])> {
    (0..tokens.len())
        .filter_map(|at| Some((tokens.get(..at)?, tokens.get(at)?, tokens.get(at + 1..)?)))
}

fn destroys(statement: &[Token]) -> bool {
    // Elsewhere `on` can end a statement, since SQL Server needs no semicolon.
    let defines = matches!(statement, [Word(first), ..] if listed("create alter", first));
    in_context(statement).any(|context| match context {
        // A lock, a reference's rule, and a function that rounds.
        ([.., Word(before)], Word(word), _) if word == "update" && listed("for key", before) => {
            false
        }
        ([.., Word(before)], ..) if before == "on" && defines => false,
        (_, Word(word), [Mark('('), ..]) if word == "truncate" => false,
        (_, Word(word), _) => listed(DESTROYING, word),
        _ => false,
    })
}

fn only_reads(statement: &[Token]) -> bool {
    let start = statement.iter().take_while(|it| **it == Mark('(')).count();
    let is_query = match statement.get(start..).unwrap_or_default() {
        [] => true,
        [Word(show), Word(create), Word(_), name @ ..] if show == "show" && create == "create" => {
            return name.len() <= 3 && !name.contains(&Client(false));
        }
        [Word(pragma), Word(_)] if pragma == "pragma" => true,
        [Word(pragma), Word(name), Mark('('), _, Mark(')')] if pragma == "pragma" => {
            return listed(PRAGMAS, name);
        }
        [Word(set), Word(name), rest @ ..] if set == "set" => {
            listed(SETTINGS, name) && (name == "search_path" || !rest.contains(&Mark(',')))
        }
        [Word(first), Word(second), ..] if listed("start commit rollback", first) => {
            listed("transaction work", second)
        }
        [Word(first), ..] => first == "show" || listed(READING, first),
        _ => false,
    };
    is_query
        && in_context(statement).all(|context| match context {
            (_, Client(_), _) => false,
            // The columns of a table that the query itself names.
            ([.., Word(before)], Word(_), [Mark('('), ..])
                if listed("as with recursive", before) =>
            {
                true
            }
            // A function of some schema's, or one with a quoted name.
            ([.., Mark('.')], Word(_), [Mark('('), ..])
            | (_, Quoted(_) | Mark(']'), [Mark('('), ..]) => false,
            (_, Word(name), [Mark('('), ..]) => listed(FUNCTIONS, name) || listed(READERS, name),
            (_, Word(word), _) => !listed(CHANGING, word),
            _ => true,
        })
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == value::TOKEN
}

/// The tokens of `sql`, unless databases or their modes differ on where its quotes and comments end.
fn tokens(sql: &str, client: &str) -> Option<Vec<Token>> {
    // MySQL and SQL Server give meanings of their own to more characters.
    let is_strict = !listed("psql pgcli sqlite* duckdb python* pypy* py", client);
    let (mut text, mut tokens) = (Scanner(sql), Vec::new());
    while let Some(c) = text.peek() {
        if is_word(c) {
            // Some databases end a number where a word begins.
            let number = text.run(|c| c.is_ascii_digit());
            let word = text.run(is_word).to_lowercase();
            if !number.is_empty()
                && word
                    .trim_start_matches('e')
                    .contains(|c: char| c.is_alphabetic() && !"abcdefx".contains(c))
            {
                return None;
            }
            tokens.push(Word(format!("{number}{word}")));
            continue;
        }
        let starts_statement = matches!(tokens.last(), None | Some(Mark(';') | Client(_)));
        if (c == '.' && starts_statement) || (c == '\\' && !is_strict) {
            let line = text.line();
            let is_plain = !line
                .trim_end()
                .trim_end_matches(';')
                .get(1..)?
                .contains(['\\', '`', '|', '!', ';', ':']);
            let command = line.split([' ', '\t', '\r', ';']).next()?;
            // A client's command does not end a statement that is under way.
            tokens.push(Client(
                is_plain && starts_statement && listed(INSPECTIONS, command),
            ));
            continue;
        }
        text.next();
        let token = match c {
            _ if c.is_whitespace() => continue,
            '-' if text.eat("-") => {
                let comment = text.line().trim_end_matches('\r');
                (!comment.contains('\r')
                    && (!is_strict || comment.is_empty() || comment.starts_with(' ')))
                .then_some(())?;
                continue;
            }
            '/' if text.eat("*") => {
                text.until("*/")
                    .filter(|it| !it.starts_with(['!', 'M']) && !format!("{it}*").contains("/*"))?;
                continue;
            }
            '\\' => (text.eat("G") || text.eat("g")).then_some(Mark(';'))?,
            '\'' | '"' | '`' => {
                let inside = text
                    .until(&c.to_string())
                    .filter(|it| !it.ends_with('\\'))?;
                let is_operator = c == '`'
                    && !inside
                        .chars()
                        .all(|c| is_word(c) || c == '-' && !inside.contains("--"));
                // Strings side by side are one.
                match tokens.last_mut() {
                    _ if is_operator => return None,
                    Some(Quoted(first)) => {
                        first.push_str(inside);
                        continue;
                    }
                    _ => Quoted(inside.to_owned()),
                }
            }
            // Brackets hold a name in one database and code in another.
            '[' if text
                .0
                .split(']')
                .next()?
                .contains(['\'', '"', '`', '-', '/'])
                && !listed("psql pgcli duckdb", client) =>
            {
                return None;
            }
            ':' if text.eat(":") => Mark(c),
            // The client puts a variable's text here, or runs a command.
            ':' if client == "psql"
                && text
                    .0
                    .starts_with(|c: char| c.is_alphabetic() || "_'\"{".contains(c)) =>
            {
                return None;
            }
            ':' | '!' if is_strict && !text.0.starts_with('=') => return None,
            '$' if !text.0.starts_with(|c: char| c.is_ascii_digit()) => return None,
            '#' if is_strict => return None,
            _ => Mark(c),
        };
        tokens.push(token);
    }
    Some(tokens)
}
