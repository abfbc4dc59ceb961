//! The decisions of sameworld. Internal: the public surface is the command line and its files.
//!
//! Nothing here touches a disk, a clock or a random source. Stored rows come in through
//! [`state::Rows`] and the time as an argument; new events and changed rows go out as values.

mod compiled_once;
pub mod domain;
pub mod event;
pub mod gate;
pub mod incident;
pub mod ledger;
pub mod policy;
pub mod proposal;
pub mod secrets;
pub mod state;
pub mod statement;
pub mod verdict;
pub mod work;

pub use sameworld_base::{
    Error, ErrorCode, Result, amount, collections, document, error, files, ids, inline_schema, limits, names,
    pattern, read_flattened, resource, schema, slow_work, spelled_enum, text, time, value,
};
pub use sameworld_rules as rules;
