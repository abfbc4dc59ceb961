//! Files of a live checkout: observing them, and the tools that read and edit them.

mod contracts;
mod edits;
mod losses;
mod observe;
mod older;
mod prompts;
mod reads;
mod rewind;
mod scan;
mod survey;
mod view;

pub(super) use contracts::parses;
pub(super) use observe::ObservedFile;
pub(super) use reads::{ShownFile, hits};
pub(super) use scan::Scan;
