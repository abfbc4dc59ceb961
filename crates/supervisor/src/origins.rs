//! Which runs the commits of a landing come from. Their messages tell, so other landings open no run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sameworld_core::event::Body;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::{Error, Result};
use sameworld_engine::{FOLDER_IN_GIT, Location, Site, World};
use sameworld_git::{Repository, Source};
use sameworld_verify::landing::runs::Arrival;
use serde::de::IgnoredAny;

use crate::control::PLAN_EVENT;
use crate::journal::{Frozen, Journal, decode};
use crate::machine::RunCommit;
use crate::plan::NodeId;
use crate::runner::Past;

/// A line of each commit of a run, before its world and the landing's mark.
pub const TRAILER: &str = "Sameworld-Run: ";
/// How the messages of version 1 begin, which have no trailer.
const SUBJECTS: [&str; 3] = ["Land ", "Restore the output of ", "Withdraw outputs that no longer hold"];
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
    let (mut traces, mut commits) = (traces(arrival)?, BTreeSet::new());
    let lines = || arrival.messages.lines();
    let subjects = lines().filter(|line| {
        SUBJECTS.iter().any(|it| line.starts_with(it))
            && (!line.starts_with("Land ") || line.contains(", attempt "))
    });
    let named = BTreeSet::from_iter(traces.keys().cloned());
    if subjects.count() > lines().filter(|line| line.starts_with(TRAILER)).count() {
        commits.extend(arrival.repository.commits_between(&arrival.head.commit, &arrival.incoming.commit)?);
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
            let Some((world, journal, past)) = load(&site, &name)? else { continue };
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

fn traces(arrival: &Arrival) -> Result<BTreeMap<Name, Traces>> {
    let Arrival { repository, head, incoming, messages, branch, .. } = arrival;
    let mut traces: BTreeMap<Name, Traces> = BTreeMap::new();
    // `git merge --squash` indents the messages that it quotes.
    for line in messages.lines().filter_map(|line| line.trim().strip_prefix(TRAILER)) {
        if let Some((Ok(name), mark)) = line.split_once(' ').map(|(name, mark)| (name.parse(), mark)) {
            traces.entry(name).or_default().marks.insert(mark.to_owned());
        }
    }
    if let Some(Ok(name)) =
        branch.trim_start_matches("refs/heads/").strip_prefix("sameworld/").map(str::parse)
    {
        traces.entry(name).or_default().is_named = true;
    }
    if messages.lines().any(|line| line.starts_with(KEPT)) {
        for reference in repository.refs_between(REFS, &head.commit, &incoming.commit)? {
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

/// `None` if that world is no run, or none of a git repository.
fn load(site: &Site, name: &Name) -> Result<Option<(World, Journal, Past)>> {
    let mut world = site.open_without_creating(name.clone())?;
    let is_run = world.world_summary()?.run.is_some();
    let is_private = |world: &mut World| match world.event(PLAN_EVENT).map(|event| event.body) {
        Ok(Body::Plan(raw)) => decode::<Frozen<IgnoredAny>>(&raw).is_ok_and(|it| it.setup.is_private),
        _ => false,
    };
    if !is_run || is_private(&mut world) {
        return Ok(None);
    }
    let (journal, past) =
        Past::read(&mut world).map_err(|error: Error| error.about(format!("the run {name}")))?;
    Ok(Some((world, journal, past)))
}
