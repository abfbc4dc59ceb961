//! Whether a running command still changes files, and what it has opened so far.

use std::fs;
use std::io::{PipeWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sameworld_core::files::Opened;

/// File times come from a coarser clock than ours.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

/// The signs that a running command has changed files.
///
/// A checkout whose reads are observed is not walked, since that would count as the command's listing.
/// Its watch reports changes instead, and the new folders that it does not cover.
#[derive(Debug, Default)]
pub struct Activity(Mutex<State>, Mutex<Reads>);

/// How the reads of a command in the checkout `top` are observed.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "reads are observed only on Linux"))]
pub(crate) struct Observer<'a> {
    pub top: &'a Path,
    /// Folders that are no part of the tree.
    pub skipped: &'a [String],
    /// Otherwise a read through git makes the whole tree count.
    pub allows_git: bool,
    pub activity: Option<&'a Activity>,
}

#[derive(Debug, Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "reads are observed only on Linux"))]
pub(crate) enum Reads {
    #[default]
    Unknown,
    /// The watch answers each byte once it has caught up, and ends with the pipe.
    Watched(PipeWriter, Receiver<Opened>),
    Ended(Opened),
}

#[derive(Debug, Default)]
struct State {
    has_started: bool,
    folders: Vec<PathBuf>,
    touched: Option<SystemTime>,
}

impl Activity {
    /// Its checkout is ready, and the command is being started.
    pub fn has_started(&self) -> bool {
        self.state().has_started
    }

    pub fn look_in(&self, folder: PathBuf) {
        self.state().folders.push(folder);
    }

    pub fn has_changed_since(&self, time: SystemTime) -> bool {
        let (touched, mut pending) = {
            let state = self.state();
            (state.touched, state.folders.clone())
        };
        if touched >= Some(time) {
            return true;
        }
        let since = time.duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(CLOCK_SLACK);
        while let Some(path) = pending.pop() {
            let Ok(found) = fs::symlink_metadata(&path) else { continue };
            if (found.ctime(), found.ctime_nsec())
                >= (since.as_secs().cast_signed(), since.subsec_nanos().into())
            {
                return true;
            }
            if found.is_dir() {
                pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
        false
    }

    /// All that it opened before this call, if that is known.
    pub fn opened(&self) -> Option<Opened> {
        match &mut *self.reads() {
            Reads::Unknown => None,
            Reads::Watched(ask, answers) => ask.write_all(&[0]).ok().and_then(|()| answers.recv().ok()),
            Reads::Ended(opened) => Some(opened.clone()),
        }
    }

    pub(crate) fn reads(&self) -> MutexGuard<'_, Reads> {
        self.1.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn start(&self) {
        self.state().has_started = true;
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn touch(&self) {
        self.state().touched = Some(SystemTime::now());
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
