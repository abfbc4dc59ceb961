//! Swaps the files of a working tree for drafts, by renames alone, so that it can be taken back on a full disk.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Sort;
use sameworld_core::files::RepoPath;
use serde::{Deserialize, Serialize};

use super::journal::path_of;
use crate::cannot;
use crate::sync::{parent, sync_each};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Absent,
    /// Or a symbolic link.
    File,
    Submodule,
}

/// A path that a move changes. git has found that what it `was` holds no uncommitted work.
pub(super) struct Change {
    pub path: RepoPath,
    pub was: Kind,
    pub becomes: Kind,
}

/// Tells one content of a file from a later one. A rename keeps it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    size: u64,
    seconds: i64,
    nanoseconds: i64,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let found = fs::symlink_metadata(path).ok()?;
        Some(Self { size: found.len(), seconds: found.mtime(), nanoseconds: found.mtime_nsec() })
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Swap {
    path: RepoPath,
    /// What is there, and is put aside.
    removes: Option<Stamp>,
    /// The draft that takes its place.
    adds: Option<Stamp>,
}

impl Swap {
    /// Unless somebody has changed it.
    fn remove_new_file(&self, top: &Path) -> Result<()> {
        let file = top.join(path_of(&self.path));
        if self.adds.is_some() && Stamp::of(&file) == self.adds {
            fs::remove_file(&file).or_else(|_| fs::remove_dir(&file)).map_err(cannot("remove", &file))?;
        }
        Ok(())
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Swaps {
    /// In the order in which they are made: those that only remove come first, from the deepest path up.
    swaps: Vec<Swap>,
    /// The folders that are made for new files, each after the one that holds it.
    folders: Vec<RepoPath>,
    /// Folders that become submodules, and so stay although they are emptied.
    submodules: Vec<RepoPath>,
}

/// A folder from which a rename reaches the working tree. git passes over all that is called `.git`.
pub(super) struct Drafts(PathBuf);

impl Drafts {
    /// It is made at `in_tree`, so that it gets the rights that the working tree passes on. If a rename can take it
    /// to `in_git`, it goes there, where `git clean` leaves it alone.
    pub fn make(in_tree: &Path, in_git: &Path) -> Result<Self> {
        let files = Self::find(in_tree, in_git).new_files();
        fs::create_dir_all(&files).map_err(cannot("create", &files))?;
        let _ = fs::rename(in_tree, in_git);
        Ok(Self::find(in_tree, in_git))
    }

    pub fn find(in_tree: &Path, in_git: &Path) -> Self {
        Self(if in_git.exists() { in_git } else { in_tree }.join(".git"))
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    /// Holds the new files, at their paths.
    pub fn new_files(&self) -> PathBuf {
        self.0.join("new")
    }

    fn old_file(&self, number: usize) -> PathBuf {
        self.0.join(number.to_string())
    }
}

/// What is at `path`, or at the first thing on the way to it that is no folder.
fn look(top: &Path, path: &Path) -> Option<(PathBuf, Metadata)> {
    let mut reached = top.to_owned();
    for part in path {
        reached.push(part);
        let found = fs::symlink_metadata(&reached).ok()?;
        if !found.is_dir() {
            return Some((reached, found));
        }
    }
    fs::symlink_metadata(&reached).ok().map(|found| (reached, found))
}

/// The first file in `folder`, at any depth, that is not `is_known`. One that cannot be read counts.
fn stranger_in(folder: &Path, is_known: impl Fn(&Metadata) -> bool) -> Option<PathBuf> {
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_dir() => match fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.flatten().map(|entry| entry.path())),
                Err(_) => return Some(path),
            },
            Ok(found) if is_known(&found) => {}
            _ => return Some(path),
        }
    }
    None
}

impl Swaps {
    /// The error is an untracked or ignored file that is in the way.
    pub fn plan(top: &Path, changes: &[Change], drafts: &Drafts) -> std::result::Result<Self, PathBuf> {
        let paths = Vec::from_iter(changes.iter().map(|change| path_of(&change.path)));
        let found = Vec::from_iter(paths.iter().map(|path| look(top, path)));
        // By inode, since a file system may ignore letter case.
        let mut tracked = BTreeSet::new();
        for ((change, path), found) in changes.iter().zip(&paths).zip(&found) {
            let own =
                found.iter().filter(|(reached, _)| change.was == Kind::File && *reached == top.join(path));
            tracked.extend(own.map(|(_, found)| (found.dev(), found.ino())));
        }
        let is_tracked = |found: &Metadata| !found.is_dir() && tracked.contains(&(found.dev(), found.ino()));

        let (mut swaps, mut folders, mut submodules) = (Vec::new(), BTreeSet::new(), Vec::new());
        for ((change, path), found) in changes.iter().zip(&paths).zip(found) {
            let removes = match (found, change.becomes) {
                (None, _) => false,
                (Some((reached, found)), _) if is_tracked(&found) => {
                    change.was == Kind::File && reached == top.join(path)
                }
                (Some((_, found)), Kind::Submodule) if found.is_dir() => {
                    submodules.push(change.path.clone());
                    continue;
                }
                (Some((reached, _)), Kind::Absent) => {
                    change.was == Kind::Submodule
                        && fs::read_dir(reached).is_ok_and(|mut it| it.next().is_none())
                }
                (Some((reached, _)), _) => match stranger_in(&reached, is_tracked) {
                    Some(stranger) => return Err(stranger),
                    None => true,
                },
            };
            let adds = Stamp::of(&drafts.new_files().join(path)).filter(|_| change.becomes != Kind::Absent);
            if adds.is_some() {
                let is_missing = |folder: &&Path| !look(top, folder).is_some_and(|(_, found)| found.is_dir());
                folders.extend(path.ancestors().skip(1).take_while(is_missing));
            }
            let removes = removes.then(|| Stamp::of(&top.join(path))).flatten();
            if removes.is_some() || adds.is_some() {
                swaps.push(Swap { path: change.path.clone(), removes, adds });
            }
        }
        swaps.sort_with(|left, right| {
            (left.adds.is_some(), &right.path).cmp(&(right.adds.is_some(), &left.path))
        });
        let folders =
            folders.iter().map(|folder| RepoPath::from_bytes(folder.as_os_str().as_bytes())).collect();
        Ok(Self { swaps, folders, submodules })
    }

    /// False if it met a file that somebody has saved since the plan. Then it must be taken back.
    pub fn apply(&self, top: &Path, drafts: &Drafts) -> Result<bool> {
        for (number, Swap { path, removes, adds }) in self.swaps.iter().enumerate() {
            let (draft, file) = (drafts.new_files().join(path_of(path)), top.join(path_of(path)));
            if removes.is_some() {
                fs::rename(&file, drafts.old_file(number)).map_err(cannot("replace", &file))?;
            }
            if adds.is_some() {
                if Stamp::of(&file).is_some() {
                    return Ok(false);
                }
                put(&draft, &file).map_err(cannot("write", &file))?;
            }
        }
        self.sync(top).map(|()| true)
    }

    /// Whether what was put aside holds nothing that the plan had not seen.
    pub fn removed_only_the_planned(&self, drafts: &Drafts) -> bool {
        self.swaps.iter().enumerate().all(|(number, swap)| {
            let old = drafts.old_file(number);
            match fs::symlink_metadata(&old) {
                Ok(found) if found.is_dir() => stranger_in(&old, |_| false).is_none(),
                _ => Stamp::of(&old) == swap.removes,
            }
        })
    }

    /// For when the drafts are gone: removes the new files, and returns the old ones that are then missing.
    pub fn remove_new_files(&self, top: &Path) -> Result<BTreeSet<Vec<u8>>> {
        for swap in &self.swaps {
            swap.remove_new_file(top)?;
        }
        self.remove_new_folders(top);
        let is_missing = |swap: &&Swap| swap.removes.is_some() && look(top, &path_of(&swap.path)).is_none();
        Ok(self.swaps.iter().filter(is_missing).map(|swap| swap.path.to_bytes()).collect())
    }

    fn remove_new_folders(&self, top: &Path) {
        for folder in self.folders.iter().rev() {
            // It is not there yet, or somebody has put a file in it.
            let _ = fs::remove_dir(top.join(path_of(folder)));
        }
    }

    /// Takes back as much as was applied. A file that somebody has changed since stays.
    pub fn take_back(&self, top: &Path, drafts: &Drafts) -> Result<()> {
        for (number, swap) in self.swaps.iter().enumerate() {
            if Stamp::of(&drafts.old_file(number)).is_some() == swap.removes.is_some() {
                swap.remove_new_file(top)?;
            }
        }
        self.remove_new_folders(top);
        for (number, swap) in self.swaps.iter().enumerate().rev() {
            let (old, file) = (drafts.old_file(number), top.join(path_of(&swap.path)));
            if Stamp::of(&old).is_some() && look(top, &path_of(&swap.path)).is_none() {
                make_parent(&file)
                    .and_then(|()| fs::rename(old, &file))
                    .map_err(cannot("put back", &file))?;
            }
        }
        self.sync(top)
    }

    /// As git does, it spares the caller's own folder.
    pub fn remove_emptied_folders(&self, top: &Path) {
        let here = std::env::current_dir().unwrap_or_default();
        let kept = Vec::from_iter(self.submodules.iter().map(|path| top.join(path_of(path))));
        for swap in self.swaps.iter().filter(|swap| swap.adds.is_none()) {
            for folder in path_of(&swap.path).ancestors().skip(1).map(|folder| top.join(folder)) {
                if folder == top
                    || kept.contains(&folder)
                    || here.starts_with(&folder)
                    || fs::remove_dir(&folder).is_err()
                {
                    break;
                }
            }
        }
    }

    fn sync(&self, top: &Path) -> Result<()> {
        let paths = self.swaps.iter().map(|swap| &swap.path).chain(&self.folders);
        sync_each(&Vec::from_iter(paths.filter_map(|path| Some(top.join(path_of(path).parent()?)))))
    }
}

/// A new file gets the group of a folder that is setgid, as if it had been made there.
fn put(draft: &Path, file: &Path) -> std::io::Result<()> {
    const SETGID: u32 = 0o2000;
    make_parent(file)?;
    let folder = fs::metadata(parent(file))?;
    if folder.mode() & SETGID != 0 {
        // Only a member of that group may.
        let _ = lchown(draft, None, Some(folder.gid()));
    }
    fs::rename(draft, file)
}

fn make_parent(file: &Path) -> std::io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}
