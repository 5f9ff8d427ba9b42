//! What a language's built-ins and modules do, as listed in its `.api` file. What is not listed asks.
//!
//! A row is `owners: members…`, and an indented line goes on with the row above. A member is `name`,
//! `name=api` or `name=api>@handle`, where the last part is what a call gives; `name=@handle` is
//! itself one. The [`Api`] is `pure` unless stated. `*` in a name is a wildcard, and `Upper` stands
//! for every capitalised name. An owner is a module, a `@handle`, or one of the constants below.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::engine::classify::value;

/// Names that need no import.
pub const BUILT_IN: &str = "<global>";
/// Methods of a string or a path, which is taken as the first argument.
pub const TEXT_METHODS: &str = "<text>";
pub const TEXT_PROPERTIES: &str = "<text-property>";
/// Methods of a list or a table, which is taken as the first argument.
pub const LIST_METHODS: &str = "<list>";
/// Members that are harmless on every value that a program can hold.
pub const DATA_MEMBERS: &str = "<data>";
/// Members that lead from some harmless value to a power.
pub const RESERVED: &str = "<reserved>";
/// Methods that the language calls of its own accord.
pub const IMPLICIT: &str = "<implicit>";
/// A module that is not listed, and one whose name says that it holds secrets.
pub const FOREIGN: &str = "@module";
pub const SETTINGS: &str = "@settings";
/// The project's own code, and what it gives.
pub const OWN: &str = "@own";
/// What may be printed, and no more.
pub const DESCRIPTION: &str = "@description";
/// The member that stands for indexing a handle, or looping over it.
pub const ELEMENT: &str = "[]";
/// The member that stands for comparing a handle, where that gives more than a truth value.
pub const COMPARED: &str = "<>";
/// The member that stands for what Python's `with` makes of a handle.
pub const ENTERED: &str = "with";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// Only its listed members may be used.
    Module,
    /// May not even be named.
    Never,
    /// Harmless, as is all that it leads to. It may keep, change or call its arguments.
    Pure,
    /// Pure, and calls what it is given.
    Calls,
    /// JavaScript's `reduce`.
    Fold,
    /// Pure, and stores values under keys that are not known.
    Plants,
    /// Gives a number, and calls nothing.
    Number,
    /// Prints or describes its arguments.
    Show,
    /// Gives away nothing of its arguments but a truth value or a type.
    Test,
    /// A constant or an open file.
    Inert,
    /// A member that may be assigned a harmless value.
    Setting,
    Arguments,
    Environment,
    /// Gives the environment variable that it is asked for.
    Variable,
    Require,
    /// Gives the member that it is asked for.
    Attribute,
    /// Runs a line of shell.
    Shell,
    /// Runs a line of shell, or a list of words.
    Command,
    /// Runs a program with a list of words.
    Spawn,
    /// Adds a folder to those where modules are found.
    SearchPath,
    Sql,
    /// Parses code. An error quotes the file that its second argument names.
    Compile,
    /// Gets a URL, and sends nothing else.
    Fetch,
    /// Gives a new temporary folder. As a handle's member it is that folder.
    NewFolder,
    /// Python's `with`.
    Enter,
    /// Python's `str.format`, whose fields can reach attributes.
    Format,
    /// Python's `replace`, which with one argument renames a file.
    Replace,
    /// Harmless only without arguments: Python's `copy` also copies a file.
    Bare,
    #[serde(untagged)]
    Text(TextApi),
    #[serde(untagged)]
    File(FileApi),
    #[serde(untagged)]
    List(ListApi),
}

/// Makes a string or a path from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TextApi {
    Concat,
    /// The text of one value.
    Same,
    /// Python's `+` and `/`, which are also arithmetic.
    Add,
    Divide,
    /// `pathlib.Path`, `os.path.join` and Node's `path.join`.
    Path,
    Join,
    NodeJoin,
    /// Resolves from the current folder by the text alone, or through links.
    Absolute,
    Real,
    Parent,
    /// Like `Parent`, but gives an empty string for a bare name.
    Dirname,
    Name,
    Stem,
    WithName,
    WithSuffix,
    Home,
    /// The folder for temporary files.
    Temporary,
    ExpandUser,
    /// Gives a list of words.
    Split,
}

/// Acts on the path that is its first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileApi {
    /// Reads or writes, as the mode says.
    Open,
    Read,
    Write,
    /// Reads, and has no option that matters.
    Check,
    /// Copies it to the second.
    CopyFile,
    /// Copies a file, or what a folder holds, to the second.
    CopyTree,
    /// Python's `fileinput`, which reads several files and may edit them.
    Lines,
    /// Makes a folder whose name starts so.
    MakeUnique,
    MakeFolder,
    Remove,
    RemoveTree,
    Database,
    /// Lists a folder's names, or its paths.
    Names,
    Children,
    Walk,
    /// Matches a pattern, a pattern in a folder, or one at any depth of a folder.
    Glob,
    GlobIn,
    GlobBeneath,
}

/// Acts on the list or table that is its first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ListApi {
    /// Gives a new list of some of its elements.
    Copy,
    /// Keeps some of its elements, in any order.
    Shuffle,
    Append,
    Extend,
    Enumerate,
    /// Gives numbers, and takes no list.
    Range,
    Keys,
    Values,
    Items,
    Each,
    Filter,
    Map,
    FlatMap,
    /// Gives one of its elements.
    Pick,
    Zip,
}

impl Api {
    /// Whether nothing is lost by no longer following it.
    pub fn is_harmless(self) -> bool {
        match self {
            // The class has unbound methods, which the rule for `replace` does not expect.
            Self::Text(api) => api != TextApi::Path,
            Self::Pure | Self::Calls | Self::Plants | Self::Number | Self::Show | Self::Test => {
                true
            }
            other => matches!(other, Self::List(_) | Self::Setting),
        }
    }
}

/// A listed module, handle, function or constant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    /// The row that lists its members, if there is one.
    pub row: String,
    pub api: Api,
    pub gives: Option<&'static str>,
}

impl Item {
    pub fn module(row: &str) -> Self {
        Self::new(row, Api::Module)
    }

    pub fn new(row: &str, api: Api) -> Self {
        Self {
            row: row.to_owned(),
            api,
            gives: None,
        }
    }
}

/// The members of one owner, each with its meaning.
#[derive(Default)]
pub struct Row {
    named: FxHashMap<&'static str, &'static str>,
    /// Tried in order, after the names.
    patterns: Vec<(&'static str, &'static str)>,
}

pub type Rows = FxHashMap<&'static str, Row>;

pub fn rows(text: &'static str) -> Rows {
    let (mut rows, mut owners) = (Rows::default(), "");
    for mut line in text.lines().filter(|line| !line.starts_with('#')) {
        if let Some(row) = line.split_once(':').filter(|_| !line.starts_with(' ')) {
            (owners, line) = row;
        }
        for owner in owners.split_ascii_whitespace() {
            let row = rows.entry(owner).or_default();
            for entry in line.split_ascii_whitespace() {
                let (name, meaning) = entry.split_once('=').unwrap_or((entry, "pure"));
                if name == "Upper" || name.contains('*') {
                    row.patterns.push((name, meaning));
                } else {
                    row.named.insert(name, meaning);
                }
            }
        }
    }
    rows
}

/// It is read when the first program in its language is met.
#[derive(Clone, Copy)]
pub struct Library(pub &'static LazyLock<Rows>);

impl Library {
    pub fn has(self, owner: &str) -> bool {
        self.0.contains_key(owner)
    }

    pub fn member(self, owner: &str, name: &str) -> Option<Item> {
        let fits = |pattern: &str| match pattern {
            "Upper" => name.starts_with(|c: char| c.is_ascii_uppercase()),
            // Private names must be listed one by one.
            "*" => !name.starts_with('_'),
            _ => value::like(pattern, name),
        };
        let row = self.0.get(owner)?;
        let by_pattern = || row.patterns.iter().find(|it| fits(it.0)).map(|it| &it.1);
        let meaning = row.named.get(name).or_else(by_pattern)?;
        if owner == BUILT_IN {
            item(name, meaning)
        } else {
            item(&format!("{owner}.{name}"), meaning)
        }
    }
}

fn item(row: &str, meaning: &'static str) -> Option<Item> {
    if meaning.starts_with('@') {
        return Some(Item::module(meaning));
    }
    let (api, gives) = meaning
        .split_once('>')
        .map_or((meaning, None), |(api, gives)| (api, Some(gives)));
    let api = Api::deserialize(StrDeserializer::<Error>::new(api)).ok()?;
    Some(Item {
        gives,
        ..Item::new(row, api)
    })
}

#[cfg(test)]
mod tests {
    use super::super::{javascript, python};
    use super::*;

    #[test]
    fn every_entry_names_an_api_and_handles_that_exist() {
        for library in [python::DIALECT.library, javascript::DIALECT.library] {
            let entries = library
                .0
                .values()
                .flat_map(|row| row.patterns.iter().copied().chain(row.named.clone()));
            for (name, meaning) in entries {
                let item = item("", meaning).unwrap_or_else(|| panic!("{name}={meaning}"));
                let handles = item.gives.into_iter().chain([item.row.as_str()]);
                for handle in handles.filter(|handle| !handle.is_empty()) {
                    assert!(library.has(handle), "{name}={meaning}");
                }
            }
        }
    }
}
