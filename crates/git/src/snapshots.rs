//! The objects of uncommitted files, kept apart from the repository so that they never pile up in it.
//!
//! They lie in an object folder of git's own form, which borrows the repository's objects. The repository never
//! borrows these, so nothing in it can come to depend on one.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use sameworld_core::Result;
use sameworld_core::collections::Sort;
use sameworld_core::files::FileChange;

use crate::git::{Git, cannot};
use crate::sync::sync_each;
use crate::{Repository, Snapshot, replace_file};

/// What earlier snapshots may take. They say which files changed since a receipt.
const EARLIER_BYTES: u64 = 32 << 20;
const EARLIER_AGE: Duration = Duration::from_secs(14 * 24 * 3600);
/// An object of this size is kept only for the latest snapshot.
const LARGE_BYTES: u64 = 1 << 20;
/// The folder of git-lfs's files, which are kept only while the snapshots are in use.
const LFS: &str = "lfs";

/// The folder, while one process makes snapshots in it. The last user prunes it.
#[derive(Debug)]
pub(crate) struct SnapshotStore {
    folder: PathBuf,
    /// Shared among the users.
    lock: File,
    /// By the file system's clock. git renews the time of an object that it would have written.
    opened: SystemTime,
}

impl SnapshotStore {
    fn open(folder: PathBuf) -> Result<Self> {
        let open = || -> io::Result<Self> {
            DirBuilder::new().recursive(true).mode(0o700).create(folder.join("pack"))?;
            let lock = File::create(folder.join("lock"))?;
            lock.lock_shared()?;
            Ok(Self { folder: folder.clone(), opened: lock.metadata()?.modified()?, lock })
        };
        let store = open().map_err(cannot("write in", &folder))?;
        let alternates = folder.join("info/alternates");
        if !alternates.exists() {
            replace_file(&alternates, b"../objects\n")?;
        }
        // A power cut can leave objects empty, and git would take them for whole.
        for (_, _, path) in store.objects().into_iter().filter(|(_, found, _)| found.len() == 0) {
            if !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"tmp_")) {
                let _ = fs::remove_file(path);
            }
        }
        Ok(store)
    }

    fn objects(&self) -> Vec<(SystemTime, Metadata, PathBuf)> {
        let list =
            |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let folders = list(&self.folder).filter(|folder| !folder.ends_with("info") && !folder.ends_with(LFS));
        let files = folders.flat_map(|folder| Vec::from_iter(list(&folder)));
        files
            .filter_map(|path| {
                fs::metadata(&path).and_then(|found| Ok((found.modified()?, found, path))).ok()
            })
            .collect()
    }

    fn prune(&self) {
        let _ = fs::remove_dir_all(self.folder.join(LFS));
        let mut objects = self.objects();
        // With no snapshot of its own, this process cannot tell which objects are the latest.
        if objects.iter().all(|(time, ..)| *time < self.opened) {
            return;
        }
        objects.sort_on(|(time, ..)| std::cmp::Reverse(*time));
        let mut taken = 0;
        for (time, found, path) in objects {
            // git packs only huge files here, and does not renew a pack.
            let is_packed = path.parent().is_some_and(|folder| folder.ends_with("pack"));
            if time >= self.opened && !is_packed {
                continue;
            }
            let is_large = is_packed || found.len() >= LARGE_BYTES;
            if !is_large {
                taken += found.blocks() * 512;
            }
            if is_large || taken > EARLIER_BYTES || time + EARLIER_AGE < self.opened {
                // What stays is tried again the next time.
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl Drop for SnapshotStore {
    fn drop(&mut self) {
        if self.lock.try_lock().is_ok() {
            self.prune();
        }
    }
}

impl Repository {
    /// The same repository, for snapshots of uncommitted files. No ref may be made to lead to what it writes.
    pub fn for_snapshots(&self) -> Result<Self> {
        let snapshots = Some(Arc::new(SnapshotStore::open(self.snapshot_folder())?));
        let mut repository = self.clone();
        repository.snapshots = snapshots;
        Ok(repository)
    }

    /// Each user has their own, since untracked files are private.
    fn snapshot_folder(&self) -> PathBuf {
        self.common_dir().join(format!("sameworld-snapshots-{}", rustix::process::geteuid().as_raw()))
    }

    /// Where new objects go.
    pub fn objects(&self) -> PathBuf {
        match &self.snapshots {
            Some(snapshots) => snapshots.folder.clone(),
            None => self.common_dir().join("objects"),
        }
    }

    pub(crate) fn with_objects(&self, git: Git) -> Git {
        match &self.snapshots {
            Some(snapshots) => {
                self.with_lfs_aside(git, &snapshots.folder).env("GIT_OBJECT_DIRECTORY", &snapshots.folder)
            }
            None => git,
        }
    }

    /// git-lfs stores each file that it is shown. It finds the repository's own beside an alternate's objects.
    fn with_lfs_aside(&self, git: Git, snapshots: &Path) -> Git {
        if !self.common_dir().join("lfs").exists() {
            return git;
        }
        let mut setting = OsString::from("lfs.storage=");
        setting.push(snapshots.join(LFS));
        git.settings([setting]).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", self.common_dir().join("objects"))
    }

    /// git for a command that writes no object. It also finds those of snapshots.
    pub(crate) fn reader(&self) -> Git {
        let folder = self.snapshot_folder();
        if folder.join("info/alternates").exists() {
            return self.git().env("GIT_OBJECT_DIRECTORY", folder);
        }
        self.git()
    }

    /// Whether `change` leads to a large file that only a snapshot has.
    pub fn is_large_and_uncommitted(&self, change: &FileChange) -> bool {
        let Some((folder, file)) = change.after.as_ref().and_then(|after| after.hash.split_at_checked(2))
        else {
            return false;
        };
        let found = fs::metadata(self.snapshot_folder().join(folder).join(file));
        found.is_ok_and(|found| found.len() >= LARGE_BYTES)
    }

    /// The first snapshot that this was called with, which is kept for good. For sameworld's own repositories.
    pub fn first_snapshot(&self, snapshot: &Snapshot) -> Result<Snapshot> {
        const FIRST: &str = "refs/sameworld/first";
        if self.tip(FIRST)?.is_none() {
            self.keep(&snapshot.commit)?;
            // Another process may be first.
            let made = Self::at(self.git_dir.clone()).move_ref(FIRST, &snapshot.commit, None);
            return self.snapshot(FIRST).or_else(|error| made.and(Err(error)));
        }
        self.snapshot(FIRST)
    }

    /// Copies what the repository lacks of a snapshot's tree or commit into it, so that the user's git can show that.
    pub fn keep(&self, revision: &str) -> Result<()> {
        let packs = self.common_dir().join("objects/pack");
        fs::create_dir_all(&packs).map_err(cannot("create", &packs))?;
        let git = self.reader().args(["pack-objects", "--quiet", "--revs", "--local", "--non-empty"]);
        git.args([packs.join("pack")]).input(format!("{revision}\n").into_bytes()).run()?;
        sync_each(&[packs])
    }
}
