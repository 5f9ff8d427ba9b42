//! Where a git checkout begins and keeps its folders, read from git's own files.

use std::fs;
use std::path::{Path, PathBuf};

use super::files;

pub struct GitFolders {
    /// This checkout's git folder.
    pub own: PathBuf,
    /// The git folder that all its worktrees share.
    pub common: PathBuf,
}

impl GitFolders {
    /// Those of the checkout at `top`, given a way to `read` a file.
    pub fn of(top: &Path, read: impl Fn(&Path) -> Option<String>) -> Self {
        let dot_git = top.join(".git");
        let linked = read(&dot_git).and_then(|link| pointed(top, link.strip_prefix("gitdir: ")?));
        let shared = |own: &PathBuf| pointed(own, &read(&own.join("commondir"))?);
        let common = linked.as_ref().and_then(shared);
        let own = linked.unwrap_or(dot_git);
        Self {
            common: common.unwrap_or_else(|| own.clone()),
            own,
        }
    }
}

/// Where the `text` of a pointer file in `folder` leads.
fn pointed(folder: &Path, text: &str) -> Option<PathBuf> {
    Some(folder.join(text.lines().next()?))
}

fn read(path: &Path) -> Option<String> {
    String::from_utf8(files::read(path, 1 << 16).ok()?).ok()
}

/// The top of the checkout that `path` is in. An empty `.git`, which a sandbox leaves while it runs,
/// makes none.
pub fn top_of(path: &Path) -> Option<&Path> {
    let is_git = |git: PathBuf| git.join("HEAD").exists() || git.is_file();
    path.ancestors().find(|folder| is_git(folder.join(".git")))
}

/// The top of the primary checkout, if `top` is that of a linked worktree.
pub fn primary_of(top: &Path) -> Option<PathBuf> {
    let GitFolders { own, common } = GitFolders::of(top, read);
    let common = fs::canonicalize((own != common).then_some(common)?).ok()?;
    // The folder around a bare repository is no checkout, and may hold anything else.
    let primary = common.parent()?;
    (fs::canonicalize(GitFolders::of(primary, read).own).ok()? == common).then(|| primary.into())
}

/// The tops of the linked worktrees that the repository of the checkout at `top` lists.
pub fn linked_worktrees(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let list = fs::read_dir(GitFolders::of(top, read).common.join("worktrees"));
    list.into_iter().flatten().flatten().filter_map(|entry| {
        let link = pointed(&entry.path(), &read(&entry.path().join("gitdir"))?)?;
        link.parent().map(Path::to_owned)
    })
}

/// The branch that the text of a `HEAD` names.
pub fn branch_in(head: &str) -> Option<&str> {
    let branch = head.trim_end().strip_prefix("ref: refs/heads/");
    // A repository that keeps its refs in a reftable has a placeholder here.
    branch.filter(|name| *name != ".invalid")
}

/// The branch that is checked out where `folder` is.
pub fn branch_at(folder: &Path) -> Option<String> {
    let top = top_of(folder).filter(|top| top.is_absolute())?;
    branch_in(&read(&GitFolders::of(top, read).own.join("HEAD"))?).map(String::from)
}
