//! The operations on lists and tables that keep known paths known.

use super::calls::Call;
use super::flow::Flow;
use super::library::{FOREIGN, ListApi};
use super::tree::Slot;
use super::values::{Atom, Site, Value};

impl Flow<'_> {
    pub fn list_call(&mut self, api: ListApi, call: &Call) -> Value {
        let positions = if api == ListApi::Pick { 1 } else { usize::MAX };
        if !call.fits(positions, "key reverse start") {
            return self.escape(&call.all());
        }
        let (subject, others) = (call.at(0), call.rest());
        let elements = match api {
            ListApi::Keys | ListApi::Values | ListApi::Items => return self.table_call(api, call),
            ListApi::Zip => {
                let columns: Vec<_> = call
                    .arguments
                    .iter()
                    .map(|it| self.elements(&it.1))
                    .collect();
                return self.list_of_tuples(call.site, columns);
            }
            ListApi::Range => {
                self.escape(&call.all());
                return self.list(call.site, vec![(Slot::Any, Atom::Inert.into())]);
            }
            _ => self.elements(&subject),
        };
        let callback = |flow: &mut Self| flow.call_back(call, &elements);
        match api {
            ListApi::Append | ListApi::Extend | ListApi::Shuffle => {
                let added = match api {
                    ListApi::Append => others.clone(),
                    ListApi::Extend => self.elements(&others),
                    _ => {
                        callback(self);
                        elements.clone()
                    }
                };
                self.add_to(&subject, &added);
                if api == ListApi::Append {
                    Atom::Inert.into()
                } else {
                    subject
                }
            }
            ListApi::Enumerate => self.list_of_tuples(call.site, [Atom::Inert.into(), elements]),
            _ => {
                let results = callback(self);
                let kept = match api {
                    ListApi::Map => results,
                    ListApi::FlatMap => {
                        self.over(&results, |flow, atom| match flow.followed(atom) {
                            Some(list) if !list.is_table => list.values(),
                            _ => atom.clone().into(),
                        })
                    }
                    ListApi::Pick => return elements,
                    ListApi::Each => return Atom::Inert.into(),
                    ListApi::Filter => self.accepted(&others).unwrap_or(elements),
                    _ => elements,
                };
                let list = self.list(call.site, vec![(Slot::Any, kept)]);
                // A slice of a string is a string.
                let is_list = subject.atoms().all(|atom| self.followed(atom).is_some());
                if is_list { list } else { self.escape(&list) }
            }
        }
    }

    /// Runs the function that sorts, filters or maps the `elements` of a call's list.
    fn call_back(&mut self, call: &Call, elements: &Value) -> Value {
        let list = call.at(0);
        // The second argument is a position, or in a comparison another element.
        let second = elements.clone().or(&Atom::Inert.into());
        let turn = Call::new([elements.clone(), second, list.clone()], (call.site.0, 2));
        self.over(&call.rest(), |flow, atom| {
            let callback = Value::from(atom.clone());
            match atom {
                Atom::Inert | Atom::Text(_) => Value::default(),
                Atom::Function(_) => flow.call(&callback, &turn),
                // What is listed leaves the list itself alone.
                Atom::Library(_) => flow.escape(&callback.or(elements)),
                _ => {
                    flow.trusts_data |= *atom == Atom::Data;
                    flow.escape(&callback.or(&list))
                }
            }
        })
    }

    /// Keeps in mind that what `reduce` builds is the program's own object, and so no prototype.
    pub fn fold_into(&mut self, call: &Call) -> Value {
        let (step, start) = (call.at(0), call.at(1));
        let data = self.escape(&start);
        let turn = Call::new([start.clone(), data.clone(), data.clone(), data], call.site);
        let built = self.call(&step, &turn).or(&start);
        let is_object = |atom: &Atom| matches!(atom, Atom::Collection(_));
        if call.arguments.len() != 2
            || !start.atoms().all(is_object)
            || !built
                .atoms()
                .all(|atom| is_object(atom) || *atom == Atom::Inert)
        {
            self.escape(&call.all());
        }
        self.escape(&built)
    }

    pub fn add_to(&mut self, lists: &Value, added: &Value) {
        for atom in lists.atoms() {
            match (atom, self.followed(atom)) {
                (Atom::Collection(site), Some(list)) if !list.is_table => {
                    self.put(*site, None, added)
                }
                _ => _ = self.escape(&added.clone().or(&atom.clone().into())),
            }
        }
    }

    /// The values that pass `tests`, if each is a function of the program that says so.
    fn accepted(&self, tests: &Value) -> Option<Value> {
        let accepted = |test: &Atom| match test {
            Atom::Function(scope) => self.functions.get(scope)?.accepted.clone(),
            _ => None,
        };
        tests.atoms().map(accepted).collect()
    }

    fn table_call(&mut self, api: ListApi, call: &Call) -> Value {
        self.over(&call.at(0), |flow, atom| {
            let Some(table) = flow.followed(atom).filter(|it| it.is_table) else {
                // A module's names give nothing away.
                let is_module = matches!(atom, Atom::Library(item) if item.row == FOREIGN);
                let hidden = is_module && api == ListApi::Keys;
                return flow.escape(&if hidden { Atom::Data } else { atom.clone() }.into());
            };
            let (keys, values) = (table.keys.clone(), table.values());
            match api {
                ListApi::Keys => flow.list(call.site, vec![(Slot::Any, keys)]),
                ListApi::Values => flow.list(call.site, vec![(Slot::Any, values)]),
                _ => flow.list_of_tuples(call.site, [keys, values]),
            }
        })
    }

    pub fn list_of_tuples(&mut self, site: Site, parts: impl IntoIterator<Item = Value>) -> Value {
        let tuple = self.list((site.0, 1), Call::new(parts, site).arguments);
        self.list(site, vec![(Slot::Any, tuple)])
    }
}
