//! Programs whose output is known, so that what is done with it can be judged.

use super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, Made};
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::{self, TOKEN};

impl Judge<'_> {
    pub(super) fn printer(&mut self, handler: &str, run: &Run<'_>) -> Stream {
        let (args, cwd) = (run.args, &run.state.cwd);
        let each = |change: &dyn Fn(&str) -> String| {
            Stream::Lines(
                args.operands
                    .iter()
                    .map(|path| {
                        if value::is_unknown(path) {
                            value::any()
                        } else {
                            change(path)
                        }
                    })
                    .collect(),
            )
        };
        match (handler, args.operands.as_slice()) {
            ("quiet", _) => Stream::Nothing,
            ("echo", _) => echoed(run.raw),
            ("printf", _) => formatted(run.raw),
            ("pwd", _) => Stream::line(cwd),
            ("basename", [path, suffix]) if !value::is_unknown(path) => {
                Stream::line(value::file_name(path).trim_end_matches(suffix.as_str()))
            }
            ("basename", [_]) => each(&|path| value::file_name(path).to_owned()),
            ("dirname", _) => each(&|path| value::parent(path).to_owned()),
            ("realpath", _) if !args.has("--relative-to") => {
                each(&|path| self.resolve(cwd, path).unwrap_or_else(value::any))
            }
            ("which", names) => located(names),
            ("mktemp", _) => self.mktemp(run),
            ("cat", []) if args.unlisted.is_empty() => run.input.clone(),
            ("cat", [path]) if args.unlisted.is_empty() && path != "-" => {
                Stream::File(value::join(cwd, path))
            }
            ("ls", _) => self.ls(run),
            ("head", []) if !args.has("-c") && *run.input != Stream::Unknown => {
                Stream::Lines(run.input.lines())
            }
            ("head", []) if run.input.starts_with_token("\n") => Stream::line(TOKEN),
            ("cut", []) => first_fields(run),
            ("seq", _) if args.flags.is_empty() => Stream::Lines(vec![TOKEN.into()]),
            ("wc", []) => Stream::line(TOKEN),
            ("wc", _) => each(&|path| format!("{TOKEN} {path}")),
            ("date", formats)
                if formats.iter().any(|format| !format.starts_with('+')) && !args.has("-j") =>
            {
                self.find(Class::SYSTEM_ADMIN, "sets the clock");
                Stream::Unknown
            }
            ("date", [format]) => Stream::line(dated(format.trim_start_matches('+'))),
            ("date", _) => Stream::line(TOKEN),
            ("go-env", [name]) if name == "GOROOT" => Stream::line("/usr/local/go"),
            ("go-env", [name]) if value::listed("GOPATH GOMODCACHE GOBIN", name) => {
                Stream::line(self.variable(name, run.state).concat())
            }
            _ => Stream::Unknown,
        }
    }

    fn ls(&mut self, run: &Run<'_>) -> Stream {
        let args = run.args;
        if args.operands.is_empty() {
            self.access(&run.state.cwd, ".", Access::Look);
        }
        if !args
            .unlisted
            .iter()
            .all(|flag| value::listed("-1 -t -r -d -S", flag))
        {
            return Stream::Unknown;
        }
        let names = args
            .operands
            .iter()
            .filter(|path| value::is_glob(path))
            .cloned();
        let lists_folder =
            args.operands.is_empty() || args.operands.iter().any(|path| !value::is_glob(path));
        Stream::Lines(
            names
                .chain(lists_folder.then(|| value::STAR.into()))
                .collect(),
        )
    }

    fn mktemp(&mut self, run: &Run<'_>) -> Stream {
        let args = run.args;
        let template = args.operand(0).filter(|_| !args.has("-t -p --tmpdir"));
        let folder = args
            .value("-p --tmpdir")
            .map(str::to_owned)
            .or_else(|| run.state.elements("TMPDIR").map(<[String]>::concat));
        let folder = folder
            .or_else(|| self.temporary_folder())
            .unwrap_or_else(value::any);
        let path = match template {
            Some(template) => format!("{}{TOKEN}", template.trim_end_matches('X')),
            // Each has a name of its own, so that what is made in one is not seen in another.
            None => value::join(&folder, &format!("tmp.{}{TOKEN}", self.made.len())),
        };
        self.access(&run.state.cwd, &path, Access::Write);
        self.make(
            &run.state.cwd,
            &path,
            if args.has("-d") {
                Made::Folder
            } else {
                Made::Text(String::new())
            },
        );
        Stream::line(path)
    }
}

/// What `cut` prints, when that is a number or a hash at the start of each line.
fn first_fields(run: &Run<'_>) -> Stream {
    let args = run.args;
    let delimiter = args
        .value("-d")
        .filter(|_| args.value("-f") == Some("1") && args.unlisted.is_empty());
    if run.input.starts_with_token(delimiter.unwrap_or("\n")) {
        Stream::line(TOKEN)
    } else {
        Stream::Unknown
    }
}

/// Where `which` finds each of `names`: in some installed folder.
pub fn located(names: &[String]) -> Stream {
    Stream::Lines(
        names
            .iter()
            .map(|name| value::join("/usr/bin", name))
            .collect(),
    )
}

fn echoed(arguments: &[String]) -> Stream {
    let is_option = |word: &&String| {
        word.strip_prefix('-').is_some_and(|letters| {
            !letters.is_empty() && letters.chars().all(|c| "neE".contains(c))
        })
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let text = words.join(" ")
        + if options.concat().contains('n') {
            ""
        } else {
            "\n"
        };
    match text.contains('\\') {
        true if options.concat().contains('e') && !text.contains("\\0") => {
            Stream::Text(value::unescape(&text))
        }
        // Other shells decode escapes without being asked.
        true if value::unescape(&text).replace(['\n', '\t', '"', '\'', '\\'], "")
            != text
                .replace("\\n", "")
                .replace("\\t", "")
                .replace(['\n', '\t', '"', '\'', '\\'], "") =>
        {
            Stream::Lines(vec![value::unescape(&text), text])
        }
        true => Stream::Text(text.replace("\\n", "\n")),
        false => Stream::Text(text),
    }
}

/// What `printf` prints.
pub fn formatted(arguments: &[String]) -> Stream {
    let arguments = arguments
        .strip_prefix(&["--".to_owned()])
        .unwrap_or(arguments);
    let Some((format, values)) = arguments.split_first() else {
        return Stream::Nothing;
    };
    let (format, mut values, mut text) = (value::unescape(format), values.iter(), String::new());
    loop {
        let (mut chars, before) = (format.chars(), values.len());
        while let Some(c) = chars.next() {
            if c != '%' {
                text.push(c);
                continue;
            }
            let plain = chars.as_str().starts_with('s');
            match chars.find(|c| !c.is_ascii_digit() && !"-+. #".contains(*c)) {
                Some('%') => text.push('%'),
                Some('s') if plain => text.push_str(values.next().map_or("", String::as_str)),
                Some('d' | 'i' | 'u') => text.push(values.next().map_or(TOKEN, |_| TOKEN)),
                _ => text.push(values.next().map_or(value::ANY, |_| value::ANY)),
            }
        }
        if text.len() > 1 << 20 {
            return Stream::Unknown;
        }
        if values.len() == 0 || values.len() == before {
            return Stream::Text(text);
        }
    }
}

/// A date's format with each field made a token.
fn dated(format: &str) -> String {
    let mut pieces = format.split('%');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        format!("{text}{TOKEN}{}", piece.get(1..).unwrap_or_default())
    })
}
