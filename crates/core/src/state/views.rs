//! Views: what each agent has seen.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::{Fact, Facts, by_key};
use super::{State, Table};
use crate::error::Result;
use crate::names::{AgentId, Key, Label, OUTSIDE};
use crate::pattern::Pattern;
use crate::text::digest;
use crate::value::{Value, describe_change};

pub(super) const SEEN: Table<Seen> = Table::new("seen");
pub(super) const LISTED: Table<Listing> = Table::new("listed");

/// An agent, acting from its standing view or from a private one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Viewer {
    pub agent: AgentId,
    pub view: Option<Label>,
}

impl Viewer {
    pub fn standing(agent: AgentId) -> Self {
        Self { agent, view: None }
    }

    pub(crate) fn id(&self) -> ViewId<'_> {
        ViewId { agent: self.agent.as_str(), name: self.view.as_ref().map_or("", Label::as_str) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ViewId<'a> {
    agent: &'a str,
    name: &'a str,
}

impl<'a> ViewId<'a> {
    /// All the shared facts that a node and its sub-agents read in one attempt, through any view.
    /// No label can start with a space, so no private view has this name.
    pub(crate) fn attempt(agent: &'a AgentId) -> Self {
        Self { agent: agent.family(), name: " attempt" }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    pub exists: bool,
    pub value: Value,
    pub version: u64,
}

impl From<&Fact> for Seen {
    fn from(fact: &Fact) -> Self {
        Self { exists: fact.exists, value: fact.value.clone(), version: fact.version }
    }
}

/// A pattern that was listed at event `seq`. A match that appears later is a phantom.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub pattern: Pattern,
    pub seq: u64,
}

impl Listing {
    pub(crate) fn later_matches(&self, facts: &Facts) -> Result<impl Iterator<Item = (Key, Fact)>> {
        Ok(facts.matching(&self.pattern)?.into_iter().filter(|(_, fact)| fact.seq > self.seq))
    }
}

#[derive(Clone, Debug, Default)]
pub struct View {
    pub seen: BTreeMap<Key, Seen>,
    pub listings: Vec<Listing>,
}

/// Something in a view that no longer holds.
#[derive(Clone, Debug)]
pub struct Moved {
    pub key: Key,
    pub was: Seen,
    pub now: Fact,
    /// The listing that did not show it, if it is a phantom.
    pub missed_by: Option<Pattern>,
}

impl Moved {
    /// `beam.length changed from 1.0 to 1.2`.
    pub fn describe(&self) -> String {
        let (before, after) = (self.was.exists.then_some(&self.was.value), self.now.content());
        // Hashes tell a reader nothing.
        match (self.key.outside_file(), before, after) {
            (Some(path), None, Some(_)) => format!("the file {path} was created"),
            (Some(path), Some(_), None) => format!("the file {path} was deleted"),
            (Some(path), ..) => format!("the file {path} was changed"),
            (None, ..) => format!("{} {}", self.key, describe(before, after)),
        }
    }
}

/// Completes a sentence that starts with a key.
pub fn describe(before: Option<&Value>, after: Option<&Value>) -> String {
    match (before, after) {
        (None, None) => "was created and deleted again".to_owned(),
        (None, Some(new)) => format!("was created as {}", new.preview()),
        (Some(old), None) => format!("was deleted (it was {})", old.preview()),
        (Some(old), Some(new)) if old == new => format!("was changed, then set back to {}", new.preview()),
        (Some(old), Some(new)) => format!("changed {}", describe_change(old, new)),
    }
}

/// A view beside the facts as they are now.
#[derive(Default)]
pub struct Comparison {
    pub moved: BTreeMap<Key, Moved>,
    /// The derived facts among those that have not moved.
    pub derived: Vec<(Key, Fact)>,
}

impl View {
    pub fn is_empty(&self) -> bool {
        self.seen.is_empty() && self.listings.is_empty()
    }

    pub fn compare(&self, facts: &Facts) -> Result<Comparison> {
        let mut result = Comparison::default();
        for (key, seen) in &self.seen {
            let now = facts.get(key)?;
            if now.version != seen.version {
                let moved = Moved { key: key.clone(), was: seen.clone(), now, missed_by: None };
                result.moved.insert(key.clone(), moved);
            } else if now.derived_at.is_some() {
                result.derived.push((key.clone(), now));
            }
        }
        for listing in &self.listings {
            for (key, now) in listing.later_matches(facts)?.filter(|(key, _)| !self.seen.contains_key(key)) {
                let missed_by = Some(listing.pattern.clone());
                result.moved.insert(key.clone(), Moved { key, was: Seen::default(), now, missed_by });
            }
        }
        Ok(result)
    }

    /// Adds what `other` holds. Of two reads of one thing the earlier stays, since both must hold.
    pub(crate) fn join(&mut self, other: Self) {
        for (key, seen) in other.seen {
            if self.seen.get(&key).is_none_or(|own| seen.version < own.version) {
                self.seen.insert(key, seen);
            }
        }
        self.listings.extend(other.listings);
    }

    /// Differs whenever the agent has read something new.
    pub(crate) fn fingerprint(&self) -> String {
        let seen = self.seen.iter().map(|(key, seen)| format!("{key}={}\n", seen.version));
        let listed = self.listings.iter().map(|listing| format!("{}*{}\n", listing.pattern, listing.seq));
        digest(&[&seen.chain(listed).collect::<String>()])
    }
}

impl State<'_> {
    pub fn view(&self, viewer: &Viewer) -> Result<View> {
        self.view_by_id(viewer.id())
    }

    /// One read of a view, without loading the others.
    pub fn seen(&self, viewer: &Viewer, key: &Key) -> Result<Option<Seen>> {
        let id = viewer.id();
        self.get(&SEEN, &[id.agent, id.name, key.as_str()])
    }

    pub(crate) fn view_by_id(&self, id: ViewId) -> Result<View> {
        Ok(View { seen: by_key(self.scan(&SEEN, &[id.agent, id.name, ""])?), listings: self.listings(id)? })
    }

    /// The keys that a new listing refreshes: its matches, and those in the view that have gone since.
    pub fn refreshed_by_listing(&self, viewer: &Viewer, pattern: &Pattern) -> Result<BTreeSet<Key>> {
        let id = viewer.id();
        let seen = self.scan(&SEEN, &[id.agent, id.name, pattern.prefix()])?;
        let keys = seen.iter().filter(|(key, _)| pattern.matches(key)).map(|(key, _)| Key::stored(key));
        Ok(keys.filter(|key| key.is_outside() == pattern.prefix().starts_with(OUTSIDE)).collect())
    }

    pub(super) fn listings(&self, id: ViewId) -> Result<Vec<Listing>> {
        self.values(&LISTED, &[id.agent, id.name, ""])
    }

    pub(super) fn has_seen(&self, id: ViewId, key: &Key) -> Result<bool> {
        Ok(self.get(&SEEN, &[id.agent, id.name, key.as_str()])?.is_some())
    }

    /// Whether it has read the key, or listed a pattern that matches it.
    pub(super) fn has_in_sight(&self, id: ViewId, key: &Key) -> Result<bool> {
        Ok(self.has_seen(id, key)?
            || self.listings(id)?.iter().any(|listing| listing.pattern.matches(key.as_str())))
    }

    pub(super) fn see(&mut self, id: ViewId, key: &Key, fact: &Fact) -> Result<()> {
        self.put(&SEEN, &[id.agent, id.name, key.as_str()], &fact.into())
    }

    pub(super) fn see_listing(&mut self, id: ViewId, listing: &Listing) -> Result<()> {
        self.put(&LISTED, &[id.agent, id.name, listing.pattern.as_str()], listing)
    }

    /// Moves what `from` holds to `into`. Of two reads of one thing, the later stays.
    pub(super) fn merge_view(&mut self, from: ViewId, into: ViewId) -> Result<()> {
        let View { seen, listings } = self.view_by_id(from)?;
        self.forget(from, &BTreeSet::new())?;
        for (key, seen) in seen {
            let row = [into.agent, into.name, key.as_str()];
            if self.get(&SEEN, &row)?.is_none_or(|own| own.version < seen.version) {
                self.put(&SEEN, &row, &seen)?;
            }
        }
        for listing in listings {
            let own = self.get(&LISTED, &[into.agent, into.name, listing.pattern.as_str()])?;
            if own.is_none_or(|own| own.seq < listing.seq) {
                self.see_listing(into, &listing)?;
            }
        }
        Ok(())
    }

    /// Drops `keys` from a view, or everything when there are none.
    pub(super) fn forget(&mut self, id: ViewId, keys: &BTreeSet<Key>) -> Result<()> {
        if keys.is_empty() {
            return self.forget_under(&[id.agent, id.name, ""]);
        }
        keys.iter().for_each(|key| self.remove(&SEEN, &[id.agent, id.name, key.as_str()]));
        Ok(())
    }

    /// Clears every view of a node and of its sub-agents.
    pub(super) fn forget_family(&mut self, family: &str) -> Result<()> {
        self.forget_under(&[family, ""])?;
        self.forget_under(&[&format!("{family}/")])
    }

    pub(super) fn forget_under(&mut self, parts: &[&str]) -> Result<()> {
        self.clear(&SEEN, parts)?;
        self.clear(&LISTED, parts)
    }
}
