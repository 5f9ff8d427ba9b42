//! Translates Python's statements. Syntax that is not named here or in [`expression`] asks.

mod expression;

use std::sync::LazyLock;

use tree_sitter::Node;

use super::Dialect;
use super::library::{Api, Library, ListApi, Rows, TextApi, rows};
use super::source::{Source, Translator, children, has_token};
use super::tree::{Expr, Function, GLOBAL, Part, Program, Slot, Target};
use crate::engine::classify::value::listed;

static ROWS: LazyLock<Rows> = LazyLock::new(|| rows(include_str!("library.api")));

pub static DIALECT: Dialect = Dialect {
    grammar: || tree_sitter_python::LANGUAGE.into(),
    translate,
    library: Library(&ROWS),
    keys_are_members: false,
};

/// The special methods that are never handed a value which is only being shown or compared.
const SPECIAL_METHODS: &str =
    "__init__ __post_init__ __repr__ __str__ __len__ __hash__ __iter__ __next__ __enter__ __exit__";

struct Python<'t> {
    source: Source<'t>,
    /// The scope that an assignment binds in, which is never a comprehension's.
    binder: usize,
    in_class: bool,
    /// The current function is a generator.
    yields: bool,
}

fn translate(text: &str, root: Node<'_>) -> Program {
    let mut python = Python {
        source: Source::new(text),
        binder: GLOBAL,
        in_class: false,
        yields: false,
    };
    let body = python.expr(root);
    // A coding line changes what the bytes mean.
    let names_another_coding = |line: &str| {
        let mut codings = line.split("coding").skip(1);
        line.trim_start().starts_with('#')
            && codings.any(|rest| {
                let name = rest
                    .strip_prefix([':', '='])
                    .and_then(|it| it.split_whitespace().next());
                name.is_some_and(|name| !listed("utf-8 utf8", &name.to_lowercase()))
            })
    };
    let is_recoded = text.lines().take(2).any(names_another_coding);
    python.source.finish(if is_recoded {
        Expr::Unknown(vec![body])
    } else {
        body
    })
}

impl<'t> Translator<'t> for Python<'t> {
    fn source(&mut self) -> &mut Source<'t> {
        &mut self.source
    }

    fn understood(&mut self, node: Node<'_>) -> Option<Expr> {
        self.statement(node).or_else(|| self.expression(node))
    }
}

impl Python<'_> {
    fn statement(&mut self, node: Node<'_>) -> Option<Expr> {
        Some(match node.kind() {
            "module"
            | "block"
            | "expression_statement"
            | "else_clause"
            | "finally_clause"
            | "with_clause" => self.inside(node),
            "pass_statement" | "future_import_statement" => Expr::NOTHING,
            "break_statement" | "continue_statement" => Expr::Leave,
            "raise_statement" => Expr::Block(vec![Expr::data(self.parts(node)), Expr::Leave]),
            "return_statement" => Expr::Return(self.inside(node).into()),
            "assert_statement" => {
                let mut parts = self.parts(node).into_iter();
                Expr::Block(vec![parts.next()?, Expr::data(parts.collect())])
            }
            "import_statement" | "import_from_statement" => self.import(node)?,
            "assignment" => self.assignment(node)?,
            "augmented_assignment" => {
                let sides = vec![self.field(node, "left"), self.field(node, "right")];
                let operator = self.source.field(node, "operator").trim_end_matches('=');
                operation(operator, sides)
                    .assigned_to(self.target(node.child_by_field_name("left")?))
            }
            "if_statement" => {
                let alternatives = node
                    .children_by_field_name("alternative", &mut node.walk())
                    .collect::<Vec<_>>();
                let mut arms = vec![self.arm(node, alternatives.is_empty())];
                for arm in alternatives {
                    arms.push(match arm.kind() {
                        "elif_clause" => self.arm(arm, false),
                        _ => self.expr(arm).maybe(),
                    });
                }
                Expr::Block(arms)
            }
            "for_statement" => {
                let source = self.field(node, "right");
                let target = self.target(node.child_by_field_name("left")?);
                let body = self.field(node, "body");
                let turns = self.source.for_each(node, source, target, body);
                Expr::Block(vec![turns, self.field(node, "alternative").maybe()])
            }
            "while_statement" => {
                let body = Expr::Block(vec![
                    self.field(node, "condition"),
                    self.field(node, "body"),
                ]);
                Expr::Block(vec![
                    Expr::Loop(body.into()),
                    self.field(node, "alternative").maybe(),
                ])
            }
            "try_statement" => Expr::Block(self.parts(node).into_iter().map(Expr::maybe).collect()),
            "except_clause" => self.handler(node)?,
            // A context manager can swallow an error from anywhere after it.
            "with_statement" => self.inside(node).maybe(),
            "with_item" => {
                let item = node.child_by_field_name("value")?;
                match (item.kind(), children(item).as_slice()) {
                    ("as_pattern", [value, alias]) => {
                        Expr::Apply(Api::Enter, vec![self.expr(*value)])
                            .assigned_to(self.target(*alias))
                    }
                    _ => self.expr(item),
                }
            }
            "delete_statement" => {
                let [gone] = children(node).try_into().ok()?;
                match gone.kind() {
                    // In a class it uncovers the global variable of that name.
                    "identifier" if !self.in_class => {
                        Expr::Unbind(self.source.name(self.source.text(gone)))
                    }
                    "subscript" => Expr::data(vec![self.field(gone, "value"), self.expr(gone)]),
                    _ => return None,
                }
            }
            "global_statement" | "nonlocal_statement" => {
                let is_global = node.kind() == "global_statement";
                let above = std::iter::successors(node.parent(), Node::parent);
                // An enclosing function's variable of that name would be taken for the global one.
                if is_global
                    && above
                        .filter(|it| it.kind() == "function_definition")
                        .count()
                        > 1
                {
                    return None;
                }
                for name in children(node)
                    .into_iter()
                    .map(|name| self.source.text(name))
                    .collect::<Vec<_>>()
                {
                    self.source.borrow(name);
                    if is_global {
                        self.source.declare(GLOBAL, name);
                    }
                }
                (!self.in_class).then_some(Expr::NOTHING)?
            }
            "function_definition" | "class_definition" => self.definition(node, Vec::new())?,
            "decorated_definition" => {
                let decorators = children(node)
                    .into_iter()
                    .filter(|it| it.kind() == "decorator");
                let decorators = decorators.map(|it| self.inside(it)).collect();
                self.definition(node.child_by_field_name("definition")?, decorators)?
            }
            _ => return None,
        })
    }

    /// One arm of an `if`. Only one that stands `alone` says anything of the code after it.
    fn arm(&mut self, node: Node<'_>, alone: bool) -> Expr {
        let (test, then) = (
            self.field(node, "condition"),
            self.field(node, "consequence"),
        );
        let arm = Expr::If([test, then, Expr::NOTHING].into());
        if alone { arm } else { arm.maybe() }
    }

    fn handler(&mut self, node: Node<'_>) -> Option<Expr> {
        let mut steps = Vec::new();
        let mut caught = None;
        for part in children(node) {
            let (part, alias) = match (part.kind(), children(part).as_slice()) {
                ("as_pattern", [kinds, alias]) => (*kinds, Some(*alias)),
                _ => (part, None),
            };
            steps.push(self.expr(part));
            if let Some(alias) = alias {
                steps.push(Expr::data(Vec::new()).assigned_to(self.target(alias)));
                caught = Some(self.source.name(self.source.text(alias)));
            }
        }
        steps.extend(caught.map(Expr::Unbind));
        (!has_token(node, "as")).then_some(Expr::Block(steps))
    }

    fn import(&mut self, node: Node<'_>) -> Option<Expr> {
        let dotted = |source: &Source<'_>, name: Node<'_>| {
            let names: Vec<_> = children(name)
                .into_iter()
                .map(|it| source.text(it))
                .collect();
            (name.kind() == "dotted_name" && names.concat().is_ascii()).then(|| names.join("."))
        };
        let from = node.child_by_field_name("module_name");
        let mut steps = Vec::new();
        for item in node.children_by_field_name("name", &mut node.walk()) {
            let name = dotted(
                &self.source,
                item.child_by_field_name("name").unwrap_or(item),
            )?;
            let alias = item
                .child_by_field_name("alias")
                .map(|it| self.source.text(it));
            let top = name.split('.').next()?;
            let value = match (from, alias) {
                (Some(from), _) => Expr::Import(dotted(&self.source, from)?, Some(name.clone())),
                (None, Some(_)) => Expr::Import(name.clone(), None),
                (None, None) => Expr::Block(
                    [&name, top]
                        .map(|it| Expr::Import(it.to_owned(), None))
                        .into(),
                ),
            };
            steps.push(self.bind(alias.unwrap_or(top), value));
        }
        // `import *` has no names.
        (!steps.is_empty()).then_some(Expr::Block(steps))
    }

    fn assignment(&mut self, node: Node<'_>) -> Option<Expr> {
        let left = node.child_by_field_name("left")?;
        let annotation = self.field(node, "type");
        let value = match node.child_by_field_name("right") {
            Some(right) => self.expr(right),
            None => {
                self.target(left);
                return (left.kind() == "identifier").then_some(annotation);
            }
        };
        let assigned = match left.kind() {
            "identifier" => self.bind(self.source.text(left), value),
            "subscript"
                if left.child_by_field_name("subscript")?.kind() == "slice"
                    && children(left).len() == 2
                    && node.parent()?.kind() != "assignment" =>
            {
                let extended = Expr::Apply(
                    Api::List(ListApi::Extend),
                    vec![self.field(left, "value"), value],
                );
                Expr::Block(vec![
                    self.field(left, "subscript"),
                    Expr::Apply(Api::List(ListApi::Shuffle), vec![extended]),
                ])
            }
            _ => value.assigned_to(self.target(left)),
        };
        let whole = Expr::Block(vec![annotation, assigned]);
        // Python assigns a chain from the left.
        let is_chain = node.child_by_field_name("right")?.kind() == "assignment";
        Some(if is_chain { whole.unordered() } else { whole })
    }

    fn bind(&mut self, name: &str, value: Expr) -> Expr {
        if !self.in_class {
            return value.assigned_to(self.name_target(name));
        }
        // A class's variable is an attribute, and hides nothing from its methods.
        self.source.attributes.insert(name.to_owned());
        let assigned = value.assigned_to(self.name_target(name)).maybe();
        Expr::data(vec![assigned])
    }

    fn name_target(&mut self, name: &str) -> Target {
        self.source.declare(self.binder, name);
        if name.is_ascii() && (!name.starts_with("__") || listed(SPECIAL_METHODS, name)) {
            Target::Name(self.source.name(name))
        } else {
            Target::Unknown
        }
    }

    fn target(&mut self, node: Node<'_>) -> Target {
        self.deeper(|python| python.known_target(node))
            .flatten()
            .unwrap_or(Target::Unknown)
    }

    fn known_target(&mut self, node: Node<'_>) -> Option<Target> {
        let parts = children(node);
        Some(match (node.kind(), parts.as_slice()) {
            ("identifier", _) if self.in_class => {
                let name = self.source.text(node);
                self.source.attributes.insert(name.to_owned());
                Target::Unknown
            }
            ("identifier", _) => self.name_target(self.source.text(node)),
            ("attribute", _) => {
                let name = self.source.field(node, "attribute");
                self.source.attributes.insert(name.to_owned());
                Target::Member(
                    self.field(node, "object"),
                    name.is_ascii().then(|| name.to_owned())?,
                )
            }
            ("subscript", [object, key]) if key.kind() != "slice" => {
                Target::Index(self.expr(*object), self.key(*key))
            }
            ("as_pattern_target" | "list_splat_pattern", [only]) => self.target(*only),
            ("tuple_pattern", [only]) if !has_token(node, ",") => self.target(*only),
            ("pattern_list" | "tuple_pattern" | "list_pattern" | "tuple", _) => {
                let has_rest = parts
                    .iter()
                    .any(|part| self.source.text(*part).starts_with('*'));
                let place = |position| {
                    if has_rest {
                        Part::Other
                    } else {
                        Part::Position(position)
                    }
                };
                let targets = parts.iter().map(|part| self.target(*part)).enumerate();
                Target::Parts(
                    targets
                        .map(|(position, target)| (place(position), target))
                        .collect(),
                )
            }
            _ => return None,
        })
    }

    fn definition(&mut self, node: Node<'_>, decorators: Vec<Expr>) -> Option<Expr> {
        if node.child_by_field_name("type_parameters").is_some() {
            return None;
        }
        let value = if node.kind() == "class_definition" {
            self.class(node)?
        } else {
            self.function(node)?
        };
        let decorate =
            |inner, decorator: Expr| Expr::Call(decorator.into(), vec![(Slot::Position(0), inner)]);
        let value =
            (decorators.len() < 8).then(|| decorators.into_iter().rev().fold(value, decorate))?;
        Some(self.bind(self.source.field(node, "name"), value))
    }

    fn class(&mut self, node: Node<'_>) -> Option<Expr> {
        // Within a function, a class's body finds names by rules of its own.
        if self.binder != GLOBAL {
            return None;
        }
        let bases = node
            .child_by_field_name("superclasses")
            .map(|list| self.parts(list));
        let outer = std::mem::replace(&mut self.in_class, true);
        let body = self.field(node, "body");
        self.in_class = outer;
        Some(Expr::Block(vec![
            body.maybe(),
            Expr::data(bases.unwrap_or_default()),
        ]))
    }

    fn function(&mut self, node: Node<'_>) -> Option<Expr> {
        // Defaults and annotations belong to the scope outside.
        let mut steps = vec![self.field(node, "return_type")];
        let mut declared = Vec::new();
        for parameter in node
            .child_by_field_name("parameters")
            .map(children)
            .unwrap_or_default()
        {
            steps.push(self.field(parameter, "type"));
            let default = parameter
                .child_by_field_name("value")
                .map(|it| self.expr(it));
            match parameter.kind() {
                "keyword_separator" | "positional_separator" => {}
                "identifier" | "list_splat_pattern" | "dictionary_splat_pattern" => {
                    declared.push((parameter, default))
                }
                _ => declared.push((*children(parameter).first()?, default)),
            }
        }
        let outer = (self.source.open(true), self.binder, self.in_class);
        (self.binder, self.in_class) = (self.source.scope, false);
        let (mut parameters, mut gatherers) = (Vec::new(), Vec::new());
        for (name, default) in declared {
            match (name.kind(), default) {
                ("identifier", None) => parameters.push(self.target(name)),
                ("identifier", Some(default)) => {
                    parameters.push(Target::Default(self.target(name).into(), default))
                }
                _ => gatherers.push(
                    name.named_child(0)
                        .map_or(Target::Unknown, |it| self.target(it)),
                ),
            }
        }
        let outer_yields = std::mem::take(&mut self.yields);
        let mut body = self.field(node, "body");
        if std::mem::replace(&mut self.yields, outer_yields) {
            body = Expr::Block(vec![body, Expr::Return(Expr::List(Vec::new()).into())]);
        }
        let function = Function {
            scope: self.source.scope,
            parameters,
            gatherers,
            body: if node.kind() == "lambda" {
                Expr::Return(body.into())
            } else {
                body
            },
        };
        (self.source.scope, self.binder, self.in_class) = outer;
        steps.push(Expr::Function(function.into()));
        Some(Expr::Block(steps))
    }
}

fn operation(operator: &str, sides: Vec<Expr>) -> Expr {
    match operator {
        "+" => Expr::Apply(Api::Text(TextApi::Add), sides),
        "/" => Expr::Apply(Api::Text(TextApi::Divide), sides),
        _ => Expr::data(sides),
    }
}
