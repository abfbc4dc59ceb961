//! The reports themselves, kept in the store by their SHA-256. The log holds only that hash.

use std::io;
use std::path::Path;

use sameworld_core::state::receipts::{Receipt, StoredReport};
use sameworld_core::{Error, Result};
use sameworld_evidence::limits::REPORT_BYTES;
use sameworld_evidence::report::Report;
use sameworld_repo::process::secrets;
use sha2::{Digest, Sha256};

use super::mask_report;
use crate::World;

pub(crate) fn sha256(bytes: &[u8]) -> String {
    faster_hex::hex_string(&Sha256::digest(bytes))
}

/// One byte more than a report may have, so that its reader can say so. `-` is standard input.
pub fn read_report(path: &Path) -> io::Result<Vec<u8>> {
    sameworld_repo::read_input(path, REPORT_BYTES)
}

impl World {
    /// `None` if it is missing or altered.
    pub(crate) fn kept_bytes(&mut self, stored: &StoredReport) -> Result<Option<Vec<u8>>> {
        // It becomes a file's name, and an imported log can say anything.
        if stored.sha256.len() != 64 || !stored.sha256.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Ok(None);
        }
        Ok(self.store().report(&stored.sha256)?.filter(|bytes| sha256(bytes) == stored.sha256))
    }

    /// `None` if the receipt has no report. The inner error is the report's, and the outer one the store's.
    pub(crate) fn report_of(&mut self, receipt: &Receipt) -> Result<Result<Option<Report>>> {
        let Some(stored) = &receipt.report else { return Ok(Ok(None)) };
        let lost = || {
            Error::not_found(format!(
                "the report of receipt {} is missing from the store, or altered",
                receipt.seq
            ))
        };
        // Whoever kept it may not have known this process's secrets.
        let read = |bytes: Vec<u8>| {
            let report = sameworld_evidence::read(&receipt.source, &bytes, Some(stored.format))?;
            Ok(mask_report(secrets(), bytes, report).1)
        };
        Ok(self.kept_bytes(stored)?.ok_or_else(lost).and_then(read).map(Some))
    }
}
