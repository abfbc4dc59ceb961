//! Merges and commits, made away from the user's working trees.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::names::AgentId;
use sameworld_core::{Error, Result};
use tempfile::TempDir;

use crate::git::{Git, entries};
use crate::{Repository, temporary_folder, write_file};

pub struct Merge {
    /// It holds conflict markers where there are conflicts.
    pub tree: TreeId,
    pub conflicts: Vec<RepoPath>,
}

/// The author or the committer of a commit.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Identity {
    name: String,
    email: String,
}

impl Identity {
    pub(crate) fn of(agent: &AgentId) -> Self {
        Self { name: agent.to_string(), email: "sameworld@localhost".to_owned() }
    }
}

impl Repository {
    pub fn merge_base(&self, left: &str, right: &str) -> Result<CommitId> {
        if let Some(base) = self.git().args(["merge-base", left, right]).text_if_found()? {
            return Ok(base.into());
        }
        let error = Error::input("the two branches have no commit in common");
        if self.is_shallow()? {
            return Err(error.hint("this clone is shallow: run `git fetch --unshallow`"));
        }
        Err(error.hint("check both names; unrelated histories are merged with git itself"))
    }

    pub(crate) fn is_shallow(&self) -> Result<bool> {
        Ok(self.git().args(["rev-parse", "--is-shallow-repository"]).text()? == "true")
    }

    /// A working tree in which git finds the attributes that `ours` gives the files of a merge with `theirs`.
    fn folder_for_merging(&self, ours: &CommitId, theirs: &CommitId) -> Result<TempDir> {
        let (folder, mut blobs) = (temporary_folder()?, self.blobs()?);
        let changes = self.changes(ours, theirs, &AgentId::supervisor())?;
        let paths = Vec::from_iter(changes.iter().map(|change| change.path.to_bytes()));
        let above = paths.iter().flat_map(|path| Path::new(OsStr::from_bytes(path)).ancestors().skip(1));
        for file in above.gather::<BTreeSet<_>>().into_iter().map(|above| above.join(".gitattributes")) {
            if file.components().all(|part| matches!(part, Component::Normal(_)))
                && let Some(text) = blobs.find(&format!("{ours}:{}", file.display()), u64::MAX)?
            {
                write_file(&folder.path().join(file), &text)?;
            }
        }
        // A driver may be a script of the project, or read its files.
        let drivers = self.git().configured(r"^merge\..*\.driver$|^merge\.default$")?;
        if !drivers.is_empty() {
            let git = self.git().work_tree(folder.path()).args(["check-attr", "-z", "--stdin", "merge"]);
            let answer = git.paths(&paths).bytes()?;
            let names: BTreeSet<_> = answer.split(|&byte| byte == 0).skip(2).step_by(3).gather();
            let is_used = |key: &str| {
                let name = key.strip_prefix("merge.").and_then(|key| key.strip_suffix(".driver"));
                name.is_none_or(|name| names.contains(name.as_bytes()))
            };
            if drivers.iter().any(|(key, _)| is_used(key)) {
                self.export(ours, folder.path())?;
            }
        }
        Ok(folder)
    }

    /// Merges as git would in a clean checkout of `ours`.
    pub fn merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        let folder = self.folder_for_merging(ours, theirs)?;
        let git = self.git().work_tree(folder.path()).args([
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            ours,
            theirs,
        ]);
        let (code, output) =
            git.answer(&[0, 1]).map_err(|error| error.hint("merging needs git 2.38 or later"))?;
        let mut parts = entries(&output).map(RepoPath::from_bytes);
        let tree = parts
            .next()
            .ok_or_else(|| Error::system("run git merge-tree", "it gave no tree"))?
            .as_str()
            .into();
        let mut conflicts: Vec<RepoPath> = parts.collect();
        // Some conflicts, such as a folder renamed two ways, name no file.
        conflicts.extend((code == 1 && conflicts.is_empty()).then(|| RepoPath::from(".")));
        Ok(Merge { tree, conflicts })
    }

    /// A commit that reads as the user's own where git knows who they are. An agent stays its author.
    pub fn commit_merge(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        agent: &AgentId,
        message: &str,
    ) -> Result<CommitId> {
        let author = if agent.is_person() { self.user_or(agent)? } else { Identity::of(agent) };
        self.commit_tree(tree, parents, &author, &self.user_or(&AgentId::supervisor())?, message).id()
    }

    /// One commit of `tree` on `target`, in place of those that `branch` has beyond it. It keeps
    /// their authors and their last date, so the same call gives the same hash.
    pub fn commit_squash(
        &self,
        tree: &TreeId,
        target: &CommitId,
        branch: &CommitId,
        agent: &AgentId,
        message: &str,
    ) -> Result<CommitId> {
        let mut authors = self.authors(&format!("{target}..{branch}"))?.into_iter();
        let author = authors.next().unwrap_or_else(|| Identity::of(agent));
        let credits: String =
            authors.map(|Identity { name, email }| format!("\nCo-authored-by: {name} <{email}>")).collect();
        let message = format!("{message}\n{credits}");
        let date =
            |format| self.git().args(["rev-list", "-1", "--no-commit-header", format, branch, "--"]).text();
        self.commit_tree(tree, &[target], &author, &self.user_or(&AgentId::supervisor())?, message.trim_end())
            .env("GIT_AUTHOR_DATE", date("--format=%aI")?)
            .env("GIT_COMMITTER_DATE", date("--format=%cI")?)
            .id()
    }

    /// Each once, oldest first. Who only merged wrote none of the work.
    fn authors(&self, range: &str) -> Result<Vec<Identity>> {
        let format = ["--no-commit-header", "--encoding=UTF-8", "--format=%an<%ae"];
        let git = self.git().args(["rev-list", "--reverse", "--no-merges"]).args(format).args([range, "--"]);
        let mut authors = Vec::new();
        for (name, email) in git.text()?.lines().filter_map(|line| line.split_once('<')) {
            let author = Identity { name: name.to_owned(), email: email.to_owned() };
            if !name.is_empty() && !authors.contains(&author) {
                authors.push(author);
            }
        }
        Ok(authors)
    }

    /// The configured user. `agent` stands in for what is not set.
    fn user_or(&self, agent: &AgentId) -> Result<Identity> {
        let setting = |key: &str, default: String| {
            let value = self.git().args(["config", "--default=", "--get", key]).text();
            value.map(|value| if value.is_empty() { default } else { value })
        };
        let Identity { name, email } = Identity::of(agent);
        Ok(Identity { name: setting("user.name", name)?, email: setting("user.email", email)? })
    }

    pub(crate) fn commit_tree(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        author: &Identity,
        committer: &Identity,
        message: &str,
    ) -> Git {
        self.git()
            .env("GIT_AUTHOR_NAME", &author.name)
            .env("GIT_AUTHOR_EMAIL", &author.email)
            .env("GIT_COMMITTER_NAME", &committer.name)
            .env("GIT_COMMITTER_EMAIL", &committer.email)
            .args(["commit-tree", "--no-gpg-sign", tree])
            .args(parents.iter().flat_map(|parent| ["-p", parent]))
            .input(format!("{message}\n").into_bytes())
    }

    /// Whether sameworld made `commit`, with `parent` as its first parent.
    pub fn is_own_child(&self, commit: &CommitId, parent: &CommitId) -> Result<bool> {
        let git = self.git().args(["rev-list", "-1", "--no-commit-header", "--format=%P %ce", commit, "--"]);
        let (found, own) = (git.text()?, Identity::of(&AgentId::supervisor()).email);
        Ok(found.starts_with(&format!("{parent} ")) && found.ends_with(&format!(" {own}")))
    }

    /// The messages of the commits in `range`, oldest first.
    pub fn messages(&self, range: &str) -> Result<String> {
        self.git().args(["rev-list", "--reverse", "--no-commit-header", "--format=%B", range, "--"]).text()
    }
}

#[cfg(test)]
mod tests {
    use super::{AgentId, Repository};

    /// The author and the committer of a merge. An empty setting hides the machine's own.
    fn identities(name: &str, email: &str, agent: &AgentId) -> String {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::at(folder.path().to_owned());
        let git = |arguments: &[&str]| repository.git().args(arguments).text().unwrap();
        git(&["init", "--quiet", "--bare"]);
        git(&["config", "user.name", name]);
        git(&["config", "user.email", email]);
        let commit = repository.commit_merge(&repository.empty_tree().unwrap(), &[], agent, "Merge").unwrap();
        git(&["rev-list", "--no-commit-header", "--format=%an <%ae>, %cn <%ce>", &commit])
    }

    #[test]
    fn a_merge_is_the_configured_users_unless_an_agent_made_it() {
        let (person, coder) = (AgentId::person(), "coder".parse().unwrap());
        assert_eq!(identities("Ada", "ada@shop", &person), "Ada <ada@shop>, Ada <ada@shop>");
        assert_eq!(identities("Ada", "ada@shop", &coder), "coder <sameworld@localhost>, Ada <ada@shop>");
        assert_eq!(identities("Ada", "", &person), "Ada <sameworld@localhost>, Ada <sameworld@localhost>");
        assert_eq!(
            identities("", "", &person),
            "person <sameworld@localhost>, sameworld <sameworld@localhost>"
        );
    }
}
