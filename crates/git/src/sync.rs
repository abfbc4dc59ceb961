//! Waits until files and their names are on the disk.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Gather;

use crate::cannot;

/// Past this, one sync of their whole file system is quicker.
const MOST_SINGLE_SYNCS: usize = 256;

/// Syncs a file's content, or a folder's names.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Syncs the name of `path`, or its absence.
pub fn sync_name(path: &Path) -> io::Result<()> {
    match sync(parent(path)) {
        // Some folders can be written but not read, and some file systems sync none.
        Err(cause) if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidInput) => Ok(()),
        outcome => outcome,
    }
}

/// The folder that holds `path`, also if that is a bare name.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|above| !above.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Like `create_dir_all`, and the new names are synced.
pub fn make_plain_folders(folder: &Path) -> io::Result<()> {
    make_each(folder, &|new| fs::create_dir(new))
}

/// The same, with its own way to `make` each folder.
pub fn make_each(folder: &Path, make: &dyn Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    let is_missing = |above: &&Path| !above.as_os_str().is_empty() && !above.is_dir();
    for new in Vec::from_iter(folder.ancestors().take_while(is_missing)).into_iter().rev() {
        make(new).or_else(|cause| if new.is_dir() { Ok(()) } else { Err(cause) })?;
        sync_name(new)?;
    }
    Ok(())
}

/// Syncs `top`, and all that is under it.
pub fn sync_tree(top: &Path) -> io::Result<()> {
    let (mut all, mut next) = (vec![top.to_owned()], 0);
    while let Some(path) = all.get(next).cloned() {
        if all.len() > MOST_SINGLE_SYNCS {
            return sync_device(top);
        }
        if path.is_dir() {
            for entry in fs::read_dir(&path)? {
                let entry = entry?;
                all.extend((!entry.file_type()?.is_symlink()).then(|| entry.path()));
            }
        }
        next += 1;
    }
    all.iter().try_for_each(|path| sync(path))
}

/// Syncs those of `paths` that exist. They are files or folders on one file system.
pub(crate) fn sync_each(paths: &[PathBuf]) -> Result<()> {
    let paths: BTreeSet<_> = paths.iter().filter(|path| path.exists()).gather();
    if let Some(first) = paths.first().filter(|_| paths.len() > MOST_SINGLE_SYNCS) {
        return sync_file_system(first);
    }
    paths.into_iter().try_for_each(|path| match sync(path) {
        // Some file systems sync no folder, and git may have packed an object meanwhile.
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::NotFound) => Ok(()),
        outcome => outcome.map_err(cannot("sync", path)),
    })
}

/// Syncs all that was written to the file system of `path`.
pub(crate) fn sync_file_system(path: &Path) -> Result<()> {
    sync_device(path).map_err(cannot("sync", path))
}

#[cfg(target_os = "linux")]
fn sync_device(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(path)?)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_device(_: &Path) -> io::Result<()> {
    rustix::fs::sync();
    Ok(())
}
