//! The nodes that report, and those that arbitrate.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;
use sameworld_core::document::{Fields, Item};
use sameworld_core::files::{Freshness, ReadSet};
use sameworld_core::pattern::Scope;
use sameworld_core::policy::read_file_path;
use sameworld_core::{Error, Result};
use sameworld_verify::contracts::SNAPSHOT_FILE;
use sameworld_verify::evidence::Output;

use super::{Command, Edges, Node, NodeId};

/// An arbiter runs no command of the plan's, sees the whole tree and writes only its report.
const NOT_FOR_ARBITERS: [&str; 10] =
    ["run", "read", "write", "derived", "accept", "freshness", "report", "format", "strength", "confine"];

/// The command of an arbiter, and all that it may write.
pub fn read_arbiter(item: &Item, fields: &Fields) -> Result<(Command, Scope)> {
    if let Some(other) = NOT_FOR_ARBITERS.iter().find_map(|key| fields.get(key)) {
        let error = Error::input(format!("a node with `arbitrate` has no `{}`", other.key()));
        return Err(
            other.blame_key(error.hint("the arbiter only merges reports; use another node for the rest"))
        );
    }
    let wrong = |item: &Item| {
        item.blame(
            Error::input("this does not name a report")
                .hint(format!("write a path that ends in {}", Output::ENDINGS)),
        )
    };
    let read = |item: &Item| {
        item.text().map_err(|_| wrong(item))?;
        Some(read_file_path(item)?).filter(|path| Output::of_path(path).is_some()).ok_or_else(|| wrong(item))
    };
    let paths: Vec<String> = item.items().iter().map(read).collect::<Result<_>>()?;
    if paths.is_empty() {
        return Err(wrong(item));
    }
    let outputs = paths.iter().map(|path| format!("--out={path}"));
    let arguments = std::iter::once("arbitrate".to_owned()).chain(outputs).collect();
    let write = paths.iter().map(|path| format!("file:{path}").parse()).collect::<Result<_>>()?;
    Ok((Command { program: "sameworld".to_owned(), arguments, place: Some(item.place()) }, Scope(write)))
}

/// An arbiter waits for every report. With no `after`, it also waits for all that does not wait for an arbiter.
pub fn place_arbiters(fields: &[Fields], edges: &mut [Edges]) -> Result<()> {
    let with =
        |key| (0..fields.len()).filter(|&node| fields[node].get(key).is_some()).gather::<BTreeSet<_>>();
    let (arbiters, reporters) = (with("arbitrate"), with("report"));
    let downstream = with_all_below(&arbiters, edges);
    if let Some(item) =
        (&reporters & &downstream).difference(&arbiters).find_map(|&node| fields[node].get("after"))
    {
        let error = Error::input("a node with a `report` cannot come after the arbiter, which waits for it");
        return Err(
            item.blame(error.hint("remove that link; a report is made anew whenever its inputs change"))
        );
    }
    for &arbiter in &arbiters {
        let waits_for_all = fields[arbiter].get("after").is_none();
        let upstream = (0..fields.len()).filter(|node| !downstream.contains(node));
        edges[arbiter].after.extend(upstream.filter(|node| waits_for_all || reporters.contains(node)));
    }
    Ok(())
}

fn with_all_below(nodes: &BTreeSet<NodeId>, edges: &[Edges]) -> BTreeSet<NodeId> {
    let mut below: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
    for (node, own) in edges.iter().enumerate() {
        own.above().for_each(|above| below.entry(above).or_default().push(node));
    }
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(nodes.iter().copied()));
    while let Some(node) = pending.pop() {
        found.insert(node);
        pending.extend(below.remove(&node).unwrap_or_default());
    }
    found
}

/// A report is renewed when anything that it read changes, and when the contracts do.
pub fn as_reporter(mut node: Node, fields: &Fields) -> Result<Node> {
    let Some(path) = &node.reporting.report else {
        let stray = ["format", "strength"].into_iter().find_map(|key| fields.get(key));
        return stray.map_or(Ok(node), |item| {
            let error = Error::input(format!("`{}` describes a report, and this node has none", item.key()));
            Err(item.blame_key(error.hint("add `report = \"PATH\"`")))
        });
    };
    let (own, contracts) = (format!("file:{path}").parse()?, SNAPSHOT_FILE.parse()?);
    node.write.get_or_insert_default().0.push(own);
    if let Some(scope) = &mut node.reads.scope {
        scope.0.push(contracts);
    }
    let level = fields.optional("freshness", Item::parse)?.unwrap_or(Freshness::Strict);
    let derived = fields.optional("derived", Item::flag)?.unwrap_or(true);
    Ok(Node { derived, reads: ReadSet { level, ..node.reads }, ..node })
}
