//! Writes what holds a log's content: for its owner alone, whole or not at all, and to last.
//!
//! A new file or folder is open to the group only inside a folder that is shared: setgid, and the group's to use.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sameworld_repo::real_path;
use tempfile::NamedTempFile;

pub use crate::privacy::{make_store, protect_store};

pub(crate) const SETGID: u32 = 0o2000;
/// Past this, one sync of the whole file system is quicker.
#[cfg(target_os = "linux")]
const SYNCED_ONE_BY_ONE: usize = 256;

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

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|above| !above.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Puts a file's content, or a folder's names, on the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Puts the name of `path` on the disk, or its absence.
pub fn sync_name(path: &Path) -> io::Result<()> {
    match sync(parent(path)) {
        // Some folders can be written but not read, and some file systems sync none.
        Err(cause) if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidInput) => Ok(()),
        outcome => outcome,
    }
}

/// Puts `top`, and all that is under it, on the disk.
pub fn sync_tree(top: &Path) -> io::Result<()> {
    let (mut all, mut next) = (vec![top.to_owned()], 0);
    while let Some(path) = all.get(next).cloned() {
        #[cfg(target_os = "linux")]
        if all.len() > SYNCED_ONE_BY_ONE {
            return Ok(rustix::fs::syncfs(File::open(top)?)?);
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

/// Like `create_dir_all`, and the new names are on the disk.
pub fn make_plain_folders(folder: &Path) -> io::Result<()> {
    make_each(folder, &|new| fs::create_dir(new))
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

fn make_each(folder: &Path, make: &dyn Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    let is_missing = |above: &&Path| !above.as_os_str().is_empty() && !above.is_dir();
    for new in Vec::from_iter(folder.ancestors().take_while(is_missing)).into_iter().rev() {
        make(new).or_else(|cause| if new.is_dir() { Ok(()) } else { Err(cause) })?;
        sync_name(new)?;
    }
    Ok(())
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
pub struct Draft {
    target: Target,
}

enum Target {
    File(NamedTempFile, PathBuf),
    /// Such as `/dev/stdout`, which must not be replaced.
    Stream(File),
}

impl Draft {
    /// A symbolic link is followed.
    pub fn of(path: &Path) -> io::Result<Self> {
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return Ok(Self { target: Target::Stream(File::options().write(true).open(path)?) });
        }
        let path = real_path(&std::path::absolute(path)?);
        let file = NamedTempFile::new_in(parent(&path))?;
        share(file.as_file(), &path).map(|()| Self { target: Target::File(file, path) })
    }

    pub fn file(&self) -> &File {
        match &self.target {
            Target::File(draft, _) => draft.as_file(),
            Target::Stream(stream) => stream,
        }
    }

    /// Gives it its name. Both are on the disk before this returns.
    pub fn finish(self) -> io::Result<()> {
        let Target::File(draft, path) = self.target else { return Ok(()) };
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        sync_name(&path)
    }

    /// Gives it its name with no wait for the disk, for a file that will be written again.
    pub fn show(self) -> io::Result<()> {
        let Target::File(draft, path) = self.target else { return Ok(()) };
        Ok(draft.persist(&path).map(drop)?)
    }
}

/// Writes a [`Draft`], and finishes it.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = Draft::of(path)?;
    io::Write::write_all(&mut draft.file(), content)?;
    draft.finish()
}
