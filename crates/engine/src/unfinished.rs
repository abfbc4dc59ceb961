//! Stopping with a failing check, for a stated reason. It never counts as done.

use sameworld_core::event::Body;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::AgentId;
use sameworld_core::state::unfinished::{Pause, Stage};
use sameworld_core::verdict::{Code, Verdict};
use sameworld_core::{Error, Result, limits};
use sameworld_store::Durability;

use crate::World;

/// Whether failing checks are all that refuses. A test that does not compile yet leaves no report.
pub fn is_excusable(verdict: &Verdict) -> bool {
    !verdict.is_accepted()
        && verdict.findings().all(|finding| matches!(finding.code, Code::CheckFailed | Code::EvidenceMissing))
}

pub fn checked_reason(reason: &str) -> Result<String> {
    let reason = Vec::from_iter(reason.split_whitespace()).join(" ");
    if reason.is_empty() || reason.chars().count() > limits::REASON_CHARS {
        let message = format!("the reason must have 1 to {} characters", limits::REASON_CHARS);
        return Err(Error::input(message).hint("say in a sentence which check fails, and why that is meant"));
    }
    Ok(reason)
}

pub fn record(ledger: &mut Ledger, agent: &AgentId, stage: Stage, reason: String) -> Result<()> {
    ledger.record(agent, Body::Unfinished(Pause { agent: agent.clone(), stage, reason }))
}

/// `agent` is done, and so is what its sub-agents left to it.
pub fn close(ledger: &mut Ledger, agent: &AgentId) -> Result<()> {
    let is_parent = agent.session().is_some() && agent.subagent().is_none();
    for open in ledger.state().unfinished()? {
        let is_left = is_parent && open.stage == Stage::Stopped && open.agent.session() == agent.session();
        if open.agent == *agent || is_left {
            let pause = Pause { agent: open.agent, stage: Stage::Over, reason: open.reason };
            ledger.record(agent, Body::Unfinished(pause))?;
        }
    }
    Ok(())
}

impl World {
    /// Behind a hook, that holds for the agent's next stop. Any other agent stops by itself.
    pub fn announce_unfinished(&mut self, agent: &AgentId, reason: &str) -> Result<String> {
        let reason = checked_reason(reason)?;
        if !agent.is_agent() {
            return Err(Error::input("only an agent stops with unfinished work").hint("name it with --agent"));
        }
        self.change(Durability::Synced, |ledger| {
            let stage =
                if ledger.state().member(agent)?.is_some() { Stage::Announced } else { Stage::Stopped };
            record(ledger, agent, stage, reason.clone()).map(|()| reason.clone())
        })
    }

    /// Follows the `verdict` of `done`. Returns `reason` if the agent may stop for it.
    pub fn settle_unfinished(
        &mut self,
        agent: &AgentId,
        verdict: &Verdict,
        reason: Option<String>,
    ) -> Result<Option<String>> {
        let reason = reason.filter(|_| is_excusable(verdict));
        if let Some(reason) = &reason {
            self.change(Durability::Synced, |ledger| record(ledger, agent, Stage::Stopped, reason.clone()))?;
        } else if verdict.is_accepted()
            && self.inspect(|ledger, _| ledger.state().unfinished_of(agent))?.is_some()
        {
            self.change(Durability::Synced, |ledger| close(ledger, agent))?;
        }
        Ok(reason)
    }
}
