//! Reads reports, checks them against a tree, and merges them into one. Pure, and internal to sameworld.

pub mod anchor;
pub mod arbitration;
pub mod limits;
pub mod losses;
mod merge;
mod read;
pub mod render;
pub mod report;
mod rulings;
mod settle;

pub use read::{mark_as_utf8, read, to_utf8};
