//! Which calls a registered hook answers for.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::setup::Sessions;
use super::{Registration, Site};
use crate::engine::checkout::linked_worktrees;
use crate::engine::harness::Harness;
use crate::engine::harness::envelope::Envelope;

impl Harness {
    /// Whether the hook should answer [`Verdict::Pass`] without opening its store.
    ///
    /// It does when the event comes from another harness that has a hook of its own for this store,
    /// so that no call is asked about twice. With `--project-only` it also does when the session
    /// is in some other project. `directory` is the hook's own working directory.
    ///
    /// [`Verdict::Pass`]: crate::engine::verdict::Verdict::Pass
    pub fn stands_aside(
        self,
        event: &Value,
        site: &Site,
        project_only: bool,
        directory: &Path,
    ) -> bool {
        let sender = self.sender(event);
        (project_only && sender.is_elsewhere(event, site, directory))
            || (sender != self && sender.is_pinned(site))
    }

    /// What the event says can bring a call into the project, and never takes one out.
    fn is_elsewhere(self, event: &Value, site: &Site, directory: &Path) -> bool {
        let start = match self.adapter().setup.sessions {
            Sessions::Directory => Some(directory.into()),
            Sessions::Variable(name) => (site.variable)(name),
            Sessions::Everywhere => None,
        };
        let Some(start) = start.and_then(|start| start.canonicalize().ok()) else {
            return false;
        };
        if !site.root.exists() {
            // The project may have moved here, and must not lose its gate by that.
            let moved = start
                .ancestors()
                .find(|folder| folder.join(".approval/log").is_dir());
            return moved.is_none_or(|root| self.is_pinned(&Site { root, ..*site }));
        }
        let stated = Envelope(event).directories();
        let mut places = vec![start];
        places.extend(stated.filter_map(|stated| Path::new(stated).canonicalize().ok()));
        let holds = |checkout: &PathBuf| places.iter().any(|place| place.starts_with(checkout));
        !checkouts(site.root).iter().any(holds)
    }

    /// Whether this harness's own settings send its calls to this store.
    ///
    /// A team's files do not count, since the harness may not have been told to trust them.
    fn is_pinned(self, site: &Site) -> bool {
        let (pre_hooks, own_files) = (self.inspect(site).pre_hooks, self.own_files(site));
        let is_pinned =
            |hook: &Registration| own_files.contains(&hook.file) && hook.is_pinned_to(site.root);
        pre_hooks.iter().any(is_pinned)
    }
}

/// Whether a project's personal file reaches sessions in all of its subfolders and worktrees.
///
/// Claude Code looks for it in the main checkout of the nearest repository, unless that is the home
/// folder. So it misses sessions in a submodule, or in any other repository inside the project.
pub(super) fn project_file_reaches(Site { root, home, .. }: &Site) -> bool {
    let entries = |folder: &Path| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    let is_repository = |folder: &Path| folder.join(".git/HEAD").exists();
    let holds_repository = |folder: PathBuf| {
        is_repository(&folder) || entries(&folder).any(|inner| is_repository(&inner))
    };
    is_repository(root)
        && home.canonicalize().ok().as_deref() != Some(root)
        && !root.join(".gitmodules").exists()
        && !entries(root).any(holds_repository)
}

/// `root`, and the same folder in each linked worktree of its repository.
///
/// The list is the repository's own, so a worktree cannot leave it by editing its `.git` file. Every
/// repository above counts, so a new `.git` in between hides none.
pub(super) fn checkouts(root: &Path) -> Vec<PathBuf> {
    let root = root.canonicalize().unwrap_or_else(|_| root.into());
    let twins = |top| {
        let inside = root.strip_prefix(top).ok()?;
        Some(linked_worktrees(top).filter_map(move |top| top.join(inside).canonicalize().ok()))
    };
    let mut checkouts: Vec<_> = root.ancestors().filter_map(twins).flatten().collect();
    checkouts.retain(|checkout| *checkout != root);
    checkouts.insert(0, root);
    checkouts
}
