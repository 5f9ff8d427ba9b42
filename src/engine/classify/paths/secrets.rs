//! Finds the credential files that reading a whole folder would take in.

use std::collections::VecDeque;

use super::Access;
use super::glob::BULK;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::credential_name_test;
use crate::engine::classify::value;

/// The search goes deep enough for `apps/web/config/.env`, and no further than a call can afford.
const MAX_LEVELS: usize = 3;
const MAX_ENTRIES: usize = 2_000;

impl Judge<'_> {
    /// The credential files near the top of `folder`, but for those that `excludes` leave out.
    pub fn credentials_in(&self, cwd: &str, folder: &str, excludes: &[&str]) -> Vec<String> {
        let spelled = value::join(cwd, folder);
        let tops = if value::is_glob(&spelled) {
            self.expand_glob(&spelled, false).0
        } else {
            vec![spelled]
        };
        let tops = tops.iter().filter_map(|top| self.land(top, true));
        let mut ahead: VecDeque<_> = tops.map(|top| (top, 0)).collect();
        let (mut found, mut budget) = (Vec::new(), MAX_ENTRIES);
        let is_credential = credential_name_test();
        while let Some((folder, level)) = ahead.pop_front().filter(|_| budget > 0) {
            let imagined = self.context.remote && folder == self.root;
            // Most credentials lie at the top, which is therefore read to its end.
            let most = if level == 0 { usize::MAX } else { budget };
            let entries = self.entries(&folder).take(most);
            for (name, is_folder) in entries.chain(imagined.then(|| (".env".into(), false))) {
                budget = budget.saturating_sub(1);
                let matters = if is_folder {
                    level < MAX_LEVELS && name != ".git" && !value::listed(BULK, &name)
                } else {
                    is_credential(&name)
                };
                let path = matters.then(|| value::join(&folder, &name));
                match path.filter(|path| !excludes.iter().any(|pattern| fits(pattern, path))) {
                    Some(path) if is_folder => ahead.push_back((path, level + 1)),
                    Some(path) if !self.is_fixture(&path) => found.push(path),
                    _ => {}
                }
            }
        }
        found
    }

    /// The credential files that the absolute `pattern` reaches by walking folders, as `find` does.
    pub(super) fn credentials_walked(&self, pattern: &str) -> Vec<String> {
        let Some((folder, _)) = pattern.split_once([value::DEEP, value::LISTED]) else {
            return Vec::new();
        };
        let name = value::file_name(pattern).to_lowercase();
        let mut files = self.credentials_in("/", folder, &[]);
        files.retain(|file| {
            let found = value::file_name(file).to_lowercase();
            value::matches(&name, &found)
                && (pattern.contains(value::DEEP)
                    || (!found.starts_with('.') && self.is_unignored(file)))
        });
        files
    }

    /// A key that is committed in a subfolder is a test's fixture.
    fn is_fixture(&self, path: &str) -> bool {
        value::parent(path) != self.root
            && value::is_within(path, &self.root)
            && self.is_tracked(path) == Some(true)
    }

    /// Judges taking in all of `folder`, as a copy or an archive does.
    pub fn read_whole(&mut self, cwd: &str, folder: &str, excludes: &[&str]) {
        self.access(cwd, folder, Access::ReadTree);
        for path in self.credentials_in(cwd, folder, excludes) {
            self.access(cwd, &path, Access::Read);
        }
    }
}

/// Whether a program's include or exclude `pattern` names the end of `path`.
pub fn fits(pattern: &str, path: &str) -> bool {
    let pattern = pattern.trim_start_matches("./").trim_start_matches("**/");
    let pattern = value::glob(pattern.trim_end_matches("/*").trim_matches('/'));
    let mut names = path.rsplit('/');
    value::is_exact(&value::unglobbed(&pattern))
        && pattern
            .rsplit('/')
            .all(|part| names.next().is_some_and(|name| value::matches(part, name)))
}
