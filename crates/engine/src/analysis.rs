//! What the analyses take from a live world. None of it enters a view.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use sameworld_analysis::coherence::{BlindSpots, blind_spots};
use sameworld_analysis::topology::{Party, Region};
use sameworld_core::Result;
use sameworld_core::event::Body;
use sameworld_core::names::AgentId;
use sameworld_core::pattern::ResourcePattern;
use sameworld_core::resource::Resource;
use sameworld_core::state::facts::Facts;
use sameworld_core::state::views::Viewer;

use crate::World;
use crate::history::Filter;

impl World {
    pub fn blind_spots(&mut self, viewer: &Viewer) -> Result<BlindSpots> {
        self.inspect(|ledger, _| {
            let (state, agent) = (ledger.state(), &viewer.agent);
            blind_spots(&state.policy()?, &Facts::seen_by(state, agent)?, agent, &state.view(viewer)?)
        })
    }

    /// Each agent, with the facts in its standing view and all that it has changed through the gate.
    pub fn parties(&mut self) -> Result<Vec<Party>> {
        self.require_used()?;
        let mut written = BTreeMap::<AgentId, BTreeSet<Region>>::new();
        self.log(&Filter::default(), |_, event| {
            if let Body::Commit(commit) = event.body {
                let changed = written.entry(event.agent.clone()).or_default();
                for write in commit.writes.iter().filter(|write| write.is_change()) {
                    changed.insert(Region::from(&write.key));
                }
                for change in commit.files().iter().filter(|change| change.by == event.agent) {
                    changed.insert(Region::from(&Resource::File(change.path.clone())));
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        self.inspect(|ledger, _| {
            let party = |agent: AgentId| {
                let view = ledger.state().view(&Viewer::standing(agent.clone()))?;
                let listed = view.listings.into_iter().map(|listing| ResourcePattern::Fact(listing.pattern));
                let listed = listed.map(|pattern| Region::from(&pattern));
                let reads = Some(view.seen.keys().map(Region::from).chain(listed).collect());
                let writes = Some(written.remove(&agent).into_iter().flatten().collect());
                Ok(Party { name: agent.to_string(), reads, writes, ..Party::default() })
            };
            ledger.state().agents()?.into_iter().filter(AgentId::is_agent).map(party).collect()
        })
    }
}
