//! Every version of a file that a hook observed, by its hash.
//!
//! They fill a young folder. When that is full it becomes the old one, and the old one is removed bit by bit.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use sameworld_core::text::digest;
use sameworld_core::work::{Mode, Version};
use sameworld_core::{Error, Result, limits};
use sameworld_git::stamp_of;
pub use sameworld_git::{changed_at, stamp};
use sameworld_ownership::text::Text;
use sameworld_store::disk;

const YOUNG: &str = "young";
const OLD: &str = "old";
const EXPIRED: &str = "expired";
/// Its length is the number of blocks that its folder holds.
const GAUGE: &str = "size";
const LARGE_DRAFT: &str = "draft";
const BLOCK_BYTES: u64 = 4096;
/// A survey that is all tiny files then fills half of the young folder.
const LEAST_COST: u64 = BLOCK_BYTES / 2;
const REMOVED_PER_SAVE: usize = 8;
/// The mode of every symbolic link.
pub const LINK: u32 = 0o120_777;

pub struct Versions {
    folder: PathBuf,
    most_bytes: u64,
}

impl Versions {
    pub fn new(store: &Path) -> Self {
        Self { folder: store.join("versions"), most_bytes: limits::KEPT_BYTES }
    }

    /// A version that is not kept comes back opaque.
    pub fn load(&self, version: &Version) -> Text {
        let Some(hash) = version else { return Text::absent() };
        let kept = [YOUNG, OLD].iter().find_map(|age| fs::read(self.folder.join(age).join(hash)).ok());
        // Most of these files are not synced, so a crash may have damaged one.
        kept.map(Text::new)
            .filter(|text| text.version == *version)
            .unwrap_or_else(|| Text::opaque(hash.clone()))
    }

    /// Only the world's writer calls this.
    pub fn keep(&self, text: &Text) -> Result<()> {
        let (Some(hash), Some(bytes)) = (&text.version, text.bytes()) else { return Ok(()) };
        let file = self.folder.join(YOUNG).join(hash);
        if fs::read(&file).is_ok_and(|kept| kept == bytes) {
            return Ok(());
        }
        self.save(bytes.len() as u64, || File::create(&file)?.write_all(bytes))
            .map_err(|cause| self.failed(cause))
    }

    /// Copies a file that is too large to read, under the version that [`unread`] gives it. Returns false if it
    /// is too large even for that, or the copy fails.
    pub fn keep_large(&self, file: &Path) -> bool {
        let size = fs::symlink_metadata(file).map_or(u64::MAX, |found| found.len());
        let (version, young) = (unread(file).version, self.folder.join(YOUNG));
        let kept = young.join(large_name(&version));
        // No hash vouches for such a copy, so it gets its name only once it is whole and on the disk.
        let copy = || {
            let mut draft = File::create(young.join(LARGE_DRAFT))?;
            io::copy(&mut File::open(file)?, &mut draft)?;
            draft.sync_all()?;
            if unread(file).version != version {
                return Err(io::Error::other("it changed meanwhile"));
            }
            fs::rename(young.join(LARGE_DRAFT), &kept)?;
            File::open(&young)?.sync_all()
        };
        let is_kept =
            size <= limits::KEPT_LARGE_FILE_BYTES && (kept.exists() || self.save(size, copy).is_ok());
        let _ = fs::remove_file(young.join(LARGE_DRAFT));
        is_kept
    }

    /// The copy that [`Self::keep_large`] made.
    pub fn large(&self, version: &Version) -> Option<PathBuf> {
        [YOUNG, OLD]
            .iter()
            .map(|age| self.folder.join(age).join(large_name(version)))
            .find(|file| file.exists())
    }

    /// Makes the copies of versions that are about to be destroyed outlast a power cut.
    pub fn sync<'a>(&self, versions: impl IntoIterator<Item = &'a Version>) -> Result<()> {
        let folders = [YOUNG, OLD].map(|age| self.folder.join(age));
        let copy = |hash: &String| folders.iter().map(|folder| folder.join(hash)).find(|file| file.exists());
        let mut paths: Vec<PathBuf> = versions.into_iter().flatten().filter_map(copy).collect();
        if !paths.is_empty() {
            paths.extend(folders.iter().chain([&self.folder]).filter(|folder| folder.exists()).cloned());
        }
        paths.iter().try_for_each(|path| File::open(path)?.sync_all()).map_err(|cause| self.failed(cause))
    }

    /// Whether versions have begun to make room for others.
    pub fn is_full(&self) -> bool {
        self.folder.join(OLD).exists()
    }

    pub fn has(&self, version: &Version) -> bool {
        self.is_young(version)
            || version.as_ref().is_some_and(|hash| self.folder.join(OLD).join(hash).exists())
    }

    /// Whether it is kept, and not among the next to go.
    pub fn is_young(&self, version: &Version) -> bool {
        version.as_ref().is_some_and(|hash| self.folder.join(YOUNG).join(hash).exists())
    }

    fn failed(&self, cause: io::Error) -> Error {
        sameworld_store::failed(self.folder.parent().unwrap_or(&self.folder), cause)
    }

    /// `write` adds a file of this size to the young folder.
    fn save(&self, size: u64, write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let [young, old, expired] = [YOUNG, OLD, EXPIRED].map(|age| self.folder.join(age));
        // An agent may read secrets, and a copy must not be more public than its file.
        disk::make_folders(&young)?;
        write()?;
        let gauge = File::options().append(true).create(true).open(young.join(GAUGE))?;
        let blocks = gauge.metadata()?.len() + size.div_ceil(BLOCK_BYTES).max(1);
        gauge.set_len(blocks)?;

        let mut owed = 2 * size + REMOVED_PER_SAVE as u64 * BLOCK_BYTES;
        for entry in fs::read_dir(&expired).into_iter().flatten().flatten() {
            owed = owed.saturating_sub(entry.metadata()?.len().max(BLOCK_BYTES));
            fs::remove_file(entry.path())?;
            if owed == 0 {
                break;
            }
        }
        if blocks * BLOCK_BYTES >= self.most_bytes {
            let unless_absent = |done: io::Result<()>| {
                done.or_else(
                    |cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) },
                )
            };
            unless_absent(fs::remove_dir_all(&expired))?;
            unless_absent(fs::rename(&old, &expired))?;
            fs::rename(&young, &old)?;
        }
        Ok(())
    }
}

fn large_name(version: &Version) -> String {
    format!("{}.large", version.as_deref().unwrap_or_default())
}

/// When the file was made, under whatever name. Where the system does not say, its last change.
pub fn born_at(file: &Path) -> Option<SystemTime> {
    let born = fs::symlink_metadata(file).ok()?.created().ok();
    born.filter(|time| *time > UNIX_EPOCH).or_else(|| changed_at(file))
}

/// Whether its last change left its content alone, as a move does.
pub fn was_only_renamed(file: &Path) -> bool {
    fs::symlink_metadata(file).is_ok_and(|it| (it.ctime(), it.ctime_nsec()) != (it.mtime(), it.mtime_nsec()))
}

pub fn has_other_names(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|found| found.is_file() && found.nlink() > 1)
}

/// The size of the file that had this stamp.
pub fn size_in(stamp: &Option<String>) -> Option<u64> {
    u64::from_str_radix(stamp.as_deref()?.split_once('.')?.0, 16).ok()
}

pub fn mode(file: &Path) -> Mode {
    let found = fs::symlink_metadata(file).ok()?;
    if found.is_symlink() { Some(LINK) } else { found.is_file().then(|| found.mode()) }
}

pub fn is_link(mode: Mode) -> bool {
    mode == Some(LINK)
}

/// The room that reading and keeping a file of this size takes. A large one is not read.
pub fn cost(size: u64) -> u64 {
    if size > limits::KEPT_FILE_BYTES { 0 } else { size.max(LEAST_COST) }
}

/// A file as git would see it: a link is its target's name, and a folder or a pipe is no file.
pub fn read(file: &Path) -> Text {
    read_up_to(file, u64::MAX)
}

/// A file that is known only by its stamp.
pub fn unread(file: &Path) -> Text {
    Text::opaque(digest(&[&fs::symlink_metadata(file).as_ref().map(stamp_of).unwrap_or_default()]))
}

pub fn read_up_to(file: &Path, most_bytes: u64) -> Text {
    let Ok(found) = fs::symlink_metadata(file) else { return Text::absent() };
    let content = || match found.is_symlink() {
        true => Ok(fs::read_link(file)?.as_os_str().as_bytes().to_vec()),
        false => {
            let mut bytes = Vec::with_capacity(usize::try_from(found.len()).unwrap_or_default());
            File::open(file)?.take(limits::KEPT_FILE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
        }
    };
    if !found.is_file() && !found.is_symlink() {
        return Text::absent();
    }
    let bytes: Option<io::Result<Vec<u8>>> =
        (found.len() <= most_bytes.min(limits::KEPT_FILE_BYTES)).then(content);
    bytes.and_then(io::Result::ok).map_or_else(|| unread(file), Text::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_copy_is_never_given_out_and_is_mended_when_its_text_is_seen_again() {
        let store = tempfile::tempdir().unwrap();
        let (versions, text) = (Versions::new(store.path()), Text::new(b"text".to_vec()));
        versions.keep(&text).unwrap();
        fs::write(versions.folder.join(YOUNG).join(text.version.as_ref().unwrap()), [0; 4]).unwrap();
        assert!(versions.load(&text.version).is_opaque());
        versions.keep(&text).unwrap();
        assert_eq!(versions.load(&text.version).bytes(), text.bytes());
    }

    #[test]
    fn the_newest_versions_stay_and_the_folder_stays_within_its_limit() {
        let store = tempfile::tempdir().unwrap();
        let versions = Versions { most_bytes: 10 * BLOCK_BYTES, ..Versions::new(store.path()) };
        let texts: Vec<Text> = (0..95).map(|number| Text::new(format!("{number}").into_bytes())).collect();
        texts.iter().for_each(|text| versions.keep(text).unwrap());
        let kept: Vec<bool> = texts.iter().map(|text| !versions.load(&text.version).is_opaque()).collect();
        assert_eq!(kept.iter().position(|is_kept| *is_kept), Some(80));
        assert!(kept[80..].iter().all(|is_kept| *is_kept));
        assert_eq!(fs::read_dir(versions.folder.join(EXPIRED)).unwrap().count(), 0);
    }
}
