//! What a run and its landing ask of git.

use sameworld_core::Result;
use sameworld_core::ids::{CommitId, TreeId};

use crate::Repository;

impl Repository {
    /// The commits that `new` has and `old` lacks.
    pub fn commits_between(&self, old: &CommitId, new: &CommitId) -> Result<Vec<CommitId>> {
        let commits = self.git().args(["rev-list", &format!("{old}..{new}"), "--"]).text()?;
        Ok(commits.lines().map(CommitId::from).collect())
    }

    /// The refs under `prefix` that lead to such a commit.
    pub fn refs_between(&self, prefix: &str, old: &CommitId, new: &CommitId) -> Result<Vec<String>> {
        let git =
            self.git().args(["for-each-ref", "--format=%(refname)", "--merged", new, "--no-merged", old]);
        Ok(git.args([prefix]).text()?.lines().map(str::to_owned).collect())
    }

    /// Whether a file of `tree` holds one of `words`.
    pub fn mentions(&self, tree: &TreeId, words: &[&str]) -> Result<bool> {
        let git = self.git().args(["grep", "-qF"]).args(words.iter().flat_map(|word| ["-e", word]));
        Ok(git.args([tree.as_str(), "--"]).text_if_found()?.is_some())
    }
}
