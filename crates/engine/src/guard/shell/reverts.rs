//! A commit that puts an old tree on a new parent.
//!
//! An agent that edits a line back means it. So only changes that no agent was seen to make are suspect.

use std::collections::BTreeSet;

use sameworld_core::Result;
use sameworld_core::files::{FileChange, FileVersion, RepoPath};
use sameworld_core::text::{list, shorten};
use sameworld_core::verdict::{Code, Finding};
use sameworld_history::{Kind, Undone, corrected_tree, review_landing};

use super::commits::Candidate;
use super::staging::Staged;
use super::takings::pathspecs;
use crate::guard::versions;
use crate::guard::visit::Visit;

impl Visit<'_, '_> {
    pub(super) fn silent_reverts(
        &self,
        commit: &Candidate,
        suspects: &BTreeSet<RepoPath>,
    ) -> Result<Vec<Finding>> {
        let Some((parent, message)) = commit.parent.zip(commit.message).filter(|_| !suspects.is_empty())
        else {
            return Ok(Vec::new());
        };
        let repository = self.place.tree.repository();
        let changes = commit.files.iter().map(|file| self.change_of(file)).collect::<Result<Vec<_>>>()?;
        let draft =
            repository.commit_changes(&repository.snapshot(parent)?, &changes, self.agent, message)?;
        let mut reverts = review_landing(repository.git_dir(), parent, &draft.commit, &draft.tree)?.reverts;
        let is_suspect = |place: &String| {
            suspects.contains(&place.as_str().into())
                || place.rsplit_once(':').is_some_and(|(path, _)| suspects.contains(&path.into()))
        };
        reverts
            .iter_mut()
            .for_each(|revert| revert.undone.retain(|undone| undone.places.iter().any(is_suspect)));
        reverts.retain(|revert| revert.kind == Kind::StaleBase && !revert.undone.is_empty());
        if reverts.is_empty() {
            return Ok(Vec::new());
        }

        let mend = match corrected_tree(repository.git_dir(), &draft.tree, &reverts)? {
            Some(tree) => {
                let mended = repository.changes(&draft.tree, &tree, self.agent)?;
                // Where only the index is old, the files may hold newer work.
                let is_old_on_disk = |change: &FileChange| {
                    let text = versions::read(&self.place.tree.path_of(&change.path));
                    self.place.is_stored_as(&change.path, &text, change.before.as_ref())
                };
                let places =
                    if mended.iter().all(is_old_on_disk) { "--staged --worktree" } else { "--staged" };
                let files = pathspecs(mended.iter().map(|change| &change.path));
                Some(format!(
                    "the tree {tree} has that work and yours. Repeat your line, with this just before its commit: `{} restore --source={tree} {places} -- {files}`",
                    self.git()
                ))
            }
            None => None,
        };
        let finding = |Undone { commit, author, subject, places }: &Undone| {
            let message = format!(
                "this commit would undo {commit} ({}, by {author}) at {}, and does not say so",
                shorten(subject, 60),
                list(places, 5)
            );
            let mend = mend
                .clone()
                .unwrap_or_else(|| format!("put that work back, which `git show {commit}` prints"));
            let fix = format!("{mend}. If you mean it, add the line `Reverts: {commit}` to the message");
            Finding {
                by: author.parse().ok(),
                ..Finding::new(Code::SilentRevert, format!("commit:{commit}"), message, fix)
            }
        };
        Ok(reverts.iter().flat_map(|revert| &revert.undone).map(finding).collect())
    }

    fn change_of(&self, Staged { entry, is_named }: &Staged) -> Result<FileChange> {
        let mut after = entry.staged.clone();
        if is_named.is_some() {
            let mode = entry.staged.as_ref().map_or("100644", |version| &version.mode);
            let text = versions::read(&self.place.tree.path_of(&entry.path));
            let stored =
                text.bytes().map(|bytes| self.place.tree.store_blob(&entry.path, bytes)).transpose()?;
            after = stored
                .map(|hash| FileVersion { mode: mode.to_owned(), hash })
                .or(after.filter(|_| text.exists()));
        }
        Ok(FileChange {
            path: entry.path.clone(),
            before: entry.committed.clone(),
            after,
            by: self.agent.clone(),
        })
    }
}
