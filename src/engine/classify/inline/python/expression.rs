//! Translates Python's expressions.

use tree_sitter::Node;

use super::{Python, operation};
use crate::engine::classify::inline::library::{Api, ListApi, TextApi};
use crate::engine::classify::inline::source::{
    Translator, children, has_token, literal, numbered, position,
};
use crate::engine::classify::inline::tree::{Expr, Slot, Target};
use crate::engine::classify::value::{self, listed};

impl Python<'_> {
    pub fn expression(&mut self, node: Node<'_>) -> Option<Expr> {
        let text = self.source.text(node);
        Some(match node.kind() {
            // Python folds look-alike letters into plain ones.
            "identifier" if text.is_ascii() => Expr::Name(self.source.name(text)),
            "integer" | "float" | "true" | "false" | "none" | "ellipsis" => Expr::Inert,
            "string" => self.string(node)?,
            "concatenated_string" => Expr::Apply(Api::Text(TextApi::Concat), self.parts(node)),
            "parenthesized_expression" | "await" => self.inside(node),
            // Nothing that is listed gives an annotation back, so its parts are only worked out.
            "type" | "generic_type" | "type_parameter" | "union_type" => self.inside(node),
            "binary_operator"
                if self.source.field(node, "operator") == "|" && is_annotation(node) =>
            {
                self.inside(node)
            }
            "attribute" => {
                let name =
                    Some(self.source.field(node, "attribute")).filter(|name| name.is_ascii())?;
                self.field(node, "object").member(name)
            }
            "subscript" => self.subscript(node)?,
            "call" => self.call(node)?,
            "tuple" if !has_token(node, ",") && children(node).len() == 1 => self.inside(node),
            "list" | "tuple" | "expression_list" => Expr::List(self.entries(children(node))),
            "set" => {
                let elements = self.entries(children(node)).into_iter();
                Expr::List(elements.map(|(_, element)| (Slot::Any, element)).collect())
            }
            "dictionary" if children(node).iter().all(|entry| entry.kind() == "pair") => {
                let pair = |pair| (self.field(pair, "key"), self.field(pair, "value"));
                Expr::Table(children(node).into_iter().map(pair).collect())
            }
            "list_comprehension"
            | "set_comprehension"
            | "dictionary_comprehension"
            | "generator_expression" => self.comprehension(node)?,
            "dictionary" | "pair" | "slice" | "unary_operator" | "list_splat"
            | "dictionary_splat" => Expr::data(self.parts(node)),
            "binary_operator"
                if has_token(node, "%")
                    && let Some(text) = self.filled(
                        node.child_by_field_name("left"),
                        "%s",
                        &[node.child_by_field_name("right")?],
                    ) =>
            {
                text
            }
            "binary_operator" => operation(self.source.field(node, "operator"), self.parts(node)),
            "comparison_operator" => self.comparison(node),
            "not_operator" => Expr::Not(self.field(node, "argument").into()),
            "boolean_operator" => {
                let sides = [self.field(node, "left"), self.field(node, "right")].into();
                if has_token(node, "and") {
                    Expr::And(sides)
                } else {
                    Expr::Or(sides)
                }
            }
            "conditional_expression" => {
                let [then, test, otherwise] = self.parts(node).try_into().ok()?;
                Expr::If([test, then, otherwise].into())
            }
            // Elsewhere the grammar gives `:=` another reach than Python does.
            "named_expression"
                if listed(
                    "parenthesized_expression *_statement elif_clause",
                    node.parent()?.kind(),
                ) =>
            {
                let value = self.field(node, "value");
                self.bind(self.source.field(node, "name"), value)
                    .unordered()
            }
            "lambda" => self.function(node)?,
            "yield" => {
                self.yields = true;
                let value = self.inside(node);
                if has_token(node, "from") {
                    Expr::Element(value.into()).yielded()
                } else {
                    value.yielded()
                }
            }
            _ => return None,
        })
    }

    fn string(&mut self, node: Node<'_>) -> Option<Expr> {
        let parts = children(node);
        let prefix = self
            .source
            .text(*parts.first()?)
            .trim_end_matches(['"', '\''])
            .to_lowercase();
        if !listed("r u b br rb f fr rf", &prefix) && !prefix.is_empty() {
            return None;
        }
        let mut pieces = Vec::new();
        for part in parts {
            let text = self.source.text(part);
            let has_braces = prefix.contains('f') && text.contains(['{', '}']);
            pieces.push(match part.kind() {
                "string_start" => continue,
                // The grammar counts a raw string's last backslashes as part of its end.
                "string_end" if !text.contains('\\') => continue,
                "interpolation" => self.interpolation(part),
                // The grammar can take a field that follows a backslash for text.
                _ if has_braces && text.replace("{{", "").contains('{') => return None,
                "string_content" if !has_braces && !prefix.contains('b') => {
                    if prefix.contains('r') {
                        Expr::Text(text.to_owned())
                    } else {
                        literal(text)
                    }
                }
                _ => Expr::Text(value::any()),
            });
        }
        Some(match pieces.as_slice() {
            [Expr::Text(_)] => pieces.pop()?,
            _ => {
                pieces.insert(0, Expr::Text(String::new()));
                Expr::Apply(Api::Text(TextApi::Concat), pieces)
            }
        })
    }

    /// A plain string that has nothing to fill in but one `hole` for each of the `values`.
    fn filled(
        &mut self,
        template: Option<Node<'_>>,
        hole: &str,
        values: &[Node<'_>],
    ) -> Option<Expr> {
        let template = template
            .filter(|it| it.kind() == "string")
            .map(|it| self.source.text(it))?;
        let pieces: Vec<&str> = template
            .strip_prefix(['"', '\''])?
            .strip_suffix(['"', '\''])?
            .split(hole)
            .collect();
        let is_value = |node: &Node<'_>| {
            node.kind() != "keyword_argument" && !self.source.text(*node).starts_with('*')
        };
        if pieces.len() != values.len() + 1
            || pieces.concat().contains(['%', '{', '}', '\\', '"', '\''])
            || !values.iter().all(is_value)
        {
            return None;
        }
        let mut values = values.iter();
        let parts = pieces
            .into_iter()
            .flat_map(|piece| [Some(literal(piece)), values.next().map(|it| self.expr(*it))]);
        Some(Expr::Apply(
            Api::Text(TextApi::Concat),
            parts.flatten().collect(),
        ))
    }

    fn interpolation(&mut self, node: Node<'_>) -> Expr {
        let value = self.field(node, "expression");
        let format = node.child_by_field_name("format_specifier");
        let is_count = |format: &str| listed(":0*d :d", format) && format.len() <= 4;
        if node.child_by_field_name("type_conversion").is_none()
            && !has_token(node, "=")
            && format.is_none_or(|format| is_count(self.source.text(format)))
        {
            return value;
        }
        let nested = format.map(children).unwrap_or_default().into_iter();
        let shown = nested
            .map(|field| self.nested_field(field))
            .chain([value])
            .collect();
        Expr::Apply(Api::Show, shown)
    }

    /// A field within a format, such as a width.
    fn nested_field(&mut self, node: Node<'_>) -> Expr {
        match children(node).as_slice() {
            [only] => self.expr(*only),
            _ => Expr::Unknown(Vec::new()),
        }
    }

    pub fn key(&mut self, node: Node<'_>) -> Expr {
        position(self.source.text(node)).unwrap_or_else(|| self.expr(node))
    }

    fn subscript(&mut self, node: Node<'_>) -> Option<Expr> {
        let parts = children(node);
        let (object, keys) = parts.split_first()?;
        let object = self.expr(*object);
        Some(match keys {
            [slice] if slice.kind() == "slice" => {
                let copy = Expr::Apply(Api::List(ListApi::Copy), vec![object]);
                Expr::Block(vec![self.expr(*slice), copy])
            }
            [key] if !has_token(node, ",") => Expr::Index(object.into(), self.key(*key).into()),
            _ => Expr::Index(
                object.into(),
                Expr::List(self.entries(keys.to_vec())).into(),
            ),
        })
    }

    fn call(&mut self, node: Node<'_>) -> Option<Expr> {
        let list = node.child_by_field_name("arguments")?;
        let arguments = if list.kind() == "argument_list" {
            children(list)
        } else {
            vec![list]
        };
        if listed(
            "*namedtuple *SimpleNamespace",
            self.source.field(node, "function"),
        ) {
            let words = self
                .source
                .text(list)
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            self.source.attributes.extend(words.map(str::to_owned));
        }
        let function = node.child_by_field_name("function")?;
        if self.source.field(function, "attribute") == "format"
            && let Some(text) =
                self.filled(function.child_by_field_name("object"), "{}", &arguments)
        {
            return Some(text);
        }
        let callee = self.field(node, "function");
        Some(Expr::Call(callee.into(), self.entries(arguments)))
    }

    /// The arguments of a call, or the elements of a list.
    fn entries(&mut self, nodes: Vec<Node<'_>>) -> Vec<(Slot, Expr)> {
        let entry = |node: Node<'_>| match node.kind() {
            "keyword_argument" => match self.source.field(node, "name") {
                name if name.is_ascii() => (
                    Some(Slot::Keyword(name.to_owned())),
                    self.field(node, "value"),
                ),
                _ => (None, Expr::Unknown(Vec::new())),
            },
            "list_splat" => (Some(Slot::Any), Expr::Element(self.inside(node).into())),
            // The grammar can bind a star tighter than what follows it.
            _ if self.source.text(node).starts_with('*') => {
                (Some(Slot::Any), Expr::data(vec![self.expr(node)]))
            }
            _ => (None, self.expr(node)),
        };
        numbered(nodes.into_iter().map(entry).collect())
    }

    fn comparison(&mut self, node: Node<'_>) -> Expr {
        let operands = children(node);
        let is_negated = has_token(node, "!=") || has_token(node, "not in");
        // `p.suffix == '.py'` says as much as `p.endswith('.py')`.
        if let [path, endings] = operands.as_slice()
            && path.kind() == "attribute"
            && self.source.field(*path, "attribute") == "suffix"
            && match endings.kind() {
                "string" => has_token(node, "==") || has_token(node, "!="),
                // Without a comma, `in ('.py')` looks for a part of a string.
                "tuple" if !has_token(*endings, ",") => false,
                "tuple" | "list" | "set" => has_token(node, "in") || has_token(node, "not in"),
                _ => false,
            }
        {
            let method = self.field(*path, "object").member("endswith");
            let test = Expr::Call(
                method.into(),
                vec![(Slot::Position(0), self.expr(*endings))],
            );
            return if is_negated {
                Expr::Not(test.into())
            } else {
                test
            };
        }
        Expr::Apply(Api::Test, self.parts(node))
    }

    /// Builds the result in a variable, by the loops and tests that the clauses stand for.
    fn comprehension(&mut self, node: Node<'_>) -> Option<Expr> {
        let parts = children(node);
        let (element, clauses) = parts.split_first()?;
        let sources = |clause: Node<'_>| {
            clause
                .children_by_field_name("right", &mut clause.walk())
                .count()
        };
        if clauses.len() > 16 || clauses.iter().any(|clause| sources(*clause) > 1) {
            return None;
        }
        // The first source is worked out at once and outside, even for a generator.
        let (first, result) = (self.source.held(*clauses.first()?), self.source.held(node));
        let start = Expr::Element(self.field(*clauses.first()?, "right").into());
        let outer = (
            self.source.open(node.kind() == "generator_expression"),
            self.in_class,
        );
        self.in_class = false;
        let mut steps = Vec::new();
        for clause in clauses {
            steps.push(match clause.child_by_field_name("left") {
                Some(left) => {
                    let each = if steps.is_empty() {
                        Expr::Name(first.clone())
                    } else {
                        Expr::Element(self.field(*clause, "right").into())
                    };
                    let binder = std::mem::replace(&mut self.binder, self.source.scope);
                    let target = self.target(left);
                    self.binder = binder;
                    each.assigned_to(target)
                }
                None => self.inside(*clause),
            });
        }
        let (empty, add) = if element.kind() == "pair" {
            let place = Target::Index(Expr::Name(result.clone()), self.field(*element, "key"));
            (
                Expr::Table(Vec::new()),
                self.field(*element, "value").assigned_to(place),
            )
        } else {
            let added = self
                .entries(vec![*element])
                .into_iter()
                .map(|(_, element)| element);
            let operands = [Expr::Name(result.clone())]
                .into_iter()
                .chain(added)
                .collect();
            (
                Expr::List(Vec::new()),
                Expr::Apply(Api::List(ListApi::Append), operands),
            )
        };
        (self.source.scope, self.in_class) = outer;
        let loops = steps.into_iter().rev().fold(add, |inner, step| match step {
            Expr::Assign(..) => Expr::Loop(Expr::Block(vec![step, inner]).into()),
            test => Expr::If([test, inner, Expr::NOTHING].into()),
        });
        Some(Expr::Block(vec![
            start.assigned_to(Target::Name(first)),
            empty.assigned_to(Target::Name(result.clone())),
            loops,
            Expr::Name(result),
        ]))
    }
}

fn is_annotation(node: Node<'_>) -> bool {
    let mut above = std::iter::successors(node.parent(), Node::parent);
    above
        .find(|it| it.kind() != "binary_operator")
        .is_some_and(|it| it.kind() == "type")
}
