//! What a run needs before its first node starts: a snapshot, a world, a branch and folders.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use sameworld_core::event::{RunOutcome, RunState};
use sameworld_core::names::Name;
use sameworld_core::{Error, Result};
use sameworld_engine::{Site, World};
use sameworld_git::{Repository, Source, cannot, temporary_folder};
use sameworld_sandbox::{CommandRunner, end_orphans};
use sameworld_verify::landing::RunBranch;
use sameworld_verify::landing::runs::Arrival;
use tempfile::TempDir;

use super::jobs::SCRATCH;
use super::resume::Past;
use super::{Options, head, snapshot};
use crate::control::{RunControl, folder_of};
use crate::journal::{Journal, Setup, freeze};
use crate::machine::Head;
use crate::origins::leave_address;
use crate::plan::Plan;

/// In the run's folder, a link to its supervisor's temporary one. No node's name starts with a dot.
pub(super) const TEMPORARY: &str = ".temporary";

pub struct Stage {
    pub source: Source,
    pub command_runner: CommandRunner,
    pub world: Name,
    pub site: Site,
    pub folder: PathBuf,
    /// The caller's PATH, with this very `sameworld` in front.
    pub path: OsString,
    /// How many processes an earlier supervisor had left.
    pub orphans: usize,
    /// Holds the checkouts, so it goes after the command runner.
    _temporary: TempDir,
    /// A landing only borrows the stage, and the run may be going on.
    run_control: Option<RunControl>,
}

impl Stage {
    pub fn for_new_run(
        plan: &mut Plan,
        plan_file: PathBuf,
        wanted: Option<Name>,
        site: &Site,
        options: &Options,
    ) -> Result<(Self, World, Setup)> {
        let taken = site.open(World::DEFAULT.parse()?)?.worlds()?;
        let own_folders = [Some(&site.store), options.out.as_ref()].into_iter().flatten();
        let linked = plan.linked().map(|link| link.path.clone());
        let leave_out: Vec<String> =
            own_folders.filter_map(|folder| inside(&plan.source, folder)).chain(linked).collect();
        let source = Source::open(&plan.source, &site.store.join("sources.git"), &leave_out)?;
        plan.check_against(&source)?;
        plan.settle_reads(&source)?;
        let plan = &*plan;

        let claim = |name: Name| -> Result<Option<(World, Setup)>> {
            let setup = Setup {
                world: name,
                plan_file: plan_file.clone(),
                git_dir: source.repository.git_dir().to_owned(),
                is_private: source.is_private,
                start: head(&source.start),
                out: options.out.clone(),
            };
            if taken.contains(&setup.world)
                || source.repository.has_ref(&format!("refs/heads/{}", setup.branch()))?
            {
                return Ok(None);
            }
            let (mut world, run) =
                (site.open(setup.world.clone())?, run_state(&setup, plan, &setup.start, None));
            Ok(world.begin_run(&plan.policy, &run, &freeze(&setup, plan)?)?.then_some((world, setup)))
        };
        let (world, setup) = claim_world(wanted, claim)?;
        let hint = "a run needs the branch sameworld/WORLD: rename a branch that is in its way, or choose another --world";
        let branch = format!("refs/heads/{}", setup.branch());
        source.repository.move_ref(&branch, &setup.start.commit, None).map_err(|error| error.hint(hint))?;
        leave_address(&source, site, &setup.world)?;
        let run_control = RunControl::insist(site, &setup.world)?;
        Ok((Self::new(source, plan, &setup, run_control, site, options)?, world, setup))
    }

    pub fn for_old_run(
        journal: &Journal,
        past: &Past,
        run_control: RunControl,
        site: &Site,
        options: &Options,
    ) -> Result<Self> {
        let Journal { setup, machine, .. } = journal;
        let (repository, start) = (Repository::at(setup.git_dir.clone()), snapshot(&setup.start));
        let source = Source { repository, start, is_private: setup.is_private, caveat: None };
        let stage = Self::new(source, machine.plan(), setup, run_control, site, options)?;

        let head = &past.judged.as_ref().map_or(machine.head(), |judged| &judged.head).commit;
        let (repository, name) = (&stage.source.repository, setup.branch());
        let branch = RunBranch { repository, name, head, detached: Vec::new() };
        branch.settle(past.earlier_commit.as_ref(), past.lander.is_some() && past.judged.is_none())?;
        Ok(stage)
    }

    fn new(
        source: Source,
        plan: &Plan,
        setup: &Setup,
        run_control: RunControl,
        site: &Site,
        options: &Options,
    ) -> Result<Self> {
        let folder = folder_of(site, &setup.world);
        let (orphans, link) = (end_orphans(SCRATCH, &folder, None), folder.join(TEMPORARY));
        remove_temporary(&link);
        let mut stage = Self::without_control(source, plan, setup, site, &options.executable)?;
        symlink(&stage.command_runner.temporary, &link).map_err(cannot("create", &link))?;
        (stage.orphans, stage.run_control) = (orphans, Some(run_control));
        Ok(stage)
    }

    /// For the run's checks in a landing. The worktree that it ran from may be gone.
    pub fn for_landing(journal: &Journal, arrival: &Arrival, site: &Site, executable: &Path) -> Result<Self> {
        let Journal { setup, machine, .. } = journal;
        let (repository, start) = (arrival.repository.clone(), snapshot(&setup.start));
        let source = Source { repository, start, is_private: false, caveat: None };
        let mut stage = Self::without_control(source, machine.plan(), setup, site, executable)?;
        if !stage.command_runner.source.exists() {
            arrival.top.clone_into(&mut stage.command_runner.source);
        }
        Ok(stage)
    }

    fn without_control(
        source: Source,
        plan: &Plan,
        setup: &Setup,
        site: &Site,
        executable: &Path,
    ) -> Result<Self> {
        let (folder, temporary) = (folder_of(site, &setup.world), temporary_folder()?);
        let links = plan.links.iter().map(|link| link.path.clone()).collect();
        let mut command_runner = CommandRunner::new(source.repository.clone(), plan.source.clone(), links);
        command_runner.setup.clone_from(&plan.setup);
        temporary.path().clone_into(&mut command_runner.temporary);
        let (world, site, path) =
            (setup.world.clone(), site.clone(), path_with(executable, temporary.path())?);
        Ok(Self {
            source,
            command_runner,
            world,
            site,
            folder,
            path,
            orphans: 0,
            _temporary: temporary,
            run_control: None,
        })
    }
}

impl AsRef<CommandRunner> for Stage {
    fn as_ref(&self) -> &CommandRunner {
        &self.command_runner
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if self.run_control.is_none() {
            return;
        }
        end_orphans(SCRATCH, &self.folder, None);
        // What is left only takes room.
        let _ = fs::remove_file(self.folder.join(TEMPORARY));
    }
}

/// What a supervisor that died has left. What cannot be removed only takes room.
fn remove_temporary(link: &Path) {
    let _ = temporary_behind(link).map(fs::remove_dir_all);
    let _ = fs::remove_file(link);
}

pub(super) fn temporary_behind(link: &Path) -> Option<PathBuf> {
    let is_ours = |old: &PathBuf| {
        old.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"sameworld-"))
    };
    fs::read_link(link).ok().filter(is_ours)
}

pub fn run_state(setup: &Setup, plan: &Plan, head: &Head, outcome: Option<RunOutcome>) -> RunState {
    let reporters = plan.nodes.iter().filter(|node| node.reporting.report.is_some());
    RunState {
        plan: plan.policy.file.clone(),
        repository: Repository::at(setup.git_dir.clone()).common_dir().to_string_lossy().into_owned(),
        branch: setup.branch(),
        commit: head.commit.clone(),
        nodes: plan.nodes.iter().map(|node| node.name.clone()).collect(),
        reporters: reporters.map(|node| node.name.clone()).collect(),
        outcome,
    }
}

fn inside(source: &Path, folder: &Path) -> Option<String> {
    Some(folder.canonicalize().ok()?.strip_prefix(source).ok()?.to_str()?.to_owned())
        .filter(|path| !path.is_empty())
}

fn claim_world<T>(wanted: Option<Name>, claim: impl Fn(Name) -> Result<Option<T>>) -> Result<T> {
    if let Some(name) = wanted {
        let in_use = Error::input(format!("the world {name} or its branch is already in use"));
        let hint =
            "each run is a world of its own: choose another name, leave out --world, or go on with --resume";
        return claim(name)?.ok_or(in_use.hint(hint));
    }
    let mut number = 0;
    loop {
        number += 1;
        if let Some(claimed) = claim(format!("run-{number}").parse()?)? {
            return Ok(claimed);
        }
    }
}

/// A folder of its own, so that nothing else beside the program shadows a node's tools.
fn path_with(executable: &Path, temporary: &Path) -> Result<OsString> {
    let bin = temporary.join("bin");
    fs::create_dir(&bin)
        .and_then(|()| symlink(executable, bin.join("sameworld")))
        .map_err(cannot("write in", temporary))?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::iter::once(bin).chain(std::env::split_paths(&inherited));
    std::env::join_paths(folders).map_err(|cause| Error::system("extend PATH", cause))
}
