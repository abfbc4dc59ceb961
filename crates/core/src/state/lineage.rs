//! Derived facts and their sources.
//!
//! Staleness is never stored. It is found by walking up from a fact, so a write costs the same
//! however much was derived from it, and rebinding one fact clears the staleness of all below it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::facts::{Cause, Fact, Facts};
use super::views::{Listing, View};
use super::{State, Table, sortable};
use crate::collections::Gather;
use crate::error::Result;
use crate::names::Key;

const DERIVATIONS: Table<Derivation> = Table::new("derivation");

/// The view that a derived write came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    pub sources: BTreeMap<Key, u64>,
    pub listings: Vec<Listing>,
    /// The written keys and their descendants, which are no sources even where a listing matches them.
    pub excluded: BTreeSet<Key>,
}

impl Derivation {
    pub(crate) fn from_view(view: &View, excluded: BTreeSet<Key>) -> Self {
        let sources = view.seen.iter().filter(|(key, _)| !excluded.contains(*key));
        let sources = sources.map(|(key, seen)| (key.clone(), seen.version)).gather();
        Self { sources, listings: view.listings.clone(), excluded }
    }
}

impl State<'_> {
    pub fn derivation(&self, seq: u64) -> Result<Derivation> {
        Ok(self.get(&DERIVATIONS, &[&sortable(seq)])?.unwrap_or_default())
    }

    pub(super) fn put_derivation(&mut self, seq: u64, derivation: &Derivation) -> Result<()> {
        self.put(&DERIVATIONS, &[&sortable(seq)], derivation)
    }
}

/// Searches upwards through sources, and remembers its answers for the next search.
struct Walk<'a, T> {
    facts: &'a Facts<'a>,
    answers: BTreeMap<u64, Option<T>>,
}

impl<'a, T: Clone> Walk<'a, T> {
    fn new(facts: &'a Facts<'a>) -> Self {
        Self { facts, answers: BTreeMap::new() }
    }

    /// The first thing that `inspect` finds in the derivation of `fact` or in one above it.
    fn find(
        &mut self,
        fact: &Fact,
        inspect: impl Fn(&Derivation, &[(&Key, Fact)]) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let Some(start) = fact.derived_at else { return Ok(None) };
        // Each derivation, with the one below through which it was reached.
        let mut reached_from = BTreeMap::new();
        reached_from.insert(start, None);
        let mut pending = vec![start];
        while let Some(seq) = pending.pop() {
            let found = match self.answers.get(&seq) {
                Some(known) => known.clone(),
                None => {
                    let derivation = self.facts.state.derivation(seq)?;
                    let load = |key| Ok((key, self.facts.get(key)?));
                    let sources = derivation.sources.keys().map(load).collect::<Result<Vec<_>>>()?;
                    for above in sources.iter().filter_map(|(_, source)| source.derived_at) {
                        reached_from.entry(above).or_insert_with(|| {
                            pending.push(above);
                            Some(seq)
                        });
                    }
                    inspect(&derivation, &sources)?
                }
            };
            if found.is_some() {
                let path = std::iter::successors(Some(seq), |seq| reached_from.get(seq).copied().flatten());
                self.answers.extend(path.map(|seq| (seq, found.clone())));
                return Ok(found);
            }
        }
        self.answers.extend(reached_from.into_keys().map(|seq| (seq, None)));
        Ok(None)
    }
}

/// Tells which derived facts are stale.
pub struct Staleness<'a>(Walk<'a, Cause>);

impl<'a> Staleness<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        Self(Walk::new(facts))
    }

    pub fn of(&mut self, fact: &Fact) -> Result<Option<Cause>> {
        if fact.outdated.is_some() {
            return Ok(fact.outdated.clone());
        }
        let facts = self.0.facts;
        self.0.find(fact, |derivation, sources| {
            for (key, now) in sources {
                if derivation.sources.get(*key) != Some(&now.version) {
                    return Ok(Some(cause(key, now)));
                }
                if now.outdated.is_some() {
                    return Ok(now.outdated.clone());
                }
            }
            let is_new =
                |key: &Key| !derivation.sources.contains_key(key) && !derivation.excluded.contains(key);
            for listing in &derivation.listings {
                for (key, now) in listing.later_matches(facts)?.filter(|(key, _)| is_new(key)) {
                    // What was since derived from this very result is no source of it.
                    if descendants(facts, &derivation.excluded, [&key])?.is_empty() {
                        return Ok(Some(cause(&key, &now)));
                    }
                }
            }
            Ok(None)
        })
    }
}

fn cause(source: &Key, now: &Fact) -> Cause {
    let reason = match now.content() {
        Some(value) => format!("its source {source} is now {}", value.preview()),
        None => format!("its source {source} was deleted"),
    };
    Cause { by: now.by.clone(), seq: now.seq, reason }
}

/// Those of `candidates` that are derived, directly or not, from one of `roots`.
pub fn descendants<'k>(
    facts: &Facts,
    roots: &BTreeSet<Key>,
    candidates: impl IntoIterator<Item = &'k Key>,
) -> Result<BTreeSet<Key>> {
    let mut found = BTreeSet::new();
    if roots.is_empty() {
        return Ok(found);
    }
    let mut walk = Walk::new(facts);
    let has_root = |derivation: &Derivation, _: &[(&Key, Fact)]| {
        Ok(derivation.sources.keys().any(|source| roots.contains(source)).then_some(()))
    };
    for key in candidates {
        if walk.find(&facts.get(key)?, has_root)?.is_some() {
            found.insert(key.clone());
        }
    }
    Ok(found)
}
