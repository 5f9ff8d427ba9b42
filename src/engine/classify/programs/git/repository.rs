//! Facts about a checkout, read from git's files.

use std::process::{Command, Stdio};

use crate::engine::checkout::{GitFolders, branch_in};
use crate::engine::child::end_in_time;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::{Made, normalise};
use crate::engine::classify::shell::{Head, State};
use crate::engine::classify::value;

/// Branches that others build on or deploy from, whatever the remote calls its default.
const TRUNKS: &str = "main master trunk develop development production prod staging stable release release/* releases/* gh-pages";

pub struct Repository {
    /// The top of the working tree.
    pub top: String,
    /// This checkout's git folder.
    pub own: String,
    /// The git folder that all its worktrees share.
    pub common: String,
}

/// Git's settings as `section.subsection.key` and value, in the order that they take effect.
pub struct Config(Vec<(String, String)>);

impl Config {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .rev()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, text)| text.as_str())
    }
}

impl Judge<'_> {
    /// The checkout that `cwd` is in.
    pub fn repository(&self, cwd: &str) -> Option<Repository> {
        let start = self.land(cwd, true)?;
        let mut folders = std::iter::successors(Some(start.as_str()), |folder| {
            Some(value::parent(folder)).filter(|parent| parent != folder)
        });
        let top = folders.find(|folder| {
            self.made_at(folder).any(|made| *made == Made::Repository)
                || self.on_disk(&value::join(folder, ".git")).is_some()
        })?;
        let folders = GitFolders::of(top.as_ref(), |path| self.file_text(path.to_str()?));
        Some(Repository {
            top: top.to_owned(),
            common: normalise(folders.common.to_str()?),
            own: normalise(folders.own.to_str()?),
        })
    }

    /// Where `HEAD` is by this point of the command.
    pub(super) fn head(&self, repository: &Repository, state: &State) -> Head {
        state
            .heads
            .get(&repository.top)
            .cloned()
            .unwrap_or_else(|| {
                let text = self
                    .file_text(&format!("{}/HEAD", repository.own))
                    .unwrap_or_default();
                let branch = branch_in(&text).map_or_else(value::any, str::to_owned);
                Head {
                    base: branch.clone(),
                    branch,
                    fresh: false,
                }
            })
    }

    pub(super) fn has_ref(&self, repository: &Repository, name: &str) -> bool {
        let packed = || {
            self.file_bytes(&format!("{}/packed-refs", repository.common), 64 << 20)
                .is_some_and(|refs| {
                    memchr::memmem::find(&refs, format!(" {name}\n").as_bytes()).is_some()
                })
        };
        self.on_disk(&format!("{}/{name}", repository.common))
            .is_some_and(|found| found.is_file())
            || packed()
    }

    pub(super) fn is_trunk(
        &self,
        repository: Option<&Repository>,
        remote: &str,
        branch: &str,
    ) -> bool {
        let default = repository.and_then(|repository| {
            self.file_text(&format!("{}/refs/remotes/{remote}/HEAD", repository.common))
        });
        value::listed(TRUNKS, &branch.to_lowercase())
            || default.is_some_and(|default| {
                default
                    .trim_end()
                    .ends_with(&format!("remotes/{remote}/{branch}"))
            })
    }

    pub(super) fn config(&self, repository: &Repository) -> Config {
        let at_home = self.home.iter().flat_map(|home| {
            [
                format!("{home}/.config/git/config"),
                format!("{home}/.gitconfig"),
            ]
        });
        let mut settings = Vec::new();
        for file in at_home.chain([
            format!("{}/config", repository.common),
            format!("{}/config.worktree", repository.own),
        ]) {
            self.read_config(&file, 0, &mut settings);
        }
        Config(settings)
    }

    /// The ignore files that lie outside the working tree, the weakest first.
    pub fn exclude_files(&self, repository: &Repository) -> Vec<String> {
        let config = self.config(repository);
        let global = config
            .get("core.excludesFile")
            .unwrap_or("~/.config/git/ignore");
        let global = match global.strip_prefix("~/").zip(self.home.as_ref()) {
            Some((rest, home)) => self.resolve(home, rest),
            None => self.resolve(&repository.top, global),
        };
        let own = format!("{}/info/exclude", repository.common);
        global.into_iter().chain([own]).collect()
    }

    /// Every include is followed, whatever its condition, since one more setting can only make a push stricter.
    fn read_config(&self, file: &str, depth: usize, settings: &mut Vec<(String, String)>) {
        let text = self
            .land(file, true)
            .and_then(|landed| self.file_text(&landed))
            .unwrap_or_default();
        let mut section = String::new();
        for mut line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
            if let Some((header, rest)) = line
                .strip_prefix('[')
                .and_then(|header| header.split_once(']'))
            {
                (section, line) = (header.replacen(' ', ".", 1).replace('"', ""), rest);
            }
            let line = line.split(['#', ';']).next().unwrap_or_default();
            let (key, text) = line
                .split_once('=')
                .map_or((line.trim(), "true"), |(key, text)| {
                    (key.trim(), text.trim().trim_matches('"'))
                });
            if section.to_lowercase().starts_with("include") && key == "path" && depth < 3 {
                let path = text
                    .strip_prefix("~/")
                    .zip(self.home.as_ref())
                    .map_or(value::join(value::parent(file), text), |(rest, home)| {
                        value::join(home, rest)
                    });
                self.read_config(&path, depth + 1, settings);
            } else if !key.is_empty() {
                settings.push((format!("{section}.{key}"), text.to_owned()));
            }
        }
    }

    /// Whether a remote has any commit of `range`, if git can say. Only git can walk history, and only a rewrite needs it.
    pub(super) fn is_published(&self, repository: &Repository, range: &str) -> Option<bool> {
        if !value::is_exact(range) || range.starts_with('-') || self.context.remote {
            return None;
        }
        let count = |more: &[&str]| {
            let mut git = Command::new("git");
            git.args(["--git-dir", &repository.own, "rev-list", "--count"])
                .arg(range)
                .args(more)
                .arg("--");
            let mut child = git
                .env("GIT_NO_LAZY_FETCH", "1")
                .stdin(Stdio::null())
                .stderr(Stdio::null())
                .stdout(Stdio::piped())
                .spawn()
                .ok()?;
            // A count fits in the pipe, so git need not be read from until it has ended.
            end_in_time(&mut child, self.context.out_of_time).ok()?;
            let output = child.wait_with_output().ok()?;
            output.status.success().then_some(output.stdout)
        };
        let all = count(&[])?;
        Some(all != b"0\n" && count(&["--not", "--remotes"])? != all)
    }
}
