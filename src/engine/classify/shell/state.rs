//! What is known at one point of a command.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::engine::classify::syntax::Function;
use crate::engine::classify::value::{self, OR, TOKEN};

/// More ways than this are merged into one that knows only what they share.
const MAX_WAYS: usize = 8;

/// Not a name that a variable can have.
const TRACING: &str = "set -x";

/// One way that the command could have gone so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// The directory as `cd` was told it, with links not yet followed.
    pub cwd: String,
    /// Each variable's elements. The positional parameters are under `@`, the `pushd` stack under `DIRSTACK`.
    pub variables: BTreeMap<String, Rc<Vec<String>>>,
    pub functions: Vec<Defined>,
    /// The checkouts whose `HEAD` the command has moved.
    pub heads: BTreeMap<String, Head>,
    pub status: Status,
}

#[derive(Clone, Debug)]
pub struct Defined(pub Rc<Function>);

impl PartialEq for Defined {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub branch: String,
    /// The branch on disk that it was made from, or that it is.
    pub base: String,
    /// The command has made the latest commit, so that is not published.
    pub fresh: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Either,
    Succeeded,
    Failed,
    /// On its way out of a loop's body, a function or the shell.
    Left(Exit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Loop,
    Function,
    Shell,
}

/// What a command reads or prints.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Stream {
    #[default]
    Unknown,
    Nothing,
    Text(String),
    /// Any number of lines, each of which is one of these values.
    Lines(Vec<String>),
    /// The content of the file at this absolute path.
    File(String),
    /// A file or a tree as some commit has it.
    Committed,
}

impl Stream {
    pub fn line(value: impl Into<String>) -> Self {
        Self::Text(value.into() + "\n")
    }

    /// The same as another command's input, where `Unknown` would mean that there may be none.
    pub fn piped(self) -> Self {
        match self {
            Self::Unknown => Self::Lines(vec![value::any()]),
            known => known,
        }
    }

    /// The values that a line of it can have.
    pub fn lines(&self) -> Vec<String> {
        match self {
            Self::Unknown | Self::File(_) | Self::Committed => vec![value::any()],
            Self::Nothing => Vec::new(),
            Self::Text(text) => text
                .split_terminator(['\n', '\0', OR])
                .map(str::to_owned)
                .collect(),
            Self::Lines(lines) => lines.clone(),
        }
    }

    /// Whether each line is a number or a hash, up to the first `delimiter`.
    pub fn starts_with_token(&self, delimiter: &str) -> bool {
        self.lines().iter().all(|line| {
            line.strip_prefix(TOKEN)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(delimiter))
        })
    }

    /// What a command substitution makes of it.
    pub fn captured(&self) -> String {
        match self {
            Self::Text(text) => text.trim_end_matches('\n').replace('\0', ""),
            _ => self.lines().join(&OR.to_string()),
        }
    }

    /// What is printed when either or both may be.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (first, second) => {
                let mut lines = first.lines();
                lines.extend(second.lines());
                lines.dedup();
                if lines.len() > 64 {
                    Self::Unknown
                } else {
                    Self::Lines(lines)
                }
            }
        }
    }
}

impl State {
    pub fn at(cwd: String) -> Self {
        Self {
            cwd,
            ..Self::default()
        }
    }

    pub fn set(&mut self, name: &str, elements: Vec<String>) {
        self.variables.insert(name.to_owned(), Rc::new(elements));
    }

    pub fn elements(&self, name: &str) -> Option<&[String]> {
        self.variables.get(name).map(|elements| elements.as_slice())
    }

    /// From here on the shell prints each command as it has expanded it.
    pub fn trace(&mut self) {
        self.set(TRACING, Vec::new());
    }

    pub fn is_traced(&self) -> bool {
        self.variables.contains_key(TRACING)
    }

    pub fn with(mut self, status: Status) -> Self {
        self.status = status;
        self
    }

    pub fn has_left(&self) -> bool {
        matches!(self.status, Status::Left(_))
    }

    /// This shell once a child shell has ended in `child`: only git remembers what happened there.
    pub fn after(&self, child: Self) -> Self {
        let status = if child.has_left() {
            Status::Either
        } else {
            child.status
        };
        Self {
            heads: child.heads,
            status,
            ..self.clone()
        }
    }

    /// Forgets whatever `other` disagrees about.
    pub fn widen(&mut self, other: &Self) {
        if self.cwd != other.cwd {
            self.cwd = value::any();
        }
        let names: Vec<String> = self
            .variables
            .keys()
            .chain(other.variables.keys())
            .cloned()
            .collect();
        for name in names {
            let both = [self.elements(&name), other.elements(&name)];
            if let [mine, theirs] = both
                && mine != theirs
            {
                let counts = both.iter().all(|elements| matches!(elements, Some([number]) if number.chars().all(|c| c.is_ascii_digit() || c == TOKEN)));
                self.set(
                    &name,
                    vec![if counts { TOKEN.into() } else { value::any() }],
                );
            }
        }
        let checkouts: Vec<String> = self
            .heads
            .keys()
            .chain(other.heads.keys())
            .cloned()
            .collect();
        for checkout in checkouts {
            if self.heads.get(&checkout) != other.heads.get(&checkout) {
                self.heads.insert(
                    checkout,
                    Head {
                        branch: value::any(),
                        base: value::any(),
                        fresh: false,
                    },
                );
            }
        }
        self.functions
            .retain(|function| other.functions.contains(function));
        if self.status != other.status {
            self.status = Status::Either;
        }
    }

    fn knows_the_same(&self, other: &Self) -> bool {
        (&self.cwd, &self.variables, &self.functions, &self.heads)
            == (&other.cwd, &other.variables, &other.functions, &other.heads)
    }
}

/// Joins ways that know the same, and all of them when there are too many.
pub fn merge(ways: impl IntoIterator<Item = State>) -> Vec<State> {
    let mut merged: Vec<State> = Vec::new();
    for way in ways {
        let alike =
            |kept: &State| kept.status == way.status || !(kept.has_left() || way.has_left());
        let crowded = merged.len() >= MAX_WAYS;
        match merged
            .iter()
            .position(|kept| alike(kept) && (crowded || kept.knows_the_same(&way)))
            .and_then(|at| merged.get_mut(at))
        {
            Some(kept) => kept.widen(&way),
            None => merged.push(way),
        }
    }
    merged
}

/// The one way that stands for all of `ways`.
pub fn widest(ways: impl IntoIterator<Item = State>) -> Option<State> {
    ways.into_iter().reduce(|mut wide, way| {
        wide.widen(&way);
        wide
    })
}
