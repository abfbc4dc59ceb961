//! The state of a world at a glance.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use sameworld_core::event::{Event, RunState};
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Key, Name};
use sameworld_core::policy::Mode;
use sameworld_core::state::approvals::Review;
use sameworld_core::state::budgets::Statement;
use sameworld_core::state::effects::{Effect, EffectStatus};
use sameworld_core::state::facts::Facts;
use sameworld_core::state::rulings::{Dispute, Scorecard};
use sameworld_core::state::unfinished::Unfinished;
use sameworld_core::state::views::Viewer;
use sameworld_core::verdict::{Decision, Finding, Verdict};
use sameworld_core::{Result, limits};
use sameworld_store::Snapshot;
use serde::{Deserialize, Serialize};

use crate::budgets::statements;
use crate::files::WorkspaceStatus;
use crate::history::{Filter, each_event, stale_among};
use crate::reads::StaleDerivation;
use crate::storage::archive;
use crate::world_summary::mode_of;
use crate::{Site, World};

const RECENT_EVENTS: u64 = 1000;
const RECENT_REFUSALS: usize = 5;
const TRIAL_SCALE: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub world: Name,
    pub events: u64,
    pub mode: Mode,
    /// The mode is that of `init --observe`, and all else is enforced.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_hooks_observe: bool,
    /// What keeps hooks from running in the caller's folder. Only the command line looks for that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hooks_off: Vec<String>,
    pub run: Option<RunState>,
    pub agents: Vec<AgentStatus>,
    /// The checkouts in which hooks have run.
    pub workspaces: Vec<WorkspaceStatus>,
    pub budgets: Vec<Statement>,
    pub stale_derivations: Vec<StaleDerivation>,
    /// Those in flight, and those whose outcome is unknown.
    pub effects: Vec<Effect>,
    pub recent_refusals: Vec<Refused>,
    /// Work that waits for a person's approval.
    pub reviews: Vec<Review>,
    /// Agents that stop with a failing check, and why.
    #[serde(default)]
    pub unfinished: Vec<Unfinished>,
    #[serde(default)]
    pub flaky: Vec<Flaky>,
    pub disputes: Vec<Dispute>,
    pub rulings: Scorecard,
    pub worlds: Vec<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentStatus {
    pub agent: AgentId,
    /// The size of its standing view, and what has changed in it.
    pub seen: usize,
    pub stale: Vec<Key>,
    pub keeps: Vec<Key>,
    pub notices: usize,
    pub has_priority: bool,
}

/// A check that has passed only on a later try.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flaky {
    pub source: String,
    /// The receipts in which it did, newest first, and what had failed.
    pub receipts: Vec<u64>,
    pub failed: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refused {
    pub seq: u64,
    pub agent: AgentId,
    pub verdict: Decision,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_be: Option<Decision>,
    pub findings: Vec<Finding>,
}

impl World {
    /// `checkouts` looks at the files of each checkout in which hooks have run.
    pub fn status_with(
        &mut self,
        checkouts: fn(&Ledger, Option<&Site>) -> Result<Vec<WorkspaceStatus>>,
    ) -> Result<Status> {
        let (world, worlds) = (self.name().clone(), self.worlds()?);
        // An assumed policy is no event yet.
        let is_begun = self.assumed.is_none() || worlds.contains(&world);
        let site = self.site().cloned();
        self.inspect(|ledger, snapshot| {
            let state = ledger.state();
            let mut effects = state.effects(ledger.now())?;
            effects.retain(|effect| matches!(effect.status, EffectStatus::InFlight | EffectStatus::Unknown));
            let mut unfinished = state.unfinished()?;
            unfinished.retain(|it| ledger.now() < it.time.after(limits::UNFINISHED_SHOWN));
            Ok(Status {
                world,
                events: if is_begun { ledger.head().seq } else { 0 },
                mode: mode_of(state)?,
                only_hooks_observe: mode_of(state)? != state.policy()?.gate.mode,
                hooks_off: Vec::new(),
                workspaces: checkouts(ledger, site.as_ref())?,
                run: state.run()?,
                agents: agents(ledger)?,
                budgets: statements(ledger)?,
                stale_derivations: stale_among(&Facts::shared(state), state.derived_keys()?)?,
                effects,
                recent_refusals: recent_refusals(ledger, snapshot)?,
                reviews: state.reviews()?,
                unfinished,
                flaky: flaky(ledger)?,
                disputes: state.disputes()?,
                rulings: Scorecard::of(&state.rulings()?),
                worlds,
            })
        })
    }
}

fn flaky(ledger: &Ledger) -> Result<Vec<Flaky>> {
    let (state, mut all) = (ledger.state(), Vec::new());
    for source in state.sources()?.into_iter().filter(|source| source.starts_with("check:")) {
        let mut receipts = state.receipts(&source)?;
        receipts.retain(|receipt| !receipt.flaky.is_empty());
        let failed = receipts.iter().flat_map(|receipt| receipt.flaky.clone()).collect();
        all.push(Flaky { source, receipts: receipts.iter().map(|receipt| receipt.seq).collect(), failed });
    }
    all.retain(|flaky| !flaky.receipts.is_empty());
    Ok(all)
}

fn agents(ledger: &Ledger) -> Result<Vec<AgentStatus>> {
    let state = ledger.state();
    let (obligations, turns) = (state.obligations()?, state.turns(ledger.now())?);
    let describe = |agent: AgentId| -> Result<AgentStatus> {
        let view = state.view(&Viewer::standing(agent.clone()))?;
        let kept = obligations.iter().filter(|kept| kept.owner == agent);
        Ok(AgentStatus {
            seen: view.seen.len() + view.listings.len(),
            stale: view.compare(&Facts::seen_by(state, &agent)?)?.moved.into_keys().collect(),
            keeps: kept.map(|kept| kept.key.clone()).collect(),
            notices: state.notices(&agent)?.len(),
            has_priority: turns.iter().any(|(_, streak)| streak.agent == agent),
            agent,
        })
    };
    let mut agents = Vec::new();
    for agent in state.agents()? {
        // An agent behind a hook is listed with its workspace, and here only if it uses facts.
        let (is_hooked, status) = (state.member(&agent)?.is_some(), describe(agent)?);
        agents.extend((!is_hooked || status.seen > 0 || !status.keeps.is_empty()).then_some(status));
    }
    Ok(agents)
}

fn recent_refusals(ledger: &Ledger, snapshot: &dyn Snapshot) -> Result<Vec<Refused>> {
    // A trial is run to learn just this, and hooks log several events for each call.
    let scale = if ledger.state().is_observing()? { TRIAL_SCALE } else { 1 };
    let after =
        ledger.head().seq.saturating_sub(RECENT_EVENTS * scale as u64).max(archive::through(snapshot)?);
    let filter = Filter { refused: true, after, last: Some(RECENT_REFUSALS * scale), ..Filter::default() };
    let mut refusals = Vec::new();
    each_event(ledger, snapshot, &filter, &mut |_, Event { seq, agent, body, .. }| {
        if let Some(whole @ &Verdict { verdict, would_be, .. }) = body.verdict() {
            refusals.push(Refused {
                seq,
                agent,
                verdict,
                would_be,
                findings: whole.findings().cloned().collect(),
            });
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(refusals)
}
