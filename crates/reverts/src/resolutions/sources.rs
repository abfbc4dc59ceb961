//! The commits of a branch in which a conflict with the target may have been resolved.

use std::path::Path;

use sameworld_base::Result;
use sameworld_git::Repository;

use crate::git::{Draft, Log, Writer};
use crate::limits;

/// `result` is what somebody made of a merge of `theirs` into `ours`.
pub struct Resolution {
    pub result: String,
    pub ours: String,
    pub theirs: String,
    /// The newest commit of the target that `theirs` holds.
    pub reached: String,
    /// How many first-parent commits of `reached` were new to `ours`.
    pub brought: usize,
    /// The commit that was rebased or picked, if it was no merge.
    pub original: Option<String>,
}

/// Newest first.
pub fn resolutions(git_dir: &Path, log: &Log, target: &str, branch: &str) -> Result<Vec<Resolution>> {
    let own = log.drafts(&["--topo-order", branch, "--not", target])?;
    let most = format!("--max-count={}", limits::FORMER_COMMITS);
    let former = log.drafts(&[&most, "--ignore-missing", "--reflog", "--branches", "--not", target, branch]);
    // A damaged reflog or a broken branch is no fault of this one.
    let former = former.unwrap_or_default();
    let search = Search { git_dir, log, target };
    let mut found = Vec::new();
    for commit in &own {
        // A squash has the tree of the merge that it replaced.
        let is_squashed = |other: &&Draft| other.tree == commit.tree && commit.parents.len() == 1;
        for merge in former.iter().filter(is_squashed).chain([commit]) {
            if let [first, second] = &merge.parents[..] {
                found.extend(search.merge(commit, first, second)?);
                found.extend(search.merge(commit, second, first)?);
            }
        }
        let originals = former.iter().filter(|other| other.signature == commit.signature);
        for original in originals.take(limits::ORIGINALS) {
            found.extend(search.pick(commit, original)?);
        }
    }
    Ok(found)
}

struct Search<'a> {
    git_dir: &'a Path,
    log: &'a Log<'a>,
    target: &'a str,
}

impl Search<'_> {
    /// None if `theirs` has nothing of the target that `ours` lacks.
    fn merge(&self, result: &Draft, ours: &String, theirs: &String) -> Result<Option<Resolution>> {
        let repository = Repository::at(self.git_dir.to_owned());
        // Unrelated histories, and those that a shallow clone cuts apart, cannot be merged again.
        let Ok(reached) = repository.merge_base(theirs, self.target) else { return Ok(None) };
        let brought = self.log.list(&["--first-parent", &reached, "--not", ours])?.len();
        if brought == 0 || repository.merge_base(ours, theirs).is_err() {
            return Ok(None);
        }
        let [result, ours, theirs] = [&result.id, ours, theirs].map(String::clone);
        Ok(Some(Resolution { result, ours, theirs, reached: reached.to_string(), brought, original: None }))
    }

    fn pick(&self, result: &Draft, original: &Draft) -> Result<Option<Resolution>> {
        let ([onto], [from]) = (&result.parents[..], &original.parents[..]) else { return Ok(None) };
        if onto == from {
            return Ok(None);
        }
        let Some(resolution) = self.merge(result, &original.id, onto)? else { return Ok(None) };
        let theirs = Writer::new(self.git_dir).commit(
            &format!("{onto}^{{tree}}").as_str().into(),
            Some(from),
            "Onto",
        )?;
        Ok(Some(Resolution {
            theirs: theirs.commit.to_string(),
            original: Some(original.id.clone()),
            ..resolution
        }))
    }
}
