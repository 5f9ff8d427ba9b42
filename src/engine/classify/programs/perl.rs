//! The Perl one-liners that only match, substitute, count and print.

use super::Run;
use super::scan::{Scanner, is_word};
use super::scripts::Language;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, listed};

const WORDS: &str = "print printf sprintf if unless elsif else while until for foreach my and or not eq ne lt gt le ge cmp next last exit die warn \
    chomp chop length lc uc ucfirst lcfirst substr index rindex join split reverse sort map grep keys values exists delete defined \
    undef scalar push pop unshift abs int sqrt hex oct ord chr pos eof localtime gmtime";

/// Perl may take these for strings.
const BAREWORDS: &str = "BEGIN END STDERR STDOUT say";

/// Variables that hold the environment, or that decide what is opened or run.
const POWERS: &str = "ENV ARGV SIG INC";

impl Judge<'_> {
    pub(super) fn perl(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        let is_plain_split = |pattern: &str| {
            pattern
                .chars()
                .all(|c| is_word(c) || ",:;|/\\+ \t=-".contains(c))
        };
        if !args
            .values("-M")
            .all(|module| listed("strict warnings utf8", module))
            || !args.values("-F").all(|pattern| {
                is_plain_split(pattern)
                    && pattern.matches('/').count() < 3
                    && (!pattern.starts_with('/') || pattern.ends_with('/'))
            })
        {
            self.opaque("has a flag that runs code");
        }
        if !args.has("-e") {
            return self.file_or_input(Language::Other, run);
        }
        let code = value::unglobbed(&args.values("-e").collect::<Vec<_>>().join("\n"));
        if value::is_unknown(&code)
            || code.contains("\n=")
            || plain(&code.replace(value::TOKEN, "0")).is_none()
        {
            self.unreadable(
                "runs Perl that may do more than match, substitute and print",
                &code,
                &run.state.cwd,
            );
        }
        // Perl opens `command|` as a pipe, and drops the spaces around a name.
        if (args.operands.iter()).any(|path| path.contains(['|', '>', '<']) || path.trim() != path)
        {
            self.opaque("opens a file whose name is a command");
        }
        self.one_liner_files(run, &code);
    }

    /// Judges the files that `perl -e` or `ruby -e` is given.
    pub(super) fn one_liner_files(&mut self, run: &Run<'_>, code: &str) {
        self.class(Class::READ_SHELL);
        let never_prints = listed("*if0 *unless1", &code.replace([' ', ';', '(', ')'], ""))
            && code.matches("print").count() == 1;
        let prints = run.args.has("-p")
            || ["print", "say", "puts"]
                .iter()
                .any(|word| code.contains(word))
                && !never_prints;
        for path in &run.args.operands {
            self.access(&run.state.cwd, path, Access::Read);
            self.edit_in_place(run, path, prints);
        }
    }
}

/// What may come next, which decides what `/`, `%` and `<` mean.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Term,
    Operator,
    /// After a variable, a bracket or a brace is a subscript.
    Subscript,
    /// After a subscript, another would follow a reference, which can be any variable's name.
    NoSubscript,
    /// After a block, which Perl may have taken for a hash.
    Either,
}

/// Succeeds if all of `code` is understood and harmless.
fn plain(code: &str) -> Option<()> {
    let (mut text, mut next) = (Scanner(code), Next::Term);
    // For each open brace, whether it is a subscript.
    let mut braces = Vec::new();
    loop {
        let is_spaced = !text.run(|c| c.is_ascii_whitespace()).is_empty();
        let Some(c) = text.peek() else {
            return Some(());
        };
        if is_word(c) {
            next = word(&mut text, next)?;
            continue;
        }
        text.next();
        // In `print $file /a/`, Perl guesses by the spaces.
        let is_unclear = next == Next::Either
            || (next != Next::Term
                && is_spaced
                && !text.0.starts_with([' ', '='])
                && text.peek() != Some(c));
        next = match (c, next) {
            ('/' | '%' | '<' | '&' | '*', _) if is_unclear => return None,
            ('[' | '{' | '(', Next::NoSubscript) | ('(', Next::Subscript) => return None,
            ('$' | '@', _) | ('%', Next::Term) => {
                variable(&mut text, c).map(|()| Next::Subscript)?
            }
            ('"', _) => interpolated(text.quoted('"')?, false).map(|()| Next::Operator)?,
            ('\'', _) => text.quoted('\'').map(|_| Next::Operator)?,
            ('/', Next::Term) => quote_like(&mut text, "m", '/')?,
            ('<', Next::Term) => (text.eat(">") || text.eat("STDIN>")).then_some(Next::Operator)?,
            ('&' | '*', Next::Term) => return None,
            // A method, or a test of a file's size.
            ('-', _) if text.0.starts_with(['>', 's']) => return None,
            ('<', _) if text.eat("<") => return None,
            ('+' | '-', _) if text.eat(&c.to_string()) => match next {
                Next::Term | Next::Either => Next::Term,
                _ => Next::Operator,
            },
            ('&' | '*' | '/', _) => {
                text.eat(&c.to_string());
                Next::Term
            }
            ('{', Next::Subscript) if is_bare_key(text.0) => {
                text.until("}").map(|_| Next::NoSubscript)?
            }
            ('{', _) => {
                braces.push(next == Next::Subscript);
                Next::Term
            }
            ('}', _) if braces.pop() == Some(true) => Next::NoSubscript,
            ('}', _) => Next::Either,
            (']', _) => Next::NoSubscript,
            (')', _) => Next::Operator,
            _ => ";,.=!~()[+-%<>|?:".contains(c).then_some(Next::Term)?,
        };
    }
}

fn is_bare_key(inside: &str) -> bool {
    inside.trim_start_matches(is_word).starts_with('}')
}

fn word(text: &mut Scanner<'_>, before: Next) -> Option<Next> {
    match text.word() {
        number if number.chars().all(|c| c.is_ascii_digit() || c == '_') => Some(Next::Operator),
        "x" if before == Next::Operator => Some(Next::Term),
        operator @ ("m" | "s" | "tr" | "y") => {
            let delimiter = text.next().filter(|c| "/|#!,:~%@+{".contains(*c))?;
            quote_like(text, operator, delimiter)
        }
        // `sort $name @list` calls the function of that name.
        "sort"
            if text
                .0
                .trim_start_matches([' ', '\t', '\n', '\r', '('])
                .starts_with('$') =>
        {
            None
        }
        _ if text.0.starts_with("::") => None,
        word if listed(BAREWORDS, word) => Some(Next::Either),
        word => listed(WORDS, word).then_some(Next::Term),
    }
}

fn variable(text: &mut Scanner<'_>, sigil: char) -> Option<()> {
    if sigil == '$'
        && text
            .0
            .strip_prefix('#')
            .is_some_and(|rest| rest.starts_with(is_word))
    {
        text.next();
    }
    let name = text.word();
    // `$ARGV` alone is the current file's name.
    let is_file_name =
        sigil == '$' && name == "ARGV" && !text.0.trim_start().starts_with(['[', '{']);
    let is_plain = match name {
        "" => sigil == '$' && text.next().is_some_and(|c| ".,/\\&!".contains(c)),
        _ => {
            (is_file_name || !listed(POWERS, name))
                && !text.0.starts_with('\'')
                && !text.0.starts_with("::")
        }
    };
    is_plain.then_some(())
}

/// A match, a substitution or a translation, after its first `delimiter`.
fn quote_like(text: &mut Scanner<'_>, operator: &str, delimiter: char) -> Option<Next> {
    let part = |text: &mut Scanner<'_>| {
        if delimiter != '{' {
            // Perl takes away the backslash before a delimiter, and `@` would then interpolate.
            return text
                .quoted(delimiter)
                .filter(|it| !it.contains("\\@") || delimiter != '@')
                .map(str::to_owned);
        }
        let mut inside = text.quoted('}')?.to_owned();
        let opened = |inside: &str| {
            inside
                .replace("\\\\", "")
                .replace("\\{", "")
                .matches('{')
                .count()
        };
        for closed in 0.. {
            if opened(&inside) == closed {
                break;
            }
            inside.extend(["}", text.quoted('}').filter(|_| closed < 32)?]);
        }
        Some(inside)
    };
    let pattern = part(text)?;
    let replacement = match operator {
        "m" => String::new(),
        _ if delimiter == '{' && !text.eat("{") => return None,
        _ => part(text)?,
    };
    let flags = text.run(|c| c.is_ascii_alphabetic());
    if operator == "tr" || operator == "y" {
        return Some(Next::Operator);
    }
    interpolated(&pattern, true)?;
    match flags.matches('e').count() {
        0 => interpolated(&replacement, false)?,
        1 if replacement.len() < 256 && !replacement.contains(&format!("\\{delimiter}")) => {
            plain(&replacement)?
        }
        _ => return None,
    }
    Some(Next::Operator)
}

/// Succeeds if a string or a pattern has only plain variables in it, and no code.
fn interpolated(inside: &str, is_pattern: bool) -> Option<()> {
    if is_pattern
        && ["(?{", "(??{", "(*{"]
            .iter()
            .any(|code| inside.contains(code))
    {
        return None;
    }
    let mut text = Scanner(inside);
    while let Some(c) = text.next() {
        match (c, text.peek()) {
            // `\c` takes the next character, even a backslash.
            ('\\', _) => _ = text.next().filter(|escaped| *escaped != 'c')?,
            ('$', Some('|' | ')')) if is_pattern => {}
            ('@', Some(after)) if !is_word(after) && !"{$:'+-".contains(after) => {}
            ('$' | '@', Some('{')) => {
                let name = text.until("}")?.strip_prefix('{')?;
                (name.chars().all(is_word) && !listed(POWERS, name)).then_some(())?;
                subscript(&mut text)?;
            }
            ('$' | '@', Some(_)) => {
                variable(&mut text, c)?;
                subscript(&mut text)?;
            }
            _ => {}
        }
    }
    Some(())
}

/// Passes over one plain subscript of a variable in a string.
fn subscript(text: &mut Scanner<'_>) -> Option<()> {
    let is_plain = if text.eat("[") {
        let index = text.until("]")?;
        index
            .strip_prefix('$')
            .map_or(index.parse::<i64>().is_ok(), |name| {
                name.chars().all(is_word)
            })
    } else if text.eat("{") {
        let key = text.until("}")?;
        key.strip_prefix('$').unwrap_or(key).chars().all(is_word)
    } else {
        true
    };
    (is_plain
        && !["[", "{", "->[", "->{"]
            .iter()
            .any(|more| text.0.starts_with(more)))
    .then_some(())
}
