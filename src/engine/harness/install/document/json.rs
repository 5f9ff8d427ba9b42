//! Edits JSON through its concrete syntax tree.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Map, Value};

use super::align;

/// What is accepted beyond plain JSON. Each step includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Leniency {
    None,
    Comments,
    TrailingCommas,
}

fn tree(text: &str, leniency: Leniency) -> Result<CstRootNode, String> {
    let options = ParseOptions {
        allow_comments: leniency >= Leniency::Comments,
        allow_trailing_commas: leniency >= Leniency::TrailingCommas,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    CstRootNode::parse(text, &options).map_err(|error| error.to_string())
}

pub(super) fn parse(text: &str, leniency: Leniency) -> Result<Value, String> {
    Ok(tree(text, leniency)?.to_serde_value().unwrap_or_default())
}

pub(super) fn rewrite(text: &str, wanted: &Value) -> Result<String, String> {
    let root = tree(text, Leniency::TrailingCommas)?;
    if !root.value().is_some_and(|node| reconcile(&node, wanted)) {
        root.set_value(input(wanted));
    }
    let is_one_line = text.trim().lines().count() == 1 && text.contains(':');
    if is_one_line && tree(text, Leniency::None).is_ok() {
        return Ok(text.replace(text.trim(), &joined(&root.to_string(), text)));
    }
    Ok(root.to_string())
}

/// The tree spreads what it edits over lines. This puts it on one again, spaced as `model` is.
fn joined(spread: &str, model: &str) -> String {
    let is_padded = model.trim_start().starts_with("{ ");
    let is_spaced = model
        .split_once(':')
        .is_some_and(|(_, rest)| rest.starts_with(' '));
    let mut joined = String::new();
    for line in spread.lines().map(str::trim).filter(|it| !it.is_empty()) {
        let is_at_a_brace = joined.ends_with('{') || line.starts_with('}');
        if (is_spaced && joined.ends_with(',')) || (is_padded && is_at_a_brace) {
            joined.push(' ');
        }
        joined.push_str(line);
    }
    joined
}

/// Makes `node` say `wanted` in place. False when it has to be replaced whole.
fn reconcile(node: &CstNode, wanted: &Value) -> bool {
    match (wanted, node.as_object(), node.as_array()) {
        _ if node.to_serde_value().as_ref() == Some(wanted) => {}
        (Value::Object(wanted), Some(object), _) => reconcile_object(&object, wanted),
        (Value::Array(wanted), _, Some(array)) => reconcile_array(&array, wanted),
        _ => return false,
    }
    true
}

fn reconcile_object(object: &CstObject, wanted: &Map<String, Value>) {
    let mut seen = Vec::new();
    // Of a repeated key only the last counts, so the others are left alone.
    for property in object.properties().into_iter().rev() {
        let Some(name) = property.decoded_name().filter(|name| !seen.contains(name)) else {
            continue;
        };
        match wanted.get(&name) {
            None => property.remove(),
            Some(value) if property.value().is_some_and(|node| reconcile(&node, value)) => {}
            Some(value) => property.set_value(input(value)),
        }
        seen.push(name);
    }
    for (name, value) in wanted.iter().filter(|(name, _)| !seen.contains(name)) {
        object.append(name, input(value));
    }
}

fn reconcile_array(array: &CstArray, wanted: &[Value]) {
    let elements = array.elements();
    let value = |node: &CstNode| node.to_serde_value().unwrap_or_default();
    let (fates, added) = align(&elements.iter().map(value).collect::<Vec<_>>(), wanted);
    for (index, (element, fate)) in elements.into_iter().zip(fates).enumerate().rev() {
        if !fate.is_some_and(|value| reconcile(&element, value)) {
            element.remove();
            if let Some(value) = fate {
                array.insert(index, input(value));
            }
        }
    }
    for value in added {
        array.append(input(value));
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            let field = |(name, value): (&String, _)| (name.clone(), input(value));
            CstInputValue::Object(fields.iter().map(field).collect())
        }
    }
}
