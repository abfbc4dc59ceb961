//! Every operation. Each only translates to the engine.

pub mod budgets;
pub mod effects;
pub mod evidence;
pub mod facts;
pub mod files;
pub mod handoffs;
pub mod history;
pub mod policy;
pub mod steps;

use sameworld_core::text::suggest;
use sameworld_core::{Error, Result};

use crate::Description;

/// Those that every transport offers. `files` is not among them: over a socket, it would hand the server's files to
/// every token.
pub fn all() -> impl Iterator<Item = &'static Description> {
    let modules = [
        facts::ALL,
        budgets::ALL,
        effects::ALL,
        steps::ALL,
        policy::ALL,
        evidence::ALL,
        handoffs::ALL,
        history::ALL,
    ];
    modules.into_iter().flatten().copied()
}

pub fn find(name: &str) -> Result<&'static Description> {
    all().find(|operation| operation.name == name).ok_or_else(|| {
        Error::not_found(format!("there is no operation `{name}`"))
            .hint(suggest(name, all().map(|operation| operation.name)))
    })
}
