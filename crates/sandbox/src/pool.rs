//! The warm checkouts in the user's cache folder. Each keeps its path for life, and serves one command at a time.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::env;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::process::geteuid;
use sameworld_core::Result;
use sameworld_core::collections::Sort;
use sameworld_core::text::digest;
use sameworld_git::{cannot, real_path, remove_folder};

use crate::command_runner::CommandRunner;
use crate::listing::inside;

const MOST_IDLE: usize = 8;
const MOST_AGE: Duration = Duration::from_secs(14 * 24 * 3600);
/// It is there only between commands, so a checkout whose command was killed is never used again.
const STATE: &str = "state";
/// Links to the repository's git folder.
const REPOSITORY: &str = "repository";
/// Links to the temporary folder of the run whose node works here. While that exists, the node's files may be wanted.
const OWNER: &str = "owner";

/// A locked folder of the pool.
pub(crate) struct Slot {
    pub folder: PathBuf,
    lock: File,
    /// From the run's temporary folder to this one.
    link: Option<PathBuf>,
}

fn cache_folder() -> Option<PathBuf> {
    let folder =
        |name| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute()).map(|it| real_path(&it));
    // Who sets it has chosen a disk for such files. macOS sets it for everybody.
    let chosen =
        || folder("TMPDIR").filter(|it| cfg!(target_os = "linux") && it.is_dir() && it != Path::new("/tmp"));
    let in_home = || Some(real_path(&folder("HOME").filter(|home| home.is_dir())?.join(".cache")));
    match (folder("XDG_CACHE_HOME"), chosen()) {
        (None, Some(temporary)) => Some(temporary.join(format!("sameworld.{}", geteuid().as_raw()))),
        (cache, _) => Some(cache.or_else(in_home)?.join("sameworld/checkouts")),
    }
}

/// In a folder that all may write, a stranger could have made it.
fn is_own_folder(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == geteuid().as_raw())
}

impl CommandRunner {
    /// The idle checkout with `key` that was used last, with the state that it was left in, or else an empty one.
    pub(crate) fn take_slot(&self, key: &str) -> Result<(Slot, Vec<u8>)> {
        let repository = real_path(&self.repository.common_dir());
        let prefix = format!("{:.16}-", digest(&[&repository.to_string_lossy(), "\0", key]));
        // Tools would find the user's files by looking upwards, and a script's first line cannot hold a space.
        let is_fit =
            |pool: &PathBuf| self.in_project(pool).is_none() && !pool.to_string_lossy().contains(' ');
        let lasting = cache_folder().filter(is_fit).and_then(|pool| take(&pool, &prefix, &repository).ok());
        lasting.map_or_else(|| take(&real_path(&self.temporary).join("warm"), &prefix, &repository), Ok)
    }
}

fn take(pool: &Path, prefix: &str, repository: &Path) -> Result<(Slot, Vec<u8>)> {
    let failed = cannot("write in", pool);
    DirBuilder::new().recursive(true).mode(0o700).create(pool).map_err(&failed)?;
    let turn = Slot::wait_for(pool).map_err(&failed)?;
    let is_same =
        |folder: &PathBuf| folder.file_name().is_some_and(|it| it.to_string_lossy().starts_with(prefix));
    for slot in newest_first(inside(pool).filter(is_same)).into_iter().filter_map(Slot::lock) {
        let file = slot.folder.join(STATE);
        if let Ok(state) = fs::read(&file) {
            return fs::remove_file(&file).map(|()| (slot, state)).map_err(failed);
        }
    }
    let unwanted = unwanted(pool, |_| MOST_AGE);
    let mut builder = tempfile::Builder::new();
    let new = builder.prefix(prefix).permissions(fs::Permissions::from_mode(0o700)).tempdir_in(pool);
    let slot = new.and_then(|new| Slot::wait_for(&new.keep())).map_err(&failed)?;
    symlink(repository, slot.folder.join(REPOSITORY)).map_err(&failed)?;
    drop(turn);
    // What is left only takes room.
    unwanted.iter().for_each(|old| drop(old.remove()));
    Ok((slot, Vec::new()))
}

/// Removes the warm checkouts that no command can use again, and those of the repositories in `git_dirs` that have
/// been idle for `age`. Returns them.
pub fn clear_warm_checkouts(git_dirs: &[PathBuf], age: Duration, is_dry_run: bool) -> Result<Vec<PathBuf>> {
    let Some(turn) = cache_folder().and_then(|pool| Slot::wait_for(&pool).ok()) else {
        return Ok(Vec::new());
    };
    let is_own = |repository: &Path| git_dirs.iter().any(|own| real_path(own) == repository);
    let old = unwanted(&turn.folder, |repository| if is_own(repository) { age } else { MOST_AGE });
    drop(turn);
    old.iter().filter(|_| !is_dry_run).try_for_each(Slot::remove)?;
    Ok(old.iter().map(|slot| slot.folder.clone()).collect())
}

fn last_used(folder: &Path) -> SystemTime {
    folder.metadata().and_then(|found| found.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
}

fn newest_first(folders: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut dated = Vec::from_iter(folders.map(|folder| (Reverse(last_used(&folder)), folder)));
    dated.sort_with(Ord::cmp);
    dated.into_iter().map(|(_, folder)| folder).collect()
}

fn unwanted(pool: &Path, most_age: impl Fn(&Path) -> Duration) -> Vec<Slot> {
    let mut idle = HashMap::<PathBuf, usize>::new();
    let is_unwanted = |slot: &Slot| {
        let repository = fs::read_link(slot.folder.join(REPOSITORY)).unwrap_or_default();
        let age = last_used(&slot.folder).elapsed().unwrap_or_default();
        if !slot.folder.join(STATE).exists() {
            return !slot.folder.join(OWNER).exists() || age >= MOST_AGE;
        }
        let count = idle.entry(repository.clone()).or_default();
        *count += 1;
        *count > MOST_IDLE || age >= most_age(&repository) || !repository.exists()
    };
    newest_first(inside(pool)).into_iter().filter_map(Slot::lock).filter(is_unwanted).collect()
}

impl Slot {
    fn wait_for(folder: &Path) -> std::io::Result<Self> {
        is_own_folder(folder).then_some(()).ok_or(std::io::ErrorKind::PermissionDenied)?;
        let lock = File::open(folder)?;
        lock.lock().map(|()| Self { folder: folder.to_owned(), lock, link: None })
    }

    /// `None` if it is in use, or not this user's.
    fn lock(folder: PathBuf) -> Option<Self> {
        is_own_folder(&folder).then_some(())?;
        let lock = File::open(&folder).ok().filter(|lock| lock.try_lock().is_ok())?;
        Some(Self { folder, lock, link: None })
    }

    /// If this process is killed, the checkout is then found in `temporary`, like any other of a run.
    pub fn show_in(&mut self, temporary: &Path) -> Result<()> {
        let link = temporary.join(self.folder.file_name().unwrap_or_default());
        let linked = symlink(temporary, self.folder.join(OWNER)).and_then(|()| symlink(&self.folder, &link));
        self.link = Some(link);
        linked.map_err(cannot("write in", temporary))
    }

    /// Lets the next command have it. If that fails, the checkout is only cleared away.
    pub fn release(&self, state: &[u8]) {
        let _ = fs::write(self.folder.join(STATE), state);
    }

    fn remove(&self) -> Result<()> {
        let _ = fs::remove_file(self.folder.join(STATE));
        remove_folder(&self.folder)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(link) = &self.link {
            let _ = (fs::remove_file(link), fs::remove_file(self.folder.join(OWNER)));
        }
        // A child that another thread is starting has a copy of the file for a moment.
        let _ = self.lock.unlock();
    }
}
