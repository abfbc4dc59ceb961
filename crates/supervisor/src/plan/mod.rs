//! A plan: the nodes of a run, and what each may read and write. A run freezes it in its log.

mod edges;
mod experiment;
mod order;
mod programs;
mod read;
mod reads;
mod reports;
mod subfolder;
mod watch;

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use sameworld_core::error::Place;
use sameworld_core::event::Adoption;
use sameworld_core::files::ReadSet;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::pattern::{Pattern, Scope};
use sameworld_core::policy::Reporting;
use sameworld_core::text::suggest;
use sameworld_core::{Error, Result};
use serde::{Deserialize, Serialize};

pub use edges::{Back, Edges, Trigger};
pub use experiment::Experiment;
pub use watch::{Direction, Metric, Thresholds, Watch};

pub const MOST_NODES: usize = 10_000;

/// A node's index in [`Plan::nodes`].
pub type NodeId = usize;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub source: PathBuf,
    /// The folder of the plan file.
    pub folder: PathBuf,
    pub links: Vec<Link>,
    /// A program and its arguments, which build the dependencies in a checkout.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<String>,
    pub slots: BTreeMap<Name, u32>,
    /// What a node has unless it says otherwise.
    pub defaults: Watch,
    /// Each node comes after all that it waits for; apart from that, in the order of the file.
    pub nodes: Vec<Node>,
    /// The source's `sameworld.toml`, with the plan's own policy tables laid over it.
    pub policy: Adoption,
    /// Where it is not taken as written, for the person who starts the run.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// Nodes for a plan that had `base` nodes when they were read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extension {
    pub base: usize,
    pub nodes: Vec<Node>,
}

impl Extension {
    /// Whether every edge leads to a node, as it does unless a log was tampered with.
    pub fn is_sound(&self) -> bool {
        are_sound(&self.nodes, self.base)
    }
}

fn are_sound(nodes: &[Node], base: usize) -> bool {
    nodes.iter().zip(base..).all(|(node, id)| node.edges.is_sound(id, base + nodes.len()))
}

impl Plan {
    /// Whether `node` needs `needed`, directly or not.
    pub fn needs(&self, node: NodeId, needed: NodeId) -> bool {
        needs(|node| &self.nodes[node].edges.after, node, needed)
    }

    pub fn find(&self, name: &str) -> Result<NodeId> {
        let names = || self.nodes.iter().map(|node| node.name.as_str());
        let unknown = || Error::not_found(format!("there is no node `{name}`")).hint(suggest(name, names()));
        names().position(|known| known == name).ok_or_else(unknown)
    }

    pub fn extend(&mut self, Extension { base, mut nodes }: Extension) {
        let shift = self.nodes.len().saturating_sub(base);
        nodes.iter_mut().for_each(|node| node.edges.renumber(|id| if id < base { id } else { id + shift }));
        self.nodes.extend(nodes);
        let names = |ids: Vec<NodeId>| ids.into_iter().map(|id| self.nodes[id].name.clone()).collect();
        let all = Vec::from_iter(left_out(&self.nodes).map(names));
        self.nodes.iter_mut().zip(all).for_each(|(node, names)| node.reads.except_from = names);
    }

    pub fn is_sound(&self) -> bool {
        are_sound(&self.nodes, 0)
    }
}

/// For each node, those whose work is no input of its own.
///
/// No node depends on what is derived from itself, whatever its `read` says: that would never settle.
/// With no `read`, the only derived outputs that it depends on are those of its `after`.
/// Nor does it depend on the nodes that stream from it, directly or not, or on the later results of its own source:
/// neither may hold the other up.
fn left_out(nodes: &[impl Borrow<Node>]) -> impl Iterator<Item = Vec<NodeId>> {
    let node = |id: NodeId| nodes[id].borrow();
    let derived: Vec<NodeId> = (0..nodes.len()).filter(|&other| node(other).derived).collect();
    let streams: Vec<(NodeId, NodeId)> =
        (0..nodes.len()).filter_map(|other| Some((node(other).edges.stream?, other))).collect();
    (0..nodes.len()).map(move |id| {
        let mut is_below = vec![false; derived.last().map_or(0, |last| last + 1)];
        for other in (id..is_below.len()).take_while(|_| node(id).reads.scope.is_some()) {
            is_below[other] = other == id || node(other).edges.after.iter().any(|&it| is_below[it]);
        }
        let is_left_out = |other: &NodeId| match node(id).reads.scope {
            Some(_) => is_below[*other],
            None => !node(id).edges.after.contains(other),
        };
        // A source comes before its followers.
        let mut followers = BTreeSet::new();
        for &(source, follower) in &streams {
            if source == id || followers.contains(&source) {
                followers.insert(follower);
            }
        }
        derived.iter().copied().filter(is_left_out).chain(followers).chain(node(id).edges.stream).collect()
    })
}

fn needs<'a>(after: impl Fn(NodeId) -> &'a BTreeSet<NodeId>, node: NodeId, needed: NodeId) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![node]);
    while let Some(next) = pending.pop() {
        if after(next).contains(&needed) {
            return true;
        }
        pending.extend(after(next).iter().filter(|&&above| seen.insert(above)));
    }
    false
}

/// A path of the source of which checkouts get a private copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub path: String,
    #[serde(skip)]
    pub place: Option<Place>,
}

/// One command of a plan, with what it needs, may touch and must leave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub name: AgentId,
    pub run: Command,
    pub accept: Option<Command>,
    /// Its `accept` need hold only when it lands.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_accepted_once: bool,
    pub edges: Edges,
    pub reads: ReadSet,
    /// The patterns of its `read` that only files yet to be made can match.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub awaited_reads: Vec<Pattern>,
    /// `None` sets no limit.
    pub write: Option<Scope>,
    /// What it must leave in the tree.
    pub outputs: Vec<String>,
    /// Ignored paths of the source, tracked by hash.
    pub inputs: Vec<Link>,
    /// What it leaves for the nodes after it outside git, tracked by hash.
    pub artifacts: Vec<String>,
    pub derived: bool,
    pub reporting: Reporting,
    pub is_arbiter: bool,
    /// Its output says how results are measured, not how they are made.
    pub is_protocol: bool,
    pub experiment: Option<Experiment>,
    pub watch: Watch,
    /// How many nodes it may add to the run.
    pub proposes: u32,
    /// If set, its commands can write only here and in the folders that the run gives them.
    pub confine: Option<Vec<PathBuf>>,
    pub timeout: Option<Duration>,
    pub slots: BTreeMap<Name, u32>,
}

impl Node {
    /// What must still pass on the final tree, and where the run lands.
    pub fn lasting_accept(&self) -> Option<&Command> {
        self.accept.as_ref().filter(|_| !self.is_accepted_once)
    }

    /// An arbiter reads the tree through the repository, not in its checkout.
    pub fn is_observed(&self) -> bool {
        self.reads.scope.is_none() && !self.is_arbiter
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub program: String,
    pub arguments: Vec<String>,
    #[serde(skip)]
    pub place: Option<Place>,
}

/// In the paths that a streaming node leaves, the step of what it was given.
const STEP: &str = "{step}";

pub fn at_step(path: &str, step: Option<u64>) -> String {
    step.map_or_else(|| path.to_owned(), |step| path.replace(STEP, &step.to_string()))
}

fn blame(place: Option<&Place>, error: Error) -> Error {
    place.into_iter().cloned().fold(error, Error::at)
}
