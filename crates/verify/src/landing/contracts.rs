//! The `contracts` layer of a landing: each side's uses against the merged tree.

use sameworld_core::Result;
use sameworld_core::proposal::ContractUse;
use sameworld_core::verdict::Judgement;
use sameworld_git::Snapshot;

use super::examine::Examiner;
use crate::contracts::{Examination, Side};

/// In a commit's message, it vouches that the uses of a contract do fit.
const FITS_TRAILER: &str = "fits:";

impl Examiner<'_> {
    pub(super) fn contracts(
        &self,
        [base, head, incoming, merged]: [&Snapshot; 4],
        messages: &str,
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

        let trailers = messages.lines().filter_map(|line| line.split_at_checked(FITS_TRAILER.len()));
        let excused: Vec<&str> = trailers
            .filter(|(key, _)| key.eq_ignore_ascii_case(FITS_TRAILER))
            .map(|(_, name)| name.trim())
            .collect();
        Ok((examination.judgement(&excused), contract_cache.contract_use(&head.tree, &merged.tree, &theirs)?))
    }
}
