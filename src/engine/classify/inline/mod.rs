//! Inline programs. One that provably only computes, prints and reads runs; anything else is opaque.

mod javascript;
mod python;

use tree_sitter::{Language, Node};

use super::judge::Judge;
use super::paths::Access;
use super::shell::{State, Stream};
use super::{sitter, value};
use crate::engine::class::Class;

/// What one node of a program does.
enum Effect {
    None,
    Path(String, Access),
    /// Loads one of the project's modules or dependencies.
    Import,
    Secret,
    /// Starts this command. Such a program is never proved harmless.
    Command(String),
    Unproved,
}

/// A parsed program and the arguments that it is given.
struct Program<'p> {
    text: &'p str,
    nodes: Vec<Node<'p>>,
    arguments: &'p [String],
}

impl<'p> Program<'p> {
    fn text(&self, node: Node<'_>) -> &'p str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&self, node: Node<'_>, name: &str) -> &'p str {
        node.child_by_field_name(name)
            .map_or("", |child| self.text(child))
    }

    /// The text of the string literals within `node`, as the words of a command.
    fn literals(&self, node: Node<'_>, kind: &str) -> String {
        let inside = self.nodes.iter().filter(|other| {
            other.kind() == kind && node.byte_range().contains(&other.start_byte())
        });
        inside
            .map(|literal| self.text(*literal))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// What `name` is assigned, if that is all that ever binds it: elsewhere it is only an argument or a receiver.
    fn only_value(&self, name: &str, assignment: &str, fields: [&str; 2]) -> Option<Node<'p>> {
        let uses = self
            .nodes
            .iter()
            .filter(|node| node.kind() == "identifier" && self.text(**node) == name);
        let is_read = |parent: &Node<'_>| {
            value::listed(
                "argument_list arguments interpolation template_substitution attribute member_expression",
                parent.kind(),
            )
        };
        let mut bindings = uses
            .filter_map(|node| Some((*node, node.parent()?)))
            .filter(|(_, parent)| !is_read(parent));
        let ((node, parent), None) = (bindings.next()?, bindings.next()) else {
            return None;
        };
        let shadowed = self.nodes.iter().any(|other| {
            other.kind() == "shorthand_property_identifier_pattern" && self.text(*other) == name
        });
        parent
            .child_by_field_name(fields[1])
            .filter(|_| !shadowed && parent.kind() == assignment && is_field(node, fields[0]))
    }
}

fn is_field(node: Node<'_>, name: &str) -> bool {
    node.parent()
        .and_then(|parent| parent.child_by_field_name(name))
        == Some(node)
}

/// The arguments of the call whose function `node` is.
fn call_arguments(node: Node<'_>) -> Option<Vec<Node<'_>>> {
    let list = node
        .parent()
        .filter(|_| is_field(node, "function"))?
        .child_by_field_name("arguments")?;
    Some(
        list.named_children(&mut list.walk())
            .filter(|argument| argument.kind() != "comment")
            .collect(),
    )
}

fn allowed(condition: bool) -> Effect {
    if condition {
        Effect::None
    } else {
        Effect::Unproved
    }
}

impl Judge<'_> {
    pub fn inline_python(&mut self, code: &str, arguments: &[String], state: &State) {
        self.inline(
            &tree_sitter_python::LANGUAGE.into(),
            python::effect,
            code,
            arguments,
            state,
        );
    }

    pub fn inline_javascript(&mut self, code: &str, arguments: &[String], state: &State) {
        self.inline(
            &tree_sitter_javascript::LANGUAGE.into(),
            javascript::effect,
            code,
            arguments,
            state,
        );
    }

    fn inline(
        &mut self,
        language: &Language,
        effect: for<'p> fn(&Program<'p>, Node<'p>) -> Effect,
        code: &str,
        arguments: &[String],
        state: &State,
    ) {
        let text = code.replace(value::TOKEN, "0");
        // An unknown part could be any code, and parsers disagree about what a lone carriage return ends.
        let readable = value::is_exact(&text)
            && !text
                .replace("\r\n", "\n")
                .contains(['\r', '\x0c', '\u{2028}', '\u{2029}']);
        let tree = readable
            .then(|| sitter::parse(language, &text, self.context.out_of_time))
            .flatten();
        let mut nodes: Vec<Node<'_>> = tree.iter().map(tree_sitter::Tree::root_node).collect();
        let mut next = 0;
        while let Some(node) = nodes.get(next).copied() {
            nodes.extend(node.named_children(&mut node.walk()));
            next += 1;
        }
        nodes.sort_by_key(Node::start_byte);
        let program = Program {
            text: &text,
            nodes,
            arguments,
        };
        // Python finds a module in the current folder before the standard one.
        let folder = self.land(&state.cwd, true);
        let shadows_a_module = self.made.iter().any(|(path, _)| {
            value::beneath(path, folder.as_ref().unwrap_or(&state.cwd))
                .and_then(|file| file.strip_suffix(".py"))
                .is_some_and(|module| {
                    let mut nodes = program.nodes.iter();
                    nodes.any(|node| node.kind() == "dotted_name" && program.text(*node) == module)
                })
        });
        let mut proved = tree.is_some() && !shadows_a_module;
        for node in &program.nodes {
            if !self.spend(0) {
                return;
            }
            match effect(&program, *node) {
                Effect::None => {}
                Effect::Path(path, access) => {
                    self.access(&state.cwd, &path, access);
                    proved &= matches!(access, Access::Look | Access::Read);
                }
                // An import runs whatever the command may just have put there.
                Effect::Import
                    if self
                        .made
                        .iter()
                        .any(|(path, _)| value::listed("*.py *.js *.cjs *.mjs", path)) =>
                {
                    proved = false
                }
                Effect::Import => self.works_in(&state.cwd, Class::EXEC_LOCAL),
                Effect::Secret => {
                    self.find(Class::CREDENTIAL, "reads the environment, secrets included")
                }
                Effect::Command(command) => {
                    self.shell_string(&command, state.clone(), &Stream::Unknown);
                    proved = false;
                }
                Effect::Unproved => proved = false,
            }
        }
        if proved {
            self.class(Class::READ_SHELL);
        } else {
            self.unreadable(
                "runs inline code that may do more than compute, print and read",
                code,
                &state.cwd,
            );
        }
    }
}
