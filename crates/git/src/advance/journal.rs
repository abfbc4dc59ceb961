//! What a move is about to do, on disk, so that any process can finish with it.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;
use sameworld_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::Advance;
use super::files::Swaps;
use super::locks::{remove_abandoned, wait_briefly};
use super::update::Update;
use crate::{Repository, cannot, real_path, replace_file};

const ENTRY: &str = "journal.json";
const LOCK: &str = "journal.lock";

/// The right to move a branch of one repository, or to settle a move. It dies with its process.
pub struct Journal {
    file: PathBuf,
    pub(super) lock: File,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    reference: String,
    old: CommitId,
    new: CommitId,
    /// The name of the folders with the drafts.
    drafts: String,
    /// The git folder from which the ref is moved.
    mover: RepoPath,
    /// Until then there are only drafts.
    is_moving: bool,
    checkouts: Vec<Checkout>,
}

#[derive(Serialize, Deserialize)]
struct Checkout {
    git_dir: RepoPath,
    top: RepoPath,
    swaps: Swaps,
}

impl Entry {
    pub fn new(
        reference: &str,
        advance: &Advance,
        drafts: &str,
        mover: &Repository,
        updates: &[Update],
    ) -> Self {
        let (reference, drafts) = (reference.to_owned(), drafts.to_owned());
        let (old, new) = (advance.old.to_owned(), advance.new.to_owned());
        let checkouts = updates.iter().map(Checkout::of).collect();
        Self { reference, old, new, drafts, mover: within_common_dir(mover), is_moving: false, checkouts }
    }

    pub fn begin_moving(&mut self, updates: &[Update]) {
        self.is_moving = true;
        self.checkouts = updates.iter().map(Checkout::of).collect();
    }
}

impl Checkout {
    fn of(update: &Update) -> Self {
        let top = RepoPath::from_bytes(update.top.as_os_str().as_bytes());
        Self { git_dir: within_common_dir(&update.repository), top, swaps: update.swaps.clone() }
    }
}

/// A name that still holds after the repository was moved.
fn within_common_dir(repository: &Repository) -> RepoPath {
    let git_dir = real_path(&repository.git_dir);
    let inner = git_dir.strip_prefix(real_path(&repository.common_dir())).unwrap_or(&git_dir);
    RepoPath::from_bytes(inner.as_os_str().as_bytes())
}

pub(super) fn path_of(path: &RepoPath) -> PathBuf {
    OsString::from_vec(path.to_bytes()).into()
}

impl Journal {
    /// Whether `folder` has the entry of a move that is under way or was interrupted.
    pub fn has_entry(folder: &Path) -> bool {
        folder.join(ENTRY).exists()
    }

    pub fn lock(folder: &Path) -> Result<Self> {
        let journal = Self::open(folder)?;
        journal.lock.lock().map_err(cannot("lock", &journal.file))?;
        Ok(journal)
    }

    /// `None` if a lander is still at work.
    pub fn lock_if_abandoned(folder: &Path) -> Result<Option<Self>> {
        let journal = Self::open(folder)?;
        wait_briefly(|| !matches!(journal.lock.try_lock(), Err(TryLockError::WouldBlock)));
        Ok(journal.lock.try_lock().is_ok().then_some(journal))
    }

    fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(LOCK);
        Ok(Self { file: folder.join(ENTRY), lock: File::create(&path).map_err(cannot("create", &path))? })
    }

    pub(super) fn write(&self, entry: &Entry) -> Result<()> {
        let text = serde_json::to_vec(entry).map_err(|cause| Error::system("describe the landing", cause))?;
        replace_file(&self.file, &text)
    }

    /// Ends the move in the journal, if there is one: unless its ref moved, the files and the index go back.
    /// Returns the ref of a move that it took back. `here` is the top of the caller's working tree.
    pub fn settle(&self, repository: &Repository, here: &Path) -> Result<Option<String>> {
        let text = match fs::read(&self.file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.map_err(cannot("read", &self.file))?,
        };
        let entry: Entry = serde_json::from_slice(&text).map_err(|cause| {
            Error::system(format!("read {}", self.file.display()), cause)
                .hint("look at `git status` in the target's checkout, and then remove this file")
        })?;
        let at = |git_dir: &RepoPath| Repository::at(repository.common_dir().join(path_of(git_dir)));
        let goes_back = entry.is_moving && !repository.contains(&entry.reference, &entry.new)?;
        if entry.is_moving {
            let began = fs::metadata(&self.file).and_then(|file| file.modified());
            let began = began.map_err(cannot("read", &self.file))?;
            remove_abandoned(&at(&entry.mover).locks_of_ref(&entry.reference), began)?;
        }
        for Checkout { git_dir, top, swaps } in entry.checkouts {
            let checkout = at(&git_dir);
            let Some(top) = checkout.top_near(&[&path_of(&top), here])? else { continue };
            let mut update = Update::new(checkout, top, &entry.drafts);
            update.swaps = swaps;
            if goes_back {
                update.take_back(&entry.old, &entry.new)?;
            } else {
                update.swaps.remove_emptied_folders(&update.top);
            }
            update.clean_up()?;
        }
        fs::remove_file(&self.file).map_err(cannot("remove", &self.file))?;
        Ok(goes_back.then_some(entry.reference))
    }
}
