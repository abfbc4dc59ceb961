//! The archive of a world: its oldest events in gzip files, each a stretch of `log export`'s lines.
//!
//! Which events a store has given up is no part of the world, since a copy of the log may have them all. So the
//! rows that say so are outside the fold.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use sameworld_core::collections::Gather;
use sameworld_core::event::Record;
use sameworld_core::names::Name;
use sameworld_core::state::{Changes, Rows, end_of};
use sameworld_core::{Error, ErrorCode, Result, limits};
use sameworld_git::cannot;
use sameworld_store::disk;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Site;

/// No table of the fold starts with it.
pub(crate) const OWN_ROWS: &str = ".";
const THROUGH: &str = ".archived";
/// By last event.
const PARTS: &str = ".part\u{1f}";

/// A reader holds one part in memory.
pub(super) const PART_EVENTS: u64 = 4096;
pub(super) const PART_BYTES: usize = 4 << 20;

/// One file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub first: u64,
    pub last: u64,
    /// The hashes of the event before its first, and of its last.
    pub previous: String,
    pub head: String,
    /// Where it was written, if that was outside the store.
    pub folder: Option<PathBuf>,
}

fn decode<T: DeserializeOwned>(row: &str) -> Result<T> {
    serde_json::from_str(row).map_err(|cause| {
        Error::store(format!("the index of the archive is damaged: {cause}")).hint(sameworld_store::RESTORE)
    })
}

fn key(last: u64) -> String {
    format!("{PARTS}{last:020}")
}

/// The last event that is archived, or 0.
pub(crate) fn through(rows: &dyn Rows) -> Result<u64> {
    rows.row(THROUGH)?.map_or(Ok(0), |row| decode(&row))
}

/// Oldest first.
pub(crate) fn parts(rows: &dyn Rows) -> Result<Vec<Part>> {
    rows.rows(PARTS..&end_of(PARTS))?.iter().map(|(_, row)| decode(row)).collect()
}

pub(super) fn part_with(rows: &dyn Rows, seq: u64) -> Result<Option<Part>> {
    let near = rows.rows(&key(seq)..&key(seq.saturating_add(PART_EVENTS)))?;
    Ok(near.first().map(|(_, row)| decode::<Part>(row)).transpose()?.filter(|part| part.first <= seq))
}

/// The rows that add `parts` to the archive.
pub(super) fn index(parts: &[Part]) -> Result<Changes> {
    let row = |part: &Part| match serde_json::to_string(part) {
        Ok(row) => Ok((key(part.last), Some(row))),
        Err(cause) => Err(Error::input(format!("cannot record the archive's folder: {cause}"))),
    };
    let end = parts.last().map(|part| Ok((THROUGH.to_owned(), Some(part.last.to_string()))));
    parts.iter().map(row).chain(end).try_gather()
}

/// Where a world's archive is unless somebody says otherwise, and where it is always looked for first.
pub fn home(site: &Site, world: &Name) -> PathBuf {
    site.store.join("archive").join(world.as_str())
}

impl Part {
    /// With the hash, so that the files of another history of the same world never replace these.
    fn file_name(&self) -> String {
        let mark: String = self.head.chars().filter(char::is_ascii_hexdigit).take(12).collect();
        format!("{:012}-{:012}-{mark}.jsonl.gz", self.first, self.last)
    }

    /// The file is on disk, and was read back, before this returns.
    pub(super) fn write(&self, records: &[Record], folder: &Path) -> Result<()> {
        let file = folder.join(self.file_name());
        let write = || -> io::Result<()> {
            disk::make_folders(folder)?;
            let draft = disk::Draft::of(&file)?;
            let mut packer = GzEncoder::new(draft.file(), Default::default());
            records.iter().try_for_each(|record| packer.write_all((record.to_json() + "\n").as_bytes()))?;
            packer.finish()?;
            draft.finish()
        };
        write().map_err(|cause| {
            cannot("write the archive in", folder)(cause)
                .hint("make room there, or name another folder with --to; no event was removed")
        })?;
        self.read(Some(folder)).map(drop)
    }

    /// Its events, checked against the hashes that the store has kept.
    pub fn read(&self, home: Option<&Path>) -> Result<Vec<Record>> {
        let (first, last, name) = (self.first, self.last, self.file_name());
        for file in home.into_iter().chain(self.folder.as_deref()).map(|folder| folder.join(&name)) {
            let records = match File::open(&file) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                opened => self.unpack(opened.map_err(cannot("read", &file))?),
            };
            return records.map_err(|cause| {
                Error::store(format!("the archive {} is damaged: {}", file.display(), cause.message))
                    .hint("put that file back from a backup; verdicts do not depend on it")
            });
        }
        let written = self.folder.as_deref().or(home).unwrap_or(Path::new("")).join(&name);
        let message =
            format!("events {first} to {last} are archived in {}, which is not there", written.display());
        let place = home.map_or("there".to_owned(), |home| format!("in {}", home.display()));
        Err(Error::new(ErrorCode::Archived, message).hint(format!("put the archive's files {place}")))
    }

    fn unpack(&self, file: File) -> Result<Vec<Record>> {
        let before =
            Record { seq: self.first.saturating_sub(1), text: String::new(), hash: self.previous.clone() };
        let most_bytes = PART_BYTES as u64 + 100 * PART_EVENTS + limits::EVENT_LINE_BYTES;
        let mut records: Vec<Record> = Vec::new();
        for line in BufReader::new(GzDecoder::new(file).take(most_bytes)).lines() {
            let line = line.map_err(|cause| Error::input(cause.to_string()))?;
            records.push(Record::from_json(&line, Some(records.last().unwrap_or(&before)))?);
        }
        match records.last() {
            Some(end) if end.seq == self.last && end.hash == self.head => Ok(records),
            _ => Err(Error::input(format!("it does not end with event {}", self.last))),
        }
    }
}
