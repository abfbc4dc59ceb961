//! What is remembered of a tool call while it runs.

use serde::{Deserialize, Serialize};

use super::Version;
use crate::files::RepoPath;
use crate::ids::CommitId;
use crate::limits;
use crate::names::AgentId;
use crate::time::Timestamp;
use crate::verdict::is_default;

/// A call that was let through and has not reported back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub agent: AgentId,
    pub id: String,
    pub workspace: String,
    pub since: Timestamp,
    /// A call that is denied or cancelled never reports, so each one expires.
    pub until: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<Claim>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Command>,
    /// It is remembered past `until`, so that what it changed is not taken for a person's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lingers: bool,
}

/// A file that an edit tool is about to write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub path: RepoPath,
    /// What the file will be, where that can be worked out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expected: Vec<Version>,
    /// The agent supplies all of its text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_whole: bool,
}

/// What a running shell command may be doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    /// The files and folders that it says it changes. The empty path is the whole workspace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<RepoPath>,
    /// Each `.env` or its like that it replaces as a whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<RepoPath>,
    /// It may change other files too.
    #[serde(skip_serializing_if = "is_default")]
    pub is_open_ended: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub switches: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub commits: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub integrates: bool,
    /// All that it runs are tests, builds and linters, which leave source files alone.
    #[serde(skip_serializing_if = "is_default")]
    pub only_checks: bool,
    /// All that it runs are formatters and checks.
    #[serde(skip_serializing_if = "is_default")]
    pub only_formats: bool,
    /// Digests of the programs that it runs, with their arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<String>,
    /// Digests of the names of source files that the line holds anywhere, as in a script that it spells out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<String>,
    /// Files that it changes and that git may not list. Each has a record from before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlisted: Vec<RepoPath>,
    /// It goes on after its call has reported.
    #[serde(skip_serializing_if = "is_default")]
    pub is_background: bool,
    /// Digests of the arguments of its calls of `sameworld`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub asks: Vec<Vec<String>>,
    /// The stash before it, if it may add to that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stash: Option<Vec<CommitId>>,
    /// It adds or removes an entry, which gives the others new numbers.
    #[serde(skip_serializing_if = "is_default")]
    pub shifts_stash: bool,
    /// It takes an entry by its number.
    #[serde(skip_serializing_if = "is_default")]
    pub reads_stash: bool,
    /// The files that it brings back from another party's stash entry, each with that party.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unstashes: Vec<(RepoPath, AgentId)>,
    /// The processes that it left running.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub orphans: Vec<String>,
}

impl Call {
    /// A clock that was set back ends a call instead of stretching it.
    pub fn is_open(&self, now: Timestamp) -> bool {
        self.since <= now.after(limits::CLAIM) && now < self.until
    }

    pub fn is_remembered(&self, now: Timestamp) -> bool {
        self.is_open(now) || (self.lingers && now < self.until.after(limits::LONGEST_DURATION))
    }

    /// Whether its claims still keep others out. After that they only tell who wrote.
    pub fn excludes(&self, now: Timestamp) -> bool {
        self.is_open(now) && now < self.since.after(limits::CLAIM)
    }

    pub fn claim_on(&self, path: &RepoPath) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.path == *path)
    }
}

impl Command {
    pub fn names(&self, path: &RepoPath) -> bool {
        self.targets.iter().any(|target| target == path || path.is_under(target.as_str()))
    }

    pub fn may_change(&self, path: &RepoPath) -> bool {
        self.is_open_ended || self.names(path) || self.targets.iter().any(|target| target.as_str().is_empty())
    }

    /// Whose stashed work it brings back to `path`.
    pub fn unstashed_for(&self, path: &RepoPath) -> Option<&AgentId> {
        let covers =
            |file: &RepoPath| file == path || file.as_str().is_empty() || path.is_under(file.as_str());
        self.unstashes.iter().find(|(file, _)| covers(file)).map(|(_, owner)| owner)
    }

    pub fn changes_files(&self) -> bool {
        self.is_open_ended || !self.targets.is_empty()
    }
}
