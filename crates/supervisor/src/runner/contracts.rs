//! Observes what a node's work does with contracts.

use sameworld_core::Result;
use sameworld_core::ids::TreeId;
use sameworld_core::proposal::ContractUse;
use sameworld_verify::landing::attempt::{Attempt, Writing};

use super::Runner;
use crate::plan::NodeId;

impl Runner<'_, '_> {
    pub(super) fn read_contracts(&mut self, node: NodeId, tree: TreeId) -> Result<ContractUse> {
        let Some(attempt) = self.attempts.get_mut(&node) else { return Ok(ContractUse::default()) };
        for (before, after) in self.unread_landings.remove(&node).unwrap_or_default() {
            self.landed_uses
                .entry(node)
                .or_default()
                .extend(self.contract_cache.added_uses(&before, &after)?);
        }
        // A node that runs again still answers for the uses that it landed before.
        let earlier =
            self.landed_uses.get(&node).filter(|_| !self.journal.machine.plan().nodes[node].derived);
        let mut sites = self.contract_cache.surviving(earlier.map_or(&[], Vec::as_slice), &tree)?;
        sites.extend(self.contract_cache.added_uses(&attempt.snapshot.tree, &tree)?);
        let contracts = self.contract_cache.contract_use(&attempt.snapshot.tree, &tree, &sites)?;
        attempt.writing = Writing { tree, sites, contracts: contracts.clone() };
        Ok(contracts)
    }

    /// `None` if it wrote no code.
    pub(super) fn written_by(&self, node: NodeId) -> Option<Attempt<'_>> {
        let attempt =
            self.attempts.get(&node).filter(|it| !it.files.is_empty() || !it.writing.sites.is_empty())?;
        let is_derived = self.journal.machine.plan().nodes[node].derived;
        Some(Attempt { writing: &attempt.writing, snapshot: &attempt.snapshot, head: &self.head, is_derived })
    }
}
