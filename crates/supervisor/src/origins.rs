//! Which runs the commits of a landing come from. Their messages tell, so other landings open no run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::event::{Body, Kind};
use sameworld_core::ids::CommitId;
use sameworld_core::names::{AgentId, Name};
use sameworld_engine::history::Filter;
use sameworld_engine::{FOLDER_IN_GIT, Location, Site, World};
use sameworld_git::{Repository, Source};
use sameworld_verify::landing::runs::Arrival;
pub use sameworld_verify::landing::runs::TRAILER;
use serde::de::IgnoredAny;

use crate::control::PLAN_EVENT;
use crate::journal::{Frozen, Journal, decode};
use crate::machine::RunCommit;
use crate::plan::NodeId;
use crate::runner::Past;

/// How the subjects of landings begin and go on. The commits of version 1 have no trailer.
const SUBJECTS: [(&str, &str); 4] = [
    ("Land ", ", attempt "),
    ("Restore the output of ", ", whose inputs"),
    ("Withdraw outputs ", "that no longer hold"),
    ("Merge ", " into the run"),
];
pub const KEPT: &str = "Keep attempt ";
const REFS: &str = "refs/sameworld/";

/// A run, and how much of it a landing brings.
pub struct Origin {
    pub site: Site,
    pub world: World,
    pub journal: Journal,
    pub past: Past,
    /// Its commits, up to the newest that is brought.
    pub count: usize,
    /// An attempt that did not land in the run.
    pub kept: Option<(NodeId, u32)>,
}

/// What a landing shows of one run.
#[derive(Default)]
struct Traces {
    marks: BTreeSet<String>,
    /// Each as `NODE-ATTEMPT`.
    kept: Vec<String>,
    /// Its branch is the one that lands.
    is_named: bool,
}

pub fn usual_store(repository: &Repository) -> PathBuf {
    repository.common_dir().join(FOLDER_IN_GIT)
}

fn store_ref(world: &Name) -> String {
    format!("{REFS}{world}/store")
}

/// A run that was started outside its repository leaves the way to its store there.
pub fn leave_address(source: &Source, site: &Site, world: &Name) -> Result<()> {
    let Source { repository, start, is_private, .. } = source;
    if *is_private || site.location != Location::Folder || site.store == usual_store(repository) {
        return Ok(());
    }
    let address = site.store.to_string_lossy();
    let commit = repository.commit(&start.tree, &[&start.commit], &AgentId::supervisor(), &address)?;
    repository.set_ref(&store_ref(world), &commit)
}

/// The runs behind `arrival`, and those that its commits name and whose log is not at hand.
pub fn find(arrival: &Arrival) -> Result<(Vec<Origin>, Vec<Name>)> {
    let Arrival { repository, head, incoming, .. } = arrival;
    if !arrival.messages.contains(TRAILER)
        && !arrival.messages.lines().any(|line| is_of_landing(line) || line.starts_with(KEPT))
        && named_run(arrival).is_none()
    {
        return Ok(Default::default());
    }
    let known = [vec![head.commit.clone()], landed_before(arrival)?].concat();
    let messages = repository.messages_beyond(&incoming.commit, &known)?;
    let (mut traces, mut commits) = (traces(arrival, &messages, &known)?, BTreeSet::new());
    let named = traces.keys().cloned().gather::<BTreeSet<_>>();
    let count = |is_meant: fn(&str) -> bool| messages.lines().filter(|line| is_meant(line)).count();
    if count(is_of_landing) > count(|line| line.starts_with(TRAILER)) {
        commits.extend(repository.commits_beyond(&incoming.commit, &known)?);
        for name in arrival.site.open_without_creating(World::DEFAULT.parse()?)?.worlds()? {
            traces.entry(name).or_default();
        }
    }

    let (mut origins, mut unknown) = (Vec::new(), Vec::new());
    for (name, traces) in traces {
        let is_brought =
            |it: &RunCommit| traces.marks.contains(&it.mark) || commits.contains(&it.head.commit);
        let before = origins.len();
        for site in sites(arrival, &name, named.contains(&name))? {
            let Some((world, journal, past)) = load(&site, &name, named.contains(&name))? else { continue };
            let machine = &journal.machine;
            let attempt = |kept: &String| {
                let (node, number) = kept.rsplit_once('-')?;
                Some((machine.id_of(node)?, number.parse().ok()?))
            };
            let kept = traces.kept.iter().filter_map(attempt).max_by_key(|(_, number)| *number);
            let is_at_head = traces.is_named && *machine.head().commit == *arrival.incoming.commit;
            let newest = machine.commits().iter().rposition(is_brought);
            if newest.is_some() || kept.is_some() || is_at_head {
                let count = match (newest, kept) {
                    (Some(newest), _) if !is_at_head => newest + 1,
                    (None, Some(_)) => 0,
                    _ => machine.commits().len(),
                };
                origins.push(Origin { site, world, journal, past, count, kept });
                break;
            }
        }
        unknown.extend((origins.len() == before && !traces.marks.is_empty()).then_some(name));
    }
    Ok((origins, unknown))
}

fn is_of_landing(line: &str) -> bool {
    SUBJECTS.iter().any(|(start, later)| line.strip_prefix(start).is_some_and(|rest| rest.contains(later)))
}

fn named_run(arrival: &Arrival) -> Option<Name> {
    arrival.branch.trim_start_matches("refs/heads/").strip_prefix("sameworld/")?.parse().ok()
}

/// The commits under the branch to which `land` has moved some target. The runs in them were judged then, and the
/// work that has come since is not bound by their plans.
fn landed_before(Arrival { repository, site, world, head, incoming, .. }: &Arrival) -> Result<Vec<CommitId>> {
    let brought = repository.commits_beyond(&incoming.commit, std::slice::from_ref(&head.commit))?;
    let (brought, mut landed) = (brought.into_iter().gather::<BTreeSet<_>>(), Vec::new());
    let commits = Filter { kinds: vec![Kind::Commit], ..Filter::default() };
    site.open_without_creating((*world).clone())?.log(&commits, |_, event| {
        if let Body::Commit(commit) = event.body {
            let to = commit.landing.filter(|it| it.target.is_some()).map(|it| it.commit);
            landed.extend(to.filter(|it| *it != incoming.commit && brought.contains(it)));
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(landed)
}

/// `messages` are those of the commits beyond the `known` ones.
fn traces(arrival: &Arrival, messages: &str, known: &[CommitId]) -> Result<BTreeMap<Name, Traces>> {
    let mut traces: BTreeMap<Name, Traces> = BTreeMap::new();
    // `git merge --squash` indents the messages that it quotes.
    for line in messages.lines().filter_map(|line| line.trim().strip_prefix(TRAILER)) {
        if let Some((Ok(name), mark)) = line.split_once(' ').map(|(name, mark)| (name.parse(), mark)) {
            traces.entry(name).or_default().marks.insert(mark.to_owned());
        }
    }
    if let Some(name) = named_run(arrival) {
        traces.entry(name).or_default().is_named = true;
    }
    if messages.lines().any(|line| line.starts_with(KEPT)) {
        for reference in arrival.repository.refs_beyond(REFS, &arrival.incoming.commit, known)? {
            let parts = reference.strip_prefix(REFS).and_then(|it| it.split_once('/'));
            if let Some((Ok(name), kept)) = parts.map(|(name, kept)| (name.parse(), kept)) {
                traces.entry(name).or_default().kept.push(kept.to_owned());
            }
        }
    }
    Ok(traces)
}

/// Where the log of the run `name` may be.
fn sites(Arrival { repository, site, top, .. }: &Arrival, name: &Name, is_named: bool) -> Result<Vec<Site>> {
    let mut sites = vec![(*site).clone()];
    if is_named {
        let store = match repository.has_ref(&store_ref(name))? {
            true => repository.messages(&format!("{}^!", store_ref(name)))?.into(),
            false => usual_store(repository),
        };
        if Path::new(&store).is_dir() && (store != site.store || site.location != Location::Folder) {
            sites.push(Site::find(top, Some(&store))?);
        }
    }
    Ok(sites)
}

/// `None` if that world is no run. Unless it `is_named`, only one whose commits have no trailer is worth reading.
fn load(site: &Site, name: &Name, is_named: bool) -> Result<Option<(World, Journal, Past)>> {
    let mut world = site.open_without_creating(name.clone())?;
    if world.world_summary()?.run.is_none() {
        return Ok(None);
    }
    let Body::Plan(raw) = world.event(PLAN_EVENT)?.body else { return Ok(None) };
    let Frozen::<IgnoredAny> { version, setup, .. } = decode(&raw)?;
    if setup.is_private || (version > 1 && !is_named) {
        return Ok(None);
    }
    let (journal, past) = Past::read(&mut world).map_err(|error| error.about(format!("the run {name}")))?;
    Ok(Some((world, journal, past)))
}
