//! What only this clone knows of a branch: how it moved, and its commits before they were rewritten.

use foldhash::HashMap;
use sameworld_base::Result;

use super::Log;
use crate::limits;

/// How the branch on which a commit was made had come to hold an older one.
pub enum Arrival {
    /// By a command that also writes the files.
    CheckedOut,
    /// By one that may leave them as they were in this commit.
    ResetFrom(String),
}

/// Enough of a commit to know it again after a rebase or a squash.
pub struct Draft {
    pub id: String,
    pub parents: Vec<String>,
    pub tree: String,
    /// The author, the author's date and the subject.
    pub signature: String,
}

impl Log<'_> {
    /// How `older` came under `commit`. None if no branch's reflog tells.
    pub fn arrival(&self, commit: &str, older: &str) -> Result<Option<Arrival>> {
        let walk =
            ["log", "--walk-reflogs", "--branches", "--no-show-signature", "--format=%gD %H %gs", "--"];
        // A damaged reflog says nothing, like one that has expired.
        let output = self.git().args(walk).text().unwrap_or_default();
        let mut branches = HashMap::<&str, Vec<(&str, &str)>>::default();
        for line in output.lines() {
            let mut fields = line.splitn(3, ' ');
            let branch = fields.next().and_then(|entry| entry.split("@{").next()).unwrap_or_default();
            branches.entry(branch).or_default().extend(fields.next().zip(fields.next().or(Some(""))));
        }
        let since_made = |moves| {
            let moves: &Vec<(&str, &str)> = moves;
            let made =
                moves.iter().rposition(|(id, reason)| *id == commit && reason.starts_with("commit"))?;
            Some(&moves[made..])
        };
        let Some(moves) = branches.values().find_map(since_made) else { return Ok(None) };
        for (index, (_, reason)) in moves.iter().enumerate().take(limits::BRANCH_COMMITS) {
            let before = moves.get(index + 1).map(|(id, _)| *id);
            if before.map(|before| self.contains(before, older)).transpose()? == Some(true) {
                continue;
            }
            let writes_files = ["branch: Created", "clone", "commit (merge)", "merge", "pull", "rebase"];
            return Ok(match before {
                _ if writes_files.iter().any(|start| reason.starts_with(start)) => Some(Arrival::CheckedOut),
                Some(before) if !reason.starts_with("commit") => Some(Arrival::ResetFrom(before.to_owned())),
                _ => None,
            });
        }
        Ok(None)
    }

    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(self.list(&["-1", ancestor, "--not", commit])?.is_empty())
    }

    /// The commits that `git rev-list` gives for `arguments`.
    pub fn drafts(&self, arguments: &[&str]) -> Result<Vec<Draft>> {
        let format = ["rev-list", "--no-commit-header", "--format=%H %T %P%x00%ae %at %s"];
        let output = self.git().args(format).args(arguments).args(["--"]).text()?;
        let draft = |line: &str| {
            let (hashes, signature) = line.split_once('\0')?;
            let mut hashes = hashes.split_whitespace().map(str::to_owned);
            let (id, tree) = (hashes.next()?, hashes.next()?);
            Some(Draft { id, tree, parents: hashes.collect(), signature: signature.to_owned() })
        };
        Ok(output.lines().filter_map(draft).collect())
    }
}
