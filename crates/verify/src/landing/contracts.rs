//! The `contracts` layer of a landing: each side's uses against the merged tree, and the flaws of the merge.

use sameworld_core::Result;
use sameworld_core::files::FileChange;
use sameworld_core::policy::Policy;
use sameworld_core::proposal::ContractUse;
use sameworld_core::verdict::Judgement;
use sameworld_git::Snapshot;

use super::examine::Examiner;
use crate::contracts::{Examination, Side, Sides};

/// How far back a branch's reflog is searched for rebases.
const REFLOG_ENTRIES: usize = 200;

impl Examiner<'_> {
    pub(super) fn contracts(
        &self,
        [base, head, incoming, merged]: [&Snapshot; 4],
        changes: &[FileChange],
        messages: &str,
        policy: &Policy,
    ) -> Result<(Judgement, ContractUse)> {
        let contract_cache = self.contract_cache;
        let own_commits = format!("{}..{}", head.commit, incoming.commit);
        let mut examination =
            Examination::new(contract_cache, &merged.tree).of_branch(&own_commits, base == head);
        let theirs = contract_cache.added_uses(&base.tree, &incoming.tree)?;
        let others = format!("{}..{}", base.commit, head.commit);
        examination.check_side(&Side {
            tree: &incoming.tree,
            sites: &theirs,
            others: &others,
            is_incoming: true,
        })?;
        examination.check_existing(&head.tree, contract_cache.added_uses(&base.tree, &head.tree)?)?;
        examination.check_files(&head.tree, &incoming.tree)?;
        examination.check_text(changes)?;

        let mut joins = self.repository.merges_beyond(&head.commit, &incoming.commit)?;
        // A rebase or a squash leaves no other trace of the two sides.
        let mut updates = self.repository.updates_of(self.request.branch, &head.commit, REFLOG_ENTRIES)?;
        updates.retain(|update| joins.iter().all(|join| join.result != update.result));
        joins.append(&mut updates);
        let sides = Sides {
            base: base.tree.clone(),
            trees: [head.tree.clone(), incoming.tree.clone()],
            ranges: [others.clone(), own_commits.clone()],
        };
        examination.check_merge(&merged.commit, &sides, &joins, &policy.land.sequences)?;
        Ok((examination.judgement(messages), contract_cache.contract_use(&head.tree, &merged.tree, &theirs)?))
    }
}
