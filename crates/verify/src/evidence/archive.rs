//! Reading a report, from a file or from the store.

use std::io;
use std::path::Path;

use sameworld_core::state::receipts::Receipt;
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_reports::limits::REPORT_BYTES;
use sameworld_reports::report::Report;
use sameworld_sandbox::process::secrets;

use super::mask_report;

/// One byte more than a report may have, so that its reader can say so. `-` is standard input.
pub fn read_report(path: &Path) -> io::Result<Vec<u8>> {
    sameworld_git::read_input(path, REPORT_BYTES)
}

/// `None` if the receipt has no report. The inner error is the report's, and the outer one the store's.
pub(crate) fn report_of(world: &mut World, receipt: &Receipt) -> Result<Result<Option<Report>>> {
    let Some(stored) = &receipt.report else { return Ok(Ok(None)) };
    let lost = || {
        Error::not_found(format!(
            "the report of receipt {} is missing from the store, or altered",
            receipt.seq
        ))
    };
    // Whoever kept it may not have known this process's secrets.
    let read = |bytes: Vec<u8>| {
        let report = sameworld_reports::read(&receipt.source, &bytes, Some(stored.format))?;
        Ok(mask_report(secrets(), bytes, report).1)
    };
    Ok(world.kept_bytes(stored)?.ok_or_else(lost).and_then(read).map(Some))
}
