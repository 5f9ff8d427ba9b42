//! Arranges the lexer's pieces into a tree.
//!
//! tree-sitter-bash parses an outline of the text, in which each simple command is one letter, and
//! says which reserved words belong together. A piece that it does not account for is opaque. A
//! flat list has nothing to nest, and never pays for starting the parser.

use std::collections::BTreeMap;
use std::iter::{Enumerate, Peekable};
use std::ops::Range;
use std::rc::Rc;
use std::vec;

use super::lex::{Lexer, Piece};
use super::{Command, Function, Kind, Link, Pipeline, Script};
use crate::engine::classify::sitter;

type Spanned = (Piece, Range<usize>);

/// For the index of each piece that opens a compound command, those of its other reserved words.
type Nesting = BTreeMap<usize, Vec<usize>>;

pub fn arrange(pieces: Vec<Spanned>, lexer: &mut Lexer<'_>) -> Script {
    let flat = pieces.iter().all(|(piece, _)| {
        matches!(
            piece,
            Piece::Leaf(..) | Piece::Operator(_) | Piece::Keyword("!")
        )
    });
    let nesting = if flat || lexer.too_deep {
        None
    } else {
        nesting(&pieces, lexer.out_of_time)
    };
    let end = pieces.len();
    let pieces = pieces.into_iter().enumerate().peekable();
    Arranger {
        pieces,
        nesting: nesting.unwrap_or_default(),
    }
    .list(end, lexer)
}

fn nesting(pieces: &[Spanned], out_of_time: &dyn Fn() -> bool) -> Option<Nesting> {
    let (mut outline, mut starts) = (String::new(), Vec::new());
    for (piece, _) in pieces {
        starts.push(outline.len());
        outline.push_str(match piece {
            Piece::Leaf(Kind::Simple(words), _) if words.is_empty() && !opens_list(&outline) => "",
            Piece::Keyword("!") | Piece::Function(_) => "",
            Piece::Leaf(..) => "x\n",
            Piece::Operator(_) => "\n",
            Piece::Keyword(word) => word,
            Piece::For(..) => "for x in x\n",
            Piece::Case(_) => "case x in\n",
            Piece::Patterns(_) => "x)",
        });
        outline.push(' ');
    }
    let tree = sitter::parse(&tree_sitter_bash::LANGUAGE.into(), &outline, out_of_time)?;
    let piece_at = |byte| {
        starts
            .partition_point(|&start| start <= byte)
            .saturating_sub(1)
    };
    let mut nesting = Nesting::new();
    let mut open = vec![(tree.root_node(), None)];
    while let Some((node, owner)) = open.pop() {
        let index = piece_at(node.start_byte());
        let owner = match node.kind() {
            "if_statement" | "while_statement" | "for_statement" | "case_statement"
            | "subshell" | "compound_statement" => Some(index),
            "then" | "elif" | "else" | "fi" | "do" | "done" | "esac" | ")" | "}" | ";;" => {
                nesting.entry(owner?).or_default().push(index);
                continue;
            }
            _ => owner,
        };
        open.extend(node.children(&mut node.walk()).map(|child| (child, owner)));
    }
    nesting.values_mut().for_each(|marks| marks.sort_unstable());
    Some(nesting)
}

/// Whether a command may start here, so that a bare redirection is not a compound command's.
fn opens_list(outline: &str) -> bool {
    !["fi ", "done ", "esac ", "} ", " ) "]
        .iter()
        .any(|closer| outline.ends_with(closer))
}

struct Arranger {
    pieces: Peekable<Enumerate<vec::IntoIter<Spanned>>>,
    nesting: Nesting,
}

impl Arranger {
    fn next_before(&mut self, end: usize) -> Option<(usize, Spanned)> {
        self.pieces.next_if(|(index, _)| *index < end)
    }

    fn list(&mut self, end: usize, lexer: &mut Lexer<'_>) -> Script {
        let mut script = Script::new();
        let (mut joint, mut negated) = (Some("\n"), false);
        while let Some((index, (piece, span))) = self.next_before(end) {
            match (piece, joint) {
                (Piece::Keyword("!"), _) => negated = !negated,
                (Piece::Operator("\n"), Some(_)) => {}
                (Piece::Operator(_), Some(_)) => _ = lexer.flaw.get_or_insert(span.start),
                (Piece::Operator(operator), None) => {
                    if operator == "&" {
                        let first = script
                            .iter()
                            .rposition(|pipeline| pipeline.link == Link::Always);
                        script
                            .iter_mut()
                            .skip(first.unwrap_or(0))
                            .for_each(|pipeline| pipeline.background = true);
                    }
                    joint = Some(operator);
                }
                (piece, _) => {
                    let command = self.command(index, (piece, span), end, lexer);
                    let link = match (joint.take(), script.last_mut()) {
                        (Some("|"), Some(pipeline)) => {
                            pipeline.commands.push(command);
                            continue;
                        }
                        (Some("&&"), _) => Link::And,
                        (Some("||"), _) => Link::Or,
                        (Some(_), _) => Link::Always,
                        (None, _) => {
                            lexer.flaw.get_or_insert(command.span.start);
                            Link::Always
                        }
                    };
                    script.push(Pipeline {
                        link,
                        negated: std::mem::take(&mut negated),
                        ..Pipeline::of(command)
                    });
                }
            }
        }
        if matches!(joint, Some("&&" | "||" | "|")) {
            lexer.flaw();
        }
        script
    }

    fn command(
        &mut self,
        index: usize,
        (piece, mut span): Spanned,
        end: usize,
        lexer: &mut Lexer<'_>,
    ) -> Command {
        let (kind, mut redirects) = match (piece, self.nesting.remove(&index)) {
            (Piece::Leaf(kind, redirects), _) => (kind, redirects),
            (Piece::Function(name), _) => {
                while self
                    .pieces
                    .next_if(|(_, (piece, _))| matches!(piece, Piece::Operator("\n")))
                    .is_some()
                {}
                let body = self.next_before(end).and_then(|(index, next)| {
                    lexer.nested(|lexer| Some(self.command(index, next, end, lexer)))
                });
                (
                    body.map_or(Kind::Opaque, |body| {
                        Kind::Function(Rc::new(Function { name, body }))
                    }),
                    Vec::new(),
                )
            }
            (opener, Some(marks)) => {
                let mut sections = Vec::new();
                for mark in marks {
                    let script = lexer.nested(|lexer| self.list(mark, lexer));
                    if let Some((_, (closer, closer_span))) = self.next_before(mark + 1) {
                        span.end = closer_span.end;
                        sections.push((script, closer));
                    }
                }
                (compound(opener, sections), Vec::new())
            }
            (stray, None) => {
                lexer.flaw.get_or_insert(span.start);
                let words = match stray {
                    Piece::For(_, words) => words.unwrap_or_default(),
                    Piece::Case(word) => vec![word],
                    Piece::Patterns(words) => words,
                    _ => Vec::new(),
                };
                (Kind::Test(words), Vec::new())
            }
        };
        let trailing = self.pieces.next_if(|(_, (piece, _))| matches!(piece, Piece::Leaf(Kind::Simple(words), _) if words.is_empty()));
        if let Some((_, (Piece::Leaf(_, more), more_span))) = trailing {
            redirects.extend(more);
            span.end = more_span.end;
        }
        Command {
            kind,
            redirects,
            span,
        }
    }
}

/// Builds a compound command from the lists in it, each with the reserved word that ends it.
fn compound(opener: Piece, sections: Vec<(Script, Piece)>) -> Kind {
    if let Piece::Case(subject) = opener {
        let mut arms = vec![(Vec::new(), Script::new())];
        for (script, closer) in sections {
            if let Some((_, body)) = arms.last_mut() {
                body.extend(script);
            }
            if let Piece::Patterns(patterns) = closer {
                arms.push((patterns, Script::new()));
            }
        }
        return Kind::Case { subject, arms };
    }
    let mut lists = sections.into_iter().map(|(script, _)| script);
    match opener {
        Piece::Keyword("if") => Kind::If(lists.collect()),
        Piece::Keyword("(") => Kind::Subshell(lists.flatten().collect()),
        Piece::Keyword("while" | "until") => Kind::While {
            condition: lists.next().unwrap_or_default(),
            body: lists.flatten().collect(),
        },
        Piece::For(name, values) => Kind::For {
            name,
            values,
            body: lists.flatten().collect(),
        },
        _ => Kind::Group(lists.flatten().collect()),
    }
}

impl Pipeline {
    pub(super) fn of(command: Command) -> Self {
        Self {
            link: Link::Always,
            negated: false,
            background: false,
            commands: vec![command],
        }
    }
}

impl Command {
    pub(super) fn opaque(span: Range<usize>) -> Self {
        Self {
            kind: Kind::Opaque,
            redirects: Vec::new(),
            span,
        }
    }
}
