//! Reads git's ignore files.

use crate::engine::classify::judge::Judge;
use crate::engine::classify::value;

impl Judge<'_> {
    /// Whether the ignore files from `top` down exclude `relative` or a folder above it.
    pub(super) fn is_ignored(&self, top: &str, relative: &str) -> bool {
        let mut rules: Vec<(usize, String)> = self
            .file_text(&format!("{top}/.git/info/exclude"))
            .map(|text| (0, text))
            .into_iter()
            .collect();
        let names: Vec<&str> = relative.split('/').collect();
        let mut folder = top.to_owned();
        (1..=names.len()).any(|depth| {
            rules.extend(
                self.file_text(&format!("{folder}/.gitignore"))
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
    let fits = |pattern: &str, name: &str| value::matches(&value::glob(pattern), name);
    let all_fit = |patterns: &str, names: &[&str]| {
        patterns.split('/').count() == names.len()
            && patterns
                .split('/')
                .zip(names)
                .all(|(pattern, name)| fits(pattern, name))
    };
    let applies = match rule.strip_prefix("**/") {
        Some(tail) => all_fit(
            tail,
            names.get(names.len().saturating_sub(tail.split('/').count())..)?,
        ),
        None if rule.contains('/') => all_fit(rule.trim_start_matches('/'), names),
        None => fits(rule, names.last()?),
    };
    applies.then_some(excludes)
}
