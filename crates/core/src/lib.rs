//! The decisions of sameworld. Internal: the public surface is the command line and its files.
//!
//! Nothing here touches a disk, a clock or a random source. Stored rows come in through
//! [`state::Rows`] and the time as an argument; new events and changed rows go out as values.

pub mod amount;
pub mod document;
pub mod domain;
pub mod error;
pub mod event;
pub mod files;
pub mod gate;
pub mod incident;
pub mod ledger;
pub mod limits;
pub mod names;
pub mod pattern;
pub mod policy;
pub mod proposal;
pub mod resource;
pub mod rules;
pub mod schema;
pub mod secrets;
pub mod state;
pub mod statement;
pub mod text;
pub mod time;
pub mod value;
pub mod verdict;
pub mod work;

pub use error::{Error, ErrorCode, Result};
