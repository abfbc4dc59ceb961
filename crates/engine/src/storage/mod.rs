//! The care of a store: compaction and its archive, old views, leftovers and backups.

pub(crate) mod archive;
mod backup;
pub(crate) mod base;
mod cache;
mod compact;
mod expire;
mod scratch;
pub(crate) mod whole_log;

pub use backup::{BackedUp, Backup};
pub use compact::{Compacted, KEPT_EVENTS};
pub use sameworld_sandbox::process::secrets;
pub use sameworld_store::disk;
pub use scratch::Scratch;
