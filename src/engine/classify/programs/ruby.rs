//! The Ruby one-liners that only parse, substitute and print.

use super::Run;
use super::scan::{Scanner, is_word};
use super::scripts::Language;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, listed};

const LIBRARIES: &str = "json yaml date time set digest base64 securerandom pp";

/// None of these calls a method by its name, or is a way to a file or a process on any listed receiver.
const WORDS: &str = "puts print pp if unless else end do and or not nil true false next JSON YAML Time Date Base64 SecureRandom STDIN ARGF \
    RUBY_VERSION RUBY_PLATFORM data doc line key value row text parse generate pretty_generate safe_load dump to_json to_yaml to_s to_i to_f \
    to_a to_h inspect keys values size length count first last dig fetch map each each_line each_with_index select reject sort sort_by uniq sum \
    times min max tally flatten compact reverse join split lines chars strip chomp upcase downcase capitalize gsub gsub! sub sub! scan round \
    include? key? empty? nil? start_with? end_with? match? now today utc iso8601 strftime hex uuid encode64 decode64 strict_encode64";

/// These read the file that a plain string names.
const READERS: &str =
    "File.read File.readlines File.foreach YAML.load_file YAML.safe_load_file JSON.load_file";

impl Judge<'_> {
    pub(super) fn ruby(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        if !args.values("-r").all(|library| listed(LIBRARIES, library)) {
            self.opaque("loads a library that is not read");
        }
        if !args.has("-e") {
            if args.classes() == ["-"] {
                self.file_or_input(Language::Other, run);
            }
            return;
        }
        let cwd = &run.state.cwd;
        let code = value::unglobbed(&args.values("-e").collect::<Vec<_>>().join("\n"));
        match files_read(&code).filter(|_| value::is_exact(&code) && !args.has("-I")) {
            Some(files) => files
                .iter()
                .for_each(|path| self.access(cwd, path, Access::Read)),
            None => self.unreadable(
                "runs Ruby that may do more than parse, substitute and print",
                &code,
                cwd,
            ),
        }
        self.one_liner_files(run, &code);
    }
}

/// The files that `code` reads, if all of it is understood and harmless.
fn files_read(code: &str) -> Option<Vec<&str>> {
    let (mut text, mut files) = (Scanner(code), Vec::new());
    // Only here is a slash sure to start a pattern.
    let mut expects_pattern = true;
    while let Some(c) = text.peek() {
        if let Some(reader) = READERS.split(' ').find(|it| {
            text.0
                .strip_prefix(it)
                .is_some_and(|rest| rest.starts_with('('))
        }) {
            text.eat(reader);
            text.eat("(");
            let path = string(&mut text).filter(|path| !path.contains('\\'))?;
            files.push(text.eat(")").then_some(path)?);
        } else if c == '"' || c == '\'' {
            string(&mut text)?;
        } else if is_word(c) {
            let before = code.get(..code.len() - text.0.len())?.trim_end();
            let may_be_keyword = !before.ends_with(['.', ':']);
            let word = method_name(&mut text);
            // No method of every object has so short a name, but those that print.
            let is_variable =
                word.len() <= 2 && word.chars().all(|c| c.is_ascii_lowercase() || c == '_');
            (is_variable || word.parse::<u64>().is_ok() || listed(WORDS, &word)).then_some(())?;
            expects_pattern = may_be_keyword && (word == "if" || word == "unless");
            continue;
        } else if !["&&", "$_", "$.", "$F"].iter().any(|token| text.eat(token)) {
            text.next();
            match c {
                ' ' | '\t' => continue,
                '/' if expects_pattern => {
                    _ = text.quoted('/').filter(|pattern| !pattern.contains('#'))?
                }
                // A method that is passed as a block is named by a plain symbol.
                '&' => (text.eat(":") && text.0.starts_with(is_word)).then_some(())?,
                '.' if text.eat(".") => _ = text.eat("."),
                // After an operator that is called as a method, as in `1.~/2`, a slash divides.
                '.' => text.0.trim_start().starts_with(is_word).then_some(())?,
                '<' if text.eat("<") => return None,
                _ => "\n;,=!~()[]{}+-*<>|".contains(c).then_some(())?,
            }
        }
        expects_pattern = "(~,".contains(c);
    }
    Some(files)
}

fn method_name(text: &mut Scanner<'_>) -> String {
    for stream in ["STDIN", "ARGF"] {
        if text
            .0
            .strip_prefix(stream)
            .and_then(|rest| rest.strip_prefix(".read"))
            .is_some()
        {
            text.until(".");
            text.word();
            return stream.to_owned();
        }
    }
    let word = text.word();
    let mark = ["?", "!"]
        .into_iter()
        .find(|mark| listed(WORDS, &format!("{word}{mark}")) && text.eat(mark));
    format!("{word}{}", mark.unwrap_or_default())
}

/// A string with no code in it.
fn string<'t>(text: &mut Scanner<'t>) -> Option<&'t str> {
    let quote = text.next().filter(|c| "\"'".contains(*c))?;
    text.quoted(quote).filter(|it| {
        quote == '\''
            || !["#{", "#$", "\\c", "\\C", "\\M"]
                .iter()
                .any(|mark| it.contains(mark))
    })
}
