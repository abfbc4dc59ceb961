//! Runs a plan of commands and lets only coherent work land. Internal to sameworld.
//!
//! [`machine`] makes every decision and does no I/O. [`runner`] observes and acts for it, and [`journal`]
//! keeps both in the run's log, from which [`replay`] and a resumed run get the same machine again.

pub mod control;
pub mod journal;
pub mod machine;
mod origins;
mod outbox;
pub mod plan;
pub mod replay;
mod report;
pub mod runner;
