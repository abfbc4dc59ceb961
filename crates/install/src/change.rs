//! Changes to files. All are worked out before the first is made.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use sameworld_core::collections::Sort;
use sameworld_core::{Result, spelled_enum};
use sameworld_engine::storage::disk;
use sameworld_git::cannot;
use sameworld_hosts::Host;
use serde::Serialize;

pub(crate) const PLAIN: u32 = 0o666;
pub(crate) const EXECUTABLE: u32 = 0o777;
pub(crate) const PRIVATE: u32 = 0o600;

spelled_enum! {
    pub enum Action {
        Create = "create",
        Edit = "edit",
        Move = "move",
        Delete = "delete",
    }
}

#[derive(Default, Serialize)]
pub struct Plan {
    pub hosts: Vec<Host>,
    pub changes: Vec<Change>,
    /// What a person should know, or do next.
    pub notes: Vec<String>,
    /// Removed at the end, where they are empty.
    #[serde(skip)]
    pub(crate) spare_folders: Vec<PathBuf>,
}

#[derive(Serialize)]
pub struct Change {
    pub action: Action,
    pub path: PathBuf,
    pub what: String,
    #[serde(skip)]
    effect: Effect,
}

pub(crate) enum Effect {
    /// The mode is for a new file, before the umask.
    Write(Vec<u8>, u32),
    LinkTo(PathBuf),
    MoveTo(PathBuf),
    Delete,
}

impl Plan {
    /// For showing: the changes of `first`, and all of `second`.
    pub fn joined(first: Option<Self>, second: Option<Self>) -> Self {
        let mut plan = second.unwrap_or_default();
        plan.changes.splice(..0, first.into_iter().flat_map(|first| first.changes));
        plan
    }

    pub(crate) fn push(&mut self, path: &Path, effect: Effect, what: impl Into<String>) {
        let is_moved = self.changes.iter().any(|change| change.path == path && change.action == Action::Move);
        let action = match effect {
            Effect::MoveTo(_) => Action::Move,
            Effect::Delete => Action::Delete,
            _ if exists(path) && !is_moved => Action::Edit,
            _ => Action::Create,
        };
        self.changes.push(Change { action, path: path.to_owned(), what: what.into(), effect });
    }

    pub(crate) fn carry_out(self) -> Result<Self> {
        for change in &self.changes {
            change.make().map_err(|cause| {
                cannot(change.action.as_str(), &change.path)(cause).hint(
                    "remove the cause and run this again; `sameworld uninstall` takes back what was done",
                )
            })?;
        }
        // A folder that is not empty is in use.
        self.spare_folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(self)
    }
}

impl Change {
    /// It is on the disk before the next begins, so no power cut leaves a change that the record lacks.
    fn make(&self) -> io::Result<()> {
        match &self.effect {
            Effect::Write(content, mode) => replace(&self.path, content, *mode)?,
            Effect::LinkTo(target) => {
                let folder = make_parent(&self.path)?;
                tempfile::Builder::new()
                    .make_in(folder, |draft| symlink(target, draft))?
                    .persist(&self.path)?;
            }
            Effect::MoveTo(target) => {
                make_parent(target)?;
                fs::rename(&self.path, target)?;
                disk::sync_name(target)?;
            }
            Effect::Delete => fs::remove_file(&self.path)?,
        }
        disk::sync_name(&self.path)
    }
}

/// In one step, because running agents read these files at any time.
fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let kept = fs::metadata(path).map(|old| old.permissions()).ok();
    let permissions = kept.clone().unwrap_or(Permissions::from_mode(mode));
    let mut draft = tempfile::Builder::new().permissions(permissions).tempfile_in(make_parent(path)?)?;
    draft.write_all(content)?;
    kept.map_or(Ok(()), |kept| draft.as_file().set_permissions(kept))?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}

fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    disk::make_plain_folders(parent).map(|()| parent)
}

/// True also of a link that leads nowhere.
pub(crate) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(crate) fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o100 != 0)
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).map_err(cannot("read", path)),
    }
}

pub(crate) fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort_with(Ord::cmp);
    paths
}
