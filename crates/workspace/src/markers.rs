//! Conflict markers in what an agent commits, or leaves at its stop.

use sameworld_core::Result;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;
use sameworld_core::verdict::Finding;
use sameworld_core::work::AgentCheckout;
use sameworld_git::WorkTree;
use sameworld_ownership::text::Text;
use sameworld_verify::contracts::{conflict_markers, is_vouched_for, may_have_markers};

use crate::live_checkout::LiveCheckout;
use crate::shell::Staged;
use crate::transaction::WorkspaceTxn;
use crate::{Guard, versions};

/// The commits that a merge, a rebase or the like is bringing in.
const INCOMING: [&str; 3] = ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"];

/// The markers that `new` has and none of `revisions` had in that file.
fn added(tree: &WorkTree, revisions: &[&str], path: &RepoPath, new: &str) -> Option<Finding> {
    let mut blobs = tree.repository().blobs().ok()?;
    let mut version = |revision: &&str| blobs.find(&format!("{revision}:{path}"), u64::MAX).ok().flatten();
    let earlier = Vec::from_iter(revisions.iter().filter_map(&mut version).map(Text::new));
    conflict_markers(path, &Vec::from_iter(earlier.iter().filter_map(Text::as_str)), new)
}

impl WorkspaceTxn<'_, '_> {
    /// `message` is that of the commit.
    pub(crate) fn markers_in_commit(&self, files: &[Staged], message: Option<&str>) -> Result<Vec<Finding>> {
        let mut found = Vec::new();
        for Staged { entry, is_named } in files {
            let record = self.state().file(&self.checkout.id, &entry.path)?;
            let new = match (&record, is_named) {
                (Some(record), Some(_)) => self.checkout.recorded_text(&entry.path, record),
                (Some(record), None) => self.lookups.text_of(&entry.path, record, entry.staged.as_ref()),
                (None, _) if entry.is_unmerged || self.lookups.is_integrating() => {
                    versions::read(&self.checkout.tree.path_of(&entry.path))
                }
                (None, _) => continue,
            };
            if let Some(text) = new.as_str().filter(|text| may_have_markers(text)) {
                let revisions = [&["HEAD"], &INCOMING[..]].concat();
                let question = ("markers", &entry.path, &new.version);
                found.extend(self.lookups.ask(question, |tree| added(tree, &revisions, &entry.path, text)));
            }
        }
        found.retain(|finding| !is_vouched_for(finding, message.unwrap_or_default()));
        Ok(found)
    }
}

impl Guard<'_> {
    /// The markers in the agent's files that were not there at `start`, and did not come with others' commits.
    pub(crate) fn markers_left(
        &mut self,
        checkout: &LiveCheckout,
        seat: &AgentCheckout,
        start: &CommitId,
    ) -> Result<Vec<Finding>> {
        let touched = self.world.inspect(|ledger, _| ledger.state().touched(&self.agent, &checkout.id))?;
        let (tree, mut paths) = (&checkout.tree, Vec::from_iter(touched.into_iter().map(|(path, _)| path)));
        if seat.has_integrated {
            // git wrote those markers, so nothing says that the files are the agent's.
            paths.extend(tree.files_with_lines("^(<<<<<<<|>>>>>>>)")?);
            paths.sort();
            paths.dedup();
        }
        let text = |path: &RepoPath| {
            std::fs::read_to_string(tree.path_of(path)).ok().filter(|it| may_have_markers(it))
        };
        let suspects = Vec::from_iter(paths.iter().filter_map(|path| Some((path, text(path)?))));
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let repository = tree.repository();
        let base = repository.base_of_turn(start)?.commit;
        let (revisions, messages) =
            ([&[&**start, &*base], &INCOMING[..]].concat(), repository.messages(&format!("{base}..HEAD"))?);
        let is_shared = |path: &RepoPath| tree.ignores(path) != Some(true);
        let found = suspects
            .iter()
            .filter(|(path, _)| is_shared(path))
            .filter_map(|(path, text)| added(tree, &revisions, path, text));
        Ok(found.filter(|finding| !is_vouched_for(finding, &messages)).collect())
    }
}
