//! Reports: how they enter, where they are kept, and their arbitration.

mod archive;
mod collection;
mod declared;
mod input_changes;
mod masking;
mod observed;
mod rulings;
mod source;

use sameworld_core::Result;
use sameworld_core::event::Body;
use sameworld_core::policy::Check;
use sameworld_core::state::receipts::{Binding, Receipt};
use sameworld_core::text::digest;
use sameworld_engine::World;
use sameworld_reports::render::statement;

pub use archive::read_report;
pub(crate) use archive::report_of;
pub use collection::{arbitrate, current_among, departures};
pub use declared::{Added, Declaration, add_evidence, withdraw_evidence};
pub(crate) use input_changes::InputChanges;
use masking::mask_report;
pub use masking::without_secrets;
pub use observed::{Observed, Written};
pub use rulings::{Decision, dispute, retract_dispute, rule};
pub(crate) use sameworld_engine::sha256;
pub use sameworld_reports::render::Output;
pub use source::{CheckedSource, checked_source, checked_source_if, tree_at};

/// A receipt holds only for the command that made it. What merely judges its result may change.
pub(crate) fn definition_of(check: &Check) -> String {
    let Check { run, env, link, reporting, inputs, ruleset, version, setup, .. } = check;
    let parts = (run, env, link, reporting, inputs, ruleset, version);
    digest(&[&serde_json::to_string(&parts).unwrap_or_default(), &setup.join("\0")])
}

/// In-toto statements for the receipts of these events, or for the newest measured one of each source.
pub fn statements(world: &mut World, events: &[u64]) -> Result<Vec<serde_json::Value>> {
    let mut receipts = if events.is_empty() { world.latest_receipts()? } else { Vec::new() };
    receipts.retain(|receipt| receipt.binding == Binding::Measured);
    for &seq in events {
        receipts.push(match world.event(seq)?.body {
            Body::Receipt(receipt) if receipt.binding == Binding::Measured => *receipt,
            _ => {
                let error = sameworld_core::Error::input(format!("event {seq} is not a measured receipt"));
                return Err(error.hint("`sameworld evidence list` shows the receipts"));
            }
        });
    }
    let export = |receipt: &Receipt| {
        Ok(statement(receipt, &report_of(world, receipt)??.map(|report| report.tests).unwrap_or_default()))
    };
    receipts.iter().map(export).collect()
}
