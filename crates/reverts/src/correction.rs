//! Puts undone work back.

use std::path::Path;

use sameworld_base::Result;
use sameworld_base::ids::{CommitId, TreeId};
use sameworld_git::{Git, Repository};

use crate::findings::{Kind, Revert};

/// `merged_tree` with the work that the stale bases among `reverts` undid put back, and the
/// branch's own work kept. None if the two conflict. It writes only objects.
pub fn corrected_tree(git_dir: &Path, merged_tree: &TreeId, reverts: &[Revert]) -> Result<Option<TreeId>> {
    let stale = reverts.iter().filter(|revert| revert.kind == Kind::StaleBase);
    let mut tree = merged_tree.to_owned();
    for undone in stale.flat_map(|revert| &revert.undone).rev() {
        match cherry_pick(git_dir, &tree, &undone.commit)? {
            Some(picked) => tree = picked,
            None => return Ok(None),
        }
    }
    Ok(Some(tree))
}

fn cherry_pick(git_dir: &Path, tree: &TreeId, commit: &CommitId) -> Result<Option<TreeId>> {
    // As a sibling of `commit`, the tree gets the right merge base from any version of git.
    let identity = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let sibling = (identity.iter().fold(Git::new(git_dir), |git, name| git.env(name, "sameworld")))
        .args(["commit-tree", "--no-gpg-sign", "-m", "Correction", "-p", &format!("{commit}^"), tree])
        .id()?;
    let merge = Repository::at(git_dir.to_owned()).merge(&sibling, commit)?;
    Ok(merge.conflicts.is_empty().then_some(merge.tree))
}
