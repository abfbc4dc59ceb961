//! The gate. A [`Case`] is loaded, each layer judges it, and [`Case::conclude`] makes the verdict.

pub mod budget;
mod case;
mod conclude;
pub mod freshness;
mod quantities;
pub mod rules;
pub mod scope;
mod slips;
mod treatment;

pub use case::{Case, Opening};
pub use conclude::verdict_without_proposal;
pub use treatment::Kind;
