//! Obligations and watched contracts: what must keep holding, and the one notice when it stops.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::{Fact, Write};
use super::views::{Seen, describe};
use super::{State, Table, sortable};
use crate::error::Result;
use crate::names::{AgentId, Key, OUTSIDE};
use crate::proposal::ContractUse;
use crate::resource::Resource;
use crate::spelled_enum;
use crate::text::digest;

/// By key, then owner.
const OBLIGATIONS: Table<Obligation> = Table::new("obligation");
/// The same, by owner, then key.
const KEPT: Table<()> = Table::new("kept");
/// Who has seen or used a contract, by the digest of its id, then agent.
const WATCHERS: Table<AgentId> = Table::new("watcher");
/// Undelivered, by owner, then event, then subject.
const NOTICES: Table<Notice> = Table::new("notice");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obligation {
    pub key: Key,
    pub owner: AgentId,
    /// The event whose result is kept.
    pub seq: u64,
    /// What that event replaced.
    pub replaced: Seen,
}

spelled_enum! {
    pub enum NoticeCode {
        /// Somebody put back what the agent's kept change had replaced.
        /// Next: find out why, then make the change again or `undo` theirs.
        Undone = "OBLIGATION_UNDONE",
        /// Somebody gave a kept fact another value.
        /// Next: read it, and keep it anew if it still matters.
        Changed = "OBLIGATION_CHANGED",
        /// A landing changed a contract that the agent saw or uses.
        /// Next: check the uses of it.
        ContractChanged = "CONTRACT_CHANGED",
        /// Somebody disputes one of the agent's findings.
        /// Next: add evidence, or leave it to a person's `resolve`.
        FindingDisputed = "FINDING_DISPUTED",
        /// Somebody changed a file that the agent has read.
        /// Next: read it again if the work relies on it.
        FileChanged = "FILE_CHANGED",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    pub code: NoticeCode,
    pub subject: Resource,
    pub by: AgentId,
    pub seq: u64,
    pub message: String,
}

impl State<'_> {
    pub fn obligations(&self) -> Result<Vec<Obligation>> {
        self.values(&OBLIGATIONS, &[""])
    }

    pub fn kept_outside(&self, owner: &AgentId) -> Result<BTreeSet<Key>> {
        self.kept_under(owner, OUTSIDE)
    }

    /// The keys that start with `prefix` among its obligations.
    pub fn kept_under(&self, owner: &AgentId, prefix: &str) -> Result<BTreeSet<Key>> {
        Ok(self.scan(&KEPT, &[owner.as_str(), prefix])?.iter().map(|(key, ())| Key::stored(key)).collect())
    }

    pub fn notices(&self, owner: &AgentId) -> Result<Vec<Notice>> {
        self.values(&NOTICES, &[owner.as_str(), ""])
    }

    pub(super) fn keep(&mut self, key: &Key, owner: &AgentId, replaced: &Fact, seq: u64) -> Result<()> {
        let obligation =
            Obligation { key: key.clone(), owner: owner.clone(), seq, replaced: replaced.into() };
        self.put(&KEPT, &[owner.as_str(), key.as_str()], &())?;
        self.put(&OBLIGATIONS, &[key.as_str(), owner.as_str()], &obligation)
    }

    pub(super) fn waive(&mut self, key: &Key, owner: &AgentId) {
        self.remove(&KEPT, &[owner.as_str(), key.as_str()]);
        self.remove(&OBLIGATIONS, &[key.as_str(), owner.as_str()]);
    }

    /// Another party's change ends an obligation with a notice. The owner's own change is kept in its place.
    pub(super) fn settle_obligations(&mut self, write: &Write, by: &AgentId, seq: u64) -> Result<()> {
        let key = &write.key;
        for Obligation { owner, replaced, .. } in self.values(&OBLIGATIONS, &[key.as_str(), ""])? {
            if owner == *by {
                self.keep(key, &owner, &write.before, seq)?;
                continue;
            }
            let (code, verb) =
                match (replaced.exists, &replaced.value) == (write.after.exists, &write.after.value) {
                    true => (NoticeCode::Undone, "undid your change"),
                    false => (NoticeCode::Changed, "changed what you keep"),
                };
            let who = if key.is_outside() && *by == AgentId::unknown() { "somebody" } else { by.as_str() };
            let message =
                format!("{who} {verb}: {key} {}", describe(write.before.content(), write.after.content()));
            let notice = Notice { code, subject: Resource::Fact(key.clone()), by: by.clone(), seq, message };
            self.notify(&owner, &notice)?;
            self.waive(key, &owner);
        }
        Ok(())
    }

    pub(super) fn watch<'c>(
        &mut self,
        agent: &AgentId,
        contracts: impl IntoIterator<Item = &'c String>,
    ) -> Result<()> {
        contracts.into_iter().try_for_each(|id| self.put(&WATCHERS, &[&digest(&[id]), agent.as_str()], agent))
    }

    /// Tells all who saw a contract, once, that a landing changed it.
    pub(super) fn land_contracts(&mut self, contracts: &ContractUse, by: &AgentId, seq: u64) -> Result<()> {
        for (id, change) in &contracts.changed {
            let (subject, message) =
                (Resource::Contract(id.clone()), format!("{by} changed {id}: {}", change.message));
            let notice = Notice { code: NoticeCode::ContractChanged, subject, by: by.clone(), seq, message };
            let key = digest(&[id]);
            for watcher in self.values(&WATCHERS, &[&key, ""])?.iter().filter(|watcher| *watcher != by) {
                self.notify(watcher, &notice)?;
                self.remove(&WATCHERS, &[&key, watcher.as_str()]);
            }
        }
        self.watch(by, &contracts.used)
    }

    pub(super) fn notify(&mut self, owner: &AgentId, notice: &Notice) -> Result<()> {
        self.put(&NOTICES, &[owner.as_str(), &sortable(notice.seq), &notice.subject.to_string()], notice)
    }

    pub(super) fn mark_delivered(&mut self, owner: &AgentId, notices: &[Notice]) {
        for notice in notices {
            self.remove(&NOTICES, &[owner.as_str(), &sortable(notice.seq), &notice.subject.to_string()]);
        }
    }
}
