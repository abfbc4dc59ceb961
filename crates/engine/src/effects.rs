//! Effects: claim an outside action by key before it runs, and report how it ended.

use std::time::Duration;

use sameworld_core::event::Body;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Label};
use sameworld_core::proposal::{Intent, Proposal};
use sameworld_core::secrets::is_same;
use sameworld_core::state::effects::{Effect, EffectStatus};
use sameworld_core::state::views::Viewer;
use sameworld_core::value::Value;
use sameworld_core::verdict::Verdict;
use sameworld_core::{Error, Result};
use sameworld_sandbox::process::secrets;
use sameworld_store::Durability;

use crate::World;
use crate::proposals::submit;
use crate::world::require_owner;

pub struct Claim {
    /// If it accepts, the caller alone may run the action. There is none when the key was already
    /// taken: like a repeated id that is no refusal, so it holds in observe mode too.
    pub verdict: Option<Verdict>,
    /// `None` after a refusal.
    pub effect: Option<Effect>,
}

impl World {
    /// `proposal` has the spends that go with the claim.
    pub fn claim_effect(
        &mut self,
        viewer: &Viewer,
        key: &Label,
        lease: Duration,
        proposal: Proposal,
    ) -> Result<Claim> {
        let proposal = Proposal { intent: Intent::Effect { key: key.clone(), lease }, ..proposal };
        self.at_gate(viewer, &proposal, |ledger, _| match ledger.state().effect(key, ledger.now())? {
            Some(effect) if effect.status != EffectStatus::Released => {
                Ok(Claim { verdict: None, effect: Some(effect) })
            }
            _ => {
                let verdict = submit(ledger, viewer, &proposal)?;
                let effect = verdict.is_accepted().then(|| claimed(ledger, key)).transpose()?;
                Ok(Claim { verdict: Some(verdict), effect })
            }
        })
    }

    /// Reports an outcome, also a late one. A result that is stored as done never changes.
    pub fn report_effect(
        &mut self,
        agent: &AgentId,
        key: &Label,
        status: EffectStatus,
        result: Value,
    ) -> Result<Effect> {
        let result = secrets().mask_value(result);
        self.change(Durability::Synced, |ledger| {
            let effect = claimed(ledger, key)?;
            require_owner(agent, &effect.agent, &format!("the effect {key}"))?;
            let reported = Effect { status, result, ..effect.clone() };
            if effect.status != EffectStatus::Done {
                ledger.record(agent, Body::Effect(reported.clone()))?;
            } else if status != effect.status || !is_same(&reported.result, &effect.result) {
                let message =
                    format!("the effect {key} is already done, with the result {}", effect.result.preview());
                return Err(Error::input(message).hint("use a new key for a new action"));
            }
            Ok(reported)
        })
    }

    pub fn effect(&mut self, key: &Label) -> Result<Effect> {
        self.inspect(|ledger, _| claimed(ledger, key))
    }
}

fn claimed(ledger: &Ledger, key: &Label) -> Result<Effect> {
    ledger.state().effect(key, ledger.now())?.ok_or_else(|| {
        Error::not_found(format!("nobody has claimed the effect {key}"))
            .hint("claim it with `sameworld effect claim`")
    })
}
