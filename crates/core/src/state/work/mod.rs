//! The state of live checkouts: files, what each agent knows of them, and the calls that are running.

mod fold;

use super::{State, Table};
use crate::error::Result;
use crate::files::RepoPath;
use crate::ids::CommitId;
use crate::names::AgentId;
use crate::time::Timestamp;
use crate::work::{AgentCheckout, AgentSession, Call, FileRecord, FileView, UnseenOverwrite, Workspace};

const OBSERVING: Table<bool> = Table::new("observing");
const WORKSPACES: Table<Workspace> = Table::new("workspace");
const MEMBERS: Table<(AgentId, AgentSession)> = Table::new("member");
/// By workspace, then path.
const FILES: Table<FileRecord> = Table::new("file");
/// The files that may hold uncommitted work, apart from the rest so that a survey can afford to scan them.
const OPEN_FILES: Table<RepoPath> = Table::new("open");
/// By agent, then workspace, then path. A path comes with its row, since it may hold the keys' separator.
pub(super) const SIGHTS: Table<(RepoPath, FileView)> = Table::new("sight");
const DEBTS: Table<(RepoPath, UnseenOverwrite)> = Table::new("debt");
/// What an agent has changed since it was last done, with the latest event.
const TOUCHED: Table<(RepoPath, u64)> = Table::new("touched");
/// By agent, then workspace.
const SEATS: Table<AgentCheckout> = Table::new("seat");
/// By agent, then id, then workspace.
const CALLS: Table<Call> = Table::new("call");
/// Who made each entry of git's stash.
const STASHES: Table<AgentId> = Table::new("stash");

impl State<'_> {
    /// Whether hooks refuse nothing, whatever the policy's mode.
    pub fn is_observing(&self) -> Result<bool> {
        Ok(self.get(&OBSERVING, &[])?.unwrap_or_default())
    }

    pub fn workspace(&self, workspace: &str) -> Result<Option<Workspace>> {
        self.get(&WORKSPACES, &[workspace])
    }

    pub fn workspaces(&self) -> Result<Vec<(String, Workspace)>> {
        self.scan(&WORKSPACES, &[""])
    }

    pub fn member(&self, agent: &AgentId) -> Result<Option<AgentSession>> {
        Ok(self.get(&MEMBERS, &[agent.as_str()])?.map(|(_, member)| member))
    }

    pub fn members(&self) -> Result<Vec<(AgentId, AgentSession)>> {
        self.values(&MEMBERS, &[""])
    }

    pub fn file(&self, workspace: &str, path: &RepoPath) -> Result<Option<FileRecord>> {
        self.get(&FILES, &[workspace, path.as_str()])
    }

    pub fn open_files(&self, workspace: &str) -> Result<Vec<RepoPath>> {
        self.values(&OPEN_FILES, &[workspace, ""])
    }

    pub fn sight(&self, agent: &AgentId, workspace: &str, path: &RepoPath) -> Result<Option<FileView>> {
        Ok(self.get(&SIGHTS, &[agent.as_str(), workspace, path.as_str()])?.map(|(_, sight)| sight))
    }

    pub fn sights(&self, agent: &AgentId, workspace: &str) -> Result<Vec<(RepoPath, FileView)>> {
        self.values(&SIGHTS, &[agent.as_str(), workspace, ""])
    }

    pub fn debts(&self, agent: &AgentId, workspace: &str) -> Result<Vec<(RepoPath, UnseenOverwrite)>> {
        self.values(&DEBTS, &[agent.as_str(), workspace, ""])
    }

    pub fn touched(&self, agent: &AgentId, workspace: &str) -> Result<Vec<(RepoPath, u64)>> {
        self.values(&TOUCHED, &[agent.as_str(), workspace, ""])
    }

    pub fn seat(&self, agent: &AgentId, workspace: &str) -> Result<Option<AgentCheckout>> {
        self.get(&SEATS, &[agent.as_str(), workspace])
    }

    /// Each workspace that `agent` has worked in.
    pub fn seats(&self, agent: &AgentId) -> Result<Vec<(String, AgentCheckout)>> {
        self.scan(&SEATS, &[agent.as_str(), ""])
    }

    /// The calls of all agents that are running at `now`.
    pub fn calls(&self, now: Timestamp) -> Result<Vec<Call>> {
        let mut calls = self.values(&CALLS, &[""])?;
        calls.retain(|call| call.is_open(now));
        Ok(calls)
    }

    /// The same, and those whose time is over although no survey has followed them.
    pub fn remembered_calls(&self, now: Timestamp) -> Result<Vec<Call>> {
        let mut calls = self.values(&CALLS, &[""])?;
        calls.retain(|call| call.is_remembered(now));
        Ok(calls)
    }

    pub fn stash_owner(&self, commit: &CommitId) -> Result<Option<AgentId>> {
        self.get(&STASHES, &[commit])
    }
}
