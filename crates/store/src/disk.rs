//! Writes what holds a log's content: for its owner alone, whole or not at all, and to last.
//!
//! A new file or folder is open to the group only inside a folder that is shared: setgid, and the group's to use.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sameworld_git::real_path;
use sameworld_git::sync::{make_each, parent};
pub use sameworld_git::sync::{make_plain_folders, sync, sync_name, sync_tree};
use tempfile::NamedTempFile;

pub use crate::privacy::{make_store, protect_store};

pub(crate) const SETGID: u32 = 0o2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Owner,
    Group(u32),
}

impl Audience {
    /// Of what is made in `folder`.
    pub fn inside(folder: &Metadata) -> Self {
        match folder.mode() & (SETGID | 0o070) == SETGID | 0o070 {
            true => Self::Group(folder.gid()),
            false => Self::Owner,
        }
    }

    fn beside(path: &Path) -> io::Result<Self> {
        fs::metadata(parent(path)).map(|folder| Self::inside(&folder))
    }
}

/// Like [`make_plain_folders`], for a log's content. A folder that is there stays as it is.
pub fn make_folders(folder: &Path) -> io::Result<()> {
    make_each(folder, &|new| {
        let audience = Audience::beside(new)?;
        DirBuilder::new().mode(0o700).create(new)?;
        match audience {
            Audience::Owner => Ok(()),
            Audience::Group(_) => fs::set_permissions(new, Permissions::from_mode(SETGID | 0o770)),
        }
    })
}

/// A new, empty file. It fails if there is one.
pub fn create_file(path: &Path) -> io::Result<File> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    share(&file, path).map(|()| file)
}

/// A file to take locks on, which is made if there is none. Its folder is made too.
pub fn open_lock(path: &Path) -> io::Result<File> {
    // NFS gives the sole lock only on a file that is open for writing.
    let open = || File::options().append(true).open(path).or_else(|_| File::open(path));
    open().or_else(|_| match make_folders(parent(path)).and_then(|()| create_file(path)) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => open(),
        created => created,
    })
}

fn share(file: &File, path: &Path) -> io::Result<()> {
    match Audience::beside(path)? {
        Audience::Owner => Ok(()),
        Audience::Group(_) => file.set_permissions(Permissions::from_mode(0o660)),
    }
}

/// A file that gets its name only when it is whole. Dropping it leaves nothing.
pub struct Draft(Target);

enum Target {
    File(NamedTempFile, PathBuf),
    /// Such as `/dev/stdout`, which must not be replaced.
    Stream(File),
}

impl Draft {
    /// A symbolic link is followed.
    pub fn of(path: &Path) -> io::Result<Self> {
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return Ok(Self(Target::Stream(File::options().write(true).open(path)?)));
        }
        let path = real_path(&std::path::absolute(path)?);
        let file = NamedTempFile::new_in(parent(&path))?;
        share(file.as_file(), &path).map(|()| Self(Target::File(file, path)))
    }

    pub fn file(&self) -> &File {
        match &self.0 {
            Target::File(draft, _) => draft.as_file(),
            Target::Stream(stream) => stream,
        }
    }

    /// Gives it its name. Both are on the disk before this returns.
    pub fn finish(self) -> io::Result<()> {
        let Target::File(draft, path) = self.0 else { return Ok(()) };
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        sync_name(&path)
    }

    /// Gives it its name with no wait for the disk, for a file that will be written again.
    pub fn show(self) -> io::Result<()> {
        let Target::File(draft, path) = self.0 else { return Ok(()) };
        Ok(draft.persist(&path).map(drop)?)
    }
}

/// Writes a [`Draft`], and finishes it.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = Draft::of(path)?;
    io::Write::write_all(&mut draft.file(), content)?;
    draft.finish()
}
