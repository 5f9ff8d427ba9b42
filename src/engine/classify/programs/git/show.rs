//! The git subcommands that print files, names and revisions.

use super::super::Run;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::Stream;
use crate::engine::classify::value::{self, LISTED, STAR, TOKEN, listed};

impl Judge<'_> {
    /// `git show`, `diff`, `log`, `grep` and `ls-files` print files, or their names.
    pub(super) fn git_show(&mut self, run: &Run<'_>) -> Stream {
        let (args, cwd) = (run.args, &run.state.cwd);
        let lists = args.has("--name-only") || args.rule.ends_with("ls-files");
        let paths = args.operands_from(usize::from(args.rule.ends_with("grep") && !args.has("-e")));
        let before_dashes = args.operands.iter().take(args.dashes.unwrap_or(usize::MAX));
        if value::listed("*diff *log *show", &args.rule)
            && before_dashes
                .into_iter()
                .any(|word| word.starts_with(value::ANY))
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
        if args.has("--no-index") && args.rule.ends_with("grep") {
            self.access(cwd, ".env", Access::Read);
        }
        if !lists {
            let prints_hashes = args
                .value("--format")
                .is_some_and(|format| listed("%H %h format:%H format:%h", format));
            return if prints_hashes {
                Stream::Lines(vec![TOKEN.into()])
            } else {
                Stream::Unknown
            };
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
