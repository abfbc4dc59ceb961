//! git's own locks, which keep the user's git commands out while files are swapped.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, SystemTime};

use sameworld_core::{Error, Result};

use super::{Advance, Journal};
use crate::git::{cannot_run, failure};
use crate::{Repository, cannot};

/// How long a lock is waited for. git holds one for less, unless it is at a large job.
const WAIT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(10);
/// The locks of a ref are taken within this time from the journal's entry.
const LOCKING: Duration = Duration::from_secs(10);
const INDEX_LOCK_TEXT: &str = "sameworld land holds this lock. If it was killed, run `sameworld status`.\n";

/// Whether `is_done` came true in time.
pub(super) fn wait_briefly(mut is_done: impl FnMut() -> bool) -> bool {
    for _ in 0..WAIT.div_duration_f32(PAUSE) as u32 {
        if is_done() {
            return true;
        }
        std::thread::sleep(PAUSE);
    }
    is_done()
}

/// `index.lock`. Its text tells it from git's own.
pub(super) struct IndexLock(PathBuf);

impl IndexLock {
    pub fn of(repository: &Repository) -> Self {
        Self(repository.git_dir.join("index.lock"))
    }

    /// It appears with its text, which is written in `drafts` first.
    pub fn take(&self, drafts: &Path) -> Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(drafts).map_err(cannot("write in", drafts))?;
        let written = draft.write_all(INDEX_LOCK_TEXT.as_bytes()).and_then(|()| draft.as_file().sync_all());
        written.map_err(cannot("write in", drafts))?;
        wait_briefly(|| !self.0.exists());
        draft.persist_noclobber(&self.0).map(drop).map_err(|failed| {
            let is_taken = failed.error.kind() == ErrorKind::AlreadyExists;
            let error = cannot("create", &self.0)(failed.error);
            if is_taken {
                return error
                    .hint("land again when that git command has ended; if none runs, remove the file");
            }
            error
        })
    }

    pub fn is_held(&self) -> bool {
        crate::read_bounded(&self.0, INDEX_LOCK_TEXT.len())
            .is_ok_and(|text| text == INDEX_LOCK_TEXT.as_bytes())
    }

    pub fn is_anothers(&self) -> bool {
        self.0.exists() && !self.is_held()
    }

    pub fn release(&self) -> Result<()> {
        if self.is_held() {
            fs::remove_file(&self.0).map_err(cannot("remove", &self.0))?;
        }
        Ok(())
    }
}

/// Removes those of `locks` that a move which `began` then has left, because its git was killed too.
pub(super) fn remove_abandoned(locks: &[PathBuf], began: SystemTime) -> Result<()> {
    let look = |lock: &Path| fs::metadata(lock).and_then(|found| Ok((found.modified()?, found.ino()))).ok();
    let of_that_time =
        |lock| Some((lock, look(lock).filter(|(time, _)| (began..began + LOCKING).contains(time))?));
    let suspects = Vec::from_iter(locks.iter().map(PathBuf::as_path).filter_map(of_that_time));
    // A git that lives soon lets go of a ref.
    wait_briefly(|| suspects.iter().all(|(lock, seen)| look(lock) != Some(*seen)));
    for (lock, seen) in suspects {
        if look(lock) == Some(seen) {
            fs::remove_file(lock).map_err(cannot("remove", lock))?;
        }
    }
    Ok(())
}

/// A move of a ref for which git holds the locks. git gives it up when this is dropped, or this process dies.
pub(super) struct RefTransaction {
    git: Option<Child>,
    answers: BufReader<ChildStdout>,
}

impl RefTransaction {
    pub fn prepare(
        repository: &Repository,
        reference: &str,
        Advance { old, new, .. }: &Advance,
        is_checked_out: bool,
        journal: &Journal,
    ) -> Result<Self> {
        // git inherits the journal's lock, so that nobody settles the move while git may still make it.
        let inherited = rustix::io::dup(&journal.lock).map_err(|cause| cannot_run(cause.into()))?;
        let mut git =
            repository.update_ref().args(["-m", "sameworld land", "--stdin"]).start(Stdio::piped())?;
        drop(inherited);
        let answers =
            git.stdout.take().ok_or_else(|| Error::system("run git update-ref", "it has no output"))?;
        let mut transaction = Self { git: Some(git), answers: BufReader::new(answers) };
        // As after `git merge`, `git reset ORIG_HEAD` goes back.
        let origin = if is_checked_out { format!("update ORIG_HEAD {old}\n") } else { String::new() };
        transaction.ask("start\n")?;
        transaction.ask(&format!("{origin}update {reference} {new} {old}\nprepare\n"))?;
        Ok(transaction)
    }

    pub fn commit(mut self) -> Result<()> {
        self.ask("commit\n")
    }

    fn ask(&mut self, lines: &str) -> Result<()> {
        let mut answer = String::new();
        let input = self.git.as_mut().and_then(|git| git.stdin.as_mut());
        if input.is_some_and(|input| input.write_all(lines.as_bytes()).is_ok())
            && self.answers.read_line(&mut answer).is_ok()
            && answer.ends_with(": ok\n")
        {
            return Ok(());
        }
        let git = self.git.take().ok_or_else(|| Error::system("run git update-ref", "it has ended"))?;
        Err(failure("update-ref", &git.wait_with_output().map_err(cannot_run)?))
    }
}

impl Drop for RefTransaction {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.git.as_mut().map(Child::wait);
    }
}
