//! Receipts, and the reports behind them. The store keeps a report by its SHA-256, and the log holds only that.

use sameworld_core::Result;
use sameworld_core::event::Body;
use sameworld_core::state::receipts::{Receipt, StoredReport};
use sameworld_store::Durability;
use sha2::{Digest, Sha256};

use crate::World;

pub fn sha256(bytes: &[u8]) -> String {
    faster_hex::hex_string(&Sha256::digest(bytes))
}

impl World {
    /// Newest first.
    pub fn receipts(&mut self, source: &str) -> Result<Vec<Receipt>> {
        self.inspect(|ledger, _| ledger.state().receipts(source))
    }

    /// The newest of each source.
    pub fn latest_receipts(&mut self) -> Result<Vec<Receipt>> {
        self.inspect(|ledger, _| {
            let newest = |source: &String| Ok(ledger.state().receipts(source)?.into_iter().next());
            ledger.state().sources()?.iter().map(newest).filter_map(Result::transpose).collect()
        })
    }

    /// The report is kept first, so that no receipt is ever without it.
    pub fn keep_receipt(&mut self, receipt: Receipt, report: Option<&[u8]>) -> Result<Receipt> {
        if let Some((stored, bytes)) = receipt.report.as_ref().zip(report) {
            self.store().keep_report(&stored.sha256, bytes)?;
        }
        self.change(Durability::Synced, |ledger| {
            let receipt = Receipt { seq: ledger.next_seq(), time: ledger.now(), ..receipt };
            ledger.record(&receipt.agent, Body::Receipt(Box::new(receipt.clone())))?;
            Ok(receipt)
        })
    }

    /// `None` if it is missing or altered.
    pub fn kept_bytes(&mut self, stored: &StoredReport) -> Result<Option<Vec<u8>>> {
        // It becomes a file's name, and an imported log can say anything.
        if stored.sha256.len() != 64 || !stored.sha256.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Ok(None);
        }
        Ok(self.store().report(&stored.sha256)?.filter(|bytes| sha256(bytes) == stored.sha256))
    }
}
