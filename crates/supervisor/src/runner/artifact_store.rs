//! Hashes files and folders of any size, and keeps copies of them outside git.

use sameworld_core::collections::Sort;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sameworld_engine::hash_file;
use sameworld_engine::storage::disk;
use sha2::{Digest, Sha256};

/// Links are followed, so a loop of them must end somewhere.
const DEEPEST: usize = 32;
/// A copy is at `NODE/kept/VERSION/NAME` in the run's folder.
const UP_TO_THE_RUN: usize = 4;

/// The SHA-256 of a file. That of a folder is over a line `HASH  PATH` for each file, in the byte order of the paths.
pub fn hash(top: &Path) -> io::Result<String> {
    if top.is_file() {
        return hash_file(top);
    }
    let mut hasher = Sha256::new();
    for (path, _) in files(top)? {
        hasher.update(
            [hash_file(&top.join(&path))?.as_bytes(), b"  ", path.as_os_str().as_bytes(), b"\n"].concat(),
        );
    }
    Ok(faster_hex::hex_string(&hasher.finalize()))
}

/// Makes `to` a read-only copy of `from`. It appears whole or not at all, and is on the disk before the log names it.
pub fn keep(from: &Path, to: &Path) -> io::Result<()> {
    let parent = to.parent().unwrap_or(to);
    let listed = files(from)?;
    disk::make_folders(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    let copy = draft.path().join("copy");
    if from.is_dir() {
        fs::create_dir(&copy)?;
    }
    for (path, found) in listed {
        let target = within(&copy, &path);
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::copy(within(from, &path), &target)?;
        fs::set_permissions(&target, fs::Permissions::from_mode(found.mode() & 0o555))?;
    }
    disk::sync_tree(&copy)?;
    if to.is_dir() {
        fs::rename(to, draft.path().join("replaced"))?;
    }
    fs::rename(copy, to)?;
    // The node's own folder was made with no wait for the disk.
    to.ancestors().take(UP_TO_THE_RUN).try_for_each(disk::sync_name)
}

fn within(top: &Path, path: &Path) -> PathBuf {
    top.components().chain(path.components()).collect()
}

/// The regular files under `top`. A file is its own list, with the empty path.
fn files(top: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let (mut found, mut pending) = (Vec::new(), vec![(PathBuf::new(), fs::metadata(top)?)]);
    if !(pending[0].1.is_file() || pending[0].1.is_dir()) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is neither a file nor a folder"));
    }
    while let Some((path, metadata)) = pending.pop() {
        if metadata.is_file() {
            found.push((path, metadata));
        } else if path.components().count() > DEEPEST {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                format!("it is over {DEEPEST} folders deep"),
            ));
        } else if metadata.is_dir() {
            for entry in fs::read_dir(within(top, &path))? {
                let entry = entry?;
                let inner = path.join(entry.file_name());
                let broken = |cause| {
                    io::Error::other(format!("{} in it cannot be followed: {cause}", inner.display()))
                };
                let metadata = fs::metadata(entry.path()).map_err(broken)?;
                pending.push((inner, metadata));
            }
        }
    }
    found.sort_with(|(left, _), (right, _)| left.as_os_str().as_bytes().cmp(right.as_os_str().as_bytes()));
    Ok(found)
}

/// Whether the fault lies with the files that a node named, and not with the machine.
pub fn is_nodes_fault(cause: &io::Error) -> bool {
    use io::ErrorKind::{OutOfMemory, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    !matches!(cause.kind(), StorageFull | QuotaExceeded | ReadOnlyFilesystem | OutOfMemory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_nest_only_so_deep() {
        let top = tempfile::tempdir().unwrap();
        let deepest = top.path().join("a/".repeat(DEEPEST));
        fs::create_dir_all(&deepest).unwrap();
        fs::write(deepest.join("file"), "").unwrap();
        assert_eq!(files(top.path()).unwrap().len(), 1);
        fs::create_dir(deepest.join("a")).unwrap();
        assert_eq!(hash(top.path()).unwrap_err().to_string(), "it is over 32 folders deep");
    }
}
