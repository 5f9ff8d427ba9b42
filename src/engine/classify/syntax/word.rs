//! Reads one word: its quotes, parameters and substitutions.

use std::mem;

use super::lex::{Lexer, ends_word};
use super::{Parameter, Part, Script, Token, Word, is_name_char};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Within {
    Word,
    DoubleQuotes,
    Heredoc,
    /// The operand of `${…}`.
    Braces {
        quoted: bool,
    },
    /// Arithmetic or a subscript, up to the bracket that balances.
    Brackets {
        open: char,
        close: char,
    },
}

impl Lexer<'_> {
    pub fn parts(&mut self, within: Within) -> Vec<Part> {
        let quoted = !matches!(within, Within::Word | Within::Braces { quoted: false });
        let is_text = matches!(within, Within::DoubleQuotes | Within::Heredoc);
        let (mut parts, mut brackets) = (Vec::new(), 0_usize);
        let mut text_start = self.at;
        while let Some(c) = self.peek() {
            match within {
                Within::Word if self.rest().starts_with("<(") || self.rest().starts_with(">(") => {
                    parts.push(Part::Process(self.substitution()));
                    continue;
                }
                Within::Word
                    if c == '('
                        && matches!(parts.as_slice(), [Part::Bare(name)] if name.ends_with('=')) =>
                {
                    parts.push(Part::Array(self.nested(Self::array)));
                    continue;
                }
                Within::Word if ends_word(c) => break,
                Within::DoubleQuotes if c == '"' => break,
                Within::Braces { .. } if c == '}' => break,
                Within::Braces { quoted: false }
                    if self.rest().starts_with("<(") || self.rest().starts_with(">(") =>
                {
                    self.flaw()
                }
                Within::Brackets { close, .. } if c == close && brackets == 0 => break,
                Within::Brackets { close, .. } if c == close => brackets -= 1,
                Within::Brackets { open, .. } if c == open => brackets += 1,
                _ => {}
            }
            match c {
                '\\' => self.escape(within, quoted, &mut parts),
                '\'' if !quoted => self.single_quotes(&mut parts),
                '"' if !is_text => self.double_quotes(&mut parts),
                '$' | '`' => {
                    if is_text {
                        self.colour(text_start, Token::String);
                    }
                    if c == '$' {
                        self.dollar(quoted, &mut parts)
                    } else {
                        parts.push(self.backquotes(within, quoted))
                    }
                    text_start = self.at;
                }
                _ => {
                    // Here a single quote hides a closing bracket but not a substitution.
                    if c == '\''
                        && !is_text
                        && self
                            .rest()
                            .split('\'')
                            .nth(1)
                            .is_none_or(|inside| inside.contains(['}', ')', ']', '"']))
                    {
                        self.flaw();
                    }
                    self.bump();
                    push(&mut parts, c, quoted);
                }
            }
        }
        if is_text {
            self.colour(text_start, Token::String);
        }
        parts
    }

    fn escape(&mut self, within: Within, quoted: bool, parts: &mut Vec<Part>) {
        self.bump();
        match self.bump() {
            Some('\n') => {}
            Some(c)
                if !quoted
                    || matches!(c, '$' | '`' | '\\')
                    || (c == '"' && within != Within::Heredoc) =>
            {
                push(parts, c, true)
            }
            other => ['\\']
                .into_iter()
                .chain(other)
                .for_each(|c| push(parts, c, true)),
        }
    }

    fn single_quotes(&mut self, parts: &mut Vec<Part>) {
        let start = self.at;
        self.bump();
        parts.push(Part::Quoted(self.take_while(|c| c != '\'').to_owned()));
        self.expect("'");
        self.colour(start, Token::String);
    }

    fn double_quotes(&mut self, parts: &mut Vec<Part>) {
        self.bump();
        self.colour(self.at - 1, Token::String);
        let inside = self.parts(Within::DoubleQuotes);
        if inside.is_empty() {
            parts.push(Part::Quoted(String::new()));
        }
        parts.extend(inside);
        let end = self.at;
        self.expect("\"");
        self.colour(end, Token::String);
    }

    fn array(&mut self) -> Vec<Word> {
        self.bump();
        let words = std::iter::from_fn(|| {
            self.blank_lines();
            self.next_word()
        });
        let words = words.collect();
        self.expect(")");
        words
    }

    fn backquotes(&mut self, within: Within, quoted: bool) -> Part {
        let (start, mut text) = (self.at, String::new());
        self.bump();
        while let Some(c) = self.peek().filter(|&c| c != '`') {
            self.bump();
            let escapes = |next| {
                matches!(next, '$' | '`' | '\\') || (next == '"' && within == Within::DoubleQuotes)
            };
            text.extend(if c == '\\' && self.peek().is_some_and(escapes) {
                self.bump()
            } else {
                Some(c)
            });
        }
        self.expect("`");
        self.colour(start, Token::Variable);
        Part::Backquoted { text, quoted }
    }

    /// Reads `$(…)`, `<(…)` or `>(…)`.
    fn substitution(&mut self) -> Script {
        self.at += 2;
        self.colour(self.at - 2, Token::Operator);
        let outer = (
            mem::take(&mut self.pending),
            mem::replace(&mut self.in_substitution, true),
        );
        let script = self.nested(Self::script);
        if !self.pending.is_empty() {
            self.flaw();
        }
        (self.pending, self.in_substitution) = outer;
        let end = self.at;
        self.expect(")");
        self.colour(end, Token::Operator);
        script
    }

    /// Reads arithmetic that starts with `opening`, unless its parentheses are those of subshells.
    pub fn arithmetic(&mut self, opening: &str) -> Option<Part> {
        let inside = self.rest().strip_prefix(opening)?;
        let mut open = 0_isize;
        let close = inside.find(|c| {
            open += isize::from(c == '(') - isize::from(c == ')');
            open < 0
        });
        if close.is_some_and(|close| inside.as_bytes().get(close + 1) != Some(&b')')) {
            return None;
        }
        self.at += opening.len();
        let parts = self.nested(|lexer| {
            lexer.parts(Within::Brackets {
                open: '(',
                close: ')',
            })
        });
        self.expect("))");
        Some(Part::Arithmetic(parts))
    }

    fn subscript(&mut self) -> Vec<Part> {
        let parts = self.nested(|lexer| {
            lexer.parts(Within::Brackets {
                open: '[',
                close: ']',
            })
        });
        self.expect("]");
        parts
    }

    fn dollar(&mut self, quoted: bool, parts: &mut Vec<Part>) {
        let start = self.at;
        if let Some(sum) = self.arithmetic("$((") {
            return parts.push(sum);
        }
        if self.rest().starts_with("$(") {
            return parts.push(Part::Command {
                script: self.substitution(),
                quoted,
            });
        }
        self.bump();
        let parameter = if self.eat("[") {
            return parts.push(Part::Arithmetic(self.subscript()));
        } else if !quoted && self.eat("'") {
            return parts.push(self.c_string(start));
        } else if !quoted && self.peek() == Some('"') {
            return;
        } else if self.eat("{") {
            self.nested(|lexer| lexer.braced(quoted))
        } else {
            let name = self.parameter_name(false);
            // The shell joins continued lines before it reads a name.
            if self
                .rest()
                .strip_prefix("\\\n")
                .is_some_and(|next| !next.starts_with([' ', '\t']))
            {
                self.flaw();
            }
            // Braces expand first, so `$a{b,c}` and `{$a,b}c` name other variables.
            let word = self
                .rest()
                .split(|c| ends_word(c) || c == '$')
                .next()
                .unwrap_or_default();
            let runs_on = word.starts_with([',', '}'])
                && word
                    .split_once('}')
                    .is_some_and(|(_, after)| after.starts_with(is_name_char));
            if !quoted && (word.starts_with('{') || runs_on) {
                self.flaw();
            }
            if name.is_empty() {
                return push(parts, '$', true);
            }
            Parameter {
                name,
                ..Parameter::default()
            }
        };
        self.colour(start, Token::Variable);
        parts.push(Part::Parameter {
            parameter: Box::new(parameter),
            quoted,
        });
    }

    fn parameter_name(&mut self, braced: bool) -> String {
        match self.peek() {
            Some(c) if "@*#?-$!".contains(c) || (c.is_ascii_digit() && !braced) => {
                self.bump().into_iter().collect()
            }
            _ => self.take_while(is_name_char).to_owned(),
        }
    }

    fn braced(&mut self, quoted: bool) -> Parameter {
        let prefixed =
            self.rest().starts_with(['#', '!']) && self.rest().chars().nth(1) != Some('}');
        let prefix = if prefixed { self.bump() } else { None };
        let name = self.parameter_name(true);
        let index = self.eat("[").then(|| Word(self.subscript()));
        let operator = self
            .eat_any(":- := :? :+ - = ? + ## # %% % // / ^^ ^ ,, , : @ *")
            .unwrap_or_default();
        // Quotes and globs count in a pattern even between double quotes.
        let quoted = quoted && !operator.starts_with(['#', '%', '/']);
        let operand = Word(self.parts(Within::Braces { quoted }));
        if name.is_empty() || (operator.is_empty() && !operand.0.is_empty()) {
            self.flaw();
        }
        self.expect("}");
        Parameter {
            prefix,
            name,
            index,
            operator,
            operand,
        }
    }

    /// Reads the rest of `$'…'`.
    fn c_string(&mut self, start: usize) -> Part {
        let inside = self.at;
        while let Some(c) = self.peek().filter(|&c| c != '\'') {
            self.bump();
            if c == '\\' {
                self.bump();
            }
        }
        let text =
            super::super::value::unescape(self.text.get(inside..self.at).unwrap_or_default());
        self.expect("'");
        self.colour(start, Token::String);
        Part::Quoted(text.split('\0').next().unwrap_or_default().to_owned())
    }
}

fn push(parts: &mut Vec<Part>, c: char, quoted: bool) {
    match (parts.last_mut(), quoted) {
        (Some(Part::Bare(text)), false) | (Some(Part::Quoted(text)), true) => text.push(c),
        (_, false) => parts.push(Part::Bare(c.into())),
        (_, true) => parts.push(Part::Quoted(c.into())),
    }
}
