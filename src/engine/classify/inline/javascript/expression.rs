//! Translates JavaScript's expressions.

use tree_sitter::Node;

use super::{Binding, JavaScript, positions};
use crate::engine::classify::inline::library::{Api, TextApi};
use crate::engine::classify::inline::source::{
    Translator, children, has_token, literal, numbered, position,
};
use crate::engine::classify::inline::tree::{Expr, Slot};
use crate::engine::classify::value::listed;

impl<'t> JavaScript<'t> {
    pub fn expression(&mut self, node: Node<'_>) -> Option<Expr> {
        let text = self.source.text(node);
        Some(match node.kind() {
            "identifier" | "shorthand_property_identifier" | "undefined" => {
                Expr::Name(self.source.name(self.word(node)?))
            }
            "number" | "true" | "false" | "null" => Expr::Inert,
            // An object of its own, which cannot be called.
            "regex" => Expr::Table(Vec::new()),
            "this" | "super" if self.in_class => Expr::data(Vec::new()),
            "string" => literal(text.get(1..text.len().checked_sub(1)?)?),
            "template_string" => {
                let piece = |part: Node<'_>| match part.kind() {
                    "template_substitution" => self.inside(part),
                    _ => literal(self.source.text(part)),
                };
                let start = [Expr::Text(String::new())].into_iter();
                Expr::Apply(
                    Api::Text(TextApi::Concat),
                    start.chain(children(node).into_iter().map(piece)).collect(),
                )
            }
            "parenthesized_expression" | "sequence_expression" | "await_expression" => {
                self.inside(node)
            }
            "member_expression" => {
                let name = self.word(node.child_by_field_name("property")?)?;
                self.field(node, "object").member(name)
            }
            "subscript_expression" => {
                let object = self.field(node, "object");
                Expr::Index(
                    object.into(),
                    self.key(node.child_by_field_name("index")?).into(),
                )
            }
            "call_expression" | "new_expression" => self.call(node)?,
            "array" if positions(node).enumerate().all(|(count, it)| count == it.0) => {
                Expr::List(self.entries(node))
            }
            "object" => self.object(node),
            "arrow_function" => self.function(node),
            "function_expression" | "generator_function" => {
                self.scoped(|it| it.declaration(node, Self::plain_function))
            }
            "class" => self.scoped(|it| it.declaration(node, Self::class)),
            "ternary_expression" => Expr::If(
                ["condition", "consequence", "alternative"]
                    .map(|it| self.field(node, it))
                    .into(),
            ),
            "binary_expression" => {
                let sides = [self.field(node, "left"), self.field(node, "right")];
                operation(self.source.field(node, "operator"), sides)
            }
            "unary_expression" => self.unary(node)?,
            "assignment_expression" | "augmented_assignment_expression" | "update_expression" => {
                self.assignment(node)?
            }
            "yield_expression" if has_token(node, "*") => {
                Expr::Element(self.inside(node).into()).yielded()
            }
            "yield_expression" => self.inside(node).yielded(),
            _ => return None,
        })
    }

    /// A name without escapes, which could spell another.
    pub fn word(&self, node: Node<'_>) -> Option<&'t str> {
        Some(self.source.text(node)).filter(|text| !text.contains('\\'))
    }

    pub fn key(&mut self, node: Node<'_>) -> Expr {
        position(self.source.text(node)).unwrap_or_else(|| self.expr(node))
    }

    /// The key of an entry in an object or its pattern.
    pub fn property(&mut self, node: Node<'_>) -> Expr {
        match node.kind() {
            "computed_property_name" => self.inside(node),
            "string" | "number" => self.key(node),
            _ => (self.word(node)).map_or(Expr::Unknown(Vec::new()), |name| {
                Expr::Text(name.to_owned())
            }),
        }
    }

    fn call(&mut self, node: Node<'_>) -> Option<Expr> {
        let mut callee = node
            .child_by_field_name("function")
            .or(node.child_by_field_name("constructor"))?;
        let arguments = match node.child_by_field_name("arguments") {
            Some(list) if list.kind() == "arguments" => self.entries(list),
            Some(_) => return None,
            None => Vec::new(),
        };
        if callee.kind() == "import" {
            let [(Slot::Position(0), module)] = <[_; 1]>::try_from(arguments).ok()? else {
                return None;
            };
            return Some(Expr::Apply(Api::Require, vec![module]));
        }
        while let ("parenthesized_expression", [only]) =
            (callee.kind(), children(callee).as_slice())
        {
            callee = *only;
        }
        // A function that is found by a key gets the object as `this`.
        let callee = match callee.kind() {
            "subscript_expression" => {
                let object = Expr::data(vec![self.field(callee, "object")]);
                Expr::Index(
                    object.into(),
                    self.key(callee.child_by_field_name("index")?).into(),
                )
            }
            _ => self.expr(callee),
        };
        let call = Expr::Call(callee.into(), arguments);
        Some(match node.kind() {
            "new_expression" => Expr::data(vec![call]),
            _ => call,
        })
    }

    /// The arguments of a call, or the elements of an array.
    fn entries(&mut self, node: Node<'_>) -> Vec<(Slot, Expr)> {
        let entry = |node: Node<'_>| match node.kind() {
            "spread_element" => (Some(Slot::Any), Expr::Element(self.inside(node).into())),
            _ => (None, self.expr(node)),
        };
        numbered(children(node).into_iter().map(entry).collect())
    }

    fn object(&mut self, node: Node<'_>) -> Expr {
        let (mut entries, mut unfollowed) = (Vec::new(), Vec::new());
        for entry in children(node) {
            let key = (entry
                .child_by_field_name("key")
                .or(entry.child_by_field_name("name")))
            .unwrap_or(entry);
            match entry.kind() {
                "spread_element" => unfollowed.push(self.inside(entry)),
                "pair" => entries.push((self.property(key), self.field(entry, "value"))),
                "method_definition" if !has_token(entry, "get") && !has_token(entry, "set") => {
                    entries.push((self.property(key), self.plain_function(entry)));
                }
                _ => entries.push((self.property(key), self.expr(entry))),
            }
        }
        if unfollowed.is_empty() {
            return Expr::Table(entries);
        }
        unfollowed.push(Expr::Table(entries));
        Expr::data(unfollowed)
    }

    fn unary(&mut self, node: Node<'_>) -> Option<Expr> {
        let argument = node.child_by_field_name("argument")?;
        let operand = self.expr(argument);
        Some(match self.source.field(node, "operator") {
            "!" => Expr::Not(operand.into()),
            "typeof" => Expr::data(vec![Expr::Apply(Api::Test, vec![operand])]),
            "delete" if listed("member_expression subscript_expression", argument.kind()) => {
                Expr::data(vec![operand, self.field(argument, "object")])
            }
            "delete" => return None,
            _ => Expr::Apply(Api::Number, vec![operand]),
        })
    }

    fn assignment(&mut self, node: Node<'_>) -> Option<Expr> {
        let left = node
            .child_by_field_name("left")
            .or(node.child_by_field_name("argument"))?;
        let right = node.child_by_field_name("right");
        let operator = self.source.field(node, "operator").trim_end_matches('=');
        // `a = a || b` and `a ||= b` store nothing but `b`.
        let is_default = |right: &Node<'_>| {
            operator.is_empty()
                && listed("|| ??", self.source.field(*right, "operator"))
                && self.source.field(*right, "left") == self.source.text(left)
                && !self.source.text(left).contains(['(', '=', '+', '-'])
        };
        let default = match right.filter(is_default) {
            Some(either) => either.child_by_field_name("right"),
            None => right.filter(|_| listed("|| ?? &&", operator)),
        };
        if let Some(default) = default {
            let stored = self
                .expr(default)
                .assigned_to(self.target(left, Binding::Assigned));
            return Some(Expr::Or([self.expr(left), stored.unordered()].into()));
        }
        let value = match right {
            Some(right) if operator.is_empty() => self.expr(right),
            Some(right) => operation(operator, [self.expr(left), self.expr(right)]),
            None => Expr::Apply(Api::Number, vec![self.expr(left)]),
        };
        let assigned = value.assigned_to(self.target(left, Binding::Assigned));
        // Within a larger expression it may be skipped, or come in another order.
        let is_sure = listed("expression_statement for_statement", node.parent()?.kind());
        Some(if is_sure {
            assigned
        } else {
            assigned.unordered()
        })
    }
}

fn operation(operator: &str, sides: [Expr; 2]) -> Expr {
    match operator {
        "&&" => Expr::And(sides.into()),
        "||" => Expr::Or(sides.into()),
        "??" => Expr::Block(vec![Expr::Or(sides.into())]),
        "+" => Expr::Apply(Api::Text(TextApi::Concat), sides.into()),
        "==" | "===" | "!=" | "!==" | "in" => Expr::Apply(Api::Test, sides.into()),
        // In TypeScript `f<T>(x)` is a call, so the operands of a comparison escape too.
        _ => Expr::Apply(Api::Number, sides.into()),
    }
}
