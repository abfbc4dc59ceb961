//! The policy: roles, budgets, rules and checks. The one in force is an event in the log.

mod check;
mod coherence;
mod constraint;
mod counts;
mod probe;
mod read;
mod tool;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use check::{Check, REPORT_PLACEHOLDER, Reporting, read_file_path};
pub use coherence::{DEFAULT_TOLERANCE, Network, NetworkKind, Quantity, Unit};
pub use constraint::{Binding, Constraint, Constraints};
pub use counts::Counted;
pub use probe::{Part, Probe, Syntax, probe_pattern};
pub use read::TABLES;
pub use tool::{Tool, ToolKind, ToolRead};

use crate::amount::Amount;
use crate::error::{Error, Result};
use crate::files::Freshness;
use crate::names::{AgentId, Key, Name};
use crate::pattern::{Likeness, Pattern, Scope};
use crate::spelled_enum;
use crate::state::budgets::UNASSIGNED;
use crate::text::suggest;
use crate::verdict::{Layer, is_default};

pub const FILE_NAME: &str = "sameworld.toml";

/// What the gate enforces, as `sameworld.toml` declares it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Policy")]
pub struct Policy {
    pub gate: Gate,
    pub roles: BTreeMap<Name, Role>,
    pub budgets: BTreeMap<Name, Budget>,
    pub rules: Vec<Rule>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub coherence: BTreeMap<Name, Network>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub quantities: BTreeMap<Name, Quantity>,
    pub checks: BTreeMap<Name, Check>,
    /// By the `outside:` resource that each serves.
    #[serde(default, skip_serializing_if = "is_default")]
    pub probes: BTreeMap<Key, Probe>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub constraints: Constraints,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tools: Vec<Tool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub land: Land,
}

/// What a landing asks beyond the checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Land {
    /// Files whose numbers must differ within their folder, as those of migrations must.
    pub sequences: Scope,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub mode: Mode,
    pub default_role: Option<Name>,
    /// For files, where a node does not say.
    pub freshness: Option<Freshness>,
    /// Layers that block when they have nothing to check.
    pub require: BTreeSet<Layer>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_error: OnError,
}

spelled_enum! {
    /// What a hook does with a write that it cannot judge.
    #[derive(Default)]
    pub enum OnError {
        #[default]
        Refuse = "refuse",
        Allow = "allow",
    }
}

spelled_enum! {
    #[derive(Default)]
    pub enum Mode {
        #[default]
        Enforce = "enforce",
        Observe = "observe",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub agents: Vec<Pattern>,
    /// `None` sets no limit.
    pub write: Option<Scope>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub limit: Amount,
    /// Parts of the limit that are set aside, by role or agent.
    pub quotas: BTreeMap<AgentId, Amount>,
    /// The tools of which each call costs 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counts: Vec<Counted>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    pub require: String,
    /// The author's own words for a refusal's way forward.
    pub fix: Option<String>,
}

impl Policy {
    /// The roles that match `agent`, else the default role. A person has none.
    pub fn roles_of(&self, agent: &AgentId) -> Vec<(&Name, &Role)> {
        if !agent.is_agent() {
            return Vec::new();
        }
        let names_agent =
            |pattern: &Pattern| pattern.matches(agent.as_str()) || pattern.matches(agent.family());
        let matching: Vec<_> =
            self.roles.iter().filter(|(_, role)| role.agents.iter().any(names_agent)).collect();
        match &self.gate.default_role {
            Some(name) if matching.is_empty() => self.roles.get_key_value(name).into_iter().collect(),
            _ => matching,
        }
    }

    /// For an agent that no role names: the roles that would, but for a slip in one of the two names.
    pub fn roles_nearly_of(&self, agent: &AgentId) -> Vec<(&Name, &Role)> {
        let names = [agent.as_str(), agent.family()];
        let names_agent = |pattern: &Pattern| names.iter().any(|name| pattern.matches(name));
        if !agent.is_agent() || self.roles.values().flat_map(|role| &role.agents).any(names_agent) {
            return Vec::new();
        }
        let is_near =
            |pattern: &Pattern| names.iter().any(|name| pattern.nearly_matches(name, Likeness::Ending));
        self.roles.iter().filter(|(_, role)| role.agents.iter().any(is_near)).collect()
    }

    /// Whether it has all of `other` unchanged, and beyond that only what can never allow more. A further check
    /// can: it is a command, and its report may overrule another.
    pub fn only_tightens(&self, other: &Self) -> bool {
        let mut rest = self.clone();
        rest.land.sequences.0.retain(|pattern| other.land.sequences.0.contains(pattern));
        // Anything new could be what a required layer lacks.
        if other.gate.require.is_empty() {
            rest.budgets.retain(|name, _| other.budgets.contains_key(name));
            rest.rules.retain(|rule| other.rules.contains(rule));
            // An agent's roles add up, and each can bring it a quota.
            if other.roles.is_empty() && other.budgets.values().all(|budget| budget.quotas.is_empty()) {
                (rest.roles, rest.gate.default_role) = Default::default();
            }
        }
        rest == *other
    }

    pub fn probe(&self, name: &str) -> Option<&Probe> {
        self.probes.get(&Key::outside(name).ok()?)
    }

    pub fn budget(&self, name: &Name) -> Result<&Budget> {
        self.budgets.get(name).ok_or_else(|| {
            let hint = match self.budgets.is_empty() {
                true => {
                    format!("declare `[budgets.{name}]` in {FILE_NAME}, then run `sameworld policy adopt`")
                }
                false => suggest(name.as_str(), self.budgets.keys()),
            };
            Error::not_found(format!("the policy in force has no budget `{name}`")).hint(hint)
        })
    }

    /// The quota that `agent` draws on: its own, its family's, that of its first role that has one, or [`UNASSIGNED`].
    /// Before that last comes a quota that nearly has one of these names.
    pub fn quota_of<'a>(&self, agent: &AgentId, budget: &'a Budget) -> &'a str {
        if budget.quotas.is_empty() {
            return UNASSIGNED;
        }
        let roles = [self.roles_of(agent), self.roles_nearly_of(agent)].concat();
        let names =
            [agent.as_str(), agent.family()].into_iter().chain(roles.iter().map(|(name, _)| name.as_str()));
        let near =
            |name: &str| budget.quotas.keys().find(|holder| Likeness::Ending.holds(holder.as_str(), name));
        let own = names.clone().find_map(|name| Some(budget.quotas.get_key_value(name)?.0));
        own.or_else(|| names.filter(|_| agent.is_agent()).find_map(near)).map_or(UNASSIGNED, AgentId::as_str)
    }
}
