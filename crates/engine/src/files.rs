//! What `brief`, `status` and `undo` know of live checkouts. The crate `workspace` finds it out.

use sameworld_core::Result;
use sameworld_core::event::Body;
use sameworld_core::files::RepoPath;
use sameworld_core::names::AgentId;
use sameworld_core::text::list;
use sameworld_core::work::{Change, Presence};
use serde::{Deserialize, Serialize};

use crate::World;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileBrief {
    /// Given in full, and so refreshed.
    pub files: Vec<FileNews>,
    /// Changed too, but the difference is secret or there was no room for it.
    pub stale_files: Vec<RepoPath>,
    /// Set if another party has checked out another branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileNews {
    pub path: RepoPath,
    pub by: Option<AgentId>,
    pub message: String,
    pub diff: String,
}

impl FileBrief {
    pub fn sentences(&self) -> Vec<String> {
        let stale = (!self.stale_files.is_empty()).then(|| {
            format!(
                "Changed too, but secret or with no room here; read them again: {}",
                list(&self.stale_files, 50)
            )
        });
        let files =
            self.files.iter().map(|news| format!("{}\n{}", news.message, news.diff).trim_end().to_owned());
        self.branch.iter().cloned().chain(files).chain(stale).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkspaceStatus {
    pub folder: String,
    pub branch: String,
    pub work: Vec<WorkStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkStatus {
    /// An agent, `person` or `unknown`.
    pub agent: AgentId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub presence: Option<Presence>,
    /// The files in which it has uncommitted work.
    pub files: Vec<RepoPath>,
    /// The files that it has read and that have changed since.
    pub stale: Vec<RepoPath>,
}

impl World {
    /// The change of files that `seq` is, or that the verdict `seq` let a file tool or an undo make, with its event.
    pub fn change_of_files(&mut self, seq: u64) -> Result<Option<(u64, Change)>> {
        let named = self.event(seq)?;
        match named.body {
            Body::Change(change) => return Ok(Some((seq, change))),
            Body::Commit(commit) if commit.act.is_some() => {}
            _ => return Ok(None),
        }
        // The events of one transaction have one time.
        for next in seq + 1.. {
            match self.event(next).ok().filter(|event| event.time == named.time).map(|event| event.body) {
                Some(Body::Change(change)) if change.by.is(&named.agent) => return Ok(Some((next, change))),
                Some(Body::Change(_) | Body::Probe(_) | Body::Observation(_) | Body::Read(_)) => {}
                _ => break,
            }
        }
        Ok(None)
    }
}
