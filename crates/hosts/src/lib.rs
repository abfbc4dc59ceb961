//! The programs that run coding agents and call hooks. Internal to sameworld.
//!
//! All that is particular to one of them is in its file under `host/`, behind [`Adapter`].

mod event;
mod host;
mod payload;
mod reply;
mod salvage;
pub mod setup;
#[cfg(test)]
mod tests;

pub use event::{Event, Moment, PROBE_ANSWER};
pub use host::{Adapter, Host, Profile};
pub use reply::{Reply, reason};
