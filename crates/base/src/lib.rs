//! What every part of sameworld is written in: errors, names, values, patterns and their limits. Internal to sameworld.

pub mod amount;
pub mod collections;
pub mod document;
pub mod error;
pub mod files;
pub mod ids;
pub mod limits;
pub mod masks;
pub mod names;
mod operators;
pub mod pattern;
pub mod resource;
pub mod schema;
pub mod slow_work;
pub mod spelling;
pub mod text;
pub mod time;
pub mod value;

pub use error::{Error, ErrorCode, Result};
