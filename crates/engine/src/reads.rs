//! Reads, which are how a view grows and is refreshed.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_analysis::coherence::blind_spots;
use sameworld_core::collections::Gather;
use sameworld_core::event::{Body, Reading};
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::pattern::{Likeness, Pattern};
use sameworld_core::state::facts::{Cause, Fact, Facts};
use sameworld_core::state::lineage::Staleness;
use sameworld_core::state::obligations::Notice;
use sameworld_core::state::views::{Moved, Viewer};
use sameworld_core::value::Value;
use sameworld_core::{Result, limits, read_flattened};
use sameworld_store::Durability;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::World;
use crate::files::FileBrief;
use crate::probes::{Due, is_known_by_text};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Fact")]
pub struct Served {
    pub key: Key,
    pub exists: bool,
    pub value: Value,
    pub version: u64,
    pub by: Option<AgentId>,
    /// Present for a derived fact whose sources have changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<Cause>,
}

impl Served {
    pub(crate) fn new(key: &Key, fact: &Fact, staleness: &mut Staleness) -> Result<Self> {
        let Fact { exists, value, version, by, .. } = fact.clone();
        Ok(Self { key: key.clone(), exists, value, version, by, stale: staleness.of(fact)? })
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Change {
    #[serde(flatten)]
    pub now: Served,
    pub message: String,
}

read_flattened!(Change { now, message: String });

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StaleDerivation {
    pub key: Key,
    #[serde(flatten)]
    pub cause: Cause,
}

/// A fact that decides whether the agent's writes are legal, and that it had not seen.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Deciding {
    #[serde(flatten)]
    pub now: Served,
    pub decides: BTreeSet<String>,
}

read_flattened!(Deciding { now, decides: BTreeSet<String> });

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    /// Given in full, and so refreshed.
    pub changed: Vec<Change>,
    /// Changed too, but there was no room for their values.
    pub still_stale: Vec<Key>,
    pub stale_derivations: Vec<StaleDerivation>,
    /// Given in full, and so in the view from now on.
    pub deciding: Vec<Deciding>,
    /// More of those, which only `get` can give.
    pub still_unseen: Vec<Key>,
    pub notices: Vec<Notice>,
    /// What went wrong with each probe that gave no answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unanswered: Vec<String>,
    /// For an agent behind a hook.
    #[serde(flatten)]
    #[schemars(skip)]
    pub work: FileBrief,
}

impl World {
    pub fn get(&mut self, viewer: &Viewer, keys: &[Key]) -> Result<Vec<Served>> {
        let due = |ledger: &Ledger| Due::for_reading(ledger.state(), &viewer.agent, keys);
        self.change_after_probes(Durability::Deferred, &viewer.agent, due, |ledger, _| {
            let facts = Facts::seen_by(ledger.state(), &viewer.agent)?;
            let mut staleness = Staleness::new(&facts);
            let serve = |key| Served::new(key, &facts.get(key)?, &mut staleness);
            let served = keys.iter().map(serve).collect::<Result<Vec<_>>>()?;
            record_reading(ledger, viewer, Reading { facts: versions(&served), ..Reading::default() })?;
            Ok(served)
        })
    }

    /// The facts that `key` may be a slip for. Only those with its first letter are looked at.
    pub fn keys_near(&mut self, agent: &AgentId, key: &Key) -> Result<Vec<Key>> {
        let first = String::from_iter(key.as_str().chars().take(1));
        self.inspect(|ledger, _| {
            let (facts, mut near) = (Facts::seen_by(ledger.state(), agent)?, Vec::new());
            for start in [first.to_lowercase(), first.to_uppercase()].into_iter().gather::<BTreeSet<_>>() {
                let keys = facts.under(&start)?.into_keys().filter(|other| !other.is_outside());
                near.extend(keys.filter(|other| Likeness::Ending.holds(key.as_str(), other.as_str())));
            }
            Ok(near)
        })
    }

    pub fn list(&mut self, viewer: &Viewer, pattern: &Pattern) -> Result<Vec<Served>> {
        self.probe_for_listing(&viewer.agent, pattern)?;
        self.change(Durability::Deferred, |ledger| {
            let facts = Facts::seen_by(ledger.state(), &viewer.agent)?;
            let mut staleness = Staleness::new(&facts);
            let serve = |(key, fact)| Served::new(&key, &fact, &mut staleness);
            let served = facts.listing(pattern)?.into_iter().map(serve).collect::<Result<Vec<_>>>()?;
            let mut read = versions(&served);
            for key in ledger.state().refreshed_by_listing(viewer, pattern)? {
                if !read.contains_key(&key) {
                    read.insert(key.clone(), facts.get(&key)?.version);
                }
            }
            let reading = Reading { facts: read, pattern: Some(pattern.clone()), ..Reading::default() };
            record_reading(ledger, viewer, reading)?;
            Ok(served)
        })
    }

    /// What changed since the agent looked.
    pub fn brief(&mut self, viewer: &Viewer) -> Result<Brief> {
        self.brief_on(viewer, false)
    }

    /// A file's hash does not show what it holds. So a file whose text the agent has read stays stale, and
    /// with `skip_files` every file does.
    pub fn brief_on(&mut self, viewer: &Viewer, skip_files: bool) -> Result<Brief> {
        let (unanswered, home) = (self.probe_for_brief(viewer)?, self.home());
        self.change(Durability::Deferred, |ledger| {
            let state = ledger.state();
            let facts = Facts::seen_by(state, &viewer.agent)?;
            let view = state.view(viewer)?;
            let comparison = view.compare(&facts)?;
            let mut staleness = Staleness::new(&facts);
            let mut brief = Brief { notices: state.notices(&viewer.agent)?, unanswered, ..Brief::default() };
            let mut room = limits::BRIEF_BYTES;
            for moved in comparison.moved.values() {
                let is_shown = moved.now.value.is_short()
                    && !(skip_files && moved.key.outside_file().is_some())
                    && !is_known_by_text(state, &viewer.agent, &home, &moved.key)?;
                match room.checked_sub(printed_size(moved)).filter(|_| is_shown) {
                    Some(left) => {
                        room = left;
                        let now = Served::new(&moved.key, &moved.now, &mut staleness)?;
                        brief.changed.push(Change { now, message: moved.describe() });
                    }
                    None => brief.still_stale.push(moved.key.clone()),
                }
            }
            let spots = blind_spots(&state.policy()?, &facts, &viewer.agent, &view)?;
            // On a guess, every rule's facts would enter the view, and any of them would make it stale.
            let is_news = |key: &Key| !spots.is_guess && !comparison.moved.contains_key(key);
            for unseen in spots.unseen.iter().filter(|unseen| is_news(&unseen.key)) {
                let size = unseen.key.as_str().len() + unseen.fact.value.to_string().len();
                // Only `get` runs a probe, so what is stored of the outside may be old.
                let is_shown = unseen.fact.value.is_short() && !unseen.key.is_outside();
                match room.checked_sub(size).filter(|_| is_shown) {
                    Some(left) => {
                        room = left;
                        let now = Served::new(&unseen.key, &unseen.fact, &mut staleness)?;
                        brief.deciding.push(Deciding { now, decides: unseen.decides.clone() });
                    }
                    None => brief.still_unseen.push(unseen.key.clone()),
                }
            }
            for (key, fact) in comparison.derived {
                let stale = staleness.of(&fact)?.map(|cause| StaleDerivation { key, cause });
                brief.stale_derivations.extend(stale);
            }
            let deciding = brief.deciding.iter().map(|deciding| &deciding.now);
            let facts = versions(brief.changed.iter().map(|change| &change.now).chain(deciding));
            if !facts.is_empty() || !brief.notices.is_empty() {
                let reading = Reading { facts, notices: brief.notices.clone(), ..Reading::default() };
                record_reading(ledger, viewer, reading)?;
            }
            Ok(brief)
        })
    }

    /// Drops `keys` from a view, or all of it when there are none. Returns how many reads went.
    pub fn forget(&mut self, viewer: &Viewer, keys: BTreeSet<Key>) -> Result<usize> {
        self.change(Durability::Deferred, |ledger| {
            let view = ledger.state().view(viewer)?;
            let forgotten = match keys.is_empty() {
                true => view.seen.len() + view.listings.len(),
                false => keys.iter().filter(|key| view.seen.contains_key(*key)).count(),
            };
            if forgotten > 0 {
                ledger.record(&viewer.agent, Body::Forget { view: viewer.view.clone(), keys })?;
            }
            Ok(forgotten)
        })
    }
}

fn printed_size(moved: &Moved) -> usize {
    moved.describe().len() + moved.now.value.to_string().len()
}

fn versions<'a>(served: impl IntoIterator<Item = &'a Served>) -> BTreeMap<Key, u64> {
    served.into_iter().map(|fact| (fact.key.clone(), fact.version)).collect()
}

pub fn record_reading(ledger: &mut Ledger, viewer: &Viewer, reading: Reading) -> Result<()> {
    ledger.record(&viewer.agent, Body::Read(Reading { view: viewer.view.clone(), ..reading }))
}
