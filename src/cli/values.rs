//! Parsers for the values that several verbs take.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::engine::actor::{Actor, Role};
use crate::engine::harness::Harness;

/// One of `all`, by its name. Help and completions list the names.
pub fn one_of<T, Name>(all: &'static [T], name: fn(T) -> Name) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
    Name: Into<PossibleValue> + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(move |chosen| {
        let is_chosen = |value: &T| name(*value).into().matches(&chosen, false);
        let mut values = all.iter().copied();
        values.find(is_chosen).ok_or("it is not listed")
    })
}

pub fn harness_parser() -> impl TypedValueParser<Value = Harness> {
    one_of(Harness::ALL, Harness::name)
}

pub fn parse_agent(name: &str) -> Result<Actor, String> {
    let actor = name.parse().ok();
    let agent = actor.filter(|actor: &Actor| actor.is(Role::Agent));
    agent.ok_or_else(|| "write `agent:<id>`".into())
}
