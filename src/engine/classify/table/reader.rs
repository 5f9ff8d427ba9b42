//! The one argument reader: sorts a program's arguments into subcommands, flags and operands.

use super::{Role, Row, Spec};
use crate::engine::classify::paths::Access;
use crate::engine::classify::value;

pub struct Flag {
    /// Its first spelling in the table.
    pub name: &'static str,
    pub values: Vec<(Role, String)>,
    spec: Spec,
}

pub struct Reading {
    /// The program and its subcommands, such as `pip install`.
    pub rule: String,
    pub flags: Vec<Flag>,
    /// Flags that the table does not list, as they were written.
    pub unlisted: Vec<String>,
    pub operands: Vec<String>,
    /// How many operands came before `--`.
    pub dashes: Option<usize>,
    /// An unlisted flag may have taken as its value what looks like the subcommand or the command.
    pub ambiguous: bool,
    /// The program's row, then each subcommand's.
    rows: Vec<Row>,
    row: Row,
    /// Its one argument is among the row's `help=` flags.
    only_informs: bool,
}

impl Reading {
    pub fn new(program: &str, row: Row, arguments: &[String]) -> Self {
        let mut reading = Self {
            rule: program.to_owned(),
            flags: Vec::new(),
            unlisted: Vec::new(),
            operands: Vec::new(),
            dashes: None,
            ambiguous: false,
            rows: vec![row],
            row,
            only_informs: matches!(arguments, [only] if row
                .attribute("help=")
                .is_some_and(|flags| flags.split(',').any(|flag| flag == only))),
        };
        let mut rest = arguments.iter();
        let (mut open_flag, mut options_ended) = (false, false);
        while let Some(argument) = rest.next() {
            let follows_open_flag = std::mem::take(&mut open_flag);
            if argument == "--" && !options_ended {
                (reading.dashes, options_ended) = (Some(reading.operands.len()), true);
            } else if argument.starts_with('-') && argument.len() > 1 && !options_ended {
                open_flag = !reading.flag(argument, &mut rest) && !argument.contains('=');
                options_ended = reading
                    .flags
                    .last()
                    .is_some_and(|flag| flag.values.iter().any(|(role, _)| *role == Role::Last));
            } else if reading.operands.is_empty()
                && argument.starts_with('+')
                && value::listed("cargo rustc rustfmt rustup", &reading.rule)
            {
                // A toolchain, as in `cargo +nightly`.
            } else if let Some(child) = reading
                .operands
                .is_empty()
                .then(|| reading.row.subcommand(argument))
                .flatten()
            {
                reading.ambiguous |= follows_open_flag
                    && rest
                        .clone()
                        .any(|later| reading.row.subcommand(later).is_some());
                reading.rule.extend([" ", argument]);
                reading.rows.push(child);
                reading.row = child;
            } else {
                let role = reading.role(reading.operands.len());
                reading.operands.push(argument.clone());
                if role.takes_the_rest() {
                    reading.ambiguous |=
                        follows_open_flag && matches!(role, Role::Command | Role::Tool);
                    reading.operands.extend(rest.by_ref().cloned());
                }
            }
        }
        reading
    }

    /// Reads one flag or a bundle of them, and says whether the table lists the last.
    fn flag(&mut self, argument: &str, rest: &mut std::slice::Iter<'_, String>) -> bool {
        let (name, attached) = argument
            .split_once('=')
            .map_or((argument, None), |(name, attached)| (name, Some(attached)));
        let is_short = name.len() == 2 && !self.is("long");
        if let Some(spec) = self
            .spec(name)
            .filter(|_| !is_short)
            .or_else(|| self.abbreviated(name))
        {
            self.take(spec, attached, rest);
            return true;
        }
        if argument.starts_with("--") || self.is("long") {
            // Compilers join a value to a flag of one letter, as in `-o/tmp/a`.
            let joined = argument.split_at_checked(2).and_then(|(flag, joined)| {
                Some((
                    self.spec(flag).filter(|spec| {
                        spec.after('=').is_some() && joined.starts_with(['/', '.'])
                    })?,
                    joined,
                ))
            });
            match joined {
                Some((spec, joined)) => self.take(spec, Some(joined), rest),
                None => self.unlisted.push(argument.to_owned()),
            }
            return joined.is_some();
        }
        let (mut letters, mut listed) = (argument.chars(), true);
        letters.next();
        while let Some(letter) = letters.next() {
            let name = format!("-{letter}");
            let spec = self.spec(&name);
            listed = spec.is_some() || letter.is_ascii_digit();
            match spec {
                Some(spec) if spec.after('=').is_some() => {
                    let joined = letters.as_str();
                    self.take(
                        spec,
                        Some(joined.strip_prefix('=').unwrap_or(joined))
                            .filter(|_| !joined.is_empty()),
                        rest,
                    );
                    break;
                }
                Some(spec) => self.take(spec, None, rest),
                None => self.unlisted.push(name),
            }
        }
        listed
    }

    fn take(
        &mut self,
        spec: Spec,
        attached: Option<&str>,
        rest: &mut std::slice::Iter<'_, String>,
    ) {
        let roles = spec.after('=').unwrap_or("?");
        let optional = roles.starts_with('?');
        let mut given = attached
            .map(str::to_owned)
            .into_iter()
            .chain(rest.take(if optional { 0 } else { 2 }).cloned());
        let roles = roles
            .trim_start_matches('?')
            .split(',')
            .filter_map(Role::named);
        let values = roles
            .filter_map(|role| Some((role, given.next()?)))
            .collect();
        self.flags.push(Flag {
            name: spec.spellings().next().unwrap_or_default(),
            values,
            spec,
        });
    }

    fn specs(&self) -> impl Iterator<Item = Spec> {
        let borrowed = self
            .rows
            .iter()
            .filter_map(|row| Row::of(row.attribute("like=")?));
        let common = std::iter::once_with(|| self.builds().then(|| Row::of("(build)"))?).flatten();
        self.rows
            .iter()
            .rev()
            .enumerate()
            .filter(|(above, row)| *above == 0 || row.attribute("own") != Some(""))
            .map(|(_, row)| *row)
            .chain(borrowed)
            .chain(common)
            .flat_map(|row| row.flags())
    }

    fn spec(&self, name: &str) -> Option<Spec> {
        self.specs()
            .find(|spec| spec.0.contains(name) && spec.spellings().any(|spelling| spelling == name))
    }

    /// GNU programs and git take any unique start of a long flag. One that lowers the class must be whole.
    fn abbreviated(&self, name: &str) -> Option<Spec> {
        let abbreviates = name.starts_with("--")
            && name.len() > 2
            && (self.rows.first()?.is_basic()
                || value::listed(
                    "git* curl wget rsync make gmake pip* psql mysql mariadb",
                    &self.rule,
                ));
        let mut candidates = self
            .specs()
            .take_while(|_| abbreviates)
            .filter(|spec| spec.spellings().any(|spelling| spelling.starts_with(name)));
        candidates.find(|spec| spec.after('~').is_none())
    }

    fn builds(&self) -> bool {
        matches!(self.row.class(), "local" | "install") || self.row.attribute("+") == Some("local")
    }

    /// Whether the row or one above it has the attribute `word`.
    pub fn is(&self, word: &str) -> bool {
        self.rows.iter().any(|row| row.attribute(word) == Some(""))
    }

    pub fn handler(&self) -> Option<&'static str> {
        self.row.attribute("@")
    }

    pub fn has_subcommands(&self) -> bool {
        self.row.subcommands().next().is_some()
    }

    /// The role of the operand at `index`.
    pub fn role(&self, index: usize) -> Role {
        let roles = self
            .flags
            .iter()
            .rev()
            .find_map(|flag| flag.spec.after('>'))
            .or_else(|| self.row.attribute("args="));
        let named = roles
            .and_then(|roles| roles.split(',').take(index + 1).last())
            .and_then(Role::named);
        named.unwrap_or(if self.builds() {
            Role::Path(Access::Use)
        } else {
            Role::Text
        })
    }

    /// The short names of the row's class and of those that the flags add.
    pub fn classes(&self) -> Vec<&'static str> {
        let replaced = self
            .flags
            .iter()
            .rev()
            .filter(|flag| self.is_on(flag))
            .find_map(|flag| flag.spec.after('~'));
        let own = self
            .row
            .attribute("+")
            .filter(|_| !self.operands.is_empty())
            .unwrap_or(self.row.class());
        [replaced.unwrap_or(own)]
            .into_iter()
            .chain(self.flags.iter().filter_map(|flag| flag.spec.after('!')))
            .collect()
    }

    /// A switch can be turned off again, as in `--dry-run=false` or `--no-dry-run`.
    fn is_on(&self, flag: &Flag) -> bool {
        let negated = |given: &String| {
            given.strip_prefix("--no-").is_some_and(|name| {
                flag.spec
                    .spellings()
                    .any(|spelling| spelling.trim_start_matches('-').starts_with(name))
            })
        };
        let is_switch = flag.spec.after('=').is_none();
        let mut values = self
            .flags
            .iter()
            .filter(|other| is_switch && other.name == flag.name)
            .flat_map(|other| &other.values);
        values.all(|(_, text)| value::listed("true client server", text))
            && !self.unlisted.iter().any(negated)
    }

    /// Whether any of the space-separated `names` was given.
    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|flag| {
            value::listed(names, flag.name) && (!flag.spec.is_reassuring() || self.is_on(flag))
        })
    }

    /// The values given to the flags with these space-separated `names`.
    pub fn values<'r>(&'r self, names: &'r str) -> impl Iterator<Item = &'r str> {
        self.flags
            .iter()
            .filter(move |flag| value::listed(names, flag.name))
            .flat_map(|flag| &flag.values)
            .map(|(_, text)| text.as_str())
    }

    pub fn value<'r>(&'r self, names: &'r str) -> Option<&'r str> {
        self.values(names).last()
    }

    pub fn operand(&self, index: usize) -> Option<&str> {
        self.operands.get(index).map(String::as_str)
    }

    pub fn operands_from(&self, index: usize) -> &[String] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// It only asks for help or a version.
    pub fn asks_for_help(&self) -> bool {
        let is_help =
            |flag: &String| flag == "--help" || (flag == "--version" && self.rows.len() == 1);
        self.only_informs
            || self.flags.is_empty()
                && self.operands.is_empty()
                && matches!(self.unlisted.as_slice(), [flag] if is_help(flag))
    }
}
