//! Attempts: a node's work on one snapshot, from its start until it lands or is given up.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::facts::{Fact, Facts, STAGED, Write, by_key};
use super::views::{Listing, View, ViewId};
use super::{State, Table, sortable};
use crate::collections::Gather;
use crate::error::Result;
use crate::files::{FileChange, Opened, ReadSet, RepoPath};
use crate::ids::TreeId;
use crate::names::{AgentId, Key};
use crate::pattern::{Pattern, Scope};
use crate::text::digest;

const ATTEMPTS: Table<Attempt> = Table::new("attempt");
/// The files that each landing changed, by event.
const LANDINGS: Table<Landed> = Table::new("landing");

/// What a node is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub attempt: u32,
    /// The tree that it works on.
    pub snapshot: TreeId,
    pub reads: ReadSet,
    pub write: Option<Scope>,
    /// Facts of its earlier output. It starts without them, and they go unless it writes them again.
    pub retracts: BTreeSet<Key>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub assignment: Assignment,
    /// The event that opened it.
    pub seq: u64,
    pub keep: BTreeSet<Key>,
    /// For a fact that it staged more than once, what its last write replaced.
    pub last_replaced: BTreeMap<Key, Fact>,
    /// Once it has staged a write, a later read must not hide that an earlier one went stale.
    has_written: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landed {
    pub seq: u64,
    pub changes: Vec<FileChange>,
}

/// What an attempt did with facts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FactUse {
    pub read: BTreeSet<Key>,
    pub listed: Vec<Pattern>,
    /// Those that it leaves with a value.
    pub written: BTreeSet<Key>,
    /// Those that its landing would change.
    pub changed: BTreeSet<Key>,
    /// Of the values that it leaves; empty if there are none.
    pub digest: String,
}

impl FactUse {
    pub fn has_read(&self, key: &Key) -> bool {
        self.read.contains(key) || self.listed.iter().any(|pattern| pattern.matches(key.as_str()))
    }
}

impl State<'_> {
    pub fn fact_use(&self, node: &AgentId) -> Result<FactUse> {
        let view = self.attempt_view(node)?;
        let listed = view.listings.into_iter().map(|listing| listing.pattern).collect();
        let mut used = FactUse { read: view.seen.into_keys().collect(), listed, ..FactUse::default() };
        for (key, staged) in self.staged_facts(node)? {
            if Facts::shared(self).get(&key)?.content() != staged.content() {
                used.changed.insert(key.clone());
            }
            if let Some(value) = staged.content() {
                used.digest = digest(&[&used.digest, key.as_str(), "=", &value.canonical()]);
                used.written.insert(key);
            }
        }
        Ok(used)
    }

    /// The open attempt that `agent` works in, as the node or as one of its sub-agents.
    pub fn attempt_of(&self, agent: &AgentId) -> Result<Option<Attempt>> {
        self.get(&ATTEMPTS, &[agent.family()])
    }

    pub(crate) fn attempt_view(&self, node: &AgentId) -> Result<View> {
        self.view_by_id(ViewId::attempt(node))
    }

    pub(crate) fn staged_facts(&self, node: &AgentId) -> Result<BTreeMap<Key, Fact>> {
        self.scan(&STAGED, &[node.family(), ""]).map(by_key)
    }

    pub fn landings_after(&self, seq: u64) -> Result<Vec<Landed>> {
        Ok(self.scan_from(&LANDINGS, &sortable(seq + 1))?.into_iter().map(|(_, landed)| landed).collect())
    }

    pub(super) fn narrow_attempt(&mut self, node: &AgentId, opened: &Opened) -> Result<()> {
        let Some(mut attempt) = self.attempt_of(node)? else { return Ok(()) };
        attempt.assignment.reads.opened = Some(opened.clone());
        self.put(&ATTEMPTS, &[node.family()], &attempt)
    }

    pub(super) fn open_attempt(&mut self, node: &AgentId, assignment: &Assignment, seq: u64) -> Result<()> {
        self.close_attempt(node)?;
        self.forget_family(node.family())?;
        for key in &assignment.retracts {
            let earlier = Facts::shared(self).get(key)?;
            if earlier.exists && earlier.by.as_ref() == Some(node) {
                self.put(&STAGED, &[node.family(), key.as_str()], &earlier.changed_to(None, node, seq))?;
            }
        }
        let attempt = Attempt {
            assignment: assignment.clone(),
            seq,
            keep: BTreeSet::new(),
            last_replaced: BTreeMap::new(),
            has_written: false,
        };
        self.put(&ATTEMPTS, &[node.family()], &attempt)
    }

    pub(super) fn close_attempt(&mut self, node: &AgentId) -> Result<()> {
        self.remove(&ATTEMPTS, &[node.family()]);
        self.clear(&STAGED, &[node.family(), ""])?;
        self.forget(ViewId::attempt(node), &BTreeSet::new())
    }

    pub(super) fn stage(&mut self, agent: &AgentId, writes: &[Write], keep: &BTreeSet<Key>) -> Result<()> {
        let Some(mut attempt) = self.attempt_of(agent)? else { return Ok(()) };
        for write in writes {
            if write.is_change()
                && write.before.seq > attempt.seq
                && self.get(&STAGED, &[agent.family(), write.key.as_str()])?.is_some()
            {
                attempt.last_replaced.insert(write.key.clone(), write.before.clone());
            }
            self.put(&STAGED, &[agent.family(), write.key.as_str()], &write.after)?;
        }
        attempt.has_written |= !writes.is_empty();
        attempt.keep.extend(keep.iter().cloned());
        self.put(&ATTEMPTS, &[agent.family()], &attempt)
    }

    /// Adds a read to what the agent's landing will be checked against, if it works in an attempt.
    pub(super) fn note_for_landing<'k>(
        &mut self,
        agent: &AgentId,
        keys: impl Iterator<Item = &'k Key>,
        listing: Option<&Listing>,
    ) -> Result<()> {
        let Some(Attempt { has_written, .. }) = self.attempt_of(agent)? else { return Ok(()) };
        let id = ViewId::attempt(agent);
        let pinned = if has_written { self.listings(id)? } else { Vec::new() };
        for key in keys {
            let is_own = self.get(&STAGED, &[agent.family(), key.as_str()])?.is_some();
            let is_listed = pinned.iter().any(|listing| listing.pattern.matches(key.as_str()));
            if !(is_own || is_listed || (has_written && self.has_seen(id, key)?)) {
                self.see(id, key, &Facts::shared(self).get(key)?)?;
            }
        }
        match listing.filter(|new| pinned.iter().all(|old| old.pattern != new.pattern)) {
            Some(listing) => self.see_listing(id, listing),
            None => Ok(()),
        }
    }

    /// Who last landed a change to each file.
    pub fn last_writers(&self) -> Result<BTreeMap<RepoPath, AgentId>> {
        let changes = self.values(&LANDINGS, &[""])?.into_iter().flat_map(|landed| landed.changes);
        Ok(changes.map(|change| (change.path, change.by)).gather())
    }

    pub(super) fn put_landing(&mut self, seq: u64, changes: &[FileChange]) -> Result<()> {
        self.put(&LANDINGS, &[&sortable(seq)], &Landed { seq, changes: changes.to_vec() })
    }
}
