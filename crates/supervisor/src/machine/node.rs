//! What the machine knows of one node.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::files::{Drift, FileChange, ReadSet, RepoPath};
use sameworld_core::incident::Link;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::state::attempts::FactUse;

use super::cascade::Reason;
use super::oscillation::OutputHistory;
use super::progress::{Curve, Liveness};
use super::{Feedback, Given, Item, Manifest, Reading, Work};
use crate::plan::NodeId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// No incident has called for it.
    Dormant,
    /// Its command has to run.
    #[default]
    Due,
    Running,
    /// Its work waits for its turn to land.
    Queued {
        since: u64,
    },
    Landing,
    Landed,
    /// Its derived output is out of the tree while a node that it needs runs again.
    Parked,
    /// It was stopped at a plateau.
    Negative,
    Superseded {
        by: NodeId,
    },
    Failed,
}

/// Why a node cannot run, through no doing of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cut {
    /// What it needs was not needed, or came to nothing.
    Skipped,
    /// What it needs was given up.
    Blocked,
}

/// A landed result.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// Of a derived node: the changes that are still its own, and so can be withdrawn.
    pub files: Vec<FileChange>,
    /// The files that exist only because of it. They are never among its inputs.
    pub created: BTreeSet<RepoPath>,
    /// Another node has written over part of it, so the same bytes again would undo that work.
    pub is_altered: bool,
    /// The nodes that edited a file that it created.
    pub editors: BTreeMap<RepoPath, BTreeSet<NodeId>>,
    pub facts: FactUse,
    pub contracts_used: BTreeSet<String>,
    /// The rest is of all its landings that stand.
    pub keys: BTreeSet<Key>,
    pub artifacts: BTreeMap<String, String>,
    /// By the step of its stream.
    pub readings: BTreeMap<Option<u64>, Reading>,
    /// What others are compared with, if it is their baseline.
    pub manifest: Option<Manifest>,
}

/// How often things went wrong since it last landed or was reopened.
#[derive(Clone, Debug, Default)]
pub struct Strikes {
    pub laps: u32,
    pub lost_races: u32,
    pub restarts: u32,
    pub sent_back: u32,
    /// An input changed while it ran.
    pub renewals: u32,
}

#[derive(Debug, Default)]
pub struct NodeState {
    pub phase: Phase,
    /// Its attempt is called off, and this is its phase once the command has ended.
    pub then: Option<Phase>,
    pub stops_at_checkpoint: bool,
    pub cut: Option<Cut>,
    pub added_by: Option<AgentId>,
    pub attempts: u32,
    pub started_at: u64,
    pub strikes: Strikes,
    /// How often its landed work broke a promise. Landing does not clear that, as it does the strikes.
    pub breaches: u32,
    /// How many commits the branch had after its last landing.
    pub landed_after: usize,
    /// The step at which it got priority.
    pub starved_at: Option<u64>,
    /// How often each node appears in the chain of landings that made it run again.
    pub rounds: BTreeMap<NodeId, u32>,
    /// What led to its next or current attempt, and to its last landing.
    pub chain: Vec<Link>,
    pub landed_chain: Vec<Link>,
    /// A node in its `after` that landed a different output during this attempt.
    pub outrun_by: Option<NodeId>,
    /// Why it must run again although nothing that it read has landed anew.
    pub recall: Option<Reason>,
    /// Tainted nodes whose next landing does not concern it.
    pub spared_from: BTreeSet<NodeId>,
    /// Until it lands, its checkpoints outlast a change of what it read.
    pub is_spared: bool,
    pub is_unverified: bool,
    /// Its queued work has passed the machine's own checks.
    pub is_vetted: bool,
    /// For its next attempt.
    pub feedback: Feedback,
    pub retracts: BTreeSet<Key>,
    /// What the incident that called for it gave it.
    pub summons: Option<Item>,
    /// Of its current or last attempt.
    pub given: Given,
    pub liveness: Liveness,
    pub curve: Curve,
    pub history: OutputHistory,
    /// What it has streamed, and how much of its own source's stream it has dealt with.
    pub items: Vec<Item>,
    pub cursor: usize,
    /// As planned, and then as observed in its last finished attempt.
    pub reads: ReadSet,
    /// What has landed since its snapshot.
    pub drift: Drift,
    /// Of its last finished attempt, which is also the best guess at its next.
    pub work: Work,
    pub output: Option<Output>,
}

impl NodeState {
    pub fn may_land(&self) -> bool {
        !matches!(self.phase, Phase::Failed | Phase::Negative | Phase::Superseded { .. })
            && self.cut.is_none()
    }

    pub fn is_given_up(&self) -> bool {
        matches!(self.phase, Phase::Failed | Phase::Superseded { .. })
    }

    pub fn is_in_attempt(&self) -> bool {
        matches!(self.phase, Phase::Running | Phase::Queued { .. } | Phase::Landing)
    }

    /// Its command runs, and nothing has called it off.
    pub fn is_at_work(&self) -> bool {
        self.phase == Phase::Running && self.then.is_none()
    }

    pub fn has_result(&self) -> bool {
        matches!(self.phase, Phase::Landed | Phase::Parked)
    }

    /// Lower goes first.
    pub fn rank(&self) -> u64 {
        self.starved_at.unwrap_or(u64::MAX)
    }

    pub fn output_files(&self) -> &[FileChange] {
        self.output.as_ref().map_or(&[], |output| &output.files)
    }

    /// The step of what it was given to react to.
    pub fn item_step(&self) -> Option<u64> {
        self.given.item.as_ref().map(|item| item.step)
    }
}
