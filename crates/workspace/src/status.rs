//! Who works on what, and who is stale. It only looks, so it records nothing.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::Result;
use sameworld_core::ledger::Ledger;
use sameworld_core::work::{Party, Presence};
use sameworld_engine::files::{WorkStatus, WorkspaceStatus};
use sameworld_engine::status::Status;
use sameworld_engine::{Site, World};
use sameworld_ownership::uncommitted::presence;

use super::submodule::Submodule;
use super::transaction::work_in;
use super::{checkouts, versions};

pub fn status(world: &mut World) -> Result<Status> {
    world.status_with(workspaces)
}

/// Agents that have left are listed only while they have uncommitted work.
fn workspaces(ledger: &Ledger, site: Option<&Site>) -> Result<Vec<WorkspaceStatus>> {
    let (state, mut all) = (ledger.state(), Vec::new());
    let members = state.members()?;
    for (id, tree) in checkouts(state, site)? {
        let mut owned = work_in(state, &id)?;
        // A person may have committed since the last survey.
        if let Some(status) = (!owned.is_empty()).then(|| tree.status(false).ok()).flatten() {
            let submodules = owned.values().flatten().filter_map(|path| Submodule::around(&tree, path));
            let submodules = BTreeMap::from_iter(submodules.map(|it| (it.path.clone(), it)));
            let inner = submodules.values().flat_map(|it| it.status(false)).flat_map(|it| it.entries);
            let dirty = BTreeSet::from_iter(status.entries.into_iter().chain(inner).map(|it| it.path));
            owned.values_mut().for_each(|files| files.retain(|path| dirty.contains(path)));
        }
        let mut work = Vec::new();
        for (agent, member) in &members {
            let (files, presence) = (
                owned.remove(&Party::Known(agent.clone())).unwrap_or_default(),
                presence(member, ledger.now()),
            );
            if files.is_empty() && (presence == Presence::Left || state.seat(agent, &id)?.is_none()) {
                continue;
            }
            let mut sights =
                if presence == Presence::Left { Vec::new() } else { state.sights(agent, &id)? };
            sights.retain(|(path, sight)| match (tree.path_of(path), &sight.stamp) {
                (file, Some(stamp)) if versions::stamp(&file).as_ref() == Some(stamp) => {
                    sight.drift.is_some()
                }
                (file, _) => versions::read(&file).version != sight.version,
            });
            let stale = sights.into_iter().map(|(path, _)| path).collect();
            work.push(WorkStatus { agent: agent.clone(), presence: Some(presence), files, stale });
        }
        let others = owned.into_iter().filter(|(_, files)| !files.is_empty());
        work.extend(others.map(|(party, files)| WorkStatus {
            agent: party.name(),
            presence: None,
            files,
            stale: Vec::new(),
        }));
        all.push(WorkspaceStatus {
            folder: tree.top.to_string_lossy().into_owned(),
            branch: tree.branch(),
            work,
        });
    }
    Ok(all)
}
