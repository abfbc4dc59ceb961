//! Incidents: the supervisor's interventions.

use serde::{Deserialize, Serialize};

use crate::names::AgentId;
use crate::spelled_enum;
use crate::verdict::{Code, Finding, is_default};

spelled_enum! {
    pub enum Class {
        ScopeViolation = "SCOPE_VIOLATION",
        FalseCompletion = "FALSE_COMPLETION",
        StaleCascade = "STALE_CASCADE",
        BudgetTrip = "BUDGET_TRIP",
    }
}

spelled_enum! {
    /// The response, cheapest first.
    pub enum Rung {
        Bounce = "bounce",
        BlameRouting = "blame_routing",
        DownstreamInvalidation = "downstream_invalidation",
        Fuse = "fuse",
    }
}

/// It cites nodes and attempts, never a clock or a place in the log. Its fields are in sorted order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub attempt: u32,
    /// Whose step caused it.
    pub blamed: AgentId,
    pub class: Class,
    pub evidence: Vec<Evidence>,
    pub message: String,
    /// Whose work was stopped or set aside.
    pub node: AgentId,
    /// Observe mode only noted it: the response was not carried out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub observed: bool,
    pub rung: Rung,
    /// The resources that were kept out or taken out.
    pub tainted: Vec<String>,
}

/// A finding without its place in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub code: Code,
    pub message: String,
    pub subject: String,
}

impl From<&Finding> for Evidence {
    fn from(finding: &Finding) -> Self {
        Self { code: finding.code, message: finding.message.clone(), subject: finding.subject.clone() }
    }
}
