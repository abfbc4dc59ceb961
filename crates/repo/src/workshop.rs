//! The one runner for commands on a snapshot.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use sameworld_core::Result;

use crate::checkout::Checkout;
use crate::git::REPOSITORY_VARIABLES;
use crate::process::{self, Finished, Leash};
use crate::repository::{Repository, Snapshot};

#[derive(Clone, Debug)]
pub struct Workshop {
    pub repository: Repository,
    /// The user's own folder.
    pub source: PathBuf,
    /// Untracked paths in `source`, such as `.venv`, that every checkout gets as a symbolic link.
    pub links: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub program: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(&'static str, OsString)>,
    pub timeout: Option<Duration>,
    /// Receives standard output and standard error.
    pub log: PathBuf,
}

impl Workshop {
    /// Runs `job` in a fresh checkout of `snapshot`, and returns that checkout as the job left it.
    pub fn run(&self, snapshot: &Snapshot, job: &Job, leash: &Leash) -> Result<(Finished, Checkout<'_>)> {
        let checkout = Checkout::new(self, snapshot)?;
        let folder = checkout.path();
        let program =
            if job.program.contains('/') { folder.join(&job.program) } else { PathBuf::from(&job.program) };
        let mut command = Command::new(program);
        command
            .args(&job.arguments)
            .current_dir(&folder)
            .env("PWD", &folder)
            .envs(job.environment.iter().cloned());
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        Ok((process::supervise(command, &job.log, job.timeout, leash)?, checkout))
    }
}
