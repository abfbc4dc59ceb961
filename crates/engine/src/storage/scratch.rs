//! The temporary folder of one round of checks. The store links to it, so that it is found after SIGKILL.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::collections::Sort;
use sameworld_core::names::Name;
use sameworld_git::{Repository, cannot, remove_folder, temporary_folder};
use sameworld_sandbox::CommandRunner;
use sameworld_store::disk;
use tempfile::TempDir;

use super::cache::is_older;
use crate::Site;

/// Each link is named `WORLD@FOLDER`.
const LINKS: &str = "checkouts";

pub struct Scratch {
    folder: TempDir,
    /// Dropped after the folder.
    _link: Option<Link>,
}

struct Link {
    path: PathBuf,
    /// On the folder. It dies with its process.
    _lock: File,
}

impl Scratch {
    /// A store that is absent or read-only gets no link, and the checks run all the same.
    pub fn new(store: &Path, world: &Name) -> Result<Self> {
        let folder = temporary_folder()?;
        let link = || {
            let lock = File::open(folder.path()).ok().filter(|lock| lock.try_lock().is_ok())?;
            let path = store.join(LINKS).join(format!("{world}@{}", folder.path().file_name()?.display()));
            store.is_dir().then(|| disk::make_folders(&store.join(LINKS)))?.ok()?;
            symlink(folder.path(), &path).ok().map(|()| Link { path, _lock: lock })
        };
        Ok(Self { _link: link(), folder })
    }

    /// It must be dropped before this.
    pub fn command_runner(&self, repository: &Repository, source: PathBuf) -> CommandRunner {
        let mut command_runner = CommandRunner::new(repository.clone(), source, Vec::new());
        self.folder.path().clone_into(&mut command_runner.temporary);
        command_runner
    }

    pub fn log(&self) -> PathBuf {
        self.folder.path().join("check")
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // `store clean` removes a link that leads nowhere.
        let _ = fs::remove_file(&self.path);
    }
}

impl Site {
    /// Removes the folders of the checks that began over `age` ago and were killed. Returns each with its world.
    pub fn clear_checkouts(&self, age: Duration, is_dry_run: bool) -> Result<Vec<(Name, PathBuf)>> {
        let mut cleared = Vec::new();
        for entry in fs::read_dir(self.store.join(LINKS)).into_iter().flatten().flatten() {
            let link = entry.path();
            let Some((world, folder)) = behind(&link).filter(|_| is_older(&entry, age)) else { continue };
            let is_there = folder.exists();
            if is_there && !File::open(&folder).is_ok_and(|lock| lock.try_lock().is_ok()) {
                continue;
            }
            if !is_dry_run {
                is_there.then(|| remove_folder(&folder)).transpose()?;
                fs::remove_file(&link).map_err(cannot("remove", &link))?;
            }
            cleared.extend(is_there.then_some((world, folder)));
        }
        cleared.sort_with(Ord::cmp);
        Ok(cleared)
    }
}

/// `None` for anything that [`Scratch::new`] did not make.
fn behind(link: &Path) -> Option<(Name, PathBuf)> {
    let (world, name) = link.file_name()?.to_str()?.split_once('@')?;
    let folder =
        fs::read_link(link).ok().filter(|folder| folder.ends_with(name) && name.starts_with("sameworld-"))?;
    Some((world.parse().ok()?, folder))
}
