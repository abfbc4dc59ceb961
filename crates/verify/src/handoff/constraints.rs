//! Constraints, given back word for word to an agent behind a hook.

use sameworld_core::collections::Sort;
use sameworld_core::event::Body;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::AgentId;
use sameworld_core::policy::{Constraint, Constraints};
use sameworld_core::state::State;
use sameworld_core::state::handoffs::Step;
use sameworld_core::text::{count, digest};
use sameworld_core::{Result, limits};
use sameworld_engine::World;
use sameworld_store::Durability;

/// Leaves room for the rest of a hook's answer.
const ROOM_BYTES: usize = limits::ANSWER_BYTES * 3 / 4;

pub fn constraint_line(id: &str, constraint: &Constraint) -> String {
    format!("{id} ({}): {}", constraint.binding, constraint.statement)
}

pub fn constraints(world: &mut World, agent: &AgentId) -> Result<Constraints> {
    world.inspect(|ledger, _| ledger.state().constraints(agent))
}

pub fn recite_constraints(world: &mut World, agent: &AgentId) -> Result<Option<String>> {
    world.change(Durability::Deferred, |ledger| tell_constraints(ledger, agent, true))
}

/// The text that lists the agent's constraints, and a digest of them all. One that does not fit is never cut.
fn listing(state: &State, agent: &AgentId) -> Result<Option<(String, String)>> {
    let mut all = Vec::from_iter(state.constraints(agent)?);
    if all.is_empty() || !agent.is_agent() {
        return Ok(None);
    }
    all.sort_on(|(_, constraint)| constraint.binding);
    let lines: Vec<_> = all.iter().map(|(id, constraint)| constraint_line(id, constraint)).collect();
    let (mut text, mut left_out) =
        ("These constraints are in force, in these words, whatever a summary says:".to_owned(), 0);
    for line in &lines {
        match text.len() + line.len() < ROOM_BYTES {
            true => text.extend(["\n", line]),
            false => left_out += 1,
        }
    }
    if left_out > 0 {
        let others = count(left_out, "other");
        text += &format!("\nThere is no room for {others}: run `sameworld handoff constraints`.");
    }
    Ok(Some((text, digest(&[&lines.join("\n")]))))
}

/// True for a new session or sub-agent, and after the constraints have changed.
pub fn is_owed_constraints(state: &State, agent: &AgentId) -> Result<bool> {
    listing(state, agent)?.map_or(Ok(false), |(_, digest)| Ok(state.told(agent)? != Some(digest)))
}

pub fn tell_constraints(
    ledger: &mut Ledger,
    agent: &AgentId,
    has_lost_context: bool,
) -> Result<Option<String>> {
    let Some((text, digest)) = listing(ledger.state(), agent)? else { return Ok(None) };
    if ledger.state().told(agent)?.as_ref() == Some(&digest) {
        return Ok(has_lost_context.then_some(text));
    }
    ledger.record(agent, Body::Handoff(Box::new(Step::Told(digest))))?;
    Ok(Some(text))
}
