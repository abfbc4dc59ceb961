//! Temporary folders that are their owner's alone.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sameworld_core::Result;
use tempfile::TempDir;

use crate::cannot;

pub fn temporary_folder() -> Result<TempDir> {
    temporary_folder_in(&std::env::temp_dir())
}

/// Only its owner can open it.
pub fn temporary_folder_in(parent: &Path) -> Result<TempDir> {
    let parent = std::path::absolute(parent).map_err(cannot("find", parent))?;
    let mut folder = tempfile::Builder::new();
    folder.prefix("sameworld-").permissions(fs::Permissions::from_mode(0o700));
    folder.tempdir_in(&parent).map_err(cannot("write in", &parent))
}

/// Some tools leave read-only folders, and those go too.
pub fn remove_folder(folder: &Path) -> Result<()> {
    let again = |_| {
        make_removable(folder);
        fs::remove_dir_all(folder)
    };
    fs::remove_dir_all(folder).or_else(again).map_err(cannot("remove", folder))
}

fn make_removable(folder: &Path) {
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        if fs::symlink_metadata(&folder).is_ok_and(|found| found.is_dir()) {
            let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
            pending.extend(fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}
