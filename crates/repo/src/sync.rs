//! Waits for the disk, for files that another program wrote.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sameworld_core::Result;

use crate::cannot;

/// Past this, one sync of their whole file system is quicker.
const MOST_SINGLE_SYNCS: usize = 256;

/// Syncs those of `paths` that exist. They are files or folders on one file system.
pub(crate) fn sync_each(paths: &[PathBuf]) -> Result<()> {
    let paths = BTreeSet::from_iter(paths);
    for path in &paths {
        match File::open(path) {
            Ok(_) if paths.len() > MOST_SINGLE_SYNCS => return sync_file_system(path),
            Ok(file) => file.sync_all().map_err(cannot("sync", path))?,
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(cause) => return Err(cannot("sync", path)(cause)),
        }
    }
    Ok(())
}

/// Syncs all that was written to the file system of `path`.
#[cfg(target_os = "linux")]
pub(crate) fn sync_file_system(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| Ok(rustix::fs::syncfs(file)?)).map_err(cannot("sync", path))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn sync_file_system(_: &Path) -> Result<()> {
    rustix::fs::sync();
    Ok(())
}
