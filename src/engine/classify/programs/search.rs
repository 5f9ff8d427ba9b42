//! `grep` and `rg`.

use serde_json::Value;

use super::Run;
use super::pattern::{could_match, seeks_secrets};
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Access, fits};
use crate::engine::classify::shell::{Stream, braces};
use crate::engine::classify::value::{self, DEEP, LISTED, STAR};

impl Judge<'_> {
    /// `skips_ignored` is for the tools that search a tree unasked, and leave out what git ignores.
    pub(super) fn search(&mut self, run: &Run<'_>, skips_ignored: bool) -> Stream {
        let (args, cwd) = (run.args, &run.state.cwd);
        let given = usize::from(!args.has("-e -f --files"));
        let patterns: Vec<&str> = args
            .values("-e")
            .chain(args.operands.iter().take(given).map(String::as_str))
            .collect();
        let recursive = skips_ignored || args.has("-r") || args.value("-d") == Some("recurse");
        let mut paths: Vec<&str> = args
            .operands_from(given)
            .iter()
            .map(String::as_str)
            .filter(|path| *path != "-")
            .collect();
        if paths.is_empty()
            && recursive
            && (!skips_ignored || args.has("--files") || *run.input == Stream::Unknown)
        {
            paths.push(".");
        }
        let only_names = args.has("-l --files");
        let sees_everything = !skips_ignored || args.has("-u") || args.rule == "ack";
        let shows_lines = !only_names && !args.has("-q -c");
        let shows_secrets = shows_lines
            && (args.has("-v -f") || patterns.iter().any(|pattern| seeks_secrets(pattern)));
        for path in &paths {
            // A sweep for something else passes over a credential file without showing it.
            let is_sweep = path.contains(DEEP) && value::file_name(path).chars().eq([STAR]);
            let access = match recursive {
                _ if args.has("--files") || (is_sweep && !shows_secrets) => Access::Look,
                true => Access::ReadTree,
                false => Access::Read,
            };
            self.access(cwd, path, access);
            if shows_lines && (is_sweep || recursive) {
                let folder = path.split(DEEP).next().unwrap_or_default();
                for file in self.searched_credentials(folder, run, sees_everything || is_sweep) {
                    if shows_secrets || self.holds_a_match(&file, &patterns, args.has("-A -B -C")) {
                        self.access(cwd, &file, Access::Read);
                    }
                }
            }
        }
        let walk = if sees_everything { DEEP } else { LISTED };
        let names: Vec<String> = args
            .values("--include")
            .filter(|name| !name.contains(['!', '/', '{']))
            .map(value::glob)
            .collect();
        let names = if names.is_empty() || names.len() < args.values("--include").count() {
            vec![STAR.into()]
        } else {
            names
        };
        let is_file = |path: &&str| {
            self.resolve(cwd, path)
                .and_then(|at| self.on_disk(&at))
                .is_some_and(|found| found.is_file())
        };
        let is_numbered = args.has("-n")
            && args
                .unlisted
                .iter()
                .all(|flag| value::listed("-E -F -P -i -w -x -h", flag));
        match paths.as_slice() {
            [] if !args.has("-o -n -c --replace")
                && !only_names
                && *run.input != Stream::Unknown =>
            {
                Stream::Lines(run.input.lines())
            }
            [] | [_]
                if is_numbered
                    && !args.has("-r")
                    && (!recursive || paths.iter().all(is_file))
                    && !only_names
                    && !args.has("-c -A -B -C")
                    && paths.iter().all(|path| value::is_exact(path)) =>
            {
                Stream::Lines(vec![format!("{}:{}", value::TOKEN, value::ANY)])
            }
            _ if args.has("-c") && paths.len() < 2 && !recursive => Stream::line(value::TOKEN),
            [_, ..] if only_names && recursive => Stream::Lines(
                paths
                    .iter()
                    .flat_map(|path| {
                        names
                            .iter()
                            .map(move |name| value::join(path, &format!("{walk}/{name}")))
                    })
                    .collect(),
            ),
            [_, ..] if only_names => {
                Stream::Lines(paths.iter().map(|path| (*path).to_owned()).collect())
            }
            _ => Stream::Unknown,
        }
    }

    /// Judges a harness's own search of `paths`, which are folders and any globs that narrow them.
    ///
    /// It sees hidden files but not ignored ones. With no pattern, it shows all that it sees.
    pub fn search_tool(&mut self, cwd: &str, paths: &[String], input: &Value) {
        let text = |key: &str| input.get(key).and_then(Value::as_str);
        if matches!(text("output_mode"), Some("files_with_matches" | "count")) {
            return;
        }
        let pattern = text("pattern").unwrap_or_default();
        let shows_context = ["-A", "-B", "-C", "context"].map(|key| input.get(key).is_some());
        let (globs, mut folders): (Vec<&str>, Vec<&str>) = paths
            .iter()
            .map(String::as_str)
            .partition(|path| path.contains(['*', '{']));
        if folders.is_empty() {
            folders.push(".");
        }
        let names: Vec<String> = globs
            .iter()
            .flat_map(|glob| braces(glob).unwrap_or_else(|| vec!["*".into()]))
            .collect();
        let takes_all = names.is_empty() || names.iter().any(|name| name.contains('!'));
        for folder in folders {
            for file in self.credentials_in(cwd, folder, &[]) {
                let is_wanted =
                    takes_all || names.iter().any(|name| fits(value::file_name(name), &file));
                if is_wanted
                    && self.is_unignored(&file)
                    && (seeks_secrets(pattern)
                        || self.holds_a_match(&file, &[pattern], shows_context.contains(&true)))
                {
                    self.access(cwd, &file, Access::Read);
                }
            }
        }
    }

    /// The credential files in `folder` that the search's filters let through.
    fn searched_credentials(
        &self,
        folder: &str,
        run: &Run<'_>,
        unfiltered_too: bool,
    ) -> Vec<String> {
        let args = run.args;
        let (negated, includes): (Vec<&str>, Vec<&str>) = args
            .values("--include")
            .partition(|pattern| pattern.starts_with('!'));
        let takes_all = includes.is_empty() && !args.has("-t");
        let spelled = |pattern: &&str| braces(pattern).unwrap_or_else(|| vec![value::any()]);
        let includes: Vec<String> = includes.iter().flat_map(spelled).collect();
        let is_reached = |path: &str| {
            unfiltered_too
                || ((args.has("--hidden") || !value::file_name(path).starts_with('.'))
                    && self.is_unignored(path))
        };
        let has_type = |path: &str| {
            let path = path.replace(".yml", ".yaml");
            args.values("-t")
                .any(|kind| kind == "all" || path.ends_with(&format!(".{kind}")))
        };
        // A glob that names a file overrides the ignore files.
        let is_wanted = |path: &str| {
            ((takes_all || has_type(path)) && is_reached(path))
                || includes.iter().any(|pattern| {
                    value::is_unknown(pattern) || fits(value::file_name(pattern), path)
                })
        };
        let negated = negated
            .iter()
            .map(|pattern| pattern.trim_start_matches('!'));
        let excludes: Vec<&str> = args
            .values("--exclude --exclude-dir")
            .chain(negated)
            .collect();
        let mut files = self.credentials_in(&run.state.cwd, folder, &excludes);
        files.retain(|path| is_wanted(path));
        files
    }

    /// Whether a search could print a setting from `file`. Comments count only with the lines around them.
    fn holds_a_match(&self, file: &str, patterns: &[&str], shows_context: bool) -> bool {
        let Some(text) = self
            .file_bytes(file, 1 << 20)
            .map(|bytes| String::from_utf8_lossy(&bytes).to_lowercase())
        else {
            // With no disk to ask, only the look of the pattern can decide.
            return !self.context.remote;
        };
        let matters = |line: &&str| shows_context || !line.starts_with('#') || line.contains('=');
        // Any such file may gain a setting before the search runs.
        let lines: Vec<&str> = text.lines().filter(matters).chain(["="]).collect();
        patterns.iter().any(|pattern| could_match(pattern, &lines))
    }
}
