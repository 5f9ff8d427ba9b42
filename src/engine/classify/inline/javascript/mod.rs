//! Translates JavaScript's statements. Syntax that is not named here or in [`expression`] asks.

mod expression;

use std::sync::LazyLock;

use tree_sitter::Node;

use super::Dialect;
use super::library::{Api, Library, ListApi, Rows, rows};
use super::source::{Source, Translator, children, has_token};
use super::tree::{Expr, Function, GLOBAL, Name, Part, Program, Target};
use crate::engine::classify::value::{self, listed};

static ROWS: LazyLock<Rows> = LazyLock::new(|| rows(include_str!("library.api")));

pub static DIALECT: Dialect = Dialect {
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    translate,
    library: Library(&ROWS),
    keys_are_members: true,
};

struct JavaScript<'t> {
    source: Source<'t>,
    /// Gives the current function's `var`s the value that they have from its start.
    hoisted: Vec<Expr>,
    /// Outside a class, `this` can be the global object.
    in_class: bool,
}

/// How the names in a pattern are bound.
#[derive(Clone, Copy)]
enum Binding {
    Assigned,
    Lexical,
    Var,
}

fn translate(text: &str, root: Node<'_>) -> Program {
    let mut script = JavaScript {
        source: Source::new(text),
        hoisted: Vec::new(),
        in_class: false,
    };
    let body = script.block(root);
    script.source.finish(body)
}

impl<'t> Translator<'t> for JavaScript<'t> {
    fn source(&mut self) -> &mut Source<'t> {
        &mut self.source
    }

    fn understood(&mut self, node: Node<'_>) -> Option<Expr> {
        self.statement(node).or_else(|| self.expression(node))
    }
}

impl JavaScript<'_> {
    fn scoped<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.source.open(false);
        let translated = translate(self);
        self.source.scope = outer;
        translated
    }

    /// Imports and functions are there from the start of their block.
    fn block(&mut self, node: Node<'_>) -> Expr {
        let is_outermost = node
            .parent()
            .is_none_or(|above| above.child_by_field_name("parameters").is_some());
        let outer = self.source.scope;
        self.scoped(|script| {
            let (mut early, mut steps) = (Vec::new(), Vec::new());
            for statement in children(node) {
                match statement.kind() {
                    "import_statement" => early.push(
                        script
                            .import(statement)
                            .unwrap_or(Expr::Unknown(Vec::new())),
                    ),
                    "function_declaration" | "generator_function_declaration" => {
                        let declared = script.declaration(statement, Self::plain_function);
                        // From an inner block it leaks out, over any variable of its name.
                        let leaked = Target::Name(Name {
                            scope: outer,
                            text: script.source.field(statement, "name").to_owned(),
                        });
                        early.push(if is_outermost {
                            declared
                        } else {
                            Expr::data(vec![declared]).assigned_to(leaked).unordered()
                        });
                    }
                    _ => steps.push(script.expr(statement)),
                }
            }
            early.extend(steps);
            Expr::Block(early)
        })
    }

    fn declaration(&mut self, node: Node<'_>, translate: fn(&mut Self, Node<'_>) -> Expr) -> Expr {
        let name = node.child_by_field_name("name");
        let target = name.map(|name| self.target(name, Binding::Lexical));
        let value = self
            .deeper(|script| translate(script, node))
            .unwrap_or(Expr::Unknown(Vec::new()));
        target.into_iter().fold(value, Expr::assigned_to)
    }

    fn statement(&mut self, node: Node<'_>) -> Option<Expr> {
        Some(match node.kind() {
            "statement_block" => self.block(node),
            "empty_statement" | "hash_bang_line" => Expr::NOTHING,
            "else_clause" | "finally_clause" => self.inside(node),
            // `node -p` prints the value of the last statement that has one.
            "expression_statement" => {
                let only_loads = self.source.text(node).starts_with("require(")
                    && node
                        .next_named_sibling()
                        .is_some_and(|next| next.kind() == node.kind());
                Expr::Apply(
                    if only_loads { Api::Test } else { Api::Show },
                    self.parts(node),
                )
            }
            "lexical_declaration" => self.declarators(node, Binding::Lexical)?,
            "variable_declaration" => self.declarators(node, Binding::Var)?,
            "class_declaration" => self.declaration(node, Self::class),
            "break_statement" | "continue_statement" if children(node).is_empty() => Expr::Leave,
            "throw_statement" => Expr::Block(vec![Expr::data(self.parts(node)), Expr::Leave]),
            "return_statement" => Expr::Return(self.inside(node).into()),
            "if_statement" => Expr::If(
                ["condition", "consequence", "alternative"]
                    .map(|it| self.field(node, it))
                    .into(),
            ),
            "while_statement" | "do_statement" => repeated(self.parts(node)),
            "for_statement" => self.scoped(|script| {
                let [start, turn @ ..] = ["initializer", "condition", "body", "increment"]
                    .map(|it| script.field(node, it));
                Expr::Block(vec![start, repeated(turn.into())])
            }),
            "for_in_statement" => self.scoped(|script| script.for_each(node))?,
            "try_statement" => Expr::Block(self.parts(node).into_iter().map(Expr::maybe).collect()),
            "catch_clause" => self.scoped(|script| {
                let caught = node
                    .child_by_field_name("parameter")
                    .map(|it| script.target(it, Binding::Lexical));
                let caught = caught
                    .into_iter()
                    .fold(Expr::data(Vec::new()), Expr::assigned_to);
                Expr::Block(vec![caught, script.field(node, "body")])
            }),
            "switch_statement" => self.inside(node),
            "switch_body" => self.scoped(|script| script.inside(node)),
            "switch_case" | "switch_default" => self.inside(node).maybe(),
            _ => return None,
        })
    }

    fn declarators(&mut self, node: Node<'_>, binding: Binding) -> Option<Expr> {
        let mut steps = Vec::new();
        for declarator in children(node) {
            let target = self.target(declarator.child_by_field_name("name")?, binding);
            // `var` alone leaves a variable as it is.
            if declarator.child_by_field_name("value").is_some() || !matches!(binding, Binding::Var)
            {
                steps.push(self.field(declarator, "value").assigned_to(target));
            }
        }
        Some(Expr::Block(steps))
    }

    fn for_each(&mut self, node: Node<'_>) -> Option<Expr> {
        let binding = match self.source.field(node, "kind") {
            _ if node.child_by_field_name("value").is_some() => return None,
            "" => Binding::Assigned,
            "var" => Binding::Var,
            "let" | "const" => Binding::Lexical,
            _ => return None,
        };
        let mut source = self.field(node, "right");
        if has_token(node, "in") {
            source = Expr::Apply(Api::List(ListApi::Keys), vec![source]);
        }
        let target = self.target(node.child_by_field_name("left")?, binding);
        let body = self.field(node, "body");
        Some(self.source.for_each(node, source, target, body))
    }

    fn import(&mut self, node: Node<'_>) -> Option<Expr> {
        let Expr::Text(module) = self.field(node, "source") else {
            return None;
        };
        let whole = || Expr::Import(module.clone(), None);
        let mut steps = vec![whole()];
        let clause = children(node)
            .into_iter()
            .find(|part| part.kind() == "import_clause");
        for part in clause.map(children).unwrap_or_default() {
            let names = if part.kind() == "identifier" {
                vec![part]
            } else {
                children(part)
            };
            for name in names {
                let (value, alias) = match self.source.field(name, "name") {
                    "" => (whole(), name),
                    member => (
                        match member {
                            "default" => whole(),
                            _ => Expr::Import(module.clone(), Some(member.to_owned())),
                        },
                        *children(name).last()?,
                    ),
                };
                steps.push(value.assigned_to(self.target(alias, Binding::Lexical)));
            }
        }
        Some(Expr::Block(steps))
    }

    fn target(&mut self, node: Node<'_>, binding: Binding) -> Target {
        self.deeper(|script| script.known_target(node, binding))
            .flatten()
            .unwrap_or(Target::Unknown)
    }

    fn known_target(&mut self, node: Node<'_>, binding: Binding) -> Option<Target> {
        Some(match node.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                let name = self.source.name(self.word(node)?);
                let function = self.source.function();
                match binding {
                    Binding::Lexical => self.source.declare(name.scope, &name.text),
                    Binding::Var
                        if function != GLOBAL && !self.source.declares(function, &name.text) =>
                    {
                        self.source.declare(function, &name.text);
                        let hoisted = Target::Name(Name {
                            scope: function,
                            ..name.clone()
                        });
                        self.hoisted.push(Expr::Inert.assigned_to(hoisted));
                    }
                    _ => {}
                }
                // Without a value of its own, a variable of this name is the function's arguments.
                (name.text != "arguments").then_some(Target::Name(name))?
            }
            "member_expression" => {
                let name = self.word(node.child_by_field_name("property")?)?;
                Target::Member(self.field(node, "object"), name.to_owned())
            }
            "subscript_expression" => Target::Index(
                self.field(node, "object"),
                self.key(node.child_by_field_name("index")?),
            ),
            "assignment_pattern" | "object_assignment_pattern" => {
                let target = self.target(node.child_by_field_name("left")?, binding);
                Target::Default(target.into(), self.field(node, "right"))
            }
            "rest_pattern" => self.target(*children(node).first()?, binding),
            "array_pattern" => {
                let parts = positions(node).map(|(position, part)| {
                    let place = if part.kind() == "rest_pattern" {
                        Part::Other
                    } else {
                        Part::Position(position)
                    };
                    (place, self.target(part, binding))
                });
                Target::Parts(parts.collect())
            }
            "object_pattern" => {
                let parts = children(node).into_iter().map(|part| {
                    let key = (part
                        .child_by_field_name("key")
                        .or(part.child_by_field_name("left")))
                    .unwrap_or(part);
                    let place = match (part.kind(), self.property(key)) {
                        ("rest_pattern", _) => Part::Other,
                        (_, Expr::Text(name)) if value::is_exact(&name) => Part::Member(name),
                        _ => return None,
                    };
                    Some((
                        place,
                        self.target(part.child_by_field_name("value").unwrap_or(part), binding),
                    ))
                });
                Target::Parts(parts.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// A function with a `this` of its own, which could be an object that is followed.
    fn plain_function(&mut self, node: Node<'_>) -> Expr {
        let outer = std::mem::take(&mut self.in_class);
        let function = self.function(node);
        self.in_class = outer;
        function
    }

    fn function(&mut self, node: Node<'_>) -> Expr {
        let outer = (self.source.open(true), std::mem::take(&mut self.hoisted));
        let declared = node.child_by_field_name("parameters").map(children);
        let declared =
            declared.unwrap_or_else(|| node.child_by_field_name("parameter").into_iter().collect());
        // A default is worked out before the body's own `var`s are there.
        let has_default = declared
            .iter()
            .any(|it| self.source.text(*it).contains('='));
        let (mut parameters, mut gatherers) = (Vec::new(), Vec::new());
        for parameter in declared {
            let target = self.target(parameter, Binding::Lexical);
            match (parameter.kind(), target) {
                ("rest_pattern", target) => gatherers.push(target),
                (_, target) => parameters.push(target),
            }
        }
        let mut body = self.field(node, "body");
        if node
            .child_by_field_name("body")
            .is_some_and(|it| it.kind() != "statement_block")
        {
            body = Expr::Return(body.into());
        }
        let mut steps = std::mem::replace(&mut self.hoisted, outer.1);
        if has_default && !steps.is_empty() {
            steps.push(Expr::Unknown(Vec::new()));
        }
        steps.push(body);
        // It gives an object, whatever it returns.
        if has_token(node, "*") || has_token(node, "async") {
            steps.push(Expr::Return(Expr::List(Vec::new()).into()));
        }
        let scope = std::mem::replace(&mut self.source.scope, outer.0);
        Expr::Function(
            Function {
                scope,
                parameters,
                gatherers,
                body: Expr::sequence(steps),
            }
            .into(),
        )
    }

    /// A class and its objects are data, so all that it holds escapes.
    fn class(&mut self, node: Node<'_>) -> Expr {
        if has_token(node, "decorator") {
            return Expr::Unknown(Vec::new());
        }
        let heritage = children(node)
            .into_iter()
            .find(|it| it.kind() == "class_heritage");
        let mut parts = heritage.map(|it| self.parts(it)).unwrap_or_default();
        let outer = std::mem::replace(&mut self.in_class, true);
        for member in node
            .child_by_field_name("body")
            .map(children)
            .unwrap_or_default()
        {
            let name = member
                .child_by_field_name("name")
                .or(member.child_by_field_name("property"));
            let is_plain = name.is_some_and(|it| listed("*property_identifier", it.kind()))
                && !has_token(member, "decorator");
            parts.push(match member.kind() {
                "method_definition" if is_plain => self.function(member),
                "field_definition" if is_plain => self.deferred_field(member),
                _ => Expr::Unknown(Vec::new()),
            });
        }
        self.in_class = outer;
        Expr::Apply(Api::Plants, parts)
    }

    /// A field's value is worked out for each new object.
    fn deferred_field(&mut self, node: Node<'_>) -> Expr {
        let outer = self.source.open(true);
        let body = Expr::Return(self.field(node, "value").into());
        let scope = std::mem::replace(&mut self.source.scope, outer);
        Expr::Function(
            Function {
                scope,
                parameters: Vec::new(),
                gatherers: Vec::new(),
                body,
            }
            .into(),
        )
    }
}

/// A loop in which `continue` may skip the rest of any one part.
fn repeated(parts: Vec<Expr>) -> Expr {
    Expr::Loop(Expr::Block(parts.into_iter().map(Expr::maybe).collect()).into())
}

/// The elements of an array or its pattern, each with its position, which counts the holes.
fn positions(node: Node<'_>) -> impl Iterator<Item = (usize, Node<'_>)> {
    let mut position = 0;
    let tokens: Vec<_> = node.children(&mut node.walk()).collect();
    tokens.into_iter().filter_map(move |token| {
        position += usize::from(token.kind() == ",");
        (token.is_named() && token.kind() != "comment").then_some((position, token))
    })
}
