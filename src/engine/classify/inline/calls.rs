//! What a call does, by what is called.

use super::Effect;
use super::flow::Flow;
use super::library::{
    Api, COMPARED, DATA_MEMBERS, ENTERED, Item, LIST_METHODS, ListApi, OWN, TEXT_METHODS,
};
use super::tree::{Expr, Slot};
use super::values::{Atom, Site, Value};
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, listed};

/// What Python's file functions call their first and second arguments.
const PATH_KEYWORDS: &[&str] = &[
    "file files filename path pathname name src top database",
    "dst data pattern",
];

/// The arguments of one call.
#[derive(Clone)]
pub struct Call {
    pub arguments: Vec<(Slot, Value)>,
    pub site: Site,
}

impl Call {
    pub fn new(values: impl IntoIterator<Item = Value>, site: Site) -> Self {
        let place = |(position, value)| (Slot::Position(position), value);
        Self {
            arguments: values.into_iter().enumerate().map(place).collect(),
            site,
        }
    }

    /// All that the argument at `position` may be.
    pub fn at(&self, position: usize) -> Value {
        self.those(|slot| [Slot::Position(position), Slot::Any].contains(slot))
    }

    pub fn those(&self, wanted: impl Fn(&Slot) -> bool) -> Value {
        let chosen = self.arguments.iter().filter(|(slot, _)| wanted(slot));
        chosen.map(|(_, value)| value.clone()).collect()
    }

    pub fn all(&self) -> Value {
        self.those(|_| true)
    }

    /// Every argument but the first.
    pub fn rest(&self) -> Value {
        self.those(|slot| *slot != Slot::Position(0))
    }

    /// Whether it has at most `positions` plain arguments, and no keyword but the `keywords`.
    pub fn fits(&self, positions: usize, keywords: &str) -> bool {
        self.arguments.iter().all(|(slot, _)| match slot {
            Slot::Position(position) => *position < positions,
            Slot::Keyword(keyword) => listed(keywords, keyword),
            Slot::Any => false,
        })
    }

    /// The same call, with each of the keywords in `names` at the position of its list.
    pub fn placed(&self, names: &[&str]) -> Self {
        let mut call = self.clone();
        for (slot, _) in &mut call.arguments {
            if let Slot::Keyword(keyword) = slot
                && let Some(position) = names.iter().position(|it| listed(it, keyword))
            {
                *slot = Slot::Position(position);
            }
        }
        call
    }

    fn on(&self, receiver: &Atom) -> Self {
        let shifted = self.arguments.iter().map(|(slot, value)| match slot {
            Slot::Position(position) => (Slot::Position(position + 1), value.clone()),
            _ => (slot.clone(), value.clone()),
        });
        let first = (Slot::Position(0), receiver.clone().into());
        Self {
            arguments: [first].into_iter().chain(shifted).collect(),
            site: self.site,
        }
    }
}

impl<'p> Flow<'p> {
    pub fn call_expression(
        &mut self,
        callee: &'p Expr,
        arguments: &'p [(Slot, Expr)],
        site: Site,
    ) -> Value {
        let (target, method) = match callee {
            Expr::Member(object, method) => (self.eval(object), Some(method)),
            _ => (self.eval(callee), None),
        };
        let arguments = self.arguments(arguments);
        let call = Call { arguments, site };
        self.note_content(method, &call);
        match method {
            Some(method) => self.over(&target, |flow, atom| flow.method(atom, method, &call)),
            None => self.call(&target, &call),
        }
    }

    /// An operator never calls its operands, whatever else it does with them.
    pub fn operator(&mut self, api: Api, operands: Vec<Value>, site: Site) -> Value {
        let call = Call::new(operands, site);
        match api {
            Api::Pure => self.escape(&call.all()),
            Api::Test => self
                .over(&call.all(), |flow, operand| match operand {
                    Atom::Library(item)
                        if let Some(result) = flow.dialect.library.member(&item.row, COMPARED) =>
                    {
                        Atom::Library(result).into()
                    }
                    _ => Atom::Inert.into(),
                })
                .or(&Atom::Inert.into()),
            Api::Enter => self.over(&call.all(), |flow, atom| match atom {
                Atom::Library(item)
                    if flow.dialect.library.member(&item.row, ENTERED).is_some() =>
                {
                    flow.library_member(item, ENTERED)
                }
                other => other.clone().into(),
            }),
            _ => self.apply(api, &call),
        }
    }

    pub fn call(&mut self, callee: &Value, call: &Call) -> Value {
        self.over(callee, |flow, atom| match atom {
            Atom::Function(scope) => {
                let summary = flow.functions.entry(*scope).or_default();
                for (slot, value) in &call.arguments {
                    flow.learnt |= summary
                        .passed
                        .entry(slot.clone())
                        .or_default()
                        .absorb(value);
                }
                let placed = call
                    .arguments
                    .iter()
                    .filter(|it| matches!(it.0, Slot::Position(_)));
                flow.learnt |= summary.counts.insert(placed.count());
                summary.returned.clone()
            }
            Atom::Library(item) if item.row == OWN => flow.own_call(call),
            Atom::Library(item) => {
                let Some(handle) = item.gives else {
                    return flow.apply(item.api, call);
                };
                match item.api {
                    Api::Number | Api::Test => flow.refuse_callbacks(&call.all()),
                    // `inspect.signature` has a keyword that runs annotations.
                    Api::Show if !call.fits(3, "") => _ = flow.unproved(),
                    api => _ = flow.apply(api, call),
                }
                // A stream calls back with itself as `this`, and reads options that may be inherited.
                flow.trusts_data = true;
                let is_own = |atom: &Atom| matches!(atom, Atom::Function(_));
                if item.api == Api::Calls && !call.rest().atoms().all(is_own) {
                    flow.unproved();
                }
                Atom::Library(Item::module(handle)).into()
            }
            _ => {
                flow.trusts_data |= *atom == Atom::Data;
                flow.escape(&call.all())
            }
        })
    }

    fn method(&mut self, receiver: &Atom, name: &str, call: &Call) -> Value {
        let library = self.dialect.library;
        let api_in = |row| library.member(row, name).map(|item| item.api);
        let has_methods = |is_table: bool| !(is_table && self.dialect.keys_are_members);
        let is_list = self
            .followed(receiver)
            .is_some_and(|it| has_methods(it.is_table));
        match receiver {
            // `import()` is taken for the module itself.
            Atom::Library(item)
                if item.api == Api::Module && name == "then" && self.dialect.keys_are_members =>
            {
                let result = self.call(
                    &call.at(0),
                    &Call::new([receiver.clone().into()], call.site),
                );
                return self.escape(&result.or(&call.rest()));
            }
            Atom::Library(item)
                if !item.api.is_harmless() || library.member(&item.row, name).is_some() =>
            {
                let callee = self.library_member(item, name);
                return self.call(&callee, call);
            }
            _ if let Some(own) = self.own_method(receiver, name) => return self.call(&own, call),
            _ if is_list && let Some(api) = api_in(LIST_METHODS) => {
                return self.apply(api, &call.on(receiver));
            }
            _ if api_in(TEXT_METHODS) == Some(Api::Bare) => {
                self.escape(&receiver.clone().into());
                return self.apply(Api::Bare, call);
            }
            // Data may be a path too.
            _ if let Some(api) = api_in(TEXT_METHODS)
                && (matches!(receiver, Atom::Text(_)) || !api.is_harmless()) =>
            {
                return self.apply(api, &call.on(receiver));
            }
            _ => {}
        }
        let api = api_in(DATA_MEMBERS).or(api_in(LIST_METHODS));
        if api == Some(Api::Fold) {
            self.data_member(receiver, name);
            return self.fold_into(call);
        }
        let calls_back = matches!(api, Some(Api::Calls | Api::List(_)))
            && !matches!(api, Some(Api::List(ListApi::Append | ListApi::Copy)));
        self.trusts_data |= api.is_none() || (calls_back && call.all().has(&Atom::Data));
        self.data_member(receiver, name);
        self.escape(&call.all())
    }

    /// A JavaScript object's own method, if it cannot make use of `this`.
    fn own_method(&self, receiver: &Atom, name: &str) -> Option<Value> {
        let object = self
            .followed(receiver)
            .filter(|_| self.dialect.keys_are_members)?;
        Some(object.slots.get(name)?.clone().or(&object.loose)).filter(|it| !it.has(&Atom::Data))
    }

    pub fn apply(&mut self, api: Api, call: &Call) -> Value {
        let keywords = || call.those(|slot| matches!(slot, Slot::Keyword(_)));
        match api {
            Api::Text(api) => self.text_call(api, call),
            Api::File(api) => self.file_call(api, &call.placed(PATH_KEYWORDS)),
            Api::List(api) => self.list_call(api, call),
            Api::Pure | Api::Calls | Api::Plants => {
                self.trusts_data |= match api {
                    Api::Pure => call.rest().has(&Atom::Data),
                    Api::Calls => call.all().has(&Atom::Data),
                    _ => true,
                };
                self.escape(&call.all())
            }
            Api::Number => {
                self.escape(&call.all());
                Atom::Inert.into()
            }
            Api::Show => {
                self.show(&call.all());
                self.escape(&keywords())
            }
            Api::Test => Atom::Inert.into(),
            Api::Variable if call.fits(2, "default") => {
                self.escape(&call.rest());
                self.variable_named(&call.at(0))
            }
            Api::Require => self.over(&call.at(0), |flow, module| match module {
                Atom::Text(module) if call.fits(1, "") => flow.import(module, None),
                _ => flow.unproved(),
            }),
            Api::Attribute if call.fits(3, "") => {
                let found = self.over(&call.at(1), |flow, name| match name {
                    Atom::Text(name) if value::is_exact(name) => flow.member(&call.at(0), name),
                    _ => flow.unproved(),
                });
                found.or(&call.at(2))
            }
            Api::Command | Api::Shell => {
                self.start_command(&call.placed(&["args"]), api == Api::Shell)
            }
            Api::Spawn => self.start_program(call),
            Api::SearchPath if call.fits(2, "") => {
                for folder in call.all().texts() {
                    self.effect(Effect::SearchPath(folder.to_string()));
                }
                Atom::Inert.into()
            }
            Api::Sql if call.fits(2, "") => {
                for query in call.at(0).texts() {
                    self.effect(Effect::Sql(query.to_string()));
                }
                self.escape(&call.all())
            }
            Api::Compile => {
                for file in call.placed(&["source", "filename"]).at(1).texts() {
                    self.effect(Effect::Path(file.to_string(), Access::Read));
                }
                self.escape(&call.all())
            }
            Api::Fetch if call.fits(1, "timeout") => {
                for url in call.at(0).texts() {
                    // A part that is not known could be local data.
                    if !value::is_exact(&url) || !listed("http://* https://*", &url) {
                        return self.unproved();
                    }
                    self.effect(Effect::Fetch(url.to_string()));
                }
                self.escape(&call.all())
            }
            Api::NewFolder
                if call.fits(0, "prefix suffix")
                    && (call.all().texts().iter()).all(|it| {
                        it.chars()
                            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
                    }) =>
            {
                self.new_folder()
            }
            Api::Format if call.at(0).texts().iter().all(|it| has_plain_fields(it)) => {
                self.escape(&call.all())
            }
            Api::Replace
                if call.fits(1, "year month day hour minute second microsecond tzinfo")
                    || call
                        .arguments
                        .iter()
                        .any(|(slot, _)| *slot == Slot::Position(2)) =>
            {
                self.escape(&call.all())
            }
            Api::Bare if call.arguments.is_empty() => Atom::Data.into(),
            _ => self.unproved(),
        }
    }
}

/// Whether no field of a Python format string goes on to an attribute.
fn has_plain_fields(format: &str) -> bool {
    let is_plain = |field: &str| {
        let name = field.split([':', '}', '!']).next().unwrap_or_default();
        !name.contains(['.', '['])
    };
    value::is_exact(format) && format.split('{').skip(1).all(is_plain)
}
