//! `sed` scripts: whether they run commands or open files of their own.

use super::Run;
use super::scan::Scanner;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Made};
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value;

/// What a script that runs nothing does.
#[derive(Default)]
struct Script<'s> {
    files: Vec<(&'s str, Access)>,
    /// It has a command that prints, even under `-n`.
    prints: bool,
}

/// Scripts that delete every line, without their spaces.
const EMPTYING: &str = "d 1,$d /^/d /.*/d Q 1Q s/.*// s/.*//g s/^.*$// s/^.*$//g";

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
        scripts.extend(args.values("-f").map(|file| match file {
            "-" => self.content(run.input),
            _ => self.content(&Stream::File(value::join(cwd, file))),
        }));
        if scripts.is_empty() {
            scripts.push(Some(operands.next().cloned().unwrap_or_default()));
        }
        scripts
    }

    /// Judges a file that the script itself names. What it writes there could be anything.
    pub(super) fn script_opens(&mut self, cwd: &str, path: &str, access: Access) {
        self.access(cwd, path, access);
        if access == Access::Write && !path.starts_with("/dev/") {
            self.make(cwd, path, Made::Foreign);
        }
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
        let text = script.unwrap_or_else(value::any);
        let script = read(&text).unwrap_or_else(|| {
            self.unreadable(
                "has a sed script that runs commands or cannot be read",
                &text,
                cwd,
            );
            Script::default()
        });
        for (path, access) in &script.files {
            self.script_opens(cwd, path, *access);
        }
        let bare = text.replace([' ', ';', '{', '}'], "");
        let keeps_lines =
            script.prints || !(args.has("-n") || EMPTYING.split(' ').any(|it| it == bare));
        for path in operands.filter(|path| *path != "-") {
            if !args.has("-i") {
                self.access(cwd, path, Access::Read);
            }
            self.edit_in_place(
                run,
                path,
                keeps_lines || suffix && args.operand(0) != Some(""),
            );
        }
        if args.has("-i") {
            Stream::Nothing
        } else {
            Stream::Unknown
        }
    }

    /// Judges what `-i`, with any suffix for a backup, does to `path`.
    pub(super) fn edit_in_place(&mut self, run: &Run<'_>, path: &str, keeps_lines: bool) {
        let cwd = &run.state.cwd;
        if !run.args.has("-i") {
            return;
        }
        self.access(cwd, path, Access::Write);
        match run.args.value("-i") {
            Some(suffix) if suffix.contains(['/', '*', value::STAR]) => {
                self.opaque("writes its backups somewhere else")
            }
            Some(suffix) if !suffix.is_empty() => {
                self.access(cwd, &format!("{path}{suffix}"), Access::Write)
            }
            _ if !keeps_lines => self.overwrite(cwd, path, &Stream::Nothing),
            _ => {}
        }
    }
}

/// Reads a script, if it is understood and runs nothing.
fn read(text: &str) -> Option<Script<'_>> {
    // An unknown value could close whatever it stands in, and go on with `e` or `w`.
    if value::is_unknown(text) {
        return None;
    }
    let (mut text, mut script) = (Scanner(text), Script::default());
    let is_delimiter = |c: &char| !value::is_marker(*c) && !"[\\\n".contains(*c);
    while let Some(command) = text.next() {
        script.prints |= "pPlaicrR=".contains(command);
        match command {
            '/' => _ = text.pattern('/', false)?,
            '\\' => {
                let delimiter = text.next().filter(is_delimiter)?;
                text.pattern(delimiter, false)?;
            }
            's' | 'y' => {
                let delimiter = text.next().filter(is_delimiter)?;
                match command {
                    's' => text.pattern(delimiter, false)?,
                    _ => text.quoted(delimiter)?,
                };
                text.quoted(delimiter)?;
                script.prints |= text
                    .run(|c| c.is_ascii_digit() || "gpiImM".contains(c))
                    .contains('p');
            }
            'w' | 'W' => script.files.push((text.line().trim(), Access::Write)),
            'r' | 'R' => script.files.push((text.line().trim(), Access::Read)),
            'a' | 'i' | 'c' => {
                if text.quoted('\n').is_none() {
                    break;
                }
            }
            '#' => _ = text.line(),
            ':' | 'b' | 't' | 'T' => {
                text.run(|c| c == ' ');
                text.run(|c| c != ';' && c != '}' && !c.is_whitespace());
            }
            value::TOKEN => {}
            _ if command.is_ascii_digit()
                || command.is_whitespace()
                || ",;!$~+{}=dDgGhHlnNpPqQxzFIM".contains(command) => {}
            _ => return None,
        }
    }
    Some(script)
}
