//! Reads git's ignore files.

use super::Made;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::value;

impl Judge<'_> {
    /// Whether a tool that follows git's ignore files comes to `file`.
    pub fn is_unignored(&self, file: &str) -> bool {
        let repository = self.repository(value::parent(file));
        let top = repository.as_ref().map_or(&self.root, |found| &found.top);
        let lists = repository
            .iter()
            .flat_map(|found| self.exclude_files(found));
        !self.context.remote
            && value::beneath(file, top)
                .is_none_or(|relative| !self.is_excluded(lists, top, relative))
    }

    /// Whether the checkout's own ignore files exclude `relative`. A user's global ones also hide private notes.
    pub(super) fn is_ignored(&self, top: &str, relative: &str) -> bool {
        self.is_excluded([format!("{top}/.git/info/exclude")], top, relative)
    }

    /// What an ignore file surely says by this point of the command.
    fn ignore_rules(&self, path: &str) -> Option<String> {
        match self.made_at(path).next_back() {
            _ if self.was_changed(path) => None,
            Some(Made::Text(text)) => Some(text.clone()),
            Some(_) => None,
            None => self.file_text(path),
        }
    }

    /// Whether `lists` and the ignore files from `top` down exclude `relative` or a folder above it.
    fn is_excluded(
        &self,
        lists: impl IntoIterator<Item = String>,
        top: &str,
        relative: &str,
    ) -> bool {
        let texts = lists
            .into_iter()
            .filter_map(|list| self.ignore_rules(&list));
        let mut rules: Vec<(usize, String)> = texts.map(|text| (0, text)).collect();
        let names: Vec<&str> = relative.split('/').collect();
        let mut folder = top.to_owned();
        (1..=names.len()).any(|depth| {
            rules.extend(
                self.ignore_rules(&format!("{folder}/.gitignore"))
                    .map(|text| (depth - 1, text)),
            );
            folder = value::join(&folder, names.get(depth - 1).unwrap_or(&""));
            let is_folder = self.on_disk(&folder).is_none_or(|found| found.is_dir());
            let verdicts = rules.iter().flat_map(|(from, text)| {
                let below = names.get(*from..depth).unwrap_or_default();
                text.trim_start_matches('\u{feff}')
                    .lines()
                    .filter_map(move |rule| ignores(rule.trim_end(), below, is_folder))
            });
            verdicts.last() == Some(true)
        })
    }
}

/// What one line of an ignore file says of the path made of `names`, if anything.
fn ignores(rule: &str, names: &[&str], is_folder: bool) -> Option<bool> {
    let (excludes, rule) = rule
        .strip_prefix('!')
        .map_or((true, rule), |rule| (false, rule));
    if rule.is_empty() || rule.starts_with('#') || (rule.ends_with('/') && !is_folder) {
        return None;
    }
    let rule = rule.trim_end_matches('/');
    let applies = if rule.contains('/') {
        fits(rule.trim_start_matches('/'), names)
    } else {
        fits(rule, names.last_chunk::<1>()?)
    };
    applies.then_some(excludes)
}

/// Whether `pattern` matches all of `names`. A `**` stands for any number of them, and at the end for one or more.
fn fits(pattern: &str, names: &[&str]) -> bool {
    let mut matched = vec![0];
    for part in pattern.split('/') {
        let glob = value::glob(part);
        matched = match matched.first() {
            Some(least) if part == "**" => (*least..names.len()).collect(),
            _ => matched
                .into_iter()
                .filter(|count| {
                    names
                        .get(*count)
                        .is_some_and(|name| value::matches(&glob, name))
                })
                .map(|count| count + 1)
                .collect(),
        };
    }
    matched.contains(&names.len()) || pattern.ends_with("/**") && !matched.is_empty()
}
