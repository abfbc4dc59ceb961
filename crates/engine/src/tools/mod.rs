//! The gate for calls of outside tools. Their answers are `outside:` resources that the caller fetches.

mod answer;
mod arguments;
mod call;
mod rules;
mod slips;

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::Result;
use sameworld_core::event::{Body, Reading};
use sameworld_core::ledger::Ledger;
use sameworld_core::limits;
use sameworld_core::names::{AgentId, Key, Label, Name};
use sameworld_core::policy::Policy;
use sameworld_core::proposal::{Intent, Proposal, ToolReads};
use sameworld_core::resource::Resource;
use sameworld_core::state::effects::{Effect, EffectStatus};
use sameworld_core::state::facts::Facts;
use sameworld_core::state::obligations::Notice;
use sameworld_core::state::views::{Seen, Viewer};
use sameworld_core::text::{shell_operand, shell_word};
use sameworld_core::value::{Value, describe_change};
use sameworld_core::verdict::{Code, Finding, Verdict};
use sameworld_store::Durability;

pub use answer::{Field, by_digest};
pub use call::{Call, READ_RESOURCE, prefix};
pub use rules::Rules;
pub use slips::{Offer, Offered};

use call::key_of_call;

use crate::World;
use crate::probes::record_answers;
use crate::proposals::submit;

/// `None` is an answer that says there is no such thing.
pub type Answers = BTreeMap<Key, Option<Value>>;

/// A read in the view, made again.
pub struct Repeat {
    pub key: Key,
    pub call: Call,
    pub answer: Answer,
}

#[derive(Clone, PartialEq)]
pub enum Answer {
    Given(Value),
    /// The tool reports an error, as it does for a thing that is not there.
    Refused(String),
    /// Nothing was learnt.
    Missing(String),
}

impl Answer {
    pub fn content(&self) -> Option<Option<&Value>> {
        match self {
            Self::Given(value) => Some(Some(value)),
            Self::Refused(_) => Some(None),
            Self::Missing(_) => None,
        }
    }
}

pub struct ToolUse<'a> {
    pub rules: &'a Rules,
    pub call: &'a Call,
    /// For a write, every read in the view that could be made again.
    pub repeats: Vec<Repeat>,
    /// The reads in the view whose arguments are no longer known.
    pub unrepeatable: Vec<Key>,
    /// It continues a call that was charged.
    pub is_paid: bool,
    pub effect: Option<Label>,
}

pub enum Admission {
    Judged(Verdict),
    /// Its effect was claimed before.
    Taken(Effect),
}

/// One unit of each budget that counts a tool of these names.
pub fn bill(policy: &Policy, names: &[String]) -> Result<Proposal> {
    let mut bill = Proposal::default();
    for (name, budget) in &policy.budgets {
        if budget.counts.iter().any(|pattern| names.iter().any(|name| pattern.matches(name))) {
            bill.spend(name.clone(), "1".parse()?)?;
        }
    }
    Ok(bill)
}

impl World {
    /// The answers in a view whose keys start with `prefix`.
    pub fn seen_tool_answers(&mut self, viewer: &Viewer, prefix: &str) -> Result<BTreeMap<Key, Value>> {
        let seen = self.inspect(|ledger, _| ledger.state().view(viewer))?.seen.into_iter();
        Ok(seen
            .filter(|(key, _)| key.as_str().starts_with(prefix))
            .map(|(key, it)| (key, it.value))
            .collect())
    }

    /// What each of the agent's obligations under `prefix` holds.
    pub fn kept_tool_answers(&mut self, agent: &AgentId, prefix: &str) -> Result<Answers> {
        self.inspect(|ledger, _| {
            let facts = Facts::shared(ledger.state());
            let held = |key: Key| Ok((key.clone(), facts.get(&key)?.content().cloned()));
            ledger.state().kept_under(agent, prefix)?.into_iter().map(held).collect()
        })
    }

    /// Stores a read whose key does not spell it out, so that another process can repeat it. One that is too
    /// large for a value, or holds a secret, is not stored.
    pub fn store_tool_call(&mut self, agent: &AgentId, key: &Key, read: &Call) -> Result<()> {
        let Some(value) = read.to_value() else { return Ok(()) };
        self.note_tool_answers(agent, &Answers::from([(key_of_call(key)?, Some(value))]))
    }

    pub fn stored_tool_call(&mut self, server: &Name, key: &Key) -> Result<Option<Call>> {
        let place = key_of_call(key)?;
        let stored = self.inspect(|ledger, _| Facts::shared(ledger.state()).get(&place))?;
        Ok(Call::from_value(stored.value).filter(|read| read.key(server).is_ok_and(|own| own == *key)))
    }

    /// For an agent that can never come back: drops its views, obligations and notices.
    pub fn dismiss(&mut self, agent: &AgentId) -> Result<()> {
        self.change(Durability::Deferred, |ledger| match ledger.state().knows(agent)? {
            true => ledger.record(agent, Body::Waiver { keys: BTreeSet::new() }),
            false => Ok(()),
        })
    }

    /// Records answers that the agent has not seen. They may end obligations.
    pub fn note_tool_answers(&mut self, agent: &AgentId, answers: &Answers) -> Result<()> {
        self.change(Durability::Deferred, |ledger| record_answers(ledger, agent, answers))
    }

    pub fn see_tool_answer(&mut self, viewer: &Viewer, key: Key, answer: Value) -> Result<()> {
        self.change(Durability::Deferred, |ledger| {
            let answers = Answers::from([(key, Some(answer))]);
            record_answers(ledger, &viewer.agent, &answers)?;
            see(ledger, viewer, answers.keys())
        })
    }

    pub fn admit_tool_use(&mut self, viewer: &Viewer, tool_use: &ToolUse) -> Result<Admission> {
        let ToolUse { rules, call, repeats, unrepeatable, is_paid, effect } = tool_use;
        let depends_on = Vec::from_iter(repeats.iter().filter(|it| rules.depends_on(call, &it.call)));
        let names = rules.billed_names(call);
        self.change(Durability::Synced, |ledger| {
            if let Some(key) = effect
                && let Some(effect) = ledger.state().effect(key, ledger.now())?
                && effect.status != EffectStatus::Released
            {
                return Ok(Admission::Taken(effect));
            }
            let view = ledger.state().view(viewer)?;
            let mut stale = Vec::from_iter(unrepeatable.iter().map(|key| unrepeatable_read(viewer, key)));
            for repeat in &depends_on {
                if let Some(seen) = view.seen.get(&repeat.key) {
                    stale.extend(stale_read(ledger, repeat, seen)?);
                }
            }
            let has_reads = !stale.is_empty() || !depends_on.is_empty();
            let reads = if has_reads { ToolReads::Repeated(stale) } else { ToolReads::Nothing };
            let intent = Intent::ToolCall { name: names[0].clone(), reads };
            let bill = bill(&ledger.state().policy()?, if *is_paid { &[] } else { &names })?;
            let verdict = submit(ledger, viewer, &Proposal { intent, ..bill })?;
            if let Some(key) = effect.clone().filter(|_| verdict.is_accepted()) {
                let (agent, expires) = (viewer.agent.clone(), ledger.now().after(limits::DEFAULT_LEASE));
                let (status, seq) = (EffectStatus::InFlight, ledger.next_seq());
                let claim = Effect { key, status, agent, seq, expires, result: Value::Null };
                ledger.record(&viewer.agent, Body::Effect(claim))?;
            }
            Ok(Admission::Judged(verdict))
        })
    }

    /// Records what the agent's own write made of `after`. Those in its view move on with it, and each of
    /// `kept`, which holds the answer before the write, becomes an obligation.
    pub fn finish_tool_write(
        &mut self,
        viewer: &Viewer,
        tool: &str,
        after: &Answers,
        kept: &Answers,
    ) -> Result<()> {
        self.change(Durability::Synced, |ledger| {
            let agent = &viewer.agent;
            record_answers(ledger, agent, kept)?;
            let mut writes = Vec::new();
            for (key, answer) in after {
                writes.extend(ledger.state().probed(key, answer.as_ref(), ledger.next_seq())?);
            }
            if !writes.is_empty() {
                writes.iter_mut().for_each(|write| write.after.by = Some(agent.clone()));
                ledger.record(agent, Body::Probe(writes))?;
            }
            let view = ledger.state().view(viewer)?;
            let in_view = after.keys().filter(|key| view.seen.contains_key(*key));
            let (there, gone): (BTreeSet<_>, BTreeSet<_>) =
                in_view.cloned().partition(|key| after[key].is_some());
            see(ledger, viewer, &there)?;
            if !gone.is_empty() {
                ledger.record(agent, Body::Forget { view: viewer.view.clone(), keys: gone })?;
            }
            if kept.is_empty() {
                return Ok(());
            }
            let intent = Intent::ToolCall { name: tool.to_owned(), reads: ToolReads::Nothing };
            submit(
                ledger,
                viewer,
                &Proposal { keep: kept.keys().cloned().collect(), ..Proposal::with_intent(intent) },
            )
            .map(drop)
        })
    }

    /// The oldest `most` of them. Each is given out once.
    pub fn take_notices(&mut self, viewer: &Viewer, most: usize) -> Result<Vec<Notice>> {
        if self.inspect(|ledger, _| ledger.state().notices(&viewer.agent))?.is_empty() {
            return Ok(Vec::new());
        }
        self.change(Durability::Deferred, |ledger| {
            let mut notices = ledger.state().notices(&viewer.agent)?;
            notices.truncate(most);
            let reading =
                Reading { view: viewer.view.clone(), notices: notices.clone(), ..Reading::default() };
            ledger.record(&viewer.agent, Body::Read(reading)).map(|()| notices)
        })
    }
}

/// Brings the view's versions of `keys` up to date.
fn see<'k>(ledger: &mut Ledger, viewer: &Viewer, keys: impl IntoIterator<Item = &'k Key>) -> Result<()> {
    let mut facts = BTreeMap::new();
    for key in keys {
        let version = Facts::shared(ledger.state()).get(key)?.version;
        if ledger.state().seen(viewer, key)?.is_none_or(|seen| seen.version != version) {
            facts.insert(key.clone(), version);
        }
    }
    if facts.is_empty() {
        return Ok(());
    }
    ledger
        .record(&viewer.agent, Body::Read(Reading { view: viewer.view.clone(), facts, ..Reading::default() }))
}

/// By value, not by version: changes between two calls go unseen anyway.
fn stale_read(ledger: &mut Ledger, repeat: &Repeat, seen: &Seen) -> Result<Option<Finding>> {
    let Repeat { key, call, answer } = repeat;
    let (subject, fix) =
        (Resource::Fact(key.clone()), format!("call {call} again, and decide from its new answer"));
    let now = match answer {
        Answer::Given(now) if *now == seen.value => return Ok(None),
        Answer::Given(now) => now,
        Answer::Refused(cause) => {
            let message = format!("{call} no longer gives the answer that you read: {cause}");
            return Ok(Some(Finding::new(Code::StaleRead, subject, message, fix)));
        }
        Answer::Missing(cause) => {
            let message = format!("{call} could not be repeated, so its answer may have changed: {cause}");
            let fix = format!("{fix}; if this goes on, ask a person to give {} `kind = \"pass\"`", call.tool);
            return Ok(Some(Finding::new(Code::StaleRead, subject, message, fix)));
        }
    };
    record_answers(ledger, &AgentId::supervisor(), &Answers::from([(key.clone(), Some(now.clone()))]))?;
    let fact = Facts::shared(ledger.state()).get(key)?;
    let message =
        format!("the answer of {call} changed {} after you read it", describe_change(&seen.value, now));
    let fix = format!("{fix}; if that field changes all the time, ask a person to `ignore` it in the policy");
    Ok(Some(Finding::new(Code::StaleRead, subject, message, fix).caused_by(fact.by, fact.seq)))
}

fn unrepeatable_read(viewer: &Viewer, key: &Key) -> Finding {
    let message =
        format!("the arguments of your earlier read {key} were not stored, so its answer may have changed");
    let view = viewer.view.as_ref().map(|view| format!("--view={} ", shell_word(view.as_str())));
    // The agent comes first, so that the command is not reworded as a call of sameworld's own tool.
    let fix = format!(
        "make that call again; if you do not use it, ask a person to run: sameworld --agent={} forget {}{}",
        shell_word(viewer.agent.as_str()),
        view.unwrap_or_default(),
        shell_operand(key.as_str())
    );
    Finding::new(Code::StaleRead, Resource::Fact(key.clone()), message, fix)
}
