//! What is judged of a node's attempt in a run, where that differs from a branch.

use std::collections::BTreeSet;

use sameworld_core::Result;
use sameworld_core::files::FileChange;
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::policy::Policy;
use sameworld_core::proposal::{ContractUse, Landing};
use sameworld_engine::PrecomputedLayers;
use sameworld_git::{Repository, Snapshot};

use super::Candidate;
use crate::checks::{Concern, protected_changes};
use crate::contracts::{ContractCache, Examination, Side, Sides, UseSite};

/// The code that an attempt wrote.
#[derive(Default)]
pub struct Writing {
    /// Its checkout as it left it.
    pub tree: TreeId,
    pub sites: Vec<UseSite>,
    pub contracts: ContractUse,
}

/// An attempt that wrote code, about to land on `head`.
pub struct Attempt<'a> {
    pub writing: &'a Writing,
    pub snapshot: &'a Snapshot,
    pub head: &'a Snapshot,
    /// Its output is stale after any change to a contract that it uses, also a harmless one.
    pub is_derived: bool,
}

/// Judges the node's own uses. Those of others that it breaks go stale instead, so that any order converges.
pub fn judge_contracts(
    contract_cache: &ContractCache,
    policy: &Policy,
    attempt: Option<Attempt>,
    landing: &mut Landing,
    precomputed: &mut PrecomputedLayers,
) -> Result<()> {
    let mut examination = Examination::new(contract_cache, &landing.tree);
    if let Some(Attempt { writing: Writing { tree, sites, contracts }, snapshot, head, is_derived }) = attempt
    {
        let others = format!("{}..{}", snapshot.commit, head.commit);
        examination.check_side(&Side { tree, sites, others: &others, is_incoming: true })?;
        examination.check_files(&head.tree, tree)?;
        examination.check_text(&landing.changes)?;
        if snapshot.tree != head.tree {
            let own = format!("{}..{}", head.commit, landing.commit);
            let (base, trees) = (snapshot.tree.clone(), [head.tree.clone(), tree.clone()]);
            let sides = Sides { base, trees, ranges: [others.clone(), own] };
            examination.check_merge(&landing.commit, &sides, &[], &policy.land.sequences)?;
        }
        if !contracts.used.is_empty() {
            for (id, change) in contract_cache.changed_contracts(&snapshot.tree, &head.tree)? {
                if contracts.used.contains(&id) && (change.breaking || is_derived) {
                    landing.stale_contracts.insert(id, change.message);
                }
            }
        }
        landing.contracts = contracts.clone();
    }
    precomputed.contracts = examination.judgement("");
    Ok(())
}

/// The policy by which an attempt is checked. A report must get out about code that fails its checks, above all, so
/// for an arbiter and for a node that lands only its `report`, they run and block nothing.
pub fn policy_for(
    policy: &Policy,
    node: &AgentId,
    is_arbiter: bool,
    report: Option<&str>,
    changes: &[FileChange],
) -> Policy {
    let mut own = changes.iter().filter(|change| change.by == *node);
    let mut policy = policy.clone();
    if is_arbiter || report.is_some_and(|report| own.all(|change| change.path.as_str() == report)) {
        policy.checks.values_mut().for_each(|check| check.required = false);
    }
    policy
}

/// `protect` covers the tests of the run's first commit, so a node may change those that the run has added. It
/// answers only for its own change to a file.
pub fn protected_since(
    start: &Snapshot,
    repository: &Repository,
    policy: &Policy,
    node: &AgentId,
    landing: &Landing,
) -> Result<Vec<Concern>> {
    let own = Vec::from_iter(landing.changes.iter().filter(|change| change.by == *node).cloned());
    let trees = [&start.tree, &landing.tree];
    let concerns = protected_changes(repository, policy, trees, &own)?;
    if concerns.is_empty() {
        return Ok(concerns);
    }
    let mut since_start = repository.changes(&start.tree, &landing.tree, node)?;
    since_start.retain(|change| concerns.iter().any(|concern| concern.is_about(change)));
    protected_changes(repository, policy, trees, &since_start)
}

/// The tree on which an attempt is checked. Tests that it was given by the nodes in `needed` must judge it, even as
/// it makes them stale.
pub fn tree_to_check(
    repository: &Repository,
    Candidate { agent, landing, .. }: &Candidate,
    needed: &BTreeSet<AgentId>,
) -> Result<Snapshot> {
    let withdrawn = landing.changes.iter().filter(|change| needed.contains(&change.by));
    let kept = Vec::from_iter(withdrawn.map(FileChange::reversed));
    repository.commit_changes(&Snapshot::of(landing), &kept, agent, "Check")
}
