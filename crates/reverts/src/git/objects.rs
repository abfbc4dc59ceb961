//! The text of files.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use gix_hash::ObjectId;
use sameworld_base::Result;
use sameworld_git::Git;
use sameworld_git::objects::{ObjectReader, ObjectStore, Unread};

use crate::detect::delta::{Texts, Version};
use crate::findings::Gap;
use crate::limits;

const SUBMODULE_MODE: u32 = 0o160000;
/// Neighbouring changes to a file share a text, and a judgement goes back and forth among four.
const RECENT_TEXTS: usize = 4;

pub struct Objects {
    store: ObjectStore,
    lacks_file: AtomicBool,
    has_huge_file: AtomicBool,
}

impl Objects {
    pub fn open(folder: PathBuf, hash: gix_hash::Kind) -> Result<Self> {
        let (lacks_file, has_huge_file) = Default::default();
        Ok(Self { store: ObjectStore::open(folder, hash)?, lacks_file, has_huge_file })
    }

    /// One for each thread.
    pub fn reader(&self) -> Reader<'_> {
        let blobs = RefCell::new(self.store.reader());
        Reader { objects: self, blobs, recent: RefCell::default(), fetches_into: None }
    }

    /// One that has git download what a partial clone lacks.
    pub fn fetching_reader<'a>(&'a self, git_dir: &'a Path) -> Reader<'a> {
        Reader { fetches_into: Some(git_dir), ..self.reader() }
    }

    /// Why some file so far was compared only as a whole.
    pub fn gap(&self) -> Option<Gap> {
        let gaps = [(&self.lacks_file, Gap::AbsentFile), (&self.has_huge_file, Gap::HugeFile)];
        gaps.into_iter().find(|(is_met, _)| is_met.load(Ordering::Relaxed)).map(|(_, gap)| gap)
    }
}

type Text = Option<Rc<Vec<u8>>>;

pub struct Reader<'a> {
    objects: &'a Objects,
    blobs: RefCell<ObjectReader<'a>>,
    /// Newest first.
    recent: RefCell<Vec<(ObjectId, Text)>>,
    fetches_into: Option<&'a Path>,
}

impl Reader<'_> {
    fn read(&self, blob: ObjectId) -> Text {
        let read = || self.blobs.borrow_mut().read(blob, limits::TEXT_BYTES);
        let mut found = read();
        if found == Err(Unread::Absent) && self.fetch(blob).is_some() {
            found = read();
        }
        match found {
            Ok(text) if !text[..text.len().min(limits::BINARY_PROBE_BYTES)].contains(&0) => {
                return Some(text);
            }
            Ok(_) => {}
            Err(Unread::Absent) => self.objects.lacks_file.store(true, Ordering::Relaxed),
            Err(Unread::TooLarge) => self.objects.has_huge_file.store(true, Ordering::Relaxed),
        }
        None
    }

    /// After one failure it tries no more, since each may wait for the network.
    fn fetch(&self, blob: ObjectId) -> Option<()> {
        let git_dir = self.fetches_into.filter(|_| !self.objects.lacks_file.load(Ordering::Relaxed))?;
        Git::new(git_dir).args(["cat-file", "-s", &blob.to_string()]).run().ok()
    }
}

impl Texts for Reader<'_> {
    fn text(&self, version: &Version) -> Text {
        if version.mode == SUBMODULE_MODE {
            return None;
        }
        let mut recent = self.recent.borrow_mut();
        let text = match recent.iter().position(|(blob, _)| *blob == version.blob) {
            Some(index) => recent.remove(index).1,
            None => self.read(version.blob),
        };
        recent.insert(0, (version.blob, text.clone()));
        recent.truncate(RECENT_TEXTS);
        text
    }
}
