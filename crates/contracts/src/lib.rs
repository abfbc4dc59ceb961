//! Signatures, their users, and whether the two still fit, in any language. Internal to sameworld.
//!
//! There is no type checker here. A name is followed only as far as the text makes certain, and
//! whatever lies beyond is reported as not established, never guessed.

pub mod at_risk;
pub mod diff;
mod fit;
pub mod implementers;
mod lineage;
pub mod snapshot;
pub mod users;
