//! `sed` scripts, and the Perl one-liners that do no more.

use std::iter::Peekable;
use std::str::Chars;

use super::Run;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value;

type Script<'s> = Peekable<Chars<'s>>;

impl Judge<'_> {
    /// The scripts of `sed` or `awk`: those of `-e` and `-f`, or else the first operand.
    /// `None` stands for a file that cannot be read.
    pub(super) fn scripts_of<'a>(
        &mut self,
        run: &Run<'_>,
        operands: &mut impl Iterator<Item = &'a String>,
    ) -> Vec<Option<String>> {
        let (args, cwd) = (run.args, &run.state.cwd);
        let mut scripts: Vec<Option<String>> = args
            .values("-e")
            .map(|script| Some(script.to_owned()))
            .collect();
        scripts.extend(
            args.values("-f")
                .map(|file| self.content(&Stream::File(value::join(cwd, file)))),
        );
        if scripts.is_empty() {
            scripts.push(Some(operands.next().cloned().unwrap_or_default()));
        }
        scripts
    }

    pub(super) fn sed(&mut self, run: &Run<'_>) -> Stream {
        let (args, cwd) = (run.args, &run.state.cwd);
        // BSD sed takes the backup suffix as a word of its own.
        let suffix = args.has("-i")
            && args.operand(0).is_some_and(|word| {
                word.is_empty() || value::listed(".bak .orig .tmp .old .backup", word)
            });
        let mut operands = args.operands_from(usize::from(suffix)).iter();
        let scripts = self.scripts_of(run, &mut operands);
        let script = scripts
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .map(|scripts| value::unglobbed(&scripts.join("\n")));
        match script.as_deref().and_then(files_of) {
            Some(files) => files
                .iter()
                .for_each(|(path, access)| self.access(cwd, path, *access)),
            None => self.unreadable(
                "has a sed script that runs commands or cannot be read",
                &script.unwrap_or_default(),
                cwd,
            ),
        }
        if args
            .value("-i")
            .is_some_and(|suffix| suffix.contains(['/', '*', value::STAR]))
        {
            self.opaque("writes its backups somewhere else");
        }
        for path in operands.filter(|path| *path != "-") {
            if let Some(suffix) = args.value("-i") {
                self.access(cwd, &format!("{path}{suffix}"), Access::Write);
            }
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
        if args.has("-i") {
            Stream::Nothing
        } else {
            Stream::Unknown
        }
    }
}

/// The files that a script reads and writes, if it is understood and runs nothing.
fn files_of(script: &str) -> Option<Vec<(String, Access)>> {
    // An unknown value could close whatever it stands in, and go on with `e` or `w`.
    if value::is_unknown(script) {
        return None;
    }
    let (mut chars, mut files) = (script.chars().peekable(), Vec::new());
    let rest_of_line = |chars: &mut Script<'_>| {
        chars
            .by_ref()
            .take_while(|&c| c != '\n')
            .collect::<String>()
            .trim()
            .to_owned()
    };
    while let Some(command) = chars.next() {
        match command {
            '/' => _ = delimited(&mut chars, '/', true)?,
            '\\' => {
                _ = chars
                    .next()
                    .and_then(|delimiter| delimited(&mut chars, delimiter, true))?
            }
            's' | 'y' => {
                let delimiter = chars.next().filter(|&c| !value::is_marker(c))?;
                delimited(&mut chars, delimiter, command == 's')?;
                delimited(&mut chars, delimiter, false)?;
                while chars
                    .next_if(|&c| c.is_ascii_digit() || "gpiImM".contains(c))
                    .is_some()
                {}
            }
            'w' | 'W' => files.push((rest_of_line(&mut chars), Access::Write)),
            'r' | 'R' => files.push((rest_of_line(&mut chars), Access::Read)),
            'a' | 'i' | 'c' => {
                while let Some(c) = chars.next().filter(|&c| c != '\n') {
                    if c == '\\' {
                        chars.next();
                    }
                }
            }
            '#' => _ = rest_of_line(&mut chars),
            ':' | 'b' | 't' | 'T' => {
                while chars.next_if_eq(&' ').is_some() {}
                while chars
                    .next_if(|&c| c != ';' && c != '}' && !c.is_whitespace())
                    .is_some()
                {}
            }
            value::TOKEN => {}
            _ if command.is_ascii_digit()
                || command.is_whitespace()
                || ",;!$~+{}=dDgGhHlnNpPqQxzFIM".contains(command) => {}
            _ => return None,
        }
    }
    Some(files)
}

/// Reads up to an unescaped `delimiter`, which in a pattern does not count inside brackets.
fn delimited(chars: &mut Script<'_>, delimiter: char, is_pattern: bool) -> Option<String> {
    let mut text = String::new();
    loop {
        match chars.next()? {
            c if c == delimiter => return Some(text),
            '\\' => text.extend(['\\', chars.next()?]),
            '[' if is_pattern => {
                chars.next_if_eq(&'^');
                chars.next_if_eq(&']');
                while let Some(c) = Some(chars.next()?).filter(|&c| c != ']') {
                    if c == '[' && chars.next_if_eq(&':').is_some() {
                        chars.find(|&c| c == ']')?;
                    }
                }
            }
            c => text.push(c),
        }
    }
}

/// Whether Perl `code` only substitutes, matches and prints.
pub fn is_plain_perl(code: &str) -> bool {
    const WORDS: &str = "print say if unless and or not next last chomp exit length lc uc";
    let code = value::unglobbed(code);
    let mut chars = code.chars().peekable();
    let mut after_value = false;
    let interpolates_code = |text: &str| {
        ["@{", "${\\", "${ ", "(?{", "(??{", "(*{", "$ENV"]
            .iter()
            .any(|mark| text.contains(mark))
            || (text.contains('$')
                && text.contains('[')
                && text.contains(['`', '('])
                && text.split('$').skip(1).any(|name| {
                    name.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')
                        .starts_with(['[', '{'])
                        && !name.starts_with('{')
                }))
    };
    if value::is_unknown(&code)
        || interpolates_code(&code)
        || code.split("${").skip(1).any(|inside| {
            !inside
                .split('}')
                .next()
                .is_some_and(|name| name.chars().all(char::is_alphanumeric))
        })
    {
        return false;
    }
    while let Some(c) = chars.next() {
        let mut word = String::from(c);
        while let Some(next) = chars.next_if(|next| {
            (c.is_ascii_alphabetic() || c == '$') && (next.is_ascii_alphanumeric() || *next == '_')
        }) {
            word.push(next);
        }
        let (delimiter, parts) = match word.as_str() {
            "s" | "tr" | "y" => (chars.next().filter(|c| "/|#!,@:~".contains(*c)), 2),
            "/" if !after_value => (Some('/'), 1),
            "\"" | "'" => (Some(c), 1),
            "$" if chars.next_if_eq(&'.').is_none() => return false,
            _ if c == '$'
                || c.is_ascii_digit()
                || c.is_whitespace()
                || ";.,=!()+".contains(c)
                || value::listed(WORDS, &word) =>
            {
                after_value = if c.is_whitespace() {
                    after_value
                } else {
                    c == '$' || c == ')' || c.is_ascii_digit()
                };
                continue;
            }
            _ => return false,
        };
        if (0..parts).any(|_| {
            delimiter
                .and_then(|delimiter| delimited(&mut chars, delimiter, false))
                .is_none()
        }) {
            return false;
        }
        while chars.next_if(|&flag| "gimsxrd".contains(flag)).is_some() {}
        after_value = true;
    }
    true
}
