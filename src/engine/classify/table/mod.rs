//! The command tables: plain text, searched where it lies, so that nothing is built or relocated at start-up.
//!
//! A row is `names: class attributes…`, and the rows indented under it are its subcommands. A line
//! that starts with `-` goes on with the row above. Flags hold for subcommands too. A name in
//! brackets is no program: it holds what several rows share. Every row that builds has the flags of
//! `(build)`, and a flag that no row lists is judged by its name.
//!
//! | Attribute | Meaning |
//! |---|---|
//! | `args=a,b` | The [`Role`] of each operand; the last one repeats |
//! | `+class` | The class when there are operands |
//! | `peer=class` | approval.md's stricter class, which holds under its policies |
//! | `@name` | Code that judges what a row cannot say |
//! | `like=a,b` | It also has the flags and subcommands of those rows |
//! | `help=-a,-b` | Given alone, these only print, as `--help` does |
//! | `helps` | `--help` only prints, whatever its operands are |
//! | `long` | A flag with one dash is one word, not a bundle of letters |
//! | `starts` | It takes any start of a long flag for the whole |
//! | `toolchain` | A first word such as `+nightly` picks a toolchain |
//! | `ordered` | Flags after an operand are not its own, as if after `--` |
//! | `own` | Its flags do not hold for its subcommands |
//! | `filter` | It prints some of the lines that it reads |
//! | `token` | It prints a number, a hash or a date |
//! | `locates` | It prints where something is installed; with `=a,b`, only given one of those words |
//! | `-f\|--flag` | A switch, known by its first spelling |
//! | `-f=role` | It takes a value; `=a,b` two, and `=?role` one only when attached |
//! | `-f!class` | It adds a class |
//! | `-f~class` | It replaces the class |
//! | `-f>role` | It gives every operand this role |

mod manual;
mod reader;

pub use manual::rules_page;
pub use reader::Reading;

use super::value;
use crate::engine::class::Class;

/// The utilities come first, as most commands are among them.
const TABLES: &str = concat!(
    include_str!("utilities.rules"),
    include_str!("system.rules"),
    include_str!("git.rules"),
    include_str!("hosts.rules"),
    include_str!("agents.rules"),
    include_str!("runners.rules"),
    include_str!("rust.rules"),
    include_str!("go.rules"),
    include_str!("node.rules"),
    include_str!("python.rules"),
    include_str!("jvm.rules"),
    include_str!("native.rules"),
    include_str!("mobile.rules"),
    include_str!("languages.rules"),
    include_str!("linters.rules"),
    include_str!("media.rules"),
    include_str!("network.rules"),
    include_str!("containers.rules"),
    include_str!("clouds.rules"),
    include_str!("databases.rules"),
);

const BASIC_LENGTH: usize =
    include_str!("utilities.rules").len() + include_str!("system.rules").len();

/// What a program does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    Path(super::paths::Access),
    /// Writes a program that it has compiled there.
    Out,
    /// Empties that folder, then fills it.
    Renew,
    /// Works in that directory.
    Cd,
    /// Runs it as a line of shell.
    Shell,
    /// Runs the code in that file, as a task runner does.
    Code,
    /// Applies it as a jq filter.
    Filter,
    /// Runs the project's task of that name.
    Task,
    Url,
    Sql,
    /// A value that ends the options, as after `python -m`.
    Last,
    /// This and all that follows is left to the row's code.
    Rest,
    /// This and all that follows is a command.
    Command,
    /// Like `Command`, but the program is fetched unless the project has it.
    Tool,
    /// Like `Command` when the word is a known tool, and otherwise like `Task`.
    Script,
}

impl Role {
    fn named(name: &str) -> Option<Self> {
        use super::paths::Access;
        Some(match name {
            "" | "text" => Self::Text,
            "look" => Self::Path(Access::Look),
            "read" => Self::Path(Access::Read),
            "tree" => Self::Path(Access::ReadTree),
            "use" => Self::Path(Access::Use),
            "write" => Self::Path(Access::Write),
            "fill" => Self::Path(Access::Fill),
            "alter" => Self::Path(Access::Alter),
            "remove" => Self::Path(Access::Remove),
            "raze" => Self::Path(Access::RemoveTree),
            "out" => Self::Out,
            "renew" => Self::Renew,
            "cd" => Self::Cd,
            "shell" => Self::Shell,
            "code" => Self::Code,
            "jq" => Self::Filter,
            "task" => Self::Task,
            "url" => Self::Url,
            "sql" => Self::Sql,
            "last" => Self::Last,
            "rest" => Self::Rest,
            "cmd" => Self::Command,
            "tool" => Self::Tool,
            "script" => Self::Script,
            _ => return None,
        })
    }

    pub fn takes_the_rest(self) -> bool {
        matches!(self, Self::Rest | Self::Command | Self::Tool | Self::Script)
    }
}

/// The class that a table's short name stands for. `-` stands for none.
pub fn class_named(name: &str) -> Option<Class> {
    Some(match name {
        "-" => return None,
        "read" => Class::READ_SHELL,
        "remote" => Class::READ_VCS_REMOTE,
        "web" => Class::READ_WEB,
        "service" => Class::READ_SERVICE,
        "peek" => Class::READ_OUT_OF_SCOPE,
        "credential" => Class::CREDENTIAL,
        "write" => Class::WRITE_WORKSPACE,
        "outside" => Class::WRITE_OUT_OF_SCOPE,
        "guarded" => Class::WRITE_GUARDED,
        "delete" => Class::DELETE_OUT_OF_SCOPE,
        "local" => Class::EXEC_LOCAL,
        "opaque" => Class::EXEC_OPAQUE,
        "unknown" => Class::EXEC_UNCLASSIFIED,
        "install" => Class::DEPS_INSTALL,
        "add" => Class::DEPS_ADD,
        "upgrade" => Class::DEPS_UPGRADE,
        "uninstall" => Class::DEPS_REMOVE,
        "commit" => Class::VCS_COMMIT,
        "discard" => Class::VCS_DISCARD,
        "trunk" => Class::VCS_PUSH_MAIN,
        "rewrite" => Class::VCS_REWRITE,
        "unref" => Class::VCS_REF_DELETE,
        "pr-open" => Class::VCS_PR_OPEN,
        "pr" => Class::VCS_PR_UPDATE,
        "meta" => Class::VCS_REMOTE_META,
        "publish" => Class::RELEASE_PUBLISH,
        "network" => Class::NETWORK_CALL,
        "data" => Class::DATA_DELETE,
        "infra" => Class::INFRA_CHANGE,
        "admin" => Class::SYSTEM_ADMIN,
        "signal" => Class::PROCESS_SIGNAL,
        "core" => Class::POLICY_CORE,
        _ => name
            .strip_prefix("launch.")
            .and_then(|agent| format!("harness.launch.{agent}").parse().ok())
            .unwrap_or(Class::EXEC_UNCLASSIFIED),
    })
}

/// Whether the default policy asks about the class with this short name.
fn asks(name: &str) -> bool {
    !value::listed("- read remote web service write local install commit", name)
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    names: &'static str,
    /// The class, then the attributes.
    body: &'static str,
    indent: usize,
    /// All the text after the row.
    below: &'static str,
}

impl Row {
    /// The row of a program, which may carry a version as in `python3.12` or `gcc-13`.
    pub fn of(program: &str) -> Option<Self> {
        let unversioned = program
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
            .trim_end_matches('-');
        let family = program
            .split_once('.')
            .map(|(family, _)| family)
            .filter(|family| value::listed("mkfs fsck mount", family));
        Self::exactly(program).or_else(|| {
            family
                .or_else(|| cross_tool(unversioned))
                .or((unversioned != program).then_some(unversioned))
                .and_then(Self::exactly)
        })
    }

    fn exactly(program: &str) -> Option<Self> {
        if program.is_empty() || program.len() > 40 || program.contains(['|', ' ', '\n']) {
            return None;
        }
        let bytes = TABLES.as_bytes();
        memchr::memmem::find_iter(bytes, program).find_map(|at| {
            let whole = matches!(bytes.get(at.checked_sub(1)?), Some(b'\n' | b'|'))
                && matches!(bytes.get(at + program.len()), Some(b':' | b'|'));
            let line = memchr::memrchr(b'\n', bytes.get(..at).filter(|_| whole)?)? + 1;
            let is_header = !TABLES.get(line..at)?.contains(' ');
            is_header.then(|| Self::first_in(TABLES.get(line..)?))?
        })
    }

    /// The first row in `text`, past any blank lines and comments.
    fn first_in(mut text: &'static str) -> Option<Self> {
        while text.starts_with(['\n', '#']) {
            text = text.split_once('\n')?.1;
        }
        let row = text.trim_start_matches(' ');
        let (names, rest) = row.split_once(": ")?;
        let mut ends =
            memchr::memchr_iter(b'\n', rest.as_bytes()).filter_map(|at| rest.split_at_checked(at));
        let (body, below) = ends.find(|(_, below)| {
            !below
                .get(1..)
                .unwrap_or_default()
                .trim_start_matches(' ')
                .starts_with('-')
        })?;
        Some(Self {
            names,
            body,
            indent: text.len() - row.len(),
            below,
        })
    }

    /// Whether this is one of the basic utilities, whose names a project may well use for its own scripts.
    pub fn is_basic(&self) -> bool {
        TABLES.len() - self.below.len() <= BASIC_LENGTH
    }

    fn following(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Self::first_in(self.below), |row| Self::first_in(row.below))
    }

    fn subcommands(&self) -> impl Iterator<Item = Self> + use<> {
        let indent = self.indent;
        self.following()
            .take_while(move |row| row.indent > indent)
            .filter(move |row| row.indent == indent + 2)
    }

    fn subcommand(&self, word: &str) -> Option<Self> {
        self.subcommands().find(|row| {
            row.names.split('|').any(|name| {
                name == word
                    || (name.contains('*') && value::is_exact(word) && value::like(name, word))
            })
        })
    }

    fn class(&self) -> &'static str {
        self.body
            .split_ascii_whitespace()
            .next()
            .unwrap_or_default()
    }

    fn attributes(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.body.split_ascii_whitespace().skip(1)
    }

    fn attribute(&self, prefix: &str) -> Option<&'static str> {
        self.attributes()
            .take_while(|attribute| !attribute.starts_with('-'))
            .find_map(|attribute| attribute.strip_prefix(prefix))
    }

    /// Whether `word` is among the comma-separated values of an attribute.
    fn lists(&self, prefix: &str, word: &str) -> bool {
        self.attribute(prefix)
            .is_some_and(|words| words.split(',').any(|listed| listed == word))
    }

    fn flags(&self) -> impl Iterator<Item = Spec> + use<> {
        self.attributes()
            .filter(|attribute| attribute.starts_with('-'))
            .map(Spec)
    }
}

/// The `gcc` of `arm-none-eabi-gcc`.
fn cross_tool(program: &str) -> Option<&str> {
    const TARGETS: &str = "*-none-* *-linux-* *-elf *-w64-* *-zephyr-* avr msp430 llvm";
    const TOOLS: &str =
        "gcc g++ cc c++ as ld ar ranlib nm objdump objcopy readelf size strip strings addr2line";
    let (target, tool) = program.rsplit_once('-')?;
    (value::listed(TOOLS, tool) && value::listed(TARGETS, target)).then_some(tool)
}

/// A flag's entry in a row.
#[derive(Clone, Copy, Debug)]
struct Spec(&'static str);

impl Spec {
    const MARKS: [char; 4] = ['=', '!', '~', '>'];

    fn spellings(self) -> impl Iterator<Item = &'static str> {
        self.0
            .split(Self::MARKS)
            .next()
            .unwrap_or_default()
            .split('|')
    }

    /// Whether the switch makes a command safer, so that it counts only when surely on.
    fn is_reassuring(self) -> bool {
        self.spellings()
            .any(|spelling| value::listed("--dry-run --cached --staged", spelling))
    }

    fn after(self, mark: char) -> Option<&'static str> {
        self.0.split_once(mark)?.1.split(Self::MARKS).next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows() -> impl Iterator<Item = Row> {
        let first = Row::first_in(TABLES).unwrap();
        [first].into_iter().chain(first.following())
    }

    #[test]
    fn every_word_of_every_row_means_something() {
        let is_class =
            |name: &str| name == "unknown" || class_named(name) != Some(Class::EXEC_UNCLASSIFIED);
        let are_roles = |roles: &str| {
            roles
                .trim_start_matches('?')
                .split(',')
                .all(|role| Role::named(role).is_some())
        };
        for row in rows() {
            assert!(
                !row.names.contains([' ', '\n']) && row.indent % 2 == 0 && is_class(row.class()),
                "{}",
                row.names
            );
            for attribute in row
                .attributes()
                .take_while(|attribute| !attribute.starts_with('-'))
            {
                let known = value::listed(
                    "long own ordered helps starts toolchain filter token locates locates=* @* help=*",
                    attribute,
                ) || attribute.strip_prefix('+').is_some_and(is_class)
                    || attribute.strip_prefix("peer=").is_some_and(is_class)
                    || attribute.strip_prefix("args=").is_some_and(are_roles)
                    || attribute.strip_prefix("like=").is_some_and(|others| {
                        others.split(',').all(|other| Row::of(other).is_some())
                    });
                assert!(known, "{}: {attribute}", row.names);
            }
            for flag in row
                .attributes()
                .skip_while(|attribute| !attribute.starts_with('-'))
                .map(Spec)
            {
                let sound = flag.spellings().all(|spelling| spelling.starts_with('-'))
                    && ['!', '~']
                        .iter()
                        .filter_map(|&mark| flag.after(mark))
                        .all(is_class)
                    && ['=', '>']
                        .iter()
                        .filter_map(|&mark| flag.after(mark))
                        .all(are_roles);
                assert!(sound, "{}: {}", row.names, flag.0);
            }
        }
    }

    #[test]
    fn no_row_hides_another() {
        for row in rows() {
            for name in row.names.split('|').filter(|_| row.indent == 0) {
                assert_eq!(
                    Row::of(name).unwrap().below.len(),
                    row.below.len(),
                    "{name}"
                );
            }
            for child in row.subcommands() {
                for name in child.names.split('|').filter(|name| !name.contains('*')) {
                    assert_eq!(
                        row.subcommand(name).unwrap().below.len(),
                        child.below.len(),
                        "{} {name}",
                        row.names
                    );
                }
            }
        }
    }
}
