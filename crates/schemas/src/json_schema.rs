//! A standalone JSON Schema: its root, and each of its definitions.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::collections::Gather;
use sameworld_base::{Error, Result};

use crate::change::{Change, side_by_side, signature};
use crate::files::{Files, Node};
use crate::limits::{Work, check_name};
use crate::shape::{Builder, Comparison, Flow, Graph, ShapeId};

const ROOT: &str = "(root)";

#[derive(Debug)]
pub struct Definitions {
    graph: Graph,
    by_name: BTreeMap<String, Definition>,
}

#[derive(Debug)]
struct Definition {
    shape: ShapeId,
    used_by_root: bool,
    used: bool,
}

pub fn read<'a>(files: &Files<'a>, root: Node<'a>) -> Result<Definitions> {
    if !root.value.is_object() && !root.value.is_boolean() {
        return Err(Error::input(format!("{} is not a JSON Schema", root.path()))
            .hint("a schema is an object, `true` or `false`"));
    }
    let mut builder = Builder::new(files);
    let mut found = vec![(ROOT.to_owned(), root, builder.add(root, Flow::Standalone)?)];
    let used_by_root = files.referenced();
    for section in ["$defs", "definitions"] {
        for (name, node) in root.entries_of(section) {
            check_name(root.path(), name)?;
            let in_defs = root.get("$defs").is_some_and(|defs| defs.get(name).is_some());
            let is_taken = name == ROOT || (section != "$defs" && in_defs);
            let name = if is_taken { format!("{section}/{name}") } else { name.to_owned() };
            found.push((name, node, builder.add(node, Flow::Standalone)?));
        }
    }
    let used = files.referenced();
    let by_name = found.into_iter().map(|(name, node, shape)| {
        let id = node.identity();
        (name, Definition { shape, used_by_root: used_by_root.contains(&id), used: used.contains(&id) })
    });
    Ok(Definitions { by_name: by_name.gather(), graph: builder.finish()? })
}

impl Definitions {
    pub fn signatures(&self) -> BTreeMap<String, String> {
        let line = |definition: &Definition| signature(&self.graph.describe(definition.shape));
        self.by_name.iter().map(|(name, definition)| (name.clone(), line(definition))).gather()
    }
}

pub fn compare(old: &Definitions, new: &Definitions, work: &Work<'_>) -> Result<Vec<Change>> {
    let added = new.by_name.iter().filter(|(name, _)| !old.by_name.contains_key(*name));
    let added: BTreeSet<u128> = added.map(|(_, definition)| new.graph.digest(definition.shape)).gather();
    let anywhere = new.graph.digests();
    let mut comparison = Comparison::new(&old.graph, &new.graph, work);
    let mut changes = Vec::new();
    for (name, before, after) in side_by_side(&old.by_name, &new.by_name) {
        let Some(before) = before else {
            changes.push(Change::added(name));
            continue;
        };
        let digest = old.graph.digest(before.shape);
        match after {
            Some(after) if digest == new.graph.digest(after.shape) => {}
            Some(after) => {
                let findings = comparison.findings(before.shape, after.shape, Flow::Standalone)?;
                changes.extend(Change::all_within(name, findings));
            }
            None => {
                let (renamed, inlined) = (added.contains(&digest), before.used && anywhere.contains(&digest));
                // What the root used is judged where it was used.
                changes.push(Change::removed(name, !(renamed || inlined || before.used_by_root)));
            }
        }
    }
    Ok(changes)
}
