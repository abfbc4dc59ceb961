//! A repository's worktrees, and where git looks for hooks in each.

use std::fs::File;
use std::path::{Path, PathBuf};

use sameworld_core::{Error, Result};
use sameworld_git::{Git, cannot, common_dir, real_path, require_trusted};

pub struct Layout {
    pub common: PathBuf,
    /// The top folder of each worktree that is on disk.
    pub worktrees: Vec<PathBuf>,
    /// A bare repository has none.
    pub main: Option<PathBuf>,
    pub current: Option<PathBuf>,
}

impl Layout {
    pub fn around(folder: &Path) -> Result<Self> {
        let folder = real_path(folder);
        require_trusted(&folder)?;
        let common = common_dir(&folder).map(|common| real_path(&common)).ok_or_else(|| {
            Error::not_found(format!("{} is not in a git repository", folder.display()))
                .hint("change to one, or run `git init`")
        })?;
        if common.to_str().is_none() {
            return Err(Error::input(format!("{} is not valid UTF-8", common.display())));
        }
        // A copied repository still lists the worktrees of its original.
        let is_ours = |top: &Path| {
            top.join(".git").exists() && common_dir(top).is_some_and(|other| real_path(&other) == common)
        };
        let current = folder.ancestors().find(|above| is_ours(above)).map(Path::to_owned);
        let list = Git::with_users_settings(&common).args(["worktree", "list", "--porcelain"]).text()?;
        let listed = list.lines().filter_map(|line| line.strip_prefix("worktree "));
        let mut worktrees: Vec<_> =
            listed.map(|top| real_path(Path::new(top))).filter(|top| is_ours(top)).collect();
        // git does not list the checkout of a submodule.
        if let Some(current) = current.as_ref().filter(|current| !worktrees.contains(current)) {
            worktrees.insert(0, current.clone());
        }
        let is_main = |top: &&PathBuf| git_path(top, "HEAD").is_ok_and(|head| head.parent() == Some(&common));
        let main = worktrees.first().filter(is_main).cloned();
        Ok(Self { common, worktrees, main, current })
    }

    /// `path` from the top of the worktree that holds it. Nothing for one that git cannot track.
    pub fn locate<'a>(&'a self, path: &'a Path) -> Option<(&'a Path, &'a Path)> {
        let holders = self.worktrees.iter().filter_map(|top| Some((&**top, path.strip_prefix(top).ok()?)));
        let (top, inside) = holders.max_by_key(|(top, _)| top.as_os_str().len())?;
        (!path.starts_with(&self.common) || top.starts_with(&self.common)).then_some((top, inside))
    }

    pub fn is_tracked(&self, path: &Path) -> Result<bool> {
        let Some((top, inside)) = self.locate(path) else { return Ok(false) };
        Ok(!git_in(top).args(["ls-files", "--"]).args([inside]).bytes()?.is_empty())
    }

    /// Whether other repositories may use `path` as well.
    pub fn is_outside(&self, path: &Path) -> bool {
        !path.starts_with(&self.common) && self.locate(path).is_none()
    }

    pub fn exclude_file(&self) -> PathBuf {
        real_path(&self.common.join("info/exclude"))
    }

    /// Makes this the only process that installs here, until the answer is dropped.
    pub fn lock(&self) -> Result<File> {
        let failed = cannot("lock", &self.common);
        let folder = File::open(&self.common).map_err(&failed)?;
        folder.lock().map(|()| folder).map_err(&failed)
    }
}

/// Where git keeps `name` for a worktree. For `hooks`, it follows `core.hooksPath`.
pub fn git_path(worktree: &Path, name: &str) -> Result<PathBuf> {
    Ok(real_path(&worktree.join(git_in(worktree).args(["rev-parse", "--git-path", name]).text()?)))
}

pub fn git_in(worktree: &Path) -> Git {
    Git::with_users_settings(&worktree.join(".git")).work_tree(worktree)
}
