//! Facts: JSON values with versions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{State, Table};
use crate::error::{Error, Result};
use crate::limits;
use crate::names::{AgentId, Key, OUTSIDE, TOOL_ANSWERS};
use crate::pattern::Pattern;
use crate::value::Value;

const FACTS: Table<Fact> = Table::new("fact");
/// What the nodes of a run have written and not yet landed, by node.
pub(super) const STAGED: Table<Fact> = Table::new("staged");
/// The keys of the derived facts, so that finding them scans no others.
const DERIVED: Table<()> = Table::new("derived");

/// The default is a key that was never written. A deleted one keeps its version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub exists: bool,
    pub value: Value,
    /// How many times it has changed.
    pub version: u64,
    pub by: Option<AgentId>,
    /// The event that last changed it.
    pub seq: u64,
    /// The event that recorded its sources.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derived_at: Option<u64>,
    /// Set when a source that is not a fact has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outdated: Option<Cause>,
    /// Set when it follows a write to the same quantity in another unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub converted: Option<Conversion>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversion {
    pub from: Key,
    pub rounded: bool,
}

/// Why a derived result no longer holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    pub by: Option<AgentId>,
    pub seq: u64,
    pub reason: String,
}

impl Fact {
    pub fn content(&self) -> Option<&Value> {
        self.exists.then_some(&self.value)
    }

    /// The next version, which holds `content` and has no sources.
    pub(crate) fn changed_to(&self, content: Option<&Value>, by: &AgentId, seq: u64) -> Self {
        Self {
            exists: content.is_some(),
            value: content.cloned().unwrap_or_default(),
            version: self.version + 1,
            by: Some(by.clone()),
            seq,
            ..Self::default()
        }
    }
}

/// One fact in a proposal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub key: Key,
    pub before: Fact,
    pub after: Fact,
}

impl Write {
    /// False when the fact already had the value.
    pub fn is_change(&self) -> bool {
        self.before.version != self.after.version
    }
}

/// The write of `key` among a proposal's, which are in the order of their keys.
pub(crate) fn write_of<'a>(writes: &'a [Write], key: &Key) -> Option<&'a Write> {
    writes.binary_search_by(|write| write.key.cmp(key)).ok().map(|index| &writes[index])
}

/// The facts as one party sees them: a node of a run also sees what it has staged.
#[derive(Clone)]
pub struct Facts<'a> {
    pub(super) state: &'a State<'a>,
    stage: Option<String>,
}

impl<'a> Facts<'a> {
    pub fn shared(state: &'a State<'a>) -> Self {
        Self { state, stage: None }
    }

    pub fn seen_by(state: &'a State<'a>, agent: &AgentId) -> Result<Self> {
        Ok(Self { state, stage: state.attempt_of(agent)?.map(|_| agent.family().to_owned()) })
    }

    pub fn get(&self, key: &Key) -> Result<Fact> {
        match self.staged(key)? {
            Some(fact) => Ok(fact),
            None => Ok(self.state.get(&FACTS, &[key.as_str()])?.unwrap_or_default()),
        }
    }

    pub(crate) fn staged(&self, key: &Key) -> Result<Option<Fact>> {
        self.stage.as_ref().map_or(Ok(None), |node| self.state.get(&STAGED, &[node, key.as_str()]))
    }

    /// The existing facts that match. Only a pattern that starts with `outside:` matches such resources.
    pub fn matching(&self, pattern: &Pattern) -> Result<BTreeMap<Key, Fact>> {
        let mut facts = self.under(pattern.prefix())?;
        facts.retain(|key, _| pattern.matches(key.as_str()));
        Ok(facts)
    }

    /// The existing facts whose keys start with `prefix`.
    pub fn under(&self, prefix: &str) -> Result<BTreeMap<Key, Fact>> {
        let mut facts = by_key(self.state.scan(&FACTS, &[prefix])?);
        facts.extend(self.staged_under(prefix)?);
        facts.retain(|key, fact| fact.exists && (!key.is_outside() || prefix.starts_with(OUTSIDE)));
        Ok(facts)
    }

    pub(super) fn staged_under(&self, prefix: &str) -> Result<BTreeMap<Key, Fact>> {
        let Some(node) = &self.stage else { return Ok(BTreeMap::new()) };
        self.state.scan(&STAGED, &[node, prefix]).map(by_key)
    }

    /// [`Self::matching`], for a listing that will enter a view.
    pub fn listing(&self, pattern: &Pattern) -> Result<BTreeMap<Key, Fact>> {
        let facts = self.matching(pattern)?;
        if facts.len() > limits::LISTED_FACTS {
            let message = format!("`{pattern}` matches more than {} facts", limits::LISTED_FACTS);
            return Err(Error::input(message).hint("list a narrower pattern"));
        }
        Ok(facts)
    }
}

pub(super) fn by_key<T>(rows: Vec<(String, T)>) -> BTreeMap<Key, T> {
    rows.into_iter().map(|(key, row)| (Key::stored(&key), row)).collect()
}

impl State<'_> {
    pub fn derived_keys(&self) -> Result<Vec<Key>> {
        Ok(self.scan(&DERIVED, &[""])?.iter().map(|(key, ())| Key::stored(key)).collect())
    }

    /// The `outside:` resources that have ever been probed. Tools' answers have no probe, and no bound on their number.
    pub fn outside_keys(&self) -> Result<Vec<Key>> {
        Ok(self.scan_except(&FACTS, OUTSIDE, TOOL_ANSWERS)?.iter().map(|(key, _)| Key::stored(key)).collect())
    }

    pub(super) fn put_fact(&mut self, write: &Write) -> Result<()> {
        let key = [write.key.as_str()];
        match (write.before.derived_at, write.after.derived_at) {
            (None, Some(_)) => self.put(&DERIVED, &key, &())?,
            (Some(_), None) => self.remove(&DERIVED, &key),
            _ => {}
        }
        if write.before == write.after { Ok(()) } else { self.put(&FACTS, &key, &write.after) }
    }

    pub(super) fn outdate_fact(&mut self, key: &Key, cause: &Cause) -> Result<()> {
        let fact = Fact { outdated: Some(cause.clone()), ..Facts::shared(self).get(key)? };
        self.put(&FACTS, &[key.as_str()], &fact)
    }
}
