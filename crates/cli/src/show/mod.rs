//! The engine's answers, in words for a person.

pub mod analysis;
pub mod arbitration;
pub mod audit;
pub mod budget;
pub mod effect;
pub mod error;
pub mod event;
pub mod evidence;
pub mod facts;
pub mod handoff;
pub mod incident;
pub mod policy;
pub mod run;
pub mod setup;
pub mod status;
pub mod verdict;

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sameworld_core::names::AgentId;

/// Sets a live line going: on standard error, and only in a terminal.
pub fn spinner(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.set_style(
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()),
    );
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

/// ` (by NAME)`, or nothing.
fn credit(by: Option<&AgentId>) -> String {
    by.map(|by| format!(" (by {by})")).unwrap_or_default()
}

/// The start of a hash, as git shows it.
pub fn short(hash: &str) -> &str {
    hash.get(..7).unwrap_or(hash)
}
