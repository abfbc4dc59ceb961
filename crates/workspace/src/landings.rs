//! The files that a landing has changed in the checkout of its target.

use sameworld_core::Result;
use sameworld_core::files::FileChange;
use sameworld_core::work::{Party, Via};

use crate::Guard;

impl Guard<'_> {
    /// Logs them as this agent's, so that those who have read them are not told that a person changed them.
    pub fn after_landing(&mut self, target: &str, changes: &[FileChange]) -> Result<()> {
        for (id, _) in self.world.inspect(|ledger, _| ledger.state().workspaces())? {
            let Some(checkout) = self.checkout_named(&id)?.filter(|it| it.tree.branch() == target) else {
                continue;
            };
            let agent = self.agent.clone();
            self.observe(&checkout, |txn| {
                let mut draft = txn.draft(Party::Known(agent.clone()), Via::Git);
                for FileChange { path, .. } in changes {
                    if txn.state().file(&id, path)?.is_some() {
                        let observed = txn.read(path)?;
                        if !observed.is_recorded() && !txn.is_being_written(&observed) {
                            txn.add_step(&mut draft, &observed)?;
                        }
                    }
                }
                txn.record(draft)
            })?;
        }
        Ok(())
    }
}
