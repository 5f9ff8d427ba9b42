//! `awk` programs: whether they run commands or open files of their own.

use super::Run;
use super::scan::{Scanner, is_word};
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
        let is_silent = matches!(programs.as_slice(), [Some(program)] if prints_nothing(program));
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
            let in_place = args.has("-i");
            self.access(
                cwd,
                path,
                if in_place {
                    Access::Write
                } else {
                    Access::Read
                },
            );
            if in_place && is_silent {
                self.overwrite(cwd, path, &Stream::Nothing);
            }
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
        // The depths of parentheses at which a `print` and each `getline` are under way.
        let (mut printing, mut reading) = (None, Vec::new());
        let mut commands = Vec::new();
        for (at, lexeme) in lexemes.iter().enumerate() {
            let (before, after) = (
                lexemes.get(..at).unwrap_or_default(),
                lexemes.get(at + 1..).unwrap_or_default(),
            );
            let literal = match after {
                [Text(text)] | [Text(text), Mark(';' | '}' | '\n' | ')'), ..] => Some(text),
                _ => None,
            };
            let mut uses = |access| {
                literal
                    .inspect(|path| self.script_opens(&run.state.cwd, path, access))
                    .is_some()
            };
            match lexeme {
                Word(word) => match (word.as_str(), before, after) {
                    ("system", _, [Mark('('), Text(command), Mark(')'), ..]) => {
                        commands.push(command)
                    }
                    ("ENVIRON", _, [Mark('['), Text(name), Mark(']'), ..])
                        if !is_secret_variable(name) => {}
                    ("ENVIRON", ..) => {
                        self.find(Class::CREDENTIAL, "reads the environment, secrets included")
                    }
                    // Compared with a file's name, and so not changed.
                    (
                        "ARGV",
                        [.., Mark('=' | '!'), Mark('=')],
                        [Mark('['), Word(_), Mark(']'), Mark('{' | ')' | '&'), ..],
                    ) => {}
                    ("system" | "ARGV" | "SYMTAB", ..) => known = false,
                    ("print" | "printf", ..) => printing = Some(depth),
                    ("getline", ..) => reading.push(depth),
                    _ => {}
                },
                Mark('(' | '[') => depth += 1,
                Mark(')' | ']') => {
                    reading.retain(|since| *since < depth);
                    depth = depth.saturating_sub(1);
                }
                // Some awks go on with a statement while a parenthesis is open.
                Mark('\n') if depth > 0 => {}
                Mark(';' | '}' | '\n') => (printing, reading) = (None, Vec::new()),
                Mark('>') if matches!(after, [Mark('>'), ..]) => {}
                Mark('>') if printing == Some(depth) => known &= uses(Access::Write),
                Mark('<') if reading.last() == Some(&depth) => known &= uses(Access::Read),
                Mark('|') => {
                    let source = match (before, after) {
                        ([.., Mark('(' | '{' | ';' | '\n'), Text(command)], [Word(word), ..])
                            if word == "getline" =>
                        {
                            Some(command)
                        }
                        _ => None,
                    };
                    known &= literal.or(source).is_some();
                    commands.extend(literal.or(source));
                }
                Mark('@') => known = false,
                _ => {}
            }
        }
        // A command may start after any write, and gawk hands it what was put in `ENVIRON`.
        for command in commands {
            known &=
                self.child_shell(command, run.state) && !lexemes.contains(&Word("ENVIRON".into()));
        }
        known
    }
}

fn lexemes(program: &str) -> Option<Vec<Lexeme>> {
    use Lexeme::{Mark, Word};
    // An unknown value could close whatever it stands in, and go on with `system`.
    if value::is_unknown(program) {
        return None;
    }
    let (mut text, mut lexemes) = (Scanner(program), Vec::new());
    // Whether each open parenthesis holds a condition, and whether the last one closed did.
    let (mut conditions, mut after_condition) = (Vec::new(), false);
    while let Some(c) = text.peek() {
        if is_word(c) || c == value::TOKEN {
            // A number ends where a name begins, as in `1system("x")`.
            let word = match c {
                'a'..='z' | 'A'..='Z' | '_' => text.run(|c| is_word(c) || c == value::TOKEN),
                _ => text.run(|c| c.is_ascii_digit() || c == '.' || c == value::TOKEN),
            };
            // So does an exponent, as in `1e1system("x")`.
            if text.0.starts_with(is_word) {
                let exponent = text.word();
                exponent
                    .trim_start_matches(['e', 'E'])
                    .chars()
                    .all(|c| c.is_ascii_digit())
                    .then_some(())?;
            }
            lexemes.push(Word(word.to_owned()));
            continue;
        }
        text.next();
        let lexeme = match (c, lexemes.as_slice()) {
            ('"', _) => Lexeme::Text(value::unescape(text.quoted('"')?)),
            // Here one awk sees a division and another a pattern.
            ('/', [.., Mark('+'), Mark('+')] | [.., Mark('-'), Mark('-')]) => return None,
            ('/', [.., Word(word)]) if value::listed("length getline", word) => return None,
            ('/', [.., Mark(')')]) if after_condition => return None,
            ('/', [.., Word(word)])
                if !value::listed("print printf return in else do case exit", word) =>
            {
                Mark(c)
            }
            ('/', [.., Mark(')' | ']') | Lexeme::Text(_) | Lexeme::Pattern]) => Mark(c),
            ('/', _) => text
                .pattern('/', true)
                .filter(|it| !it.contains('\n'))
                .map(|_| Lexeme::Pattern)?,
            ('#', _) => {
                text.line();
                continue;
            }
            ('\\', _) if text.eat("\n") || text.eat("\r\n") => continue,
            ('\\', _) => return None,
            ('\n', [.., Mark(',' | '&' | '?' | ':')]) | (' ' | '\t' | '\r', _) => continue,
            ('|', _) if text.eat("|") => Mark('&'),
            ('(', before) => {
                conditions.push(
                    matches!(before, [.., Word(word)] if value::listed("if while for", word)),
                );
                Mark(c)
            }
            (')', _) => {
                after_condition = conditions.pop()?;
                Mark(c)
            }
            ('\n', _) => Mark(c),
            _ => c.is_ascii_graphic().then_some(Mark(c))?,
        };
        lexemes.push(lexeme);
    }
    Some(lexemes)
}

/// Whether the program is one rule whose action prints nothing.
fn prints_nothing(program: &str) -> bool {
    let rule = program
        .trim()
        .strip_suffix('}')
        .and_then(|it| it.split_once('{'));
    !program.contains("print")
        && rule.is_some_and(|(condition, _)| !condition.contains([';', '\n']))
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
