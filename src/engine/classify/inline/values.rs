//! What an expression may be.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::library::{Api, Item};
use crate::engine::classify::value::{self, ANY};

/// Past this many strings, a value is any string.
pub const MAX_TEXTS: usize = 128;

/// Tells apart the places in a program where something is made.
pub type Site = (usize, u8);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    /// A string or a path, which may be a pattern. One that is not known is just [`ANY`].
    Text(Rc<str>),
    /// A number, a truth value, an open file or nothing: it names no path and cannot be called.
    Inert,
    /// Anything that is no longer followed. Only what is harmless may become it.
    Data,
    Library(Item),
    Collection(Site),
    /// One of the program's functions, by its scope.
    Function(usize),
}

impl Atom {
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }

    pub fn text(text: &str) -> Self {
        Self::Text(if value::is_unknown(text) {
            value::any().into()
        } else {
            text.into()
        })
    }
}

impl From<Item> for Atom {
    fn from(item: Item) -> Self {
        if item.api == Api::Inert {
            Self::Inert
        } else {
            Self::Library(item)
        }
    }
}

/// One of these atoms. With none, the code is never reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value(BTreeSet<Atom>);

impl Value {
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.iter()
    }

    pub fn has(&self, atom: &Atom) -> bool {
        self.0.contains(atom)
    }

    /// Adds `other`, and says whether that is news.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let mut is_news = false;
        for atom in other.atoms() {
            if self.has(atom) || (atom.is_text() && self.is_any_text()) {
                continue;
            }
            is_news = true;
            let Atom::Text(text) = atom else {
                self.0.insert(atom.clone());
                continue;
            };
            if text.starts_with(ANY) || self.0.iter().nth(MAX_TEXTS - 1).is_some_and(Atom::is_text)
            {
                self.0.retain(|atom| !atom.is_text());
                self.0.insert(Atom::text(&value::any()));
            } else {
                self.0.insert(atom.clone());
            }
        }
        is_news
    }

    /// Strings sort first, and [`ANY`] stands for all the others.
    fn is_any_text(&self) -> bool {
        matches!(self.0.first(), Some(Atom::Text(text)) if text.starts_with(ANY))
    }

    pub fn or(mut self, other: &Self) -> Self {
        self.absorb(other);
        self
    }

    /// The strings that it may be, with [`ANY`] for what could be any. What is inert is left out.
    pub fn texts(&self) -> Vec<Rc<str>> {
        let text = |atom: &Atom| match atom {
            Atom::Text(text) => Some(text.clone()),
            Atom::Inert => None,
            _ => Some(String::from(ANY).into()),
        };
        self.atoms().filter_map(text).collect()
    }

    pub fn may_be_called(&self) -> bool {
        self.atoms()
            .any(|atom| matches!(atom, Atom::Data | Atom::Library(_) | Atom::Function(_)))
    }
}

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        Self([atom].into())
    }
}

impl FromIterator<Self> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(values: I) -> Self {
        (values.into_iter().reduce(|all, value| all.or(&value))).unwrap_or_default()
    }
}

/// All that the lists or tables from one site ever hold.
#[derive(Clone, Default)]
pub struct Collection {
    pub is_table: bool,
    pub keys: Value,
    /// What lies at a known key or position.
    pub slots: BTreeMap<Rc<str>, Value>,
    /// What may lie anywhere.
    pub loose: Value,
    /// Code that is not followed has it, so it counts as [`Atom::Data`].
    pub escaped: bool,
}

impl Collection {
    pub fn values(&self) -> Value {
        self.slots.values().chain([&self.loose]).cloned().collect()
    }
}
