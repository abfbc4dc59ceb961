//! A fast path for files in packs.
//!
//! gix caches neither the base of a delta chain nor its middle, so a walk through the versions of a
//! file inflates the same base again and again. This keeps every link. Whatever it cannot read is
//! left to gix.

use std::path::Path;
use std::rc::Rc;

use foldhash::HashMap;
use gix_hash::ObjectId;
use gix_pack::Bundle;
use gix_pack::data::entry::Header;

/// A larger file is read without this cache.
const CACHED_TEXT_BYTES: u64 = 4 << 20;
/// Each thread keeps this much of the bases that git's deltas build on.
const CACHE_BYTES: usize = 24 << 20;
/// git makes no longer chain, so a longer one is a damaged pack's loop.
const CHAIN_LINKS: usize = 4096;

pub fn open(objects: &Path, hash: gix_hash::Kind) -> Vec<Bundle> {
    let files = objects.join("pack").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let indexes = files.filter(|file| file.extension().is_some_and(|extension| extension == "idx"));
    indexes.filter_map(|index| Bundle::at(index, hash).ok()).collect()
}

/// The number of a pack, and an offset in it.
type Address = (usize, u64);

#[derive(Default)]
pub struct Unpacker {
    inflate: gix_zlib::Inflate,
    /// When `young` is full, it becomes `old`, and what was not used since the last time is dropped.
    young: HashMap<Address, Rc<Vec<u8>>>,
    old: HashMap<Address, Rc<Vec<u8>>>,
    young_bytes: usize,
}

impl Unpacker {
    /// None also if the file, or a link of its chain, is huge.
    pub fn read(&mut self, packs: &[Bundle], blob: ObjectId) -> Option<Rc<Vec<u8>>> {
        let offset_in =
            |pack: &Bundle, id: ObjectId| Some(pack.index.pack_offset_at_index(pack.index.lookup(id)?));
        let (number, pack, mut offset) = packs
            .iter()
            .enumerate()
            .find_map(|(number, pack)| Some((number, pack, offset_in(pack, blob)?)))?;
        let mut deltas = Vec::new();
        let mut text = loop {
            if let Some(text) = self.recall((number, offset)) {
                break text;
            }
            let entry = pack.pack.entry(offset).ok().filter(|_| deltas.len() < CHAIN_LINKS)?;
            let base = match entry.header {
                Header::OfsDelta { base_distance } => entry.checked_base_pack_offset(base_distance)?,
                Header::RefDelta { base_id } => offset_in(pack, base_id)?,
                _ => {
                    let text = Rc::new(self.inflate(pack, &entry)?);
                    break self.remember((number, offset), text);
                }
            };
            deltas.push((offset, entry));
            offset = base;
        };
        for (offset, entry) in deltas.into_iter().rev() {
            let newer = apply_delta(&text, &self.inflate(pack, &entry)?)?;
            text = self.remember((number, offset), Rc::new(newer));
        }
        Some(text)
    }

    fn inflate(&mut self, pack: &Bundle, entry: &gix_pack::data::Entry) -> Option<Vec<u8>> {
        let mut bytes = vec![0; allowed_size(entry.decompressed_size)?];
        pack.pack.decompress_entry(entry, &mut self.inflate, &mut bytes).ok()?;
        Some(bytes)
    }

    fn recall(&mut self, address: Address) -> Option<Rc<Vec<u8>>> {
        let young = self.young.get(&address).cloned();
        young.or_else(|| self.old.remove(&address).map(|text| self.remember(address, text)))
    }

    fn remember(&mut self, address: Address, text: Rc<Vec<u8>>) -> Rc<Vec<u8>> {
        if self.young_bytes > CACHE_BYTES / 2 {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += text.len();
        self.young.insert(address, Rc::clone(&text));
        text
    }
}

fn allowed_size(bytes: u64) -> Option<usize> {
    (bytes <= CACHED_TEXT_BYTES).then_some(bytes as usize)
}

/// See "Deltified representation" in gitformat-pack(5).
pub fn apply_delta(base: &[u8], mut delta: &[u8]) -> Option<Vec<u8>> {
    const COPY: u8 = 0x80;
    const SIZE_FOR_ZERO: usize = 0x10000;
    take_size(&mut delta).filter(|&size| size == base.len() as u64)?;
    let size = allowed_size(take_size(&mut delta)?)?;
    let mut text = Vec::with_capacity(size);
    while let Some(&instruction) = delta.split_off_first() {
        let part = if instruction & COPY == 0 {
            delta.split_off(..usize::from(instruction))?
        } else {
            let start = take_sparse(&mut delta, instruction & 0x0F)?;
            let length = take_sparse(&mut delta, instruction >> 4 & 0x07)?;
            base.get(start..)?.get(..if length == 0 { SIZE_FOR_ZERO } else { length })?
        };
        if text.len() + part.len() > size {
            return None;
        }
        text.extend_from_slice(part);
    }
    (text.len() == size).then_some(text)
}

/// Seven bits in each byte, lowest first. The top bit says that more follow.
fn take_size(delta: &mut &[u8]) -> Option<u64> {
    let mut size = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *delta.split_off_first()?;
        size |= u64::from(byte & 0x7F) << shift;
        if byte & 0x80 == 0 {
            return Some(size);
        }
    }
    None
}

/// Up to four bytes, lowest first. The bits of `present` say which are stored.
fn take_sparse(delta: &mut &[u8], present: u8) -> Option<usize> {
    let mut stored = (0..4).filter(|index| present >> index & 1 == 1);
    stored.try_fold(0, |number, index| Some(number | usize::from(*delta.split_off_first()?) << (8 * index)))
}

#[cfg(test)]
mod tests {
    use super::apply_delta;

    #[test]
    fn a_delta_copies_and_inserts_and_a_damaged_one_is_refused() {
        let delta = [6, 5, 0x91, 1, 3, 2, b'x', b'y'];
        assert_eq!(apply_delta(b"abcdef", &delta).unwrap(), b"bcdxy");
        assert_eq!(apply_delta(b"abcde", &delta), None);
        assert!((0..delta.len()).all(|end| apply_delta(b"abcdef", &delta[..end]).is_none()));
        assert_eq!(apply_delta(b"abcdef", &[6, 3, 0x91, 5, 3]), None);
    }

    #[test]
    fn a_copy_without_a_length_takes_64_kib() {
        let base = vec![7; 0x10000];
        assert_eq!(apply_delta(&base, &[0x80, 0x80, 4, 0x80, 0x80, 4, 0x80]).unwrap(), base);
    }
}
