//! A link that is too large to copy is mounted, in a namespace that only its command sees: a folder as an overlay
//! that takes the command's writes, and a file read-only.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{getegid, geteuid};
use sameworld_core::Result;
use sameworld_git::cannot;

use crate::copy::{Copier, may_name_a_folder};
use crate::listing::remove;
use crate::needs::Link;

const COPIED_DATA_BYTES: u64 = 256 << 20;
/// More, because package managers rename folders, which an overlay does not allow.
const COPIED_PACKAGE_BYTES: u64 = 2 << 30;

/// Its arguments are pairs of a layer and a place, then `--` and the command.
const SCRIPT: &str = r#"while [ "$1" != -- ]; do
  if [ -d "$2" ]; then (cd "$1" && mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr overlay "$2")
  else mount --bind -o ro "$1/lower" "$2"; fi || exit 126
  shift 2
done; shift; exec "$@""#;

/// Outside [`Mount::open`] and [`Mount::close`], its place is a symbolic link to the user's files.
pub(crate) struct Mount {
    layer: PathBuf,
    place: PathBuf,
    source: PathBuf,
}

/// A setup may add to the packages, and an overlay would forget that.
pub(crate) fn is_too_large_to_copy(link: &Link, has_setup: bool) -> bool {
    let bytes: u64 = link.entries.iter().map(|entry| entry.found.len()).sum();
    let has_packages = link.path.ends_with("node_modules") || link.source.join("pyvenv.cfg").exists();
    if has_packages { bytes > COPIED_PACKAGE_BYTES && !has_setup } else { bytes > COPIED_DATA_BYTES }
}

impl Mount {
    /// `None` if this system cannot mount it.
    pub fn new(link: &Link, copier: &Copier, layer: PathBuf) -> Result<Option<Self>> {
        // An overlay would hide a file system that is mounted inside the link.
        let mut devices = link.entries.iter().filter(|it| it.found.is_dir()).map(|it| it.found.dev());
        if !cfg!(target_os = "linux") || devices.next().is_some_and(|own| devices.any(|it| it != own)) {
            return Ok(None);
        }
        let (upper, trial) = (layer.join("upper"), layer.join("trial"));
        [&upper, &layer.join("work")]
            .into_iter()
            .try_for_each(fs::create_dir_all)
            .and_then(|()| symlink(&link.source, layer.join("lower")))
            .map_err(cannot("write in", &layer))?;
        let tried = Self { layer, place: trial, source: link.source.clone() };
        tried.open()?;
        let answer = command(std::slice::from_ref(&tried), "true".as_ref()).output();
        if !answer.is_ok_and(|answer| answer.status.success()) {
            return Ok(None);
        }
        let rewritten = || link.entries.iter().filter(|entry| may_name_a_folder(entry));
        for folder in rewritten().filter_map(|entry| entry.path.parent()) {
            fs::create_dir_all(upper.join(folder)).map_err(cannot("write in", &upper))?;
        }
        copier.write(&upper, rewritten())?;
        let mount = Self { place: copier.place.clone(), ..tried };
        mount.close().map(|()| Some(mount))
    }

    pub fn open(&self) -> Result<()> {
        remove(&self.place)?;
        let made =
            if self.source.is_dir() { fs::create_dir(&self.place) } else { fs::write(&self.place, "") };
        made.map_err(cannot("create", &self.place))
    }

    pub fn close(&self) -> Result<()> {
        link_to(&self.source, &self.place)
    }
}

pub(crate) fn link_to(source: &Path, place: &Path) -> Result<()> {
    remove(place)?;
    let parent = place.parent().map_or(Ok(()), fs::create_dir_all);
    parent.and_then(|()| symlink(source, place)).map_err(cannot("link", place))
}

/// Runs `program` with `mounts`. Any user but root is root only while they are made.
pub(crate) fn command(mounts: &[Mount], program: &OsStr) -> Command {
    if mounts.is_empty() {
        return Command::new(program);
    }
    let (mut command, is_root) = (Command::new("unshare"), geteuid().is_root());
    command.args((!is_root).then_some("--map-root-user")).args(["--mount", "sh", "-c", SCRIPT, "sh"]);
    command.args(mounts.iter().flat_map(|mount| [&mount.layer, &mount.place])).arg("--");
    if !is_root {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        command.args(["unshare", &format!("--map-user={user}"), &format!("--map-group={group}"), "--"]);
    }
    command.arg(OsString::from(program));
    command
}
