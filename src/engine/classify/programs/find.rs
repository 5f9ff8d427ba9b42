//! `find` and `fd`: what they visit, and what they do with it.

use super::Run;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::{self, DEEP, LISTED, STAR, listed};

const VALUED: &str = "-type -xtype -maxdepth -mindepth -mtime -mmin -atime -amin -ctime -cmin -size -perm -user -group -uid -gid -links -inum -newer* -anewer -cnewer \
    -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname -samefile -fstype -used -printf";

/// The tests that come before an action, as far as they narrow its names.
#[derive(Default)]
struct Filter {
    /// The `-name` of each alternative so far; an alternative without one matches anything.
    alternatives: Vec<Option<String>>,
    name: Option<String>,
    /// The names that a closed group is sure to have.
    group: Option<Vec<String>>,
}

impl Filter {
    fn names(&self) -> Vec<String> {
        self.name
            .clone()
            .map(|name| vec![name])
            .or_else(|| self.group.clone())
            .unwrap_or_else(|| vec![STAR.into()])
    }

    /// The names that any alternative could have, if each has some.
    fn all_names(&self) -> Option<Vec<String>> {
        let last = self
            .name
            .clone()
            .map(|name| vec![name])
            .or_else(|| self.group.clone())?;
        self.alternatives
            .iter()
            .cloned()
            .chain(last.into_iter().map(Some))
            .collect()
    }
}

impl Judge<'_> {
    pub(super) fn find_files(&mut self, run: &mut Run<'_>) -> Stream {
        let raw: Vec<String> = run
            .raw
            .iter()
            .skip_while(|word| listed("-H -L -P -E -X -s -x -d -O* --", word))
            .cloned()
            .collect();
        let (starts, expression) = raw.split_at(
            raw.iter()
                .take_while(|word| !word.starts_with('-') && !listed("( !", word))
                .count(),
        );
        let starts = if starts.is_empty() {
            vec![".".to_owned()]
        } else {
            starts.to_vec()
        };
        starts
            .iter()
            .for_each(|start| self.access(&run.state.cwd, start, Access::Look));
        let shallow = expression.windows(2).any(|pair| pair == ["-maxdepth", "1"]);
        let found = |names: Vec<String>| -> Vec<String> {
            let depth = if shallow && !names.iter().any(|name| name.chars().eq([STAR])) {
                String::new()
            } else {
                format!("{DEEP}/")
            };
            starts
                .iter()
                .flat_map(|start| {
                    names
                        .iter()
                        .map(|name| value::join(start, &format!("{depth}{name}")))
                        .collect::<Vec<_>>()
                })
                .collect()
        };
        let (mut filter, mut outer) = (Filter::default(), Vec::new());
        let (mut output, mut acted, mut negated) = (Stream::Nothing, false, false);
        let only_files = expression.windows(2).any(|pair| pair == ["-type", "f"]);
        let narrows = |word: &String| !listed("-o -or , ! -not", word);
        let only_empty_folders = expression.iter().all(narrows)
            && expression.ends_with(&["-type", "d", "-empty", "-delete"].map(String::from))
            && expression.iter().filter(|word| *word == "-delete").count() == 1;
        let mut words = expression.iter();
        while let Some(word) = words.next() {
            let was_negated = std::mem::take(&mut negated);
            match word.as_str() {
                "!" | "-not" => negated = !was_negated,
                "(" => outer.push((std::mem::take(&mut filter), was_negated)),
                ")" => {
                    let (mut enclosing, group_negated) = outer.pop().unwrap_or_default();
                    enclosing.group = filter
                        .all_names()
                        .filter(|_| !group_negated)
                        .or(enclosing.group);
                    filter = enclosing;
                }
                "-o" | "-or" | "," => {
                    let names = filter
                        .name
                        .take()
                        .map(|name| vec![name])
                        .or(filter.group.take());
                    filter.alternatives.extend(
                        names.map_or(vec![None], |names| names.into_iter().map(Some).collect()),
                    );
                }
                "-name" | "-iname" => {
                    filter.name = words
                        .next()
                        .filter(|_| !was_negated)
                        .map(|name| {
                            if value::is_unknown(name) {
                                STAR.into()
                            } else {
                                value::glob(name)
                            }
                        })
                        .or(filter.name.take())
                }
                "-delete" if only_empty_folders => starts.iter().for_each(|start| {
                    self.access(
                        &run.state.cwd,
                        &value::join(start, &value::TOKEN.to_string()),
                        Access::Write,
                    )
                }),
                "-delete" => found(filter.names()).iter().for_each(|path| {
                    self.access(
                        &run.state.cwd,
                        path,
                        if only_files {
                            Access::Remove
                        } else {
                            Access::RemoveTree
                        },
                    )
                }),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let mut previous = "";
                    let ends = |word: &&String| {
                        let ends = *word == ";" || (*word == "+" && previous == "{}");
                        previous = if *word == "{}" { "{}" } else { "" };
                        !ends
                    };
                    let command: Vec<String> = words.by_ref().take_while(ends).cloned().collect();
                    let mut items = found(filter.names());
                    let mut state = run.state.clone();
                    if word.ends_with("dir") {
                        items = items
                            .iter()
                            .map(|item| value::join(&state.cwd, item))
                            .collect();
                        state.cwd = items
                            .first()
                            .map_or_else(value::any, |item| value::parent(item).to_owned());
                    }
                    output = output.or(self.for_each(
                        &command,
                        "{}",
                        &items,
                        &mut Run {
                            state: &mut state,
                            ..*run
                        },
                    ));
                    acted = true;
                }
                "-fprint" | "-fprint0" | "-fls" | "-fprintf" => words
                    .next()
                    .into_iter()
                    .for_each(|path| self.write_foreign(&run.state.cwd, path, Access::Write)),
                "-print" | "-print0" => {
                    (output, acted) = (output.or(Stream::Lines(found(filter.names()))), true)
                }
                "-printf"
                    if words
                        .as_slice()
                        .first()
                        .is_some_and(|format| listed("%p\\n %p\\0", format)) =>
                {
                    (output, acted) = (output.or(Stream::Lines(found(filter.names()))), true)
                }
                "-files0-from" => self.opaque("visits paths that a file lists"),
                _ if listed(VALUED, word) || word == "-ls" => {
                    words.by_ref().take(usize::from(word != "-ls")).count();
                    if listed("-printf -ls", word) {
                        output = Stream::Unknown;
                    }
                }
                _ if word.starts_with(value::ANY) => {
                    self.opaque("has an expression that is not known in advance")
                }
                _ => {}
            }
        }
        if acted {
            output
        } else {
            output.or(Stream::Lines(found(
                filter.all_names().unwrap_or_else(|| vec![STAR.into()]),
            )))
        }
    }

    pub(super) fn fd(&mut self, run: &mut Run<'_>) -> Stream {
        let args = run.args;
        let (own, command) = match (
            args.value("-x"),
            run.raw
                .iter()
                .position(|word| listed("-x -X --exec --exec-batch", word)),
        ) {
            (Some(_), Some(at)) => (
                args.operands
                    .len()
                    .saturating_sub(run.raw.len().saturating_sub(at + 2)),
                run.raw.get(at + 1..).unwrap_or_default(),
            ),
            (Some(_), None) => {
                self.unreadable(
                    "has a flag that hides what it runs",
                    &run.raw.join(" "),
                    &run.state.cwd,
                );
                return Stream::Unknown;
            }
            (None, _) => (args.operands.len(), &[][..]),
        };
        let mut starts: Vec<&str> = args
            .operands
            .iter()
            .take(own)
            .skip(1)
            .map(String::as_str)
            .chain(args.values("--search-path"))
            .collect();
        if starts.is_empty() {
            starts.push(".");
        }
        starts
            .iter()
            .for_each(|start| self.access(&run.state.cwd, start, Access::Look));
        let mut names: Vec<String> = args
            .values("-e")
            .map(|extension| format!("{STAR}.{extension}"))
            .collect();
        if names.is_empty() {
            names.push(STAR.into());
        }
        let walk = if args.has("-H") { DEEP } else { LISTED };
        let items: Vec<String> = starts
            .iter()
            .flat_map(|start| {
                names
                    .iter()
                    .map(move |name| value::join(start, &format!("{walk}/{name}")))
            })
            .collect();
        if command.is_empty() {
            return Stream::Lines(items);
        }
        let mut command: Vec<String> = command
            .iter()
            .map(|word| {
                word.replace("{.}", "{}")
                    .replace("{//}", "{}")
                    .replace("{/}", "{}")
                    .replace("{/.}", "{}")
            })
            .collect();
        if command.iter().any(|word| word == ";") {
            self.opaque("runs more than one command for each file");
        }
        if !command.iter().any(|word| word.contains("{}")) {
            command.push("{}".into());
        }
        self.for_each(&command, "{}", &items, run)
    }
}
