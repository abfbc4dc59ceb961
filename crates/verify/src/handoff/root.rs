//! The folder that a handoff is held against.

use std::path::{Path, PathBuf};

use sameworld_core::files::RepoPath;
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::pattern::relative_path;
use sameworld_core::policy::{Part, Policy};
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};
use sameworld_engine::{Site, World, probes};
use sameworld_git::{WorkTree, read_bounded, real_path};
use sameworld_handoff::limits::FILE_BYTES;

use crate::evidence::CheckedSource;

/// The checkout or folder whose files a handoff describes.
pub struct HandoffRoot {
    /// With no symbolic link in it.
    pub(super) top: PathBuf,
    pub(super) checkout: Option<WorkTree>,
    /// The tree that the folder is known to hold.
    tree: Option<TreeId>,
}

impl HandoffRoot {
    /// The git checkout around `folder`, else the folder of its policy file, else `folder` itself.
    pub fn around(folder: &Path) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::input(format!("{} is not a folder", folder.display())));
        }
        let folder = real_path(&std::path::absolute(folder).unwrap_or(folder.to_owned()));
        let checkout = WorkTree::around(&folder);
        let beside_policy = || Site::policy_file_above(&folder)?.parent().map(Path::to_owned);
        let top = checkout.as_ref().map(|it| it.top.clone()).or_else(beside_policy).unwrap_or(folder);
        Ok(Self { top, checkout, tree: None })
    }

    /// A folder that holds exactly the files of `tree`.
    pub fn of_tree(folder: &Path, tree: &TreeId) -> Self {
        let top = real_path(folder);
        let checkout = WorkTree::around(&top).filter(|checkout| checkout.top == top);
        Self { top, checkout, tree: Some(tree.to_owned()) }
    }

    /// An artifact's path from the top, and its digest if it exists. No path and no link leads out of the tree.
    pub(super) fn artifact(&self, path: &str) -> Result<(String, Option<String>)> {
        let leaves = || Error::input("its path leaves the repository");
        let path = relative_path(path).map_err(|_| leaves())?;
        let real = real_path(&self.top.join(&path));
        if real.strip_prefix(&self.top).map_err(|_| leaves())?.iter().any(|part| part == ".git") {
            return Err(leaves());
        }
        match probes::read(&real, &Part::Hash)?.value {
            Some(Value::String(digest)) => Ok((path, Some(digest))),
            _ => Ok((path, None)),
        }
    }

    pub(super) fn head(&self) -> Option<CommitId> {
        self.checkout.as_ref()?.commit_of("HEAD")
    }

    /// Its files as they are now. `None` outside git, and where git cannot store them.
    pub(super) fn tree(&self, world: &World, policy: &Policy) -> Option<TreeId> {
        self.tree.clone().or_else(|| {
            let source = CheckedSource::around(&self.checkout.as_ref()?.top, world.site()?, policy).ok()?;
            Some(source.snapshot(policy).ok()?.tree)
        })
    }

    pub(super) fn is_handoff(&self, path: &RepoPath) -> bool {
        is_handoff(&self.top, path)
    }
}

/// Handoffs are about the work, not part of it. An empty one is what a shell's `>` leaves meanwhile.
pub(crate) fn is_handoff(top: &Path, path: &RepoPath) -> bool {
    const MARK: &[u8] = b"\"babel_handoff\"";
    let file = top.join(path.as_str());
    path.as_str().to_lowercase().ends_with(".json")
        && file.is_file()
        && read_bounded(&file, FILE_BYTES)
            .is_ok_and(|bytes| bytes.is_empty() || bytes.windows(MARK.len()).any(|window| window == MARK))
}
