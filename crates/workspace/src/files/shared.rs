//! A file of a checkout as the file tools of Python and MCP see it: with the hooks' claims, authors and versions.

use std::path::Path;

use sameworld_core::Result;
use sameworld_core::files::RepoPath;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::AgentId;
use sameworld_core::verdict::Finding;
use sameworld_core::work::{Party, Via};
use sameworld_git::WorkTree;

use crate::live_checkout::LiveCheckout;
use crate::transaction::WorkspaceTxn;

pub struct SharedFile {
    checkout: LiveCheckout,
    path: RepoPath,
}

impl SharedFile {
    pub fn new(tree: WorkTree, store: &Path, path: RepoPath) -> Self {
        Self { checkout: LiveCheckout::new(tree, store, &[]), path }
    }

    /// sameworld itself observes, so that the agent gets no session, as one behind a hook has.
    fn observe<T>(
        &self,
        ledger: &mut Ledger,
        work: impl FnOnce(&mut WorkspaceTxn) -> Result<T>,
    ) -> Result<T> {
        WorkspaceTxn::run(ledger, &self.checkout, &AgentId::supervisor(), work)
    }

    /// Logs how the file has changed since it was last observed.
    pub fn log_changes(&self, ledger: &mut Ledger) -> Result<()> {
        self.observe(ledger, |txn| txn.look(&self.path).map(drop))
    }

    /// Set if an agent behind a hook is about to write it.
    pub fn claim_against(&self, ledger: &mut Ledger) -> Result<Option<Finding>> {
        self.observe(ledger, |txn| {
            if txn.calls.iter().all(|call| call.claim_on(&self.path).is_none()) {
                return Ok(None);
            }
            txn.look(&self.path).map(|observed| txn.claim_against(&observed))
        })
    }

    pub fn record_write(&self, ledger: &mut Ledger, agent: &AgentId) -> Result<()> {
        self.observe(ledger, |txn| {
            let mut observed = txn.read(&self.path)?;
            txn.log_change(&mut observed, Party::Known(agent.clone()), Via::Tool)?;
            // No survey need follow, so the lines that were changed earlier get their owner now.
            if !observed.record.is_listed
                && let Some(blob) = self.checkout.tree.committed(&self.path)
            {
                txn.list(
                    &observed,
                    Some(&blob),
                    &self.checkout.text_of(&self.path, &observed.record, Some(&blob)),
                )?;
            }
            Ok(())
        })
    }
}
