//! Puts undone work back.

use std::path::Path;

use sameworld_base::Result;
use sameworld_base::ids::{CommitId, TreeId};
use sameworld_git::Repository;

use crate::findings::{Cause, Kind, Revert};
use crate::git::Writer;

/// `merged_tree` with the work that the stale bases among `reverts` undid put back, and the
/// branch's own work kept. None if the two conflict. It writes only objects.
pub fn corrected_tree(git_dir: &Path, merged_tree: &TreeId, reverts: &[Revert]) -> Result<Option<TreeId>> {
    let mut tree = merged_tree.to_owned();
    for revert in reverts.iter().rev().filter(|revert| revert.kind == Kind::StaleBase) {
        let commits = match &revert.cause {
            Cause::Resolution { repair, .. } => vec![repair],
            _ => revert.undone.iter().rev().map(|undone| &undone.commit).collect(),
        };
        for commit in commits {
            match cherry_pick(git_dir, &tree, commit)? {
                Some(picked) => tree = picked,
                None => return Ok(None),
            }
        }
    }
    Ok(Some(tree))
}

fn cherry_pick(git_dir: &Path, tree: &TreeId, commit: &CommitId) -> Result<Option<TreeId>> {
    let sibling = Writer::new(git_dir).commit(tree, Some(&format!("{commit}^")), "Correction")?;
    let merge = Repository::at(git_dir.to_owned()).merge(&sibling.commit, commit)?;
    Ok(merge.conflicts.is_empty().then_some(merge.tree))
}
