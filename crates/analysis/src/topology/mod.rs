//! Who shares what, and where checking two parties at a time is not enough.

mod overlap;
mod shape;

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::{Gather, Sort};
use sameworld_core::names::Name;
use sameworld_core::pattern::{ResourcePattern, Scope};
use sameworld_core::policy::{Policy, Role};
use sameworld_core::rules::{Mention, Program};
use sameworld_core::state::budgets::UNASSIGNED;
use sameworld_core::{Error, Result};
use serde::Serialize;

use crate::limits::{CROSSINGS, LISTED, PARTIES, WILDCARD_PATTERNS};
pub use overlap::Region;

/// A role, a node or an agent.
#[derive(Clone, Debug, Default)]
pub struct Party {
    pub name: String,
    /// `None` is not declared, and so taken as every file; for writes, every fact too.
    pub reads: Option<Vec<Region>>,
    pub writes: Option<Vec<Region>>,
    /// Earlier parties that it waits for.
    pub after: Vec<usize>,
    /// It runs again whenever what it read changes.
    pub derived: bool,
}

/// The answer of `analyze topology`.
#[derive(Debug, Default, Serialize)]
pub struct TopologyReport {
    pub parties: Vec<String>,
    /// Those whose reads or writes are not declared, and are taken to be everything.
    pub undeclared: Vec<String>,
    pub shared: Vec<Shared>,
    pub acyclic: bool,
    /// 1 for a tree.
    pub width: usize,
    /// The overlaps that lie on no cycle.
    pub tree: Vec<Overlap>,
    pub cycles: Vec<Cycle>,
    pub spanning_rules: Vec<Spanning>,
    pub spanning_budgets: Vec<Spanning>,
    /// Several unordered writers, and no rule.
    pub unguarded: Vec<Shared>,
    /// These three are for plans.
    pub parallel: Vec<[String; 2]>,
    pub rerun: Vec<Overlap>,
    pub order_dependent: Vec<Overlap>,
    /// Entries of these lists past the limit.
    pub omitted: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Shared {
    pub resource: String,
    pub writers: Vec<String>,
    pub readers: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Overlap {
    pub parties: [String; 2],
    pub resources: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Cycle {
    pub parties: Vec<String>,
    /// An upper bound on how many must be checked together.
    pub width: usize,
    pub ring: Vec<Overlap>,
}

#[derive(Debug, Serialize)]
pub struct Spanning {
    pub name: String,
    pub parties: Vec<String>,
}

impl TopologyReport {
    pub fn has_findings(&self) -> bool {
        !(self.acyclic && self.unguarded.is_empty() && self.order_dependent.is_empty())
    }
}

pub fn regions(scope: &Scope) -> Vec<Region> {
    scope.0.iter().map(Region::from).collect()
}

pub fn roles(policy: &Policy) -> Vec<Party> {
    let party = |(name, role): (&Name, &Role)| {
        let writes = role.write.as_ref().map(regions);
        Party { name: name.to_string(), reads: Some(Vec::new()), writes, ..Party::default() }
    };
    policy.roles.iter().map(party).collect()
}

/// A key of which nothing is known in advance mostly comes from a pattern in the same rule, and is left out.
pub(crate) fn mentions(program: &Program) -> impl Iterator<Item = &Mention> {
    let is_known = |mention: &&Mention| !matches!(mention, Mention::Computed(start) if start.is_empty());
    program.mentions().iter().filter(is_known)
}

/// The rules, networks and quantities that tie facts together, as parties that only read.
fn ties(policy: &Policy) -> Result<Vec<Party>> {
    let mut ties = Vec::new();
    let mut add = |name, reads| {
        ties.push(Party { name, reads: Some(reads), writes: Some(Vec::new()), ..Party::default() })
    };
    for rule in &policy.rules {
        let program = Program::parse(&rule.require)?;
        add(format!("rule:{}", rule.name), mentions(&program).map(Region::from).collect());
    }
    for (name, network) in &policy.coherence {
        add(format!("coherence:{name}"), vec![Region::facts_under(&network.prefix)]);
    }
    for (name, quantity) in &policy.quantities {
        add(format!("quantity:{name}"), quantity.facts.keys().map(Region::from).collect());
    }
    Ok(ties)
}

/// A resource, or resources that the same parties use in the same way.
#[derive(Default)]
struct Atom {
    name: String,
    writers: BTreeSet<usize>,
    readers: BTreeSet<usize>,
}

/// Cuts overlapping regions into atoms, by a sample of each region and of each overlap of two.
fn atoms(parties: &[Party]) -> Result<Vec<Atom>> {
    let (files, facts) = (Region::from(&"**".parse::<ResourcePattern>()?), Region::facts_under(""));
    let (everything, mut users) = ([files, facts], BTreeMap::<&Region, Atom>::new());
    for (index, party) in parties.iter().enumerate() {
        for region in party.reads.as_deref().unwrap_or(&everything[..1]) {
            users.entry(region).or_default().readers.insert(index);
        }
        for region in party.writes.as_deref().unwrap_or(&everything) {
            users.entry(region).or_default().writers.insert(index);
        }
    }
    let wide: Vec<&Region> = users.keys().copied().filter(|region| !region.is_single()).collect();
    if wide.len() > WILDCARD_PATTERNS {
        return Err(Error::input(format!("there are more than {WILDCARD_PATTERNS} different patterns")));
    }
    let mut samples = BTreeMap::<String, (String, Vec<&Region>)>::new();
    for &region in users.keys() {
        for sample in region.samples() {
            samples.entry(sample).or_insert((region.name.clone(), Vec::new())).1.push(region);
        }
    }
    let most = samples.len() + CROSSINGS;
    for (index, a) in wide.iter().enumerate() {
        if samples.len() > most {
            return Err(Error::input(format!("more than {CROSSINGS} pairs of patterns overlap in part")));
        }
        for b in &wide[..index] {
            let is_inside = |a: &Region, b: &Region| a.samples().any(|sample| b.holds(&sample));
            if let Some(sample) = a.shared_with(b).filter(|_| !is_inside(a, b) && !is_inside(b, a)) {
                samples.entry(sample).or_insert((format!("{} ∩ {}", b.name, a.name), Vec::new()));
            }
        }
    }
    let mut atoms = Vec::new();
    for (sample, (name, own)) in samples {
        let mut atom = Atom { name, ..Atom::default() };
        for region in own.into_iter().chain(wide.iter().copied().filter(|region| region.holds(&sample))) {
            atom.writers.extend(&users[region].writers);
            atom.readers.extend(&users[region].readers);
        }
        atom.readers = atom.readers.difference(&atom.writers).copied().gather();
        atoms.push(atom);
    }
    atoms.retain(|atom| atom.writers.len() + atom.readers.len() > 1);
    atoms.sort_with(|a, b| (&a.name, &a.writers, &a.readers).cmp(&(&b.name, &b.writers, &b.readers)));
    atoms.dedup_by(|a, b| (&a.name, &a.writers, &a.readers) == (&b.name, &b.writers, &b.readers));
    Ok(atoms)
}

/// The parties, and the resources that two or more of them use.
struct Sharing {
    /// The rules come after the `actors`, as parties that only read.
    parties: Vec<Party>,
    actors: usize,
    atoms: Vec<Atom>,
    /// For each party, all that it waits for.
    above: Vec<BTreeSet<usize>>,
}

pub fn check(mut parties: Vec<Party>, policy: &Policy, is_plan: bool) -> Result<TopologyReport> {
    let actors = parties.len();
    parties.extend(ties(policy)?);
    if parties.len() > PARTIES {
        return Err(Error::input(format!("there are more than {PARTIES} parties and rules")));
    }
    let mut above: Vec<BTreeSet<usize>> = Vec::new();
    for party in &parties {
        let earlier = party.after.iter().flat_map(|&earlier| above[earlier].iter().copied().chain([earlier]));
        above.push(earlier.collect());
    }
    let undeclared =
        Vec::from_iter((0..actors).filter(|&it| parties[it].reads.is_none() || parties[it].writes.is_none()));
    let sharing = Sharing { atoms: atoms(&parties)?, parties, actors, above };
    let mut report = TopologyReport { parties: sharing.names(0..actors), ..TopologyReport::default() };
    report.undeclared = sharing.names(undeclared);
    sharing.resources(policy, &mut report);
    sharing.shape(&mut report);
    if is_plan {
        sharing.ordering(&mut report);
    }
    Ok(report)
}

fn add<T>(list: &mut Vec<T>, omitted: &mut usize, item: impl FnOnce() -> T) {
    if list.len() < LISTED { list.push(item()) } else { *omitted += 1 }
}

impl Sharing {
    fn names(&self, parties: impl IntoIterator<Item = usize>) -> Vec<String> {
        parties.into_iter().map(|party| self.parties[party].name.clone()).collect()
    }

    fn overlap(&self, parties: [usize; 2], atoms: impl IntoIterator<Item = usize>) -> Overlap {
        let mut resources: Vec<String> =
            atoms.into_iter().take(LISTED).map(|atom| self.atoms[atom].name.clone()).collect();
        resources.dedup();
        Overlap { parties: parties.map(|party| self.parties[party].name.clone()), resources }
    }

    fn resources(&self, policy: &Policy, report: &mut TopologyReport) {
        let mut rule_writers = BTreeMap::<usize, BTreeSet<usize>>::new();
        for atom in &self.atoms {
            let shared = || Shared {
                resource: atom.name.clone(),
                writers: self.names(atom.writers.iter().copied()),
                readers: self.names(atom.readers.iter().copied()),
            };
            add(&mut report.shared, &mut report.omitted, shared);
            let rules = atom.readers.range(self.actors..);
            rules.clone().for_each(|&rule| rule_writers.entry(rule).or_default().extend(&atom.writers));
            let mut in_turn = atom.writers.iter().zip(atom.writers.iter().skip(1));
            if in_turn.any(|(a, &b)| !self.above[b].contains(a)) && rules.count() == 0 {
                add(&mut report.unguarded, &mut report.omitted, shared);
            }
        }
        for (rule, writers) in rule_writers.into_iter().filter(|(_, writers)| writers.len() > 1) {
            let name = self.parties[rule].name.clone();
            report.spanning_rules.push(Spanning { name, parties: self.names(writers) });
        }
        for (name, budget) in &policy.budgets {
            let mut by_quota = BTreeMap::<&str, Vec<String>>::new();
            for party in &report.parties {
                let quota = party.parse().map_or(UNASSIGNED, |agent| policy.quota_of(&agent, budget));
                by_quota.entry(quota).or_default().push(party.clone());
            }
            let parties: Vec<String> =
                by_quota.into_values().filter(|parties| parties.len() > 1).flatten().collect();
            if !parties.is_empty() {
                report.spanning_budgets.push(Spanning { name: format!("budget:{name}"), parties });
            }
        }
    }

    fn shape(&self, report: &mut TopologyReport) {
        let (mut all, mut distinct, mut known) = (shape::Edges::new(), shape::Edges::new(), BTreeSet::new());
        // What nobody writes cannot be disagreed on, unless rules tie it.
        let matters = |atom: &Atom| !atom.writers.is_empty() || atom.readers.range(self.actors..).count() > 1;
        for (index, atom) in self.atoms.iter().enumerate().filter(|(_, atom)| matters(atom)) {
            let users = &atom.writers | &atom.readers;
            let is_new = known.insert(users.clone());
            for party in users {
                all.entry(party).or_default().insert(index);
                if is_new {
                    distinct.entry(party).or_default().insert(index);
                }
            }
        }
        let (folded, rest) = shape::reduce(distinct);
        for [a, b] in folded {
            report.tree.push(self.overlap([a, b], all[&a].intersection(&all[&b]).copied()));
        }
        for part in shape::connected(&rest) {
            let ring = shape::ring(&part);
            let links = ring.iter().zip(ring.iter().cycle().skip(1));
            let ring = links.map(|(&(a, atom), &(b, _))| self.overlap([a, b], [atom])).collect();
            report.cycles.push(Cycle {
                parties: self.names(part.keys().copied()),
                width: shape::width(&part),
                ring,
            });
        }
        report.acyclic = report.cycles.is_empty();
        report.width = report.cycles.iter().map(|cycle| cycle.width).max().unwrap_or(1);
    }

    fn ordering(&self, report: &mut TopologyReport) {
        let none = vec![BTreeSet::new(); self.parties.len()];
        let (mut writes, mut reads, mut rules) = (none.clone(), none.clone(), none);
        for (index, atom) in self.atoms.iter().enumerate() {
            for &reader in &atom.readers {
                reads[reader].insert(index);
            }
            for &writer in &atom.writers {
                writes[writer].insert(index);
                // A rule can accept the first of two writes and refuse the second.
                rules[writer].extend(atom.readers.range(self.actors..));
            }
        }
        for (a, b) in (0..self.actors).flat_map(|a| (a + 1..self.actors).map(move |b| (a, b))) {
            if self.above[b].contains(&a) {
                continue;
            }
            let (mut racing, mut stale) = (&writes[a] & &writes[b], BTreeSet::new());
            for (reader, writer) in [(a, b), (b, a)] {
                // A run leaves others' derived output out of a read set that is not declared.
                if self.parties[reader].reads.is_some() || !self.parties[writer].derived {
                    let seen = reads[reader].intersection(&writes[writer]);
                    if self.parties[reader].derived { stale.extend(seen) } else { racing.extend(seen) }
                }
            }
            let rules = &rules[a] & &rules[b];
            if !racing.is_empty() || !rules.is_empty() {
                add(&mut report.order_dependent, &mut report.omitted, || {
                    let mut overlap = self.overlap([a, b], racing);
                    overlap.resources.extend(self.names(rules));
                    overlap
                });
            } else if !stale.is_empty() {
                add(&mut report.rerun, &mut report.omitted, || self.overlap([a, b], stale));
            } else {
                add(&mut report.parallel, &mut report.omitted, || {
                    [a, b].map(|party| self.parties[party].name.clone())
                });
            }
        }
    }
}
