//! Who shares what, and where checking two parties at a time is not enough.

mod overlap;
mod shape;

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::pattern::{ResourcePattern, Scope};
use sameworld_core::policy::{Policy, Rule};
use sameworld_core::rules::{Mention, Program};
use sameworld_core::state::budgets::UNASSIGNED;
use sameworld_core::{Error, Result};
use serde::Serialize;

use crate::limits;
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
    let party = |(name, write): (String, Option<&Scope>)| Party {
        name,
        reads: Some(Vec::new()),
        writes: write.map(regions),
        ..Party::default()
    };
    policy.roles.iter().map(|(name, role)| (name.to_string(), role.write.as_ref())).map(party).collect()
}

/// A key of which nothing is known in advance mostly comes from a pattern in the same rule, and is left out.
pub(crate) fn mentions(program: &Program) -> impl Iterator<Item = &Mention> {
    program
        .mentions()
        .iter()
        .filter(|mention| !matches!(mention, Mention::Computed(start) if start.is_empty()))
}

/// What ties facts together in a policy, by name, with those facts.
fn ties(policy: &Policy) -> Result<Vec<(String, Vec<Region>)>> {
    let rule = |rule: &Rule| {
        Ok((
            format!("rule:{}", rule.name),
            mentions(&Program::parse(&rule.require)?).map(Region::from).collect(),
        ))
    };
    let networks = policy
        .coherence
        .iter()
        .map(|(name, network)| (format!("coherence:{name}"), vec![Region::facts_under(&network.prefix)]));
    let quantities = policy.quantities.iter().map(|(name, quantity)| {
        (format!("quantity:{name}"), quantity.facts.keys().map(Region::from).collect())
    });
    policy.rules.iter().map(rule).chain(networks.chain(quantities).map(Ok)).collect()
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
    if wide.len() > limits::WILDCARD_PATTERNS {
        return Err(Error::input(format!(
            "there are more than {} different patterns",
            limits::WILDCARD_PATTERNS
        )));
    }
    let mut samples = BTreeMap::<String, (String, Vec<&Region>)>::new();
    for &region in users.keys() {
        region.samples().for_each(|sample| {
            samples.entry(sample).or_insert((region.name.clone(), Vec::new())).1.push(region)
        });
    }
    let most = samples.len() + limits::CROSSINGS;
    for (index, a) in wide.iter().enumerate() {
        if samples.len() > most {
            return Err(Error::input(format!(
                "more than {} pairs of patterns overlap in part",
                limits::CROSSINGS
            )));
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
        atom.readers = &atom.readers - &atom.writers;
        atoms.push(atom);
    }
    atoms.retain(|atom| atom.writers.len() + atom.readers.len() > 1);
    atoms.sort_by(|a, b| (&a.name, &a.writers, &a.readers).cmp(&(&b.name, &b.writers, &b.readers)));
    atoms.dedup_by(|a, b| (&a.name, &a.writers, &a.readers) == (&b.name, &b.writers, &b.readers));
    Ok(atoms)
}

struct Survey {
    /// The rules come after the `actors`, as parties that only read.
    parties: Vec<Party>,
    actors: usize,
    atoms: Vec<Atom>,
    /// For each party, all that it waits for.
    above: Vec<BTreeSet<usize>>,
}

pub fn check(mut parties: Vec<Party>, policy: &Policy, is_plan: bool) -> Result<TopologyReport> {
    let actors = parties.len();
    parties.extend(ties(policy)?.into_iter().map(|(name, reads)| Party {
        name,
        reads: Some(reads),
        writes: Some(Vec::new()),
        ..Party::default()
    }));
    if parties.len() > limits::PARTIES {
        return Err(Error::input(format!("there are more than {} parties and rules", limits::PARTIES)));
    }
    let mut above: Vec<BTreeSet<usize>> = Vec::new();
    for party in &parties {
        above.push(
            party.after.iter().flat_map(|&earlier| above[earlier].iter().copied().chain([earlier])).collect(),
        );
    }
    let survey = Survey { atoms: atoms(&parties)?, parties, actors, above };
    let mut report = TopologyReport { parties: survey.names(0..actors), ..TopologyReport::default() };
    report.undeclared = survey
        .names((0..actors).filter(|&index| {
            survey.parties[index].reads.is_none() || survey.parties[index].writes.is_none()
        }));
    survey.sharing(policy, &mut report);
    survey.shape(&mut report);
    if is_plan {
        survey.ordering(&mut report);
    }
    Ok(report)
}

fn add<T>(list: &mut Vec<T>, omitted: &mut usize, item: impl FnOnce() -> T) {
    if list.len() < limits::LISTED { list.push(item()) } else { *omitted += 1 }
}

impl Survey {
    fn names(&self, parties: impl IntoIterator<Item = usize>) -> Vec<String> {
        parties.into_iter().map(|party| self.parties[party].name.clone()).collect()
    }

    fn overlap(&self, parties: [usize; 2], atoms: impl IntoIterator<Item = usize>) -> Overlap {
        let mut resources: Vec<String> =
            atoms.into_iter().take(limits::LISTED).map(|atom| self.atoms[atom].name.clone()).collect();
        resources.dedup();
        Overlap { parties: parties.map(|party| self.parties[party].name.clone()), resources }
    }

    fn sharing(&self, policy: &Policy, report: &mut TopologyReport) {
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
            let is_unordered = atom
                .writers
                .iter()
                .zip(atom.writers.iter().skip(1))
                .any(|(a, &b)| !self.above[b].contains(a));
            if is_unordered && rules.count() == 0 {
                add(&mut report.unguarded, &mut report.omitted, shared);
            }
        }
        for (rule, writers) in rule_writers.into_iter().filter(|(_, writers)| writers.len() > 1) {
            report
                .spanning_rules
                .push(Spanning { name: self.parties[rule].name.clone(), parties: self.names(writers) });
        }
        for (name, budget) in &policy.budgets {
            let mut by_quota = BTreeMap::<&str, Vec<String>>::new();
            for party in &report.parties {
                let quota = party.parse().map_or(UNASSIGNED, |agent| policy.quota_of(&agent, budget));
                by_quota.entry(quota).or_default().push(party.clone());
            }
            let parties: Vec<String> =
                by_quota.into_values().filter(|parties| parties.len() > 1).flatten().collect();
            report
                .spanning_budgets
                .extend((!parties.is_empty()).then(|| Spanning { name: format!("budget:{name}"), parties }));
        }
    }

    fn shape(&self, report: &mut TopologyReport) {
        let (mut all, mut distinct, mut known) = (shape::Edges::new(), shape::Edges::new(), BTreeSet::new());
        // What nobody writes cannot be disagreed on, unless rules tie it.
        let matters = |atom: &Atom| !atom.writers.is_empty() || atom.readers.range(self.actors..).count() > 1;
        for (index, atom) in self.atoms.iter().enumerate().filter(|(_, atom)| matters(atom)) {
            let users = &atom.writers | &atom.readers;
            for &party in &users {
                all.entry(party).or_default().insert(index);
            }
            if known.insert(users.clone()) {
                for &party in &users {
                    distinct.entry(party).or_default().insert(index);
                }
            }
        }
        let (folded, rest) = shape::reduce(distinct);
        report.tree = folded
            .into_iter()
            .map(|[a, b]| self.overlap([a, b], all[&a].intersection(&all[&b]).copied()))
            .collect();
        for part in shape::connected(&rest) {
            let ring = shape::ring(&part);
            let next = ring.iter().cycle().skip(1);
            report.cycles.push(Cycle {
                parties: self.names(part.keys().copied()),
                width: shape::width(&part),
                ring: ring
                    .iter()
                    .zip(next)
                    .map(|(&(a, atom), &(b, _))| self.overlap([a, b], [atom]))
                    .collect(),
            });
        }
        report.acyclic = report.cycles.is_empty();
        report.width = report.cycles.iter().map(|cycle| cycle.width).max().unwrap_or(1);
    }

    fn ordering(&self, report: &mut TopologyReport) {
        let of = |users: fn(&Atom) -> &BTreeSet<usize>| {
            let mut atoms = vec![BTreeSet::new(); self.parties.len()];
            for (index, atom) in self.atoms.iter().enumerate() {
                for &party in users(atom) {
                    atoms[party].insert(index);
                }
            }
            atoms
        };
        let (writes, reads) = (of(|atom| &atom.writers), of(|atom| &atom.readers));
        // A rule can accept the first of two writes and refuse the second.
        let ruled = |party: usize| -> BTreeSet<usize> {
            writes[party]
                .iter()
                .flat_map(|&atom| self.atoms[atom].readers.range(self.actors..).copied())
                .collect()
        };
        let rules: Vec<_> = (0..self.actors).map(ruled).collect();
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
