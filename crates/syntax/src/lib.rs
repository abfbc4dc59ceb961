//! What source files define and use, and where each name leads. Internal to sameworld.
//!
//! All that differs by language is behind [`language::Language`], with one module for each in [`languages`].

pub mod codebase;
pub mod declared;
pub mod extract;
pub mod files;
pub mod language;
pub mod languages;
pub mod model;
mod packages;
pub mod resolve;
pub mod suite;
pub mod tree;
