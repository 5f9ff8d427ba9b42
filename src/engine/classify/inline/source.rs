//! What the translators of both languages share: the text, and the scopes that they have met.

use std::collections::HashSet;

use tree_sitter::Node;

use super::tree::{Expr, GLOBAL, Name, Program, Scope, Slot, Target};
use crate::engine::classify::value;

/// Deeper syntax is not understood, which bounds every recursion over the tree.
const MAX_DEPTH: usize = 80;
/// Some syntax is translated twice, as the target of `+=` is, which nesting would double again and again.
const STEPS_PER_BYTE: usize = 8;

pub struct Source<'t> {
    text: &'t str,
    scopes: Vec<Scope>,
    pub scope: usize,
    pub attributes: HashSet<String>,
    depth: usize,
    steps_left: usize,
}

impl<'t> Source<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            text,
            scopes: vec![Scope::default()],
            scope: GLOBAL,
            attributes: HashSet::new(),
            depth: 0,
            steps_left: (text.len() + 1) * STEPS_PER_BYTE,
        }
    }

    pub fn finish(self, body: Expr) -> Program {
        Program {
            body,
            scopes: self.scopes,
            attributes: self.attributes,
        }
    }

    pub fn text(&self, node: Node<'_>) -> &'t str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub fn field(&self, node: Node<'_>, name: &str) -> &'t str {
        node.child_by_field_name(name)
            .map_or("", |child| self.text(child))
    }

    pub fn name(&self, text: &str) -> Name {
        Name {
            scope: self.scope,
            text: text.to_owned(),
        }
    }

    /// Opens a scope, and gives the one to go back to. The code of a `deferred` one runs at some later time.
    pub fn open(&mut self, deferred: bool) -> usize {
        let (parent, own) = (self.scope, self.scopes.len());
        self.scopes.push(Scope {
            parent,
            function: if deferred { own } else { self.function() },
            ..Scope::default()
        });
        self.scope = own;
        parent
    }

    /// The scope of the function that is being translated.
    pub fn function(&self) -> usize {
        self.scopes.get(self.scope).map_or(GLOBAL, |it| it.function)
    }

    pub fn declares(&self, scope: usize, name: &str) -> bool {
        (self.scopes.get(scope)).is_some_and(|scope| scope.declared.contains(name))
    }

    pub fn declare(&mut self, scope: usize, name: &str) {
        if let Some(scope) = self.scopes.get_mut(scope) {
            scope.declared.insert(name.to_owned());
        }
    }

    /// A variable for the use of `node`, which the program cannot name.
    pub fn held(&mut self, node: Node<'_>) -> Name {
        let name = self.name(&node.id().to_string());
        self.declare(name.scope, &name.text);
        name
    }

    /// A loop whose `source` is worked out once, before the body can change a variable.
    pub fn for_each(&mut self, node: Node<'_>, source: Expr, target: Target, body: Expr) -> Expr {
        let held = self.held(node);
        let turn = Expr::Name(held.clone()).assigned_to(target);
        Expr::Block(vec![
            Expr::Element(source.into()).assigned_to(Target::Name(held)),
            Expr::Loop(Expr::Block(vec![turn, body]).into()),
        ])
    }

    pub fn borrow(&mut self, name: &str) {
        if let Some(scope) = self.scopes.get_mut(self.scope) {
            scope.borrowed.insert(name.to_owned());
        }
    }
}

/// Turns one language's syntax into the common tree.
pub trait Translator<'t>: Sized {
    fn source(&mut self) -> &mut Source<'t>;

    /// What `node` means, if the language's translator knows it.
    fn understood(&mut self, node: Node<'_>) -> Option<Expr>;

    /// Goes one level into the tree, unless that is too deep or too much work.
    fn deeper<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.source().steps_left = self.source().steps_left.checked_sub(1)?;
        (self.source().depth < MAX_DEPTH).then(|| {
            self.source().depth += 1;
            let translated = translate(self);
            self.source().depth -= 1;
            translated
        })
    }

    fn expr(&mut self, node: Node<'_>) -> Expr {
        self.deeper(|it| {
            it.understood(node)
                .unwrap_or_else(|| Expr::Unknown(it.parts(node)))
        })
        .unwrap_or(Expr::Unknown(Vec::new()))
    }

    fn parts(&mut self, node: Node<'_>) -> Vec<Expr> {
        children(node)
            .into_iter()
            .map(|part| self.expr(part))
            .collect()
    }

    fn inside(&mut self, node: Node<'_>) -> Expr {
        Expr::sequence(self.parts(node))
    }

    /// A part of `node` that may be left out.
    fn field(&mut self, node: Node<'_>, name: &str) -> Expr {
        (node.child_by_field_name(name)).map_or(Expr::NOTHING, |part| self.expr(part))
    }
}

/// The named children of `node`, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let is_code = |child: &Node<'_>| !matches!(child.kind(), "comment" | "line_continuation");
    node.named_children(&mut node.walk())
        .filter(is_code)
        .collect()
}

pub fn has_token(node: Node<'_>, token: &str) -> bool {
    node.children(&mut node.walk())
        .any(|child| child.kind() == token)
}

/// Numbers the entries that have no slot yet. After one that is spread, no position is known.
pub fn numbered(entries: Vec<(Option<Slot>, Expr)>) -> Vec<(Slot, Expr)> {
    let mut is_spread = false;
    let place = |(position, (slot, expr))| {
        is_spread |= slot == Some(Slot::Any);
        let next = if is_spread {
            Slot::Any
        } else {
            Slot::Position(position)
        };
        (Option::unwrap_or(slot, next), expr)
    };
    entries.into_iter().enumerate().map(place).collect()
}

/// The inside of a string literal. It is known only if its escapes mean the same in every language.
pub fn literal(text: &str) -> Expr {
    let is_plain = (text.replace("\\\\", "").split('\\').skip(1))
        .all(|rest| rest.starts_with(['n', 't', 'r', '"', '\'']));
    Expr::Text(if is_plain {
        value::unescape(text)
    } else {
        value::any()
    })
}

/// A key that is written as a plain number, which stands for a position.
pub fn position(text: &str) -> Option<Expr> {
    let number = text.parse::<usize>().ok()?.to_string();
    (number == text).then_some(Expr::Text(number))
}
