//! Puts a call to the real engine, and its answer into the plain form.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::str::FromStr;
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::names::AgentId;
use sameworld_core::proposal::Proposal;
use sameworld_core::state::effects::EffectStatus;
use sameworld_core::state::views::Viewer;
use sameworld_core::state::{budgets, effects, obligations};
use sameworld_core::time::Timestamp;
use sameworld_core::value::Value;
use sameworld_engine::World;
use sameworld_engine::reads::Served;

use super::protocol::{Answer, Balance, Call, Effect, Hold, Notice, Outcome, PERSON, Party, Shown, Verdict};

const BUDGET: &str = "fuel";

#[derive(Clone, Default)]
pub struct Client {
    /// The engine's id of each hold that was heard of.
    pub holds: BTreeMap<usize, String>,
}

/// Through its text.
fn to<T: FromStr<Err: Debug>>(from: impl Display) -> T {
    from.to_string().parse().unwrap()
}

impl Client {
    /// `new_hold` is the number for a hold that nobody has heard of before.
    pub fn ask(&mut self, world: &mut World, party: Party, call: &Call, new_hold: Option<usize>) -> Answer {
        self.try_ask(world, party, call, new_hold)
            .unwrap_or_else(|error| Answer::Error(format!("{:?}", error.code)))
    }

    fn try_ask(
        &mut self,
        world: &mut World,
        (agent, view): Party,
        call: &Call,
        new_hold: Option<usize>,
    ) -> Result<Answer> {
        let agent = if agent == PERSON.0 { AgentId::person() } else { to(agent) };
        let viewer = &Viewer { agent, view: view.map(to) };
        let spends = |amount: Option<u32>| BTreeMap::from_iter(amount.map(|amount| (to(BUDGET), to(amount))));
        Ok(match *call {
            Call::Get(key) => Answer::Facts(world.get(viewer, &[to(key)])?.iter().map(shown).collect()),
            Call::List(prefix) => {
                Answer::Facts(world.list(viewer, &to(format!("{prefix}*")))?.iter().map(shown).collect())
            }
            Call::Brief => {
                let brief = world.brief(viewer)?;
                Answer::Brief {
                    changed: brief.changed.iter().map(|change| shown(&change.now)).collect(),
                    deciding: brief.deciding.iter().map(|fact| shown(&fact.now)).collect(),
                    stale: brief.stale_derivations.iter().map(|stale| stale.key.to_string()).collect(),
                    notices: brief.notices.iter().map(notice).collect(),
                }
            }
            Call::Forget(key) => Answer::Forgot(world.forget(viewer, key.into_iter().map(to).collect())?),
            Call::Propose { ref change, id } => {
                let proposal = Proposal {
                    id: id.map(to),
                    writes: change.writes.iter().map(|(key, value)| (to(key), value.map(to))).collect(),
                    spends: spends(change.spend),
                    keep: change.keep.into_iter().map(to).collect(),
                    derived: change.derived,
                    ..Proposal::default()
                };
                Answer::Verdict(verdict(&world.propose(viewer, &proposal)?))
            }
            Call::Reserve { amount, lease, id } => {
                let made = world.reserve(
                    viewer,
                    to(BUDGET),
                    to(amount),
                    Duration::from_secs(lease),
                    Proposal { id: id.map(to), ..Proposal::default() },
                )?;
                Answer::Reservation(verdict(&made.verdict), made.hold.map(|hold| self.hold(hold, new_hold)))
            }
            Call::Settle { hold, amount } => {
                let settled = world.settle(&viewer.agent, &self.holds[&hold], amount.map(to))?;
                Answer::Hold(self.hold(settled, None))
            }
            Call::Release { hold } => {
                let released = world.release(&viewer.agent, &self.holds[&hold])?;
                Answer::Hold(self.hold(released, None))
            }
            Call::Transfer { to: quota, amount } => Answer::Verdict(verdict(&world.transfer(
                viewer,
                to(BUDGET),
                None,
                quota.into(),
                to(amount),
            )?)),
            Call::Reset => statement(world.reset_budget(&viewer.agent, &to(BUDGET))?),
            Call::ShowBudget => statement(world.budget(&to(BUDGET))?),
            Call::Claim { effect: key, lease, spend } => {
                let claim = world.claim_effect(
                    viewer,
                    &to(key),
                    Duration::from_secs(lease),
                    Proposal { spends: spends(spend), ..Proposal::default() },
                )?;
                Answer::Claim(claim.verdict.as_ref().map(verdict), claim.effect.map(effect))
            }
            Call::Report { effect: key, outcome } => {
                let (status, result) = match outcome {
                    Outcome::Done(result) => (EffectStatus::Done, to(result)),
                    Outcome::Unknown => (EffectStatus::Unknown, Value::Null),
                    Outcome::Released => (EffectStatus::Released, Value::Null),
                };
                Answer::Effect(effect(world.report_effect(&viewer.agent, &to(key), status, result)?))
            }
        })
    }

    /// A second id for one number gets a number that no hold has.
    fn hold(&mut self, hold: budgets::Hold, new_hold: Option<usize>) -> Hold {
        let known = self.holds.iter().find(|(_, id)| **id == hold.id).map(|(number, _)| *number);
        let number =
            known.or(new_hold.filter(|number| !self.holds.contains_key(number))).unwrap_or(usize::MAX);
        self.holds.insert(number, hold.id);
        let expires = hold.expires.since(Timestamp::default()).as_secs();
        Hold { number, status: hold.status.to_string(), expires, settled: hold.settled.map(to) }
    }
}

fn shown(fact: &Served) -> Shown {
    Shown {
        key: fact.key.to_string(),
        value: fact.exists.then(|| to(&fact.value)),
        is_stale: fact.stale.is_some(),
    }
}

fn notice(notice: &obligations::Notice) -> Notice {
    Notice {
        code: notice.code.to_string(),
        key: notice.subject.name().to_string(),
        by: notice.by.to_string(),
    }
}

fn verdict(verdict: &sameworld_core::verdict::Verdict) -> Verdict {
    Verdict {
        decision: verdict.verdict.to_string(),
        findings: verdict.findings().map(|found| (found.code.to_string(), found.subject.clone())).collect(),
        notices: verdict.notices.iter().map(notice).collect(),
    }
}

fn effect(effect: effects::Effect) -> Effect {
    let result = (effect.result != Value::Null).then(|| to(&effect.result));
    Effect { status: effect.status.to_string(), agent: effect.agent.to_string(), result }
}

fn statement(statement: budgets::Statement) -> Answer {
    let plain = |it: budgets::Balance| Balance {
        limit: to(it.limit),
        spent: to(it.spent),
        held: to(it.held),
        remaining: to(it.remaining),
        overspent: to(it.overspent),
    };
    Answer::Budget([statement.total].into_iter().chain(statement.quotas.into_values()).map(plain).collect())
}
