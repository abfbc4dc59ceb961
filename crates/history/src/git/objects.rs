//! The text of files.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gix_hash::ObjectId;
use gix_object::{Find, FindHeader};

use sameworld_core::{Error, Result};
use sameworld_repo::Git;

use super::packs::{self, Unpacker};
use crate::detect::delta::{Texts, Version};
use crate::findings::Gap;
use crate::limits;

const SUBMODULE_MODE: u32 = 0o160000;
/// Neighbouring changes to a file share a text, and a judgement goes back and forth among four.
const RECENT_TEXTS: usize = 4;

pub struct Objects {
    store: Arc<gix_odb::Store>,
    packs: Vec<gix_pack::Bundle>,
    lacks_file: AtomicBool,
    has_huge_file: AtomicBool,
}

impl Objects {
    pub fn open(folder: PathBuf, hash: gix_hash::Kind) -> Result<Self> {
        let store =
            gix_odb::Store::at_opts(folder.clone(), hash, &mut std::iter::empty(), Default::default())
                .map_err(|cause| Error::system("open git's objects", cause))?;
        let folders = [folder].into_iter().chain(store.alternate_db_paths().unwrap_or_default());
        let packs = folders.flat_map(|folder| packs::open(&folder, hash)).collect();
        let (lacks_file, has_huge_file) = Default::default();
        Ok(Self { store: Arc::new(store), packs, lacks_file, has_huge_file })
    }

    /// One for each thread.
    pub fn reader(&self) -> Reader<'_> {
        Reader {
            objects: self,
            handle: self.store.to_cache_arc(),
            unpacker: RefCell::default(),
            recent: RefCell::default(),
            fetches_into: None,
        }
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
    handle: gix_odb::HandleArc,
    unpacker: RefCell<Unpacker>,
    /// Newest first.
    recent: RefCell<Vec<(ObjectId, Text)>>,
    fetches_into: Option<&'a Path>,
}

impl Reader<'_> {
    fn read(&self, blob: ObjectId) -> Text {
        let packed = self.unpacker.borrow_mut().read(&self.objects.packs, blob);
        let text = packed.or_else(|| self.read_anywhere(blob))?;
        let is_binary = text[..text.len().min(limits::BINARY_PROBE_BYTES)].contains(&0);
        (!is_binary).then_some(text)
    }

    fn read_anywhere(&self, blob: ObjectId) -> Text {
        let Objects { lacks_file, has_huge_file, .. } = self.objects;
        let size = || self.handle.try_header(&blob).ok().flatten().map(|header| header.size);
        let mut text = Vec::new();
        let gap = match size().or_else(|| self.fetch(blob).and_then(|()| size())) {
            Some(size) if size > limits::TEXT_BYTES => has_huge_file,
            Some(_) if matches!(self.handle.try_find(&blob, &mut text), Ok(Some(_))) => {
                return Some(Rc::new(text));
            }
            _ => lacks_file,
        };
        gap.store(true, Ordering::Relaxed);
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
