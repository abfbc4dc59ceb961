//! The gate. A [`Case`] is loaded, each layer judges it, and [`Case::conclude`] makes the verdict.

pub mod budget;
mod case;
mod conclude;
pub mod freshness;
mod quantities;
pub mod rules;
pub mod scope;
mod slips;

pub use case::{Case, Opening};
