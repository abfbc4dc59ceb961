//! Keeps `outside:` resources up to date. Nothing polls: a probe runs when a read or a decision rests on it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::Path;

use sameworld_core::event::Body;
use sameworld_core::files::RepoPath;
use sameworld_core::gate::{Case, Opening, rules};
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Key, OUTSIDE, TOOL_ANSWERS};
use sameworld_core::pattern::{Pattern, relative_path};
use sameworld_core::policy::{FILE_NAME, Part, Policy};
use sameworld_core::proposal::{Intent, Proposal};
use sameworld_core::secrets::is_same;
use sameworld_core::state::State;
use sameworld_core::state::facts::Facts;
use sameworld_core::state::views::Viewer;
use sameworld_core::text::{shell_operand, suggest};
use sameworld_core::value::Value;
use sameworld_core::work::{FileRecord, Party};
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_store::Durability;

use crate::{World, WriteLock};

/// How often to ask again when another process records an answer meanwhile, which may be the newer one.
const TRIES: usize = 3;

/// Records those of `answers` that are news.
pub fn record_answers(
    ledger: &mut Ledger,
    agent: &AgentId,
    answers: &BTreeMap<Key, Option<Value>>,
) -> Result<()> {
    record_answers_from(ledger, agent, answers, None)
}

/// The same. With the folder from which files are named, a change that a hook has logged gets its author.
pub fn record_answers_from(
    ledger: &mut Ledger,
    agent: &AgentId,
    answers: &BTreeMap<Key, Option<Value>>,
    home: Option<&Path>,
) -> Result<()> {
    let news =
        answers.iter().map(|(key, answer)| ledger.state().probed(key, answer.as_ref(), ledger.next_seq()));
    let mut writes: Vec<_> = news.filter_map(Result::transpose).collect::<Result<_>>()?;
    // Whoever recorded the last answer may have known other secrets.
    writes.retain(|write| {
        let contents = write.before.content().zip(write.after.content());
        !(has_probe(&write.key) && contents.is_some_and(|(before, after)| is_same(before, after)))
    });
    for write in writes.iter_mut().filter(|write| write.after.by.is_some()) {
        if let Some((home, path)) = home.zip(write.key.outside_file())
            && let Some(author) = author_of(ledger.state(), &home.join(path))?
        {
            write.after.by = Some(author);
        }
    }
    if writes.is_empty() { Ok(()) } else { ledger.record(agent, Body::Probe(writes)) }
}

/// The agent whose logged change is the file's last.
fn author_of(state: &State, file: &Path) -> Result<Option<AgentId>> {
    let Some(saved) = sameworld_git::changed_at(file) else { return Ok(None) };
    let stamp = sameworld_git::stamp(file);
    let is_last =
        |record: &FileRecord| record.time >= saved.into() || (stamp.is_some() && record.stamp == stamp);
    for (workspace, path) in names_of(state, file)? {
        if let Some(record) = state.file(&workspace, &path)?.filter(is_last) {
            return Ok(record.by.as_ref().and_then(Party::agent).cloned());
        }
    }
    Ok(None)
}

/// Whether `key` is a file whose text `agent` has been shown. Its new hash then tells that agent nothing.
pub(crate) fn is_known_by_text(state: &State, agent: &AgentId, home: &Path, key: &Key) -> Result<bool> {
    let Some(file) = key.outside_file() else { return Ok(false) };
    for (workspace, path) in names_of(state, &home.join(file))? {
        if state.sight(agent, &workspace, &path)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Each workspace that holds `file`, with its name there.
fn names_of(state: &State, file: &Path) -> Result<Vec<(String, RepoPath)>> {
    let named = state.workspaces()?.into_iter().filter_map(|(id, workspace)| {
        let path = file.strip_prefix(workspace.top?.as_str()).ok()?;
        Some((id, RepoPath::from_bytes(path.as_os_str().as_encoded_bytes())))
    });
    Ok(named.collect())
}

/// The outside resources among `keys`, and those that any of them is derived from.
fn behind(state: &State, agent: &AgentId, keys: impl IntoIterator<Item = Key>) -> Result<BTreeSet<Key>> {
    let (outside, mut pending): (Vec<_>, Vec<_>) = keys.into_iter().partition(Key::is_outside);
    let mut outside = BTreeSet::from_iter(outside);
    if !state.uses_outside()? {
        return Ok(outside);
    }
    let (facts, mut derivations) = (Facts::seen_by(state, agent)?, BTreeSet::new());
    while let Some(key) = pending.pop() {
        if key.is_outside() {
            outside.insert(key);
        } else if let Some(seq) = facts.get(&key)?.derived_at.filter(|seq| derivations.insert(*seq)) {
            pending.extend(state.derivation(seq)?.sources.into_keys());
        }
    }
    Ok(outside)
}

/// The outside resources that a view rests on.
fn under_view(state: &State, viewer: &Viewer) -> Result<BTreeSet<Key>> {
    match state.uses_outside()? {
        true => behind(state, &viewer.agent, state.view(viewer)?.seen.into_keys()),
        false => Ok(BTreeSet::new()),
    }
}

/// A tool's answer is fetched by whoever calls the tool.
fn has_probe(key: &Key) -> bool {
    !key.as_str().starts_with(TOOL_ANSWERS)
}

/// The probes that must run before a transaction.
#[derive(Default)]
pub struct Due {
    /// Its outcome rests on these, so they must answer.
    needed: BTreeSet<Key>,
    /// Only an obligation watches these, so they may fail.
    kept: BTreeSet<Key>,
}

impl Due {
    pub fn for_reading(state: &State, agent: &AgentId, keys: &[Key]) -> Result<Self> {
        Ok(Self { needed: behind(state, agent, keys.iter().cloned())?, ..Self::default() })
    }

    pub fn for_proposal(ledger: &Ledger, viewer: &Viewer, proposal: &Proposal) -> Result<Self> {
        let state = ledger.state();
        let mut needed: BTreeSet<_> = proposal.keep.iter().filter(|key| key.is_outside()).cloned().collect();
        if !state.uses_outside()? {
            return Ok(Self { needed, ..Self::default() });
        }
        needed.extend(under_view(state, viewer)?);
        if proposal.call_view.is_some() {
            needed.extend(under_view(state, &Viewer { view: proposal.call_view.clone(), ..viewer.clone() })?);
        }
        needed.extend(in_rules(ledger, viewer, proposal)?);
        Ok(Self { needed, kept: state.kept_outside(&viewer.agent)? })
    }

    pub fn for_landing(ledger: &Ledger, viewer: &Viewer, proposal: &Proposal) -> Result<Self> {
        let (state, node) = (ledger.state(), &viewer.agent);
        let mut needed = behind(state, node, state.fact_use(node)?.read)?;
        needed.extend(in_rules(ledger, viewer, proposal)?);
        Ok(Self { needed, ..Self::default() })
    }
}

impl World {
    /// Like [`Self::change_with_lookups`], once the probes that are `due` have run. With none, it is a single transaction.
    pub(crate) fn change_after_probes<T>(
        &mut self,
        durability: Durability,
        agent: &AgentId,
        due: impl Fn(&Ledger) -> Result<Due>,
        decide: impl Fn(&mut Ledger, &WriteLock) -> Result<T>,
    ) -> Result<T> {
        // A new answer may lead a rule to another probe. Each runs once.
        let mut asked = Due::default();
        loop {
            let outcome = self.change_with_lookups(durability, |ledger, lock| {
                let Due { mut needed, mut kept } = due(ledger)?;
                needed.retain(|key| has_probe(key) && !asked.needed.contains(key));
                kept.retain(|key| has_probe(key) && !asked.kept.contains(key) && !needed.contains(key));
                kept.retain(|key| !asked.needed.contains(key));
                if needed.is_empty() && kept.is_empty() {
                    return decide(ledger, lock).map(ControlFlow::Break);
                }
                Ok(ControlFlow::Continue(Due { needed, kept }))
            })?;
            match outcome {
                ControlFlow::Break(decided) => return Ok(decided),
                ControlFlow::Continue(Due { needed, kept }) => {
                    self.refresh(agent, &needed)?;
                    self.refresh_each(agent, &kept)?;
                    asked.needed.extend(needed);
                    asked.kept.extend(kept);
                }
            }
        }
    }

    pub(crate) fn probe_for_listing(&mut self, agent: &AgentId, pattern: &Pattern) -> Result<()> {
        if !pattern.prefix().starts_with(OUTSIDE) {
            return Ok(());
        }
        let mut keys: BTreeSet<_> =
            self.inspect(|ledger, _| ledger.state().outside_keys())?.into_iter().collect();
        keys.extend(self.policy_in_force()?.probes.into_keys());
        keys.retain(|key| pattern.matches(key.as_str()));
        self.refresh(agent, &keys)
    }

    /// Returns what went wrong with each probe that gave no answer.
    pub(crate) fn probe_for_brief(&mut self, viewer: &Viewer) -> Result<Vec<String>> {
        let keys = self.inspect(|ledger, _| {
            Ok(&under_view(ledger.state(), viewer)? | &ledger.state().kept_outside(&viewer.agent)?)
        })?;
        self.refresh_each(&viewer.agent, &keys)
    }

    fn refresh_each<'k>(
        &mut self,
        agent: &AgentId,
        keys: impl IntoIterator<Item = &'k Key>,
    ) -> Result<Vec<String>> {
        let mut unanswered = Vec::new();
        for key in keys {
            match self.refresh(agent, &BTreeSet::from([key.clone()])) {
                Err(error) if error.code == ErrorCode::SystemFailed => unanswered.push(error.message.clone()),
                outcome => outcome?,
            }
        }
        Ok(unanswered)
    }

    fn refresh(&mut self, agent: &AgentId, keys: &BTreeSet<Key>) -> Result<()> {
        let keys: &BTreeSet<_> = &keys.iter().filter(|key| has_probe(key)).cloned().collect();
        let versions = |state: &State| -> Result<Vec<u64>> {
            keys.iter().map(|key| Ok(Facts::shared(state).get(key)?.version)).collect()
        };
        for tries_left in (0..TRIES).rev().filter(|_| !keys.is_empty()) {
            self.require_alone()?;
            let (policy, before) =
                self.inspect(|ledger, _| Ok((ledger.state().policy()?, versions(ledger.state())?)))?;
            let mut answers = BTreeMap::new();
            for (key, version) in keys.iter().zip(&before) {
                answers.insert(key.clone(), self.answer(&policy, key, *version > 0)?);
            }
            let home = self.home();
            let is_recorded = self.change(Durability::Deferred, |ledger| {
                let is_overtaken = tries_left > 0 && versions(ledger.state())? != before;
                if !is_overtaken {
                    record_answers_from(ledger, agent, &answers, Some(&home))?;
                }
                Ok(!is_overtaken)
            })?;
            if is_recorded {
                break;
            }
        }
        Ok(())
    }

    fn answer(&mut self, policy: &Policy, key: &Key, is_known: bool) -> Result<Option<Value>> {
        let home = self.home();
        let answer = match (policy.probes.get(key), key.outside_file()) {
            (Some(probe), _) => self.ask(probe, &home, &AgentId::supervisor()),
            // Only an accepted handoff brings in a file of another checkout.
            (None, Some(path)) if is_known => super::read(&home.join(path), &Part::Hash),
            (None, Some(path)) => super::read(&home.join(relative_path(path)?), &Part::Hash),
            // Its probe has left the policy, and those who read it are told that it has gone.
            (None, None) if is_known => return Ok(None),
            (None, None) => {
                let hint = match policy.probes.is_empty() {
                    true => format!(
                        "declare it under `[probes]` in {FILE_NAME}, then run `sameworld policy adopt`"
                    ),
                    false => suggest(key.as_str(), policy.probes.keys()),
                };
                return Err(
                    Error::not_found(format!("the policy in force has no probe for {key}")).hint(hint)
                );
            }
        };
        answer.map(|answer| answer.value).map_err(|cause| {
            let forget = format!("sameworld forget {}", shell_operand(key.as_str()));
            Error::system(format!("probe {key}"), cause)
                .hint(format!("mend that, or if you do not use it: {forget}"))
        })
    }
}

/// The outside resources that the rules read when they judge `proposal`.
fn in_rules(ledger: &Ledger, viewer: &Viewer, proposal: &Proposal) -> Result<BTreeSet<Key>> {
    let may_write =
        !proposal.writes.is_empty() || matches!(proposal.intent, Intent::Undo { .. } | Intent::Land(_));
    if !may_write || !ledger.state().uses_outside()? || ledger.state().policy()?.rules.is_empty() {
        return Ok(BTreeSet::new());
    }
    match Case::open(ledger, viewer, proposal)? {
        Opening::New(case) => rules::outside_reads(&case),
        Opening::Repeat(_) => Ok(BTreeSet::new()),
    }
}
