//! A copy of the embedded store, taken while others write. The copy is a store itself.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use sameworld_core::collections::Sort;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::{Error, Result};
use sameworld_git::{cannot, real_path};
use sameworld_store::{SqliteStore, disk};
use serde::Serialize;

use crate::verify::Verification;
use crate::{Location, Site, World, require_person};

/// All else is a lock, a cache, or not sameworld's.
const COPIED: [&str; 7] = [".gitignore", "archive", "reports", "versions", "hooks", "runs", "sources.git"];
/// Versions on their way out, and a run's link to its live checkouts.
const LEFT_OUT: [&str; 2] = ["versions/expired", ".temporary"];

#[derive(Debug, Serialize)]
pub struct Backup {
    pub ok: bool,
    pub folder: PathBuf,
    pub worlds: Vec<BackedUp>,
}

/// A world of the copy, as `log verify` finds it.
#[derive(Debug, Serialize)]
pub struct BackedUp {
    pub world: Name,
    #[serde(flatten)]
    pub verification: Verification,
}

impl Site {
    /// Makes the folder `to`, which is absolute. It appears whole or not at all.
    pub fn back_up(&self, by: &AgentId, to: &Path) -> Result<Backup> {
        require_person(by, "store backup")?;
        if let Location::Postgres(url) = &self.location {
            return Err(Error::input(format!("the store {url} is backed up by PostgreSQL's own tools"))
                .hint(
                    "run `pg_dump --format=custom --table='sameworld_*' URL`, then copy any archive's folder",
                ));
        }
        self.require_folder("a backup")?;
        self.require_store()?;
        if to.symlink_metadata().is_ok() {
            return Err(Error::input(format!("{} exists", to.display())).hint("name a new folder"));
        }
        if real_path(to).starts_with(real_path(&self.store)) {
            return Err(
                Error::input(format!("{} is inside the store", to.display())).hint("name another place")
            );
        }
        let parent = to.parent().unwrap_or(to);
        let mut draft = tempfile::Builder::new();
        // It holds whatever agents have read.
        draft.prefix(".sameworld-backup-").permissions(Permissions::from_mode(0o700));
        let draft = disk::make_plain_folders(parent).and_then(|()| draft.tempdir_in(parent));
        let draft = draft.map_err(cannot("write in", parent))?;

        // The database goes first, because a file is always written before the event that names it.
        SqliteStore::open(&self.store)?.copy_to(draft.path())?;
        COPIED.iter().try_for_each(|name| copy(&self.store.join(name), &draft.path().join(name)))?;
        let worlds = verify_all(draft.path())?;
        let named = disk::sync(draft.path()).and_then(|()| fs::rename(draft.path(), to));
        named.and_then(|()| disk::sync_name(to)).map_err(cannot("create", to))?;
        Ok(Backup { ok: worlds.iter().all(|it| it.verification.ok), folder: to.to_owned(), worlds })
    }

    /// Whether the embedded store, if there is one, could take a commit now.
    pub fn require_writable(&self) -> Result<()> {
        match self.location == Location::Folder && SqliteStore::exists(&self.store) {
            true => SqliteStore::open(&self.store)?.require_writable(),
            false => Ok(()),
        }
    }
}

fn verify_all(folder: &Path) -> Result<Vec<BackedUp>> {
    let mut copy = World::new(Box::new(SqliteStore::open(folder)?), World::DEFAULT.parse()?);
    let names = copy.worlds()?;
    let verify = |world: Name| {
        copy.switch_to(&world);
        Ok(BackedUp { world, verification: copy.verify()? })
    };
    names.into_iter().map(verify).collect()
}

/// What goes away meanwhile was a draft, or has moved to a folder that is copied later.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let inner = match copy_one(from, to) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
        inner => inner.map_err(cannot("copy", from))?,
    };
    let Some(mut names) = inner else { return Ok(()) };
    // From the last name to the first: `young` versions before `old` ones, and git's `refs` before its `objects`.
    names.sort_with(Ord::cmp);
    for name in names.iter().rev().filter(|name| !LEFT_OUT.iter().any(|it| from.join(name).ends_with(it))) {
        copy(&from.join(name), &to.join(name))?;
    }
    disk::sync(to).map_err(cannot("write", to))
}

/// For a folder, returns the names in it.
fn copy_one(from: &Path, to: &Path) -> io::Result<Option<Vec<PathBuf>>> {
    let kind = from.symlink_metadata()?.file_type();
    if kind.is_symlink() {
        symlink(fs::read_link(from)?, to)?;
    } else if kind.is_file() {
        fs::copy(from, to)?;
        disk::sync(to)?;
    } else if kind.is_dir() {
        fs::create_dir(to)?;
        let names = fs::read_dir(from)?.map(|entry| Ok(entry?.file_name().into()));
        let mut names: Vec<PathBuf> = names.collect::<io::Result<_>>()?;
        // The young versions may become the old ones while they are copied.
        if from.ends_with("versions") && !names.contains(&"old".into()) {
            names.push("old".into());
        }
        return Ok(Some(names));
    }
    Ok(None)
}
