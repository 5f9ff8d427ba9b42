//! The git subcommands that print files, names and revisions.

use super::super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::table::Reading;
use crate::engine::classify::value::{self, ANY, LISTED, STAR, TOKEN, listed};

impl Judge<'_> {
    /// `git show`, `diff`, `log`, `grep` and `ls-files` print files, or their names.
    pub(super) fn git_show(&mut self, run: &Run<'_>) -> Stream {
        let (args, cwd) = (run.args, &run.state.cwd);
        let lists = args.has("--name-only") || args.rule.ends_with("ls-files");
        let paths = args.operands_from(usize::from(args.rule.ends_with("grep") && !args.has("-e")));
        let before_dashes = args.operands.iter().take(args.dashes.unwrap_or(usize::MAX));
        if value::listed("*diff *log *show", &args.rule)
            && before_dashes.into_iter().any(|word| word.starts_with(ANY))
        {
            self.opaque("has an argument that is not known in advance, and could be --output");
        }
        for operand in paths.iter().filter(|operand| !value::is_unknown(operand)) {
            let path = operand
                .split_once(':')
                .map_or(operand.as_str(), |(_, path)| path);
            let leaves = path.starts_with('/') || path.starts_with("../");
            if (leaves || is_credential_name(path) || args.has("--no-index")) && !path.contains(' ')
            {
                self.access(
                    cwd,
                    path,
                    if lists
                        || args.has("--stat")
                        || (args.rule.ends_with("log") && !args.has("-p"))
                    {
                        Access::Look
                    } else {
                        Access::Read
                    },
                );
            }
        }
        for range in args.values("-L").filter_map(|range| range.rsplit_once(':')) {
            self.access(cwd, range.1, Access::Read);
        }
        if args.has("--no-index") && args.rule.ends_with("grep") {
            self.access(cwd, ".env", Access::Read);
        }
        // Outside the index, `diff` prints whole folders.
        let compares = args.has("--no-index") && args.rule.ends_with("diff");
        for path in paths
            .iter()
            .filter(|_| compares && !lists && !args.has("--stat"))
        {
            self.read_whole(cwd, path, &[]);
        }
        if listed("*show *cat-file", &args.rule) && paths.iter().any(|word| word.contains(':')) {
            return Stream::Committed;
        }
        if !lists {
            return commit_lines(args);
        }
        let walk =
            if args.has("--others") && !args.has("--exclude-standard") || args.has("--ignored") {
                value::DEEP
            } else {
                LISTED
            };
        let specs = if args.rule.ends_with("ls-files") {
            args.operands.as_slice()
        } else {
            args.operands_from(args.dashes.unwrap_or(usize::MAX))
        };
        let listing = |spec: &String| match value::glob(spec) {
            spec if spec.starts_with(':') => format!("{walk}/{STAR}"),
            spec if value::is_glob(value::file_name(&spec)) => format!(
                "{}/{walk}/{}",
                value::parent(&spec),
                value::file_name(&spec)
            ),
            spec => format!("{spec}/{walk}/{STAR}"),
        };
        Stream::Lines(if specs.is_empty() {
            vec![format!("{walk}/{STAR}")]
        } else {
            specs.iter().map(listing).collect()
        })
    }

    pub(super) fn git_rev_parse(&mut self, run: &Run<'_>) -> Stream {
        let (args, repository) = (run.args, self.repository(&run.state.cwd));
        match repository {
            Some(repository) if args.has("--show-toplevel") => Stream::line(repository.top),
            _ if args.rule.ends_with("symbolic-ref") && args.operands.len() > 1 => {
                self.class(Class::VCS_REWRITE);
                Stream::Nothing
            }
            Some(repository) if args.has("--git-path") => Stream::line(value::join(
                &repository.own,
                args.value("--git-path").unwrap_or_default(),
            )),
            Some(repository) if args.has("--absolute-git-dir") => Stream::line(repository.own),
            Some(repository)
                if (args.has("--abbrev-ref") || args.rule.ends_with("symbolic-ref"))
                    && args.operands == ["HEAD"] =>
            {
                Stream::line(self.head(&repository, run.state).branch)
            }
            _ if args
                .flags
                .iter()
                .all(|flag| listed("--short --verify -C", flag.name))
                && args.unlisted.is_empty()
                && args.rule.ends_with("rev-parse") =>
            {
                Stream::line(TOKEN)
            }
            _ => Stream::Unknown,
        }
    }
}

/// What `git log` prints, when each line starts with a hash.
fn commit_lines(args: &Reading) -> Stream {
    const SELECTING: &str = "--oneline --all --reverse --first-parent --merges --no-merges --follow --count --max-count=* --no-patch -s -0 -1 -2 -3 -4 -5 -6 -7 -8 -9";
    let format = args
        .value("--format")
        .map(|format| format.trim_start_matches("format:"));
    let is_plain =
        !args.has("-p --stat") && args.unlisted.iter().all(|flag| listed(SELECTING, flag));
    let is_oneline = args.unlisted.iter().any(|flag| flag == "--oneline");
    Stream::Lines(vec![match format {
        _ if !is_plain => return Stream::Unknown,
        Some("%H" | "%h") => TOKEN.into(),
        Some("%H %s" | "%h %s") => format!("{TOKEN} {ANY}"),
        None if is_oneline && listed("*log *rev-list", &args.rule) => format!("{TOKEN} {ANY}"),
        None if args.rule.ends_with("rev-list") => TOKEN.into(),
        _ => return Stream::Unknown,
    }])
}

/// The names of the refs that git lists. They may hold slashes, but start with no dash.
pub fn ref_names(args: &Reading) -> Option<Stream> {
    let formats = || {
        let flags = args.flags.iter().flat_map(|flag| &flag.values);
        let words = flags
            .map(|(_, text)| text)
            .chain(&args.unlisted)
            .chain(&args.operands);
        words.filter(|word| word.contains('%') || value::is_unknown(word))
    };
    let only_names = formats().all(|format| {
        listed(
            "%(refname) %(refname:short)",
            format.trim_start_matches("--format="),
        )
    });
    let lists = match args.rule.as_str() {
        "git describe" => true,
        "git tag" => only_names,
        "git branch" | "git for-each-ref" => only_names && formats().next().is_some(),
        _ => false,
    };
    lists.then(|| Stream::Lines(vec![format!("{TOKEN}{ANY}")]))
}
