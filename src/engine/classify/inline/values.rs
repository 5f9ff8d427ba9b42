//! What an expression may be.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::library::{Api, Item};
use crate::engine::classify::value::{self, ANY};

/// Past this many strings, a value is any string.
const MAX_TEXTS: usize = 128;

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
        if other.0.is_subset(&self.0) {
            return false;
        }
        let is_text = |atom: &Atom| matches!(atom, Atom::Text(_));
        let mut all: BTreeSet<Atom> = self.0.union(&other.0).cloned().collect();
        let any = Atom::text(&value::any());
        if all.contains(&any) || all.iter().filter(|atom| is_text(atom)).count() > MAX_TEXTS {
            all.retain(|atom| !is_text(atom));
            all.insert(any);
        }
        std::mem::replace(&mut self.0, all) != self.0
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
        (values.into_iter()).fold(Self::default(), |all, value| all.or(&value))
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
