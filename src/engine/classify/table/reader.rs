//! The one argument reader: sorts a program's arguments into subcommands, flags and operands.

use std::cell::OnceCell;

use super::{Role, Row, Spec, asks, class_named};
use crate::engine::class::Class;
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
    /// The words that hold those flags, each with the next word if that may be its value.
    pub strays: Vec<String>,
    pub operands: Vec<String>,
    /// How many operands came before `--`.
    pub dashes: Option<usize>,
    /// An unlisted flag may have taken as its value what looks like the subcommand or the command.
    pub ambiguous: bool,
    /// The first operand may be an unlisted flag's value.
    pub doubtful_operand: bool,
    /// The program's row, then each subcommand's.
    rows: Vec<Row>,
    row: Row,
    /// The rows that these are `like`, each with the index of the one that says so.
    borrowed: Vec<(usize, Row)>,
    /// The flags that all build tools share, once they have been needed.
    common: OnceCell<Option<Row>>,
    /// Its one argument is among the row's `help=` flags.
    only_informs: bool,
}

impl Reading {
    pub fn new(program: &str, row: Row, arguments: &[String]) -> Self {
        let mut reading = Self {
            rule: program.to_owned(),
            flags: Vec::new(),
            unlisted: Vec::new(),
            strays: Vec::new(),
            operands: Vec::new(),
            dashes: None,
            ambiguous: false,
            doubtful_operand: false,
            rows: Vec::new(),
            row,
            borrowed: Vec::new(),
            common: OnceCell::new(),
            only_informs: matches!(arguments, [only] if row.lists("help=", only)),
        };
        reading.enter(row);
        reading.read(arguments);
        reading
    }

    fn read(&mut self, arguments: &[String]) {
        let mut rest = arguments.iter();
        let (mut open_flag, mut options_ended) = (false, false);
        while let Some(argument) = rest.next() {
            let follows_open_flag = std::mem::take(&mut open_flag);
            let is_flag = argument.starts_with('-') && argument.len() > 1 && !options_ended;
            if is_flag && (argument == "--" || !self.operands.is_empty() && self.is("ordered")) {
                (self.dashes, options_ended) = (Some(self.operands.len()), true);
                self.operands
                    .extend((argument != "--").then(|| argument.clone()));
            } else if is_flag {
                let known = self.unlisted.len();
                open_flag = !self.flag(argument, &mut rest) && !argument.contains('=');
                if self.unlisted.len() > known {
                    let next = rest.as_slice().first();
                    let value = next.filter(|next| open_flag && !next.starts_with('-'));
                    self.strays.push(argument.clone());
                    self.strays.extend(value.cloned());
                }
                let mut values = self.flags.last().into_iter().flat_map(|flag| &flag.values);
                options_ended = values.any(|(role, _)| *role == Role::Last);
            } else if self.operands.is_empty() {
                self.leading_word(argument, follows_open_flag, &mut rest);
            } else {
                self.push_operand(argument, follows_open_flag, &mut rest);
            }
        }
    }

    /// Reads a word that may be a subcommand, the first operand, or the value of an unlisted flag before it.
    fn leading_word(
        &mut self,
        word: &str,
        follows_open_flag: bool,
        rest: &mut std::slice::Iter<'_, String>,
    ) {
        let is_toolchain = word.starts_with('+') && self.is("toolchain");
        // A count or a duration is the flag's value, and the subcommand is still to come.
        let is_amount = || {
            follows_open_flag
                && word.starts_with(|c: char| c.is_ascii_digit())
                && !word.contains(['.', '/'])
                && self.has_subcommands()
        };
        if let Some(child) = self.subcommand(word) {
            let is_subcommand = |later: &String| self.subcommand(later).is_some();
            self.ambiguous |= follows_open_flag && rest.clone().any(is_subcommand);
            self.rule.extend([" ", word]);
            self.enter(child);
        } else if !is_toolchain && !is_amount() {
            let next = rest.clone().find(|later| !later.starts_with('-'));
            let hidden = next
                .filter(|_| follows_open_flag)
                .and_then(|next| self.subcommand(next));
            self.ambiguous |= self.builds() && hidden.is_some_and(|row| asks(row.class()));
            self.doubtful_operand = follows_open_flag;
            self.push_operand(word, follows_open_flag, rest);
        }
    }

    fn push_operand(
        &mut self,
        operand: &str,
        follows_open_flag: bool,
        rest: &mut std::slice::Iter<'_, String>,
    ) {
        let role = self.role(self.operands.len());
        self.operands.push(operand.to_owned());
        if role.takes_the_rest() {
            self.ambiguous |= follows_open_flag && matches!(role, Role::Command | Role::Tool);
            self.operands.extend(rest.cloned());
        }
    }

    fn enter(&mut self, row: Row) {
        let likes = row.attribute("like=").into_iter();
        let likes = likes.flat_map(|names| names.split(',')).filter_map(Row::of);
        self.borrowed
            .extend(likes.map(|like| (self.rows.len(), like)));
        self.rows.push(row);
        self.row = row;
    }

    /// The rows whose subcommands may come next.
    fn parents(&self) -> impl Iterator<Item = &Row> {
        let borrowed = self.borrowed.iter();
        let borrowed = borrowed.filter(|(index, _)| index + 1 == self.rows.len());
        [&self.row].into_iter().chain(borrowed.map(|(_, row)| row))
    }

    fn subcommand(&self, word: &str) -> Option<Row> {
        self.parents().find_map(|row| row.subcommand(word))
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
        // npm reads `--dry-run false` as a flag and its value.
        let is_turned_off =
            spec.is_reassuring() && rest.as_slice().first().is_some_and(|next| next == "false");
        let optional = roles.starts_with('?') && !is_turned_off;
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
        let borrowed = self.borrowed.iter().rev().map(|(_, row)| *row);
        let common = || *self.common.get_or_init(|| Row::of("(build)"));
        let common = std::iter::once_with(move || self.builds().then(common)?).flatten();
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

    /// GNU programs, git and rows marked `starts` take any unique start of a long flag. One that lowers the class must be whole.
    fn abbreviated(&self, name: &str) -> Option<Spec> {
        let abbreviates =
            name.starts_with("--") && name.len() > 2 && (!self.is_tool() || self.is("starts"));
        let mut candidates = self
            .specs()
            .take_while(|_| abbreviates)
            .filter(|spec| spec.spellings().any(|spelling| spelling.starts_with(name)));
        candidates.find(|spec| spec.after('~').is_none())
    }

    /// Whether this is neither git nor a basic utility, so that it has more flags than any row lists.
    pub fn is_tool(&self) -> bool {
        let is_tool = |row: &Row| !row.is_basic() && row.names != "git";
        self.rows.first().is_some_and(is_tool)
    }

    /// Whether it builds, tests or installs the project.
    pub fn builds(&self) -> bool {
        matches!(self.row.class(), "local" | "install") || self.row.attribute("+") == Some("local")
    }

    /// Whether the row or one above it has the attribute `word`.
    pub fn is(&self, word: &str) -> bool {
        self.rows.iter().any(|row| row.attribute(word) == Some(""))
    }

    pub fn peer_class(&self) -> Option<Class> {
        self.row.attribute("peer=").and_then(class_named)
    }

    pub fn handler(&self) -> Option<&'static str> {
        self.row.attribute("@")
    }

    pub fn has_subcommands(&self) -> bool {
        self.parents().any(|row| row.subcommands().next().is_some())
    }

    /// Whether, given these `arguments`, it prints where a toolchain or a package is installed.
    pub fn locates(&self, arguments: &[String]) -> bool {
        let starts_another = !self.operands.is_empty() && self.role(0).takes_the_rest();
        self.row.attribute("locates") == Some("")
            || !starts_another
                && arguments
                    .iter()
                    .any(|word| self.row.lists("locates=", word))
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

    /// Whether the row's class, as the flags leave it, is one that the default policy asks about.
    pub fn asks(&self) -> bool {
        self.classes().first().is_some_and(|class| asks(class))
    }

    /// It only asks for help or a version.
    pub fn asks_for_help(&self) -> bool {
        let at_top = self.rows.len() == 1;
        let is_cloud = self.handler() == Some("cloud");
        let is_a_suite = self.is_tool() && (!at_top || is_cloud || self.has_subcommands());
        // Any other operand may be a program or a task, which is handed the flag and may ignore it.
        let names_a_subcommand = is_a_suite
            && self.role(0) == Role::Text
            && self.operands.iter().all(|word| value::is_exact(word))
            && (self.is("helps")
                || self.operands.len() == 1 && self.has_subcommands()
                || is_cloud && !self.operands.iter().any(|word| word == "run"));
        let is_help = |flag: &str| {
            flag == "--help" || (flag == "-h" && is_a_suite) || (flag == "-help" && self.is("long"))
        };
        let informs = match (self.strays.as_slice(), self.operands.as_slice()) {
            ([flag], []) => is_help(flag) || (at_top && flag == "--version"),
            ([flag], _) => is_help(flag) && names_a_subcommand,
            ([], [word]) if word == "version" => at_top && names_a_subcommand,
            ([], [word, ..]) if word == "help" => {
                at_top && is_a_suite && self.role(0) == Role::Text
            }
            _ => false,
        };
        self.only_informs || informs && self.flags.is_empty()
    }
}
