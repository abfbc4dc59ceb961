//! The steps of an agent in a pipeline that write no fact: a call of a tool, and saying that it is done.

use std::collections::BTreeMap;

use sameworld_core::Result;
use sameworld_core::amount::Amount;
use sameworld_core::event::Reading;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{Label, Name};
use sameworld_core::proposal::{Intent, Proposal, ToolReads};
use sameworld_core::state::views::{View, Viewer};
use sameworld_core::verdict::Verdict;
use sameworld_store::Durability;

use crate::proposals::{submit, submit_with};
use crate::reads::record_reading;
use crate::tools::bill;
use crate::{PrecomputedLayers, World};

impl World {
    /// Charges `spends`, and one unit of each budget that counts `tool` and not `paid_as`, under which name the call
    /// was charged already. `None` if there is nothing to judge.
    pub fn admit_step(
        &mut self,
        viewer: &Viewer,
        tool: Option<&Label>,
        paid_as: Option<&Label>,
        spends: BTreeMap<Name, Amount>,
        needs_fresh_view: bool,
        id: Option<Label>,
    ) -> Result<Option<Verdict>> {
        let names = Vec::from_iter(tool.map(Label::to_string));
        let policy = self.policy_in_force()?;
        let paid = bill(&policy, &Vec::from_iter(paid_as.map(Label::to_string)))?;
        let mut proposal = bill(&policy, &names)?;
        proposal.spends.retain(|budget, _| !paid.spends.contains_key(budget));
        spends.into_iter().try_for_each(|(budget, amount)| proposal.spend(budget, amount))?;
        if proposal.spends.is_empty() && !needs_fresh_view {
            return Ok(None);
        }
        let name = names.into_iter().next().unwrap_or("step".to_owned());
        let reads = if needs_fresh_view { ToolReads::View } else { ToolReads::Nothing };
        let intent = Intent::ToolCall { name, reads };
        let proposal = Proposal { id, intent, ..proposal };
        let decide = |ledger: &mut Ledger| submit(ledger, viewer, &proposal).map(Some);
        if needs_fresh_view {
            self.at_gate(viewer, &proposal, |ledger, _| decide(ledger))
        } else {
            self.change(Durability::Synced, decide)
        }
    }

    /// Ends a call whose result reaches the agent: what it read enters the view, as it was then.
    pub fn merge_call(&mut self, viewer: &Viewer, call_view: Label) -> Result<usize> {
        self.change(Durability::Deferred, |ledger| {
            let call = Viewer { agent: viewer.agent.clone(), view: Some(call_view) };
            let View { seen, listings } = ledger.state().view(&call)?;
            let reads = seen.len() + listings.len();
            if reads > 0 {
                let facts = seen.into_iter().map(|(key, seen)| (key, seen.version)).collect();
                record_reading(
                    ledger,
                    viewer,
                    Reading { facts, call_view: call.view, ..Reading::default() },
                )?;
            }
            Ok(reads)
        })
    }

    /// An agent is done when all that it read still holds, and `checks` found nothing.
    pub fn judge_done(&mut self, viewer: &Viewer, checks: Option<&Verdict>) -> Result<Verdict> {
        let precomputed = checks.map_or_else(PrecomputedLayers::default, PrecomputedLayers::after_checks);
        let proposal = Proposal::with_intent(Intent::Done);
        self.at_gate(viewer, &proposal, |ledger, _| submit_with(ledger, viewer, &proposal, &precomputed))
    }
}
