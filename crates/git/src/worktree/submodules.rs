//! The submodules of a checkout.

use sameworld_core::files::RepoPath;

use super::WorkTree;
use crate::git::entries;

impl WorkTree {
    pub fn has_submodules(&self) -> bool {
        self.top.join(".gitmodules").exists()
    }

    /// The innermost submodule that is at `path` or holds it. git is not asked, so it may be a repository that only
    /// lies here.
    pub fn inner_checkout(&self, path: &RepoPath) -> Option<Self> {
        if !self.has_submodules() {
            return None;
        }
        let file = self.path_of(path);
        Self::around(if file.is_symlink() { file.parent()? } else { &file })
            .filter(|tree| tree.top.starts_with(&self.top) && tree.common_dir != self.common_dir)
    }

    /// The checkout whose index has `path`, and its name there.
    pub fn holder(&self, path: &RepoPath) -> (Self, RepoPath) {
        let named = |tree: Self| {
            let name = tree.name_of(&self.path_of(path)).filter(|name| !name.as_str().is_empty())?;
            Some((tree, name))
        };
        self.inner_checkout(path).and_then(named).unwrap_or_else(|| (self.clone(), path.clone()))
    }

    /// Those that `.gitmodules` names, checked out or not.
    pub fn submodule_paths(&self) -> Vec<RepoPath> {
        if !self.has_submodules() {
            return Vec::new();
        }
        let query = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        let listing = self.git().and_then(|git| git.args(query).bytes()).unwrap_or_default();
        let paths = entries(&listing).filter_map(|entry| entry.splitn(2, |&byte| byte == b'\n').nth(1));
        paths.map(RepoPath::from_bytes).collect()
    }

    /// Whether `checkout`, `reset` and their like go into submodules unasked.
    pub fn recurses(&self) -> bool {
        self.has_submodules() && self.is_set("submodule.recurse")
    }
}
