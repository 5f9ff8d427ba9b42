//! Finds what a glob could match.

use crate::engine::classify::judge::Judge;
use crate::engine::classify::names;
use crate::engine::classify::value::{self, DEEP, LISTED, STAR};

/// How many folder entries one glob may look at to find its folders, and again to match names.
const MAX_ENTRIES: usize = 20_000;

/// Guarded names that a glob is tried against even where there is no such file yet, or no disk to ask.
const TELLTALES: &str =
    ".env .env.local .envrc .ssh .aws .netrc .approval .git .claude .codex .mcp.json .github";
const REMOTE_TELLTALES: &str =
    "APPROVAL.md CLAUDE.md AGENTS.md settings.json log hooks config workflows id_rsa environ";

/// Folders of dependencies and build output, which are large and hold nothing guarded.
pub(super) const BULK: &str =
    "node_modules target .venv venv __pycache__ objects .next .gradle payloads";

impl Judge<'_> {
    /// The paths that the absolute `pattern` could match, and whether all were found.
    ///
    /// Only a `thorough` search goes into the folders that a recursive pattern stands for.
    pub fn expand_glob(&self, pattern: &str, thorough: bool) -> (Vec<String>, bool) {
        let (mut descent, mut budget) = (MAX_ENTRIES, MAX_ENTRIES);
        let mut found = vec![String::from("/")];
        let mut walk = None;
        for name in pattern.split('/').filter(|name| !name.is_empty()) {
            if name.starts_with([DEEP, LISTED]) || name.chars().eq([STAR, STAR]) {
                walk = name.chars().next();
                if thorough {
                    self.descend(&mut found, walk == Some(DEEP), &mut descent);
                }
            } else if value::is_glob(name) {
                found = found
                    .iter()
                    .flat_map(|folder| self.matching(folder, name, walk, &mut budget))
                    .collect();
            } else {
                found
                    .iter_mut()
                    .for_each(|path| *path = value::join(path, name));
                if walk.is_some() && !self.context.remote {
                    found.retain(|path| self.on_disk(path).is_some());
                }
            }
        }
        if pattern.ends_with('/') {
            found.retain(|path| self.on_disk(path).is_none_or(|found| !found.is_file()));
            found.iter_mut().for_each(|path| path.push('/'));
        }
        (found, descent > 0 && budget > 0)
    }

    fn descend(&self, folders: &mut Vec<String>, everything: bool, budget: &mut usize) {
        let mut next = 0;
        while let Some(folder) = folders.get(next).cloned() {
            for (name, is_folder) in self.entries(&folder).take(*budget) {
                *budget -= 1;
                if is_folder && !value::listed(BULK, &name) && (everything || !is_private(&name)) {
                    folders.push(value::join(&folder, &name));
                }
            }
            next += 1;
        }
    }

    fn matching(
        &self,
        folder: &str,
        pattern: &str,
        walk: Option<char>,
        budget: &mut usize,
    ) -> Vec<String> {
        let landed = self.land(folder, true).unwrap_or_else(value::any);
        let mut names: Vec<String> = self
            .entries(&landed)
            .take(*budget)
            .map(|(name, _)| name)
            .collect();
        *budget -= names.len();
        let made = self
            .made
            .iter()
            .filter(|(path, _)| value::parent(path) == landed);
        names.extend(made.map(|(path, _)| value::file_name(path).to_owned()));
        let imagined = [
            (TELLTALES, self.context.remote || pattern.starts_with('.')),
            (REMOTE_TELLTALES, self.context.remote),
        ];
        names.extend(
            imagined
                .iter()
                .filter(|(_, wanted)| *wanted)
                .flat_map(|(list, _)| list.split(' ').map(str::to_owned)),
        );
        names.sort_unstable();
        names.dedup();
        let visible = |name: &str| match walk {
            Some(DEEP) => true,
            Some(LISTED) => !is_private(name),
            _ => pattern.starts_with('.') || !name.starts_with('.'),
        };
        let pattern = pattern.to_lowercase();
        let wanted = names
            .iter()
            .filter(|name| visible(name) && value::matches(&pattern, &name.to_lowercase()));
        wanted.map(|name| value::join(folder, name)).collect()
    }
}

/// What git, and the search tools that follow it, never list.
fn is_private(name: &str) -> bool {
    name == ".git"
        || name == ".approval"
        || (name.starts_with('.') && names::is_credential_name(name))
}
