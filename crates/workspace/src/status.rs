//! Who works on what, and who is stale. It only looks, so it records nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::AgentId;
use sameworld_core::state::State;
use sameworld_core::work::{FileRecord, FileView, Party, Presence};
use sameworld_engine::files::{WorkStatus, WorkspaceStatus};
use sameworld_engine::status::Status;
use sameworld_engine::{Site, World, WriteLock};
use sameworld_ownership::authors::Authorship;
use sameworld_ownership::overwrite::Comparison;
use sameworld_ownership::seen::SeenText;
use sameworld_ownership::uncommitted::presence;

use super::live_checkout::LiveCheckout;
use super::lookups::Lookups;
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
        let checkout = LiveCheckout::new(tree, site.map_or(Path::new(""), |site| &site.store), &[]);
        let (tree, mut owned) = (&checkout.tree, uncommitted_files(state, &id, &checkout)?);
        let mut work = Vec::new();
        for (agent, member) in &members {
            let (files, presence) = (
                owned.remove(&Party::Known(agent.clone())).unwrap_or_default(),
                presence(member, ledger.now()),
            );
            if files.is_empty() && (presence == Presence::Left || state.seat(agent, &id)?.is_none()) {
                continue;
            }
            let mut stale = Vec::new();
            for (path, view) in
                if presence == Presence::Left { Vec::new() } else { state.sights(agent, &id)? }
            {
                let record = state.file(&id, &path)?.unwrap_or_default();
                if is_stale(&checkout, agent, &path, &view, &record) {
                    stale.push(path);
                }
            }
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

/// The files in which each party has work that is still uncommitted. Some may be committed since the last survey.
fn uncommitted_files(
    state: &State,
    id: &str,
    checkout: &LiveCheckout,
) -> Result<BTreeMap<Party, Vec<RepoPath>>> {
    let (tree, mut owned) = (&checkout.tree, work_in(state, id)?);
    let Some(status) = tree.status(false).ok() else {
        return Ok(owned);
    };
    let submodules = owned.values().flatten().filter_map(|path| Submodule::around(tree, path));
    let submodules: BTreeMap<_, _> = submodules.map(|it| (it.path.clone(), it)).gather();
    let inner = submodules.values().flat_map(|it| it.status(false)).flat_map(|it| it.entries);
    let dirty =
        status.entries.into_iter().chain(inner).map(|it| (it.path, it.committed)).gather::<BTreeMap<_, _>>();
    for (party, files) in &mut owned {
        let mut kept = Vec::new();
        for (path, committed) in files.iter().filter_map(|path| dirty.get_key_value(path)) {
            let record = state.file(id, path)?.unwrap_or_default();
            let marks = Vec::from_iter(record.marks.iter().filter(|mark| mark.is_open()));
            // In a shared file, it may have committed its own lines.
            let has_lines = || {
                let (old, new) = (
                    Lookups { checkout, lock: &WriteLock::default() }.text_of(
                        path,
                        &record,
                        committed.as_ref(),
                    ),
                    checkout.recorded_text(path, &record),
                );
                Authorship::trace(&old, &new, &new, &marks).owners().contains(party)
            };
            if marks.iter().all(|mark| mark.by == *party) || has_lines() {
                kept.push(path.clone());
            }
        }
        *files = kept;
    }
    // Work that has come back since, as from a person's stash.
    for path in dirty.keys() {
        let record = state.file(id, path)?.filter(|it| !it.has_open_marks() && !it.parked.is_empty());
        let Some(record) = record else { continue };
        let now = versions::read(&tree.path_of(path)).version;
        let marks = record.parked.iter().filter(|(version, _)| *version == now).flat_map(|(_, marks)| marks);
        for party in marks.filter(|mark| mark.is_open()).map(|mark| &mark.by).gather::<BTreeSet<_>>() {
            owned.entry(party.clone()).or_default().push(path.clone());
        }
    }
    Ok(owned)
}

/// Whether more than its layout has changed since `agent` saw the file.
fn is_stale(
    checkout: &LiveCheckout,
    agent: &AgentId,
    path: &RepoPath,
    view: &FileView,
    record: &FileRecord,
) -> bool {
    if checkout.has_stamp(path, &view.stamp) {
        return view.drift.is_some();
    }
    let file = versions::read(&checkout.tree.path_of(path));
    if file.version == view.version {
        return false;
    }
    let seen = SeenText::whole(&checkout.versions.load(&view.version));
    !Comparison { agent, path, record, file: &file, seen_text: Some(&seen) }.changes().is_empty()
}
