//! Work in a live checkout, as hooks observe it: who changed which lines, and who has seen them.
//!
//! Lines count from 1. Line 0 stands for the file's existence, so creating and deleting are changes like any other.

mod calls;
mod marks;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use calls::{Call, Claim, Command};
pub use marks::{Mark, MarkState, Splice};

use crate::files::RepoPath;
use crate::ids::CommitId;
use crate::names::AgentId;
use crate::spelled_enum;
use crate::state::obligations::Notice;
use crate::text::list;
use crate::time::Timestamp;
use crate::verdict::is_default;

/// The hash that git gives a file's bytes. `None` if there is no such file.
pub type Version = Option<String>;

/// A file's kind and permissions, as in `st_mode`. `None` if there is no such file, or it is not known.
pub type Mode = Option<u32>;

/// Whose change something is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Party {
    Known(AgentId),
    /// Commands of these agents were running, and nothing tells which of them did it, if any.
    Unknown {
        among: Vec<AgentId>,
    },
}

impl Party {
    pub fn person() -> Self {
        Self::Known(AgentId::person())
    }

    /// A person, or a command that was out of sight. No agent may take this work for its own.
    pub fn unseen() -> Self {
        Self::Unknown { among: Vec::new() }
    }

    pub fn is(&self, agent: &AgentId) -> bool {
        matches!(self, Self::Known(known) if known == agent)
    }

    pub fn may_be(&self, agent: &AgentId) -> bool {
        self.is(agent) || matches!(self, Self::Unknown { among } if among.contains(agent))
    }

    pub fn agent(&self) -> Option<&AgentId> {
        match self {
            Self::Known(agent) if agent.is_agent() => Some(agent),
            _ => None,
        }
    }

    pub fn name(&self) -> AgentId {
        match self {
            Self::Known(agent) => agent.clone(),
            Self::Unknown { .. } => AgentId::unknown(),
        }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(agent) if agent.is_person() => f.write_str("a person"),
            Self::Known(agent) => agent.fmt(f),
            Self::Unknown { among } if among.is_empty() => f.write_str("an unknown party"),
            Self::Unknown { among } => write!(f, "an unknown party (while {} ran commands)", list(among, 3)),
        }
    }
}

spelled_enum! {
    /// How a change was made.
    pub enum Via {
        Tool = "tool",
        Shell = "shell",
        /// A checkout, a merge or the like brought in committed lines.
        Git = "git",
        Outside = "outside",
        Undo = "undo",
    }
}

/// Files of one workspace that one party changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub workspace: String,
    pub by: Party,
    pub via: Via,
    pub files: Vec<FileStep>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileStep {
    pub path: RepoPath,
    pub before: Version,
    pub after: Version,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode_before: Mode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode_after: Mode,
    pub stamp: Option<String>,
    pub splices: Vec<Splice>,
    /// The marks of lines that were only moved or laid out anew. They replace those that the splices gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<Mark>,
    /// It replaces another's uncommitted lines, so the file's marks are kept for an undo.
    #[serde(default, skip_serializing_if = "is_default")]
    pub takes_lines: bool,
    /// The scripts that may have generated the file, as [`Command::scripts`] names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<String>,
    /// Edit tools wrote all of the file, so it is no copy of a private one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_typed: bool,
    /// The event of the file's change before this one, or 0.
    pub follows: u64,
    /// The file of this same change whose lines these are, with their authors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<RepoPath>,
    /// It is new here, but may be older than the change: it was ignored, or lay elsewhere. No undo deletes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_older: bool,
    /// Whose lines an undo or a stash entry brought back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credit: Option<AgentId>,
    /// For each agent whose edit this undid, and for a person whose work a command overwrote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<(AgentId, Notice)>,
}

impl FileStep {
    pub fn verb(&self) -> &'static str {
        verb(&self.before, &self.after)
    }
}

pub fn verb(before: &Version, after: &Version) -> &'static str {
    match (before, after) {
        (None, _) => "created",
        (_, None) => "deleted",
        _ => "changed",
    }
}

/// A file as it was last observed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileRecord {
    pub version: Version,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Mode,
    /// Of its size and times. While that stays the same, a survey does not read it.
    pub stamp: Option<String>,
    /// The version before any of its uncommitted marks.
    pub base: Version,
    pub marks: Vec<Mark>,
    /// Recent versions that lost uncommitted work, with their marks. If one comes back, so do those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parked: Vec<(Version, Vec<Mark>)>,
    /// The version before each recent author's latest changes, newest last.
    pub origins: Vec<(AgentId, Version)>,
    /// The last change, and its event.
    pub by: Option<Party>,
    pub seq: u64,
    pub time: Timestamp,
    /// An edit tool made the last change, so no build would make the file again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_edited: bool,
    /// As in the last [`FileStep`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_typed: bool,
    /// It is known to differ from the last commit, and its marks cover all that anybody owns in it.
    pub is_listed: bool,
    /// Set once an agent has staged it: whether that command swept it up without naming it.
    pub is_swept: Option<bool>,
}

/// A file as an agent knows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileView {
    /// What the agent takes the file to be. After a partial read that may be a text that never existed.
    pub version: Version,
    /// The lines of that text that it was not shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<Range<u32>>,
    /// The file's stamp when it was last compared with this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
    /// What that comparison found, if it found a change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drift: Option<Drift>,
    /// Only searches and diffs have shown it, so the agent is not told when it changes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_incidental: bool,
    /// The event at which it was last read or written.
    pub seq: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    /// The definitions whose users the change may break.
    pub broken: Vec<String>,
    /// The agent has had its one notice.
    pub is_told: bool,
    /// The change is to lines that the agent was shown, and cannot be its own.
    pub is_news: bool,
}

/// A shell command's change over lines that its agent had not seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnseenOverwrite {
    pub event: u64,
    pub owner: Party,
    pub before: Version,
    /// The lines of `before` that were lost.
    pub lines: Vec<Range<u32>>,
}

/// A checkout, as it was last observed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    /// Its folder, spelled like a path of a tree so that any name survives.
    pub top: Option<RepoPath>,
    /// `HEAD` at the last survey.
    pub commit: Option<CommitId>,
    pub branch: String,
    pub switched_by: Option<Party>,
}

/// An agent's place in one workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentCheckout {
    /// The branch that it takes to be checked out.
    pub branch: String,
    /// `HEAD` before it first moved it, since it was last done.
    pub base: Option<CommitId>,
    /// Since then it has merged, picked or reverted commits, whose lines have no owner.
    #[serde(default, skip_serializing_if = "crate::verdict::is_default")]
    pub has_integrated: bool,
    /// Since then another party has committed its work, maybe with their own.
    #[serde(default, skip_serializing_if = "crate::verdict::is_default")]
    pub is_swept: bool,
    /// The branches that it has committed to or reset since then, each with its commit before that.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub moved: BTreeMap<String, CommitId>,
    /// Since then it has reset a branch to another commit.
    #[serde(default, skip_serializing_if = "crate::verdict::is_default")]
    pub has_reset: bool,
    /// Since then a file has changed during one of its commands, and it is not known by whom.
    #[serde(default, skip_serializing_if = "crate::verdict::is_default")]
    pub may_have_changed: bool,
}

spelled_enum! {
    #[derive(Default)]
    pub enum Presence {
        #[default]
        Working = "working",
        /// Its turn is over, and its session is open.
        Idle = "idle",
        Left = "left",
    }
}

/// An agent behind a hook.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentSession {
    pub presence: Presence,
    pub last_seen: Timestamp,
    pub last_prompt: Timestamp,
    /// Stops that were refused in a row.
    pub holds: u32,
    pub is_owed_brief: bool,
}

/// What a hook noticed, other than a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub workspace: String,
    pub notes: Vec<Note>,
}

/// Without an `agent` of its own, a note is about the event's agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// The first sight of a file.
    Found {
        path: RepoPath,
        version: Version,
        stamp: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mode: Mode,
    },
    /// The file was saved with the same content.
    Touched {
        path: RepoPath,
        stamp: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mode: Mode,
    },
    /// The file differs from the last commit, and `lines` were changed before it was first seen.
    Listed {
        path: RepoPath,
        by: Party,
        #[serde(default, skip_serializing_if = "is_default")]
        lines: Vec<Range<u32>>,
    },
    /// The file has no uncommitted work any more.
    Settled(RepoPath),
    Swept {
        path: RepoPath,
        is_swept: bool,
    },
    /// These parties give up their lines of the file.
    Released {
        path: RepoPath,
        parties: Vec<Party>,
    },
    Saw {
        agent: AgentId,
        path: RepoPath,
        sight: Option<FileView>,
    },
    Owes {
        agent: AgentId,
        path: RepoPath,
        debt: Option<UnseenOverwrite>,
    },
    Notice(Notice),
    Workspace(Workspace),
    Seat {
        agent: AgentId,
        seat: AgentCheckout,
    },
    Began(Box<Call>),
    Ended {
        call: String,
    },
    /// A survey has found all that a call changed which never reported.
    Dropped {
        agent: AgentId,
        call: String,
    },
    Stashed {
        commit: CommitId,
    },
    /// The agent's context was cut or restored, so it no longer holds the text of what it read.
    LostContext,
    Briefed,
    Prompted,
    Held,
    /// Its stop was accepted, so what it changed before is not held against it again.
    Done,
    /// It stops with work that is not done, for which `to` answers from now on.
    HandedOver {
        to: AgentId,
    },
    Presence(Presence),
}
