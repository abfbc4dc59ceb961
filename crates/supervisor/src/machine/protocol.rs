//! What the machine is told, and what it answers. Observations are stored in the log, for replay.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::files::{FileChange, Opened, RepoPath};
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::incident::Incident;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::proposal::ContractUse;
use sameworld_core::state::attempts::FactUse;
use sameworld_core::text::count;
use sameworld_core::verdict::{Decision, Finding, is_default};
use serde::{Deserialize, Serialize};

use super::{Breach, Promise};
use crate::plan::{Extension, NodeId, Plan};

/// The tip of the run's branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub commit: CommitId,
    pub tree: TreeId,
}

/// What a node's command left behind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub files: Vec<FileChange>,
    /// `None` if its reads were not observed.
    pub opened: Option<Opened>,
    /// Observing them failed, so its checkpoints too depend on the whole tree.
    #[serde(skip_serializing_if = "is_default")]
    pub has_unknown_reads: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub facts: FactUse,
    /// Its uses include those that earlier attempts landed and that are still there.
    #[serde(skip_serializing_if = "is_default")]
    pub contracts: ContractUse,
    /// Hashes, by path.
    #[serde(skip_serializing_if = "is_default")]
    pub artifacts: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<Manifest>,
    /// They take effect with its landing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<Request>,
}

/// What a node states about its result, beside what sameworld found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// Its plain values, by dotted path in lower case.
    pub fields: BTreeMap<String, serde_json::Value>,
    pub data_hash: Option<String>,
    pub split_hash: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Reopen { node: NodeId, reason: Option<String> },
    Taint { node: NodeId, reason: Option<String> },
    Extend(Extension),
}

/// A copy of what a node's metrics named, which the run keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub attempt: u32,
    pub step: u64,
    pub value: Option<f64>,
    pub name: String,
    pub hash: String,
}

impl Checkpoint {
    /// Where the run keeps it, from its folder.
    pub fn path(&self, node: &AgentId) -> String {
        format!("{node}/kept/{}-{}/{}", self.attempt, self.step, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// It exited with an error.
    Exit,
    /// It could not start, or a signal ended it.
    Crash,
    Timeout,
    /// What it left is missing or unusable.
    Output,
    /// The handoff of this node no longer holds.
    Handoff(NodeId),
}

/// The gate's answer to the last [`Action::Land`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judged {
    pub decision: Decision,
    pub findings: Vec<Finding>,
    /// After that answer.
    pub head: Head,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observation {
    /// Nodes may start.
    Began,
    /// Its command exited with 0.
    Finished {
        node: NodeId,
        work: Box<Work>,
    },
    /// `how` completes a sentence about its command.
    Failed {
        node: NodeId,
        failure: Failure,
        how: String,
        output: String,
    },
    Judged(Judged),
    /// One of its ticks has passed. Whether its files have changed is looked at only if it spent.
    Tick {
        node: NodeId,
        step: Option<u64>,
        has_spent: bool,
        has_changed: bool,
    },
    Checkpointed {
        node: NodeId,
        checkpoint: Checkpoint,
    },
    /// Its metrics cannot be true of healthy work.
    Faulted {
        node: NodeId,
        step: u64,
        why: String,
    },
    SpendRefused {
        node: NodeId,
        budget: String,
    },
    /// Somebody outside the run changed facts in its world.
    FactsChanged {
        by: AgentId,
        keys: BTreeSet<Key>,
    },
    /// Somebody disputed a finding or ruled on it.
    FindingChanged {
        by: AgentId,
        id: String,
    },
    /// The hashes of the inputs that are new or have changed, by path.
    Inputs(BTreeMap<String, String>),
    Requested {
        by: AgentId,
        request: Request,
    },
    /// An arbiter found that the code departs from its contract snapshot.
    Incoherent {
        node: NodeId,
        departures: Vec<String>,
    },
    /// The branch went back to before the landings of `nodes`, which a ref keeps.
    FellBack {
        nodes: BTreeSet<NodeId>,
        head: Head,
    },
    /// One command, which stands for these promises, was run on what was then the head.
    Rechecked {
        promises: Vec<Promise>,
        tree: TreeId,
        breach: Option<Breach>,
    },
    /// The branch is to take in a commit of others, which makes these changes to the head.
    Merging {
        other: Head,
        changes: Vec<FileChange>,
    },
    Interrupted,
    /// A new supervisor took over, and no command is running. `judged` is what the last one did not get to record.
    /// Requests are carried out, and no node starts before the next [`Self::Began`].
    Resumed {
        judged: Option<Judged>,
    },
    Ended,
}

impl Observation {
    /// Whether it fits a plan of `count` nodes, as it does in any log that was not tampered with.
    pub fn is_sound(&self, count: usize) -> bool {
        match self {
            Self::Finished { node, work } => {
                *node < count && work.requests.iter().all(|it| it.is_sound(count))
            }
            Self::Failed { node, failure: Failure::Handoff(from), .. } => from < node && *node < count,
            Self::Failed { node, .. }
            | Self::Tick { node, .. }
            | Self::Checkpointed { node, .. }
            | Self::Faulted { node, .. }
            | Self::SpendRefused { node, .. }
            | Self::Incoherent { node, .. } => *node < count,
            Self::Rechecked { promises, breach, .. } => {
                promises.iter().map(|it| it.node()).chain(breach.iter().map(|it| it.by)).all(|it| it < count)
            }
            Self::FellBack { nodes, .. } => nodes.iter().all(|node| *node < count),
            Self::Requested { request, .. } => request.is_sound(count),
            _ => true,
        }
    }
}

impl Request {
    pub fn is_sound(&self, count: usize) -> bool {
        match self {
            Self::Reopen { node, .. } | Self::Taint { node, .. } => *node < count,
            Self::Extend(extension) => extension.base <= count && extension.is_sound(),
        }
    }
}

/// Why a node runs again.
#[derive(Clone, Debug, Default)]
pub struct Feedback {
    pub text: String,
    /// The files that moved under it.
    pub moved: Vec<RepoPath>,
}

impl From<String> for Feedback {
    fn from(text: String) -> Self {
        Self { text, moved: Vec::new() }
    }
}

/// What a node reacts to: a checkpoint or a result of `source`.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub source: NodeId,
    pub step: u64,
    pub checkpoint: Option<Checkpoint>,
    /// Of a result. Its follower sees them as they were then, whatever has landed since.
    pub files: Vec<FileChange>,
}

/// What an attempt gets besides its snapshot.
#[derive(Clone, Debug, Default)]
pub struct Given {
    pub feedback: Feedback,
    /// Facts of its earlier output, which it starts without.
    pub retracts: BTreeSet<Key>,
    /// Its own, to go on from.
    pub checkpoint: Option<Checkpoint>,
    pub item: Option<Item>,
    /// Those of the nodes in its `after`: whose, where, and the hash.
    pub artifacts: Vec<(NodeId, String, String)>,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// Run the node on the current head.
    Start {
        node: NodeId,
        attempt: u32,
        given: Box<Given>,
    },
    /// Put `changes` on the head and ask the gate. It is always the last action of a step.
    /// Its check still sees the outputs of `needed`, which these changes withdraw.
    Land {
        lander: Lander,
        changes: Vec<FileChange>,
        is_new_output: bool,
        needed: BTreeSet<AgentId>,
    },
    Stop {
        node: NodeId,
    },
    /// Close the node's attempt, and keep its files aside.
    Abandon {
        node: NodeId,
    },
    /// Mark facts of the node's output as stale.
    Outdate {
        node: NodeId,
        keys: BTreeSet<Key>,
        by: AgentId,
        reason: String,
    },
    /// Nothing needs the run's copy of this checkpoint any more.
    Discard {
        node: NodeId,
        checkpoint: Checkpoint,
    },
    /// These nodes have joined the plan.
    Add {
        by: AgentId,
        nodes: Vec<NodeId>,
    },
    Report(Box<Incident>),
}

impl Action {
    /// What replay compares. It leaves out the wording, which may improve.
    pub fn decision(&self, plan: &Plan) -> String {
        let name = |node: &NodeId| plan.nodes[*node].name.as_str();
        match self {
            Self::Start { node, attempt, given } => {
                let from = given.checkpoint.as_ref().map(|own| format!(" from step {}", own.step));
                let item =
                    given.item.as_ref().map(|it| format!(" on step {} of {}", it.step, name(&it.source)));
                let [from, item] = [from, item].map(Option::unwrap_or_default);
                format!("start {} {attempt}{from}{item}", name(node))
            }
            Self::Land { lander, changes, .. } => match (lander, count(changes.len(), "file")) {
                (Lander::Fresh(node), files) => format!("land {} with {files}", name(node)),
                (Lander::Restored(node), files) => format!("restore {} with {files}", name(node)),
                (Lander::Supervisor, files) => format!("withdraw {files}"),
            },
            Self::Stop { node } => format!("stop {}", name(node)),
            Self::Abandon { node } => format!("abandon {}", name(node)),
            Self::Outdate { node, keys, .. } => {
                format!("outdate {} of {}", count(keys.len(), "fact"), name(node))
            }
            Self::Discard { node, checkpoint } => {
                format!("discard step {} of {}", checkpoint.step, name(node))
            }
            Self::Add { nodes, .. } => format!("add {}", Vec::from_iter(nodes.iter().map(name)).join(" ")),
            Self::Report(it) => {
                format!("report {} for {}, blaming {}: {}", it.class, it.node, it.blamed, it.rung)
            }
        }
    }
}

/// Whose landing it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lander {
    /// A node, with what its command just made.
    Fresh(NodeId),
    /// A node, with an output that was set aside and whose inputs turned out unchanged.
    Restored(NodeId),
    /// The supervisor, which only withdraws outputs.
    #[default]
    Supervisor,
}

impl Lander {
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Fresh(node) | Self::Restored(node) => Some(node),
            Self::Supervisor => None,
        }
    }
}
