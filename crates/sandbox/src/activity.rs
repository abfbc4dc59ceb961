//! Whether a running command still changes files.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// File times come from a coarser clock than ours.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

/// The signs that a running command has changed files.
///
/// A checkout whose reads are observed is not walked, since that would count as the command's listing.
/// Its watch reports changes instead, and the new folders that it does not cover.
#[derive(Debug, Default)]
pub struct Activity(Mutex<State>);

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
