//! All that lies under a path, with stamps by which a change shows without reading any file.

use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_git::{cannot, remove_folder};

pub(crate) const BYTECODE: &str = "__pycache__";

pub(crate) struct Entry {
    /// From the listed path, which is itself the empty one.
    pub path: PathBuf,
    pub found: Metadata,
    /// Python checks these files against their sources, and writes them whenever it runs.
    pub is_bytecode: bool,
}

impl Entry {
    pub fn under(&self, root: &Path) -> PathBuf {
        if self.path.as_os_str().is_empty() { root.to_owned() } else { root.join(&self.path) }
    }

    pub fn stamp(&self) -> u64 {
        stamp(&self.found)
    }
}

pub(crate) fn stamp(found: &Metadata) -> u64 {
    if found.is_dir() {
        return found.mode().into();
    }
    // Package managers link one file into many projects, and each new link changes its ctime.
    let changed = (found.nlink() == 1).then(|| (found.ctime(), found.ctime_nsec()));
    hash(&(found.mode(), found.ino(), found.len(), found.mtime(), found.mtime_nsec(), changed))
}

pub(crate) fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A folder comes before what is in it. Symbolic links are not followed.
pub(crate) fn list(root: &Path) -> Result<Vec<Entry>> {
    let Some(found) = unless_gone(root.symlink_metadata()).map_err(cannot("read", root))? else {
        return Ok(Vec::new());
    };
    let (mut entries, mut next) = (vec![Entry { path: PathBuf::new(), found, is_bytecode: false }], 0);
    while let Some(parent) = entries.get(next) {
        next += 1;
        if !parent.found.is_dir() {
            continue;
        }
        let (folder, path, in_bytecode) = (parent.under(root), parent.path.clone(), parent.is_bytecode);
        let mut read = || {
            for entry in unless_gone(fs::read_dir(&folder))?.into_iter().flatten() {
                let entry = entry?;
                let name = entry.file_name();
                let is_bytecode = in_bytecode || name == BYTECODE;
                let found = unless_gone(entry.metadata())?;
                entries.extend(found.map(|found| Entry { path: path.join(name), found, is_bytecode }));
            }
            Ok(())
        };
        read().map_err(cannot("read", &folder))?;
    }
    Ok(entries)
}

/// The paths in `folder`, or none if it cannot be read.
pub(crate) fn inside(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Removes a file or a whole folder, if there is one.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => remove_folder(path),
        Ok(_) => fs::remove_file(path).map_err(cannot("remove", path)),
        Err(_) => Ok(()),
    }
}

pub(crate) fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}
