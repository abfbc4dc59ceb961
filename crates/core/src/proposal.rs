//! Proposals: what commits together or not at all.

use std::collections::{BTreeMap, BTreeSet};

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::amount::Amount;
use crate::error::{Error, Result};
use crate::files::{FileChange, RepoPath};
use crate::ids::{CommitId, TreeId};
use crate::limits;
use crate::names::{AgentId, Key, Label, Name};
use crate::state::budgets::Transfer;
use crate::state::facts::Write;
use crate::text::digest;
use crate::value::Value;
use crate::verdict::{Finding, is_default};

/// A request to change a world. All of it commits, or none.
#[derive(Clone, Debug, Default)]
pub struct Proposal {
    pub id: Option<Label>,
    /// `None` deletes.
    pub writes: BTreeMap<Key, Option<Value>>,
    pub spends: BTreeMap<Name, Amount>,
    pub keep: BTreeSet<Key>,
    pub derived: bool,
    /// A second view that must hold: that of one call, beside the view of the context that made it.
    pub call_view: Option<Label>,
    /// Nobody will see the verdict if it accepts, so the agent's notices wait for a later one.
    pub holds_notices: bool,
    pub intent: Intent,
}

/// What a proposal does besides its writes and spends.
#[derive(Clone, Debug, Default)]
pub enum Intent {
    #[default]
    Plain,
    Reserve {
        budget: Name,
        amount: Amount,
        lease: Duration,
    },
    Transfer(Transfer),
    Effect {
        key: Label,
        lease: Duration,
    },
    /// Puts back what the writes of `event` replaced.
    Undo {
        event: u64,
        writes: Vec<Write>,
    },
    /// Lands the agent's attempt: these files, and the facts that it staged.
    Land(Landing),
    Hook(HookCall),
    /// Puts back what `event` did to files.
    FileUndo {
        event: u64,
        files: Vec<RepoPath>,
        /// The later changes that are in the way.
        conflicts: Vec<Finding>,
    },
    /// sameworld itself writes a file for the agent, whose view must hold.
    FileWrite {
        path: RepoPath,
        /// How views name the file.
        key: Key,
        /// What the write would overwrite unseen.
        conflicts: Vec<Finding>,
    },
    /// A tool of a pipeline or behind the proxy is about to run.
    ToolCall {
        name: String,
        reads: ToolReads,
    },
    /// The agent says that its work is done.
    Done,
}

/// A coding agent's tool call, commit or stop, as a hook has found it.
#[derive(Clone, Debug, Default)]
pub struct HookCall {
    /// The tool's name, `commit` or `stop`.
    pub name: String,
    pub workspace: String,
    /// The files that must be within the agent's scope.
    pub files: Vec<RepoPath>,
    /// What comparing the agent's view with the files found.
    pub stale: Vec<Finding>,
    /// For an edit: a digest of its files' latest events. It tells a lost race from a mere retry.
    pub race: Option<String>,
}

/// What a tool call rests on.
#[derive(Clone, Debug)]
pub enum ToolReads {
    Nothing,
    /// All that the agent has read.
    View,
    /// Calls that the proxy has made again, with a finding for each answer that differs.
    Repeated(Vec<Finding>),
}

impl Intent {
    /// What the log calls a step that writes no fact.
    pub(crate) fn step_name(&self) -> Option<String> {
        match self {
            Self::Hook(HookCall { name, .. }) | Self::ToolCall { name, .. } => Some(name.clone()),
            Self::FileUndo { event, .. } => Some(format!("undo {event}")),
            Self::FileWrite { .. } => Some("write".to_owned()),
            Self::Done => Some("done".to_owned()),
            _ => None,
        }
    }

    /// The files of a live checkout that it changes.
    pub(crate) fn live_files(&self) -> &[RepoPath] {
        match self {
            Self::Hook(HookCall { files, .. }) | Self::FileUndo { files, .. } => files,
            Self::FileWrite { path, .. } => std::slice::from_ref(path),
            _ => &[],
        }
    }

    /// What is stale outside the store, in files or in a tool's answers. `None` if nothing there was compared.
    pub(crate) fn stale_outside(&self) -> Option<&[Finding]> {
        match self {
            Self::Hook(call) if call.race.is_some() || !call.stale.is_empty() => Some(&call.stale),
            Self::FileUndo { conflicts, .. } | Self::FileWrite { conflicts, .. } => Some(conflicts),
            Self::ToolCall { reads: ToolReads::Repeated(stale), .. } => Some(stale),
            _ => None,
        }
    }

    /// The files for which it races others, each with its key in the queue of starved agents.
    pub(crate) fn contested_files(&self) -> Vec<(Key, &RepoPath)> {
        match self {
            Self::Hook(HookCall { workspace, files, race: Some(_), .. }) => {
                files.iter().map(|path| (Key::stored(&format!("file:{workspace}:{path}")), path)).collect()
            }
            Self::FileWrite { path, key, .. } => vec![(key.clone(), path)],
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub commit: CommitId,
    pub tree: TreeId,
    pub changes: Vec<FileChange>,
    /// The branch that it moves, outside a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub contracts: ContractUse,
    /// The contracts that it uses and that changed after its snapshot, each with how.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stale_contracts: BTreeMap<String, String>,
}

/// What a piece of work has to do with contracts, by their ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ContractUse {
    pub used: BTreeSet<String>,
    pub changed: BTreeMap<String, ContractChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContractChange {
    pub breaking: bool,
    pub message: String,
}

impl Proposal {
    pub fn with_intent(intent: Intent) -> Self {
        Self { intent, ..Self::default() }
    }

    pub fn write(&mut self, key: Key, content: Option<Value>) -> Result<()> {
        key.require_fact()?;
        if self.writes.get(&key).is_some_and(|earlier| *earlier != content) {
            return Err(Error::input(format!("{key} is written twice, in two ways")).hint("keep one of them"));
        }
        self.writes.insert(key, content);
        if self.writes.len() > limits::PROPOSAL_WRITES {
            return Err(Error::input(format!("a proposal writes at most {} facts", limits::PROPOSAL_WRITES)));
        }
        Ok(())
    }

    /// Two spends of one budget add up.
    pub fn spend(&mut self, budget: Name, amount: Amount) -> Result<()> {
        let total = self.spends.entry(budget).or_default();
        *total = total.plus(amount)?;
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.spends.is_empty() && self.keep.is_empty()
    }

    /// The same for a retry of this proposal, from whichever view, and for nothing else.
    pub(crate) fn digest(&self, agent: &AgentId) -> String {
        let mut lines = vec![format!("agent {agent}"), format!("derived {}", self.derived)];
        lines.extend(self.writes.iter().map(|(key, content)| match content {
            Some(value) => format!("set {key}={}", digest(&[&value.canonical()])),
            None => format!("delete {key}"),
        }));
        lines.extend(self.spends.iter().map(|(budget, amount)| format!("spend {budget}={amount}")));
        lines.extend(self.keep.iter().map(|key| format!("keep {key}")));
        lines.extend(match &self.intent {
            Intent::Plain => None,
            Intent::Reserve { budget, amount, .. } => Some(format!("reserve {budget}={amount}")),
            Intent::Transfer(Transfer { budget, from, to, amount }) => {
                Some(format!("transfer {budget}={amount}\n{from}\n{to}"))
            }
            Intent::Effect { key, .. } => Some(format!("effect {key}")),
            Intent::Undo { event, .. } => Some(format!("undo {event}")),
            Intent::Land(landing) => Some(format!("land {}", landing.commit)),
            step => step.step_name().map(|name| {
                step.live_files().iter().fold(format!("act {name}"), |line, file| format!("{line}\n{file}"))
            }),
        });
        digest(&[&lines.join("\n")])
    }
}
