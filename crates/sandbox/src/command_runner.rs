//! The one runner for commands on a snapshot.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use sameworld_core::Result;
use sameworld_git::{Repository, Snapshot, temporary_folder_in};

use crate::activity::Observer;
use crate::checkout::Checkout;
use crate::mounts::{self, Mount};
use crate::needs::Needs;
use crate::process::{self, CancelToken, Ending, Finished};
use crate::spares::Spares;
use crate::{Activity, dotenv};

/// Begins the cause of a job that could not start because of its setup.
pub const SETUP_FAILED: &str = "its `setup`";

/// Runs commands on snapshots of one repository, each in a private checkout.
#[derive(Debug)]
pub struct CommandRunner {
    pub repository: Repository,
    /// The user's own folder.
    pub source: PathBuf,
    /// Untracked paths of the user's, such as `.venv`, of which every checkout gets a private copy.
    pub links: Vec<String>,
    /// A command that builds the dependencies in a checkout.
    pub setup: Vec<String>,
    /// Where the checkouts are made that do not last.
    pub temporary: PathBuf,
    pub(crate) spares: Spares,
    pub(crate) homes: OnceLock<Vec<PathBuf>>,
    pub(crate) refs: OnceLock<Result<Vec<u8>>>,
    dotenv_files: OnceLock<Vec<PathBuf>>,
}

/// A command, and how its checkout is to be prepared.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub program: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(&'static str, OsString)>,
    /// Applied last. `None` removes a variable.
    pub overrides: Vec<(String, Option<String>)>,
    pub timeout: Option<Duration>,
    /// Receives standard output and standard error.
    pub log: PathBuf,
    /// Besides the runner's links.
    pub links: Vec<String>,
    /// In place of the runner's setup.
    pub setup: Vec<String>,
    /// If set, it finds what earlier commands have built: in these folders, and in the caches that are known to be safe.
    pub caches: Option<Vec<String>>,
    /// Files in the tree that it must write anew. They are removed first, and their folders are made.
    pub outputs: Vec<String>,
    /// Paths in the tree that it gets as symbolic links, with where each leads.
    pub placed: Vec<(String, PathBuf)>,
    /// What it may leave here is no change to the tree, and neither is what was placed.
    pub untracked: Vec<String>,
    pub activity: Option<Arc<Activity>>,
    /// Whether [`Checkout::opened`] is wanted.
    pub is_observed: bool,
    /// If set, it can write only here, in its checkout and in a temporary folder of its own.
    pub writable: Option<Vec<PathBuf>>,
}

impl CommandRunner {
    pub fn new(repository: Repository, source: PathBuf, links: Vec<String>) -> Self {
        let (setup, spares, homes, refs, dotenv_files) = Default::default();
        Self {
            repository,
            source,
            links,
            setup,
            temporary: std::env::temp_dir(),
            spares,
            homes,
            refs,
            dotenv_files,
        }
    }

    /// A clean checkout of `snapshot` with the files that `job` is given, only to be read.
    pub fn check_out(&self, snapshot: &Snapshot, job: &Job) -> Result<Checkout<'_>> {
        let checkout = Checkout::new(self, snapshot, job, self.needs_if_any(snapshot, job)?.as_ref(), false)?;
        checkout.place_files(job).map(|()| checkout)
    }

    /// Runs `job` in a clean checkout of `snapshot`, and returns that checkout as the job left it.
    pub fn run(
        &self,
        snapshot: &Snapshot,
        job: &Job,
        cancel: &CancelToken,
    ) -> Result<(Finished, Checkout<'_>)> {
        self.run_with(self.needs_if_any(snapshot, job)?.as_ref(), snapshot, job, cancel)
    }

    fn needs_if_any(&self, snapshot: &Snapshot, job: &Job) -> Result<Option<Needs>> {
        let keeps_any =
            job.caches.is_some() || !self.setup_of(job).is_empty() || !self.wanted_links(job).is_empty();
        keeps_any.then(|| self.needs(snapshot, job)).transpose()
    }

    /// [`Self::run`], for a caller that has looked at the job's needs already.
    pub fn run_with(
        &self,
        needs: Option<&Needs>,
        snapshot: &Snapshot,
        job: &Job,
        cancel: &CancelToken,
    ) -> Result<(Finished, Checkout<'_>)> {
        process::add_secrets(dotenv::variables(
            self.dotenv_files.get_or_init(|| dotenv::files_of_secrets(&self.source)),
        ));
        let mut checkout = Checkout::new(self, snapshot, job, needs, job.writable.is_none())?;
        if let Some(needs) = needs
            && let Some(failed) = self.set_up(&mut checkout, needs, job, cancel)?
        {
            return Ok((failed, checkout));
        }
        checkout.place_files(job)?;
        let finished = self.execute(&mut checkout, job, false, cancel)?;
        if let Some(warm) = checkout.warm() {
            warm.note_ending(matches!(finished.ending, Ending::Exited(_)));
        }
        Ok((finished, checkout))
    }

    /// Runs the setup unless the checkout has its result. Returns how the job ends if that fails.
    fn set_up(
        &self,
        checkout: &mut Checkout,
        needs: &Needs,
        job: &Job,
        cancel: &CancelToken,
    ) -> Result<Option<Finished>> {
        let is_installed = checkout.warm().is_some_and(|warm| warm.is_installed());
        let Some((program, arguments)) = needs.setup.split_first().filter(|_| !is_installed) else {
            return Ok(None);
        };
        let setup = Job {
            program: program.clone(),
            arguments: arguments.to_vec(),
            // Its result serves other nodes too.
            environment: job.environment.iter().filter(|(name, _)| *name == "PATH").cloned().collect(),
            activity: None,
            is_observed: true,
            writable: None,
            ..job.clone()
        };
        checkout.age_index()?;
        let finished = self.execute(checkout, &setup, needs.is_python(), cancel)?;
        let (opened, tree) = (checkout.opened.take().and_then(|it| it.ok()), checkout.snapshot.tree.clone());
        match finished.ending {
            Ending::Exited(0) => {
                checkout.warm().map(|warm| warm.keep_installed(&tree, needs, opened)).transpose()?;
                checkout.renew_git(job).map(|()| None)
            }
            Ending::Stopped => Ok(Some(finished)),
            ending => Ok(Some(Finished {
                ending: Ending::NotStarted(format!("{SETUP_FAILED} {ending}")),
                ..finished
            })),
        }
    }

    fn execute(
        &self,
        checkout: &mut Checkout,
        job: &Job,
        allows_git: bool,
        cancel: &CancelToken,
    ) -> Result<Finished> {
        let folder = checkout.path();
        let program =
            if job.program.contains('/') { folder.join(&job.program) } else { PathBuf::from(&job.program) };
        let mut command = mounts::command(checkout.mounts(), program.as_os_str());
        self.set_variables(command.args(&job.arguments).current_dir(&folder), &folder, job);
        let temporary = job.writable.as_ref().map(|_| temporary_folder_in(&self.temporary)).transpose()?;
        command.envs(temporary.iter().map(|own| ("TMPDIR", own.path())));
        let own =
            [folder.as_path(), Path::new("/dev")].into_iter().chain(temporary.iter().map(|own| own.path()));
        let writable =
            job.writable.as_ref().map(|more| Vec::from_iter(own.map(Path::to_owned).chain(more.clone())));
        let (activity, secrets) = (job.activity.clone().unwrap_or_default(), process::secrets_of(&command));
        let run = || {
            activity.start();
            process::run(secrets, command, writable.as_deref(), &job.log, job.timeout, cancel)
        };
        checkout.mounts().iter().try_for_each(Mount::open)?;
        let finished = if job.is_observed {
            let skipped = checkout.warm().map(|warm| warm.dependencies()).unwrap_or_default();
            let observer =
                Observer { top: &folder, skipped: &skipped, allows_git, activity: job.activity.as_deref() };
            let (finished, opened) = crate::observe(observer, run);
            checkout.opened = Some(opened);
            finished
        } else {
            activity.look_in(folder.clone());
            run()
        };
        checkout.mounts().iter().try_for_each(Mount::close)?;
        finished
    }
}
