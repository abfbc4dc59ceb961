//! A commit that puts an old tree on a new parent.
//!
//! An agent that edits a line back means it. So only changes that no agent was seen to make are suspect.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;
use sameworld_core::files::{FileChange, FileVersion, RepoPath};
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::names::AgentId;
use sameworld_core::text::{list, shorten};
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::{Result, limits};
use sameworld_git::WorkTree;
use sameworld_ownership::text::Text;
use sameworld_reverts::{Undone, corrected_tree, review_commit};

use super::commits::Candidate;
use super::discards::pathspecs;
use super::staging::Staged;
use crate::lookups::is_stored_as;
use crate::transaction::WorkspaceTxn;
use crate::versions;

impl WorkspaceTxn<'_, '_> {
    pub(super) fn silent_reverts(
        &self,
        commit: &Candidate,
        suspects: &BTreeSet<RepoPath>,
    ) -> Result<Vec<Finding>> {
        let Some((parent, message)) = commit.parent.zip(commit.message).filter(|_| !suspects.is_empty())
        else {
            return Ok(Vec::new());
        };
        // From here on, files have the names that their own repository gives them.
        let (tree, suspects) =
            (self.judged_tree(), suspects.iter().map(|path| self.name_for_git(path)).gather());
        let mut files = commit.files.to_vec();
        files.iter_mut().for_each(|file| file.entry.path = self.name_for_git(&file.entry.path));
        let stamps =
            Vec::from_iter(files.iter().map(|file| versions::stamp(&tree.path_of(&file.entry.path))));
        let search = Search { tree, agent: self.agent, parent, message, files: &files, suspects };
        let (undone, restore) = self.lookups.ask((&search, stamps), |_| search.run())?;
        let mend = restore.map(|(tree, arguments)| {
            format!(
                "the tree {tree} has that work and yours. Repeat your line, with this just before its commit: `{} restore --source={tree} {arguments}`",
                self.git()
            )
        });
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
        Ok(undone.iter().map(finding).collect())
    }
}

/// The search of one planned commit for what it takes back.
#[derive(Debug)]
struct Search<'a> {
    tree: &'a WorkTree,
    agent: &'a AgentId,
    parent: &'a CommitId,
    message: &'a str,
    files: &'a [Staged],
    suspects: BTreeSet<RepoPath>,
}

/// A tree that undoes nothing, and the arguments with which `git restore` takes files from it.
type Restore = (TreeId, String);

impl Search<'_> {
    fn run(&self) -> Result<(Vec<Undone>, Option<Restore>)> {
        let Self { tree, agent, parent, message, suspects, .. } = self;
        let repository = tree.repository();
        let draft =
            repository.commit_changes(&repository.snapshot(parent)?, &self.changes()?, agent, message)?;
        let mut reverts = review_commit(repository.git_dir(), parent, &draft.commit)?;
        let is_suspect = |place: &String| {
            suspects.contains(&place.as_str().into())
                || place.rsplit_once(':').is_some_and(|(path, _)| suspects.contains(&path.into()))
        };
        reverts
            .iter_mut()
            .for_each(|revert| revert.undone.retain(|undone| undone.places.iter().any(is_suspect)));
        reverts.retain(|revert| !revert.undone.is_empty());
        if reverts.is_empty() {
            return Ok((Vec::new(), None));
        }
        let mut restore = None;
        if let Some(corrected) = corrected_tree(repository.git_dir(), &draft.tree, &reverts)? {
            let mended = repository.changes(&draft.tree, &corrected, agent)?;
            // Where only the index is old, the files may hold newer work.
            let is_old_on_disk = |change: &FileChange| {
                let text = versions::read(&tree.path_of(&change.path));
                is_stored_as(tree, &change.path, &text, change.before.as_ref())
            };
            let places = if mended.iter().all(is_old_on_disk) { "--staged --worktree" } else { "--staged" };
            let files = pathspecs(mended.iter().map(|change| &change.path));
            restore = Some((corrected, format!("{places} -- {files}")));
        }
        Ok((reverts.into_iter().flat_map(|revert| revert.undone).collect(), restore))
    }

    fn changes(&self) -> Result<Vec<FileChange>> {
        let Self { tree, files, .. } = *self;
        let is_plain = |path: &&RepoPath| {
            let found = tree.path_of(path).symlink_metadata();
            found.is_ok_and(|file| file.is_file() && file.len() <= limits::KEPT_FILE_BYTES)
        };
        let named = files.iter().filter(|file| file.is_named.is_some()).map(|file| &file.entry.path);
        let plain = Vec::from_iter(named.filter(is_plain));
        let mut blobs: BTreeMap<_, _> = plain.iter().copied().zip(tree.store_files(&plain)?).gather();
        let mut changes = Vec::new();
        for Staged { entry, is_named } in files {
            let mut after = entry.staged.clone();
            if is_named.is_some() {
                let mode = entry.staged.as_ref().map_or("100644", |version| &version.mode).to_owned();
                let text =
                    (!blobs.contains_key(&entry.path)).then(|| versions::read(&tree.path_of(&entry.path)));
                let blob = match text.as_ref().and_then(Text::bytes) {
                    Some(link) => Some(tree.store_blob(&entry.path, link)?),
                    None => blobs.remove(&entry.path),
                };
                after = blob
                    .map(|hash| FileVersion { mode, hash })
                    .or(after.filter(|_| text.is_some_and(|it| it.exists())));
            }
            let (path, before) = (entry.path.clone(), entry.committed.clone());
            changes.push(FileChange { path, before, after, by: self.agent.clone() });
        }
        Ok(changes)
    }
}
