//! Runs a plan of commands and lets only coherent work land. Internal to sameworld.
//!
//! [`machine`] makes every decision and does no I/O. [`runner`] observes and acts for it.

pub mod machine;
pub mod plan;
mod report;
pub mod runner;
