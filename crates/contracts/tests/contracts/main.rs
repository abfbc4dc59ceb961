//! Contracts and their users, in each language.
#![cfg(test)]

mod at_risk;
mod classes;
mod csharp;
mod diffs;
mod grafts;
mod implementers;
mod java;
mod limits;
mod respellings;
mod ruby;
mod rust_terms;
mod subtle_diffs;
mod subtle_uses;
mod uses;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::files::Texts;

/// A later file replaces an earlier one of the same path.
pub fn code(files: &[(&str, &str)]) -> Codebase {
    let texts: Texts = files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
    Codebase::new(Rc::new(texts), Rc::new(RefCell::new(BTreeMap::new())))
}
