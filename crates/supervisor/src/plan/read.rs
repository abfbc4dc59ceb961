//! Reads a plan file, and refuses a wrong one before anything runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sameworld_core::collections::Gather;
use sameworld_core::document::{Document, Fields, Item};
use sameworld_core::event::Adoption;
use sameworld_core::files::ReadSet;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::pattern::{Scope, link_path};
use sameworld_core::policy::{self, Policy, Reporting};
use sameworld_core::text::digest;
use sameworld_core::{Error, Result};
use sameworld_engine::policy::{FirstPolicy, require_no_misnamed_policy};
use sameworld_engine::{Site, read_document};
use sameworld_git::cannot;

use super::edges::{Edges, Ids};
use super::experiment::{Experiment, read_output};
use super::order::dependency_order;
use super::programs::read_command;
use super::reports::{as_reporter, place_arbiters, read_arbiter};
use super::watch::require_metrics;
use super::{Extension, Link, MOST_NODES, Node, NodeId, Plan, Watch, left_out, needs};

const MOST_SLOTS: u32 = 256;
/// Each node lists the derived and streaming nodes that it does not depend on, in memory and in the log.
const MOST_LEFT_OUT: usize = 4_000_000;
/// The slot that every node takes one of, unless it says otherwise.
const CPU: &str = "cpu";
/// Agents mostly wait for a model, so this does not follow the number of cores.
const DEFAULT_CPU_SLOTS: u32 = 8;
const NODE_KEYS: [&str; 33] = [
    "run",
    "after",
    "stream",
    "back",
    "on",
    "superseded_by",
    "handoff",
    "read",
    "write",
    "outputs",
    "inputs",
    "artifacts",
    "derived",
    "accept",
    "recheck",
    "timeout",
    "slots",
    "freshness",
    "report",
    "format",
    "strength",
    "arbitrate",
    "confine",
    "tick",
    "metrics",
    "metric",
    "thresholds",
    "manifest",
    "baseline",
    "data",
    "split",
    "protocol",
    "proposes",
];
const NOT_FOR_STREAMS: [&str; 6] = ["derived", "report", "arbitrate", "back", "on", "metrics"];
const NOT_FOR_ADDED: [&str; 3] = ["report", "arbitrate", "handoff"];

const UNCOMMITTED: &str = "the committed sameworld.toml applies, not its edit; a person can commit that, or run `sameworld policy adopt`";

impl Plan {
    pub fn load(file: &Path) -> Result<Self> {
        let text = read_document(file)?;
        let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        Self::parse(&file.to_string_lossy(), &text, &folder.canonicalize().map_err(cannot("open", folder))?)
    }

    pub fn parse(file: &str, text: &str, plan_dir: &Path) -> Result<Self> {
        let document = Document::parse(file, text)?;
        let root = document.root().fields(&[&["run", "nodes"], &policy::TABLES[..]].concat())?;
        let run = root.optional("run", |run| {
            run.fields(&["source", "slots", "link", "setup", "tick", "metric", "thresholds"])
        })?;
        let setting = |key| run.as_ref().and_then(|run| run.get(key));

        let source = setting("source").map_or(Ok(plan_dir.to_owned()), |item| read_source(item, plan_dir))?;
        let links = setting("link").map(Item::items).unwrap_or_default();
        let setup = setting("setup").map(|item| read_command(item, plan_dir, false)).transpose()?;
        let mut slots = cpu_slots(DEFAULT_CPU_SLOTS)?;
        for entry in setting("slots").map(Item::entries).transpose()?.unwrap_or_default() {
            slots.insert(entry.parse_key()?, entry.whole_number(1..=MOST_SLOTS)?);
        }
        let inherited = FirstPolicy::find(&source, Site::policy_file_above(&source).as_deref())?;
        if inherited.is_none() {
            require_no_misnamed_policy(&source)?;
        }
        let warnings =
            inherited.iter().filter(|first| first.passes_over_edit).map(|_| UNCOMMITTED.to_owned()).collect();
        let of_file = inherited.as_ref().map(|first| first.adoption.clone());
        let (inherited, tightened) =
            inherited.map(|first| (first.adoption.policy, first.tightened)).unwrap_or_default();
        let policy = Policy::overlaid_with(inherited, &root)?;
        // What only tightens the committed file may still add to the plan's own roles, or meet its `require`.
        if let Some(Ok(committed)) = tightened.map(|committed| committed.overlaid_with(&root))
            && !policy.only_tightens(&committed)
        {
            let error =
                Error::input(format!("the uncommitted edit of {} could loosen {file}", policy::FILE_NAME));
            return Err(error.hint("a person can commit that edit, or take it back"));
        }
        let name = file.rsplit('/').next().unwrap_or(file).to_owned();
        let mut plan = Self {
            folder: plan_dir.to_owned(),
            links: read_links(&links, &source)?,
            setup: setup.map(|it| [vec![it.program], it.arguments].concat()).unwrap_or_default(),
            defaults: run.as_ref().map_or(Ok(Watch::default()), |run| Watch::default().overlaid_with(run))?,
            nodes: Vec::new(),
            policy: Adoption { file: name, digest: digest(&[text]), policy, origin: None, path: None },
            warnings,
            source,
            slots,
        };
        let nodes = plan.read_nodes(&document, &root.entries_of("nodes")?)?;
        plan.extend(Extension { base: 0, nodes });
        plan.require_paths_from_source(of_file.as_ref())?;
        let may_have_metrics =
            plan.nodes.iter().any(|node| node.watch.metrics.is_some() || node.proposes > 0);
        run.iter().try_for_each(|run| require_metrics(run, may_have_metrics))?;
        Ok(plan)
    }
}

fn read_source(item: &Item, plan_dir: &Path) -> Result<PathBuf> {
    let written = item.text()?;
    plan_dir.join(written).canonicalize().ok().filter(|source| source.is_dir()).ok_or_else(|| {
        let error = Error::input(format!("the source `{written}` is not a folder"));
        item.blame(error.hint("name a git repository or a plain folder, relative to the plan"))
    })
}

fn read_links(items: &[Item], source: &Path) -> Result<Vec<Link>> {
    items.iter().map(|item| read_link(item, source)).collect()
}

fn read_link(item: &Item, source: &Path) -> Result<Link> {
    let path = link_path(item.text()?).map_err(|error| item.blame(error))?;
    if !source.join(&path).exists() {
        let error = Error::input(format!("the source has no `{path}` to link"));
        return Err(
            item.blame(error.hint("name an ignored folder such as .venv, and create it before the run"))
        );
    }
    Ok(Link { path, place: Some(item.place()) })
}

impl Plan {
    /// The nodes of `tables`, numbered to follow those that the plan has.
    fn read_nodes(&self, document: &Document, tables: &[Item]) -> Result<Vec<Node>> {
        let base = self.nodes.len();
        if tables.is_empty() || base + tables.len() > MOST_NODES {
            let message =
                format!("a plan has 1 to {MOST_NODES} nodes, and this one has {}", base + tables.len());
            let hint = "a node is a table `[nodes.NAME]` with `run = [\"PROGRAM\"]`";
            return Err(document.root().blame(Error::input(message).hint(hint)));
        }
        let names = tables.iter().map(|table| table.parse_key::<Name>().and_then(|_| table.parse_key()));
        let names: Vec<AgentId> = names.collect::<Result<_>>()?;
        let all_names =
            Vec::from_iter(self.nodes.iter().map(|node| &node.name).chain(&names).map(AgentId::as_str));
        let ids: Ids = all_names.iter().copied().zip(0..).gather();
        let fields = tables.iter().map(|table| table.fields(&NODE_KEYS)).collect::<Result<Vec<_>>>()?;
        let own_edges = fields.iter().zip(base..).map(|(fields, id)| Edges::read(fields, &ids, id));
        let earlier_edges = self.nodes.iter().map(|node| Ok(node.edges.clone()));
        let mut edges = earlier_edges.chain(own_edges).collect::<Result<Vec<_>>>()?;
        place_arbiters(&fields, &mut edges[base..])?;

        let above: Vec<BTreeSet<NodeId>> = edges.iter().map(|edges| edges.above().collect()).collect();
        let order = dependency_order(&above).map_err(|cycle| {
            let path: Vec<&str> = cycle.iter().chain(cycle.first()).map(|&node| all_names[node]).collect();
            let error = Error::input(format!("`after` goes in a cycle: {}", path.join(" needs ")));
            let item = cycle.first().and_then(|&node| fields[node - base].get("after").cloned());
            let hint = "remove one of these links; for a loop, use `back`";
            item.unwrap_or_else(|| document.root()).blame(error.hint(hint))
        })?;
        let new_id: BTreeMap<NodeId, NodeId> = order.iter().copied().zip(0..).gather();

        let mut nodes: Vec<Node> = Vec::with_capacity(tables.len());
        for &id in &order[base..] {
            let (fields, mut own) = (&fields[id - base], edges[id].clone());
            if let Some((back, item)) = own.back.as_ref().zip(fields.get("back"))
                && !needs(|node| &edges[node].after, id, back.to)
            {
                let error = Error::input("a back edge leads to a node that this one needs");
                return Err(item.blame(error.hint(format!("add {} to `after`", all_names[back.to]))));
            }
            own.renumber(|id| new_id[&id]);
            let baseline = own.baseline.and_then(|id| self.nodes.get(id).or_else(|| nodes.get(id - base)));
            let node = self.read_node(names[id - base].clone(), fields, own, baseline)?;
            nodes.push(node);
        }
        self.require_room_for(&nodes).map(|()| nodes).map_err(|error| document.root().blame(error))
    }

    fn require_room_for(&self, more: &[Node]) -> Result<()> {
        let (nodes, mut pairs) = (Vec::from_iter(self.nodes.iter().chain(more)), 0);
        for others in left_out(&nodes) {
            pairs += others.len();
            if pairs > MOST_LEFT_OUT {
                let message = format!(
                    "a plan has at most {MOST_LEFT_OUT} pairs of a node and a derived or streaming node that it does not depend on"
                );
                return Err(Error::input(message).hint("give its nodes a `read`, or split the plan"));
            }
        }
        Ok(())
    }

    fn read_node(
        &self,
        name: AgentId,
        fields: &Fields,
        edges: Edges,
        baseline: Option<&Node>,
    ) -> Result<Node> {
        let plan_dir = &self.folder;
        if let Some(item) = fields.get("stream").and(NOT_FOR_STREAMS.iter().find_map(|key| fields.get(key))) {
            let error = Error::input(format!("a node with `stream` has no `{}`", item.key()));
            return Err(item.blame_key(error.hint("its results add up; give the rest to a node after it")));
        }
        let arbiter = fields.optional("arbitrate", |item| read_arbiter(item, fields))?;
        let is_arbiter = arbiter.is_some();
        let (run, write) = match arbiter {
            Some((run, outputs)) => (run, Some(outputs)),
            None => (
                read_command(
                    fields.required("run", "[\"python3\", \"agent.py\"]")?,
                    plan_dir,
                    !self.setup.is_empty(),
                )?,
                fields.optional("write", Item::scope)?,
            ),
        };
        if let Some(item) = fields.get("recheck").filter(|_| fields.get("accept").is_none()) {
            let error = Error::input("`recheck` is about a node's `accept`, and this one has none");
            return Err(item.blame_key(error.hint("remove it, or add `accept = [\"PROGRAM\"]`")));
        }
        let level = self.policy.policy.gate.freshness.filter(|_| !is_arbiter).unwrap_or_default();
        let outputs =
            |key| fields.items_of(key).iter().map(|item| read_output(item, fields)).collect::<Result<_>>();
        let scope = fields.optional("read", Item::scope)?;
        let watch = self.defaults.overlaid_with(fields)?;
        require_metrics(fields, watch.metrics.is_some())?;
        let node = Node {
            name,
            run,
            accept: fields.optional("accept", |item| read_command(item, plan_dir, !self.setup.is_empty()))?,
            is_accepted_once: !fields.optional("recheck", Item::flag)?.unwrap_or(true),
            edges,
            awaited_reads: scope.iter().flat_map(Scope::files).cloned().collect(),
            reads: ReadSet {
                scope,
                level: fields.optional("freshness", Item::parse)?.unwrap_or(level),
                ..ReadSet::default()
            },
            write,
            outputs: outputs("outputs")?,
            inputs: read_links(&fields.items_of("inputs"), &self.source)?,
            artifacts: outputs("artifacts")?,
            derived: fields.optional("derived", Item::flag)?.unwrap_or(is_arbiter),
            reporting: Reporting::read(fields)?,
            is_arbiter,
            is_protocol: fields.optional("protocol", Item::flag)?.unwrap_or(false),
            experiment: Experiment::read(fields, baseline)?,
            watch,
            proposes: fields
                .optional("proposes", |item| item.whole_number(0..=MOST_NODES as u32))?
                .unwrap_or(0),
            confine: fields.optional("confine", |item| read_confinement(item, plan_dir))?.flatten(),
            timeout: fields.optional("timeout", Item::duration)?,
            slots: read_slots(fields, &self.slots)?,
        };
        as_reporter(node, fields)
    }

    /// More nodes for a run of this plan, which must be as sound as its own.
    pub fn read_extension(&self, file: &str, text: &str) -> Result<Extension> {
        let document = Document::parse(file, text)?;
        let tables = document.root().fields(&["nodes"])?.entries_of("nodes")?;
        let taken: BTreeSet<&str> = self.nodes.iter().map(|node| node.name.as_str()).collect();
        for table in &tables {
            if taken.contains(table.key()) {
                let error = Error::input(format!("the run has a node `{}` already", table.key()));
                return Err(
                    table.blame_key(error.hint("choose another name, or `sameworld reopen` that node"))
                );
            }
            let fields = table.fields(&NODE_KEYS)?;
            if let Some(item) = NOT_FOR_ADDED.iter().find_map(|key| fields.get(key)) {
                let error =
                    Error::input(format!("a node that is added during a run has no `{}`", item.key()));
                return Err(
                    item.blame_key(error.hint("it would change what other nodes owe; put it in the plan"))
                );
            }
        }
        Ok(Extension { base: self.nodes.len(), nodes: self.read_nodes(&document, &tables)? })
    }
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
    sameworld_sandbox::confined(&folders, || ()).map_err(|error| item.blame(error))?;
    Ok(Some(folders))
}

fn cpu_slots(count: u32) -> Result<BTreeMap<Name, u32>> {
    Ok([(CPU.parse()?, count)].into_iter().gather())
}

fn read_slots(fields: &Fields, available: &BTreeMap<Name, u32>) -> Result<BTreeMap<Name, u32>> {
    let mut needed = cpu_slots(1)?;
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
