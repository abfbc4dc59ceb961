//! The one runner for commands on a snapshot.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use sameworld_core::{Error, Result};
use sameworld_git::{REPOSITORY_VARIABLES, Repository, Snapshot, cannot, temporary_folder_in};

use crate::checkout::{Checkout, Spares};
use crate::process::{self, CancelToken, Finished};
use crate::{Activity, dotenv};

/// Runs commands on snapshots of one repository, each in a private checkout.
#[derive(Clone, Debug)]
pub struct CommandRunner {
    pub repository: Repository,
    /// The user's own folder.
    pub source: PathBuf,
    /// Untracked paths in `source`, such as `.venv`, that every checkout gets as a symbolic link.
    pub links: Vec<String>,
    /// Where checkouts are made.
    pub temporary: PathBuf,
    pub(crate) spares: Spares,
    dotenv_files: Arc<OnceLock<Vec<PathBuf>>>,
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
        let (spares, dotenv_files) = Default::default();
        Self { repository, source, links, temporary: std::env::temp_dir(), spares, dotenv_files }
    }

    /// A clean checkout of `snapshot`, as `job` would find it.
    pub fn check_out(&self, snapshot: &Snapshot, job: &Job) -> Result<Checkout<'_>> {
        let checkout = Checkout::new(self, snapshot, job)?;
        let folder = checkout.path();
        job.outputs.iter().try_for_each(|path| make_way(&folder, path))?;
        // What lies in a linked folder is there already.
        for (path, target) in job.placed.iter().filter(|(path, _)| !folder.join(path).exists()) {
            make_way(&folder, path)?;
            std::os::unix::fs::symlink(target, folder.join(path)).map_err(cannot("link", path.as_ref()))?;
        }
        Ok(checkout)
    }

    /// Runs `job` in a clean checkout of `snapshot`, and returns that checkout as the job left it.
    pub fn run(
        &self,
        snapshot: &Snapshot,
        job: &Job,
        cancel: &CancelToken,
    ) -> Result<(Finished, Checkout<'_>)> {
        process::add_secrets(dotenv::variables(
            self.dotenv_files.get_or_init(|| dotenv::files(&self.source)),
        ));
        let mut checkout = self.check_out(snapshot, job)?;
        let folder = checkout.path();
        let program =
            if job.program.contains('/') { folder.join(&job.program) } else { PathBuf::from(&job.program) };
        let mut command = Command::new(program);
        command
            .args(&job.arguments)
            .current_dir(&folder)
            .env("PWD", &folder)
            .envs(self.python_path(&folder, job).map(|path| ("PYTHONPATH", path)))
            .envs(job.environment.iter().cloned());
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        for (name, value) in &job.overrides {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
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
        if !job.is_observed {
            activity.look_in(folder);
            return Ok((run()?, checkout));
        }
        let (finished, opened) = crate::observe(&folder, job.activity.as_deref(), run);
        checkout.opened = Some(opened);
        Ok((finished?, checkout))
    }
}

fn make_way(folder: &Path, path: &str) -> Result<()> {
    let file = folder.join(path);
    // Through a link, the removal would reach the user's own files.
    if file.ancestors().skip(1).take_while(|above| *above != folder).any(Path::is_symlink) {
        return Err(Error::input(format!("{path} lies behind a symbolic link"))
            .hint("have it written to a folder that is not linked"));
    }
    if file.is_symlink() || file.is_file() {
        fs::remove_file(&file).map_err(cannot("remove", &file))?;
    }
    // If a file is in the way, the command fails and says so.
    let _ = file.parent().map(fs::create_dir_all);
    Ok(())
}
