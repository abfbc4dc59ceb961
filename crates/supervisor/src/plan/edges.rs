//! How a node is tied to others.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;
use sameworld_core::document::{Fields, Item};
use sameworld_core::incident::Class;
use sameworld_core::policy::read_file_path;
use sameworld_core::text::suggest;
use sameworld_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::NodeId;
use super::watch::{LAPS, MOST_REPEATS};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Edges {
    /// With its baseline, and those that hand off to it.
    pub after: BTreeSet<NodeId>,
    pub stream: Option<NodeId>,
    pub back: Option<Back>,
    pub on: Option<Trigger>,
    pub superseded_by: BTreeSet<NodeId>,
    pub baseline: Option<NodeId>,
    /// Where in the tree each of these nodes must leave a handoff for it.
    pub handoffs: Vec<(NodeId, String)>,
}

/// When the node says no, the work goes back to `to`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Back {
    pub to: NodeId,
    pub laps: u32,
}

/// The incidents that call for a node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trigger {
    pub classes: BTreeSet<Class>,
    /// Empty for any node.
    pub nodes: BTreeSet<NodeId>,
}

pub type Ids<'a> = BTreeMap<&'a str, NodeId>;

impl Edges {
    pub(super) fn read(fields: &Fields, ids: &Ids, own: NodeId) -> Result<Self> {
        let find = |item: &Item| find(item.text()?, ids).map_err(|error| item.blame(error));
        let other = |item: &Item| match find(item)? {
            id if id == own => {
                Err(item.blame(Error::input(format!("`{}` must name another node", item.key()))))
            }
            id => Ok(id),
        };
        let handoff = |entry: &Item| {
            let from = self::find(entry.key(), ids).map_err(|error| entry.blame_key(error))?;
            Ok((from, read_file_path(entry)?))
        };
        let mut edges = Self {
            after: fields.items_of("after").iter().map(find).collect::<Result<_>>()?,
            stream: fields.optional("stream", other)?,
            back: fields.optional("back", |item| read_back(item, other))?,
            on: fields.optional("on", |item| read_trigger(item, other))?,
            superseded_by: fields.items_of("superseded_by").iter().map(other).collect::<Result<_>>()?,
            baseline: fields.optional("baseline", other)?,
            handoffs: fields.entries_of("handoff")?.iter().map(handoff).collect::<Result<_>>()?,
        };
        edges.after.extend(edges.baseline.into_iter().chain(edges.handoffs.iter().map(|(from, _)| *from)));
        Ok(edges)
    }

    /// The nodes that must come before it in the plan.
    pub fn above(&self) -> impl Iterator<Item = NodeId> {
        let watched = self.on.iter().flat_map(|trigger| &trigger.nodes);
        self.after.iter().chain(&self.stream).chain(watched).copied()
    }

    pub(super) fn renumber(&mut self, new: impl Fn(NodeId) -> NodeId) {
        let watched = self.on.as_mut().map(|trigger| &mut trigger.nodes);
        for set in [&mut self.after, &mut self.superseded_by].into_iter().chain(watched) {
            *set = set.iter().copied().map(&new).collect();
        }
        let singles =
            [self.stream.as_mut(), self.baseline.as_mut(), self.back.as_mut().map(|back| &mut back.to)];
        let senders = self.handoffs.iter_mut().map(|(from, _)| from);
        singles.into_iter().flatten().chain(senders).for_each(|id| *id = new(*id));
    }

    pub(super) fn is_sound(&self, own: NodeId, count: usize) -> bool {
        let senders = self.handoffs.iter().map(|(from, _)| *from);
        let mut earlier =
            self.above().chain(self.baseline).chain(self.back.iter().map(|it| it.to)).chain(senders);
        earlier.all(|id| id < own) && self.superseded_by.iter().all(|&id| id < count)
    }
}

fn find(name: &str, ids: &Ids) -> Result<NodeId> {
    let unknown = || Error::input(format!("there is no node `{name}`")).hint(suggest(name, ids.keys()));
    ids.get(name).copied().ok_or_else(unknown)
}

/// A node's name, or a table.
fn read_back(item: &Item, find: impl Fn(&Item) -> Result<NodeId>) -> Result<Back> {
    if item.is_text() {
        return Ok(Back { to: find(item)?, laps: LAPS });
    }
    let fields = item.fields(&["to", "laps"])?;
    let laps = fields.optional("laps", |laps| laps.whole_number(1..=MOST_REPEATS))?;
    Ok(Back { to: find(fields.required("to", "\"NODE\"")?)?, laps: laps.unwrap_or(LAPS) })
}

/// Classes, or a table that also names the nodes to watch.
fn read_trigger(item: &Item, find: impl Fn(&Item) -> Result<NodeId>) -> Result<Trigger> {
    let (classes, nodes): (Vec<Class>, _) = match item.is_table() {
        true => {
            let fields = item.fields(&["incident", "node"])?;
            (fields.required("incident", "\"PLATEAU_TRIP\"")?.parse_each()?, fields.items_of("node"))
        }
        false => (item.parse_each()?, Vec::new()),
    };
    if classes.is_empty() {
        return Err(item.blame(Error::input("`on` names no incident, so this node would never run")));
    }
    let nodes = nodes.iter().map(find).collect::<Result<_>>()?;
    Ok(Trigger { classes: classes.into_iter().gather(), nodes })
}
