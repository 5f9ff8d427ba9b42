//! `awk` programs: whether they run commands or open files of their own.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value;

#[derive(PartialEq)]
enum Lexeme {
    Word(String),
    Text(String),
    Mark(char),
    Pattern,
}

impl Judge<'_> {
    pub(super) fn awk(&mut self, run: &Run<'_>) -> Stream {
        let (args, cwd) = (run.args, &run.state.cwd);
        let mut operands = args.operands.iter();
        let programs = self.scripts_of(run, &mut operands);
        if args.values("-i").any(|library| library != "inplace") {
            self.opaque("loads an awk library");
        }
        let reads_input =
            args.operands.len() == 1 && args.flags.iter().all(|flag| flag.name == "-F");
        let has_token = reads_input && run.input.starts_with_token(args.value("-F").unwrap_or(" "));
        let counts =
            matches!(programs.as_slice(), [Some(program)] if prints_token(program, has_token));
        for program in programs {
            let program = value::unglobbed(&program.unwrap_or_else(value::any));
            if lexemes(&program).is_none_or(|lexemes| !self.awk_effects(&lexemes, run)) {
                self.unreadable(
                    "has an awk program that runs commands or cannot be read",
                    &program,
                    cwd,
                );
            }
        }
        let is_setting = |operand: &str| {
            operand
                .split_once('=')
                .is_some_and(|(name, _)| crate::engine::classify::syntax::is_name(name))
        };
        for path in operands.filter(|operand| *operand != "-" && !is_setting(operand)) {
            self.access(
                cwd,
                path,
                if args.has("-i") {
                    Access::Write
                } else {
                    Access::Read
                },
            );
        }
        if counts {
            Stream::Lines(vec![value::TOKEN.into()])
        } else {
            Stream::Unknown
        }
    }

    /// Judges what the program opens and runs, and says whether all of that is known.
    fn awk_effects(&mut self, lexemes: &[Lexeme], run: &Run<'_>) -> bool {
        use Lexeme::{Mark, Text, Word};
        let (mut known, mut depth) = (true, 0_usize);
        // The depth of parentheses at which a `print` or `getline` is under way.
        let (mut printing, mut reading) = (None, false);
        let mut rest = lexemes;
        while let Some((lexeme, after)) = rest.split_first() {
            let literal = match after {
                [Text(text)] | [Text(text), Mark(';' | '}' | '\n' | ')'), ..] => Some(text),
                _ => None,
            };
            match (lexeme, after) {
                (Word(word), [Mark('('), Text(command), ..]) if word == "system" => {
                    self.shell_string(command, run.state.clone(), &Stream::Unknown);
                    known = false;
                }
                (Word(word), [Mark('['), Text(name), Mark(']'), ..])
                    if word == "ENVIRON" && !is_secret_variable(name) => {}
                (Word(word), _) if word == "ENVIRON" => {
                    self.find(Class::CREDENTIAL, "reads the environment, secrets included")
                }
                (Word(word), _) if value::listed("system ARGV SYMTAB", word) => known = false,
                (Word(word), _) if word == "print" || word == "printf" => printing = Some(depth),
                (Word(word), _) if word == "getline" => reading = true,
                (Mark('('), _) => depth += 1,
                (Mark(')'), _) => (depth, reading) = (depth.saturating_sub(1), false),
                (Mark(';' | '}' | '\n'), _) => (printing, reading) = (None, false),
                (Mark('>'), [Mark('>'), ..]) => {}
                (Mark('>'), _) if printing == Some(depth) => {
                    known &= literal
                        .inspect(|path| self.access(&run.state.cwd, path, Access::Write))
                        .is_some()
                }
                (Mark('<'), _) if reading => {
                    known &= literal
                        .inspect(|path| self.access(&run.state.cwd, path, Access::Read))
                        .is_some()
                }
                (Mark('|'), _) => {
                    let sorts = literal.is_some_and(|command| {
                        command.starts_with("sort")
                            && command
                                .chars()
                                .all(|c| c.is_ascii_alphanumeric() || " -,".contains(c))
                    });
                    literal.into_iter().for_each(|command| {
                        _ = self.shell_string(command, run.state.clone(), &Stream::Unknown)
                    });
                    known &= sorts;
                }
                (Mark('@' | value::ANY | value::OR), _) => known = false,
                _ => {}
            }
            rest = after;
        }
        known
    }
}

fn lexemes(program: &str) -> Option<Vec<Lexeme>> {
    let (mut chars, mut lexemes) = (program.chars().peekable(), Vec::new());
    while let Some(c) = chars.next() {
        let after_value = match lexemes.last() {
            Some(Lexeme::Word(word)) => !value::listed("print printf return in else do case", word),
            Some(Lexeme::Mark(mark)) => ")]".contains(*mark),
            other => other.is_some(),
        };
        match c {
            '"' | '/' if c == '"' || !after_value => {
                let (mut text, mut in_set) = (String::new(), false);
                while let Some(next) = Some(chars.next().filter(|&next| next != '\n')?)
                    .filter(|&next| next != c || in_set)
                {
                    in_set = c == '/' && (next == '[' || (in_set && next != ']'));
                    text.push(next);
                    text.extend(chars.next_if(|_| next == '\\'));
                }
                // A slash that we take for a pattern may be a division, and the pattern code.
                if c == '/' && text.contains("system(") {
                    return None;
                }
                lexemes.push(if c == '"' {
                    Lexeme::Text(value::unescape(&text))
                } else {
                    Lexeme::Pattern
                });
            }
            '#' => while chars.next_if(|&next| next != '\n').is_some() {},
            '\\' => _ = chars.next(),
            '|' if chars.next_if_eq(&'|').is_some() => lexemes.push(Lexeme::Mark('&')),
            '\n' if matches!(lexemes.last(), Some(Lexeme::Mark(',' | '&'))) => {}
            ' ' | '\t' | '\r' => {}
            _ if c.is_ascii_digit() || c == value::TOKEN => lexemes.push(Lexeme::Word(c.into())),
            _ if c.is_ascii_alphabetic() || c == '_' => {
                let rest = std::iter::from_fn(|| {
                    chars.next_if(|&next| next.is_ascii_alphanumeric() || next == '_')
                });
                lexemes.push(Lexeme::Word([c].into_iter().chain(rest).collect()));
            }
            _ => lexemes.push(Lexeme::Mark(c)),
        }
    }
    Some(lexemes)
}

/// Whether the program is one rule that prints only the line's number, or a first field that is a token.
fn prints_token(program: &str, first_is_token: bool) -> bool {
    let program = program.replace(' ', "").replace(";exit}", "}");
    program.split_once('{').is_some_and(|(condition, action)| {
        !condition.contains([';', '\n'])
            && (value::listed("printNR} printFNR}", action)
                || first_is_token && condition.is_empty() && action == "print$1}")
    })
}
