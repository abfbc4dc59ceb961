//! Reading the log, and tracing a resource back through it.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use sameworld_core::collections::Sort;
use sameworld_core::event::{Body, Event, Kind, Record};
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Key, Name};
use sameworld_core::pattern::Pattern;
use sameworld_core::resource::Resource;
use sameworld_core::state::facts::{Facts, Write};
use sameworld_core::state::lineage::{Staleness, descendants};
use sameworld_core::state::views::describe;
use sameworld_core::text::suggest;
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_store::Snapshot;
use serde::{Deserialize, Serialize};

use crate::World;
use crate::reads::{Served, StaleDerivation};
use crate::storage::archive;

pub(crate) const PAGE: u32 = 256;

/// Every condition that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Also matches the agent's sessions and sub-agents.
    pub agent: Option<Pattern>,
    pub kinds: Vec<Kind>,
    pub resource: Option<Resource>,
    /// Refusals, and what observe mode would have refused.
    pub refused: bool,
    pub after: u64,
    /// Only this many of the newest matches.
    pub last: Option<usize>,
}

impl Filter {
    fn admits(&self, event: &Event) -> bool {
        let is_by =
            |agent: &Pattern| agent.matches(event.agent.as_str()) || agent.matches(event.agent.family());
        let is_refused = event.body.verdict().is_some_and(|it| !it.is_accepted() || it.would_be.is_some());
        // As for `blame`, a bare name may be a file's.
        let as_file = |key: &Key| format!("file:{key}").parse().is_ok_and(|file| event.body.concerns(&file));
        let is_about = |resource: &Resource| {
            event.body.concerns(resource) || matches!(resource, Resource::Fact(key) if as_file(key))
        };
        self.agent.as_ref().is_none_or(is_by)
            && (self.kinds.is_empty() || self.kinds.contains(&event.body.kind()))
            && self.resource.as_ref().is_none_or(is_about)
            && (is_refused || !self.refused)
    }
}

/// Who changed a fact or a file, what it came from, and what came from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blame {
    pub resource: Resource,
    /// For a fact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<Served>,
    /// Newest first.
    pub changes: Vec<Step>,
    /// Whether there are older changes than these.
    pub more: bool,
    /// Where older changes are, if they are in an archive that is out of reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archived: Option<String>,
    pub sources: Vec<Key>,
    pub derived: Vec<Key>,
    pub kept_by: Vec<AgentId>,
    /// Who changed lines of a file before any hook saw it, so that no event has that change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_by: Vec<AgentId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub seq: u64,
    pub time: Timestamp,
    pub by: AgentId,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
}

impl World {
    /// A mistyped world or store must not read as a clean, empty history.
    pub fn require_used(&mut self) -> Result<()> {
        let worlds = self.worlds()?;
        self.require_among(worlds)
    }

    /// Like [`Self::require_used`], for somebody who may know of only these worlds.
    pub fn require_among(&self, worlds: Vec<Name>) -> Result<()> {
        if worlds.contains(self.name()) || (worlds.is_empty() && self.name().as_str() == Self::DEFAULT) {
            return Ok(());
        }
        let hint = match worlds.is_empty() {
            true => "this store is empty; check the folder and --store".to_owned(),
            false => format!("name a world with --world; {}", suggest(self.name().as_str(), worlds)),
        };
        Err(Error::not_found(format!("the world {} has no events", self.name())).hint(hint))
    }

    pub fn event(&mut self, seq: u64) -> Result<Event> {
        self.read_log(|log| event(log, seq))
    }

    /// Hands each matching event to `visit`, oldest first, without holding the log in memory.
    pub fn log(
        &mut self,
        filter: &Filter,
        mut visit: impl FnMut(&Record, Event) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.inspect(|ledger, snapshot| each_event(ledger, snapshot, filter, &mut visit))
    }

    /// The newest `limit` changes of a resource. A name that no fact has had is tried as a file.
    pub fn blame(&mut self, resource: &Resource, limit: usize) -> Result<Blame> {
        self.inspect(|ledger, snapshot| {
            let mut blame = match resource {
                Resource::Fact(key) if Facts::shared(ledger.state()).get(key)?.version > 0 => {
                    blame_fact(ledger, snapshot, key, limit)?
                }
                _ => blame_file(ledger, snapshot, resource.name(), limit)?,
            };
            if blame.changes.is_empty() && blame.archived.is_none() {
                return Err(Error::not_found(format!("nothing in this world has changed {resource}"))
                    .hint("check the name, and --world if it belongs to a run. A file's change is logged once a hook meets it"));
            }
            blame.more = blame.changes.len() > limit;
            if blame.current.is_none() && !blame.more && blame.archived.is_none() {
                blame.earlier_by = authors_of_lines(ledger, resource.name())?;
                blame.earlier_by.retain(|author| blame.changes.iter().all(|step| step.by != *author));
            }
            blame.changes.truncate(limit);
            Ok(blame)
        })
    }

    /// The derived facts that are stale and come from a fact that `event` changed.
    pub fn tainted_by(&mut self, event: u64) -> Result<Vec<StaleDerivation>> {
        let changed: BTreeSet<Key> = writes_of(&self.event(event)?).map(|write| write.key.clone()).collect();
        self.inspect(|ledger, _| {
            let facts = Facts::shared(ledger.state());
            let mut stale = stale_among(&facts, ledger.state().derived_keys()?)?;
            let below = descendants(&facts, &changed, stale.iter().map(|derived| &derived.key))?;
            stale.retain(|derived| derived.cause.seq == event || below.contains(&derived.key));
            Ok(stale)
        })
    }
}

/// The parties other than agents that have lines in the file of this name, in any checkout.
fn authors_of_lines(ledger: &Ledger, path: &str) -> Result<Vec<AgentId>> {
    let mut authors = BTreeSet::new();
    for (workspace, _) in ledger.state().workspaces()? {
        let marks = ledger.state().file(&workspace, &path.into())?.unwrap_or_default().marks;
        // An agent's lines that have no event came with a moved file.
        authors.extend(marks.iter().filter(|mark| mark.by.agent().is_none()).map(|mark| mark.by.name()));
    }
    Ok(authors.into_iter().collect())
}

pub(crate) fn stale_among(
    facts: &Facts,
    keys: impl IntoIterator<Item = Key>,
) -> Result<Vec<StaleDerivation>> {
    let mut staleness = Staleness::new(facts);
    let mut stale = Vec::new();
    for key in keys {
        stale.extend(staleness.of(&facts.get(&key)?)?.map(|cause| StaleDerivation { key, cause }));
    }
    Ok(stale)
}

pub(crate) fn each_event(
    ledger: &Ledger,
    snapshot: &dyn Snapshot,
    filter: &Filter,
    visit: &mut dyn FnMut(&Record, Event) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let mut after = match filter.last {
        Some(count) => before_last_matches(snapshot, filter, ledger.head().seq, count)?,
        None => filter.after,
    };
    while let page @ [.., last] = snapshot.records_after(after, PAGE)?.as_slice() {
        after = last.seq;
        for record in page {
            let event = record.event()?;
            if filter.admits(&event) && visit(record, event)?.is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// The place in the log after which `count` events match.
fn before_last_matches(snapshot: &dyn Snapshot, filter: &Filter, head: u64, mut count: usize) -> Result<u64> {
    if count == 0 {
        return Ok(head.max(filter.after));
    }
    let oldest = look_back(snapshot, filter.after, head, &mut |event| {
        count -= usize::from(filter.admits(&event));
        count == 0
    })?;
    Ok(oldest.map_or(filter.after, |seq| seq - 1))
}

/// Hands the events from `end` back to just after `after` to `is_last`, and returns the one at which that stopped it.
pub(crate) fn look_back(
    log: &dyn Snapshot,
    after: u64,
    mut end: u64,
    is_last: &mut dyn FnMut(Event) -> bool,
) -> Result<Option<u64>> {
    let archived = archive::through(log)?;
    while end > after {
        // The archive is opened only if the store has too few.
        let start = end.saturating_sub(PAGE.into()).max(after).max(if end > archived { archived } else { 0 });
        for record in log.records_after(start, (end - start) as u32)?.iter().rev() {
            if is_last(record.event()?) {
                return Ok(Some(record.seq));
            }
        }
        end = start;
    }
    Ok(None)
}

fn event(snapshot: &dyn Snapshot, seq: u64) -> Result<Event> {
    match snapshot.records_after(seq.saturating_sub(1), 1)?.first().filter(|record| record.seq == seq) {
        Some(record) => record.event(),
        None => Err(Error::not_found(format!("there is no event {seq}")).hint("`sameworld log` lists them")),
    }
}

/// `None` if its archive is out of reach, and then `archived` says where that should be.
fn event_in_reach(snapshot: &dyn Snapshot, seq: u64, archived: &mut Option<String>) -> Result<Option<Event>> {
    match event(snapshot, seq) {
        Err(error) if error.code == ErrorCode::Archived => {
            *archived = Some(error.message.clone());
            Ok(None)
        }
        found => found.map(Some),
    }
}

/// The changes of facts in an event.
fn writes_of(event: &Event) -> impl Iterator<Item = &Write> {
    let writes = match &event.body {
        Body::Commit(commit) => &commit.writes[..],
        Body::Probe(writes) => writes,
        _ => &[],
    };
    writes.iter().filter(|write| write.is_change())
}

fn step(event: &Event, message: String) -> Step {
    let (undoes, commit) = match &event.body {
        Body::Commit(commit) => {
            (commit.undoes, commit.landing.as_ref().map(|landing| landing.commit.clone()))
        }
        _ => (None, None),
    };
    // Whoever ran a probe only saw the change.
    let by = if event.body.kind() == Kind::Probe { AgentId::unknown() } else { event.agent.clone() };
    Step { seq: event.seq, time: event.time, by, message, undoes, commit }
}

/// Each write names the event before it, so this reads only the fact's own history.
fn blame_fact(ledger: &Ledger, snapshot: &dyn Snapshot, key: &Key, limit: usize) -> Result<Blame> {
    let state = ledger.state();
    let facts = Facts::shared(state);
    let fact = facts.get(key)?;
    let (mut changes, mut archived) = (Vec::new(), None);
    let mut seq = fact.seq;
    while seq > 0 && changes.len() <= limit {
        let Some(event) = event_in_reach(snapshot, seq, &mut archived)? else { break };
        let Some(write) = writes_of(&event).find(|write| write.key == *key) else { break };
        let change = step(&event, describe(write.before.content(), write.after.content()));
        // A file's new hash has the author that a hook or a file tool saw.
        let author = write.after.by.clone().filter(|_| key.outside_file().is_some());
        changes.push(Step { by: author.unwrap_or(change.by.clone()), ..change });
        seq = write.before.seq;
    }
    let sources = fact.derived_at.map(|seq| state.derivation(seq)).transpose()?.unwrap_or_default().sources;
    let keepers = state.obligations()?.into_iter().filter(|obligation| obligation.key == *key);
    Ok(Blame {
        resource: Resource::Fact(key.clone()),
        current: Some(Served::new(key, &fact, &mut Staleness::new(&facts))?),
        changes,
        more: false,
        archived,
        sources: sources.into_keys().collect(),
        derived: descendants(&facts, &[key.clone()].into(), &state.derived_keys()?)?.into_iter().collect(),
        kept_by: keepers.map(|obligation| obligation.owner).collect(),
        earlier_by: Vec::new(),
    })
}

/// Each change names the one before it, so this reads only the file's own history.
fn observed_changes(
    ledger: &Ledger,
    snapshot: &dyn Snapshot,
    workspace: &str,
    path: &RepoPath,
    limit: usize,
    archived: &mut Option<String>,
) -> Result<Vec<Step>> {
    let (mut changes, mut seq) =
        (Vec::new(), ledger.state().file(workspace, path)?.map_or(0, |record| record.seq));
    while seq > 0 && changes.len() <= limit {
        let Some(event) = event_in_reach(snapshot, seq, archived)? else { break };
        let Body::Change(change) = &event.body else { break };
        let Some(file) = change.files.iter().find(|file| file.path == *path) else { break };
        let place = if workspace == "." { String::new() } else { format!(" in the worktree {workspace}") };
        let message = format!("was {} ({}){place}", file.verb(), change.via);
        changes.push(Step { undoes: change.undoes, ..step(&event, message) });
        seq = file.follows;
    }
    Ok(changes)
}

fn blame_file(ledger: &Ledger, snapshot: &dyn Snapshot, path: &str, limit: usize) -> Result<Blame> {
    let (mut changes, mut archived) = (Vec::new(), None);
    for landed in ledger.state().landings_after(0)?.iter().rev() {
        let Some(change) = landed.changes.iter().find(|change| change.path.as_str() == path) else {
            continue;
        };
        let Some(event) = event_in_reach(snapshot, landed.seq, &mut archived)? else { break };
        let message = match change.by == event.agent {
            true => format!("was {}", change.verb()),
            false => format!("was withdrawn as a stale output of {}", change.by),
        };
        changes.push(step(&event, message));
        if changes.len() > limit {
            break;
        }
    }
    for (workspace, _) in ledger.state().workspaces()? {
        changes.extend(observed_changes(ledger, snapshot, &workspace, &path.into(), limit, &mut archived)?);
    }
    changes.sort_on(|step| std::cmp::Reverse(step.seq));
    let (sources, derived, kept_by) = Default::default();
    Ok(Blame {
        resource: Resource::File(path.into()),
        current: None,
        changes,
        more: false,
        archived,
        sources,
        derived,
        kept_by,
        earlier_by: Vec::new(),
    })
}
