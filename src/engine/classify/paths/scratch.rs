//! Tells what may be deleted freely from what would be missed.

use std::collections::HashSet;

use super::overwrite::LOSES_EDITS;
use super::zone::usual;
use super::{Made, Zone};
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::names::is_credential_name;
use crate::engine::classify::value::{self, beneath, listed};

/// Names that only tools make.
const CACHES: &str = "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .eggs *.egg-info .ipynb_checkpoints .next .nuxt .svelte-kit \
    .turbo .parcel-cache .vite .nyc_output .eslintcache .gradle .dart_tool .zig-cache .DS_Store *.pyc *.pyo *.o *.class *.tsbuildinfo *.orig *.rej *.swp *.snap.new .coverage .coverage.*";

/// Names that usually hold build output. They count unless git tracks them.
const OUTPUT: &str = "build dist out target coverage htmlcov _build _site .build .cache .venv venv obj tmp .tmp cmake-build-* test-results playwright-report storybook-static \
    *.log *.tmp *.bak *.out *.prof *.test *~";

/// Names that git ignores because they are private or large, not because they can be made again.
const KEEPSAKES: &str = "data db database* uploads storage backup* secrets private certs keys notes *.db *.sqlite *.sqlite3";

impl Judge<'_> {
    /// The class of deleting `path`, which nothing guards.
    pub(super) fn removal(
        &self,
        path: &str,
        zone: Zone,
        tree: bool,
        globbed: bool,
    ) -> (Class, &'static str) {
        let name = value::file_name(path);
        let is_database = listed("*.db *.sqlite *.sqlite3", name) && !name.contains("test");
        let was_moved_here =
            || self.made_at(path).next().is_some() && self.holds_the_only_copy(path);
        match zone {
            Zone::Temporary if was_moved_here() => (Class::VCS_DISCARD, LOSES_EDITS),
            Zone::Temporary if !self.empties_a_temporary_folder(path) => {
                (Class::DELETE_SCRATCH, "deletes")
            }
            Zone::Project if self.is_scratch(path) => (Class::DELETE_SCRATCH, "deletes"),
            Zone::Project if is_database => (Class::DATA_DELETE, "deletes the database"),
            // What the pattern matches is judged file by file.
            Zone::Project
                if value::is_glob(path) && !tree && !self.context.remote && !is_sweeping(path) =>
            {
                (Class::WRITE_WORKSPACE, "deletes")
            }
            Zone::Project if !globbed && self.holds_the_only_copy(path) => {
                (Class::VCS_DISCARD, LOSES_EDITS)
            }
            Zone::Project if !globbed && (!tree || self.is_file(path)) => {
                (Class::WRITE_WORKSPACE, "deletes")
            }
            _ => (Class::DELETE_OUT_OF_SCOPE, "deletes"),
        }
    }

    /// approval.md counts `rm` as a write to the project only by a plain relative path.
    pub fn indirect_removals(&mut self, cwd: &str, paths: &[String]) {
        if self.context.settings.native {
            return;
        }
        let spliced: HashSet<String> = self.spliced.iter().cloned().collect();
        let indirect = paths.iter().filter(|path| {
            path.starts_with('/')
                || path.split('/').any(|name| name == "..")
                || spliced.contains(*path)
        });
        for path in indirect {
            let Some(landed) = self.land(&value::join(cwd, path), false) else {
                continue;
            };
            if self.zone(&landed) == Zone::Project && !self.is_scratch(&landed) {
                self.report(Class::DELETE_OUT_OF_SCOPE, "deletes", &landed);
            }
        }
    }

    fn is_file(&self, path: &str) -> bool {
        let has_extension = value::file_name(path).trim_start_matches('.').contains('.');
        self.on_disk(path).map_or(
            has_extension
                && !self.context.remote
                && !self.is_folder(path)
                && !self.was_filled(path),
            |found| !found.is_dir(),
        )
    }

    /// Other programs keep their files there too.
    fn empties_a_temporary_folder(&self, path: &str) -> bool {
        let mut rests = self
            .context
            .temp
            .iter()
            .filter_map(|folder| beneath(usual(path), usual(folder.to_str()?)));
        rests.any(|rest| {
            rest.chars()
                .all(|c| value::is_marker(c) || c == '/' || c == '.')
        })
    }

    /// Whether the command has moved something to `path` or beneath it.
    fn was_filled(&self, path: &str) -> bool {
        let moved = |source: &str| {
            let is_gone = self.made_at(source).any(|made| *made == Made::Gone);
            is_gone && (value::is_glob(source) && !self.is_output(source) || self.is_source(source))
        };
        self.made.iter().any(|(at, made)| {
            value::is_within(at, path) && matches!(made, Made::Copy(source) if moved(source))
        })
    }

    fn is_source(&self, path: &str) -> bool {
        self.on_disk(path).is_some_and(|found| found.is_dir()) || self.is_edited(path)
    }

    /// Whether `path` in the project is build output, or something that the command itself made.
    pub fn is_scratch(&self, path: &str) -> bool {
        let is_new = |(at, made): &(String, Made)| {
            matches!(made, Made::Folder | Made::Repository)
                && value::is_within(path, at)
                && self.on_disk(at).is_none()
        };
        !self.was_filled(path)
            && (self.is_output(path) || !self.context.remote && self.made.iter().any(is_new))
    }

    /// Whether `path` in the project is of a kind that tools make, and can make again.
    pub fn is_output(&self, path: &str) -> bool {
        let top = self.worktree_of(path).unwrap_or(&self.root);
        let Some(relative) = beneath(path, top).filter(|rest| !rest.is_empty()) else {
            return false;
        };
        let named = |names: &str| {
            value::unglobbed(relative)
                .split('/')
                .any(|name| listed(names, name))
        };
        if named(CACHES) {
            return true;
        }
        if self.context.remote {
            return false;
        }
        let says_so = |mark| self.on_disk(&value::join(path, mark)).is_some();
        let disposable = named(OUTPUT)
            || says_so("pyvenv.cfg")
            || says_so("CACHEDIR.TAG")
            || (!named(KEEPSAKES) && self.is_ignored(top, relative));
        let holds_secrets = || {
            self.entries(path).any(|(name, is_folder)| {
                name == ".git"
                    || (!is_folder && name.starts_with(".env") && is_credential_name(&name))
            })
        };
        let is_tracked = || {
            self.is_tracked(path)
                .unwrap_or_else(|| !self.is_ignored(top, relative))
        };
        disposable && !holds_secrets() && (self.on_disk(path).is_none() || !is_tracked())
    }
}

/// A pattern that takes everything in a folder, or source files at any depth.
fn is_sweeping(pattern: &str) -> bool {
    pattern.contains([value::DEEP, value::LISTED])
        || value::file_name(pattern)
            .chars()
            .all(|c| value::is_marker(c) || c == '.')
}
