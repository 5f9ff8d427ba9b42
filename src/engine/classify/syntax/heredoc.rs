//! Heredocs, whose bodies follow the line that announces them.

use std::cell::OnceCell;
use std::rc::Rc;

use super::lex::Lexer;
use super::word::Within;
use super::{Part, Redirection, Token, Word};

pub struct Pending {
    delimiter: String,
    quoted: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<Vec<Part>>>,
}

impl Lexer<'_> {
    pub fn heredoc(&mut self, word: &Word, strips_tabs: bool) -> Redirection {
        let (mut delimiter, mut quoted) = (String::new(), false);
        for part in &word.0 {
            match part {
                Part::Bare(text) => delimiter.push_str(text),
                Part::Quoted(text) => {
                    delimiter.push_str(text);
                    quoted = true;
                }
                _ => self.flaw(),
            }
        }
        let body = Rc::new(OnceCell::new());
        self.pending.push(Pending {
            delimiter,
            quoted,
            strips_tabs,
            body: Rc::clone(&body),
        });
        Redirection::Heredoc(body)
    }

    pub fn heredoc_bodies(&mut self) {
        for heredoc in std::mem::take(&mut self.pending) {
            let start = self.at;
            let (text, end) = self.body_lines(&heredoc);
            let after = std::mem::replace(&mut self.at, end);
            let parts = if heredoc.quoted || !text.contains(['$', '`', '\\']) {
                self.colour(start, Token::String);
                vec![Part::Quoted(text)]
            } else {
                let whole = self.text;
                (self.text, self.at) = (whole.get(..end).unwrap_or_default(), start);
                let parts = self.parts(Within::Heredoc);
                self.text = whole;
                parts
            };
            self.at = after;
            heredoc.body.get_or_init(|| parts);
        }
    }

    /// Moves past the delimiter, and gives the body and where it ends.
    fn body_lines(&mut self, heredoc: &Pending) -> (String, usize) {
        let mut body = String::new();
        while !self.rest().is_empty() {
            let start = self.at;
            if heredoc.strips_tabs {
                self.take_while(|c| c == '\t');
            }
            let indented = self.at;
            let mut line = self.take_while(|c| c != '\n').to_owned();
            while self.eat("\n")
                && !heredoc.quoted
                && line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
            {
                line.pop();
                line.push_str(self.take_while(|c| c != '\n'));
            }
            match line.strip_prefix(&heredoc.delimiter) {
                Some("") => return (body, start),
                // Bash lets `EOF)` end both the heredoc and the substitution.
                Some(rest) if self.in_substitution && rest.contains(')') => {
                    self.at = self
                        .text
                        .ceil_char_boundary(indented + heredoc.delimiter.len());
                    return (body, start);
                }
                _ => body.extend([&line, "\n"]),
            }
        }
        (body, self.at)
    }
}
