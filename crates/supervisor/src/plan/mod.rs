//! A plan: the nodes of a run, and what each may read and write.

mod order;
mod programs;
mod read;
mod reports;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sameworld_core::error::Place;
use sameworld_core::event::Adoption;
use sameworld_core::files::ReadSet;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::pattern::Scope;
use sameworld_core::policy::Reporting;

/// A node's index in [`Plan::nodes`].
pub type NodeId = usize;

#[derive(Clone, Debug)]
pub struct Plan {
    pub source: PathBuf,
    pub links: Vec<Link>,
    pub slots: BTreeMap<Name, u32>,
    /// Each node comes after all that it needs; apart from that, in the order of the file.
    pub nodes: Vec<Node>,
    /// The source's `sameworld.toml`, with the plan's own policy tables laid over it.
    pub policy: Adoption,
}

impl Plan {
    /// Whether `node` needs `needed`, directly or not.
    pub fn needs(&self, node: NodeId, needed: NodeId) -> bool {
        let mut is_below = vec![false; node + 1];
        for other in needed + 1..=node {
            is_below[other] = self.nodes[other].after.iter().any(|&above| above == needed || is_below[above]);
        }
        is_below[node]
    }
}

#[derive(Clone, Debug)]
pub struct Link {
    pub path: String,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: AgentId,
    pub run: Command,
    pub accept: Option<Command>,
    pub after: Vec<NodeId>,
    pub reads: ReadSet,
    /// `None` sets no limit.
    pub write: Option<Scope>,
    pub derived: bool,
    pub reporting: Reporting,
    pub is_arbiter: bool,
    /// If set, its commands can write only here and in the folders that the run gives them.
    pub confine: Option<Vec<PathBuf>>,
    pub timeout: Option<Duration>,
    pub slots: BTreeMap<Name, u32>,
}

impl Node {
    /// An arbiter reads the tree through the repository, not in its checkout.
    pub fn is_observed(&self) -> bool {
        self.reads.scope.is_none() && !self.is_arbiter
    }
}

#[derive(Clone, Debug)]
pub struct Command {
    pub program: String,
    pub arguments: Vec<String>,
    pub place: Place,
}
