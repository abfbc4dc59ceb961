//! A checked-out submodule, whose files are named from the top of the outer checkout.

use sameworld_core::Result;
use sameworld_core::files::RepoPath;
use sameworld_git::{Status, WorkTree, real_path};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submodule {
    /// From the top of the outer checkout.
    pub path: RepoPath,
    pub tree: WorkTree,
}

impl Submodule {
    /// As [`WorkTree::inner_checkout`] finds it.
    pub fn around(outer: &WorkTree, path: &RepoPath) -> Option<Self> {
        let tree = outer.inner_checkout(path)?;
        Some(Self { path: outer.name_of(&tree.top)?, tree })
    }

    /// With `is_recursive`, also theirs.
    pub fn all(outer: &WorkTree, is_recursive: bool) -> Vec<Self> {
        let mut found = Vec::new();
        for path in outer.submodule_paths() {
            let is_it = |it: &Self| it.path == path && real_path(&it.tree.top) == it.tree.top;
            let Some(submodule) = Self::around(outer, &path).filter(is_it) else { continue };
            if is_recursive {
                found.extend(submodule.nested(true));
            }
            found.push(submodule);
        }
        found
    }

    /// Its own submodules, with the outer checkout's names.
    pub fn nested(&self, is_recursive: bool) -> Vec<Self> {
        let nested = Self::all(&self.tree, is_recursive).into_iter();
        nested.map(|it| Self { path: self.outer(&it.path), ..it }).collect()
    }

    pub fn holds(&self, path: &RepoPath) -> bool {
        path.to_bytes().strip_prefix(&self.path.to_bytes()[..]).is_some_and(|rest| rest.starts_with(b"/"))
    }

    /// Its own name for a file that it holds.
    pub fn inner(&self, path: &RepoPath) -> RepoPath {
        RepoPath::from_bytes(path.to_bytes().get(self.path.to_bytes().len() + 1..).unwrap_or_default())
    }

    /// The outer checkout's name for one of its files, or for the empty path.
    pub fn outer(&self, path: &RepoPath) -> RepoPath {
        match path.as_str() {
            "" => self.path.clone(),
            _ => RepoPath::from_bytes(&[self.path.to_bytes(), path.to_bytes()].join(&b'/')),
        }
    }

    /// With the outer checkout's names.
    pub fn status(&self, lists_ignored: bool) -> Result<Status> {
        let mut status = self.tree.status(lists_ignored)?;
        for path in status.entries.iter_mut().map(|entry| &mut entry.path).chain(&mut status.ignored) {
            *path = self.outer(path);
        }
        Ok(status)
    }
}
