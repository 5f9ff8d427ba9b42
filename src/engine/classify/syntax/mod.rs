//! Shell text as a small syntax tree that holds only what is understood.
//!
//! Words, quotes and heredocs, where tree-sitter-bash is known to differ from bash, are read by
//! [`lex`]. tree-sitter-bash then says how compound commands nest ([`grammar`]).

mod grammar;
mod heredoc;
mod lex;
mod word;

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

/// How deep substitutions, compound commands and wrappers may nest.
pub const MAX_DEPTH: usize = 64;

pub type Script = Vec<Pipeline>;

#[derive(Debug)]
pub struct Pipeline {
    pub link: Link,
    pub negated: bool,
    /// It belongs to a list that ends in `&`.
    pub background: bool,
    pub commands: Vec<Command>,
}

/// When a pipeline runs, given the status of the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Always,
    And,
    Or,
}

#[derive(Debug)]
pub struct Command {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub enum Kind {
    /// Assignments, then a program and its arguments.
    Simple(Vec<Word>),
    /// `[[ … ]]` or `(( … ))`.
    Test(Vec<Word>),
    Group(Script),
    Subshell(Script),
    /// Conditions and bodies in turn, then any `else` body.
    If(Vec<Script>),
    While {
        condition: Script,
        body: Script,
    },
    /// Without `values` it goes through the positional parameters.
    For {
        name: String,
        values: Option<Vec<Word>>,
        body: Script,
    },
    Case {
        subject: Word,
        arms: Vec<(Vec<Word>, Script)>,
    },
    Function(Rc<Function>),
    /// Text that is not understood. What can be read of it stands beside it.
    Opaque,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub body: Command,
}

#[derive(Debug)]
pub struct Redirect {
    /// It changes standard input or standard output, not another descriptor.
    pub standard: bool,
    pub to: Redirection,
}

#[derive(Debug)]
pub enum Redirection {
    Read(Word),
    Write(Word),
    Append(Word),
    /// `>&word`, which names a descriptor or else a file.
    Duplicate(Word),
    Text(Word),
    /// The body follows the line, so it is filled in later.
    Heredoc(Rc<OnceCell<Vec<Part>>>),
}

#[derive(Debug, Default)]
pub struct Word(pub Vec<Part>);

#[derive(Debug)]
pub enum Part {
    /// Unquoted text, in which braces, tildes and globs count.
    Bare(String),
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        quoted: bool,
    },
    Command {
        script: Script,
        quoted: bool,
    },
    /// The text between backquotes, which the shell parses only when it gets there.
    Backquoted {
        text: String,
        quoted: bool,
    },
    Process(Script),
    Arithmetic(Vec<Part>),
    Array(Vec<Word>),
}

/// `${#name[index]:-operand}`
#[derive(Debug, Default)]
pub struct Parameter {
    pub prefix: Option<char>,
    pub name: String,
    pub index: Option<Word>,
    pub operator: &'static str,
    pub operand: Word,
}

/// What a stretch of a command is, for colouring it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Program,
    Flag,
    Keyword,
    /// A separator, a pipe, a redirection or the brackets of a substitution.
    Operator,
    /// Quoted text or a heredoc's body.
    String,
    Variable,
    Comment,
}

/// The text nests deeper than [`MAX_DEPTH`].
#[derive(Debug)]
pub struct TooDeep;

impl Word {
    /// The text of a word that has no quotes and no expansions.
    pub fn bare(&self) -> Option<&str> {
        match self.0.as_slice() {
            [Part::Bare(text)] => Some(text),
            _ => None,
        }
    }

    /// The text of a word that nothing expands.
    pub fn constant(&self) -> Option<String> {
        let pieces = self.0.iter().map(|part| match part {
            Part::Bare(text) if !text.contains(['*', '?', '[', '{', '~']) => Some(text.as_str()),
            Part::Quoted(text) => Some(text.as_str()),
            _ => None,
        });
        pieces.collect()
    }

    /// What stands before the `=` of an assignment: `name`, `name+`, `name[index]`, or `name[` where the index is expanded.
    pub fn assigns(&self) -> Option<&str> {
        let Some(Part::Bare(text)) = self.0.first() else {
            return None;
        };
        let Some((target, _)) = text.split_once('=') else {
            let closes = |part: &Part| matches!(part, Part::Bare(text) if text.starts_with("]=") || text.starts_with("]+="));
            let is_plain = |part: &Part| !matches!(part, Part::Bare(_));
            let after_index = self.0.iter().skip(1).find(|part| !is_plain(part));
            let is_element =
                text.strip_suffix('[').is_some_and(is_name) && after_index.is_some_and(closes);
            return is_element.then_some(text);
        };
        let name = target.strip_suffix('+').unwrap_or(target);
        let name = name
            .strip_suffix(']')
            .and_then(|name| name.split_once('['))
            .map_or(name, |(name, _)| name);
        is_name(name).then_some(target)
    }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(is_name_char)
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Parses `text`, which is already nested `depth` deep.
pub fn parse(text: &str, depth: usize, out_of_time: &dyn Fn() -> bool) -> Result<Script, TooDeep> {
    lex::Lexer::new(text, depth, out_of_time).whole()
}

/// The stretches of `command` that deserve a colour, in order and never overlapping.
pub fn highlight(command: &str) -> Vec<(Range<usize>, Token)> {
    let mut lexer = lex::Lexer::new(command, 0, &|| false);
    lexer.colours = Some(Vec::new());
    // Text that nests too deep keeps the colours found up to there.
    let _ = lexer.whole();
    let mut colours = lexer.colours.unwrap_or_default();
    colours.sort_by_key(|(range, _)| range.start);
    let mut end = 0;
    colours.retain(|(range, _)| {
        let fits = range.start >= end && !range.is_empty();
        end = if fits { range.end } else { end };
        fits
    });
    colours
}
