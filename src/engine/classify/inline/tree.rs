//! The small language that Python and JavaScript are both translated into.

use std::collections::HashSet;

use super::library::Api;

pub enum Expr {
    /// A number, a truth value or nothing.
    Inert,
    Text(String),
    Name(Name),
    /// A module, or one of its members.
    Import(String, Option<String>),
    Member(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<(Slot, Expr)>),
    /// An operator.
    Apply(Api, Vec<Expr>),
    /// A list. An element that is spread into it has [`Slot::Any`].
    List(Vec<(Slot, Expr)>),
    Table(Vec<(Expr, Expr)>),
    /// Any one of the values that a loop over this meets.
    Element(Box<Expr>),
    Function(Box<Function>),
    Assign(Box<Target>, Box<Expr>),
    /// Takes away a variable, which uncovers the built-in of that name.
    Unbind(Name),
    /// Runs in order, and has the value of the last.
    Block(Vec<Expr>),
    /// May not run, or may stop anywhere.
    Maybe(Box<Expr>),
    /// May also run before the code around it, so what it assigns is always possible.
    Unordered(Box<Expr>),
    Loop(Box<Expr>),
    If(Box<[Expr; 3]>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    Not(Box<Expr>),
    Return(Box<Expr>),
    /// Jumps out of its block.
    Leave,
    /// Syntax that is not understood, with its parts.
    Unknown(Vec<Expr>),
}

/// Where an argument goes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Position(usize),
    Keyword(String),
    Any,
}

pub enum Target {
    Name(Name),
    Member(Expr, String),
    Index(Expr, Expr),
    /// Gives each target the part that is picked from the value.
    Parts(Vec<(Part, Target)>),
    /// Takes the expression when there is no value.
    Default(Box<Target>, Expr),
    Unknown,
}

pub enum Part {
    Position(usize),
    Member(String),
    /// One whose place is not followed.
    Other,
}

pub struct Function {
    pub scope: usize,
    pub parameters: Vec<Target>,
    /// Those that gather the remaining arguments.
    pub gatherers: Vec<Target>,
    pub body: Expr,
}

/// A name, and the scope that it is written in.
#[derive(Clone)]
pub struct Name {
    pub scope: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Scope {
    pub parent: usize,
    /// The scope of the function that this one runs as part of.
    pub function: usize,
    pub declared: HashSet<String>,
    /// Names that it assigns, but that belong further out.
    pub borrowed: HashSet<String>,
}

/// The scope of built-ins and global variables.
pub const GLOBAL: usize = 0;

pub struct Program {
    pub body: Expr,
    pub scopes: Vec<Scope>,
    /// The attributes that the program gives its own objects.
    pub attributes: HashSet<String>,
}

impl Program {
    /// The scope that `name` belongs to.
    pub fn home_of(&self, name: &Name) -> usize {
        let mut at = name.scope;
        while let Some(scope) = self.scopes.get(at).filter(|_| at != GLOBAL) {
            if scope.declared.contains(&name.text) && !scope.borrowed.contains(&name.text) {
                break;
            }
            at = scope.parent;
        }
        at
    }

    pub fn function_of(&self, scope: usize) -> usize {
        self.scopes.get(scope).map_or(GLOBAL, |it| it.function)
    }
}

impl Expr {
    pub const NOTHING: Self = Self::Block(Vec::new());

    /// A value that is not followed, which may hold or have called any of `parts`.
    pub fn data(parts: Vec<Self>) -> Self {
        Self::Apply(Api::Pure, parts)
    }

    pub fn sequence(steps: Vec<Self>) -> Self {
        <[Self; 1]>::try_from(steps).map_or_else(Self::Block, |[only]| only)
    }

    pub fn member(self, name: &str) -> Self {
        Self::Member(self.into(), name.to_owned())
    }

    pub fn maybe(self) -> Self {
        Self::Maybe(self.into())
    }

    pub fn unordered(self) -> Self {
        Self::Unordered(self.into())
    }

    pub fn assigned_to(self, target: Target) -> Self {
        Self::Assign(target.into(), self.into())
    }

    /// A generator is taken for a function that returns a list of what it yields.
    pub fn yielded(self) -> Self {
        let list = Self::List(vec![(Slot::Any, self)]);
        Self::Block(vec![Self::Return(list.into()), Self::data(Vec::new())])
    }

    /// Whether what follows it in its block is never reached.
    pub fn leaves(&self) -> bool {
        match self {
            Self::Block(steps) => steps.last().is_some_and(Self::leaves),
            other => matches!(other, Self::Leave | Self::Return(_)),
        }
    }
}
