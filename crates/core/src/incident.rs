//! Incidents: the supervisor's interventions.
//!
//! They cite nodes, attempts and a node's own steps: never a clock, a process, an absolute path or a place
//! in the log. The fields of each type here are in sorted order, which makes their JSON canonical.

use serde::{Deserialize, Serialize};

use crate::names::AgentId;
use crate::spelled_enum;
use crate::verdict::{Finding, is_default};

spelled_enum! {
    pub enum Class {
        /// A node wrote outside its `write`.
        /// Next: correct the node, or widen `write`.
        ScopeViolation = "SCOPE_VIOLATION",
        /// A node ended, but its command, `accept` or a check failed, or an output is missing.
        /// Next: if it was given up, mend the cause and `reopen` it.
        FalseCompletion = "FALSE_COMPLETION",
        /// A result was not measured as its baseline was.
        /// Next: use the baseline's data, split, seed and protocol.
        ComparabilityBlock = "COMPARABILITY_BLOCK",
        /// The metric stopped gaining short of its target.
        /// Next: take the negative result, or `reopen` the node to let it go on.
        PlateauTrip = "PLATEAU_TRIP",
        /// The step in a node's metrics froze.
        /// Next: if it was only slow, choose a longer `tick`.
        HungRestart = "HUNG_RESTART",
        /// Another node made this one needless.
        /// Next: nothing, or `reopen` it.
        SupersededKill = "SUPERSEDED_KILL",
        /// What a node built on has changed, or it was reopened.
        /// Next: nothing: it runs again.
        StaleCascade = "STALE_CASCADE",
        /// Somebody declared a node's output broken.
        /// Next: mend that node; all that rests on it runs again.
        TaintInvalidation = "TAINT_INVALIDATION",
        /// A node used up its time or a budget, or spent with nothing to show.
        /// Next: give it more, or a smaller task.
        BudgetTrip = "BUDGET_TRIP",
        /// An output went A, B, A, or nodes keep making each other stale.
        /// Next: order them with `after`, or give the file one writer.
        OscillationTrip = "OSCILLATION_TRIP",
    }
}

impl Class {
    /// The failure mode of Cemri et al., arXiv:2503.13657, where one fits.
    pub fn mast(self) -> Option<&'static str> {
        match self {
            Self::ComparabilityBlock => Some("FM-1.1 Disobey task specification"),
            Self::ScopeViolation => Some("FM-1.2 Disobey role specification"),
            Self::OscillationTrip => Some("FM-1.3 Step repetition"),
            Self::PlateauTrip | Self::BudgetTrip => Some("FM-1.5 Unaware of termination conditions"),
            Self::FalseCompletion => Some("FM-3.1 Premature termination"),
            Self::TaintInvalidation => Some("FM-3.3 Incorrect verification"),
            Self::HungRestart | Self::SupersededKill | Self::StaleCascade => None,
        }
    }
}

spelled_enum! {
    /// The response, cheapest first.
    pub enum Rung {
        Bounce = "bounce",
        BlameRouting = "blame_routing",
        DownstreamInvalidation = "downstream_invalidation",
        GraphSurgery = "graph_surgery",
        Fuse = "fuse",
    }
}

/// One intervention of the supervisor: what went wrong, who caused it, and what was done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Incident")]
pub struct Incident {
    pub attempt: u32,
    /// Whose step caused it.
    pub blamed: AgentId,
    /// From the causing step to this incident.
    pub chain: Vec<Link>,
    pub class: Class,
    pub evidence: Vec<Evidence>,
    pub mast: Option<String>,
    pub message: String,
    /// Whose work was stopped or set aside.
    pub node: AgentId,
    /// Observe mode only noted it: the response was not carried out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub observed: bool,
    pub rung: Rung,
    /// The nodes that it called for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub started: Vec<AgentId>,
    /// As the node's metrics, or those of its stream, count.
    pub step: Option<u64>,
    /// The resources that were kept out or taken out, and `node:NAME` for results.
    pub tainted: Vec<String>,
    pub undo: Undo,
}

/// Somebody outside the run has the attempt 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub attempt: u32,
    pub node: AgentId,
    pub step: Option<u64>,
    pub what: String,
}

/// A finding or a signal, without its place in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub code: String,
    pub message: String,
    pub subject: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    /// A shell line, in which `$SAMEWORLD_WORLD` is the run. `None` where nothing needs undoing.
    pub command: Option<String>,
    pub effect: String,
}

impl Evidence {
    pub fn new(code: impl ToString, subject: impl ToString, message: &str) -> Self {
        Self { code: code.to_string(), message: message.to_owned(), subject: subject.to_string() }
    }
}

impl From<&Finding> for Evidence {
    fn from(finding: &Finding) -> Self {
        Self::new(finding.code, &finding.subject, &finding.message)
    }
}
