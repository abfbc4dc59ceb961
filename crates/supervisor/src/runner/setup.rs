//! What a run needs before its first node starts: a snapshot, a world, a branch and folders.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sameworld_core::event::RunState;
use sameworld_core::names::Name;
use sameworld_core::{Error, Result};
use sameworld_engine::{Site, World};
use sameworld_repo::{Source, Workshop, cannot, temporary_folder};
use tempfile::TempDir;

use super::Options;
use crate::plan::Plan;

pub struct Stage {
    pub source: Source,
    pub workshop: Workshop,
    pub run: RunState,
    pub world: Name,
    pub site: Site,
    /// Holds each node's logs, feedback and scratch folder.
    pub folder: PathBuf,
    /// The caller's PATH, with this very `sameworld` in front.
    pub path: OsString,
    _bin: TempDir,
}

impl Stage {
    pub fn set_up(plan: &Plan, site: &Site, options: &Options) -> Result<(Self, World)> {
        let taken = site.open(World::DEFAULT.parse()?)?.worlds()?;
        let links: Vec<String> = plan.links.iter().map(|link| link.path.clone()).collect();
        let own_folders = [Some(&site.store), options.out.as_ref()].into_iter().flatten();
        let leave_out: Vec<String> =
            own_folders.filter_map(|folder| inside(&plan.source, folder)).chain(links.clone()).collect();
        let source = Source::open(&plan.source, &site.store.join("sources.git"), &leave_out)?;
        plan.check_against(&source)?;

        let (world, run) = claim_world(plan, site, &source, options.world.as_ref(), &taken)?;
        source.repository.move_ref(&format!("refs/heads/{}", run.branch), &run.commit, None).map_err(|error| error.hint("a run needs the branch sameworld/WORLD: rename a branch that is in its way, or choose another --world"))?;
        let (bin, path) = path_with(&options.executable)?;
        let stage = Self {
            workshop: Workshop::new(source.repository.clone(), plan.source.clone(), links),
            source,
            run,
            world: world.name().clone(),
            site: site.clone(),
            folder: site.store.join("runs").join(world.name().as_str()),
            path,
            _bin: bin,
        };
        Ok((stage, world))
    }
}

fn inside(source: &Path, folder: &Path) -> Option<String> {
    Some(folder.canonicalize().ok()?.strip_prefix(source).ok()?.to_str()?.to_owned())
        .filter(|path| !path.is_empty())
}

fn claim_world(
    plan: &Plan,
    site: &Site,
    source: &Source,
    wanted: Option<&Name>,
    taken: &[Name],
) -> Result<(World, RunState)> {
    let claim = |name: &Name| -> Result<Option<(World, RunState)>> {
        let branch = format!("sameworld/{name}");
        if taken.contains(name) || source.repository.has_ref(&format!("refs/heads/{branch}"))? {
            return Ok(None);
        }
        let nodes = plan.nodes.iter().map(|node| node.name.clone()).collect();
        let reporters = plan.nodes.iter().filter(|node| node.reporting.report.is_some());
        let run = RunState {
            plan: plan.policy.file.clone(),
            repository: source.repository.common_dir().to_string_lossy().into_owned(),
            branch,
            commit: source.start.commit.clone(),
            nodes,
            reporters: reporters.map(|node| node.name.clone()).collect(),
            outcome: None,
        };
        let mut world = site.open(name.clone())?;
        Ok(world.begin_run(&plan.policy, &run)?.then_some((world, run)))
    };
    if let Some(name) = wanted {
        let in_use = Error::input(format!("the world {name} or its branch is already in use"));
        return claim(name)?
            .ok_or(in_use.hint("each run is a world of its own: choose another name, or leave out --world"));
    }
    let mut number = 0;
    loop {
        number += 1;
        if let Some(claimed) = claim(&format!("run-{number}").parse()?)? {
            return Ok(claimed);
        }
    }
}

/// A folder of its own, so that nothing else beside the program shadows a node's tools.
fn path_with(executable: &Path) -> Result<(TempDir, OsString)> {
    let bin = temporary_folder()?;
    std::os::unix::fs::symlink(executable, bin.path().join("sameworld"))
        .map_err(cannot("write in", bin.path()))?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::iter::once(bin.path().to_owned()).chain(std::env::split_paths(&inherited));
    let path = std::env::join_paths(folders).map_err(|cause| Error::system("extend PATH", cause))?;
    Ok((bin, path))
}
