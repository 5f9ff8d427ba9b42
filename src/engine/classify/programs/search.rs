//! `grep` and `rg`.

use super::Run;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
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
        let sees_everything = !skips_ignored || args.has("-u");
        let shows_secrets = !only_names
            && !args.has("-q -c")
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
            if recursive && shows_secrets && (sees_everything || args.has("--include")) {
                self.secrets_in(path, run, sees_everything);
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
        match paths.as_slice() {
            [] if !args.has("-o -n -c --replace")
                && !only_names
                && *run.input != Stream::Unknown =>
            {
                Stream::Lines(run.input.lines())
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

    /// Judges reading the credential files at the top of `folder` that the search's filters let through.
    fn secrets_in(&mut self, folder: &str, run: &Run<'_>, unfiltered_too: bool) {
        let (args, Some(landed)) = (run.args, self.resolve(&run.state.cwd, folder)) else {
            return;
        };
        let fits = |pattern: &str, name: &str| {
            value::matches(&value::glob(value::file_name(pattern)), name)
        };
        let mut includes = args
            .values("--include")
            .filter(|pattern| !pattern.starts_with('!'))
            .peekable();
        let includes: Vec<&str> = if includes.peek().is_none() && unfiltered_too && !args.has("-t")
        {
            vec!["*"]
        } else {
            includes.collect()
        };
        let excludes: Vec<&str> = args
            .values("--exclude")
            .chain(
                args.values("--include")
                    .filter_map(|pattern| pattern.strip_prefix('!')),
            )
            .collect();
        let names = self
            .entries(&landed)
            .map(|(name, _)| name)
            .chain(self.context.remote.then(|| ".env".to_owned()));
        for name in names.filter(|name| is_credential_name(name)) {
            if includes.iter().any(|pattern| fits(pattern, &name))
                && !excludes.iter().any(|pattern| fits(pattern, &name))
            {
                self.access(&landed, &name, Access::Read);
            }
        }
    }
}

/// Whether a pattern looks for secrets, or matches so much that it would show them.
pub fn seeks_secrets(pattern: &str) -> bool {
    const SIGNS: &str = "*secret* *passw* *api_key* *api-key* *apikey* *api.key* *api.?key* *_token* *access_key* *private_key* *_key *database_url* akia* sk-* sk_* ghp_* token key";
    let lower = value::unglobbed(pattern).to_lowercase();
    let alternatives = lower
        .split('|')
        .map(|alternative| alternative.trim_matches(['\\', '(', ')', '^', '$', '=']));
    alternatives.into_iter().any(|alternative| {
        value::listed(SIGNS, alternative)
            || alternative.chars().all(|c| ".*+".contains(c))
            || value::listed("[a-z] [a-z]* \\w \\s", alternative)
    })
}
