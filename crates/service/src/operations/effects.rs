//! Outside actions that run at most once a key.

use std::collections::BTreeMap;

use sameworld_core::amount::Amount;
use sameworld_core::names::{AgentId, Label, Name};
use sameworld_core::proposal::Proposal;
use sameworld_core::secrets::Secrets;
use sameworld_core::state::effects::{Effect, EffectStatus};
use sameworld_core::time::Timestamp;
use sameworld_core::value::{Value, both};
use sameworld_core::verdict::Verdict;
use sameworld_core::{Result, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::operation::operations;
use crate::{Operation, Session, Ttl};

operations! {
    /// Claim a key through the gate. If `claimed` is true, the caller alone may act.
    Claim("effect/claim", Decide) -> Claimed as ClaimedJson {
        /// Names the action.
        key: Label,
        /// Amounts to spend with the claim, by budget.
        spend: BTreeMap<Name, Amount>,
        /// How long the claim lasts; by default 10m.
        ttl: Option<Ttl>,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
        /// If it is accepted, the agent's notices wait for a later verdict or `brief`.
        hold_notices: bool,
    }
    /// Store the result of a claimed effect.
    Complete("effect/complete", Decide) -> Effect {
        /// Names the action.
        key: Label,
        /// Any JSON. A retry gets it instead of acting again.
        result: Value,
        /// It failed, and may or may not have happened. The key stays taken until somebody finds out.
        unknown: bool,
        /// The caller's environment variables that the result may quote. Those that look secret are masked in it, and none is stored.
        variables: BTreeMap<Label, String>,
    }
    /// Say that a claimed effect did not happen, so that it can be claimed again.
    Release("effect/release", Decide) -> Effect {
        /// Names the action.
        key: Label,
    }
    /// Show an effect's status and result.
    Show("effect/show", History) -> Effect {
        /// Names the action.
        key: Label,
    }
}

#[derive(Debug)]
pub struct Claimed {
    pub key: Label,
    /// There is none when the key was already taken.
    pub verdict: Option<Verdict>,
    /// `None` after a refusal.
    pub effect: Option<Effect>,
}

impl Claimed {
    /// Whether this call took the key.
    pub fn is_claimed(&self) -> bool {
        self.verdict.as_ref().is_some_and(Verdict::is_accepted)
    }
}

/// An effect after a claim, with the verdict unless its key was already taken.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Claimed")]
struct ClaimedJson<'a> {
    key: &'a Label,
    claimed: bool,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<&'a AgentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<Timestamp>,
    /// The event of the claim, which a verdict names by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    seq: Option<u64>,
    result: Option<&'a Value>,
    #[serde(flatten)]
    verdict: &'a Option<Verdict>,
}

impl Serialize for Claimed {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let effect = self.effect.as_ref();
        ClaimedJson {
            key: &self.key,
            claimed: self.is_claimed(),
            status: effect.map_or("refused", |effect| effect.status.as_str()),
            agent: effect.map(|effect| &effect.agent),
            expires: effect.map(|effect| effect.expires),
            seq: effect.filter(|_| self.verdict.is_none()).map(|effect| effect.seq),
            result: effect.map(|effect| &effect.result),
            verdict: &self.verdict,
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Claimed {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head {
            key: Label,
            agent: Option<AgentId>,
            verdict: Option<String>,
        }
        let (Head { key, agent, verdict }, whole): (Head, &RawValue) = both(source)?;
        let verdict = verdict.map(|_| serde_json::from_str(whole.get())).transpose();
        let effect = agent.map(|_| serde_json::from_str(whole.get())).transpose();
        let failed = serde::de::Error::custom;
        Ok(Self { key, verdict: verdict.map_err(failed)?, effect: effect.map_err(failed)? })
    }
}

impl Operation for Claim {
    fn run(self, session: &mut Session) -> Result<Claimed> {
        let (viewer, lease) =
            (session.viewer(self.view), self.ttl.map_or(limits::DEFAULT_LEASE, |ttl| ttl.0));
        let proposal =
            Proposal { spends: self.spend, holds_notices: self.hold_notices, ..Proposal::default() };
        let claim = session.world.claim_effect(&viewer, &self.key, lease, proposal)?;
        claim.verdict.iter().for_each(|verdict| session.note(verdict));
        Ok(Claimed { key: self.key, verdict: claim.verdict, effect: claim.effect })
    }
}

impl Operation for Complete {
    fn run(self, session: &mut Session) -> Result<Effect> {
        let status = if self.unknown { EffectStatus::Unknown } else { EffectStatus::Done };
        let secrets =
            Secrets::default().with(self.variables.iter().map(|(name, value)| (name.as_str(), value)));
        session.world.report_effect(session.agent(), &self.key, status, secrets.mask_value(self.result))
    }
}

impl Operation for Release {
    fn run(self, session: &mut Session) -> Result<Effect> {
        session.world.report_effect(session.agent(), &self.key, EffectStatus::Released, Value::Null)
    }
}

impl Operation for Show {
    fn run(self, session: &mut Session) -> Result<Effect> {
        session.world.effect(&self.key)
    }
}
