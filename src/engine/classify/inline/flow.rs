//! Runs a program over sets of values, again and again until nothing new is learnt.
//!
//! The proof rests on one rule: a value is either followed, or has [escaped](Flow::escape) into
//! [`Atom::Data`], and only what is harmless may escape. So every use of a power is seen, with all
//! that its arguments may be.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::library::{Api, BUILT_IN, Item};
use super::tree::{Expr, Function, GLOBAL, Name, Part, Program, Slot, Target};
use super::values::{Atom, Collection, Site, Value};
use super::{Dialect, Effect, Setting};
use crate::engine::classify::value::{self, STAR, TOKEN};

/// Each round carries a value one call or one turn of a loop further.
const MAX_ROUNDS: usize = 48;

type Variable<'p> = (usize, &'p str);

/// What is known of one of the program's functions, over all its calls.
#[derive(Default)]
pub struct Summary {
    pub passed: BTreeMap<Slot, Value>,
    /// How many arguments the calls give by position.
    pub counts: BTreeSet<usize>,
    pub returned: Value,
    /// For a test of one argument, the arguments that can pass it.
    pub accepted: Option<Value>,
    pub escaped: bool,
}

pub struct Flow<'p> {
    pub program: &'p Program,
    pub dialect: &'p Dialect,
    pub setting: &'p Setting<'p>,
    pub effects: Vec<Effect>,
    pub collections: FxHashMap<Site, Collection>,
    pub functions: FxHashMap<usize, Summary>,
    /// The strings that each site has made, and how often they grew.
    pub strings: FxHashMap<Site, (Value, u8)>,
    /// This round has learnt something.
    pub learnt: bool,
    /// JavaScript reads by a key that could be `constructor`, so its data may hold `Function`.
    pub probes: bool,
    /// It calls data, or leaves data where it could be called. That is harmless unless it `probes`.
    pub trusts_data: bool,
    /// The files that are opened to be replaced, and whether anything is ever written to one.
    pub truncated: BTreeSet<String>,
    pub writes_content: bool,
    /// `print` may write to a file that is edited in place.
    pub prints_to_file: bool,
    steps: usize,
    late: bool,
    function: usize,
    /// The variables at this point of the program.
    now: FxHashMap<Variable<'p>, Value>,
    /// Each assignment of this round, with the value that it replaced.
    trail: Vec<(Variable<'p>, Value)>,
    /// All that a variable is ever assigned, and what of that is assigned by other functions.
    ever: FxHashMap<Variable<'p>, Value>,
    from_afar: FxHashMap<Variable<'p>, Value>,
    /// What each loop hands on to its next turn.
    carried: FxHashMap<Site, BTreeMap<Variable<'p>, Value>>,
}

/// All that `program` may do.
pub fn effects(program: &Program, dialect: &Dialect, setting: &Setting<'_>) -> Vec<Effect> {
    let mut flow = Flow {
        program,
        dialect,
        setting,
        effects: Vec::new(),
        collections: FxHashMap::default(),
        functions: FxHashMap::default(),
        strings: FxHashMap::default(),
        learnt: true,
        probes: false,
        trusts_data: false,
        truncated: BTreeSet::new(),
        writes_content: false,
        prints_to_file: false,
        steps: 0,
        late: false,
        function: GLOBAL,
        now: FxHashMap::default(),
        trail: Vec::new(),
        ever: FxHashMap::default(),
        from_afar: FxHashMap::default(),
        carried: FxHashMap::default(),
    };
    for _ in 0..MAX_ROUNDS {
        if flow.late || !std::mem::take(&mut flow.learnt) {
            break;
        }
        flow.now.clear();
        flow.trail.clear();
        flow.eval(&program.body);
    }
    // An open file is taken for a number, but its text holds its name.
    let may_spell_a_file = !dialect.keys_are_members
        && (flow.effects.iter())
            .any(|it| matches!(it, Effect::Shell(line) if line.contains(TOKEN)))
        && (flow.effects.iter()).any(|it| matches!(it, Effect::Path(..)));
    if flow.learnt || flow.late || may_spell_a_file || (flow.probes && flow.trusts_data) {
        flow.unproved();
    }
    if !flow.writes_content {
        flow.effects
            .extend(flow.truncated.into_iter().map(Effect::Empty));
    }
    flow.effects
}

pub fn site<T>(node: &T) -> Site {
    (std::ptr::from_ref(node).addr(), 0)
}

impl<'p> Flow<'p> {
    pub fn effect(&mut self, effect: Effect) {
        if !self.effects.contains(&effect) {
            self.effects.push(effect);
        }
    }

    pub fn unproved(&mut self) -> Value {
        self.effect(Effect::Unproved);
        Atom::Data.into()
    }

    /// Counts a step, and now and then looks at the clock.
    pub fn is_late(&mut self) -> bool {
        self.steps += 1;
        self.late |= self.steps.is_multiple_of(64) && (self.setting.out_of_time)();
        self.late
    }

    pub fn eval(&mut self, expr: &'p Expr) -> Value {
        if self.is_late() {
            return self.unproved();
        }
        match expr {
            Expr::Inert | Expr::Leave => Atom::Inert.into(),
            Expr::Text(text) => Atom::text(text).into(),
            Expr::Name(name) => self.read(name),
            Expr::Import(module, member) => self.import(module, member.as_deref()),
            Expr::Member(object, name) => {
                let object = self.eval(object);
                self.member(&object, name)
            }
            Expr::Index(object, key) => {
                let (object, key) = (self.eval(object), self.eval(key));
                self.index(&object, &key)
            }
            Expr::Call(callee, arguments) => self.call_expression(callee, arguments, site(expr)),
            Expr::Apply(api, operands) => {
                let operands: Vec<_> = operands.iter().map(|it| self.eval(it)).collect();
                self.operator(*api, operands, site(expr))
            }
            Expr::List(elements) => {
                let elements = self.arguments(elements);
                self.list(site(expr), elements)
            }
            Expr::Table(entries) => {
                let table = self.table(site(expr));
                for (key, value) in entries {
                    let (key, value) = (self.eval(key), self.eval(value));
                    self.store(&table, &key, &value);
                }
                table
            }
            Expr::Element(of) => {
                let of = self.eval(of);
                self.elements(&of)
            }
            Expr::Function(function) => self.maybe(|flow| flow.define(function)),
            Expr::Assign(target, value) => {
                let value = self.eval(value);
                self.assign(target, &value);
                value
            }
            Expr::Unbind(name) => {
                self.write(name, self.initial(self.variable(name)));
                Atom::Inert.into()
            }
            Expr::Block(steps) => steps.iter().fold(Atom::Inert.into(), |_, it| self.eval(it)),
            Expr::Maybe(body) => self.maybe(|flow| flow.eval(body)),
            Expr::Unordered(body) => self.unordered(body),
            Expr::Loop(body) => self.repeat(body),
            Expr::If(parts) => self.branch(parts),
            Expr::And(sides) | Expr::Or(sides) => {
                let [left, right] = &**sides;
                self.eval(left).or(&self.maybe(|flow| flow.eval(right)))
            }
            Expr::Not(operand) => {
                self.eval(operand);
                Atom::Inert.into()
            }
            Expr::Return(value) => {
                let value = self.eval(value);
                let summary = self.functions.entry(self.function).or_default();
                self.learnt |= summary.returned.absorb(&value);
                value
            }
            Expr::Unknown(parts) => {
                parts.iter().for_each(|part| _ = self.eval(part));
                self.unproved()
            }
        }
    }

    pub fn arguments(&mut self, arguments: &'p [(Slot, Expr)]) -> Vec<(Slot, Value)> {
        (arguments.iter())
            .map(|(slot, argument)| (slot.clone(), self.eval(argument)))
            .collect()
    }

    fn variable(&self, name: &'p Name) -> Variable<'p> {
        (self.program.home_of(name), &name.text)
    }

    /// Whether `name` is used by a function other than its own, which may run at any time.
    fn is_afar(&self, name: &Name) -> bool {
        let program = self.program;
        program.function_of(name.scope) != program.function_of(program.home_of(name))
    }

    /// What a variable is before it is assigned.
    fn initial(&self, (scope, name): Variable<'p>) -> Value {
        let is_declared =
            (self.program.scopes.get(scope)).is_some_and(|it| it.declared.contains(name));
        let built_in = (scope == GLOBAL).then(|| self.dialect.library.member(BUILT_IN, name));
        match built_in.flatten() {
            Some(item) => Atom::from(item).into(),
            None if is_declared => Value::default(),
            None => Atom::Library(Item::new(name, Api::Never)).into(),
        }
    }

    fn current(&self, variable: Variable<'p>) -> Value {
        (self.now.get(&variable).cloned()).unwrap_or_else(|| self.initial(variable))
    }

    fn set(&mut self, variable: Variable<'p>, value: Value) {
        self.trail.push((variable, self.current(variable)));
        self.now.insert(variable, value);
    }

    fn read(&mut self, name: &'p Name) -> Value {
        let variable = self.variable(name);
        let others = if self.is_afar(name) {
            &self.ever
        } else {
            &self.from_afar
        };
        let others = others.get(&variable).cloned().unwrap_or_default();
        let value = self.current(variable).or(&others);
        if (value.atoms()).any(|atom| matches!(atom, Atom::Library(item) if item.api == Api::Never))
        {
            return self.unproved();
        }
        value
    }

    fn write(&mut self, name: &'p Name, mut value: Value) {
        let variable = self.variable(name);
        // JavaScript ignores an assignment to a built-in that is read-only.
        if self.dialect.keys_are_members
            && variable.0 == GLOBAL
            && let Some(item) = self.dialect.library.member(BUILT_IN, &name.text)
        {
            value.absorb(&Atom::Library(item).into());
        }
        self.learnt |= self.ever.entry(variable).or_default().absorb(&value);
        if self.is_afar(name) {
            self.learnt |= self.from_afar.entry(variable).or_default().absorb(&value);
        }
        self.set(variable, value);
    }

    fn assign(&mut self, target: &'p Target, value: &Value) {
        match target {
            Target::Name(name) => self.write(name, value.clone()),
            Target::Member(object, name) => {
                let object = self.eval(object);
                self.set_member(&object, name, value);
            }
            Target::Index(object, key) => {
                let (object, key) = (self.eval(object), self.eval(key));
                self.store(&object, &key, value);
            }
            Target::Parts(parts) => {
                for (part, target) in parts {
                    let picked = match part {
                        Part::Position(position) => self.unpack(value, *position),
                        Part::Member(name) => self.member(value, name),
                        Part::Other => self.escape(value),
                    };
                    self.assign(target, &picked);
                }
            }
            Target::Default(target, default) => {
                let value = self.maybe(|flow| flow.eval(default)).or(value);
                self.assign(target, &value);
            }
            Target::Unknown => _ = self.unproved(),
        }
    }

    /// Runs code that may stop anywhere, after which a variable is anything that it was meanwhile.
    fn maybe(&mut self, run: impl FnOnce(&mut Self) -> Value) -> Value {
        let start = self.trail.len();
        let value = run(self);
        for (variable, earlier) in self.trail.iter().skip(start) {
            self.now.entry(*variable).or_default().absorb(earlier);
        }
        value
    }

    fn unordered(&mut self, body: &'p Expr) -> Value {
        let start = self.trail.len();
        let value = self.maybe(|flow| flow.eval(body));
        for (variable, _) in self.trail.iter().skip(start) {
            let held = self.current(*variable);
            self.learnt |= self.from_afar.entry(*variable).or_default().absorb(&held);
        }
        value
    }

    fn repeat(&mut self, body: &'p Expr) -> Value {
        let start = self.trail.len();
        let mut carried = self.carried.remove(&site(body)).unwrap_or_default();
        for (variable, value) in &carried {
            self.set(*variable, self.current(*variable).or(value));
        }
        self.maybe(|flow| flow.eval(body));
        let assigned: BTreeSet<_> = self.trail.iter().skip(start).map(|it| it.0).collect();
        for variable in assigned {
            let value = self.current(variable);
            self.learnt |= carried.entry(variable).or_default().absorb(&value);
        }
        self.carried.insert(site(body), carried);
        Atom::Inert.into()
    }

    fn branch(&mut self, [test, then, otherwise]: &'p [Expr; 3]) -> Value {
        let start = self.trail.len();
        self.eval(test);
        // A test that assigns says nothing of the variables as they are after it.
        let test = (self.trail.len() == start).then_some(test);
        let mut arm = |arm: &'p Expr, truth| {
            self.maybe(|flow| {
                test.inspect(|test| flow.assume(test, truth));
                flow.eval(arm)
            })
        };
        let value = arm(then, true).or(&arm(otherwise, false));
        if then.leaves() && matches!(otherwise, Expr::Block(steps) if steps.is_empty()) {
            test.inspect(|test| self.assume(test, false));
        }
        value
    }

    /// Narrows a name from a folder's listing by a test of how it ends.
    fn assume(&mut self, test: &'p Expr, truth: bool) {
        match (test, truth) {
            (Expr::Not(inner), _) => self.assume(inner, !truth),
            (Expr::And(sides), true) | (Expr::Or(sides), false) => {
                sides.iter().for_each(|side| self.assume(side, truth));
            }
            (_, true) => {
                let Some((name, endings)) = tested_endings(test) else {
                    return;
                };
                let narrow = |atom: &Atom| match atom {
                    // The ending could overlap anything that stands before the wildcard.
                    Atom::Text(text)
                        if value::file_name(text).chars().eq([STAR]) && !text.ends_with('/') =>
                    {
                        (endings.iter())
                            .map(|ending| Value::from(Atom::text(&format!("{text}{ending}"))))
                            .collect()
                    }
                    other => Value::from(other.clone()),
                };
                let variable = self.variable(name);
                self.set(
                    variable,
                    self.current(variable).atoms().map(narrow).collect(),
                );
            }
            _ => {}
        }
    }

    /// Runs a function's body for all its calls at once.
    fn define(&mut self, function: &'p Function) -> Value {
        let outer = std::mem::replace(&mut self.function, function.scope);
        let summary = self.functions.entry(function.scope).or_default();
        let (passed, escaped) = (summary.passed.clone(), summary.escaped);
        let fewest = summary.counts.first().copied();
        let unseen = if escaped {
            let returned = summary.returned.clone();
            self.escape(&returned)
        } else {
            Value::default()
        };
        for (position, parameter) in function.parameters.iter().enumerate() {
            let keyword = bound_name(parameter).map(|name| Slot::Keyword(name.text.clone()));
            let slots = [Slot::Position(position), Slot::Any]
                .into_iter()
                .chain(keyword);
            let given: Value = slots
                .filter_map(|slot| passed.get(&slot).cloned())
                .collect();
            let is_left_out = fewest.is_some_and(|count| count <= position)
                && !matches!(parameter, Target::Default(..));
            let absent = if is_left_out {
                self.missing()
            } else {
                Value::default()
            };
            self.assign(parameter, &given.or(&unseen).or(&absent));
        }
        for gatherer in &function.gatherers {
            let gathered = self.escape(&passed.values().cloned().collect());
            self.assign(gatherer, &gathered);
        }
        let start = self.trail.len();
        self.eval(&function.body);
        if let (Expr::Return(test), [parameter]) = (&function.body, function.parameters.as_slice())
            && let Some(name) = bound_name(parameter).filter(|_| self.trail.len() == start)
        {
            self.assume(test, true);
            let accepted = self.current(self.variable(name));
            let summary = self.functions.entry(function.scope).or_default();
            self.learnt |= summary.accepted.get_or_insert_default().absorb(&accepted);
        }
        if !function.body.leaves() {
            let summary = self.functions.entry(function.scope).or_default();
            self.learnt |= summary.returned.absorb(&Atom::Inert.into());
        }
        self.function = outer;
        Atom::Function(function.scope).into()
    }
}

fn bound_name(target: &Target) -> Option<&Name> {
    match target {
        Target::Name(name) => Some(name),
        Target::Default(target, _) => bound_name(target),
        _ => None,
    }
}

/// The variable and the endings of a test such as `name.endswith(('.js', '.ts'))`.
fn tested_endings<'p>(test: &'p Expr) -> Option<(&'p Name, Vec<&'p str>)> {
    let Expr::Call(callee, arguments) = test else {
        return None;
    };
    let (Expr::Member(object, method), [(_, endings)]) = (&**callee, arguments.as_slice()) else {
        return None;
    };
    let object = match &**object {
        Expr::Member(path, part) if part == "name" => path,
        other => other,
    };
    let ending = |expr: &'p Expr| match expr {
        Expr::Text(text) if !text.contains('/') => Some(text.as_str()),
        _ => None,
    };
    let endings = match endings {
        // JavaScript would join a list into one string.
        Expr::List(several) if method == "endswith" => {
            several.iter().map(|it| ending(&it.1)).collect()
        }
        one => ending(one).map(|ending| vec![ending]),
    };
    match object {
        Expr::Name(name) if method.eq_ignore_ascii_case("endswith") => Some((name, endings?)),
        _ => None,
    }
}
