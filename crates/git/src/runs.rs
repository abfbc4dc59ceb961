//! What a run and its landing ask of git.

use sameworld_core::Result;
use sameworld_core::ids::{CommitId, TreeId};

use crate::Repository;

impl Repository {
    /// The commits that `new` has and all of `old` lack.
    pub fn commits_beyond(&self, new: &CommitId, old: &[CommitId]) -> Result<Vec<CommitId>> {
        Ok(self.walk(new, old, "%H")?.lines().map(CommitId::from).collect())
    }

    pub fn messages_beyond(&self, new: &CommitId, old: &[CommitId]) -> Result<String> {
        self.walk(new, old, "%B")
    }

    /// The refs under `prefix` that lead to such a commit.
    pub fn refs_beyond(&self, prefix: &str, new: &CommitId, old: &[CommitId]) -> Result<Vec<String>> {
        let commits = self.commits_beyond(new, old)?;
        let refs = self.git().args(["for-each-ref", "--format=%(objectname) %(refname)", prefix]).text()?;
        let refs = refs.lines().filter_map(|line| line.split_once(' '));
        Ok(refs
            .filter(|(tip, _)| commits.contains(&(*tip).into()))
            .map(|(_, name)| name.to_owned())
            .collect())
    }

    fn walk(&self, new: &CommitId, old: &[CommitId], format: &str) -> Result<String> {
        let ends = old.iter().fold(format!("{new}\n"), |ends, commit| ends + "^" + commit + "\n");
        let git =
            self.git().args(["rev-list", "--no-commit-header", &format!("--format={format}"), "--stdin"]);
        git.input(ends.into_bytes()).text()
    }

    /// Whether a file of `tree` holds one of `words`.
    pub fn mentions(&self, tree: &TreeId, words: &[&str]) -> Result<bool> {
        let git = self.git().args(["grep", "-qF"]).args(words.iter().flat_map(|word| ["-e", word]));
        Ok(git.args([tree.as_str(), "--"]).text_if_found()?.is_some())
    }
}
