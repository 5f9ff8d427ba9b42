//! Members, keys and elements: what is read from a value, what is stored in it, and what escapes.

use std::collections::HashSet;

use super::Effect;
use super::flow::Flow;
use super::library::{
    Api, DATA_MEMBERS, DESCRIPTION, ELEMENT, FOREIGN, IMPLICIT, Item, LIST_METHODS, OWN, RESERVED,
    TEXT_METHODS, TEXT_PROPERTIES,
};
use super::tree::Slot;
use super::values::{Atom, Collection, Site, Value};
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::value;

/// The list of the program's arguments, which no part of the program makes.
const ARGUMENTS: Site = (0, 0);
/// Stands for the first of them.
pub const INTERPRETER: &str = "/usr/bin/env";

impl Flow<'_> {
    /// The union of what `each` makes of the atoms of `value`.
    pub fn over(
        &mut self,
        value: &Value,
        mut each: impl FnMut(&mut Self, &Atom) -> Value,
    ) -> Value {
        (value.atoms())
            .map_while(|atom| (!self.is_late()).then(|| each(self, atom)))
            .collect()
    }

    /// The collection that `atom` is, while it is still followed.
    pub fn followed(&self, atom: &Atom) -> Option<&Collection> {
        let Atom::Collection(site) = atom else {
            return None;
        };
        self.collections.get(site).filter(|it| !it.escaped)
    }

    /// Hands `value` to code that is not followed, and gives what comes back.
    pub fn escape(&mut self, value: &Value) -> Value {
        for atom in self.reachable(value) {
            match atom {
                Atom::Library(item) if item.row == OWN => {}
                Atom::Library(item) if item.api.is_harmless() && item.gives.is_none() => {
                    self.trusts_data |= matches!(
                        item.api,
                        Api::Pure | Api::Calls | Api::Plants | Api::List(_)
                    );
                }
                Atom::Library(item) => {
                    self.reveal(&item);
                    self.unproved();
                }
                Atom::Collection(site) => {
                    self.collections.entry(site).or_default().escaped = true;
                    self.learnt = true;
                }
                Atom::Function(scope) => {
                    let summary = self.functions.entry(scope).or_default();
                    self.learnt |= !std::mem::replace(&mut summary.escaped, true);
                }
                Atom::Text(_) | Atom::Inert | Atom::Data => {}
            }
        }
        Atom::Data.into()
    }

    /// Hands `value` to code that only describes it.
    pub fn show(&mut self, value: &Value) {
        for atom in self.reachable(value) {
            match atom {
                // As an object's method it could be called.
                Atom::Library(item)
                    if self.dialect.keys_are_members
                        && !matches!(item.api, Api::Module | Api::Environment)
                        && !self.is_given_bare(&item, value) =>
                {
                    self.escape(&Atom::Library(item).into());
                }
                Atom::Library(item) => self.reveal(&item),
                Atom::Function(_) => _ = self.escape(&atom.into()),
                _ => {}
            }
        }
    }

    fn is_given_bare(&self, item: &Item, value: &Value) -> bool {
        let is_collection = |atom: &Atom| self.followed(atom).is_some();
        value.has(&Atom::Library(item.clone())) && !value.atoms().any(is_collection)
    }

    /// Notes when a description of `item` would hold the environment.
    fn reveal(&mut self, item: &Item) {
        let holds_it = item.api == Api::Module
            && (self.dialect.library.member(&item.row, "env"))
                .is_some_and(|member| member.api == Api::Environment);
        if holds_it || matches!(item.api, Api::Environment | Api::Variable) {
            self.effect(Effect::Secret);
        }
    }

    /// The atoms of `value` and all that they hold, short of what has already escaped.
    pub fn reachable(&self, value: &Value) -> Vec<Atom> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut ahead: Vec<&Atom> = value.atoms().collect();
        while let Some(atom) = ahead.pop() {
            if let Atom::Collection(site) = atom {
                let Some(held) = self.followed(atom).filter(|_| seen.insert(*site)) else {
                    continue;
                };
                let parts = held.slots.values().chain([&held.keys, &held.loose]);
                ahead.extend(parts.flat_map(Value::atoms));
            }
            found.push(atom.clone());
        }
        found
    }

    fn is_plain(&self, value: &Value) -> bool {
        !self
            .reachable(value)
            .iter()
            .any(|atom| matches!(atom, Atom::Library(_)))
    }

    /// A handle would pass itself to a function among `given`, and so escape unseen.
    pub fn refuse_callbacks(&mut self, given: &Value) {
        let is_plain = |atom: &Atom| {
            matches!(atom, Atom::Text(_) | Atom::Inert) || self.followed(atom).is_some()
        };
        if !(given.atoms().chain(&self.reachable(given))).all(is_plain) {
            self.unproved();
        }
    }

    pub fn table(&mut self, site: Site) -> Value {
        self.collections.entry(site).or_default().is_table = true;
        Atom::Collection(site).into()
    }

    pub fn list(&mut self, site: Site, elements: Vec<(Slot, Value)>) -> Value {
        self.collections.entry(site).or_default();
        for (slot, element) in elements {
            match slot {
                Slot::Position(position) => self.put(site, Some(&position.to_string()), &element),
                _ => self.put(site, None, &element),
            }
        }
        Atom::Collection(site).into()
    }

    /// Adds `value` to a collection, at `key` or anywhere.
    pub fn put(&mut self, site: Site, key: Option<&str>, value: &Value) {
        let collection = self.collections.entry(site).or_default();
        if collection.escaped {
            self.escape(value);
            return;
        }
        self.learnt |= match key {
            Some(key) => collection.slots.entry(key.into()).or_default(),
            None => &mut collection.loose,
        }
        .absorb(value);
    }

    /// What a loop over `value` meets.
    pub fn elements(&mut self, value: &Value) -> Value {
        self.over(value, |flow, atom| match (atom, flow.followed(atom)) {
            (_, Some(table)) if table.is_table => table.keys.clone(),
            (_, Some(list)) => list.values(),
            (Atom::Library(item), _) if !item.api.is_harmless() => {
                flow.library_member(item, ELEMENT)
            }
            _ => flow.escape(&atom.clone().into()),
        })
    }

    /// What unpacking `value` puts at `position`.
    pub fn unpack(&mut self, value: &Value, position: usize) -> Value {
        self.over(value, |flow, atom| match flow.followed(atom) {
            Some(list) if !list.is_table => flow.held_at(list, &position.to_string()),
            _ => flow.elements(&atom.clone().into()),
        })
    }

    fn held_at(&self, collection: &Collection, key: &str) -> Value {
        match collection.slots.get(key) {
            Some(held) => held.clone().or(&collection.loose),
            None => collection.values().or(&self.missing()),
        }
    }

    /// What a key or an argument that is not there gives.
    pub fn missing(&self) -> Value {
        if self.dialect.keys_are_members {
            Atom::Inert.into()
        } else {
            Value::default()
        }
    }

    pub fn member(&mut self, object: &Value, name: &str) -> Value {
        let library = self.dialect.library;
        self.over(object, |flow, atom| match (atom, flow.followed(atom)) {
            (Atom::Library(item), _) => flow.library_member(item, name),
            (Atom::Text(_), _) if let Some(property) = library.member(TEXT_PROPERTIES, name) => {
                // The result is never longer, so no site needs to bound it.
                flow.text_property(property.api, atom)
            }
            (_, Some(held)) if flow.dialect.keys_are_members => {
                if held.slots.contains_key(name) || name.parse::<usize>().is_ok() {
                    flow.held_at(held, name)
                } else if name == "length" && !held.is_table {
                    Atom::Inert.into()
                } else {
                    flow.data_member(atom, name)
                }
            }
            _ => flow.data_member(atom, name),
        })
    }

    pub fn data_member(&mut self, object: &Atom, name: &str) -> Value {
        let is_in = |row| self.dialect.library.member(row, name).is_some();
        let is_own = || self.dialect.keys_are_members || self.program.attributes.contains(name);
        let is_harmless = is_in(DATA_MEMBERS) || (is_own() && !is_in(RESERVED));
        if !is_harmless {
            self.unproved();
        }
        self.escape(&object.clone().into())
    }

    pub fn library_member(&mut self, owner: &Item, name: &str) -> Value {
        let library = self.dialect.library;
        let of_any_module = || {
            library.member(FOREIGN, name).filter(|_| {
                owner.api == Api::Module && (owner.row != OWN || name.starts_with("__"))
            })
        };
        match library.member(&owner.row, name).or_else(of_any_module) {
            Some(item) if item.api == Api::Arguments => self.program_arguments(),
            Some(item) if item.api == Api::NewFolder && owner.row.starts_with('@') => {
                self.new_folder()
            }
            Some(item) => Atom::from(item).into(),
            None if owner.row == OWN => self.own_member(name),
            None if owner.api == Api::Environment && self.dialect.keys_are_members => {
                // Inherited members are not variables.
                self.data_member(&Atom::Data, name);
                self.trusts_data |= name.starts_with(char::is_lowercase);
                self.variable_named(&Atom::text(name).into())
            }
            None => self.data_member(&Atom::Library(owner.clone()), name),
        }
    }

    pub fn variable_named(&mut self, name: &Value) -> Value {
        let is_harmless = |name: &str| value::is_exact(name) && !is_secret_variable(name);
        if !name.texts().iter().all(|name| is_harmless(name)) {
            self.effect(Effect::Secret);
        }
        Atom::Data.into()
    }

    pub fn program_arguments(&mut self) -> Value {
        let given = self.setting.arguments;
        let keeps_places = given.iter().all(|argument| value::is_exact(argument));
        // The interpreter comes first, and in JavaScript perhaps a script after it.
        let mut elements = vec![(Slot::Position(0), Atom::text(INTERPRETER).into())];
        for (index, argument) in given.iter().enumerate() {
            for shift in 1..=1 + usize::from(self.dialect.keys_are_members) {
                let place = keeps_places.then_some(Slot::Position(index + shift));
                elements.push((place.unwrap_or(Slot::Any), Atom::text(argument).into()));
            }
        }
        self.list(ARGUMENTS, elements)
    }

    pub fn index(&mut self, object: &Value, key: &Value) -> Value {
        self.over(key, |flow, key| match key {
            Atom::Text(name) if flow.dialect.keys_are_members && value::is_exact(name) => {
                flow.member(object, name)
            }
            _ => flow.over(object, |flow, object| flow.index_one(object, key)),
        })
    }

    fn index_one(&mut self, object: &Atom, key: &Atom) -> Value {
        let is_probe = self.dialect.keys_are_members && *key != Atom::Inert;
        self.probes |= is_probe;
        let keys = Value::from(key.clone());
        match (object, self.followed(object), key) {
            (Atom::Library(item), ..) if item.api == Api::Environment => self.variable_named(&keys),
            // A type such as `list[Path]`.
            (Atom::Library(item), ..)
                if item.api.is_harmless()
                    && !self.dialect.keys_are_members
                    && !self.is_plain(&keys) =>
            {
                self.show(&keys);
                Atom::Library(Item::module(DESCRIPTION)).into()
            }
            (Atom::Library(item), ..) if !is_probe && !item.api.is_harmless() => {
                let element = self.library_member(item, ELEMENT);
                // A data frame is filtered by another. Any other key can come back in an error.
                match (key == object, element.has(object)) {
                    (true, _) => {}
                    (false, true) => self.refuse_callbacks(&keys),
                    (false, false) => _ = self.escape(&keys),
                }
                element
            }
            (_, Some(held), Atom::Text(name)) if value::is_exact(name) => self.held_at(held, name),
            (_, Some(held), _) if !is_probe => {
                let found = held.values().or(&self.missing());
                self.escape(&keys);
                found
            }
            _ => self.escape(&keys.or(&object.clone().into())),
        }
    }

    pub fn set_member(&mut self, object: &Value, name: &str, value: &Value) {
        let library = self.dialect.library;
        for atom in object.atoms() {
            match atom {
                Atom::Library(owner) => {
                    let member = library.member(&owner.row, name);
                    if member.is_none_or(|it| it.api != Api::Setting) {
                        self.unproved();
                    }
                    self.refuse_callbacks(value);
                }
                _ if self.dialect.keys_are_members => {
                    self.store(&atom.clone().into(), &Atom::text(name).into(), value);
                }
                _ => {
                    self.data_member(atom, name);
                    self.escape(value);
                }
            }
        }
    }

    pub fn store(&mut self, object: &Value, key: &Value, value: &Value) {
        for (object, key) in object
            .atoms()
            .flat_map(|it| key.atoms().map(move |key| (it, key)))
        {
            let name = match key {
                Atom::Text(name) if value::is_exact(name) => Some(&**name),
                _ => None,
            };
            let keys = Value::from(key.clone());
            let is_plain = !self.dialect.keys_are_members
                || *key == Atom::Inert
                || self.is_plain_property(object, name, value);
            match (object, self.followed(object).filter(|_| is_plain)) {
                (Atom::Library(_), _) => _ = self.unproved(),
                (Atom::Collection(site), Some(held)) => {
                    // Only a table is sure to keep a value where it was put.
                    self.put(*site, name.filter(|_| held.is_table), value);
                    let held = self.collections.entry(*site).or_default();
                    self.learnt |= held.keys.absorb(&keys);
                }
                _ => _ = self.escape(&keys.or(value).or(&object.clone().into())),
            }
        }
    }

    /// Whether storing `value` under `name` leaves a JavaScript object behaving as it did.
    fn is_plain_property(&mut self, object: &Atom, name: Option<&str>, value: &Value) -> bool {
        let library = self.dialect.library;
        let is_in = |row| name.is_none_or(|name| library.member(row, name).is_some());
        if name.is_some() && is_in(RESERVED) {
            self.unproved();
        }
        let is_method = [IMPLICIT, DATA_MEMBERS, LIST_METHODS, TEXT_METHODS]
            .into_iter()
            .any(is_in);
        let plants = is_method && value.may_be_called();
        // Data may be a prototype, whose members every object has.
        self.trusts_data |= plants || (name.is_none() && *object == Atom::Data);
        let is_position = name.is_some_and(|name| name.parse::<usize>().is_ok());
        let is_table = self.followed(object).is_some_and(|it| it.is_table);
        // A key that is not known could be `__proto__`.
        !plants && (is_position || (is_table && name.is_some()))
    }
}
