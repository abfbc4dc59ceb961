//! Writes objects that no ref points to.

use std::path::Path;

use sameworld_base::files::{FileChange, FileVersion, RepoPath};
use sameworld_base::ids::{CommitId, TreeId};
use sameworld_base::names::AgentId;
use sameworld_base::{Error, Result};
use sameworld_git::{Git, Repository, Snapshot};

use crate::detect::delta::Version;

pub struct Writer(Repository);

impl Writer {
    pub fn new(git_dir: &Path) -> Self {
        Self(Repository::at(git_dir.to_owned()))
    }

    /// `file` with another text.
    pub fn version(&self, file: &Version, text: Vec<u8>) -> Result<Version> {
        let git = Git::new(self.0.git_dir()).args(["hash-object", "-w", "--stdin", "--no-filters"]);
        let blob =
            git.input(text).text()?.parse().map_err(|cause| Error::system("run git hash-object", cause))?;
        Ok(Version { blob, ..file.clone() })
    }

    /// With the right `parent`, a tree gets the wanted merge base from any version of git.
    pub fn commit(&self, tree: &TreeId, parent: Option<&str>, message: &str) -> Result<Snapshot> {
        let parent = parent.map(CommitId::from);
        let commit = self.0.commit(tree, &Vec::from_iter(&parent), &AgentId::supervisor(), message)?;
        Ok(Snapshot { commit, tree: tree.clone() })
    }

    /// A commit on `parent` in which each of these paths has that version, or is deleted.
    pub fn change(
        &self,
        parent: &Snapshot,
        files: impl IntoIterator<Item = (Box<[u8]>, Option<Version>)>,
        message: &str,
    ) -> Result<Snapshot> {
        let by = AgentId::supervisor();
        let change = |(path, version): (Box<[u8]>, Option<Version>)| {
            let stored = |it: Version| FileVersion {
                mode: format!("{:06o}", it.mode),
                hash: it.blob.to_string().into(),
            };
            FileChange {
                path: RepoPath::from_bytes(&path),
                before: None,
                after: version.map(stored),
                by: by.clone(),
            }
        };
        self.0.commit_changes(parent, &Vec::from_iter(files.into_iter().map(change)), &by, message)
    }
}
