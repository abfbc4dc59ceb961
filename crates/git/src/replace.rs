//! Replaces a file so that a reader, or a crash, finds either the old one or the new.
//!
//! The draft lies in a folder of its own beside the file. Its name is `.git`, which git neither lists nor adds,
//! so one that SIGKILL leaves behind is never committed.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::Path;

use rustix::fs::FileType;
use sameworld_core::Result;

use crate::sync::{make_plain_folders, sync_name};
use crate::{cannot, real_path};

const DRAFT_PREFIX: &str = ".sameworld-draft-";

/// A symbolic link is followed, and the file keeps its permissions.
pub fn replace_file(path: &Path, content: &[u8]) -> Result<()> {
    let replace = || {
        let target = real_path(&std::path::absolute(path)?);
        put(&target, content, fs::metadata(&target).ok().map(|old| old.mode()))
    };
    replace().map_err(cannot("write", path))
}

/// Puts a file in the place of whatever file or link is there. `mode` may make it a link to `content`.
/// Without one, the umask decides.
pub(crate) fn put(target: &Path, content: &[u8], mode: Option<u32>) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    make_plain_folders(folder)?;
    let mut drafts = tempfile::Builder::new();
    let drafts = drafts.prefix(DRAFT_PREFIX).permissions(Permissions::from_mode(0o700)).tempdir_in(folder)?;
    let draft = drafts.path().join(".git");
    if mode.is_some_and(|mode| FileType::from_raw_mode(mode as _) == FileType::Symlink) {
        symlink(OsStr::from_bytes(content), &draft)?;
    } else {
        let mut file = File::create_new(&draft)?;
        file.write_all(content)?;
        if let Ok(old) = fs::symlink_metadata(target) {
            // Only root can give a file away, and only root needs to.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
        }
        mode.map_or(Ok(()), |mode| file.set_permissions(Permissions::from_mode(mode & 0o7777)))?;
        file.sync_all()?;
    }
    fs::rename(&draft, target)?;
    drop(drafts);
    sync_name(target)
}

/// Removes what killed writers left in `folder`.
pub(crate) fn remove_drafts(folder: &Path) -> io::Result<()> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut drafts =
        entries.filter(|entry| entry.file_name().as_bytes().starts_with(DRAFT_PREFIX.as_bytes()));
    drafts.try_for_each(|draft| fs::remove_dir_all(draft.path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_mode_and_its_link_and_no_draft_stays() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["new/file", "link"].map(|name| folder.path().join(name));
        put(&file, b"old", Some(0o100_750)).unwrap();
        put(&link, b"new/file", Some(0o120_777)).unwrap();
        let reader = File::open(&file).unwrap();
        replace_file(&link, b"new").unwrap();
        assert_eq!(
            (fs::read(&file).unwrap(), fs::metadata(&file).unwrap().mode()),
            (b"new".into(), 0o100_750)
        );
        assert_eq!(io::read_to_string(reader).unwrap(), "old");
        assert!(link.is_symlink() && fs::read_dir(folder.path().join("new")).unwrap().count() == 1);
    }
}
