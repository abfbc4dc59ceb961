//! Reports: how they enter, where they are kept, and their arbitration.

mod archive;
mod currency;
mod declared;
mod desk;
mod hearing;
mod masking;
mod observed;
mod rulings;

use sameworld_core::Result;
use sameworld_core::event::Body;
use sameworld_core::policy::Check;
use sameworld_core::state::receipts::{Binding, Receipt};
use sameworld_core::text::digest;
use sameworld_evidence::render::statement;
use sameworld_store::Durability;

pub use archive::read_report;
pub(crate) use archive::sha256;
pub(crate) use currency::Currency;
pub use declared::{Added, Declaration};
pub use desk::Desk;
pub use hearing::departures;
use masking::mask_report;
pub use masking::without_secrets;
pub use observed::{Observed, Written};
pub use rulings::Decision;
pub use sameworld_evidence::render::Output;

use crate::World;

/// A receipt holds only for the command that made it. What merely judges its result may change.
pub(crate) fn definition_of(check: &Check) -> String {
    let Check { run, env, link, reporting, inputs, ruleset, version, .. } = check;
    let parts = (run, env, link, reporting, inputs, ruleset, version);
    digest(&[&serde_json::to_string(&parts).unwrap_or_default()])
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

    /// In-toto statements for the receipts of these events, or for the newest measured one of each source.
    pub fn statements(&mut self, events: &[u64]) -> Result<Vec<serde_json::Value>> {
        let mut receipts = if events.is_empty() { self.latest_receipts()? } else { Vec::new() };
        receipts.retain(|receipt| receipt.binding == Binding::Measured);
        for &seq in events {
            receipts.push(match self.event(seq)?.body {
                Body::Receipt(receipt) if receipt.binding == Binding::Measured => *receipt,
                _ => {
                    let error =
                        sameworld_core::Error::input(format!("event {seq} is not a measured receipt"));
                    return Err(error.hint("`sameworld evidence list` shows the receipts"));
                }
            });
        }
        let export = |receipt: &Receipt| {
            Ok(statement(receipt, &self.report_of(receipt)??.map(|report| report.tests).unwrap_or_default()))
        };
        receipts.iter().map(export).collect()
    }
}
