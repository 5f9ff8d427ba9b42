//! Splits shell text into simple commands, operators and reserved words.

use std::ops::Range;

use super::heredoc::Pending;
use super::word::Within;
use super::{
    Command, Kind, MAX_DEPTH, Part, Pipeline, Redirect, Redirection, Script, Token, TooDeep, Word,
    grammar, is_name,
};

pub enum Piece {
    Leaf(Kind, Vec<Redirect>),
    /// `;`, a newline, `&`, `&&`, `||` or `|`.
    Operator(&'static str),
    /// A reserved word, a parenthesis or `;;`.
    Keyword(&'static str),
    For(String, Option<Vec<Word>>),
    Case(Word),
    Patterns(Vec<Word>),
    Function(String),
}

pub struct Lexer<'a> {
    pub text: &'a str,
    pub at: usize,
    pub depth: usize,
    pub too_deep: bool,
    /// Where the text first stopped making sense.
    pub flaw: Option<usize>,
    pub pending: Vec<Pending>,
    pub in_substitution: bool,
    pub colours: Option<Vec<(Range<usize>, Token)>>,
    pub out_of_time: &'a dyn Fn() -> bool,
}

const KEYWORDS: &str = "if then elif else fi while until do done esac { } !";

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, depth: usize, out_of_time: &'a dyn Fn() -> bool) -> Self {
        // A shell drops or stops at a NUL, so it would not run what we read.
        let flaw = text.find('\0');
        Self {
            text,
            at: 0,
            depth,
            too_deep: false,
            flaw,
            pending: Vec::new(),
            in_substitution: false,
            colours: None,
            out_of_time,
        }
    }

    pub fn whole(&mut self) -> Result<Script, TooDeep> {
        let mut script = self.script();
        script.extend(
            self.flaw
                .map(|at| Pipeline::of(Command::opaque(at..self.text.len()))),
        );
        if self.too_deep {
            Err(TooDeep)
        } else {
            Ok(script)
        }
    }

    pub fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Takes the first of the space-separated `choices` that comes next.
    pub fn eat_any(&mut self, choices: &'static str) -> Option<&'static str> {
        choices.split(' ').find(|choice| self.eat(choice))
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = rest.split(|c| !wanted(c)).next().unwrap_or_default();
        self.at += taken.len();
        taken
    }

    pub fn flaw(&mut self) {
        self.flaw.get_or_insert(self.at);
    }

    pub fn expect(&mut self, text: &str) {
        if !self.eat(text) {
            self.flaw();
        }
    }

    pub fn colour(&mut self, start: usize, token: Token) {
        if let Some(colours) = &mut self.colours {
            colours.push((start..self.at, token));
        }
    }

    /// Reads one level further in, or gives up on all the text when that is too deep.
    pub fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            (self.too_deep, self.at) = (true, self.text.len());
            return T::default();
        }
        self.depth += 1;
        let read = read(self);
        self.depth -= 1;
        read
    }

    /// Skips blanks, line continuations and a comment.
    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.peek() == Some('#') {
            let start = self.at;
            self.take_while(|c| c != '\n');
            self.colour(start, Token::Comment);
        }
    }

    pub fn blank_lines(&mut self) {
        self.blanks();
        while self.eat("\n") {
            self.heredoc_bodies();
            self.blanks();
        }
    }

    /// Takes `word` when it comes next as a whole word.
    fn keyword(&mut self, word: &str) -> bool {
        let whole = self
            .rest()
            .strip_prefix(word)
            .is_some_and(|rest| rest.chars().next().is_none_or(ends_word));
        if whole {
            self.at += word.len();
            self.colour(self.at - word.len(), Token::Keyword);
        }
        whole
    }

    /// Reads to the end of the text, or to the `)` that closes a substitution.
    pub fn script(&mut self) -> Script {
        let mut pieces = Vec::new();
        let (mut parentheses, mut wants_patterns) = (0_usize, false);
        loop {
            if wants_patterns {
                self.blank_lines()
            } else {
                self.blanks()
            }
            let start = self.at;
            let piece = match self.peek() {
                None => break,
                _ if wants_patterns && self.keyword("esac") => Some(Piece::Keyword("esac")),
                _ if wants_patterns => Some(self.patterns()),
                Some(')') if parentheses == 0 && self.in_substitution => break,
                _ => self.operator().or_else(|| self.command()),
            };
            match piece {
                Some(Piece::Keyword("(")) => parentheses += 1,
                Some(Piece::Keyword(")")) => parentheses = parentheses.saturating_sub(1),
                _ => {}
            }
            wants_patterns = matches!(piece, Some(Piece::Case(_) | Piece::Keyword(";;")));
            pieces.extend(piece.map(|piece| (piece, start..self.at)));
        }
        grammar::arrange(pieces, self)
    }

    fn operator(&mut self) -> Option<Piece> {
        let start = self.at;
        if self.eat("\n") {
            self.heredoc_bodies();
            return Some(Piece::Operator("\n"));
        }
        if self.rest().starts_with("&>") {
            return None;
        }
        if let Some(sum) = self.arithmetic("((") {
            return Some(Piece::Leaf(Kind::Test(vec![Word(vec![sum])]), Vec::new()));
        }
        let operator = self.eat_any(";;& ;; ;& && || |& | & ; ( )")?;
        self.colour(start, Token::Operator);
        Some(match operator {
            ";;&" | ";;" | ";&" => Piece::Keyword(";;"),
            "(" | ")" => Piece::Keyword(operator),
            "|&" => Piece::Operator("|"),
            _ => Piece::Operator(operator),
        })
    }

    fn command(&mut self) -> Option<Piece> {
        if let Some(keyword) = KEYWORDS.split(' ').find(|keyword| self.keyword(keyword)) {
            return Some(Piece::Keyword(keyword));
        }
        // With options, `time` is the program of that name.
        if !self.rest().starts_with("time -") && self.keyword("time") {
            return None;
        }
        if self.keyword("coproc") {
            self.flaw();
            return None;
        }
        Some(if self.keyword("for") || self.keyword("select") {
            self.for_header()
        } else if self.keyword("case") {
            let subject = self.next_word().unwrap_or_default();
            self.blank_lines();
            if !self.keyword("in") {
                self.flaw();
            }
            Piece::Case(subject)
        } else if self.keyword("function") {
            let name = self.next_word().and_then(|name| name.constant());
            self.empty_parentheses();
            Piece::Function(name.unwrap_or_default())
        } else if self.keyword("[[") {
            self.test()
        } else {
            self.simple()
        })
    }

    pub fn next_word(&mut self) -> Option<Word> {
        self.blanks();
        let start = self.at;
        let parts = self.parts(Within::Word);
        (self.at > start).then_some(Word(parts))
    }

    fn empty_parentheses(&mut self) -> bool {
        let rest = self
            .rest()
            .trim_start_matches([' ', '\t'])
            .strip_prefix('(');
        let rest = rest.and_then(|rest| rest.trim_start_matches([' ', '\t']).strip_prefix(')'));
        rest.inspect(|rest| self.at = self.text.len() - rest.len())
            .is_some()
    }

    fn for_header(&mut self) -> Piece {
        self.blanks();
        let (name, values) = if let Some(sum) = self.arithmetic("((") {
            (String::new(), Some(vec![Word(vec![sum])]))
        } else {
            let name = self.next_word().and_then(|name| name.constant());
            self.blank_lines();
            let values = self
                .keyword("in")
                .then(|| std::iter::from_fn(|| self.next_word()).collect());
            (name.unwrap_or_default(), values)
        };
        self.blanks();
        self.eat(";");
        Piece::For(name, values)
    }

    fn patterns(&mut self) -> Piece {
        self.eat("(");
        let mut patterns = Vec::new();
        loop {
            patterns.extend(self.next_word());
            self.blanks();
            if !self.eat("|") {
                self.expect(")");
                return Piece::Patterns(patterns);
            }
        }
    }

    fn test(&mut self) -> Piece {
        let mut words = Vec::new();
        loop {
            self.blank_lines();
            if self.keyword("]]") {
                break;
            }
            if let Some(word) = self.next_word() {
                words.push(word);
            } else if self.eat_any("&& | ( ) < >").is_none() {
                self.flaw();
                break;
            }
        }
        Piece::Leaf(Kind::Test(words), Vec::new())
    }

    fn simple(&mut self) -> Piece {
        let (mut words, mut redirects) = (Vec::<Word>::new(), Vec::new());
        let (mut named, mut end) = (false, self.at);
        loop {
            self.blanks();
            let start = self.at;
            if let Some(redirect) = self.redirect() {
                redirects.push(redirect);
            } else if let Some(word) = self.next_word() {
                match word.bare() {
                    Some(name) if words.is_empty() && self.empty_parentheses() => {
                        return Piece::Function(name.to_owned());
                    }
                    Some(_) if !named && word.assigns().is_none() => {
                        self.colour(start, Token::Program)
                    }
                    Some(text) if text.starts_with('-') => self.colour(start, Token::Flag),
                    _ => {}
                }
                named |= word.assigns().is_none();
                words.push(word);
            } else {
                self.at = end;
                return Piece::Leaf(Kind::Simple(words), redirects);
            }
            end = self.at;
        }
    }

    fn redirect(&mut self) -> Option<Redirect> {
        let start = self.at;
        let mut descriptor = self.take_while(|c| c.is_ascii_digit());
        if descriptor.is_empty() && self.eat("{") {
            descriptor = self.take_while(super::is_name_char);
            if !(is_name(descriptor) && self.eat("}")) {
                self.at = start;
                return None;
            }
        }
        let substitution = self.rest().starts_with("<(") || self.rest().starts_with(">(");
        let operators = if descriptor.is_empty() {
            "<<< <<- << <& <> < &>> &> >> >& >| >"
        } else {
            "<<< <<- << <& <> < >> >& >| >"
        };
        let Some(operator) = self.eat_any(operators).filter(|_| !substitution) else {
            self.at = start;
            return None;
        };
        self.colour(start, Token::Operator);
        let standard = descriptor.is_empty()
            || descriptor == if operator.starts_with('<') { "0" } else { "1" };
        let word = self.next_word().unwrap_or_else(|| {
            self.flaw();
            Word(vec![Part::Quoted("/dev/null".into())])
        });
        let to = match operator {
            "<<" | "<<-" => self.heredoc(&word, operator == "<<-"),
            "<<<" => Redirection::Text(word),
            "<" => Redirection::Read(word),
            "<&" | ">&" => Redirection::Duplicate(word),
            ">>" | "&>>" | "<>" => Redirection::Append(word),
            _ => Redirection::Write(word),
        };
        Some(Redirect { standard, to })
    }
}

pub fn ends_word(c: char) -> bool {
    matches!(
        c,
        ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>'
    )
}
