//! Reads a plan file, and refuses a wrong one before anything runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sameworld_core::document::{Document, Fields, Item};
use sameworld_core::event::Adoption;
use sameworld_core::files::{Freshness, ReadSet};
use sameworld_core::names::{AgentId, Name};
use sameworld_core::pattern::{Scope, link_path};
use sameworld_core::policy::{self, Policy, Reporting};
use sameworld_core::text::{digest, suggest};
use sameworld_core::{Error, Result};
use sameworld_engine::{Site, read_document};
use sameworld_repo::cannot;

use super::order::dependency_order;
use super::programs::read_command;
use super::reports::{as_reporter, place_arbiters, read_arbiter};
use super::{Link, Node, NodeId, Plan};

const NODES: usize = 10_000;
const MOST_SLOTS: u32 = 256;
/// The slot that every node takes one of, unless it says otherwise.
const CPU: &str = "cpu";
/// Agents mostly wait for a model, so this does not follow the number of cores.
const DEFAULT_CPU_SLOTS: u32 = 8;
const NODE_KEYS: [&str; 14] = [
    "run",
    "after",
    "read",
    "write",
    "derived",
    "accept",
    "timeout",
    "slots",
    "freshness",
    "report",
    "format",
    "strength",
    "arbitrate",
    "confine",
];

impl Plan {
    pub fn load(file: &Path) -> Result<Self> {
        let text = read_document(file)?;
        let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        Self::parse(&file.to_string_lossy(), &text, &folder.canonicalize().map_err(cannot("open", folder))?)
    }

    pub fn parse(file: &str, text: &str, plan_dir: &Path) -> Result<Self> {
        let document = Document::parse(file, text)?;
        let root = document.root().fields(&[&["run", "nodes"], &policy::TABLES[..]].concat())?;
        let run = root.optional("run", |run| run.fields(&["source", "slots", "link"]))?;
        let setting = |key| run.as_ref().and_then(|run| run.get(key));

        let source = setting("source").map_or(Ok(plan_dir.to_owned()), |item| read_source(item, plan_dir))?;
        let links = setting("link").map(Item::items).unwrap_or_default();
        let mut slots = BTreeMap::from([(CPU.parse()?, DEFAULT_CPU_SLOTS)]);
        for entry in setting("slots").map(Item::entries).transpose()?.unwrap_or_default() {
            slots.insert(entry.parse_key()?, entry.whole_number(1..=MOST_SLOTS)?);
        }
        let inherited =
            Site::policy_file_above(&source).map(|file| sameworld_engine::policy::load(&file)).transpose()?;
        let policy =
            inherited.map_or_else(Policy::default, |adoption| adoption.policy).overlaid_with(&root)?;
        let level = policy.gate.freshness.unwrap_or_default();
        let name = file.rsplit('/').next().unwrap_or(file).to_owned();
        Ok(Self {
            nodes: read_nodes(&document, &root, &slots, level, plan_dir)?,
            links: links.iter().map(|item| read_link(item, &source)).collect::<Result<_>>()?,
            policy: Adoption { file: name, digest: digest(&[text]), policy },
            source,
            slots,
        })
    }
}

fn read_source(item: &Item, plan_dir: &Path) -> Result<PathBuf> {
    let written = item.text()?;
    plan_dir.join(written).canonicalize().ok().filter(|source| source.is_dir()).ok_or_else(|| {
        let error = Error::input(format!("the source `{written}` is not a folder"));
        item.blame(error.hint("name a git repository or a plain folder, relative to the plan"))
    })
}

fn read_link(item: &Item, source: &Path) -> Result<Link> {
    let path = link_path(item.text()?).map_err(|error| item.blame(error))?;
    if !source.join(&path).exists() {
        let error = Error::input(format!("the source has no `{path}` to link"));
        return Err(
            item.blame(error.hint("name an ignored folder such as .venv, and create it before the run"))
        );
    }
    Ok(Link { path, place: item.place() })
}

fn read_nodes(
    document: &Document,
    root: &Fields,
    slots: &BTreeMap<Name, u32>,
    level: Freshness,
    plan_dir: &Path,
) -> Result<Vec<Node>> {
    let tables = root.entries_of("nodes")?;
    if !(1..=NODES).contains(&tables.len()) {
        let error = Error::input(format!("a plan has 1 to {NODES} nodes, and this one has {}", tables.len()));
        return Err(document
            .root()
            .blame(error.hint("a node is a table `[nodes.NAME]` with `run = [\"PROGRAM\"]`")));
    }
    let names = tables.iter().map(|table| table.parse_key::<Name>().and_then(|_| table.parse_key()));
    let names: Vec<AgentId> = names.collect::<Result<_>>()?;
    let ids: BTreeMap<&str, NodeId> = names.iter().map(AgentId::as_str).zip(0..).collect();
    let fields = tables.iter().map(|table| table.fields(&NODE_KEYS)).collect::<Result<Vec<_>>>()?;
    let mut after = fields.iter().map(|fields| read_after(fields, &ids)).collect::<Result<Vec<_>>>()?;
    place_arbiters(&fields, &mut after)?;

    let order = dependency_order(&after).map_err(|cycle| {
        let path: Vec<&str> = cycle.iter().chain(cycle.first()).map(|&node| names[node].as_str()).collect();
        let error = Error::input(format!("`after` goes in a cycle: {}", path.join(" needs ")));
        let item = cycle.first().and_then(|&node| fields[node].get("after").cloned());
        item.unwrap_or_else(|| document.root()).blame(error.hint("remove one of these links"))
    })?;
    let new_id: BTreeMap<NodeId, NodeId> = order.iter().copied().zip(0..).collect();

    let read_node = |&id: &NodeId| {
        let fields = &fields[id];
        let arbiter = fields.optional("arbitrate", |item| read_arbiter(item, fields))?;
        let is_arbiter = arbiter.is_some();
        let (run, write) = match arbiter {
            Some((run, outputs)) => (run, Some(outputs)),
            None => (
                read_command(fields.required("run", "[\"python3\", \"agent.py\"]")?, plan_dir)?,
                fields.optional("write", Item::parse_each)?.map(Scope),
            ),
        };
        let level = if is_arbiter { Freshness::Strict } else { level };
        let node = Node {
            name: names[id].clone(),
            run,
            accept: fields.optional("accept", |item| read_command(item, plan_dir))?,
            after: after[id].iter().map(|needed| new_id[needed]).collect(),
            reads: ReadSet {
                scope: fields.optional("read", Item::parse_each)?.map(Scope),
                level: fields.optional("freshness", Item::parse)?.unwrap_or(level),
                ..ReadSet::default()
            },
            write,
            derived: fields.optional("derived", Item::flag)?.unwrap_or(is_arbiter),
            reporting: Reporting::read(fields)?,
            is_arbiter,
            confine: fields.optional("confine", |item| read_confinement(item, plan_dir))?.flatten(),
            timeout: fields.optional("timeout", Item::duration)?,
            slots: read_slots(fields, slots)?,
        };
        as_reporter(node, fields)
    };
    order.iter().map(read_node).collect::<Result<_>>().map(leave_out_derived_outputs)
}

/// No node depends on what is derived from itself, whatever its `read` says: that would never settle.
/// With no `read`, the only derived outputs that it depends on are those of its `after`.
fn leave_out_derived_outputs(mut nodes: Vec<Node>) -> Vec<Node> {
    for id in 0..nodes.len() {
        let mut is_below: Vec<bool> = Vec::with_capacity(nodes.len());
        for (other, node) in nodes.iter().enumerate() {
            is_below.push(other == id || node.after.iter().any(|&needed| is_below[needed]));
        }
        let is_left_out = |other: &NodeId| match nodes[id].reads.scope {
            Some(_) => is_below[*other],
            None => !nodes[id].after.contains(other),
        };
        let derived = (0..nodes.len()).filter(|&other| nodes[other].derived);
        nodes[id].reads.except_from =
            derived.filter(is_left_out).map(|other| nodes[other].name.clone()).collect();
    }
    nodes
}

fn read_after(fields: &Fields, ids: &BTreeMap<&str, NodeId>) -> Result<BTreeSet<NodeId>> {
    let find = |item: &Item| {
        let name = item.text()?;
        let unknown =
            || item.blame(Error::input(format!("there is no node `{name}`")).hint(suggest(name, ids.keys())));
        ids.get(name).copied().ok_or_else(unknown)
    };
    fields.items_of("after").iter().map(find).collect()
}

/// `true`, `false`, or more folders to write in.
fn read_confinement(item: &Item, plan_dir: &Path) -> Result<Option<Vec<PathBuf>>> {
    let folder = |item: &Item| {
        let written = item.text().map_err(|error| error.hint("write true, or a list of folders"))?;
        let in_home =
            written.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        let missing =
            || item.blame(Error::input(format!("there is no `{written}`")).hint("create it before the run"));
        in_home.unwrap_or_else(|| plan_dir.join(written)).canonicalize().map_err(|_| missing())
    };
    let folders = match item.flag() {
        Ok(false) => return Ok(None),
        Ok(true) => Vec::new(),
        Err(_) => item.items().iter().map(folder).collect::<Result<_>>()?,
    };
    sameworld_repo::confined(&folders, || ()).map_err(|error| item.blame(error))?;
    Ok(Some(folders))
}

fn read_slots(fields: &Fields, available: &BTreeMap<Name, u32>) -> Result<BTreeMap<Name, u32>> {
    let mut needed = BTreeMap::from([(CPU.parse()?, 1)]);
    for entry in fields.entries_of("slots")? {
        let name: Name = entry.parse_key()?;
        let Some(&most) = available.get(&name) else {
            let error = Error::input(format!("there is no slot `{name}`"));
            return Err(
                entry.blame_key(error.hint(format!("declare it under [run]: slots = {{ {name} = 1 }}")))
            );
        };
        needed.insert(name, entry.whole_number(0..=most)?);
    }
    Ok(needed)
}
