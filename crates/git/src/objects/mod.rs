//! Reads blobs from git's object store with no process, for scans of whole histories.

mod packs;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use gix_hash::ObjectId;
use gix_object::{Find, FindHeader};
use sameworld_core::{Error, Result};

use packs::Unpacker;
pub use packs::apply_delta;

/// A repository's objects, loose and packed, with those of its alternates.
pub struct ObjectStore {
    store: Arc<gix_odb::Store>,
    packs: Vec<gix_pack::Bundle>,
}

/// One thread's way into an [`ObjectStore`].
pub struct ObjectReader<'a> {
    packs: &'a [gix_pack::Bundle],
    handle: gix_odb::HandleArc,
    unpacker: Unpacker,
}

/// Why a blob was not read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    Absent,
    TooLarge,
}

impl ObjectStore {
    pub fn open(folder: PathBuf, hash: gix_hash::Kind) -> Result<Self> {
        let store =
            gix_odb::Store::at_opts(folder.clone(), hash, &mut std::iter::empty(), Default::default())
                .map_err(|cause| Error::system("open git's objects", cause))?;
        let folders = [folder].into_iter().chain(store.alternate_db_paths().unwrap_or_default());
        let packs = folders.flat_map(|folder| packs::open(&folder, hash)).collect();
        Ok(Self { store: Arc::new(store), packs })
    }

    pub fn reader(&self) -> ObjectReader<'_> {
        ObjectReader { packs: &self.packs, handle: self.store.to_cache_arc(), unpacker: Unpacker::default() }
    }
}

impl ObjectReader<'_> {
    pub fn read(&mut self, blob: ObjectId, most_bytes: u64) -> std::result::Result<Rc<Vec<u8>>, Unread> {
        if let Some(text) = self.unpacker.read(self.packs, blob) {
            return Ok(text);
        }
        let header = self.handle.try_header(&blob).ok().flatten().ok_or(Unread::Absent)?;
        if header.size > most_bytes {
            return Err(Unread::TooLarge);
        }
        let mut text = Vec::new();
        self.handle.try_find(&blob, &mut text).ok().flatten().ok_or(Unread::Absent)?;
        Ok(Rc::new(text))
    }
}
