//! Observes what a node's work does with contracts.

use sameworld_core::Result;
use sameworld_core::proposal::{ContractUse, Landing};
use sameworld_core::verdict::Judgement;
use sameworld_verify::contracts::{Examination, Side, UseSite};

use super::Runner;
use crate::plan::NodeId;

/// The code that an attempt wrote.
#[derive(Default)]
pub struct Writing {
    /// Its checkout as it left it.
    tree: String,
    pub sites: Vec<UseSite>,
    contracts: ContractUse,
}

impl Runner<'_, '_> {
    pub(super) fn read_contracts(&mut self, node: NodeId, tree: String) -> Result<ContractUse> {
        let Some(attempt) = self.attempts.get_mut(&node) else { return Ok(ContractUse::default()) };
        for (before, after) in self.unread_landings.remove(&node).unwrap_or_default() {
            self.landed_uses.entry(node).or_default().extend(self.library.added_uses(&before, &after)?);
        }
        // A node that runs again still answers for the uses that it landed before.
        let earlier =
            self.landed_uses.get(&node).filter(|_| !self.journal.machine.plan().nodes[node].derived);
        let mut sites = self.library.surviving(earlier.map_or(&[], Vec::as_slice), &tree)?;
        sites.extend(self.library.added_uses(&attempt.snapshot.tree, &tree)?);
        let contracts = self.library.contract_use(&attempt.snapshot.tree, &tree, &sites)?;
        attempt.writing = Writing { tree, sites, contracts: contracts.clone() };
        Ok(contracts)
    }

    /// Judges the node's own uses. Those of others that it breaks go stale instead, so that any order converges.
    pub(super) fn judge_contracts(&self, node: NodeId, landing: &mut Landing) -> Result<Judgement> {
        let mut examination = Examination::new(&self.library, &landing.tree);
        if let Some(attempt) = self
            .attempts
            .get(&node)
            .filter(|attempt| !(attempt.files.is_empty() && attempt.writing.sites.is_empty()))
        {
            let Writing { tree, sites, contracts } = &attempt.writing;
            let others = format!("{}..{}", attempt.snapshot.commit, self.head.commit);
            examination.check_side(&Side { tree, sites, others: &others, is_incoming: true })?;
            examination.check_files(&self.head.tree, tree)?;
            if !contracts.used.is_empty() {
                let changed =
                    self.library.changed_contracts(&attempt.snapshot.tree, &self.head.tree)?.into_iter();
                let felt = changed.filter(|(id, change)| {
                    contracts.used.contains(id)
                        && (change.breaking || self.journal.machine.plan().nodes[node].derived)
                });
                landing.stale_contracts = felt.map(|(id, change)| (id, change.message)).collect();
            }
            landing.contracts = contracts.clone();
        }
        Ok(examination.judgement(&[]))
    }
}
