//! Who may use a store's folder: its owner alone, or also its group where it is shared on purpose.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown};
use std::path::Path;
use std::process::Command;

use rustix::process::{getegid, geteuid};
use sameworld_git::sync::parent;
use sameworld_git::{Git, is_of_this_user};

use crate::disk::{Audience, SETGID, make_plain_folders, sync_name};
use crate::sqlite::DATABASE;

const STICKY: u32 = 0o1000;
/// What holds content at the top of a store, under names that are not likely to be somebody else's.
const OWN_NAMES: [&str; 5] = ["lock", "store.db-wal", "store.db-shm", "sources.git", DATABASE];
const OTHER_NAMES: [&str; 10] = [
    ".gitignore",
    "archive",
    "checkouts",
    "contracts",
    "hooks",
    "locks",
    "queues",
    "reports",
    "runs",
    "versions",
];

/// Makes a store's folder, closed from its first moment, or protects the one that is there.
pub fn make_store(folder: &Path) -> io::Result<()> {
    if let Ok(found) = fs::metadata(folder) {
        protect(folder, &found);
        return Ok(());
    }
    make_plain_folders(parent(folder))?;
    let above = fs::metadata(parent(folder))?;
    let is_shared = Audience::inside(&above) != Audience::Owner || is_in_shared_repository(folder);
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists && folder.is_dir() => {}
        Err(cause) => return Err(cause),
        Ok(()) if is_shared => restrict_all(folder, Audience::Group(above.gid())),
        Ok(()) => {}
    }
    sync_name(folder)
}

/// Closes a store's folder that is open to others. What is read-only, or another user's, stays as it is.
pub fn protect_store(folder: &Path) {
    fs::metadata(folder).iter().for_each(|found| protect(folder, found));
}

fn protect(folder: &Path, found: &Metadata) {
    let is_database_shared =
        || fs::metadata(folder.join(DATABASE)).is_ok_and(|database| database.mode() & 0o060 == 0o060);
    let is_as_wanted = match Audience::inside(found) {
        Audience::Owner => found.mode() & 0o077 == 0,
        Audience::Group(_) => found.mode() & 0o007 == 0 && is_database_shared(),
    };
    if is_as_wanted || !found.is_dir() {
        return;
    }
    if !is_of_this_user(found) || !is_only_a_store(folder, found) {
        return protect_files(folder, Audience::inside(found));
    }
    if found.mode() & SETGID != 0 || found.gid() != primary_group() {
        restrict_all(folder, Audience::Group(found.gid()));
    } else if is_in_shared_repository(folder) {
        let group = fs::metadata(parent(folder)).map_or(found.gid(), |git| git.gid());
        restrict_all(folder, Audience::Group(group));
    } else {
        restrict(folder, found, Audience::Owner);
    }
}

/// In a folder that must stay as it is, such as `/tmp`.
fn protect_files(folder: &Path, audience: Audience) {
    let runs = fs::read_dir(folder.join("runs")).into_iter().flatten().flatten().map(|entry| entry.path());
    let runs = runs.filter(|run| run.join(".lock").is_file());
    // SQLite lets the group write only where somebody has asked for that.
    let audience = match fs::metadata(folder.join(DATABASE)) {
        Ok(database) if database.mode() & 0o020 != 0 => Audience::Group(database.gid()),
        _ => audience,
    };
    for path in OWN_NAMES.iter().map(|name| folder.join(name)).chain(runs) {
        let Ok(found) = path.symlink_metadata() else { continue };
        match audience {
            _ if found.is_symlink() => {}
            Audience::Owner => restrict(&path, &found, Audience::Owner),
            group if found.mode() & 0o027 != 0o020 => restrict_all(&path, group),
            _ => {}
        }
    }
}

fn is_in_git_folder(folder: &Path) -> bool {
    parent(folder).join("HEAD").is_file()
}

fn is_only_a_store(folder: &Path, found: &Metadata) -> bool {
    if folder.ends_with(".sameworld") || (folder.ends_with("sameworld") && is_in_git_folder(folder)) {
        return true;
    }
    let is_known = |entry: io::Result<fs::DirEntry>| {
        entry.is_ok_and(|entry| OWN_NAMES.iter().chain(&OTHER_NAMES).any(|name| entry.file_name() == *name))
    };
    found.mode() & STICKY == 0
        && fs::read_dir(folder).is_ok_and(|mut entries| entries.all(is_known))
        && fs::read(folder.join(".gitignore")).ok().is_none_or(|patterns| patterns == b"*\n")
}

/// Under `newgrp` or `sg`, it is not the group of this process.
fn primary_group() -> u32 {
    let said = Command::new("id").args(["-g", &geteuid().as_raw().to_string()]).output().ok();
    said.and_then(|said| String::from_utf8_lossy(&said.stdout).trim().parse().ok())
        .unwrap_or(getegid().as_raw())
}

fn is_in_shared_repository(folder: &Path) -> bool {
    let ask = || {
        let git = Git::with_users_settings(parent(folder));
        git.args(["config", "--default", "umask", "--get", "core.sharedRepository"]).text()
    };
    is_in_git_folder(folder) && ask().is_ok_and(|setting| lets_group_write(&setting))
}

fn lets_group_write(setting: &str) -> bool {
    match setting.to_lowercase().as_str() {
        "group" | "true" | "yes" | "on" | "1" | "all" | "world" | "everybody" | "2" => true,
        mode => u32::from_str_radix(mode, 8).is_ok_and(|mode| mode & 0o020 != 0),
    }
}

/// The top goes first, since that keeps others out.
fn restrict_all(top: &Path, audience: Audience) {
    // The store itself may be reached through a link.
    let mut pending = vec![if top.is_dir() { top.join(".") } else { top.to_owned() }];
    while let Some(path) = pending.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        restrict(&path, &found, audience);
        if found.is_dir() {
            pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}

/// The owner keeps the rights that it has, and a group gets the same. A failure leaves the file as it was.
fn restrict(path: &Path, found: &Metadata, audience: Audience) {
    if !is_of_this_user(found) || found.is_symlink() {
        return;
    }
    let own = found.mode() & 0o700;
    let mode = match audience {
        Audience::Owner => own,
        // The rights must not go to any other group.
        Audience::Group(group) if group != found.gid() && lchown(path, None, Some(group)).is_err() => own,
        Audience::Group(_) if found.is_dir() => SETGID | own | (own >> 3),
        Audience::Group(_) => own | (own >> 3),
    };
    if found.mode() & 0o7777 != mode {
        let _ = fs::set_permissions(path, Permissions::from_mode(mode));
    }
    #[cfg(target_os = "linux")]
    if mode & SETGID != 0 {
        share_what_is_made_in(path);
    }
}

/// Sets the default ACL `u::rwx,g::rwx,o::-`, so that nobody's umask closes what git and nodes write in `folder`.
#[cfg(target_os = "linux")]
fn share_what_is_made_in(folder: &Path) {
    const NAME: &str = "system.posix_acl_default";
    let entry = |tag: u8, rights: u8| [tag, 0, rights, 0, 0xff, 0xff, 0xff, 0xff];
    let list = [&2_u32.to_le_bytes()[..], &entry(0x01, 7), &entry(0x04, 7), &entry(0x20, 0)].concat();
    // One that is there already may name more users.
    if rustix::fs::getxattr(folder, NAME, &mut [0_u8; 0][..]).is_err() {
        let _ = rustix::fs::setxattr(folder, NAME, &list, rustix::fs::XattrFlags::empty());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_setting_that_lets_the_group_write_shares_the_store() {
        for setting in ["group", "TRUE", "1", "all", "everybody", "2", "0660", "0664"] {
            assert!(lets_group_write(setting), "{setting}");
        }
        for setting in ["umask", "false", "0", "", "0600", "0640", "gruop"] {
            assert!(!lets_group_write(setting), "{setting}");
        }
    }
}
