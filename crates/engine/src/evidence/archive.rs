//! The reports themselves, kept in the store by their SHA-256. The log holds only that hash.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use sameworld_core::state::receipts::{Receipt, StoredReport};
use sameworld_core::{Error, Result};
use sameworld_evidence::limits::REPORT_BYTES;
use sameworld_evidence::report::Report;
use sameworld_repo::cannot;
use sha2::{Digest, Sha256};

pub struct Archive(PathBuf);

pub(super) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// One byte more than a report may have, so that its reader can say so. `-` is standard input.
pub fn read_report(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(REPORT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Archive {
    pub fn new(store: &Path) -> Self {
        Self(store.join("reports"))
    }

    pub(super) fn keep(&self, stored: &StoredReport, bytes: &[u8]) -> Result<()> {
        let path = self.0.join(&stored.sha256);
        let write = || {
            fs::create_dir_all(&self.0)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
            draft.write_all(bytes)?;
            draft.as_file().sync_data()?;
            draft.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(cannot("write", &path))
    }

    /// `None` if the receipt has no report.
    pub(crate) fn read(&self, receipt: &Receipt) -> Result<Option<Report>> {
        let Some(stored) = &receipt.report else { return Ok(None) };
        let bytes =
            read_report(&self.0.join(&stored.sha256)).ok().filter(|bytes| sha256(bytes) == stored.sha256);
        let lost = || {
            Error::store(format!(
                "the report of receipt {} is missing from the store, or altered",
                receipt.seq
            ))
        };
        sameworld_evidence::read(&receipt.source, &bytes.ok_or_else(lost)?, Some(stored.format)).map(Some)
    }
}
