//! The operations that every transport offers. Internal to sameworld.
//!
//! A transport fixes the [`Caller`], and hands over a typed [`Operation`] or its JSON. The answer's JSON is
//! what the command of the same name prints with `--json`.

mod caller;
mod field;
mod hub;
mod operation;
pub mod operations;
mod pipe;
mod report;

pub use caller::{Caller, Session};
pub use field::{Document, OneOrMore, Ttl};
pub use hub::{Hub, Load, Reply};
pub use operation::{Call, Description, Kind, Member, Operation, Request};
pub use operations::{all, find};
pub use pipe::Pipe;
pub use report::Report;
