//! The text of files.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gix_hash::ObjectId;
use gix_object::{Find, FindHeader};

use sameworld_core::{Error, Result};

use super::packs::{self, Unpacker};
use crate::detect::delta::{Texts, Version};
use crate::limits;

const SUBMODULE_MODE: u32 = 0o160000;
/// Neighbouring changes to a file share a text, and a judgement goes back and forth among four.
const RECENT_TEXTS: usize = 4;

pub struct Objects {
    store: Arc<gix_odb::Store>,
    packs: Vec<gix_pack::Bundle>,
    has_gaps: AtomicBool,
}

impl Objects {
    pub fn open(folder: PathBuf, hash: gix_hash::Kind) -> Result<Self> {
        let store =
            gix_odb::Store::at_opts(folder.clone(), hash, &mut std::iter::empty(), Default::default())
                .map_err(|cause| Error::system("open git's objects", cause))?;
        let folders = [folder].into_iter().chain(store.alternate_db_paths().unwrap_or_default());
        let packs = folders.flat_map(|folder| packs::open(&folder, hash)).collect();
        Ok(Self { store: Arc::new(store), packs, has_gaps: AtomicBool::new(false) })
    }

    /// One for each thread.
    pub fn reader(&self) -> Reader<'_> {
        Reader {
            objects: self,
            handle: self.store.to_cache_arc(),
            unpacker: RefCell::default(),
            recent: RefCell::default(),
        }
    }

    /// Says so if a file was absent or damaged.
    pub fn gaps(&self) -> Option<String> {
        let text = "some files are absent from this clone or damaged, and were compared only as a whole";
        self.has_gaps.load(Ordering::Relaxed).then(|| text.to_owned())
    }
}

type Text = Option<Rc<Vec<u8>>>;

pub struct Reader<'a> {
    objects: &'a Objects,
    handle: gix_odb::HandleArc,
    unpacker: RefCell<Unpacker>,
    /// Newest first.
    recent: RefCell<Vec<(ObjectId, Text)>>,
}

impl Reader<'_> {
    fn read(&self, blob: ObjectId) -> Text {
        let packed = self.unpacker.borrow_mut().read(&self.objects.packs, blob);
        let text = packed.or_else(|| self.read_anywhere(blob))?;
        let is_binary = text[..text.len().min(limits::BINARY_PROBE_BYTES)].contains(&0);
        (!is_binary).then_some(text)
    }

    fn read_anywhere(&self, blob: ObjectId) -> Text {
        let mut text = Vec::new();
        match self.handle.try_header(&blob) {
            Ok(Some(header)) if header.size > limits::TEXT_BYTES => None,
            Ok(Some(_)) if matches!(self.handle.try_find(&blob, &mut text), Ok(Some(_))) => {
                Some(Rc::new(text))
            }
            _ => {
                self.objects.has_gaps.store(true, Ordering::Relaxed);
                None
            }
        }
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
